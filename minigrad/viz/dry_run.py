"""Run the engine's own backward walk on a copy of a graph, and note what each step sends."""

import copy
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from minigrad import ops
from minigrad.autograd.graph import Edge, Node
from minigrad.autograd.mode import no_grad
from minigrad.autograd.observer import Observer
from minigrad.autograd.op import Gradients
from minigrad.autograd.walk import walk
from minigrad.tensor import Tensor

Values: TypeAlias = np.ndarray[Any, Any]


@dataclass
class Step:
    """One node's turn. ``sent`` holds the gradients of its inputs, by position."""

    node: Node
    sent: dict[int, Values] = field(default_factory=dict)
    totals: dict[Edge, Values] = field(default_factory=dict)  # afterwards


class DryRun(Observer):
    """A walk that leaves no trace: the copies have no hooks, and no ``.grad`` is stored.

    Only the ``watched`` nodes' steps and gradients are kept.
    """

    def __init__(self, y: Tensor, order: list[Node], watched: Container[object]) -> None:
        assert y._edge is not None
        copies = {node: copy.copy(node) for node in order}
        for new in copies.values():
            new.edges = {i: (copies[node], index) for i, (node, index) in new.edges.items()}
            new.hooks = None
        self._originals = {new: node for node, new in copies.items()}
        self._watched = watched
        self.totals: dict[Edge, Values] = {y._edge: np.ones(y.shape, y.dtype)}
        self.steps = [Step(y._edge[0], totals=dict(self.totals))]  # the seed
        with no_grad(), self:
            seed = (copies[y._edge[0]], y._edge[1]), ops.ones_like(y)
            walk({new: new.edges for new in copies.values()}, [seed], (), retain_graph=True)

    def _around_vjp(self, node: Node, grads: Gradients, run: Callable[[], Gradients]) -> Gradients:
        results = run()
        if node not in self._originals:  # a backward function is running a walk of its own
            return results
        step = Step(self._originals[node])
        for i, edge in step.node.edges.items():
            if results[i] is not None and edge[0] in self._watched:
                step.sent[i] = ops.sum_to(results[i], node.inputs[i].shape).numpy()
                self.totals[edge] = self.totals.get(edge, 0) + step.sent[i]
        if step.node in self._watched:
            step.totals = dict(self.totals)
            self.steps.append(step)
        return results

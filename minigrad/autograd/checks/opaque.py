"""Refuse a higher derivative through a backward function that left the world of tensors.

Such a function gives the right gradient, but no record of how. Its derivative would be a silent 0.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from minigrad._base.variable import is_tensor
from minigrad.autograd.graph import Node
from minigrad.autograd.mode import mode
from minigrad.autograd.observer import Observer
from minigrad.autograd.op import Gradients, Op
from minigrad.ops.effects import recompute_state
from minigrad.ops.storage import tripwire

if TYPE_CHECKING:
    from minigrad.tensor import Tensor


def tripwired(grads: Gradients, hidden: Sequence[Any], why: str) -> Gradients:
    """Pass the gradients on, but fail if they are ever differentiated by one of ``hidden``."""
    return [tripwire(g, *hidden, why=why) if is_tensor(g) else g for g in grads]


class OpaqueGuard(Observer):
    """Watches a recorded walk for a backward function that uses a tensor off the record.

    What ``recompute`` runs during the walk is a forward pass, which may.
    """

    def __init__(self) -> None:
        self._read: list[Tensor] = []

    def _saw_op(
        self, op: Op, inputs: Sequence[Any], settings: dict[str, Any], outputs: Sequence[Any]
    ) -> None:
        if not (mode.recording or recompute_state.repeating):
            self._read += [x for x in inputs if is_tensor(x) and x._edge]

    def _saw_graph_break(self, what: str, x: Tensor | None) -> None:
        if x is not None and x._edge and not recompute_state.repeating:
            self._read.append(x)

    def _around_vjp(self, node: Node, grads: Gradients, run: Callable[[], Gradients]) -> Gradients:
        assert node.op is not None
        self._read = []
        results = run()
        if not self._read:
            return results
        return tripwired(results, self._read, f"the backward of {node.op.name} is not recorded")

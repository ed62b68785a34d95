"""A window on the engine, for tools that watch it work: anomaly detection, tracing, pictures."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self

from minigrad.autograd.mode import mode

if TYPE_CHECKING:
    from minigrad.autograd.graph import Edges, Node
    from minigrad.autograd.op import Gradients, Op
    from minigrad.tensor import Tensor


class Observer:
    """Inside its ``with`` block, an observer is told what this thread's engine does."""

    def __enter__(self) -> Self:
        mode.observers += (self,)
        return self

    def __exit__(self, *error: object) -> None:
        mode.observers = mode.observers[:-1]

    def _before_op(self) -> None:
        """An op's forward function is about to run."""

    def _saw_op(
        self, op: Op, inputs: Sequence[Any], settings: dict[str, Any], outputs: Sequence[Any]
    ) -> None:
        """An op has run. The outputs are a tuple if it returned one, and else a list of one."""

    def _saw_graph_break(self, what: str, x: Tensor | None) -> None:
        """Python is about to do something that no op describes, such as reading a value of x."""

    def _around_vjp(self, node: Node, grads: Gradients, run: Callable[[], Gradients]) -> Gradients:
        """The walk has reached a node. ``run`` turns ``grads`` into its inputs' gradients."""
        return run()


def observed_vjp(node: Node, grads: Gradients, needed: Edges) -> Gradients:
    """Run a node's backward function, inside whatever the observers do around it."""
    assert node.op is not None
    if not mode.observers:
        return node.op.vjp(node, grads, needed)
    run = functools.partial(node.op.vjp, node, grads, needed)
    for observer in mode.observers:
        run = functools.partial(observer._around_vjp, node, grads, run)
    return run()


def graph_break(what: str, x: Tensor | None = None) -> None:
    """Tell the observers of something that no op describes, and so no trace could repeat.

    ``Tensor._read``, ``Tensor._rebind``, ``.grad`` and ``versions.note_write`` call this, so code
    that reads or changes a tensor need not.
    """
    for observer in mode.observers:
        observer._saw_graph_break(what, x)

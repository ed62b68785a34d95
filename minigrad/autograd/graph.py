"""The graph that ops leave behind them. It points backward only, so it has no cycles."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from minigrad._base.variable import Variable
from minigrad.autograd import saved, versions

if TYPE_CHECKING:
    from minigrad.autograd.op import Op

Edge: TypeAlias = "tuple[Node, int]"  # where a tensor came from: a node, and which output of it
Edges: TypeAlias = "dict[int, Edge]"  # the inputs that need a gradient, by their position

_NO_SETTINGS: dict[str, Any] = {}  # one for all: a long graph would feel a dict for each node


class Node:
    """One call of an op. A trainable leaf is a node with no op and no inputs.

    It holds the arrays and edges that its inputs had at the call, not the tensors, because
    ``x[i] = v`` may give a tensor new ones later.
    """

    __slots__ = (
        *("op", "inputs", "edges", "outputs", "settings"),
        *("time", "freed", "hooks", "owners", "__weakref__"),
    )

    def __init__(
        self,
        op: Op | None,
        inputs: Sequence[Any],
        edges: Edges,
        outputs: list[Any],
        settings: dict[str, Any],
    ) -> None:
        self.op, self.inputs, self.edges = op, inputs, edges
        self.outputs, self.settings = outputs, settings or _NO_SETTINGS
        self.time = next(versions.clock)
        self.freed = False
        # By output: the functions to call on its gradient, and the tensor that keeps it in .grad.
        self.hooks: dict[int, dict[object, Callable[[Any], Variable]]] | None = None
        self.owners: dict[int, weakref.ref[Any]] | None = None

    def hooks_on(self, index: int) -> dict[object, Callable[[Any], Variable]]:
        """Give the hooks of one output. Most nodes have none, and so never make the dict."""
        self.hooks = self.hooks or {}
        return self.hooks.setdefault(index, {})

    def check(self) -> None:
        """Make sure that the arrays are still what the op saw."""
        assert self.op is not None
        if self.freed:
            raise RuntimeError(
                f"backward has already been through this {self.op.name} and freed it. To walk a "
                "graph twice, pass retain_graph=True the first time. To carry a tensor over to "
                "the next training step, use its detach()."
            )
        if versions.latest < self.time:  # nothing at all has been written since
            return
        for array in saved.alive([*self.inputs, *self.outputs]):
            if versions.last_write(array) > self.time:
                raise RuntimeError(
                    f"a tensor of shape {list(array.shape)} was overwritten after {self.op.name} "
                    "took or made it, so its gradient would be wrong. Call backward() before the "
                    "write (an optimizer step, set_value, x[i] = v or -=), or write to a clone()."
                )

    def free(self) -> None:
        """Let go of the arrays, which is nearly all of the graph's memory."""
        self.inputs, self.outputs, self.freed = (), [None] * len(self.outputs), True


def new_leaf() -> Edge:
    """Make the edge of a trainable tensor."""
    return Node(None, (), {}, [None], {}), 0


class Handle:
    """What registering a hook returns."""

    def __init__(self, hooks: dict[object, Any], hook: Callable[..., Any]) -> None:
        self._hooks, self._key = hooks, object()
        hooks[self._key] = hook

    def remove(self) -> bool:
        """Take the hook off, and tell whether it was still on."""
        return self._hooks.pop(self._key, None) is not None

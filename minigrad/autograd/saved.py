"""Let a node keep only the arrays that its backward function reads.

The rule of ``a + b`` reads neither a, b nor the sum, so a node need not keep them alive.
"""

from __future__ import annotations

import weakref
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

from minigrad_kernels.arrays import Array, storage_of

if TYPE_CHECKING:
    from minigrad.autograd.graph import Node
    from minigrad.autograd.op import Op

OUTPUT = -1

# By the position of an input: the positions of the inputs, and OUTPUT, that its gradient is
# computed from. Indices and masks are always kept, and need not be listed.
Reads: TypeAlias = Mapping[int, Collection[int]]

SMALL = 64  # to drop an array of so few elements saves nothing, and pictures show its values


class Dropped:
    """What a node has in place of an array that it does not need: the shape and the dtype."""

    __slots__ = ("array", "dtype", "shape")

    def __init__(self, array: Array) -> None:
        self.array = weakref.ref(array)  # while someone else holds it, writes to it are noticed
        self.shape, self.dtype = array.shape, array.dtype

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise RuntimeError("a rule read an array that its node has dropped; name it in reads=")


_rewritten: dict[int, object] = {}  # the storages that recorded writes have made, by their ids


def trim(node: Node, op: Op) -> None:
    """Drop the large float arrays that no gradient of this node is computed from."""
    tiny = op.kind == "elementwise" and node.outputs[0].size <= SMALL  # and so are its inputs
    if op.reads is not None and not tiny:
        read = [position for i in node.edges for position in op.reads.get(i, ())]
        node.inputs = inputs = list(node.inputs)
        for i, x in enumerate(inputs):
            if i not in read and getattr(x, "size", 0) > SMALL and x.dtype.kind == "f":
                inputs[i] = Dropped(x)
        for i, y in enumerate(() if OUTPUT in read else node.outputs):
            if y.size > SMALL:
                node.outputs[i] = Dropped(y)
    if _rewritten:
        node.inputs, node.outputs = map(_copy_slivers, (node.inputs, node.outputs))


def note_rewritten(array: Array) -> None:
    """Note that a recorded write made this array, so the next one is likely to replace it."""
    key = id(storage_of(array))
    _rewritten[key] = weakref.ref(storage_of(array), lambda _: _rewritten.pop(key, None))


def _copy_slivers(values: Sequence[Any]) -> list[Any]:
    """In ``out[t] = f(out[t - 1])``, each kept row would hold a whole version of out alive."""
    bases = [getattr(x, "base", None) for x in values]
    return [
        x.copy() if base is not None and id(base) in _rewritten and 2 * x.size <= base.size else x
        for x, base in zip(values, bases, strict=True)
    ]


def alive(values: Iterable[Any]) -> list[Array]:
    """Pick the arrays among a node's values. A dropped one counts for as long as it lives."""
    found = [x.array() if type(x) is Dropped else x for x in values]
    return [x for x in found if hasattr(x, "base")]

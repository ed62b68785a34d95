"""Remember which tensors share memory, and how each was cut from it.

A recorded write makes a new array, since nodes may still need the old one. These notes let every
tensor that shared the old array move to the new one: see ``ops/rewriting.py``.
"""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from minigrad._base.variable import Variable
from minigrad.autograd.mode import mode
from minigrad_kernels.arrays import Array, storage_of

if TYPE_CHECKING:
    from minigrad.autograd.graph import Edge
    from minigrad.autograd.op import Op

# How to get a tensor from the whole: WHOLE, UNKNOWN, or the path of the tensor that it was cut
# from, with the op, the settings, and the position among several outputs that cut it.
Path: TypeAlias = "str | tuple[Path, Op, dict[str, Any], int | None]"
WHOLE, UNKNOWN = "whole", "unknown"


class Memory:
    """One array, and the tensors that are all or part of it."""

    __slots__ = ("_limit", "_members", "array")

    def __init__(self, whole: Variable) -> None:
        self.array: Array = whole._data
        self._members, self._limit = [weakref.ref(whole)], 16

    def add(self, view: Variable) -> None:
        """Note one more tensor, and now and then forget the dead ones."""
        self._members.append(weakref.ref(view))
        if len(self._members) > self._limit:
            self._members = [member for member in self._members if member() is not None]
            self._limit = 16 + 2 * len(self._members)

    def members(self) -> list[Any]:
        """List the tensors that still share it."""
        alive = [member() for member in self._members]
        return [x for x in alive if x is not None and x._view and x._view[0].memory is self]


class Family:
    """The tensors of one memory whose gradients go the same way. ``detach`` starts a new one."""

    __slots__ = ("edge", "memory", "rewritten", "unrecorded")

    def __init__(self, memory: Memory, edge: Edge | None, unrecorded: bool = False) -> None:
        self.memory, self.edge = memory, edge  # the edge is that of the whole array, or a leaf's
        self.rewritten, self.unrecorded = False, unrecorded  # unrecorded: cut under no_grad


def link(
    view: Variable, op: Op, inputs: Sequence[Any], settings: dict[str, Any], index: int | None
) -> None:
    """Take note, if an op's output lies in the memory of one of its inputs."""
    storage = storage_of(view._data)
    for x in inputs:
        if isinstance(x, Variable) and (x._data is storage or x._data.base is storage):
            family, path = x._view = x._view or (Family(Memory(x), x._edge), WHOLE)
            if not (op.backward and mode.recording):
                family = Family(family.memory, None, unrecorded=bool(op.backward))
            known = op.kind == "view" and len(inputs) == 1 and path is not UNKNOWN
            view._view = family, (path, op, settings, index) if known else UNKNOWN
            family.memory.add(view)
            return


def leave_family(x: Variable) -> None:
    """Note that x has become a leaf or a constant, and so no longer follows its base."""
    if x._view:
        x._view = Family(x._view[0].memory, x._edge), x._view[1]


def is_shared(x: Variable) -> bool:
    """Tell whether some other tensor would see a write to x."""
    return x._view is not None and any(y is not x for y in x._view[0].memory.members())

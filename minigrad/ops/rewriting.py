"""A recorded write: make a new array with the change in it, and move every view over to that.

Earlier nodes keep the old array, so their gradients stay right. The views move when they are next
used, since a loop may hold thousands that it never looks at again.
"""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from minigrad._base.variable import new_tensor, wrap
from minigrad.autograd import grads, saved, views
from minigrad.autograd.graph import Edge
from minigrad.autograd.mode import enable_grad, mode
from minigrad.autograd.op import Gradients, Op
from minigrad.ops.creation import filled
from minigrad.ops.elementwise import where
from minigrad.ops.indexing import Key, index, store
from minigrad_kernels.arrays import Array

if TYPE_CHECKING:
    from minigrad.tensor import Tensor


class Cut(NamedTuple):
    """How a view is cut from a whole array."""

    steps: tuple[tuple[Op, dict[str, Any], int | None], ...] = ()
    order: tuple[int, ...] = ()  # of the whole's axes in memory, without which reshape may copy

    def of(self, whole: Array) -> Array:
        """Cut the view."""
        for op, settings, position in self.steps:
            result = op.forward(whole, **settings)
            whole = result if position is None else result[position]
        return whole[...]

    def copy(self, whole: Array) -> Array:
        """Copy a whole array into memory in which the cut is a view."""
        if list(self.order) == sorted(self.order):
            return whole.copy()
        return whole.transpose(self.order).copy().transpose(tuple(np.argsort(self.order).tolist()))


def _put_into_copy(whole: Array, value: Array, *ids: Array, key: Key, cut: Cut) -> Array:
    new = cut.copy(whole)
    store(cut.of(new), value, *ids, key=key)
    return new


def _put_back(
    gs: Gradients, ys: Any, inputs: list[Tensor], _: Any, key: Key, cut: Cut
) -> Gradients:
    (g,), (_, value, *ids) = gs, inputs
    part = _recut(g, cut=cut) if cut.steps else g
    dvalue = index(part, *ids, key=key)
    if ids:  # of several values for one element, only the one that stayed has a gradient
        tickets = new_tensor(np.arange(dvalue.size).reshape(dvalue.shape), "int64", g.place)
        board = _put(filled(part.shape, 0, "int64", g.place), tickets, *ids, key=key, cut=Cut())
        dvalue = where(index(board, *ids, key=key) == tickets, dvalue, 0)
    if value.ndim > dvalue.ndim:  # numpy lets the value have extra axes of size 1
        dvalue = dvalue.unsqueeze([0] * (value.ndim - dvalue.ndim))
    zeros = filled(value.shape, 0, g.dtype, g.place)
    return [_put(g, zeros, *ids, key=key, cut=cut), dvalue, *[None] * len(ids)]


def _recut_back(gs: Gradients, ys: Any, inputs: list[Tensor], _: Any, cut: Cut) -> Gradients:
    (g,), (whole,) = gs, inputs
    return [_put(filled(whole.shape, 0, g.dtype, g.place), g, key=(...,), cut=cut)]


_put = Op("put", _put_into_copy, _put_back, reads={})
_recut = Op("view", lambda whole, cut: cut.of(whole), _recut_back, kind="view", reads={})


def rewrite(x: Tensor, key: Key, ids: list[Tensor], value: Tensor, spelling: str) -> None:
    """Do ``x[key] = value`` as part of the graph, for x and for all that share its memory."""
    if not (x._view and views.is_shared(x)):
        _tell_observers(spelling, x._data, traceable=True)
        new = _put(x, value, *ids, key=key, cut=Cut())
        x._view = None
        _move(x, new._data, new._edge)
        saved.note_rewritten(new._data)
        return
    (family, path), memory = x._view, x._view[0].memory
    _check_writable(x, family, path, spelling)
    members: list[Any] = memory.members()
    _tell_observers(spelling, memory.array, all(y._view[0] is family for y in members))
    new = _put(wrap(memory.array, family.edge), value, *ids, key=key, cut=_cut(path, memory))
    memory.array, family.edge, family.rewritten = new._data, new._edge, True
    saved.note_rewritten(new._data)
    for y in members:
        if mode.observers and y._view[1] is not views.UNKNOWN:  # a trace must see them move
            _catch_up(y)
        elif not isinstance(y, _Behind):
            y._data, y.__class__ = None, _behind(y.__class__)  # and the old array can be freed


def _tell_observers(spelling: str, array: Array, traceable: bool) -> None:
    for observer in mode.observers:
        observer._saw_rewrite(spelling, array, traceable)


def _check_writable(x: Tensor, family: views.Family, path: views.Path, spelling: str) -> None:
    if family.edge and family.edge[0].op is None:
        raise RuntimeError(
            f"{spelling} cannot change a view of a trainable leaf while ops are being recorded. "
            "Write to a clone(), write x = x + y for x += y, or update the weight under no_grad."
        )
    if path is views.UNKNOWN:
        raise RuntimeError(
            f"{spelling} cannot be recorded here: this tensor shares its memory with another, in a "
            "way that only the PyLayer or static function that made it knows. Write to a clone()."
        )


def _cut(path: views.Path, memory: views.Memory) -> Cut:
    steps = []
    while not isinstance(path, str):
        path, op, settings, position = path
        steps.append((op, settings, position))
    strides = memory.array.strides
    order = sorted(range(len(strides)), key=lambda axis: -abs(strides[axis]))
    return Cut(tuple(reversed(steps)), () if memory.array.flags.c_contiguous else tuple(order))


def _move(x: Tensor, array: Array, edge: Edge | None) -> None:
    """Give x a new array and edge. If it retained its gradient, it now retains the new one."""
    retains = x._edge and x._edge[1] in grads.owners(x._edge[0]) and edge is not x._edge
    x._data, x._edge = array, edge
    if retains and edge:
        grads.set_owner(x)


def _catch_up(x: Any) -> None:
    """Cut x afresh from what its memory holds now."""
    family, path = x._view
    if path is views.UNKNOWN:
        raise RuntimeError(
            "this tensor shared its memory with one that has been written to since, in a way that "
            "only the PyLayer or static function that made it knows. clone() it before the write."
        )
    whole = wrap(family.memory.array, family.edge if family.rewritten else None)
    with enable_grad():
        new = whole if path is views.WHOLE else _recut(whole, cut=_cut(path, family.memory))
    if isinstance(x, _Behind):
        x.__class__ = type(x).__bases__[1]
    _move(x, new._data, new._edge if family.rewritten else x._edge)


class _Behind:
    """Mixed into the class of a tensor whose memory has moved on, until it is next used.

    A flag would do the same, but every op would have to test it.
    """

    __slots__ = ()

    def __getattribute__(self, name: str) -> Any:
        if name not in ("_view", "__class__"):
            _catch_up_unobserved(self)
        return object.__getattribute__(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "__class__":
            _catch_up_unobserved(self)
        object.__setattr__(self, name, value)


def _catch_up_unobserved(x: _Behind) -> None:
    """The write happened before any present observer began, so this is none of their business."""
    observers, mode.observers = mode.observers, ()
    try:
        _catch_up(x)
    finally:
        mode.observers = observers


@functools.cache
def _behind(cls: Any) -> type:
    return type(cls.__name__, (_Behind, cls), {"__slots__": ()})

"""A recorded write: make a new array with the change in it, and move every view over to that.

Earlier nodes keep the old array, so their gradients stay right. The views move when they are next
used, since a loop may hold thousands that it never looks at again.
"""

from __future__ import annotations

import functools
import threading
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from minigrad._base.variable import new_tensor, wrap
from minigrad.autograd import grads, saved, views
from minigrad.autograd.graph import Edge
from minigrad.autograd.mode import enable_grad, mode
from minigrad.autograd.observer import Observer
from minigrad.autograd.op import Gradients, Op
from minigrad.ops.creation import filled
from minigrad.ops.elementwise import where
from minigrad.ops.indexing import IDS, Key, index, store
from minigrad_kernels.arrays import Array, to_host

if TYPE_CHECKING:
    from minigrad.tensor import Tensor


class WriteObserver(Observer):
    """An observer that can follow a recorded write. To any other, that is a graph break."""

    def _saw_rewrite(self, array: Array, traceable: bool) -> None:
        """Each tensor in this array is about to be moved to a new one.

        ``traceable`` says that ops will describe all of it, as none of them is detached.
        """

    def _saw_unshared(self, x: Tensor) -> None:
        """``x += y`` has made a new tensor, only because nothing else shares the memory of x."""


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


def replaced(x: Tensor, ids: Tensor, values: Tensor) -> Tensor:
    """Give a copy of x after ``x[ids] = values``."""
    y: Tensor = _put(x, values, ids, key=(IDS,), cut=Cut())
    return y


_lock = threading.RLock()  # or two threads would each copy the array without the other's change


def rewrite(x: Tensor, key: Key, ids: list[Tensor], value: Tensor, spelling: str) -> None:
    """Do ``x[key] = value`` as part of the graph, for x and for all that share its memory."""
    with _lock:
        if views.is_shared(x):
            _rewrite_shared(x, key, ids, value, spelling)
            return
        _tell_observers(spelling, x._data, traceable=True)
        new = _put(x, value, *ids, key=key, cut=Cut())
        x._view = None
        _move(x, new._data, new._edge)
        saved.note_rewritten(new._data)


def _rewrite_shared(x: Any, key: Key, ids: list[Tensor], value: Tensor, spelling: str) -> None:
    (family, path), memory = x._view, x._view[0].memory
    members = memory.members()
    _check_writable(family, path, members, spelling)
    _tell_observers(spelling, memory.array, all(y._view[0] is family for y in members))
    cut = _cut(path, memory)
    new = _put(wrap(memory.array, family.edge), value, *ids, key=key, cut=cut)
    memory.array, family.edge, family.rewritten = new._data, new._edge, True
    saved.note_rewritten(new._data)
    for y in members:
        if isinstance(y, _Behind):
            continue
        known = y._view[1] is not views.UNKNOWN
        if known and mode.observers:  # a trace must see them move
            _catch_up(y)
        elif known and _is_watched(y) and not _is_touched(y, cut, key, ids):
            y._data = _cut(y._view[1], memory).of(memory.array)  # its edge and its hooks stay
        else:
            y.__class__ = _behind(y.__class__)
            object.__setattr__(y, "_data", None)  # so that the old array can be freed


def _is_watched(x: Tensor) -> bool:
    return x._edge is not None and bool(x._edge[0].hooks or x._edge[0].owners)


def _is_touched(x: Any, written: Cut, key: Key, ids: list[Tensor]) -> bool:
    """Tell whether a write changes any element of x, by making it on an array of flags."""
    memory = x._view[0].memory
    flags = written.copy(np.zeros(memory.array.shape, bool))
    store(written.of(flags), np.ones((), bool), *[to_host(i._data) for i in ids], key=key)
    return bool(_cut(x._view[1], memory).of(flags).any())


def _tell_observers(spelling: str, array: Array, traceable: bool) -> None:
    for observer in mode.observers:
        if isinstance(observer, WriteObserver):
            observer._saw_rewrite(array, traceable)
        else:
            observer._saw_graph_break(spelling, None)


def _check_writable(
    family: views.Family, path: views.Path, members: list[Any], spelling: str
) -> None:
    edges = [family.edge, *[y._view[0].edge for y in members]]
    weights = any(hasattr(type(y), "trainable") for y in members)  # frozen parameters too
    if weights or any(edge and edge[0].op is None for edge in edges):
        raise RuntimeError(
            f"{spelling} cannot change a view of a trainable leaf while ops are being recorded. "
            "Write to a clone(), write x = x + y for x += y, or update the weight under no_grad."
        )
    if family.unrecorded or path is views.UNKNOWN:
        maker = "under no_grad" if family.unrecorded else "by a static function or a layer"
        raise RuntimeError(
            f"{spelling} cannot be recorded on a view that was made {maker}: its base would miss "
            "the gradient. Write to a clone(), or write x = x + y for x += y."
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


def become(x: Tensor, y: Tensor, what: str) -> None:
    """Make x stand for y, a view of it or a new tensor. Earlier nodes keep what x was."""
    x._rebind(y._data, what)
    x._view = y._view
    if y._view and not any(each is x for each in y._view[0].memory.members()):
        y._view[0].memory.add(x)
    _move(x, y._data, y._edge)


def _catch_up(x: Any) -> None:
    """Cut x afresh from what its memory holds now."""
    family, path = x._view
    if path is views.UNKNOWN:
        raise RuntimeError(
            "a static function or a layer made this view, and its base has been written to since, "
            "which it cannot follow. clone() it before the write."
        )
    whole = wrap(family.memory.array, family.edge if family.rewritten else None)
    with enable_grad():
        new = whole if path is views.WHOLE else _recut(whole, cut=_cut(path, family.memory))
    if isinstance(x, _Behind):
        object.__setattr__(x, "_data", new._data)  # first, as another thread may be reading it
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
        with _lock:
            if isinstance(x, _Behind):  # still
                _catch_up(x)
    finally:
        mode.observers = observers


@functools.cache
def _behind(cls: Any) -> type:
    return type(cls.__name__, (_Behind, cls), {"__slots__": ()})

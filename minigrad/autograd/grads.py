"""``.grad``: which tensors keep their gradients, and how those are stored and cleared."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from minigrad._base.variable import wrap
from minigrad.autograd import versions
from minigrad.autograd.graph import Node
from minigrad.autograd.walk import Sums
from minigrad_kernels import exact
from minigrad_kernels.arrays import Array, cut_like, end_to_end, join

if TYPE_CHECKING:
    from minigrad.tensor import Tensor

_lock = threading.Lock()  # += on an array is no single step: another thread's share could be lost
last_walk: set[int] = set()  # the ids of the tensors that the latest backward() reached


def set_owner(x: Tensor) -> None:
    """Make each later ``backward()`` that reaches x fill its ``.grad``."""
    assert x._edge is not None
    node, index = x._edge
    node.owners = (node.owners or {}) | {index: weakref.ref(x)}


def owners(node: Node) -> dict[int, Tensor]:
    """Find the tensors that keep a node's gradients. One that was given a new edge does not."""
    alive = {index: owner() for index, owner in (node.owners or {}).items()}
    return {index: x for index, x in alive.items() if x is not None and x._edge == (node, index)}


def store(found: Sums) -> list[Tensor]:
    """Add each gradient to its owner's ``.grad``, and list those tensors."""
    global last_walk
    pairs = [
        (x, grads[index])
        for node, grads in found.items()
        for index, x in owners(node).items()
        if grads[index] is not None
    ]
    views, parts = [], []
    with _lock:
        last_walk = {id(x) for x, _ in pairs}
        for x, g in pairs:
            if x._grad is None and x._data.base is not None and x.is_leaf:
                views.append((x, g))
            elif x._grad is None:
                x._grad = wrap(g._data.copy())
            elif _is_device_view(x._grad._data):
                parts.append((x._grad._data, g._data))
            else:
                versions.note_write(x._grad._data)
                if g._data.size >= exact.LARGE:  # the same, on all cores
                    exact.add_to(x._grad._data, g._data)
                else:
                    x._grad._data += g._data
        if views:
            _store_end_to_end(views)
        if parts:
            _add_end_to_end(parts)
    return [x for x, _ in pairs]


def _is_device_view(array: Array) -> bool:
    """Tell whether to look for its neighbours in memory: on a GPU, each array costs a launch."""
    return type(array) is not np.ndarray and array.base is not None


def _store_end_to_end(pairs: list[tuple[Tensor, Tensor]]) -> None:
    """Lay first gradients out as their leaves lie, so that an LSTM's are one buffer too."""
    for run in end_to_end([x._data for x, _ in pairs]):
        arrays = [pairs[i][1]._data for i in run]
        flat = join(arrays) if _is_device_view(arrays[0]) else None
        flat = np.concatenate([a.ravel() for a in arrays]) if flat is None else flat.copy()
        for i, part in zip(run, cut_like(flat, arrays), strict=True):
            pairs[i][0]._grad = wrap(part)


def _add_end_to_end(pairs: list[tuple[Array, Array]]) -> None:
    """Add the second of each pair to the first, and in one go where both lie end to end."""
    versions.note_write(*[total for total, _ in pairs])
    for run in end_to_end([total for total, _ in pairs]):
        members = [pairs[i] for i in run]
        totals, shares = (join(list(arrays)) for arrays in zip(*members, strict=True))
        for total, share in members if totals is None or shares is None else [(totals, shares)]:
            total += share


def clear(tensors: Sequence[Tensor], set_to_zero: bool) -> None:
    """Fill each ``.grad`` with zeros, or set it to None."""
    grads = [x._grad for x in tensors if x._grad is not None] if set_to_zero else []
    versions.note_write(*[g._data for g in grads], what="clearing a gradient")
    with _lock:
        parts = []
        for g in grads:
            if _is_device_view(g._data):
                parts.append(g._data)
            else:
                exact.clear(g._data)
            g._cleared = versions.latest
        for run in end_to_end(parts) if parts else ():
            exact.clear(parts[run[0]] if len(run) == 1 else join([parts[i] for i in run]))
        for x in () if set_to_zero else tensors:
            x._grad = None


def has_news(x: Tensor) -> bool:
    """Tell whether x was given a gradient since that was last cleared."""
    g = x._grad
    return g is not None and getattr(g, "_cleared", -1) < versions.last_write(g._data)

"""Changing a tensor: in place where no gradient is at stake, and by a new node elsewhere."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad._base.variable import is_tensor, new_tensor
from minigrad.autograd import versions
from minigrad.autograd.mode import mode
from minigrad.autograd.observer import graph_break
from minigrad.autograd.op import Gradients, Op
from minigrad.autograd.operands import common_place, convert
from minigrad.ops import indexing
from minigrad.ops.coercion import TensorLike
from minigrad.ops.creation import filled
from minigrad.ops.elementwise import where
from minigrad.ops.indexing import Key, split_key, whole_key
from minigrad_kernels.arrays import Array

if TYPE_CHECKING:
    from minigrad.tensor import Tensor


def _store(x: Array, value: Array, *ids: Array, key: Key) -> Array:
    whole = whole_key(x.shape, ids, key)
    try:
        x[whole] = value
    except ValueError:
        raise ValueError(
            f"cannot put shape {list(value.shape)} into a selection of shape {list(x[whole].shape)}"
        ) from None
    return x


def _put_back(grads: Gradients, _: Any, inputs: list[Tensor], needed: Any, key: Key) -> Gradients:
    (g,), (x, value, *ids) = grads, inputs
    assert g is not None
    dvalue = indexing.index(g, *ids, key=key)
    if ids:  # of several values for one element, only the one that stayed has a gradient
        tickets = new_tensor(np.arange(dvalue.size).reshape(dvalue.shape), "int64", g.place)
        stayed = indexing.index(
            _put(filled(x.shape, 0, "int64", g.place), tickets, *ids, key=key), *ids, key=key
        )
        dvalue = where(stayed == tickets, dvalue, 0)
    if value.ndim > dvalue.ndim:  # numpy lets the value have extra axes of size 1
        dvalue = dvalue.unsqueeze([0] * (value.ndim - dvalue.ndim))
    return [
        _put(g, filled(value.shape, 0, g.dtype, g.place), *ids, key=key),
        dvalue,
        *[None] * len(ids),
    ]


_put = Op(
    "put", lambda x, value, *ids, key: _store(x.copy(), value, *ids, key=key), _put_back, reads={}
)


def write(x: Tensor, index: Any, value: Tensor, advice: str = "") -> None:
    """Overwrite some of x in place, and note the time."""
    graph_break(f"writing to a tensor in place{advice}")
    key, ids = split_key(x, index)
    _store(x._data, value._data, *[i._data for i in ids], key=key)
    versions.stamp(x._data)  # only now, since a write that is refused spoils no graph


def _needs_record(x: Tensor, value: TensorLike, spelling: str) -> bool:
    """Tell whether a change to x is part of the graph. A trainable leaf cannot be changed so."""
    if not mode.recording:
        return False
    if x._edge and x.is_leaf:
        raise RuntimeError(
            f"{spelling} cannot change a trainable leaf while ops are being recorded. "
            "To update a weight, write\n    with minigrad.no_grad():\n        w -= lr * w.grad"
        )
    return bool(x._edge or (is_tensor(value) and value._edge))


def setitem(x: Tensor, index: Any, value: TensorLike) -> None:
    """``x[index] = value``."""
    recorded = _needs_record(x, value, "x[i] = v")
    new = value if is_tensor(value) else convert(value, x.place, x.dtype)
    common_place([x, new])
    if not recorded:
        write(x, index, new.astype(x.dtype))
        return
    if x._base and x._base() is not None:
        raise RuntimeError(
            "x[i] = v cannot be recorded on a view, as the tensor behind it would miss the change. "
            "Write y[i, j] = v for y[i][j] = v, or assign to a clone()."
        )
    if x.dtype.kind != "f":
        raise TypeError(f"a tensor of {x.dtype} would lose the value's gradient; make it a float")
    key, ids = split_key(x, index)
    result = _put(x, new.astype(x.dtype), *ids, key=key)
    x._rebind(result._data, result._edge, "x[i] = v")


def in_place(op: Callable[[Any, Any], Tensor]) -> Callable[[Tensor, TensorLike], Tensor]:
    """Make ``-=`` from ``-``."""

    def update(x: Tensor, other: TensorLike) -> Tensor:
        recorded = _needs_record(x, other, "-= and its kin")
        result = op(x, other)
        fits = result.shape == x.shape and result.dtype.kind == x.dtype.kind
        if not fits and not recorded and x._edge and x.is_leaf:
            raise ValueError(f"the result has shape {result.shape}, but the weight has {x.shape}")
        if recorded or not fits:
            return result
        write(x, ..., result.astype(x.dtype), " (use x = x + y for x += y)")
        return x

    return update

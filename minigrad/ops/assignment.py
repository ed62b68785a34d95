"""Changing a tensor: in place where no gradient is at stake, and by a new node elsewhere."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from minigrad._base.caller import warn
from minigrad._base.variable import is_tensor
from minigrad.autograd import versions, views
from minigrad.autograd.mode import mode
from minigrad.autograd.observer import graph_break
from minigrad.autograd.operands import common_place, refuse_trainable_list
from minigrad.ops.coercion import TensorLike
from minigrad.ops.indexing import split_key, store
from minigrad.ops.rewriting import rewrite
from minigrad.ops.storage import as_value, fit

if TYPE_CHECKING:
    from minigrad.tensor import Tensor


def write(x: Tensor, index: Any, value: Tensor, advice: str = "") -> None:
    """Overwrite some of x in place, and note the time."""
    graph_break(f"writing to a tensor in place{advice}")
    key, ids = split_key(x, index)
    store(x._data, value._data, *[i._data for i in ids], key=key)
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
    refuse_trainable_list(value)
    common_place([x, value] if is_tensor(value) else [x])
    if not recorded:
        write(x, index, as_value(value, x))
        return
    if x.dtype.kind != "f":
        raise TypeError(f"a tensor of {x.dtype} would lose the value's gradient; make it a float")
    graph_break("x[i] = v")
    rewrite(x, *split_key(x, index), as_value(value, x), "x[i] = v")


def in_place(op: Callable[[Any, Any], Tensor]) -> Callable[[Tensor, TensorLike], Tensor]:
    """Make ``-=`` from ``-``."""

    def update(x: Tensor, other: TensorLike) -> Tensor:
        recorded = _needs_record(x, other, "-= and its kin")
        result = op(x, other)
        fits = result.shape == x.shape and result.dtype.kind == x.dtype.kind
        if not fits and not recorded and x._edge and x.is_leaf:
            raise ValueError(f"the result has shape {result.shape}, but the weight has {x.shape}")
        if not fits:
            if views.is_shared(x):
                warn(
                    f"a result of {result.dtype} {result.shape} does not fit into this {x.dtype} "
                    f"{x.shape}, so it is a new tensor, and those that share its memory are "
                    "unchanged. If that is what you want, write x = x / y for x /= y."
                )
            return result
        if recorded and not views.is_shared(x):
            for observer in mode.observers:
                observer._saw_unshared(x)
            return result
        if recorded:
            rewrite(x, (...,), [], fit(result, x.dtype), "-= and its kin")
        else:
            write(x, ..., fit(result, x.dtype), " (use x = x + y for x += y)")
        return x

    return update

"""Ops that keep the values, and change the dtype, the device, the memory or the history."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad._base.conversion import exactly, to_array
from minigrad._base.dtypes import DTypeLike, to_dtype
from minigrad._base.variable import is_tensor, new_tensor
from minigrad.autograd import grads as stored
from minigrad.autograd.graph import Edges
from minigrad.autograd.mode import no_grad
from minigrad.autograd.op import Gradients, Op
from minigrad.autograd.primitive import Function, elementwise, primitive
from minigrad.device import to_place
from minigrad.device.places import ONE_CARD
from minigrad.ops.coercion import TensorLike, as_tensor
from minigrad_kernels import arrays, portable
from minigrad_kernels.arrays import Array

if TYPE_CHECKING:
    from minigrad.tensor import Tensor


def _refuse(grads: Gradients, ys: Any, xs: list[Tensor], needed: Edges, why: str) -> Gradients:
    if any(position > 0 for position in needed):
        raise RuntimeError(
            f"{why}, so it has no JVP or higher derivative. Write it in minigrad's ops, from the "
            "gradient, the inputs and the outputs alone."
        )
    return [grads[0], *[None] * len(xs[1:])]


def _convert(x: Any, dtype: DTypeLike | None, place: str) -> Array:
    return arrays.to_device(to_array(getattr(x, "_array", x), dtype), place)


_clone = elementwise("clone", lambda x: x.copy(), lambda g, y, x: g, on_arrays=True)
mark_loss = elementwise("identity_loss", lambda x: x.copy(), lambda g, y, x: g, floating=True)
_move: Function = primitive(
    "to",
    arrays.to_device,
    lambda g, y, x, device: _move(g, device=x.place),
    kind="opaque",
    reads="x",
)
# The walk casts each gradient back to its input's dtype, so the rule has nothing left to do.
_cast = Op("cast", portable.cast, lambda gs, *_, dtype: gs, kind="elementwise", reads={})
_narrow = Op("narrow", exactly, kind="elementwise")  # to integers or booleans, so it has no rule
_detach = Op("detach", lambda x: x[...], kind="view")
# Passes its first input on, and fails if that is ever differentiated by one of the others.
tripwire = Op("tripwire", lambda g, *hidden, why: g[...], _refuse)
# An ndarray argument of a static function, or its stand-in while that is traced, as a tensor.
from_numpy = Op("to_tensor", _convert)


def cast(x: TensorLike, dtype: DTypeLike) -> Tensor:
    """Copy a tensor into another element type. ``x.astype(dtype)`` is the same call.

    On every device, a NaN or a float out of range becomes the smallest int32 or int64. The
    narrower integers keep the low bits of the int32, so 300.0 is 44 in uint8.

    Args:
        x: Any shape.
        dtype: The new type. Floats become integers by dropping the fraction.

    Returns:
        A new tensor, even if ``x`` has that type already.

    Examples:
        >>> import minigrad as mg
        >>> mg.cast(mg.to_tensor([1.9, -1.9]), 'int64')
        Tensor([ 1, -1])
    """
    x = as_tensor(x)
    if x.dtype != to_dtype(dtype):
        return with_dtype(x, dtype)
    copy = _clone(x)
    if copy._edge and x.is_leaf:  # it may be all that the caller keeps of a leaf
        stored.set_owner(copy)
    return copy


def with_dtype(x: Tensor, dtype: DTypeLike) -> Tensor:
    """Change the element type. Unlike ``cast``, give x itself if it has that type already."""
    dtype = to_dtype(dtype)
    result: Tensor = x if x._data.dtype == dtype else _cast(x, dtype=dtype)
    return result


def fit(x: Tensor, dtype: DTypeLike) -> Tensor:
    """Change the element type where the user did not ask for it: no value may change by that."""
    dtype = to_dtype(dtype)
    if dtype.kind == "f" or np.can_cast(x._data.dtype, dtype):
        return with_dtype(x, dtype)
    result: Tensor = _narrow(x, dtype=dtype)
    return result


def as_value(value: TensorLike, like: Tensor) -> Tensor:
    """Make a value fit the device and dtype of the tensor that it is for."""
    if not is_tensor(value):
        with no_grad():
            value = new_tensor(value, like.dtype if like.dtype.kind == "f" else None, like.place)
    return fit(to(value, like.place), like.dtype)


def to(x: Tensor, device: str | DTypeLike | None = None, dtype: DTypeLike | None = None) -> Tensor:
    """Move to a device, or change the dtype, or both. Gradients find their way back.

    Args:
        device: 'cpu', 'gpu' or 'sim'. A dtype may stand here too, as in ``x.to('float64')``.
        dtype: The new element type.

    Returns:
        A new tensor, or this one if nothing changes.
    """
    place, dtype = place_and_dtype(device, dtype)
    if place and place != x.place:
        x = _move(x, device=place)
    return x if dtype is None else with_dtype(x, dtype)


def place_and_dtype(
    device: str | DTypeLike | None, dtype: DTypeLike | None
) -> tuple[str | None, DTypeLike | None]:
    """Sort out the arguments of ``to``, of which the first may be either."""
    if isinstance(device, str) and device not in np.sctypeDict:
        return to_place(device), dtype
    return None, dtype if device is None else device


def cpu(x: Tensor) -> Tensor:
    """Bring the tensor to the CPU."""
    return to(x, "cpu")


def detach(x: Tensor) -> Tensor:
    """Give a view of the same memory, through which no gradient flows."""
    view: Tensor = _detach(x)
    return view


def shares_memory(a: Tensor, b: Tensor) -> bool:
    """Tell whether a write to one tensor can change the other. See :chapter:`16`.

    Args:
        a: Any tensor.
        b: Another.

    Returns:
        True if they have an element in common.

    Examples:
        >>> import minigrad as mg
        >>> x = mg.zeros([2, 3])
        >>> mg.shares_memory(x, x.T), mg.shares_memory(x, x.clone()), mg.shares_memory(x[0], x[1])
        (True, False, False)
    """
    for x in (a, b):
        if not is_tensor(x):
            raise TypeError(f"shares_memory takes two Tensors, not {type(x).__name__}")
    return a.place == b.place and bool(np.shares_memory(a._data, b._data))


def identity_loss(x: TensorLike, reduction: str | int = "none") -> Tensor:
    """Mark a tensor as the loss, so that a static training step can find it. See :chapter:`20`.

    Args:
        x: The losses.
        reduction: 'mean', 'sum' or 'none'; or 0 for mean, 1 for sum and 2 for none.

    Returns:
        The marked loss.

    Examples:
        >>> import minigrad as mg
        >>> mg.identity_loss(mg.to_tensor([1.0, 3.0]), reduction='mean')
        Tensor(2.)
    """
    if reduction not in ("mean", "sum", "none", 0, 1, 2):
        raise ValueError(
            f"reduction must be 'mean' (0), 'sum' (1) or 'none' (2), not {reduction!r}"
        )
    x = as_tensor(x)
    if reduction in ("mean", 0):
        x = x.mean()
    elif reduction in ("sum", 1):
        x = x.sum()
    return mark_loss(x)


def clone(x: TensorLike) -> Tensor:
    """Copy the values into new, contiguous memory. Gradients flow back through the copy.

    Args:
        x: Any shape.

    Returns:
        A new tensor.

    Examples:
        >>> import minigrad as mg
        >>> x = mg.ones([2])
        >>> mg.shares_memory(x, mg.clone(x))
        False
    """
    return _clone(x)


def cuda(x: Tensor, device_id: int | None = None, blocking: bool = True) -> Tensor:
    """Bring the tensor to the GPU.

    Args:
        device_id: None or 0. Among several cards, choose with ``CUDA_VISIBLE_DEVICES``.
        blocking: False would let the copy finish later. Here it always finishes first.

    Returns:
        A new tensor, or this one if it is there already.
    """
    if device_id not in (None, 0):
        raise ValueError(f"device_id must be None or 0, not {device_id!r}: {ONE_CARD}")
    return to(x, "gpu")

"""Add margins to a tensor: of one value, or of its own elements."""

from __future__ import annotations

import numpy as np

from minigrad import ops
from minigrad._base import validation
from minigrad.nn.inputs import channels_last
from minigrad.nn.taps import pick
from minigrad.ops.coercion import (
    ShapeLike,
    TensorLike,
    as_tensor,
    needs_gradient,
    to_ints,
    to_number,
)
from minigrad.ops.shape import pad as _pad
from minigrad.tensor import Tensor

Margins = list[tuple[int, int]]  # before and after each axis


def _margins(x: Tensor, pad: ShapeLike, data_format: str | None, from_left: bool) -> Margins:
    sizes = to_ints(pad, "pad")
    if len(sizes) not in range(2, 2 * x.ndim + 1, 2):
        raise ValueError(
            f"pad must be sizes in pairs, at most one pair for each axis of shape {x.shape}, "
            f"not {list(sizes)}"
        )
    margins = list(zip(sizes[::2], sizes[1::2], strict=True))
    if len(margins) < x.ndim and channels_last(x, data_format) and len(margins) == x.ndim - 2:
        margins = [(0, 0), *margins[::-1], (0, 0)]
    elif len(margins) < x.ndim or not from_left:
        margins = [(0, 0)] * (x.ndim - len(margins)) + margins[::-1]
    if any(size + min(a, 0) + min(b, 0) < 0 for size, (a, b) in zip(x.shape, margins, strict=True)):
        raise ValueError(f"pad {list(sizes)} would cut off more than there is in shape {x.shape}")
    return margins


def _with_value(x: Tensor, margins: Margins, value: float) -> Tensor:
    if min(map(min, margins)) < 0:
        pairs = zip(x.shape, margins, strict=True)
        x = x[tuple(slice(-min(a, 0), size + min(b, 0)) for size, (a, b) in pairs)]
    added = tuple((max(a, 0), max(b, 0)) for a, b in margins)
    if needs_gradient(value) and x.dtype.kind == "f":
        inside = _pad(ops.ones_like(x, "bool"), margins=added, value=False)
        return ops.where(
            inside, _pad(x, margins=added, value=0), ops.full_like(inside, value, x.dtype)
        )
    return _pad(x, margins=added, value=to_number(value, "the value", x.dtype))


def _with_copies(x: Tensor, axis: int, before: int, after: int, mode: str) -> Tensor:
    size = x.shape[axis]
    least = max(before, after) + 1 if mode == "reflect" else 1
    if size < least:
        raise ValueError(
            f"{mode!r} margins of {[before, after]} need a size of {least} or more, but axis "
            f"{axis} of shape {x.shape} has {size}. Pad less, or with mode='constant'."
        )
    positions, last = np.arange(-before, size + after), size - 1
    if mode == "reflect":
        return pick(x, axis, last - abs(last - abs(positions)))
    return pick(x, axis, positions % size if mode == "circular" else positions.clip(0, last))


def pad(
    x: TensorLike,
    pad: ShapeLike,
    mode: str = "constant",
    value: float = 0.0,
    data_format: str | None = None,
    pad_from_left_axis: bool = True,
) -> Tensor:
    """Add margins around a tensor.

    Args:
        x: One axis or more.
        pad: Sizes in pairs, before and after; a negative one cuts. As in Paddle, a pair for every
            axis is read from the first axis on, and fewer pairs from the last axis back, such as
            ``[left, right, top, bottom]`` for images.
        mode: What fills the margins: 'constant' for one value, 'reflect' for a mirror image that
            does not repeat the edge, 'replicate' for the edge, or 'circular' for the other end.
        value: The value for 'constant'.
        data_format: The order of the axes, such as 'NCL' or 'NCHW'. With 'NLC' or 'NHWC', the pairs
            for the length, or for the width and the height, pass over the channels.
        pad_from_left_axis: False reads even a pair for every axis from the last axis back.

    Returns:
        A new tensor.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.pad([[1.0, 2.0]], [1, 2])
        Tensor([[0., 1., 2., 0., 0.]])
        >>> F.pad([[[1.0, 2.0, 3.0]]], [2, 1], mode='reflect')
        Tensor([[[3., 2., 1., 2., 3., 2.]]])
    """
    x = as_tensor(x)
    validation.choice("mode", mode, "constant", "reflect", "replicate", "circular")
    margins = _margins(x, pad, data_format, pad_from_left_axis)
    if mode == "constant":
        return _with_value(x, margins, value)
    y = x
    for axis, (before, after) in enumerate(margins):
        if before or after:
            y = _with_copies(y, axis, before, after, mode)
    return x.clone() if y is x else y

"""Turn what users give into tensors, shapes and axes."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from minigrad._base.variable import is_tensor
from minigrad.autograd.operands import convert

if TYPE_CHECKING:
    from minigrad.tensor import Tensor

TensorLike: TypeAlias = "Tensor | np.ndarray[Any, Any] | np.generic | float | Sequence[Any]"
Tensors: TypeAlias = "Tensor | Sequence[Tensor]"
ShapeLike: TypeAlias = int | Sequence[int]
Axes: TypeAlias = int | Sequence[int] | None


def as_tensor(x: TensorLike) -> Tensor:
    """Leave a tensor as it is, and convert anything else."""
    return x if is_tensor(x) else convert(x)


def as_floats(x: TensorLike) -> Tensor:
    """Leave a float tensor as it is, and convert anything else."""
    x = as_tensor(x)
    return x if x.dtype.kind == "f" else x * 1.0


def to_ints(values: Any, what: str) -> tuple[int, ...]:
    """Read one integer, or a sequence of them."""
    try:
        several = isinstance(values, (list, tuple, range)) or np.ndim(values)
        return tuple(map(operator.index, values if several else [values]))
    except TypeError:
        raise TypeError(f"{what} must be an integer or a list of them, not {values!r}") from None


def to_shape(shape: ShapeLike) -> tuple[int, ...]:
    """Read the shape of a new tensor."""
    sizes = to_ints(shape, "a shape")
    if any(size < 0 for size in sizes):
        raise ValueError(f"sizes cannot be negative, but the shape is {list(sizes)}")
    return sizes


def to_axis(axis: int, ndim: int) -> int:
    """Count an axis from the front."""
    if not -ndim <= operator.index(axis) < ndim:
        raise ValueError(f"axis {axis} is out of range for {ndim} axes")
    return int(axis) % ndim


def to_axes(axes: Axes, ndim: int) -> tuple[int, ...]:
    """Count several axes from the front. None stands for all of them."""
    if axes is None:
        return tuple(range(ndim))
    given = to_ints(axes, "axis")
    if ndim == 0 and given in ((0,), (-1,)):  # as in Paddle, one number may be treated as a vector
        return ()
    counted = tuple([to_axis(axis, ndim) for axis in given])
    if len(set(counted)) < len(counted):
        raise ValueError(f"an axis is named twice in {list(given)}")
    return counted

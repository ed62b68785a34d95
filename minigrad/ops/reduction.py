"""Ops that reduce many elements to one. Summing and broadcasting are each other's derivative."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from minigrad._base.dtypes import DTypeLike, to_dtype
from minigrad.autograd.primitive import Function, primitive, reduce
from minigrad.ops.coercion import (
    Axes,
    TensorLike,
    as_floats,
    as_tensor,
    to_axes,
    to_axis,
)
from minigrad.ops.elementwise import where
from minigrad.ops.shape import broadcast, flip, pad, with_shape
from minigrad.ops.storage import fit, with_dtype
from minigrad_kernels import sums

if TYPE_CHECKING:
    from minigrad.tensor import Tensor


def _kept(y: Tensor, x: Tensor, axis: Sequence[int]) -> Tensor:
    """Put the reduced axes back into y with size 1, so that it broadcasts against x."""
    if y.ndim in (0, x.ndim):
        return y
    return with_shape(y, [1 if i in axis else size for i, size in enumerate(x.shape)])


def _to_winners(g: Tensor, y: Tensor, x: Tensor, axis: tuple[int, ...], keepdims: bool) -> Tensor:
    """Share the gradient equally among the elements that equal the result."""
    winners: Tensor = (x == _kept(y, x, axis)) | x.isnan()
    count = _sum(with_dtype(winners, x.dtype), axis=axis, keepdims=True)
    return where(winners, _kept(g, x, axis) / count, 0)


_sum = reduce(
    "sum",
    sums.total,
    lambda g, y, x, axis, keepdims: broadcast(_kept(g, x, axis), x.shape),
)
_max = reduce(
    "max", lambda x, axis, keepdims: x.max(axis=axis, keepdims=keepdims), _to_winners, reads="y x"
)
_min = reduce(
    "min", lambda x, axis, keepdims: x.min(axis=axis, keepdims=keepdims), _to_winners, reads="y x"
)
_any = reduce("any", lambda x, axis, keepdims: x.any(axis=axis, keepdims=keepdims))
_all = reduce("all", lambda x, axis, keepdims: x.all(axis=axis, keepdims=keepdims))
_cumsum: Function = primitive(
    "cumsum",
    sums.running_total,
    lambda g, y, x, axis: flip(_cumsum(flip(g, axis), axis=axis), axis),
    kind="opaque",
)
# x minus its mean. That is a symmetric matrix times x, so it is its own derivative.
center: Function = primitive(
    "center", sums.centered, lambda g, y, x, axis: center(g, axis=axis), kind="opaque"
)


def _reduce(op: Callable[..., Tensor], x: TensorLike, axis: Axes, keepdim: bool) -> Tensor:
    x = as_tensor(x)
    return op(x, axis=_axes(x, axis), keepdims=bool(keepdim))


def _axes(x: Tensor, axis: Axes) -> tuple[int, ...]:
    return to_axes(axis, x.ndim) or tuple(range(x.ndim))  # as in Paddle, [] means all


def _summable(x: TensorLike, dtype: DTypeLike | None) -> Tensor:
    x = as_tensor(x) if dtype is None else with_dtype(as_tensor(x), dtype)
    return x if x.dtype.kind == "f" else with_dtype(x, "int64")


def sum(
    x: TensorLike, axis: Axes = None, dtype: DTypeLike | None = None, keepdim: bool = False
) -> Tensor:
    """Add up elements. :chapter:`4` explains its gradient.

    Args:
        x: Any shape.
        axis: The axes to reduce; None means all.
        dtype: The type to cast to first. With None, floats keep theirs and all else gives int64.
        keepdim: Keep the reduced axes with size 1, so that the result broadcasts against ``x``.

    Returns:
        The sums.

    Examples:
        >>> import minigrad as mg
        >>> mg.sum(mg.to_tensor([[1.0, 2.0], [3.0, 4.0]]), axis=0)
        Tensor([4., 6.])
    """
    total = _reduce(_sum, _summable(x, dtype), axis, keepdim)
    return total if dtype is None else fit(total, dtype)


def sum_to(g: Tensor, shape: tuple[int, ...]) -> Tensor:
    """Undo broadcasting: sum over the axes that it added, and those that it stretched from 1."""
    added = g.ndim - len(shape)
    if added:
        g = _sum(g, axis=tuple(range(added)), keepdims=False)
    stretched = tuple([i for i, size in enumerate(g.shape) if size != shape[i]])
    return _sum(g, axis=stretched, keepdims=True) if stretched else g


def mean(
    x: TensorLike, axis: Axes = None, keepdim: bool = False, *, dtype: DTypeLike | None = None
) -> Tensor:
    """Average elements. The mean of booleans is the share of them that are true.

    Args:
        x: Any shape.
        axis: The axes to reduce; None means all.
        keepdim: Keep the reduced axes with size 1, so that the result broadcasts against ``x``.
        dtype: The type to cast to first.

    Returns:
        The means, as floats.

    Examples:
        >>> import minigrad as mg
        >>> mg.mean(mg.to_tensor([True, True, True, False]))
        Tensor(0.75)
    """
    x = as_floats(x if dtype is None else with_dtype(as_tensor(x), dtype))
    return _reduce(_sum, x, axis, keepdim) / _count(x, axis)


def _count(x: Tensor, axis: Axes) -> int:
    return math.prod([x.shape[i] for i in _axes(x, axis)])


def _not_empty(x: TensorLike, axis: Axes, name: str) -> Tensor:
    x = as_tensor(x)
    if _count(x, axis) == 0:
        raise ValueError(f"{name} needs elements, but shape {x.shape} has none along axis {axis}")
    return x


def max(x: TensorLike, axis: Axes = None, keepdim: bool = False) -> Tensor:
    """Find the largest elements. Ties share the gradient equally.

    Args:
        x: Any shape.
        axis: The axes to reduce; None means all.
        keepdim: Keep the reduced axes with size 1, so that the result broadcasts against ``x``.

    Returns:
        The values alone; :api:`minigrad.argmax` gives the positions.

    Examples:
        >>> import minigrad as mg
        >>> mg.max(mg.to_tensor([[1.0, 5.0], [3.0, 2.0]]), axis=1)
        Tensor([5., 3.])
    """
    return _reduce(_max, _not_empty(x, axis, "max"), axis, keepdim)


def min(x: TensorLike, axis: Axes = None, keepdim: bool = False) -> Tensor:
    """Find the smallest elements. Ties share the gradient equally.

    Args:
        x: Any shape.
        axis: The axes to reduce; None means all.
        keepdim: Keep the reduced axes with size 1, so that the result broadcasts against ``x``.

    Returns:
        The values alone; :api:`minigrad.argmin` gives the positions.

    Examples:
        >>> import minigrad as mg
        >>> mg.min(mg.to_tensor([[1.0, 5.0], [3.0, 2.0]]), axis=1)
        Tensor([1., 2.])
    """
    return _reduce(_min, _not_empty(x, axis, "min"), axis, keepdim)


def var(x: TensorLike, axis: Axes = None, unbiased: bool = True, keepdim: bool = False) -> Tensor:
    r"""Compute the variance.

    .. math:: \frac{1}{n - 1} \sum_i (x_i - \mu)^2, \qquad \mu = \frac{1}{n} \sum_i x_i

    Args:
        x: Any shape.
        axis: The axes to reduce; None means all.
        unbiased: Divide by n - 1, as for a sample. False divides by n.
        keepdim: Keep the reduced axes with size 1, so that the result broadcasts against ``x``.

    Returns:
        The variances, as floats.

    Examples:
        >>> import minigrad as mg
        >>> mg.var(mg.to_tensor([1.0, 2.0, 6.0]))
        Tensor(7.)
    """
    x = as_tensor(x)
    if x.dtype.kind != "f":  # in float32, large integers that differ would become equal
        return with_dtype(var(with_dtype(x, "float64"), axis, unbiased, keepdim), to_dtype(None))
    squares, count = center(x, axis=_axes(x, axis)).square(), _count(x, axis)
    return sum(squares, axis, keepdim=keepdim) / (count and count - bool(unbiased))


def root(x: Tensor, p: float) -> Tensor:
    """Take the pth root, with a slope of 0 at 0 in place of infinity."""
    zero = x == 0
    return where(zero, 0, where(zero, 1, x) ** (1 / p))


def std(x: TensorLike, axis: Axes = None, unbiased: bool = True, keepdim: bool = False) -> Tensor:
    """Compute the standard deviation: the square root of :api:`minigrad.var`.

    Args:
        x: Any shape.
        axis: The axes to reduce; None means all.
        unbiased: Divide by n - 1, as for a sample. False divides by n.
        keepdim: Keep the reduced axes with size 1, so that the result broadcasts against ``x``.

    Returns:
        The standard deviations, as floats.

    Examples:
        >>> import minigrad as mg
        >>> mg.std(mg.to_tensor([1.0, 3.0]), unbiased=False)
        Tensor(1.)
    """
    return root(var(x, axis, unbiased, keepdim), 2)


def logsumexp(x: TensorLike, axis: Axes = None, keepdim: bool = False) -> Tensor:
    r"""Compute the logarithm of a sum of exponentials, without overflow.

    .. math:: \log \sum_i e^{x_i} = m + \log \sum_i e^{x_i - m}, \qquad m = \max_i x_i

    Args:
        x: Any shape.
        axis: The axes to reduce; None means all.
        keepdim: Keep the reduced axes with size 1, so that the result broadcasts against ``x``.

    Returns:
        The results, as floats.

    Examples:
        >>> import minigrad as mg
        >>> mg.logsumexp(mg.to_tensor([1000.0, 1000.0]))
        Tensor(1000.6932)
    """
    x = as_floats(x)
    top = max(x.detach(), axis, keepdim=True)  # any constant will do, so it needs no gradient
    top = where(top.isfinite(), top, 0)
    result = sum((x - top).exp(), axis, keepdim=True).log() + top
    return result if keepdim else result.squeeze(_axes(x, axis))


def cumsum(x: TensorLike, axis: int | None = None, dtype: DTypeLike | None = None) -> Tensor:
    """Keep a running total.

    Args:
        x: Any shape.
        axis: The axis to run along; None flattens first.
        dtype: The type to cast to first. With None, floats keep theirs and all else gives int64.

    Returns:
        The totals so far.

    Examples:
        >>> import minigrad as mg
        >>> mg.cumsum(mg.to_tensor([1, 2, 3]))
        Tensor([1, 3, 6])
    """
    x = _summable(x, dtype)
    if axis is None or not x.ndim:
        x = x.flatten()
    totals = _cumsum(x, axis=to_axis(axis or 0, x.ndim))
    return totals if dtype is None else fit(totals, dtype)


def any(x: TensorLike, axis: Axes = None, keepdim: bool = False) -> Tensor:
    """Tell whether some element is true, or not 0.

    Args:
        x: Any shape.
        axis: The axes to reduce; None means all.
        keepdim: Keep the reduced axes with size 1, so that the result broadcasts against ``x``.

    Returns:
        Booleans.

    Examples:
        >>> import minigrad as mg
        >>> mg.any(mg.to_tensor([False, True]))
        Tensor(True)
    """
    return _reduce(_any, x, axis, keepdim)


def all(x: TensorLike, axis: Axes = None, keepdim: bool = False) -> Tensor:
    """Tell whether every element is true, or not 0.

    Args:
        x: Any shape.
        axis: The axes to reduce; None means all.
        keepdim: Keep the reduced axes with size 1, so that the result broadcasts against ``x``.

    Returns:
        Booleans.

    Examples:
        >>> import minigrad as mg
        >>> mg.all(mg.to_tensor([False, True]))
        Tensor(False)
    """
    return _reduce(_all, x, axis, keepdim)


def prod(
    x: TensorLike, axis: Axes = None, keepdim: bool = False, dtype: DTypeLike | None = None
) -> Tensor:
    """Multiply elements together. The gradient is right at zeros too.

    Args:
        x: Any shape.
        axis: The axes to reduce; None means all.
        keepdim: Keep the reduced axes with size 1, so that the result broadcasts against ``x``.
        dtype: The type to cast to first. With None, floats and int32 keep theirs and all else gives
            int64.

    Returns:
        The products.

    Examples:
        >>> import minigrad as mg
        >>> mg.prod(mg.to_tensor([[1.0, 2.0], [3.0, 4.0]]), axis=1)
        Tensor([ 2., 12.])
    """
    x = as_tensor(x)
    axes = _axes(x, axis)
    others = [i for i in range(x.ndim) if i not in axes]
    y = _summable(x, dtype).transpose([*axes, *others])
    y = with_shape(y, [_count(x, axis), *y.shape[len(axes) :]])
    # Neighbours are multiplied until one is left. The rule y / x would divide by zeros.
    while (count := len(y)) != 1:
        if count % 2 or not count:
            y = pad(y, margins=((0, 2 - count % 2), *[(0, 0)] * len(others)), value=1)
        y = y[::2] * y[1::2]
    y = with_shape(y, [1 if i in axes else size for i, size in enumerate(x.shape)])
    y = (y if keepdim else y.squeeze(axes)).clone()
    if dtype is None and x.dtype == "int32":
        dtype = x.dtype
    return y if dtype is None else fit(y, dtype)

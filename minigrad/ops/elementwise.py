"""Functions of one element. In each rule, g is the gradient of the output y, and x is the input."""

from __future__ import annotations

import functools
import math
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from minigrad._base import validation
from minigrad.autograd.primitive import Function, elementwise
from minigrad.ops.coercion import TensorLike, as_tensor, check_value, to_number
from minigrad.ops.creation import zeros_like
from minigrad.ops.storage import as_value, fit
from minigrad_kernels import masks, portable, special

if TYPE_CHECKING:
    from minigrad.tensor import Tensor

_smooth = functools.partial(elementwise, floating=True)  # integers become floats first
_ERF_SLOPE = 2 / math.sqrt(math.pi)  # at 0

_exp = _smooth("exp", np.exp, lambda g, y, x: g * y, reads="y", on_arrays=True)
_log = _smooth("log", np.log, lambda g, y, x: g / x, reads="x", on_arrays=True)
_sqrt = _smooth("sqrt", np.sqrt, lambda g, y, x: g / (2 * y), reads="y", on_arrays=True)
_tanh = _smooth("tanh", np.tanh, lambda g, y, x: g * (1 - y * y), reads="y", on_arrays=True)
_sin = _smooth("sin", np.sin, lambda g, y, x: g * cos(x), reads="x")
_cos = _smooth("cos", np.cos, lambda g, y, x: -g * sin(x), reads="x")
_erf = _smooth("erf", special.erf, lambda g, y, x: g * exp(-x * x) * _ERF_SLOPE, reads="x")
_abs: Function = elementwise("abs", np.abs, lambda g, y, x: _unless(x == 0, g * sign(x)), reads="x")
_sign = elementwise("sign", portable.sign, lambda g, y, x: zeros_like(g))
_square = elementwise(
    "square", lambda x: x * x, lambda g, y, x: g * (2 * x), reads="x", on_arrays=True
)
_maximum = elementwise(
    "maximum",
    np.maximum,
    lambda g, y, a, b: _unless(a < b, _share(g, a == b)),
    lambda g, y, a, b: _unless(b < a, _share(g, a == b)),
    reads="a b",
)
_minimum = elementwise(
    "minimum",
    np.minimum,
    lambda g, y, a, b: _unless(a > b, _share(g, a == b)),
    lambda g, y, a, b: _unless(b > a, _share(g, a == b)),
    reads="a b",
)
_where: Function = elementwise(
    "where",
    lambda mask, a, b: np.where(mask, a, b),
    None,
    lambda g, y, mask, a, b: _where(mask, g, 0),
    lambda g, y, mask, a, b: _where(mask, 0, g),
    reads="mask",
)
keep: Function = elementwise(  # dropout: where(mask, x, 0) / share, in one op
    "keep",
    lambda mask, x, share: masks.select(mask, x) * (x.dtype.type(1) / share),
    None,
    lambda g, y, mask, x, share: keep(mask, g, share=share),
    reads="mask",
)


def _unless(lost: Tensor, g: Tensor) -> Tensor:
    """Give 0 where an input had no effect. A product with a mask would turn inf into NaN."""
    return _where(lost, 0, g)


def _share(g: Tensor, tie: Tensor) -> Tensor:
    return _where(tie, g / 2, g)


def exp(x: TensorLike) -> Tensor:
    """Compute :math:`e^x` for each element.

    Args:
        x: Any shape.

    Returns:
        Floats, in the shape of ``x``.

    Examples:
        >>> import minigrad as mg
        >>> mg.exp(mg.to_tensor([0.0, 1.0]))
        Tensor([1.      , 2.718282])
    """
    return _exp(x)


def log(x: TensorLike) -> Tensor:
    """Compute the natural logarithm of each element. 0 gives -inf, and less gives NaN.

    Args:
        x: Any shape.

    Returns:
        Floats, in the shape of ``x``.

    Examples:
        >>> import minigrad as mg
        >>> mg.log(mg.to_tensor([1.0, 2.0]))
        Tensor([0.       , 0.6931472])
    """
    return _log(x)


def sqrt(x: TensorLike) -> Tensor:
    """Compute the square root of each element. Its slope at 0 is infinite.

    Args:
        x: Any shape.

    Returns:
        Floats, in the shape of ``x``.

    Examples:
        >>> import minigrad as mg
        >>> mg.sqrt(mg.to_tensor([4.0, 9.0]))
        Tensor([2., 3.])
    """
    return _sqrt(x)


def rsqrt(x: TensorLike) -> Tensor:
    r"""Compute :math:`1 / \sqrt{x}` for each element.

    Args:
        x: Any shape.

    Returns:
        Floats, in the shape of ``x``.

    Examples:
        >>> import minigrad as mg
        >>> mg.rsqrt(mg.to_tensor([4.0, 16.0]))
        Tensor([0.5 , 0.25])
    """
    return 1 / sqrt(x)


def square(x: TensorLike) -> Tensor:
    """Compute :math:`x^2` for each element.

    Args:
        x: Any shape.

    Returns:
        The squares.

    Examples:
        >>> import minigrad as mg
        >>> mg.square(mg.to_tensor([-3.0, 4.0]))
        Tensor([ 9., 16.])
    """
    return _square(x)


def abs(x: TensorLike) -> Tensor:
    """Compute the absolute value of each element. Its slope at 0 is taken to be 0.

    Args:
        x: Any shape.

    Returns:
        The absolute values.

    Examples:
        >>> import minigrad as mg
        >>> mg.abs(mg.to_tensor([-3.0, 4.0]))
        Tensor([3., 4.])
    """
    return _abs(x)


def sign(x: TensorLike) -> Tensor:
    """Give -1, 0 or 1 for each element. Its slope is 0.

    Args:
        x: Any shape.

    Returns:
        The signs, in the dtype of ``x``.

    Examples:
        >>> import minigrad as mg
        >>> mg.sign(mg.to_tensor([-3.0, 0.0, 4.0]))
        Tensor([-1.,  0.,  1.])
    """
    x = as_tensor(x)
    return x.clone() if x.dtype.kind == "b" else _sign(x)


def sin(x: TensorLike) -> Tensor:
    """Compute the sine of each element.

    Args:
        x: Angles in radians.

    Returns:
        Floats, in the shape of ``x``.

    Examples:
        >>> import minigrad as mg
        >>> mg.sin(mg.to_tensor([0.0, 1.0]))
        Tensor([0.      , 0.841471])
    """
    return _sin(x)


def cos(x: TensorLike) -> Tensor:
    """Compute the cosine of each element.

    Args:
        x: Angles in radians.

    Returns:
        Floats, in the shape of ``x``.

    Examples:
        >>> import minigrad as mg
        >>> mg.cos(mg.to_tensor([0.0, 1.0]))
        Tensor([1.       , 0.5403023])
    """
    return _cos(x)


def tanh(x: TensorLike) -> Tensor:
    """Compute the hyperbolic tangent of each element, which lies between -1 and 1.

    Args:
        x: Any shape.

    Returns:
        Floats, in the shape of ``x``.

    Examples:
        >>> import minigrad as mg
        >>> mg.tanh(mg.to_tensor([0.0, 1.0]))
        Tensor([0.       , 0.7615942])
    """
    return _tanh(x)


def erf(x: TensorLike) -> Tensor:
    r"""Compute the error function of each element.

    .. math:: \operatorname{erf}(x) = \frac{2}{\sqrt{\pi}} \int_0^x e^{-t^2} \, dt

    Args:
        x: Any shape.

    Returns:
        Floats, in the shape of ``x``.

    Examples:
        >>> import minigrad as mg
        >>> mg.erf(mg.to_tensor([0.0, 1.0]))
        Tensor([0.        , 0.84270084])
    """
    return _erf(x)


def maximum(x: TensorLike, y: TensorLike) -> Tensor:
    """Take the larger of each pair of elements. A tie shares the gradient equally.

    Args:
        x: Any shape.
        y: Broadcasts against ``x``.

    Returns:
        The larger values.

    Examples:
        >>> import minigrad as mg
        >>> mg.maximum(mg.to_tensor([1.0, 5.0]), 3.0)
        Tensor([3., 5.])
    """
    return _maximum(x, y)


def minimum(x: TensorLike, y: TensorLike) -> Tensor:
    """Take the smaller of each pair of elements. A tie shares the gradient equally.

    Args:
        x: Any shape.
        y: Broadcasts against ``x``.

    Returns:
        The smaller values.

    Examples:
        >>> import minigrad as mg
        >>> mg.minimum(mg.to_tensor([1.0, 5.0]), 3.0)
        Tensor([1., 3.])
    """
    return _minimum(x, y)


@overload
def where(condition: TensorLike) -> tuple[Tensor, ...]: ...
@overload
def where(condition: TensorLike, x: TensorLike, y: TensorLike) -> Tensor: ...
def where(
    condition: TensorLike, x: TensorLike | None = None, y: TensorLike | None = None
) -> Tensor | tuple[Tensor, ...]:
    """Choose each element from one of two tensors.

    Both sides are computed, and the side not chosen gets a gradient of 0. If its slope is infinite
    or NaN, that 0 still becomes NaN; :chapter:`10` shows the cure.

    Args:
        condition: Booleans. All three arguments broadcast together.
        x: The values where it is true.
        y: The values where it is false.

    Returns:
        The chosen values. Without ``x`` and ``y``, the positions where the condition is true, as
        one vector for each axis.

    Examples:
        >>> import minigrad as mg
        >>> x = mg.to_tensor([-1.0, 4.0])
        >>> mg.where(x > 0, x, 0.0)
        Tensor([0., 4.])
    """
    if x is None or y is None:
        if x is not y:
            raise ValueError("where takes both x and y, to choose, or neither, to find positions")
        return as_tensor(condition).nonzero(as_tuple=True)
    dtype = getattr(condition, "dtype", None)
    if dtype is not None and dtype.kind != "b":
        raise TypeError(f"a mask must be bool, not {dtype}; compare first, as in `mask > 0`")
    if isinstance(condition, (bool, np.bool_)):  # as an array, it is sent to the device of x and y
        condition = np.asarray(condition)
    return _where(condition, _wide_enough(x, y), _wide_enough(y, x))


def _wide_enough(x: Any, other: Any) -> Any:
    """Widen integers that could not hold the number on the other side. numpy would wrap it."""
    if isinstance(other, (int, np.integer)) and hasattr(x, "dtype") and x.dtype.kind in "iu":
        limits = np.iinfo(x.dtype)
        return x if limits.min <= other <= limits.max else x.astype("int64")
    return x


def masked_fill(x: TensorLike, mask: TensorLike, value: TensorLike) -> Tensor:
    """Replace some elements, in a new tensor.

    Args:
        x: Any shape.
        mask: Booleans that broadcast against ``x``, true where to replace.
        value: What to put there.

    Returns:
        The result, in the dtype of ``x``.

    Examples:
        >>> import minigrad as mg
        >>> x = mg.to_tensor([1.0, 2.0, 3.0])
        >>> mg.masked_fill(x, x > 2, float('-inf'))
        Tensor([  1.,   2., -inf])
    """
    x = as_tensor(x)
    check_value(value, x)
    if isinstance(value, (int, float)):
        return where(mask, to_number(value, "the value", x.dtype), x)
    return where(mask, as_value(value, x), x)


def clip(x: TensorLike, min: TensorLike | None = None, max: TensorLike | None = None) -> Tensor:
    """Hold each element between two bounds. The gradient passes between and at the bounds.

    Args:
        x: Any shape.
        min: The lower bound, if there is one.
        max: The upper bound, if there is one.

    Returns:
        The clipped values.

    Examples:
        >>> import minigrad as mg
        >>> mg.clip(mg.to_tensor([-2.0, 0.5, 3.0]), -1.0, 1.0)
        Tensor([-1. ,  0.5,  1. ])
    """
    if isinstance(min, (int, float)) and isinstance(max, (int, float)):
        validation.in_order("min", min, "max", max)
    x = as_tensor(x)
    y = x.clone() if min is None else where(x < min, min, x)
    y = y if max is None else where(y > max, max, y)
    widened = y.dtype.kind == "i" and all(isinstance(n, int | None) for n in (min, max))
    return fit(y, x.dtype) if widened and x.dtype.kind != "b" else y

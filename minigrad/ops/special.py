"""More functions of one element: logarithms, hyperbolic functions and rounding."""

from __future__ import annotations

import functools
import math
from typing import TYPE_CHECKING

import numpy as np

from minigrad.autograd.primitive import Function, elementwise
from minigrad.ops.coercion import TensorLike, as_tensor, to_int
from minigrad.ops.creation import zeros_like
from minigrad.ops.elementwise import where

if TYPE_CHECKING:
    from minigrad.tensor import Tensor

_smooth = functools.partial(elementwise, floating=True)  # integers become floats first

_log2 = _smooth("log2", np.log2, lambda g, y, x: g / (x * math.log(2)), reads="x")
_log10 = _smooth("log10", np.log10, lambda g, y, x: g / (x * math.log(10)), reads="x")
_log1p = _smooth("log1p", np.log1p, lambda g, y, x: g / (1 + x), reads="x")
_tan = _smooth("tan", np.tan, lambda g, y, x: g * (1 + y * y), reads="y")
_sinh = _smooth("sinh", np.sinh, lambda g, y, x: g * cosh(x), reads="x")
_cosh = _smooth("cosh", np.cosh, lambda g, y, x: g * sinh(x), reads="x")
_floor = elementwise("floor", np.floor, lambda g, y, x: zeros_like(g))
_ceil = elementwise("ceil", np.ceil, lambda g, y, x: zeros_like(g))
_round = elementwise("round", np.rint, lambda g, y, x: zeros_like(g))


def log2(x: TensorLike) -> Tensor:
    """Compute the logarithm to base 2 of each element.

    Args:
        x: Any shape.

    Returns:
        Floats, in the shape of ``x``.

    Examples:
        >>> import minigrad as mg
        >>> mg.log2(mg.to_tensor([1.0, 8.0]))
        Tensor([0., 3.])
    """
    return _log2(x)


def log10(x: TensorLike) -> Tensor:
    """Compute the logarithm to base 10 of each element.

    Args:
        x: Any shape.

    Returns:
        Floats, in the shape of ``x``.

    Examples:
        >>> import minigrad as mg
        >>> mg.log10(mg.to_tensor([1.0, 100.0]))
        Tensor([0., 2.])
    """
    return _log10(x)


def log1p(x: TensorLike) -> Tensor:
    r"""Compute :math:`\log(1 + x)` for each element, without losing a small x to rounding.

    Args:
        x: Any shape.

    Returns:
        Floats, in the shape of ``x``.

    Examples:
        >>> import minigrad as mg
        >>> mg.log1p(mg.to_tensor([1e-10]))
        Tensor([1.e-10])
    """
    return _log1p(x)


def tan(x: TensorLike) -> Tensor:
    """Compute the tangent of each element, an angle in radians.

    Args:
        x: Any shape.

    Returns:
        Floats, in the shape of ``x``.

    Examples:
        >>> import minigrad as mg
        >>> mg.tan(mg.to_tensor([0.0, 1.0]))
        Tensor([0.       , 1.5574077])
    """
    return _tan(x)


def sinh(x: TensorLike) -> Tensor:
    """Compute the hyperbolic sine of each element.

    Args:
        x: Any shape.

    Returns:
        Floats, in the shape of ``x``.

    Examples:
        >>> import minigrad as mg
        >>> mg.sinh(mg.to_tensor([0.0, 1.0]))
        Tensor([0.       , 1.1752012])
    """
    return _sinh(x)


def cosh(x: TensorLike) -> Tensor:
    """Compute the hyperbolic cosine of each element.

    Args:
        x: Any shape.

    Returns:
        Floats, in the shape of ``x``.

    Examples:
        >>> import minigrad as mg
        >>> mg.cosh(mg.to_tensor([0.0, 1.0]))
        Tensor([1.       , 1.5430806])
    """
    return _cosh(x)


def _whole(op: Function, x: TensorLike) -> Tensor:
    x = as_tensor(x)
    return op(x) if x.dtype.kind == "f" else x.clone()


def floor(x: TensorLike) -> Tensor:
    """Round each element down. Its slope is 0.

    Args:
        x: Any shape.

    Returns:
        The shape and dtype of ``x``.

    Examples:
        >>> import minigrad as mg
        >>> mg.floor(mg.to_tensor([-0.5, 1.5]))
        Tensor([-1.,  1.])
    """
    return _whole(_floor, x)


def ceil(x: TensorLike) -> Tensor:
    """Round each element up. Its slope is 0.

    Args:
        x: Any shape.

    Returns:
        The shape and dtype of ``x``.

    Examples:
        >>> import minigrad as mg
        >>> mg.ceil(mg.to_tensor([-1.5, 1.5]))
        Tensor([-1.,  2.])
    """
    return _whole(_ceil, x)


def round(x: TensorLike, decimals: int = 0) -> Tensor:
    """Round each element to the nearest value, and a half to the even one. Its slope is 0.

    Args:
        x: Any shape. Integers stay as they are.
        decimals: How many digits to keep after the point; -1 rounds to tens.

    Returns:
        The shape and dtype of ``x``.

    Examples:
        >>> import minigrad as mg
        >>> mg.round(mg.to_tensor([0.5, 1.5, 2.6]))
        Tensor([0., 2., 3.])
    """
    x, decimals = as_tensor(x), to_int(decimals, "decimals")
    if not decimals or x.dtype.kind != "f":
        return _whole(_round, x)
    unit = 10.0 ** abs(decimals)
    if decimals < 0:
        return _round(x / unit) * unit
    huge = x.abs() >= 2.0 ** np.finfo(x.dtype).nmant  # whole already, and x * unit might overflow
    return where(huge, _round(x), _round(where(huge, 0, x) * unit) / unit)

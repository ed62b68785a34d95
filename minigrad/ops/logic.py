"""Comparisons and tests. They return booleans, so they have no derivative."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING

import numpy as np

from minigrad.autograd.primitive import elementwise
from minigrad.ops.coercion import TensorLike, to_number

if TYPE_CHECKING:
    from minigrad.tensor import Tensor


less = elementwise("less", operator.lt)
less_equal = elementwise("less_equal", operator.le)
greater = elementwise("greater", operator.gt)
greater_equal = elementwise("greater_equal", operator.ge)
logical_and = elementwise("and", operator.and_)
logical_or = elementwise("or", operator.or_)
logical_xor = elementwise("xor", operator.xor)
logical_not = elementwise("not", operator.invert)
_equal = elementwise("equal", operator.eq)
_isnan = elementwise("isnan", np.isnan)
_isfinite = elementwise("isfinite", np.isfinite)
_isclose = elementwise("isclose", np.isclose)


def equal(x: TensorLike, y: TensorLike) -> Tensor:
    """Compare element by element: ``x == y``.

    Args:
        x: Any shape.
        y: Broadcasts against ``x``.

    Returns:
        Booleans.

    Examples:
        >>> import minigrad as mg
        >>> mg.equal(mg.to_tensor([1, 2]), mg.to_tensor([1, 3]))
        Tensor([ True, False])
    """
    return _equal(x, y)


def isnan(x: TensorLike) -> Tensor:
    """Find the elements that are NaN.

    Args:
        x: Any shape.

    Returns:
        Booleans, in the shape of ``x``.

    Examples:
        >>> import minigrad as mg
        >>> mg.isnan(mg.to_tensor([1.0, float('nan')]))
        Tensor([False,  True])
    """
    return _isnan(x)


def isfinite(x: TensorLike) -> Tensor:
    """Find the elements that are neither NaN nor infinite.

    Args:
        x: Any shape.

    Returns:
        Booleans, in the shape of ``x``.

    Examples:
        >>> import minigrad as mg
        >>> mg.isfinite(mg.to_tensor([1.0, float('inf')]))
        Tensor([ True, False])
    """
    return _isfinite(x)


def allclose(
    x: TensorLike, y: TensorLike, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Tensor:
    r"""Tell whether two tensors are equal but for rounding.

    .. math:: |x - y| \le \text{atol} + \text{rtol} \cdot |y|

    Args:
        x: Any shape.
        y: Broadcasts against ``x``.
        rtol: The relative tolerance.
        atol: The absolute tolerance, which matters near 0.
        equal_nan: Count NaN as equal to NaN.

    Returns:
        One boolean.

    Examples:
        >>> import minigrad as mg
        >>> mg.allclose(mg.to_tensor([0.1]) * 3, mg.to_tensor([0.3]))
        Tensor(True)
    """
    rtol, atol = to_number(rtol, "rtol"), to_number(atol, "atol")
    return _isclose(x, y, rtol=rtol, atol=atol, equal_nan=equal_nan).all()

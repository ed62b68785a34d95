"""Products of vectors and matrices."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.autograd import operands
from minigrad.autograd.primitive import Function, primitive, view
from minigrad.ops.coercion import TensorLike, as_tensor, to_int
from minigrad.ops.elementwise import where
from minigrad.ops.shape import with_shape
from minigrad_kernels import dense

if TYPE_CHECKING:
    from minigrad.tensor import Tensor

_swap: Function = view("swap_last_axes", lambda x: x.swapaxes(-1, -2), lambda g, y, x: _swap(g))
_matmul: Function = primitive(
    "matmul",
    dense.matmul,
    lambda g, y, a, b: _matmul(g, _swap(b)),
    lambda g, y, a, b: _matmul(_swap(a), g),
    kind="matmul",
    reads=["b", "a"],
)


def matmul(
    x: TensorLike, y: TensorLike, transpose_x: bool = False, transpose_y: bool = False
) -> Tensor:
    r"""Multiply matrices, or stacks of them: ``x @ y``.

    .. math:: z_{ij} = \sum_k x_{ik} \, y_{kj}

    Args:
        x: ``[..., M, K]``, or a vector ``[K]``, which acts as one row.
        y: ``[..., K, N]``, or a vector ``[K]``, which acts as one column. The leading axes
            broadcast.
        transpose_x: Swap the last two axes of ``x`` first.
        transpose_y: Swap the last two axes of ``y`` first.

    Returns:
        ``[..., M, N]``, without the axis that a vector lacks.

    Examples:
        >>> import minigrad as mg
        >>> mg.matmul(mg.to_tensor([[1.0, 2.0], [3.0, 4.0]]), mg.to_tensor([1.0, 10.0]))
        Tensor([21., 43.])
    """
    a, b = map(as_tensor, (x, y) if operands.agree((x, y)) else operands.align(x, y))
    a = _swap(a) if transpose_x and a.ndim > 1 else a
    b = _swap(b) if transpose_y and b.ndim > 1 else b
    left, right = a._data.shape, b._data.shape
    if not left or not right or left[-1] != right[-2:][0]:
        raise ValueError(
            f"matmul cannot multiply shapes {list(left)} and {list(right)}: the columns of the "
            "first must be as many as the rows of the second"
        )
    if len(right) == 1:
        return matmul(a, b.unsqueeze(-1)).squeeze(-1)
    if len(left) != 2 and len(right) == 2:  # one tall product is faster than a stack of them
        rows = with_shape(a, [math.prod(left[:-1]), left[-1]])
        return with_shape(_matmul(rows, b), [*left[:-1], right[-1]])
    return _matmul(a.unsqueeze(0), b).squeeze(-2) if len(left) == 1 else _matmul(a, b)


def bmm(x: TensorLike, y: TensorLike) -> Tensor:
    """Multiply two stacks of matrices. Unlike ``matmul``, it never broadcasts.

    Args:
        x: ``[B, M, K]``.
        y: ``[B, K, N]``.

    Returns:
        ``[B, M, N]``.

    Examples:
        >>> import minigrad as mg
        >>> mg.bmm(mg.ones([5, 2, 3]), mg.ones([5, 3, 4])).shape
        [5, 2, 4]
    """
    a, b = map(as_tensor, operands.align(x, y))
    if a.ndim != 3 or b.ndim != 3 or len(a) != len(b):
        raise ValueError(f"bmm needs shapes [B, M, K] and [B, K, N], not {a.shape} and {b.shape}")
    return matmul(a, b)


def dot(x: TensorLike, y: TensorLike) -> Tensor:
    """Compute the inner product of two vectors, or of each pair of rows.

    Args:
        x: ``[K]`` or ``[N, K]``.
        y: The same shape.

    Returns:
        One number, or ``[N]``.

    Examples:
        >>> import minigrad as mg
        >>> mg.dot(mg.to_tensor([1.0, 2.0]), mg.to_tensor([3.0, 4.0]))
        Tensor(11.)
    """
    a, b = map(as_tensor, operands.align(x, y))
    if a.shape != b.shape or a.ndim not in (1, 2):
        raise ValueError(f"dot needs one shape, [K] or [N, K], not {a.shape} and {b.shape}")
    return (a * b).sum(-1)


def _on_or_below(x: Tensor, diagonal: int) -> np.ndarray[Any, Any]:
    if x.ndim < 2:
        raise ValueError(f"a triangle needs a matrix, not shape {x.shape}")
    return np.tri(x.shape[-2], x.shape[-1], to_int(diagonal, "diagonal"), bool)


def tril(x: TensorLike, diagonal: int = 0) -> Tensor:
    """Keep the lower triangle of each matrix, and make the rest 0.

    Args:
        x: ``[..., M, N]``.
        diagonal: The highest diagonal to keep: 0 is the main one, and 1 the one above it.

    Returns:
        A new tensor.

    Examples:
        >>> import minigrad as mg
        >>> mg.tril(mg.ones([2, 3]))
        Tensor([[1., 0., 0.],
                [1., 1., 0.]])
    """
    x = as_tensor(x)
    return where(_on_or_below(x, diagonal), x, False)


def triu(x: TensorLike, diagonal: int = 0) -> Tensor:
    """Keep the upper triangle of each matrix, and make the rest 0.

    Args:
        x: ``[..., M, N]``.
        diagonal: The lowest diagonal to keep: 0 is the main one, and 1 the one above it.

    Returns:
        A new tensor.

    Examples:
        >>> import minigrad as mg
        >>> mg.triu(mg.ones([2, 3]), 1)
        Tensor([[0., 1., 1.],
                [0., 0., 1.]])
    """
    x = as_tensor(x)
    return where(_on_or_below(x, diagonal - 1), False, x)

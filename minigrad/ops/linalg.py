"""Products of vectors and matrices."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.autograd import operands
from minigrad.autograd.primitive import Function, primitive, view
from minigrad.ops.arithmetic import negative
from minigrad.ops.coercion import TensorLike, as_tensor, to_int
from minigrad.ops.elementwise import where
from minigrad.ops.shape import pad, with_shape
from minigrad_kernels import dense
from minigrad_kernels.arrays import Array, device_of, to_device, to_host

if TYPE_CHECKING:
    from minigrad.tensor import Tensor


def _invert(x: Array) -> Array:
    """Invert on the CPU, since a GPU's solver does not report a singular matrix."""
    try:
        return to_device(np.linalg.inv(to_host(x)), device_of(x))
    except np.linalg.LinAlgError:
        raise ValueError(
            "the matrix is singular, so it has no inverse: some of its rows depend on the others. "
            "Remove those, or add a small multiple of eye(n)."
        ) from None


_swap: Function = view("swap_last_axes", lambda x: x.swapaxes(-1, -2), lambda g, y, x: _swap(g))
_matmul: Function = primitive(
    "matmul",
    dense.matmul,
    lambda g, y, a, b: _matmul(g, _swap(b)),
    lambda g, y, a, b: _matmul(_swap(a), g),
    kind="matmul",
    reads=["b", "a"],
)
_inverse: Function = primitive(
    "inverse",
    _invert,
    lambda g, y, x: negative(_matmul(_matmul(_swap(y), g), _swap(y))),
    kind="opaque",
    reads="y",
    floating=True,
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


def mm(input: TensorLike, mat2: TensorLike) -> Tensor:
    """Multiply matrices, as :api:`minigrad.matmul` does.

    Args:
        input: ``[..., M, K]``.
        mat2: ``[..., K, N]``.

    Returns:
        ``[..., M, N]``.

    Examples:
        >>> import minigrad as mg
        >>> mg.mm(mg.ones([1, 3]), mg.ones([3, 2]))
        Tensor([[3., 3.]])
    """
    return matmul(input, mat2)


def mv(x: TensorLike, vec: TensorLike) -> Tensor:
    """Multiply a matrix by a vector.

    Args:
        x: ``[M, K]``.
        vec: ``[K]``.

    Returns:
        ``[M]``.

    Examples:
        >>> import minigrad as mg
        >>> mg.mv(mg.ones([2, 3]), mg.to_tensor([1.0, 2.0, 3.0]))
        Tensor([6., 6.])
    """
    a, b = map(as_tensor, operands.align(x, vec))
    if a.ndim != 2 or b.ndim != 1:
        raise ValueError(f"mv needs shapes [M, K] and [K], not {a.shape} and {b.shape}; see matmul")
    return matmul(a, b)


def outer(x: TensorLike, y: TensorLike) -> Tensor:
    """Multiply each element of one vector by each of another.

    Args:
        x: M elements, in any shape.
        y: N elements, in any shape.

    Returns:
        ``[M, N]``.

    Examples:
        >>> import minigrad as mg
        >>> mg.outer(mg.to_tensor([1, 2]), mg.to_tensor([10, 20]))
        Tensor([[10, 20],
                [20, 40]])
    """
    a, b = map(as_tensor, operands.align(x, y))
    return a.flatten().unsqueeze(1) * b.flatten()


def inverse(x: TensorLike) -> Tensor:
    """Invert a matrix, or each of a stack. ``linalg.inv`` is another name for it.

    The work is done on the CPU. A singular matrix is a ValueError.

    Args:
        x: ``[..., N, N]``.

    Returns:
        Floats, in the shape of ``x``.

    Examples:
        >>> import minigrad as mg
        >>> mg.inverse(mg.to_tensor([[2.0, 0.0], [0.0, 4.0]]))
        Tensor([[0.5 , 0.  ],
                [0.  , 0.25]])
    """
    x = as_tensor(x)
    if x.ndim < 2 or x.shape[-1] != x.shape[-2]:
        raise ValueError(f"only square matrices, [..., N, N], have an inverse, not shape {x.shape}")
    return _inverse(x)


def diag(x: TensorLike, offset: int = 0, padding_value: float = 0) -> Tensor:
    """Lay a vector along the diagonal of a matrix, or pick the diagonal of a matrix.

    Args:
        x: A vector or a matrix.
        offset: Which diagonal: 0 is the main one, and 1 the one above it.
        padding_value: What the rest of a new matrix holds.

    Returns:
        A square matrix for a vector, and a vector for a matrix.

    Examples:
        >>> import minigrad as mg
        >>> mg.diag(mg.to_tensor([1, 2]))
        Tensor([[1, 0],
                [0, 2]])
    """
    x, offset = as_tensor(x), to_int(offset, "offset")
    if x.ndim == 2:
        rows = np.arange(max(-offset, 0), min(x.shape[0], x.shape[1] - offset))
        return x[rows, rows + offset]
    if x.ndim != 1:
        raise ValueError(f"diag takes a vector or a matrix, not shape {x.shape}")
    column = pad(x, margins=((max(-offset, 0), max(offset, 0)),), value=0).unsqueeze(1)
    off_diagonal = ~np.eye(len(column), k=offset, dtype=bool)
    return column.masked_fill(off_diagonal, padding_value)

"""The lengths of vectors and of matrices."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.autograd.op import Gradients, Op
from minigrad.ops.arithmetic import subtract
from minigrad.ops.coercion import Axes, TensorLike, as_floats, to_axes, to_number
from minigrad.ops.creation import zeros_like
from minigrad.ops.elementwise import where
from minigrad.ops.linalg import matmul
from minigrad.ops.reduction import root
from minigrad.ops.shape import with_shape
from minigrad_kernels.arrays import Array, device_of, to_device, to_host

if TYPE_CHECKING:
    from minigrad.tensor import Tensor


def _decompose(x: Array) -> tuple[Array, ...]:
    """Give U [..., M, K], the singular values [..., K] and V [..., N, K], found on the CPU."""
    host = to_host(x)
    finite = np.isfinite(host).all(axis=(-2, -1), keepdims=True)  # LAPACK may fail on the others
    u, s, vt = np.linalg.svd(np.where(finite, host, 0), full_matrices=False)
    parts = u, np.where(finite[..., 0], s, np.nan), vt.swapaxes(-1, -2)
    return tuple(to_device(part, device_of(x)) for part in parts)


def _svd_back(grads: Gradients, ys: list[Tensor], *_: Any) -> Gradients:
    (gu, gs, gv), (u, s, v) = grads, ys
    share = matmul(u * (zeros_like(s) if gs is None else gs).unsqueeze(-2), v, transpose_y=True)
    if gu is not None:  # only a second derivative reaches U and V
        share = share + matmul(_turn(gu, u, s), v, transpose_y=True)
    if gv is not None:
        share = share + matmul(u, _turn(gv, v, s), transpose_y=True)
    return [share]


def _turn(g: Tensor, u: Tensor, s: Tensor) -> Tensor:
    """Find what turning the singular vectors adds: among themselves, and out of their span."""
    s, along = s.unsqueeze(-2), matmul(u, g, transpose_x=True)
    gaps = s.square() - s.square().transpose(-1, -2)
    within = _over(along - along.transpose(-1, -2), gaps) * s
    return u @ within + _over(g - u @ along, s)


def _over(a: Tensor, b: Tensor) -> Tensor:
    return where(b == 0, 0, a / where(b == 0, 1, b))


_svd = Op("svd", _decompose, _svd_back)


def norm(
    x: TensorLike, p: float | str | None = None, axis: Axes = None, keepdim: bool = False
) -> Tensor:
    r"""Measure the length of a vector or a matrix. Its gradient at 0 is taken to be 0.

    .. math:: \Big(\sum_i |x_i|^p\Big)^{1/p}

    With two axes and a ``p``, or with 'nuc', it is :api:`minigrad.linalg.matrix_norm`. Otherwise it
    is :api:`minigrad.linalg.vector_norm`. ``linalg.norm`` is another name for it.

    Args:
        x: Any shape.
        p: Which norm. None and 'fro' are the root of the sum of squares, along any axes.
        axis: The axes to reduce; None means all.
        keepdim: Keep the reduced axes with size 1, so that the result broadcasts against ``x``.

    Returns:
        The lengths, as floats.

    Examples:
        >>> import minigrad as mg
        >>> mg.norm(mg.to_tensor([3.0, 4.0]))
        Tensor(5.)
    """
    x = as_floats(x)
    p = p if isinstance(p, str | None) else to_number(p, "p")
    if p is None or p == "fro":
        return vector_norm(x, 2, axis, keepdim)
    axes = to_axes(axis, x.ndim)
    if isinstance(p, str) or (axis is not None and len(axes) == 2):
        return matrix_norm(x, p, axes, keepdim)
    return vector_norm(x, p, axis, keepdim)


def vector_norm(x: TensorLike, p: float = 2.0, axis: Axes = None, keepdim: bool = False) -> Tensor:
    """Compute a p-norm, taking the elements along some axes as one vector.

    Args:
        x: Any shape.
        p: Any number. 0 counts the elements that are not 0; ``inf`` gives the largest magnitude and
            ``-inf`` the smallest.
        axis: The axes to reduce; None means all.
        keepdim: Keep the reduced axes with size 1, so that the result broadcasts against ``x``.

    Returns:
        The lengths, as floats.

    Examples:
        >>> import minigrad as mg
        >>> mg.linalg.vector_norm(mg.to_tensor([3.0, -4.0]), p=1)
        Tensor(7.)
    """
    if isinstance(p, str | None) or math.isnan(p := to_number(p, "p")):
        raise ValueError(f"p must be a number, not {p!r}")
    x = as_floats(x)
    if math.isinf(p):
        return x.abs().max(axis, keepdim) if p > 0 else x.abs().min(axis, keepdim)
    if p == 0:
        return x.sign().abs().sum(axis, keepdim=keepdim)
    if p == 2:
        return root(x.square().sum(axis, keepdim=keepdim), 2)
    if p > 0:
        return root((x.abs() ** p).sum(axis, keepdim=keepdim), p)
    zero = x == 0  # its power is infinite, which makes the norm 0
    total = (where(zero, 1, x).abs() ** p).sum(axis, keepdim=keepdim)
    return where(zero.any(axis, keepdim), 0, root(total, p))


def matrix_norm(
    x: TensorLike, p: float | str = "fro", axis: Sequence[int] = (-2, -1), keepdim: bool = False
) -> Tensor:
    """Compute a norm of a matrix, or of each of a stack.

    Args:
        x: Two axes or more.
        p: 'fro' is the root of the sum of squares, and 'nuc' the sum of the singular values. 2 is
            the largest singular value, 1 the largest sum of magnitudes in a column, and ``inf``
            that in a row. -2, -1 and ``-inf`` are the smallest.
        axis: The axis of the rows, and that of the columns.
        keepdim: Keep the reduced axes with size 1, so that the result broadcasts against ``x``.

    Returns:
        The norms, as floats.

    Examples:
        >>> import minigrad as mg
        >>> mg.linalg.matrix_norm(mg.to_tensor([[1.0, 2.0], [3.0, -4.0]]), p=1)
        Tensor(6.)
    """
    x, p = as_floats(x), p if isinstance(p, str) else to_number(p, "p")
    if p not in ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf):
        raise ValueError(
            f"a matrix norm has p='fro', 'nuc', 1, 2, inf, -1, -2 or -inf, not {p!r}. "
            "For any other number, use linalg.vector_norm."
        )
    axes = to_axes(axis, x.ndim)
    if len(axes) != 2:
        raise ValueError(f"a matrix norm needs two axes of shape {x.shape}, not {list(axes)}")
    if p == "fro":
        return vector_norm(x, 2, axes, keepdim)
    matrices = x.transpose([*(i for i in range(x.ndim) if i not in axes), *axes])
    if p in ("nuc", 2, -2):
        sizes: Tensor = _svd(matrices)[1]
    else:
        sizes = matrices.abs().sum(-2 if p in (1, -1) else -1)
    y = sizes.sum(-1) if isinstance(p, str) else sizes.max(-1) if p > 0 else sizes.min(-1)
    return with_shape(y, [1 if i in axes else n for i, n in enumerate(x.shape)]) if keepdim else y


def dist(x: TensorLike, y: TensorLike, p: float = 2) -> Tensor:
    """Measure the distance between two tensors: the p-norm of all of ``x - y``.

    Args:
        x: Any shape.
        y: Broadcasts against ``x``.
        p: As in :api:`minigrad.linalg.vector_norm`.

    Returns:
        One float.

    Examples:
        >>> import minigrad as mg
        >>> mg.dist(mg.to_tensor([1.0, 1.0]), mg.to_tensor([4.0, 5.0]))
        Tensor(5.)
    """
    return vector_norm(subtract(x, y), p)

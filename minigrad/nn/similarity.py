"""Measure how alike two vectors are."""

from __future__ import annotations

from minigrad import ops
from minigrad._base import validation
from minigrad.nn.inputs import aligned
from minigrad.ops.coercion import TensorLike, to_number
from minigrad.ops.shape import broadcast
from minigrad.tensor import Tensor


def cosine_similarity(x1: TensorLike, x2: TensorLike, axis: int = 1, eps: float = 1e-8) -> Tensor:
    r"""Compute the cosine of the angle between vectors: 1 if they point the same way.

    .. math:: y = \frac{x_1 \cdot x_2}{\max(\lVert x_1 \rVert \, \lVert x_2 \rVert, \epsilon)}

    Args:
        x1: Vectors, such as ``[N, D]``.
        x2: As many vectors, or a shape that broadcasts with ``x1``.
        axis: The axis along which each vector lies.
        eps: The least that is divided by, so that a vector of zeros gives 0.

    Returns:
        The shape without that axis.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.cosine_similarity([[3.0, 4.0]], [[6.0, 8.0], [4.0, -3.0], [-1.0, 0.0]])
        Tensor([ 1. ,  0. , -0.6])
    """
    x1, x2 = aligned(x1, x2)
    products = x1 * x2
    length1, length2 = [ops.norm(broadcast(x, products.shape), 2, axis) for x in (x1, x2)]
    least = validation.number("eps", to_number(eps, "eps"))
    return products.sum(axis) / ops.clip(length1 * length2, least)

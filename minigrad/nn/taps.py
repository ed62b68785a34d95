"""Resize one axis at a time: each new element is made from a few old ones, its taps."""

from __future__ import annotations

import math
from typing import Any, TypeAlias

import numpy as np

from minigrad import ops
from minigrad.ops.embedding import take_rows
from minigrad.ops.shape import with_shape
from minigrad.tensor import Tensor

Table: TypeAlias = "np.ndarray[Any, Any]"


def pick(x: Tensor, axis: int, taps: Table) -> Tensor:
    """Put in place of one axis the elements at these positions, in the shape of the table."""
    others = [i for i in range(x.ndim) if i != axis]
    rest = [x.shape[i] for i in others]
    rows = with_shape(x.transpose([axis, *others]), [x.shape[axis], math.prod(rest)])
    picked = with_shape(take_rows(rows, Tensor(taps, "int64", x.place)), [*taps.shape, *rest])
    order = list(range(taps.ndim, picked.ndim))
    order[axis:axis] = range(taps.ndim)
    return picked.transpose(order)


def blend(x: Tensor, axis: int, taps: Table, weights: Table) -> Tensor:
    """Give the weighted sum of each row of taps. Both tables are [new size, taps in a row].

    One matrix product would do it too, but its zeros would spread a NaN over the whole axis.
    """
    weights = weights.reshape(weights.shape + (1,) * (x.ndim - axis - 1))
    picked = pick(x, axis, taps)
    if not weights.all():  # 0 * inf is NaN
        picked = ops.where(Tensor(weights != 0, place=x.place), picked, 0)
    return (picked * Tensor(weights, x.dtype, x.place)).sum(axis + 1)

"""Sums that stay accurate in float32, along any axis.

Added one by one, ones stop counting at 2**24. numpy adds in pairs, which is safe, but only along
the axes that lie innermost in memory. Along the others, a long sum is kept in float64 here.
"""

import math

import numpy as np

from minigrad_kernels.arrays import Array

SHORT = 128  # numpy's own pairwise sum adds so many in a row


def total(x: Array, axis: tuple[int, ...], keepdims: bool) -> Array:
    """Add up elements, as ``x.sum`` does."""
    if x.size <= SHORT or x.dtype != np.float32 or _in_a_row(x, axis) <= SHORT:
        return x.sum(axis=axis, keepdims=keepdims)
    return x.sum(axis=axis, dtype=np.float64, keepdims=keepdims).astype(np.float32)


def _in_a_row(x: Array, axis: tuple[int, ...]) -> int:
    """Count the partial sums that numpy would add one by one."""
    count, block = math.prod([x.shape[i] for i in axis]), x.itemsize
    for stride, i in sorted([(abs(s), i) for i, s in enumerate(x.strides) if x.shape[i] > 1]):
        if i not in axis or stride != block:
            break
        count, block = count // x.shape[i], block * x.shape[i]
    return count


def running_total(x: Array, axis: int) -> Array:
    """Keep a running total, as ``np.cumsum`` does. That never adds in pairs."""
    if x.dtype != np.float32:
        return np.cumsum(x, axis=axis)
    return np.cumsum(x, axis=axis, dtype=np.float64).astype(np.float32)


def centered(x: Array, axis: tuple[int, ...]) -> Array:
    """Take the mean off, so exactly that equal numbers become 0."""
    count = math.prod([x.shape[i] for i in axis])
    result = x - total(x, axis, keepdims=True) / count
    result -= total(result, axis, keepdims=True) / count  # what the first mean lost by rounding
    return result

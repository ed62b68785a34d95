"""Arrays laid out the way that the kernels want them, and loops that move one row."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad_kernels.arrays import Array
from minigrad_kernels.cpu.buffers import empty
from minigrad_kernels.cpu.compiler import inline, kernel
from minigrad_kernels.cpu.llvm import PANEL_BYTES, transpose_square

# A step frees megabytes of numpy's own arrays that the next step needs again. Linux's malloc hands
# them back to the system, which makes us pay for each page anew, unless it has once seen a larger
# block freed (see M_MMAP_THRESHOLD in mallopt(3)). This block is never touched, so it is free.
np.empty(31 * 2**20, np.uint8)

FEW_CHANNELS = 4


def empty_panels(k: int, n: int, dtype: np.dtype[Any], each: Sequence[int] = ()) -> Array:
    """Allocate [*each, panels, k, width]: a [k, n] matrix cut into strips as wide as the tile."""
    width = PANEL_BYTES // dtype.itemsize
    return empty((*each, math.ceil(n / width), k, width), dtype)


def plain(array: Array) -> Array:
    """Give a contiguous, writeable array: numba would compile anew for each other kind."""
    if array.flags.carray:
        return array
    result = empty(array.shape, array.dtype)
    result[...] = array
    return result


def channels_last(x: Array) -> Array:
    """Give [N, C, ...] as a plain [N, ..., C]. What a kernel has made lies so already."""
    view = x.transpose(0, *range(2, x.ndim), 1)
    if view.flags.carray or x.shape[1] > FEW_CHANNELS:
        return plain(view)
    result = empty(view.shape, x.dtype)
    for channel in range(x.shape[1]):  # or else numpy's innermost loop would be over these few
        result[..., channel] = x[:, channel]
    return result


def channels_first(x: Array) -> Array:
    """View [N, ..., C] as [N, C, ...], the shape that users know."""
    return x.transpose(0, -1, *range(1, x.ndim - 1))


@inline
def copy(target: Array, source: Array) -> None:
    """Copy until the shorter of two rows ends."""
    for j in range(min(len(target), len(source))):
        target[j] = source[j]


@inline
def add(target: Array, source: Array) -> None:
    """Add until the shorter of two rows ends."""
    for j in range(min(len(target), len(source))):
        target[j] += source[j]


@kernel
def transpose(target: Array, source: Array) -> None:
    """Set the corner of target to source.T. In a row of either, the numbers lie side by side."""
    m, n = source.shape
    for i in range(0, m - 7, 8):
        for j in range(0, n - 7, 8):
            transpose_square(target, source, i, j)
    for i in range(m):
        for j in range(0 if i >= m - m % 8 else n - n % 8, n):
            target[j, i] = source[i, j]


@inline
def fill(target: Array, value: float) -> None:
    """Do ``target[:] = value``, which takes numba far longer to compile."""
    for j in range(len(target)):
        target[j] = value

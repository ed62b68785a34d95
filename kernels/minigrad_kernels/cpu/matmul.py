"""Matrix products from the register tile: pack b into panels, then sweep the tile over c."""

import functools
import math
from typing import Any

import numpy as np

from minigrad_kernels.arrays import Array
from minigrad_kernels.cpu import threads
from minigrad_kernels.cpu.buffers import CACHE_LINE, empty
from minigrad_kernels.cpu.compiler import inline, kernel
from minigrad_kernels.cpu.llvm import PANEL_BYTES, ROWS, prefetch, tile, tile_width
from minigrad_kernels.cpu.memory import add, copy, fill, plain, transpose

BLOCK_M, BLOCK_N = 16 * ROWS, 256
BLOCK_K = 256 if PANEL_BYTES <= 64 else 168  # a panel must fit in the L1 cache
WORTH_A_THREAD = 500_000  # multiply-adds


@inline
def _prefetch_row(matrix: Array, i: int, j: int) -> None:
    """Ask for one row of a tile, a cache line at a time."""
    for offset in range(tile_width(matrix) - 1, -1, -CACHE_LINE // matrix.itemsize):
        prefetch(matrix, i, j + offset)


@inline
def _fill(row: Array, source: Array) -> None:
    """Fill one row of a panel. The usual loop has a constant length, so it becomes a few moves."""
    width = tile_width(row)
    if len(source) >= width:
        for j in range(width):
            row[j] = source[j]
    else:
        fill(row, 0)
        copy(row, source)


@kernel
def pack(panels: Array, b: Array, transposed: bool, corner: tuple[int, Any]) -> None:
    """Fill panels from the block of b (or of b.T) that starts at corner, with 0 beyond its edge."""
    k, n = b.shape[::-1] if transposed else b.shape
    (top, left), width = corner, tile_width(b)
    depth, count = min(panels.shape[1], k - top), min(len(panels), (n - left + width - 1) // width)
    if transposed:
        for p in range(count):
            block = b[left + p * width : left + (p + 1) * width, top : top + depth]
            transpose(panels[p, :, :], block)
            for i in range(depth if len(block) < width else 0):
                fill(panels[p, i, len(block) :], 0)
    else:
        for i in range(depth):  # the other way round, to read b as it lies in memory
            for p in range(count):
                _prefetch_row(b, top + i + 8, left + p * width)
                _fill(panels[p, i], b[top + i, left + p * width :])


@kernel
def multiply(c: Array, a: Array, panels: Array, adding: bool) -> None:
    """Set c [m, n] to a [m, k] @ panels, or add that to it."""
    (m, n), width = c.shape, tile_width(c)
    for top in range(0, m, BLOCK_M):
        rows = min(BLOCK_M, m - top)
        tiles = (rows + ROWS - 1) // ROWS
        height, taller = divmod(rows, tiles)  # 7 rows are 4 + 3, since a tile of 1 row is slow
        for p in range((n + width - 1) // width):  # one panel stays in the L1 cache for all tiles
            i, j = top, p * width
            for number in range(tiles):
                end = i + height + (number < taller)
                for row in range(i, end):  # c can be on its way while the tile multiplies
                    if 2 * m >= BLOCK_M:
                        _prefetch_row(c, row, j)
                    else:  # few rows are mostly in the cache, and asking for each line costs more
                        prefetch(c, row, j + width - 1)
                tile(c[i:end, j : j + width], a[i:end], panels[p, : a.shape[1]], adding)
                i = end


@threads.threaded
def _matmul(
    part: int,
    parts: int,
    c: Array,
    a: Array,
    a_transposed: bool,
    b: Array,
    b_transposed: bool,
    bias: Array,
    room: Array,
) -> None:
    """Compute some products of a stack, or else one strip of each. The bias may be empty.

    Or, if c has a matrix for each part and a only one, add up a share of each sum's terms.
    """
    first, last, top, bottom, left, right = 0, len(c), 0, c.shape[1], 0, c.shape[2]
    start, depth = 0, a.shape[1] if a_transposed else a.shape[2]
    if len(c) >= parts:
        first, last = threads.cut(len(c), part, parts)
    elif bottom >= right:
        top, bottom = threads.cut(bottom, part, parts)
    else:
        left, right = threads.cut(right, part, parts)
    if len(c) > len(a):
        start, depth = threads.cut(depth, part, parts)
    for s in range(first, last):
        rows = a[s % len(a)].T[:, :depth] if a_transposed else a[s % len(a)][:, :depth]
        for j in range(left, right, BLOCK_N):
            stop = min(j + BLOCK_N, right)
            panels = room[part, : (stop - j - 1) // tile_width(c) + 1]
            for k in range(start, depth, room.shape[2]):
                pack(panels, b[s % len(b)], b_transposed, (k, j))
                for i in range(top, bottom, BLOCK_M):
                    end = min(i + BLOCK_M, bottom)
                    multiply(
                        c[s, i:end, j:stop], rows[i:end, k : k + room.shape[2]], panels, k > start
                    )
                    for row in range(i, end if k == 0 and len(bias) else i):
                        add(c[s, row, j:stop], bias[j:stop])


def matmul(a: Array, b: Array, bias: Array | None = None) -> Array:
    """Multiply [..., m, k] by a like stack of [k, n], and add a bias [n]. No size is 0."""
    (*stack, m, k), n = a.shape, b.shape[-1]
    parts = threads.share(a.size * n, WORTH_A_THREAD)
    deep, panels = _plan(parts, m, k, n, a.itemsize, bool(stack))
    c = empty((parts, m, n) if deep else (*stack, m, n), a.dtype)
    flat = c.reshape(-1, m, n)
    bias = flat[0, 0, :0] if bias is None else plain(bias)
    _matmul(parts, flat, *_stored(a), *_stored(b), bias, empty(panels, a.dtype))
    return functools.reduce(np.add, c) if deep else c


@functools.lru_cache(maxsize=256)
def _plan(parts: int, m: int, k: int, n: int, itemsize: int, stacked: bool) -> tuple[Any, ...]:
    """Say whether the parts share out k, and give the shape of their panels."""
    width = PANEL_BYTES // itemsize
    deep = parts > 1 and not stacked and k >= parts * max(m, n)  # so each reads only its own of b
    depth = math.ceil(k / parts) if deep else k
    even = math.ceil(depth / math.ceil(depth / BLOCK_K))  # a last, thin block would be slow
    return deep, (parts, math.ceil(min(n, BLOCK_N) / width), even, width)


def _stored(stack: Array) -> tuple[Array, bool]:
    """Give a stack of matrices as it lies in memory, and whether that holds their transposes."""
    transposed = stack.strides[-2] < stack.strides[-1]
    stack = plain(stack.mT if transposed else stack)
    return stack.reshape(-1, *stack.shape[-2:]), transposed

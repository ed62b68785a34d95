"""Pooling on images [N, H, W, C]. The inner loop is over the channels, which lie side by side."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad_kernels.arrays import Array
from minigrad_kernels.cpu import threads
from minigrad_kernels.cpu.buffers import empty
from minigrad_kernels.cpu.compiler import inline
from minigrad_kernels.cpu.memory import add, channels_first, channels_last, fill

WORTH_A_THREAD = 10_000  # numbers


@inline
def _inside(step: int, slide: Any) -> range:
    """Give the positions that a window covers along one axis, without the padding."""
    start = step * slide.stride - slide.before
    return range(max(start, 0), min(start + slide.kernel, slide.size))


@threads.threaded
def _largest(part: int, parts: int, y: Array, winners: Array, x: Array, slides: Any) -> None:
    """The first of equal numbers wins, and the last NaN. A winner is named by its pixel."""
    for n in threads.piece(len(x), part, parts):
        for i in range(y.shape[1]):
            for j in range(y.shape[2]):
                best, winner, first = y[n, i, j], winners[n, i, j], True
                for u in _inside(i, slides[0]):
                    for v in _inside(j, slides[1]):
                        row, pixel = x[n, u, v], np.int32(u * x.shape[2] + v)
                        for c in range(len(row)):
                            wins = first | (row[c] > best[c]) | (row[c] != row[c])
                            best[c], winner[c] = (row[c], pixel) if wins else (best[c], winner[c])
                        first = False
                if first:  # with ceil_mode, the last window may miss the image
                    fill(best, -np.inf)
                    fill(winner, -1)


@threads.threaded
def _to_winners(part: int, parts: int, dx: Array, dy: Array, winners: Array) -> None:
    channels = dy.shape[2]
    for n in threads.piece(len(dx), part, parts):
        image = dx[n]
        fill(image, 0)
        for i in range(dy.shape[1]):
            for c in range(channels):
                if winners[n, i, c] >= 0:
                    image[np.uintp(winners[n, i, c] * channels + c)] += dy[n, i, c]


@threads.threaded
def _add_windows(part: int, parts: int, y: Array, x: Array, slides: Any, back: bool) -> None:
    """Add each window of x into its pixel of y, or the other way round."""
    for n in threads.piece(len(x), part, parts):
        for i in range(y.shape[1]):
            for j in range(y.shape[2]):
                for u in _inside(i, slides[0]):
                    for v in _inside(j, slides[1]):
                        pixel, total = x[n, u, v], y[n, i, j]
                        add(pixel if back else total, total if back else pixel)


def _pooled(x: Array, slides: Any, dtype: Any) -> Array:
    return empty((len(x), slides[0].steps, slides[1].steps, x.shape[1]), np.dtype(dtype))


def max_pool2d(x: Array, slides: Any) -> tuple[Array, Array]:
    """Give the largest number of each window of x [N, C, H, W], and the winners as the reserve."""
    y, winners = _pooled(x, slides, x.dtype), _pooled(x, slides, np.int32)
    _largest(threads.share(x.size, WORTH_A_THREAD), y, winners, channels_last(x), slides)
    return channels_first(y), winners


def max_pool2d_backward(
    dy: Array, x: Array, winners: Array, needed: Sequence[int], slides: Any
) -> tuple[Array]:
    """Give each window's gradient to its winner."""
    n, channels, height, width = x.shape
    dx = empty((n, height, width, channels), x.dtype)
    flat = (array.reshape(n, -1, channels) for array in (channels_last(dy), winners))
    _to_winners(threads.share(x.size, WORTH_A_THREAD), dx.reshape(n, -1), *flat)
    return (channels_first(dx),)


def sum_pool2d(x: Array, slides: Any) -> Array:
    """Add up each window of x [N, C, H, W]."""
    y = _pooled(x, slides, x.dtype)
    y.fill(0)
    _add_windows(threads.share(x.size, WORTH_A_THREAD), y, channels_last(x), slides, False)
    return channels_first(y)


def sum_pool2d_backward(dy: Array, x: Array, needed: Sequence[int], slides: Any) -> tuple[Array]:
    """Give each window's gradient to all of its pixels."""
    dx = empty((len(x), *x.shape[2:], x.shape[1]), x.dtype)
    dx.fill(0)
    _add_windows(threads.share(x.size, WORTH_A_THREAD), channels_last(dy), dx, slides, True)
    return (channels_first(dx),)

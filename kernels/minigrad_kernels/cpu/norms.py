"""Layer and batch normalization, each in two passes. Sums over the batch are kept in float64."""

import math
from collections.abc import Sequence

import numpy as np

from minigrad_kernels.arrays import Array
from minigrad_kernels.cpu import threads
from minigrad_kernels.cpu.buffers import empty
from minigrad_kernels.cpu.memory import channels_first, channels_last
from minigrad_kernels.cpu.rows import WORTH_A_THREAD, as_rows, dot, total

PERIOD = 512  # a loop over a few channels would be too short, so it goes over several pixels


@threads.threaded
def _standardize(
    part: int, parts: int, y: Array, moments: Array, x: Array, affine: Array, epsilon: float
) -> None:
    real, width = x.dtype.type, x.shape[1]
    for n in threads.piece(len(x), part, parts):
        row, mean = y[n], real(total(x[n]) / width)
        for j in range(width):
            row[j] = x[n, j] - mean
        rest = real(total(row) / width)  # what the mean lost by rounding
        scale = real(1 / math.sqrt(max(dot(row, row) / width - rest * rest, 0) + epsilon))
        for j in range(width):
            row[j] = (row[j] - rest) * scale * affine[0, j] + affine[1, j]
        moments[n, 0], moments[n, 1], moments[n, 2] = mean, rest, scale


@threads.threaded
def _standardize_backward(
    part: int,
    parts: int,
    dx: Array,
    sums: Array,
    dy: Array,
    x: Array,
    moments: Array,
    weight: Array,
    room: Array,
) -> None:
    real, width = x.dtype.type, x.shape[1]
    dweight, dbias, standard = sums[part, 0], sums[part, 1], room[part, 0, :width]
    for n in threads.piece(len(x), part, parts):
        row, mean, rest, scale = dx[n], moments[n, 0], moments[n, 1], moments[n, 2]
        for j in range(width):
            standard[j], row[j] = (x[n, j] - mean - rest) * scale, dy[n, j] * weight[j]
        for j in range(width):
            dweight[j] += dy[n, j] * standard[j]
            dbias[j] += dy[n, j]
        shift, slope = real(total(row) / width), real(dot(row, standard) / width)
        for j in range(width):
            row[j] = (row[j] - shift - slope * standard[j]) * scale


def _affine(weight: Array | None, bias: Array | None, width: int, dtype: type) -> Array:
    """Stack the weight and the bias, with ones and zeros for any that is missing."""
    affine: Array = np.empty((2, width), dtype)
    affine[0] = 1 if weight is None else weight.ravel()
    affine[1] = 0 if bias is None else bias.ravel()
    return affine


def layer_norm(
    x: Array, weight: Array | None, bias: Array | None, axes: int, epsilon: float
) -> tuple[Array, Array]:
    """Normalize over so many last axes. The reserve has each row's mean and scale."""
    rows = as_rows(x, axes)
    y, moments = empty(x.shape, x.dtype), np.empty((len(rows), 3), x.dtype)
    affine, parts = (
        _affine(weight, bias, rows.shape[1], x.dtype),
        threads.share(x.size, WORTH_A_THREAD),
    )
    _standardize(parts, y.reshape(rows.shape), moments, rows, affine, epsilon)
    return y, moments


def layer_norm_backward(
    dy: Array,
    x: Array,
    weight: Array | None,
    bias: Array | None,
    moments: Array,
    needed: Sequence[int],
    axes: int,
    epsilon: float,
) -> tuple[Array, ...]:
    """Give the gradients of x, the weight and the bias."""
    rows, dx, parts = (
        as_rows(x, axes),
        empty(x.shape, x.dtype),
        threads.share(x.size, WORTH_A_THREAD),
    )
    width = rows.shape[1]
    sums, room = threads.zeros(parts, 2, width, np.float64), threads.zeros(parts, 1, width, x.dtype)
    scales = _affine(weight, None, width, x.dtype)[0]
    _standardize_backward(
        parts, dx.reshape(rows.shape), sums, as_rows(dy, axes), rows, moments, scales, room
    )
    dweight, dbias = sums[..., :width].sum(axis=0).astype(x.dtype).reshape(2, *x.shape[-axes:])
    return dx, dweight, dbias


@threads.threaded
def _moments(part: int, parts: int, a: Array, b: Array, sums: Array, centres: Array) -> None:
    """Add up a and a * b, each less its centre, over flat arrays that repeat with a period."""
    period = centres.shape[1]
    for n in threads.piece(-(-len(a) // period), part, parts):
        first, second, u, v = sums[part, 0], sums[part, 1], a[n * period :], b[n * period :]
        for j in range(min(period, len(u))):
            term = np.float64(u[j]) - centres[0, j]
            first[j] += term
            second[j] += term * (np.float64(v[j]) - centres[1, j])


@threads.threaded
def _blend(part: int, parts: int, y: Array, x: Array, g: Array, factors: Array) -> None:
    """Set y to (x - mean) * slope + shift, plus g * scale unless g is empty."""
    mean, slope, shift, scale = factors[0], factors[1], factors[2], factors[3]
    for n in threads.piece(-(-len(x) // len(mean)), part, parts):
        row, u, v = y[n * len(mean) :], x[n * len(mean) :], g[n * len(mean) :]
        for j in range(min(len(mean), len(u))):
            value = (u[j] - mean[j]) * slope[j] + shift[j]
            row[j] = value + v[j] * scale[j] if len(v) else value


def _repeated(rows: Sequence[Array], dtype: type) -> Array:
    """Stack vectors with a number for each channel, and repeat them for a period."""
    stack: Array = np.empty((len(rows), -(-PERIOD // len(rows[0])), len(rows[0])), dtype)
    stack[...] = np.array(rows)[:, None]
    return stack.reshape(len(rows), -1)


def _means(a: Array, b: Array, centres: Sequence[Array]) -> Array:
    """Give each channel's mean of a and of a * b, each less its centre."""
    repeated, parts = _repeated(centres, np.float64), threads.share(a.size, WORTH_A_THREAD)
    period, channels = repeated.shape[1], a.shape[-1]
    sums = threads.zeros(parts, 2, period, np.float64)
    _moments(parts, a.ravel(), b.ravel(), sums, repeated)
    return sums[..., :period].reshape(parts, 2, -1, channels).sum(axis=(0, 2)) * (channels / a.size)


def _blended(x: Array, mean: Array, slope: Array, shift: Array, g: Array, scale: Array) -> Array:
    y, rounded = empty(x.shape, x.dtype), mean.astype(x.dtype)
    factors = _repeated([rounded, slope, shift + (rounded - mean) * slope, scale], x.dtype)
    _blend(threads.share(x.size, WORTH_A_THREAD), y.ravel(), x.ravel(), g.ravel(), factors)
    return channels_first(y)


@np.errstate(all="ignore")  # as the kernels do, let NaN speak for itself
def batch_norm(
    x: Array, weight: Array | None, bias: Array | None, epsilon: float
) -> tuple[Array, Array]:
    """Normalize each channel of x [N, C, ...]. The reserve is its mean and variance, in float64."""
    x = channels_last(x)
    sample = x[(0,) * (x.ndim - 1)]  # near the mean, so that the variance is no small difference
    offset, square = _means(x, x, [sample, sample])
    mean, variance = sample + offset, np.maximum(square - offset * offset, 0)
    scale, shift = _affine(weight, bias, len(mean), np.float64)
    y = _blended(x, mean, scale / np.sqrt(variance + epsilon), shift, x[:0], scale)
    return y, np.array([mean, variance])


@np.errstate(all="ignore")
def batch_norm_backward(
    dy: Array,
    x: Array,
    weight: Array | None,
    bias: Array | None,
    moments: Array,
    needed: Sequence[int],
    epsilon: float,
) -> tuple[Array, ...]:
    """Give the gradients of x, the weight and the bias."""
    dy, x, (mean, variance) = channels_last(dy), channels_last(x), moments
    shift, slope = _means(dy, x, [np.zeros_like(mean), mean])
    precision, count = 1 / np.sqrt(variance + epsilon), x.size // len(mean)
    scale = precision if weight is None else precision * weight
    dx = _blended(x, mean, -slope * precision**2 * scale, -shift * scale, dy, scale)
    return dx, (count * slope * precision).astype(x.dtype), (count * shift).astype(x.dtype)

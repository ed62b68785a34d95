"""The linear layer, the embedding's gradient, softmax and cross-entropy."""

from collections.abc import Sequence

import numpy as np

from minigrad_kernels.arrays import Array
from minigrad_kernels.cpu import threads
from minigrad_kernels.cpu.buffers import empty
from minigrad_kernels.cpu.compiler import kernel
from minigrad_kernels.cpu.matmul import matmul
from minigrad_kernels.cpu.memory import add, plain
from minigrad_kernels.cpu.rows import WORTH_A_THREAD, as_rows, dot, largest, total
from minigrad_kernels.cpu.scalars import exp


@threads.threaded
def _column_sums(part: int, parts: int, matrix: Array, sums: Array) -> None:
    for n in threads.piece(len(matrix), part, parts):
        add(sums[part, 0], matrix[n])


def linear(x: Array, weight: Array, bias: Array) -> Array:
    """Compute x [..., in] @ weight [in, out] + bias [out]."""
    return matmul(x.reshape(-1, len(weight)), weight, bias).reshape(*x.shape[:-1], -1)


def linear_backward(
    dy: Array, x: Array, weight: Array, bias: Array, needed: Sequence[int]
) -> tuple[Array | None, ...]:
    """Give those of the gradients of x, the weight and the bias that are needed."""
    dy, parts = as_rows(dy), threads.share(dy.size, WORTH_A_THREAD)
    sums = threads.zeros(parts, 1, len(bias), np.float64)
    _column_sums(parts, dy, sums)
    dweight = matmul(x.reshape(-1, len(weight)).T, dy) if 1 in needed else None
    dx = matmul(dy, weight.T).reshape(x.shape) if 0 in needed else None
    return dx, dweight, np.add.reduce(sums[:, 0, : len(bias)]).astype(x.dtype)


@kernel
def _add_rows(table: Array, values: Array, ids: Array) -> None:
    for n in range(len(values)):
        add(table[ids[n]], values[n])


def add_rows(values: Array, ids: Array, rows: int) -> Array:
    """Sum the rows of values [N, width] into a new [rows, width] table: row n goes to ids[n]."""
    table = np.zeros((rows, values.shape[1]), values.dtype)
    # Kernels check no index, so numpy looks the ids up first.
    _add_rows(table, plain(values), np.arange(rows)[ids].reshape(len(values)))
    return table


@threads.threaded
def _softmax(part: int, parts: int, y: Array, tops: Array, totals: Array, x: Array) -> None:
    for n in threads.piece(len(x), part, parts):
        row, top = y[n], largest(x[n])
        for j in range(len(row)):
            row[j] = exp(x[n, j] - top)
        tops[n], totals[n] = top, total(row)
        scale = x.dtype.type(1 / totals[n])
        for j in range(len(row)):
            row[j] *= scale


@threads.threaded
def _softmax_backward(part: int, parts: int, dx: Array, dy: Array, y: Array) -> None:
    for n in threads.piece(len(y), part, parts):
        mean = y.dtype.type(dot(dy[n], y[n]))
        for j in range(y.shape[1]):
            dx[n, j] = y[n, j] * (dy[n, j] - mean)


@threads.threaded
def _scale_rows(part: int, parts: int, y: Array, x: Array, factors: Array) -> None:
    for n in threads.piece(len(x), part, parts):
        factor = factors[n]
        for j in range(x.shape[1]):
            y[n, j] = x[n, j] * factor


def _softmax_and_sums(x: Array) -> tuple[Array, Array, Array]:
    rows, y = as_rows(x), empty(x.shape, x.dtype)
    tops, totals = np.empty((2, len(rows)), x.dtype)
    _softmax(threads.share(x.size, WORTH_A_THREAD), y.reshape(rows.shape), tops, totals, rows)
    return y, tops, totals


def row_softmax(x: Array) -> Array:
    """Turn scores into probabilities, along the last axis."""
    return _softmax_and_sums(x)[0]


def row_softmax_backward(dy: Array, x: Array, y: Array, needed: Sequence[int]) -> tuple[Array]:
    """Give the gradient of the scores."""
    dx = empty(y.shape, y.dtype)
    _softmax_backward(threads.share(y.size, WORTH_A_THREAD), *map(as_rows, (dx, dy, y)))
    return (dx,)


def cross_entropy(logits: Array, labels: Array) -> tuple[Array, Array]:
    """Give -log softmax(logits [N, C]) at labels [N], and the softmax as the reserve."""
    y, tops, totals = _softmax_and_sums(logits)
    return np.log(totals) - (logits[np.arange(len(logits)), labels] - tops), y


def scale_rows(x: Array, factors: Array) -> Array:
    """Multiply each row of a matrix by its factor."""
    y = empty(x.shape, x.dtype)
    _scale_rows(threads.share(x.size, WORTH_A_THREAD), y, plain(x), plain(factors))
    return y

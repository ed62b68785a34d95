"""The compiled versions of the functions that surround an LSTM in a language model."""

import numpy as np

from minigrad_kernels.arrays import Array
from minigrad_kernels.cpu import threads
from minigrad_kernels.cpu.compiler import kernel, reduction
from minigrad_kernels.cpu.memory import add, plain
from minigrad_kernels.cpu.scalars import ZERO, exp
from minigrad_kernels.formulas import ONE, Real

WORTH_A_THREAD = 100_000  # numbers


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


@reduction
def _sum(row: Array) -> Real:
    total = ZERO
    for j in range(len(row)):
        total += row[j]
    return total


@kernel
def _softmax(softmax: Array, totals: Array, logits: Array, largest: Array) -> None:
    for n in range(len(logits)):
        row, top = softmax[n], largest[n]
        for j in range(len(row)):
            row[j] = exp(logits[n, j] - top)
        totals[n] = _sum(row)
        scale = ONE / totals[n]
        for j in range(len(row)):
            row[j] *= scale


def cross_entropy(logits: Array, labels: Array) -> tuple[Array, Array]:
    """Give -log softmax(logits [N, C]) at labels [N], and the softmax as the reserve."""
    logits = plain(logits)
    softmax = np.empty_like(logits)
    largest, totals = np.empty((2, len(logits)), logits.dtype)

    def work(rows: slice) -> None:
        np.max(logits[rows], axis=1, out=largest[rows])
        _softmax(softmax[rows], totals[rows], logits[rows], largest[rows])

    parts = threads.share(logits.size, WORTH_A_THREAD)
    threads.run(work, [(rows,) for rows in threads.cut(len(logits), parts)])
    return np.log(totals) - (logits[np.arange(len(logits)), labels] - largest), softmax

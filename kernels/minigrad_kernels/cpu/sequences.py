"""How a batch of sequences is shared among threads, and how a kernel finds one step of one."""

import functools
from typing import NamedTuple

import numpy as np

from minigrad_kernels.arrays import Array
from minigrad_kernels.cpu import threads
from minigrad_kernels.cpu.buffers import empty
from minigrad_kernels.cpu.compiler import inline
from minigrad_kernels.cpu.matmul import WORTH_A_THREAD
from minigrad_kernels.cpu.memory import fill, plain

FEWEST_ROWS = 3  # a thread with fewer sequences would leave most of the tile idle


class Split(NamedTuple):
    """The sequences by part, and within it longest first, so that those still running come first.

    The records of all steps lie end to end, with no padding. Those of step s of a part are
    starts[part, s]:starts[part, s + 1].
    """

    rows: Array  # [B] places in the batch
    places: Array  # [B] the other way round
    lengths: Array  # [B]
    bounds: Array  # [parts + 1] where each part's sequences begin
    starts: Array  # [parts, longest + 1]
    most: int  # sequences in one part


class Steps(NamedTuple):
    """A [T, B, n] array as it lies in memory: [t, b] is row t * per_step + b * per_sequence."""

    matrix: Array
    per_step: int
    per_sequence: int
    total: int  # T


def split(lengths: Array, work_per_step: int) -> Split:
    """Cut the batch into runs of sequences that have about equally many steps in all."""
    count = threads.share(int(lengths.sum()) * work_per_step, WORTH_A_THREAD)
    return _split(lengths.tobytes(), max(1, min(count, len(lengths) // FEWEST_ROWS)))


@functools.lru_cache(maxsize=4)  # each layer asks, and most batches are alike
def _split(key: bytes, count: int) -> Split:
    lengths = np.frombuffer(key, np.int64)
    middles = lengths.cumsum() - lengths / 2
    cuts = middles.searchsorted(np.arange(1, count) * lengths.sum() / count)
    runs = np.split(np.arange(len(lengths)), cuts)
    rows = np.concatenate([run[np.argsort(-lengths[run], kind="stable")] for run in runs])
    steps = np.arange(max(lengths.max(initial=0), 1) + 1)[:, None]
    starts = np.array([np.minimum(lengths[run], steps).sum(axis=1) for run in runs])
    starts[1:] += starts[:-1, -1:].cumsum(axis=0)
    bounds = np.array([0, *cuts, len(lengths)])
    return Split(rows, rows.argsort(), lengths[rows], bounds, starts, max(map(len, runs)))


def is_batch_first(sequences: Array) -> bool:
    return bool(sequences.strides[0] < sequences.strides[1])


def empty_sequences(like: Array, width: int, batch_first: bool) -> Array:
    """Allocate [T, B, width] in the given memory order, so that the next layer need not copy."""
    steps, batch, _ = like.shape
    if batch_first:
        return empty((batch, steps, width), like.dtype).swapaxes(0, 1)
    return empty((steps, batch, width), like.dtype)


def as_steps(sequences: Array) -> Steps:
    """View [T, B, n] as a matrix. It is copied only if it is contiguous in neither order."""
    steps, batch, width = sequences.shape
    if is_batch_first(sequences):
        return Steps(plain(sequences.swapaxes(0, 1)).reshape(batch * steps, width), 1, steps, steps)
    return Steps(plain(sequences).reshape(steps * batch, width), batch, 1, steps)


@inline
def find(steps: Steps, split: Split, r: int, s: int, d: int) -> int:
    """Give the matrix row for step s of sequence r. Direction 1 starts at r's own end."""
    t = split.lengths[r] - 1 - s if d else s
    return int(t * steps.per_step + split.rows[r] * steps.per_sequence)


@inline
def clear_padding(steps: Steps, split: Split, part: int) -> None:
    for r in range(split.bounds[part], split.bounds[part + 1]):
        for t in range(split.lengths[r], steps.total):
            fill(steps.matrix[find(steps, split, r, t, 0)], 0)

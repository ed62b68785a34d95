"""One recurrent layer. Each thread takes some of the sequences through all their steps, alone.

A step is two products, [x, 1] @ [weight_ih, bias_ih].T and the same for h, and then the cell. What
comes in pairs here is for those two. States are in the order of ``Split.rows``.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from minigrad_kernels.arrays import Array
from minigrad_kernels.cpu import sequences, threads
from minigrad_kernels.cpu.buffers import empty
from minigrad_kernels.cpu.cells import KINDS
from minigrad_kernels.cpu.matmul import multiply, pack
from minigrad_kernels.cpu.memory import add, copy, empty_panels, fill, plain
from minigrad_kernels.cpu.scalars import NO, YES
from minigrad_kernels.cpu.sequences import Split, Steps, clear_padding, find
from minigrad_kernels.layout import Weights

CHUNK = 224  # rows of dz to collect before they are multiplied into the weights' gradient
STAGGER = 16  # unused columns: rows exactly 4 kB apart would evict each other from the cache
GAP = 8  # unused rows between two threads' own, so that they do not fight over cache lines


class Record(NamedTuple):
    """What is kept of one direction: a row for each step of each sequence."""

    xs: Array  # x, 1
    hs: Array  # the old h, 1
    gates: Array
    kept: Array


class Half(NamedTuple):
    """What backward needs for one of the two products. All but the panels are by part."""

    panels: Array  # of the weight
    dz: Array  # the newest rows only, filled from the end
    room: Array  # to pack as many rows of the product's input
    dw: Array  # the part's share of the weight's gradient
    dbias: Array


class Saved(NamedTuple):
    """A layer's reserve."""

    split: Split
    records: list[Record]  # by direction
    batch_first: bool  # x was, so dx will be


@functools.cache
def _kernels(name: str) -> tuple[Callable[..., None], Callable[..., None]]:
    """Build the two kernels around one kind of cell."""
    cell, cell_backward, _, apart = KINDS[name]

    def forward(
        part: int,
        parts: int,
        zh: Array,
        split: Split,
        record: Record,
        panels: Any,
        d: int,
        x: Steps,
        y: Steps,
        h: Array,
        c: Array,
    ) -> None:
        (xs, hs, gates, kept), starts, low = record, split.starts[part], split.bounds[part]
        keep = len(xs) >= split.starts[-1, -1]  # or else every step uses the same rows
        for s in range(len(starts) - 1):
            running = starts[s + 1] - starts[s]
            first = starts[s] if keep else low + part * GAP
            for r in range(running):
                copy(xs[first + r], x.matrix[find(x, split, low + r, s, d)])
                copy(hs[first + r], h[low + r])
                xs[first + r, -1] = hs[first + r, -1] = 1
            step = slice(first, first + running)
            multiply(gates[step, :], xs[step, :], panels[0], NO)
            if apart:
                multiply(zh[low : low + running, : gates.shape[1]], hs[step, :], panels[1], NO)
            else:
                multiply(gates[step, :], hs[step, :], panels[1], YES)
            for r in range(running):
                b, n = low + r, first + r
                cell(gates[n], zh[b], h[b], c[b], kept[n])
                copy(y.matrix[find(y, split, b, s, d), d * h.shape[1] :], h[b])
        clear_padding(y, split, part)

    def backward(
        part: int,
        parts: int,
        rows: Array,
        split: Split,
        record: Record,
        halves: Any,
        d: int,
        dx: Steps,
        dy: Steps,
        dh: Array,
        dc: Array,
    ) -> None:
        (_, hs, gates, kept), starts, low = record, split.starts[part], split.bounds[part]
        dz, dzh, width, hidden = halves[0].dz[part], halves[1].dz[part], gates.shape[1], dh.shape[1]
        done = starts[-1]  # the rows from here on are in dw already
        for s in range(len(starts) - 2, -1, -1):
            first, running = starts[s], starts[s + 1] - starts[s]
            top = len(dz) - (done - first)
            for r in range(running):
                b, n = low + r, first + r
                add(dh[b], dy.matrix[find(dy, split, b, s, d), d * hidden :])
                cell_backward(
                    dz[top + r], dzh[top + r], dh[b], dc[b], gates[n], kept[n], hs[n, :hidden]
                )
                add(halves[0].dbias[part], dz[top + r])
                if apart:
                    add(halves[1].dbias[part], dzh[top + r])
            step, states = slice(top, top + running), slice(low, low + running)
            multiply(rows[states, :], dz[step, :width], halves[0].panels, NO)
            multiply(dh[states, :], dzh[step, :width], halves[1].panels, YES if apart else NO)
            for b in range(low, low + running):
                dx_row = dx.matrix[find(dx, split, b, s, d)]
                if d == 0:
                    fill(dx_row, 0)
                add(dx_row, rows[b])
            if s == 0 or top < split.bounds[part + 1] - low:
                for i, half in enumerate(halves):
                    collected, room = half.dz[part, top:, :width], half.room[part]
                    pack(room, record[i], NO, (first, np.intp(0)))
                    multiply(half.dw[part, :, :], collected.T, room, done < starts[-1])
                done = first
        clear_padding(dx, split, part)

    forward.__qualname__, backward.__qualname__ = name, f"{name}_backward"  # names in the cache
    return threads.threaded(forward), threads.threaded(backward)


def _forward(
    cell: str, weights: list[Weights], x: Array, *state: Array, lengths: Array, keep: bool
) -> tuple[Any, ...]:
    """Run each direction over x [T, B, input], and give y, the last states and a reserve."""
    (_, batch, size), (width, hidden) = x.shape, weights[0].weight_hh.shape
    split = sequences.split(lengths, width * (size + hidden))
    batch_first = sequences.is_batch_first(x)
    y = sequences.empty_sequences(x, len(weights) * hidden, batch_first)
    steps, ordered = (sequences.as_steps(x), sequences.as_steps(y)), _ordered(state, split.rows)
    count, records = split.starts[-1, -1] if keep else batch + len(split.starts) * GAP, []
    zh = empty((batch, width + STAGGER), x.dtype)
    for d, w in enumerate(weights):
        panels = _packed(w.weight_ih, w.bias_ih), _packed(w.weight_hh, w.bias_hh)
        widths = size + 1, hidden + 1, width, hidden * KINDS[cell].keeps
        records.append(Record(*[empty((count, n), x.dtype) for n in widths]))
        h, c = ordered[0][d], ordered[-1][d]
        _kernels(cell)[0](len(split.starts), zh, split, records[d], panels, d, *steps, h, c)
    return y, *_ordered(ordered, split.places), Saved(split, records, batch_first)


def _backward(
    cell: str, weights: list[Weights], grads: list[Weights], saved: Saved, dy: Array, *dstate: Array
) -> tuple[Array, ...]:
    """Overwrite ``grads`` with the weights' gradients, and give those of x and the states."""
    split, size = saved.split, weights[0].weight_ih.shape[1]
    dx = sequences.empty_sequences(dy, size, saved.batch_first)
    steps, ordered = (sequences.as_steps(dx), sequences.as_steps(dy)), _ordered(dstate, split.rows)
    rows = empty((dy.shape[1], size), dy.dtype)
    for d, (w, grad, record) in enumerate(zip(weights, grads, saved.records, strict=True)):
        first = _half(w.weight_ih, split, None)
        halves = first, _half(w.weight_hh, split, None if KINDS[cell].apart else first)
        dh, dc = ordered[0][d], ordered[-1][d]
        _kernels(cell)[1](len(split.starts), rows, split, record, halves, d, *steps, dh, dc)
        for half, dw, dbias in zip(halves, grad[:2], grad[2:], strict=True):
            np.add.reduce(half.dw, out=dw)  # always in this order, whichever thread ended first
            if dbias is not None:
                np.add.reduce(half.dbias[:, : len(dbias)], out=dbias)
    return dx, *_ordered(ordered, split.places)


def _ordered(state: Any, rows: Array) -> list[Array]:
    return [plain(part.take(rows, axis=1)) for part in state]


def _packed(weight: Array, bias: Array | None) -> Array:
    """Pack [weight, bias].T."""
    panels = empty_panels(weight.shape[1] + 1, len(weight), weight.dtype)
    pack(panels, plain(weight), YES, (0, 0))
    last = np.zeros_like(panels[:, -1], order="C")
    last.ravel()[: len(weight)] = 0 if bias is None else bias
    panels[:, -1] = last
    return panels


def _half(weight: Array, split: Split, twin: Half | None) -> Half:
    """Make room for one product. It shares dz, and so the bias's gradient, with a twin."""
    (width, size), dtype, parts = weight.shape, weight.dtype, len(split.starts)
    panels, depth = empty_panels(width, size, dtype), CHUNK + split.most
    pack(panels, plain(weight), NO, (0, 0))
    room, dw = empty_panels(depth, size, dtype, [parts]), empty((parts, width, size), dtype)
    if twin is not None:
        return Half(panels, twin.dz, room, dw, twin.dbias)
    dz = empty((parts, depth, width + STAGGER), dtype)
    return Half(panels, dz, room, dw, np.zeros((parts, width + STAGGER), dtype))


CELLS = {
    cell: (functools.partial(_forward, cell), functools.partial(_backward, cell)) for cell in KINDS
}

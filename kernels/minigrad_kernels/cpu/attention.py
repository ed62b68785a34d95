"""Attention in blocks, which never holds more than one block of the scores.

A block is KEYS by QUERIES, with the queries side by side: a softmax then runs down the columns, so
every loop is over a whole row. Each query keeps its largest score and its total so far, and
rescales what it has gathered when a later block brings a larger score.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from minigrad_kernels.arrays import Array
from minigrad_kernels.cpu import threads
from minigrad_kernels.cpu.buffers import empty
from minigrad_kernels.cpu.compiler import inline, kernel
from minigrad_kernels.cpu.llvm import PANEL_BYTES, ROWS, tile, tile_width
from minigrad_kernels.cpu.matmul import WORTH_A_THREAD
from minigrad_kernels.cpu.memory import copy, fill, plain, transpose
from minigrad_kernels.cpu.rows import dot
from minigrad_kernels.cpu.scalars import NO, YES, ZERO, exp

KEYS, QUERIES = 96, 64  # QUERIES is a multiple of every tile's width


class Problem(NamedTuple):
    q: Array  # [B, L, H, D]
    k: Array  # [B, S, H, D]
    v: Array  # [B, S, H, E]
    bias: Array  # [B, H, L, S], with 1 for an axis that it is broadcast along; or empty
    causal: bool
    scale: Any


@kernel
def _product(c: Array, a: Array, b: Array, add: bool) -> None:
    """Set c to a @ b, or add that. b's rows are padded to whole panels, and need no packing."""
    width = tile_width(c)
    for j in range(0, c.shape[1], width):
        for i in range(0, len(c), ROWS):
            tile(c[i : i + ROWS, j : j + width], a[i : i + ROWS], b[: a.shape[1], j:], add)


@kernel
def _as_columns(block: Array, rows: Array) -> None:
    """Lay some queries' rows out as the columns of a block, with zeros beside them."""
    transpose(block[:, :], rows)
    for d in range(rows.shape[1] if len(rows) < QUERIES else 0):
        fill(block[d, len(rows) :], 0)


@kernel
def _score(scores: Array, problem: Problem, queries: Array, b: int, h: int, i: int, s: int) -> None:
    """Fill a block with the scores of the keys from s on, for the queries from i on."""
    _product(scores[:, :], problem.k[b, s : s + len(scores), h], queries, NO)
    for key in range(len(scores)):
        first = np.int32(s + key - i if problem.causal else 0)  # of the queries that see this key
        for j in range(QUERIES):
            scaled = scores[key, j] * problem.scale
            scores[key, j] = scaled if np.int32(j) >= first else scores.dtype.type(-np.inf)
    if problem.bias.size:
        bias = problem.bias[b % len(problem.bias), h % problem.bias.shape[1]]
        down, across = int(bias.shape[0] > 1), int(bias.shape[1] > 1)
        for key in range(len(scores)):
            for j in range(min(QUERIES, problem.q.shape[1] - i)):
                scores[key, j] += bias[(i + j) * down, (s + key) * across]


@inline
def _visible(problem: Problem, i: int) -> int:
    """Count the keys that the block of queries from i on can see."""
    keys = problem.k.shape[1]
    return min(keys, i + QUERIES) if problem.causal else keys


@threads.threaded
def _attend(part: int, parts: int, y: Array, sums: Array, problem: Problem, room: Array) -> None:
    (batch, length, heads, size), width, lowest = problem.q.shape, y.shape[3], np.finfo(y.dtype).min
    block, queries, mixed = room[part, :KEYS], room[part, KEYS:][:size], room[part, KEYS + size :]
    shrink = mixed[width]
    for job in threads.piece(batch * heads, part, parts):
        b, h = divmod(job, heads)
        for i in range(0, length, QUERIES):
            _as_columns(queries, problem.q[b, i : i + QUERIES, h])
            top, total = sums[job, 0, i : i + QUERIES], sums[job, 1, i : i + QUERIES]
            fill(top, lowest)  # not -inf, so that a masked score less this is no NaN
            fill(total, 0)
            for s in range(0, _visible(problem, i), KEYS):
                scores = block[: _visible(problem, i) - s]
                _score(scores, problem, queries, b, h, i, s)
                copy(shrink, top)
                for key in range(len(scores)):
                    for j in range(QUERIES):
                        top[j] = scores[key, j] if scores[key, j] > top[j] else top[j]
                for j in range(QUERIES):
                    shrink[j] = exp(shrink[j] - top[j])
                    total[j] *= shrink[j]
                for key in range(len(scores)):
                    for j in range(len(top)):
                        scores[key, j] = exp(scores[key, j] - top[j])
                        total[j] += scores[key, j]
                for e in range(width if s else 0):
                    for j in range(QUERIES):
                        mixed[e, j] *= shrink[j]
                _product(mixed[:width, :], problem.v[b, s : s + len(scores), h].T, scores, s > 0)
            for j in range(QUERIES):  # a query that sees no key gives zeros
                total[j] = ZERO if total[j] == 0 else 1 / total[j]
            for e in range(width):
                for j in range(QUERIES):
                    mixed[e, j] *= total[j]
            transpose(y[b, i:, h], mixed[:width, : length - i])


@threads.threaded
def _attend_backward(
    part: int,
    parts: int,
    dy: Array,
    grads: Any,
    y: Array,
    sums: Array,
    problem: Problem,
    room: Array,
    wide: Array,
) -> None:
    (batch, length, heads, size), width, (dq, dk, dv) = problem.q.shape, y.shape[3], grads
    block, dblock, rest = room[part, :KEYS], room[part, KEYS : 2 * KEYS], room[part, 2 * KEYS :]
    queries, dqueries, dmixed = rest[:size], rest[size : 2 * size], rest[2 * size :]
    mean, q_rows, dy_rows = dmixed[width], wide[part, 0], wide[part, 1]
    for job in threads.piece(batch * heads, part, parts):
        b, h = divmod(job, heads)
        for s in range(dk.shape[1]):
            fill(dk[b, s, h], 0)
            fill(dv[b, s, h], 0)
        for i in range(0, length, QUERIES):
            count = min(QUERIES, length - i)
            _as_columns(queries, problem.q[b, i : i + count, h])
            _as_columns(dmixed, dy[b, i : i + count, h])
            top, share = sums[job, 0, i : i + QUERIES], sums[job, 1, i : i + QUERIES]
            for j in range(count):
                mean[j] = dot(dy[b, i + j, h], y[b, i + j, h])
                copy(q_rows[j], problem.q[b, i + j, h])
                copy(dy_rows[j], dy[b, i + j, h])
            for s in range(0, _visible(problem, i), KEYS):
                end = min(s + KEYS, _visible(problem, i))
                p, dp = block[: end - s], dblock[: end - s]
                _score(p, problem, queries, b, h, i, s)
                _product(dp[:, :], problem.v[b, s:end, h], dmixed, NO)
                for key in range(len(p)):
                    for j in range(len(top)):
                        p[key, j] = exp(p[key, j] - top[j]) * share[j]
                        dp[key, j] = p[key, j] * (dp[key, j] - mean[j]) * problem.scale
                _product(dv[b, s:end, h], p[:, :count], dy_rows, YES)
                _product(dk[b, s:end, h], dp[:, :count], q_rows, YES)
                _product(dqueries[:, :], problem.k[b, s:end, h].T, dp, s > 0)
            transpose(dq[b, i:, h], dqueries[:, :count])


def _set_up(q: Array, k: Array, v: Array, bias: Array | None, causal: bool, scale: float) -> Any:
    """Give the problem as the kernels take it, and the number of parts."""
    if bias is None:
        bias = np.empty((0, 1, 1, 1), q.dtype)
    bias = plain(bias).reshape((1,) * (4 - bias.ndim) + bias.shape)
    parts = min(len(q) * q.shape[2], threads.share(2 * q.size * k.shape[1], WORTH_A_THREAD))
    return Problem(plain(q), plain(k), plain(v), bias, causal, q.dtype.type(scale)), parts


def attention(q: Array, k: Array, v: Array, bias: Array | None, causal: bool, scale: float) -> Any:
    """Give softmax(scale * q @ k.T + bias) @ v for each head, as [B, L, H, E].

    The reserve has each query's largest score, and one over its total.
    """
    (batch, length, heads, size), width = q.shape, v.shape[3]
    problem, parts = _set_up(q, k, v, bias, causal, scale)
    y = empty((batch, length, heads, width), q.dtype)
    sums = empty((batch * heads, 2, math.ceil(length / QUERIES) * QUERIES), q.dtype)
    _attend(parts, y, sums, problem, empty((parts, KEYS + size + width + 1, QUERIES), q.dtype))
    return y, sums


def attention_backward(
    dy: Array,
    q: Array,
    k: Array,
    v: Array,
    bias: Array | None,
    y: Array,
    sums: Array,
    needed: Sequence[int],
    causal: bool,
    scale: float,
) -> tuple[Array | None, ...]:
    """Give the gradients of q, k and v. The scores are computed again, a block at a time."""
    size, width, lanes = q.shape[3], v.shape[3], PANEL_BYTES // q.itemsize
    problem, parts = _set_up(q, k, v, bias, causal, scale)
    grads = tuple(empty(x.shape, x.dtype) for x in (q, k, v))
    room = empty((parts, 2 * KEYS + 2 * size + width + 1, QUERIES), q.dtype)
    wide = empty((parts, 2, QUERIES, math.ceil(max(size, width) / lanes) * lanes), q.dtype)
    room[:, -1] = wide[...] = 0  # what is computed and never used must not be slow subnormals
    _attend_backward(parts, plain(dy), grads, plain(y), sums, problem, room, wide)
    return *grads, None

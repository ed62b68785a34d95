"""Convolution with no unfolded copy: the tile gathers each window from where the image lies.

Images are [N, H, W, C] here. The unfolded matrix has a row for each pixel of the result and a
column for each weight, and its number (i, k) is at rows[i] + columns[k] in the padded images. So
two small tables stand for all of it, and swapping them gives its transpose.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from minigrad_kernels.arrays import Array
from minigrad_kernels.cpu import threads
from minigrad_kernels.cpu.buffers import empty
from minigrad_kernels.cpu.compiler import kernel
from minigrad_kernels.cpu.llvm import GATHERED_ROWS, REGISTER_BYTES, gathering_tile
from minigrad_kernels.cpu.matmul import WORTH_A_THREAD
from minigrad_kernels.cpu.memory import channels_first, channels_last, copy, fill
from minigrad_kernels.cpu.scalars import NO

BLOCK_ROWS = 240  # a multiple of every tile's height
BLOCK_BYTES = 24 * 1024  # of a panel, which is to stay in the L1 cache


class Axis(NamedTuple):
    """Along one axis: which elements of the result are made, from which of the source."""

    size: int  # of the source
    total: int  # of the result
    places: Sequence[int]  # in the result
    starts: Sequence[int]  # of their windows, in the source
    taps: Sequence[int]  # in the kernel
    offsets: Sequence[int]  # of those taps, from a window's start


class Plan(NamedTuple):
    """The tables for a few images at a time: enough of them to fill a block of rows."""

    rows: Array
    columns: Array
    places: Array  # of each row in the result
    padded: tuple[int, int, int]  # images, H, W * C
    corner: tuple[int, int]  # of the image inside its padding


def _forward_axis(slide: Any) -> Axis:
    places, taps = range(slide.steps), range(slide.kernel)
    starts = range(-slide.before, slide.steps * slide.stride - slide.before, slide.stride)
    return Axis(
        slide.size, slide.steps, places, starts, taps, range(0, slide.reach, slide.dilation)
    )


def _backward_axes(slide: Any) -> list[Axis]:
    """A pixel gathers from the windows that it lay in. Those a stride apart meet the same taps."""
    axes, stride = [], slide.stride
    for first in range(min(stride, slide.size)):
        start, phase = divmod(first + slide.before, stride)
        places = range(first, slide.size, stride)
        taps = tuple(u for u in range(slide.kernel) if u * slide.dilation % stride == phase)
        offsets = tuple(-(u * slide.dilation // stride) for u in taps)
        starts = range(start, start + len(places))
        axes.append(Axis(slide.steps, slide.size, places, starts, taps, offsets))
    return axes


@functools.lru_cache(maxsize=256)
def _plan(down: Axis, across: Axis, channels: int, outputs: int, biased: bool) -> Plan:
    def margin(axis: Axis) -> tuple[int, int]:
        before = max(0, -axis.starts[0] - min(axis.offsets, default=0))
        return before, before + max(axis.size, axis.starts[-1] + max(axis.offsets, default=0) + 1)

    def table(indices: list[Sequence[int]], strides: list[int]) -> Array:
        steps = [np.array(i, np.intp) * stride for i, stride in zip(indices, strides, strict=True)]
        return functools.reduce(np.add.outer, steps).ravel()

    (top, height), (left, width) = margin(down), margin(across)
    images = range(max(1, BLOCK_ROWS // (len(down.places) * len(across.places))))
    line, result_line = width * channels, across.total * outputs
    rows = table([images, down.starts, across.starts], [height * line, line, channels])
    columns = table([down.offsets, across.offsets, range(channels)], [line, channels, 1])
    if biased:  # a bias is the weight of a 1, and after the padded images come as many ones
        columns = np.append(columns, len(images) * height * line)
    strides = [down.total * result_line, result_line, outputs]
    places = table([images, down.places, across.places], strides)
    rows += top * line + left * channels
    return Plan(rows, columns, places, (len(images), height, line), (top, left * channels))


@kernel
def _multiply(
    c: Array, places: Array, a: Array, rows: Array, columns: Array, panels: Array, n: int, add: bool
) -> None:
    """Set the n numbers at each of c's places to a row of a's matrix times the panels, or add."""
    width, lanes = panels.shape[2], REGISTER_BYTES // panels.itemsize
    blocks = len(columns) * panels.strides[1] // BLOCK_BYTES + 1
    for top in range(0, len(rows), BLOCK_ROWS):
        for p in range(len(panels)):
            target, count = c[p * width :], min(width, n - p * width)
            registers = (count + lanes - 1) // lanes  # the last panel may need only one
            height = GATHERED_ROWS[registers - 1]
            for block in range(blocks):
                k, end = threads.cut(len(columns), block, blocks)
                some, adding = columns[k:end], add or block > 0
                b = panels[p, k:end, : registers * lanes]
                for i in range(top, min(top + BLOCK_ROWS, len(rows)), height):
                    j = i + height
                    gathering_tile(target, places[i:j], a, rows[i:j], some, b, count, adding)


@kernel
def _pad(room: Array, images: Array, plan: Plan, first_time: bool) -> None:
    """Copy images [n, H, W * C] into their padding, and set that and the ones up the first time."""
    (_, height, line), (top, left) = plan.padded, plan.corner
    if first_time:
        fill(room[: len(room) // 2], 0)
        fill(room[len(room) // 2 :], 1)
    for n in range(len(images)):
        for i in range(images.shape[1]):
            copy(room[(n * height + top + i) * line + left :], images[n, i])


@threads.threaded
def _convolve(
    part: int, parts: int, y: Array, x: Array, plan: Plan, panels: Array, outputs: int, rooms: Array
) -> None:
    (first, last), room, step = threads.cut(len(x), part, parts), rooms[part], plan.padded[0]
    size = len(y) // len(x)
    for n in range(first, last, step):
        images = x[n : min(n + step, last)]
        _pad(room, images, plan, n == first)
        rows = plan.rows[: len(plan.rows) // step * len(images)]
        _multiply(y[n * size :], plan.places, room, rows, plan.columns, panels, outputs, NO)


@threads.threaded
def _weight_gradient(
    part: int,
    parts: int,
    dw: Array,
    x: Array,
    dy: Array,
    plan: Plan,
    places: Array,
    rooms: Array,
    all_panels: Array,
) -> None:
    """Multiply the unfolded matrix's transpose by dy [N * pixels, O], into the part's own dw."""
    (first, last), step = threads.cut(len(x), part, parts), plan.padded[0]
    room, panels = rooms[part], all_panels[part]
    pixels, outputs, width = len(plan.rows) // step, dy.shape[1], panels.shape[2]
    for n in range(first, last, step):
        images = x[n : min(n + step, last)]
        _pad(room, images, plan, n == first)
        rows = plan.rows[: pixels * len(images)]
        for i in range(len(rows)):
            for p in range(len(panels)):
                copy(panels[p, i], dy[n * pixels + i, p * width :])
        _multiply(dw[part], places, room, plan.columns, rows, panels, outputs, n > first)


def _zero_panels(k: int, n: int, dtype: np.dtype[Any], each: Sequence[int] = ()) -> Array:
    """Allocate panels for [k, n], as few as can be, and no wider than they need be."""
    lanes = REGISTER_BYTES // dtype.itemsize
    count = -(-n // (2 * lanes))
    panels = empty((*each, count, k, -(-n // (count * lanes)) * lanes), dtype)
    panels[..., -1, :, n - (count - 1) * panels.shape[-1] :] = 0
    return panels


def _rooms(plan: Plan, x: Array, outputs: int) -> Array:
    """Decide how many parts there are, and give each room for padded images and for the ones."""
    images, height, line = plan.padded
    work = len(x) * len(plan.rows) // images * (len(plan.columns) + 1) * max(outputs, 16)
    parts = min(len(x), threads.share(work, WORTH_A_THREAD))
    return empty((parts, 2 * images * height * line), x.dtype)


def _gather(y: Array, x: Array, axes: Sequence[Axis], weights: Array, bias: Array | None) -> None:
    """Fill the places of y [N, H, W, O] that the axes name. The weights are [KH, KW, C, O]."""
    outputs = y.shape[3]
    plan = _plan(*axes, x.shape[3], outputs, bias is not None)
    panels = _zero_panels(len(plan.columns), outputs, x.dtype)
    for left, panel in zip(itertools.count(0, panels.shape[2]), panels):
        strip = weights[..., left : left + panels.shape[2]]
        count = strip.shape[3]
        panel[: strip.size // count, :count].reshape(strip.shape)[...] = strip
        if bias is not None:
            panel[-1, :count] = bias[left : left + count]
    rooms = _rooms(plan, x, outputs)
    _convolve(len(rooms), y.ravel(), x.reshape(*x.shape[:2], -1), plan, panels, outputs, rooms)


def conv2d(x: Array, weight: Array, bias: Array | None, slides: Any) -> Array:
    """Convolve x [N, C, H, W] with weight [O, C, KH, KW]. In memory, the result's C is last."""
    y = empty((len(x), slides[0].steps, slides[1].steps, len(weight)), x.dtype)
    axes = [_forward_axis(slide) for slide in slides]
    _gather(y, channels_last(x), axes, weight.transpose(2, 3, 1, 0), bias)
    return channels_first(y)


def conv2d_backward(
    dy: Array, x: Array, weight: Array, bias: Array | None, needed: Sequence[int], slides: Any
) -> tuple[Array | None, ...]:
    """Give those of the gradients of x, the weight and the bias that are needed."""
    dy, dx, dweight, dbias = channels_last(dy), None, None, None
    outputs, channels, *kernel = weight.shape
    if 0 in needed:
        dx = empty((len(x), *x.shape[2:], channels), x.dtype)
        for down, across in itertools.product(*map(_backward_axes, slides)):
            taps = weight.transpose(2, 3, 0, 1)[list(down.taps)][:, list(across.taps)]
            _gather(dx, dy, (down, across), taps, None)
        dx = channels_first(dx)
    if 1 in needed or 2 in needed:
        plan = _plan(*map(_forward_axis, slides), channels, outputs, 2 in needed)
        x = channels_last(x).reshape(len(x), x.shape[2], -1)
        rooms, places = _rooms(plan, x, outputs), np.arange(len(plan.columns)) * outputs
        shares = empty((len(rooms), len(places) * outputs), x.dtype)
        panels = _zero_panels(len(plan.rows), outputs, x.dtype, [len(rooms)])
        _weight_gradient(
            len(rooms), shares, x, dy.reshape(-1, outputs), plan, places, rooms, panels
        )
        total = shares.sum(axis=0)
        dweight = total[: weight.size].reshape(*kernel, channels, outputs).transpose(3, 2, 0, 1)
        dbias = total[weight.size :].copy() if 2 in needed else None
    return dx, dweight, dbias

"""Work out how a window slides over an image: its padding, and the places at which it stops."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from minigrad.ops.coercion import to_ints

Pair: TypeAlias = int | Sequence[int]
Padding: TypeAlias = int | Sequence[int] | str


class Slide(NamedTuple):
    """How a window slides along one axis of an image."""

    size: int  # of the image
    kernel: int
    stride: int
    dilation: int
    before: int  # padding
    after: int

    @property
    def padded(self) -> int:
        """The size of the image with its padding."""
        return self.before + self.size + self.after

    @property
    def steps(self) -> int:
        """The number of places at which the window stops."""
        return (self.padded - self.dilation * (self.kernel - 1) - 1) // self.stride + 1

    @property
    def inside(self) -> slice:
        """Where the image lies within its padding."""
        return slice(self.before, self.before + self.size)

    def taps(self) -> list[slice]:
        """For each element of the window, the pixels that it passes over."""
        span, starts = (
            self.steps * self.stride,
            range(0, self.kernel * self.dilation, self.dilation),
        )
        return [slice(start, start + span, self.stride) for start in starts]


Slides: TypeAlias = tuple[Slide, ...]  # one for each axis of an image


def to_pair(value: Pair, what: str) -> tuple[int, ...]:
    """Read a size for both axes, or one for the height and one for the width."""
    sizes = to_ints(value, what)
    if len(sizes) not in (1, 2) or min(sizes) < 1:
        raise ValueError(f"{what} must be a positive integer or two of them, not {value}")
    return sizes[0], sizes[-1]


def plan(
    shape: list[int], kernel: Pair, stride: Pair, padding: Padding, dilation: Pair = 1
) -> Slides:
    """Work out how a window slides down and across images of this shape."""
    if isinstance(padding, (list, tuple)):
        padding = to_ints(padding, "padding")
    given = shape, kernel, stride, padding, dilation
    return _plan(*[tuple(x) if isinstance(x, (list, np.ndarray)) else x for x in given])


@functools.lru_cache(maxsize=256, typed=True)  # on small images, planning costs as much as copying
def _plan(
    shape: Sequence[int], kernel: Pair, stride: Pair, padding: Padding, dilation: Pair
) -> Slides:
    shape = list(shape)
    if len(shape) != 4:
        raise ValueError(
            f"images must have shape [N, C, H, W], not {shape}. Use unsqueeze to add an axis."
        )
    settings = {"kernel_size": kernel, "stride": stride, "dilation": dilation}
    axes = zip(shape[2:], *[to_pair(value, what) for what, value in settings.items()], strict=True)
    down, across = [Slide(*axis, *_margins(padding, i, *axis)) for i, axis in enumerate(axes)]
    if down.steps < 1 or across.steps < 1:
        raise ValueError(
            f"a window of {[down.kernel, across.kernel]} does not fit images of shape {shape}. "
            "Add padding, or pool less."
        )
    return down, across


def _margins(
    padding: Padding, axis: int, size: int, kernel: int, stride: int, dilation: int
) -> tuple[int, ...]:
    """Give the padding before and after one axis."""
    if not isinstance(padding, str):
        sizes = to_ints(padding, "padding")
        if len(sizes) in (1, 2, 4) and min(sizes) >= 0:
            sides = [n for n in sizes for _ in range(4 // len(sizes))]
            return sides[2 * axis], sides[2 * axis + 1]
    elif padding.lower() == "valid":
        return 0, 0
    elif padding.lower() == "same":
        last = (size - 1) // stride * stride  # where the last window starts
        total = max(last + dilation * (kernel - 1) + 1 - size, 0)
        return total // 2, total - total // 2
    raise ValueError(
        f"padding must be 'same', 'valid', or 1, 2 or 4 integers from 0 up, not {padding!r}"
    )

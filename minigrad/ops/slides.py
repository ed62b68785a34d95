"""Work out how a window slides over an image: its padding, and the places at which it stops."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from minigrad.ops.coercion import to_ints

Pair: TypeAlias = int | Sequence[int]
Padding: TypeAlias = int | Sequence[int] | Sequence[Sequence[int]] | str


class Slide(NamedTuple):
    """How a window slides along one axis of an image."""

    size: int  # of the image
    kernel: int
    stride: int
    dilation: int
    before: int = 0  # padding
    after: int = 0

    @property
    def reach(self) -> int:
        """The number of pixels from the window's first element to its last."""
        return self.dilation * (self.kernel - 1) + 1

    @property
    def padded(self) -> int:
        """The size of the image with its padding."""
        return self.before + self.size + self.after

    @property
    def steps(self) -> int:
        """The number of places at which the window stops."""
        return (self.padded - self.reach) // self.stride + 1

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


def per_axis(value: Pair, what: str, axes: int = 2, low: int = 1) -> tuple[int, ...]:
    """Read one size for all axes of an image, or one for each."""
    sizes = to_ints(value, what)
    if len(sizes) not in (1, axes) or min(sizes) < low:
        kind = "a positive integer" if low else "an integer from 0 up"
        raise ValueError(f"{what} must be {kind}{' or two of them' * (axes - 1)}, not {value}")
    return sizes * (axes // len(sizes))


def check_layout(shape: Sequence[int], axes: int) -> None:
    """Refuse all but sequences, if one axis follows the channels, or images, if two do."""
    if len(shape) != axes + 2:
        name, layout = ("sequences", "[N, C, L]") if axes == 1 else ("images", "[N, C, H, W]")
        advice = "unsqueeze to add" if len(shape) < axes + 2 else "squeeze to remove"
        raise ValueError(
            f"{name} must have shape {layout}, not {list(shape)}. Use {advice} an axis."
        )


def plan(
    shape: list[int],
    kernel: Pair,
    stride: Pair,
    padding: Padding,
    dilation: Pair = 1,
    *,
    axes: int = 2,
    pooling: bool = False,
    ceil_mode: bool = False,
) -> Slides:
    """Work out how a window slides over images of this shape, or over sequences if axes is 1."""
    settings = {"kernel_size": kernel, "stride": stride, "dilation": dilation}
    hashable = [x if type(x) is int else to_ints(x, what) for what, x in settings.items()]
    return _plan(tuple(shape), *hashable, _flat(padding, axes), axes, pooling, bool(ceil_mode))


@functools.lru_cache(maxsize=256)  # on small images, planning costs as much as copying
def _plan(
    shape: Sequence[int],
    kernel: Pair,
    stride: Pair,
    dilation: Pair,
    padding: Pair | str,
    axes: int,
    pooling: bool,
    ceil_mode: bool,
) -> Slides:
    slides = _slides(shape, kernel, stride, dilation, padding, axes)
    if pooling and any(max(s.before, s.after) >= s.kernel for s in slides):  # nothing to pool
        raise ValueError(f"padding {padding} must be less than kernel_size {kernel}")
    if ceil_mode:  # so much more padding that a last, partial window is whole
        slides = [s._replace(after=s.after + (s.reach - s.padded) % s.stride) for s in slides]
    if any(slide.steps < 1 for slide in slides):
        raise ValueError(
            f"a window of {[slide.kernel for slide in slides]} does not fit "
            f"{'sequences' if axes == 1 else 'images'} of shape {list(shape)}. "
            "Add padding, or pool less."
        )
    return tuple(slides)


def plan_back(
    shape: list[int], kernel: Pair, stride: Pair, padding: Padding, dilation: Pair
) -> Slides:
    """Give the slides over the smallest images that have a stop for each pixel of this shape."""
    slides = _slides(shape, kernel, stride, dilation, _flat(padding, 2), 2)
    return tuple(
        s._replace(size=(s.size - 1) * s.stride + s.reach - s.before - s.after) for s in slides
    )


def _slides(
    shape: Sequence[int], kernel: Pair, stride: Pair, dilation: Pair, padding: Pair | str, axes: int
) -> list[Slide]:
    check_layout(shape, axes)
    settings = {"kernel_size": kernel, "stride": stride, "dilation": dilation}
    columns = [per_axis(value, what, axes) for what, value in settings.items()]
    bare = [Slide(*row) for row in zip(shape[2:], *columns, strict=True)]
    return [_with_margins(slide, padding, axis, axes) for axis, slide in enumerate(bare)]


def _flat(padding: Padding, axes: int) -> Pair | str:
    """Make padding hashable. Of a pair for every axis, drop the batch's and the channels'."""
    if isinstance(padding, (int, str)):
        return padding
    if isinstance(padding, (list, tuple)) and all(isinstance(p, (list, tuple)) for p in padding):
        pairs = [to_ints(pair, "padding") for pair in padding]
        if pairs[:2] != [(0, 0), (0, 0)] or list(map(len, pairs)) != [2] * (axes + 2):
            raise ValueError(
                f"padding must be integers, or a pair for each of {axes + 2} axes with [0, 0] for "
                f"the batch and the channels, not {padding}"
            )
        return sum(pairs[2:], ())
    return to_ints(padding, "padding")


def _with_margins(slide: Slide, padding: Pair | str, axis: int, axes: int) -> Slide:
    """Fill in the padding before and after one of so many axes."""
    if not isinstance(padding, str):
        sizes = to_ints(padding, "padding")
        if len(sizes) in (1, axes, 2 * axes) and min(sizes) >= 0:
            sides = [n for n in sizes for _ in range(2 * axes // len(sizes))]
            return slide._replace(before=sides[2 * axis], after=sides[2 * axis + 1])
    elif padding.lower() == "valid":
        return slide
    elif padding.lower() == "same":
        last = (slide.size - 1) // slide.stride * slide.stride  # where the last window starts
        total = max(last + slide.reach - slide.size, 0)
        return slide._replace(before=total // 2, after=total - total // 2)
    raise ValueError(
        f"padding must be 'same', 'valid', or {'1 or 2' if axes == 1 else '1, 2 or 4'} integers "
        f"from 0 up, not {padding!r}"
    )

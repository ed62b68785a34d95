"""Pool to a given size, whatever the size of the input. The windows are chosen to fit."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from minigrad.nn.layer import Layer
from minigrad.nn.taps import Table, blend
from minigrad.ops.coercion import TensorLike, as_floats, to_ints
from minigrad.ops.shape import with_shape
from minigrad.tensor import Tensor

OutputSize: TypeAlias = int | Sequence[int | None]


def _counts(x: Tensor, output_size: OutputSize, layout: str) -> list[int]:
    """Give the number of windows along each axis after the channels."""
    sizes = x.shape[2:]
    if x.ndim != len(layout) or 0 in sizes:
        raise ValueError(
            f"the input must have shape [{', '.join(layout)}], with something to pool, "
            f"not {x.shape}. Use unsqueeze to add an axis."
        )
    given = output_size if isinstance(output_size, (list, tuple)) else [output_size] * len(sizes)
    filled = [size if count is None else count for count, size in zip(given, sizes, strict=False)]
    counts = list(to_ints(filled, "output_size"))
    if len(given) != len(sizes) or min(counts) < 1:
        raise ValueError(
            f"output_size must be a positive integer, or one for each of [{', '.join(layout[2:])}],"
            f" not {output_size}"
        )
    return counts


def _windows(size: int, count: int) -> tuple[Table, Table]:
    """Give each window's positions, a short one repeating its last, and a mask of the real ones."""
    i = np.arange(count)[:, None]
    starts, stops = i * size // count, -(-(i + 1) * size // count)
    taps = starts + np.arange((stops - starts).max())
    return np.minimum(taps, stops - 1), taps < stops


def _tiles(x: Tensor, counts: Sequence[int]) -> Tensor:
    """Cut [N, C, H, W] into equal windows [N, C, count down, height, count across, width]."""
    pairs = [(count, size // count) for count, size in zip(counts, x.shape[2:], strict=True)]
    return with_shape(x, [*x.shape[:2], *[n for pair in pairs for n in pair]])


def window_means(x: Tensor, counts: Sequence[int]) -> Tensor:
    """Cut each axis after the channels into so many windows, and give the mean of each."""
    for axis, count in enumerate(counts, 2):
        if x.shape[axis] % count:
            taps, real = _windows(x.shape[axis], count)
            x = blend(x, axis, taps, real / real.sum(1, keepdims=True))
    tiles = _tiles(x, counts)
    return tiles.mean(list(range(3, tiles.ndim, 2)))


def adaptive_avg_pool2d(x: TensorLike, output_size: OutputSize) -> Tensor:
    """Cut images into a given number of windows, and keep the mean of each.

    Window i of n reaches from floor(i H / n) to ceil((i + 1) H / n), so neighbours overlap where n
    does not divide H.

    Args:
        x: Images ``[N, C, H, W]``.
        output_size: One number, or ``[H', W']``, in which None keeps a size. 1 gives the mean of
            each channel.

    Returns:
        ``[N, C, H', W']``.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.adaptive_avg_pool2d([[[[1.0, 2.0, 6.0]]]], [None, 2])
        Tensor([[[[1.5, 4. ]]]])
    """
    x = as_floats(x)
    return window_means(x, _counts(x, output_size, "NCHW"))


class _AdaptivePool(Layer):
    _shown = ("output_size",)

    def __init__(self, output_size: OutputSize, *, name: str | None = None) -> None:
        super().__init__(name)
        self.output_size = output_size


class AdaptiveAvgPool2D(_AdaptivePool):
    """Apply :api:`~minigrad.nn.functional.adaptive_avg_pool2d`, so that any size of image will do.

    Args:
        output_size: One number, or ``[H', W']``, in which None keeps a size. 1 gives the mean of
            each channel.
        name: A name for the layer.

    Inputs:
        x: Images ``[N, C, H, W]``.

    Outputs:
        ``[N, C, H', W']``.

    Examples:
        >>> import minigrad as mg
        >>> mg.nn.AdaptiveAvgPool2D(1)(mg.ones([5, 3, 7, 9])).shape
        [5, 3, 1, 1]
    """

    def forward(self, x: TensorLike) -> Tensor:
        return adaptive_avg_pool2d(x, self.output_size)

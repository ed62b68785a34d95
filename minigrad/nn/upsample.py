"""Resize images and sequences, by reading the old pixels at the places of the new ones."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from minigrad._base import validation
from minigrad.nn.adaptive import window_means
from minigrad.nn.inputs import channels_last
from minigrad.nn.layer import Layer
from minigrad.nn.taps import Table, blend, pick
from minigrad.ops.coercion import TensorLike, as_floats, as_tensor, to_number
from minigrad.ops.slides import Pair
from minigrad.tensor import Tensor

Scale: TypeAlias = float | Sequence[float]

_SEQUENCES, _IMAGES = {3: "[N, C, L]"}, {4: "[N, C, H, W]"}
_MODES = {  # and the shapes that each takes
    "nearest": _SEQUENCES | _IMAGES,
    "linear": _SEQUENCES,
    "bilinear": _IMAGES,
    "bicubic": _IMAGES,
    "area": _SEQUENCES | _IMAGES,
}


def _check(mode: str, align_corners: bool, align_mode: int) -> str:
    """Check the settings, and give the mode in small letters."""
    mode = validation.choice("mode", str(mode).lower(), *_MODES)
    if align_corners and mode in ("nearest", "area"):
        raise ValueError(
            f"align_corners is for 'linear', 'bilinear' and 'bicubic', not {mode!r}. Leave it out."
        )
    if align_mode not in (0, 1):
        raise ValueError(f"align_mode must be 0 or 1, not {align_mode!r}")
    return mode


def _numbers(given: Any, what: str, axes: int) -> list[float]:
    """Read one number for all axes, or one for each. Any of them may be a tensor."""
    several = isinstance(given, (list, tuple)) or np.ndim(given)
    numbers = [validation.number(what, to_number(n, what)) for n in (given if several else [given])]
    if len(numbers) not in (1, axes):
        raise ValueError(
            f"{what} must be one number, or one for each of the {axes} axes after the channels, "
            f"not {numbers}"
        )
    return numbers * (axes // len(numbers))


def _sizes_and_steps(
    old: list[int], size: Pair | None, scale_factor: Scale | None, recompute: bool | None
) -> tuple[list[int], list[float]]:
    """Give the new sizes, and how many old pixels lie between two new ones."""
    if (size is None) == (scale_factor is None):
        raise ValueError(
            f"give exactly one of size and scale_factor, not size={size} and "
            f"scale_factor={scale_factor}"
        )
    if size is None:
        factors = _numbers(scale_factor, "scale_factor", len(old))
        new = [int(n * factor) for n, factor in zip(old, factors, strict=True)]
    else:
        new = [int(n) for n in _numbers(size, "size", len(old))]
    if min(*old, *new) < 1:
        raise ValueError(f"cannot resize {old} to {new}: every size must be 1 or more")
    if size is None and not recompute:
        return new, [1 / factor for factor in factors]
    return new, [a / b for a, b in zip(old, new, strict=True)]


def _nearest(old: int, new: int, step: float) -> Table:
    """Give the old pixel for each new one. Paddle works in float32, which decides close calls."""
    places = np.arange(new, dtype=np.float32) * np.float32(step)
    return np.minimum(places.astype(np.int64), old - 1)


def _linear(places: Table, old: int) -> tuple[Table, Table]:
    """Give the two pixels around each place, and their weights."""
    places = places.clip(0, old - 1)[:, None]
    taps = np.floor(places) + np.arange(2)
    return taps.clip(0, old - 1).astype(np.int64), 1 - abs(places - taps)


def _cubic(places: Table, old: int) -> tuple[Table, Table]:
    """Give the four pixels around each place, and their weights by Keys's cubic, with a = -0.75."""
    taps = np.floor(places[:, None]) + np.arange(-1, 3)
    d, a = abs(places[:, None] - taps), -0.75
    weights = np.where(d <= 1, ((a + 2) * d - (a + 3)) * d * d + 1, (((d - 5) * d + 8) * d - 4) * a)
    return taps.clip(0, old - 1).astype(np.int64), weights


def _resize(
    x: Tensor, axis: int, new: int, step: float, mode: str, align_corners: bool, align_mode: int
) -> Tensor:
    old = x.shape[axis]
    if mode == "nearest":
        return pick(x, axis, _nearest(old, new, step))
    if align_corners:
        step = (old - 1) / max(new - 1, 1)
    elif new == 1 and mode != "linear":  # as in Paddle, a lone row or column is read at the start
        step = 0
    half = 0 if align_corners or (align_mode == 1 and mode != "bicubic") else 0.5
    places = (np.arange(new) + half) * step - half
    return blend(x, axis, *(_cubic if mode == "bicubic" else _linear)(places, old))


def interpolate(
    x: TensorLike,
    size: Pair | None = None,
    scale_factor: Scale | None = None,
    mode: str = "nearest",
    align_corners: bool = False,
    align_mode: int = 0,
    data_format: str | None = None,
    recompute_scale_factor: bool | None = None,
) -> Tensor:
    """Enlarge or shrink images or sequences, with no weights. ``upsample`` is another name for it.

    Args:
        x: Images ``[N, C, H, W]`` or sequences ``[N, C, L]``.
        size: The new size: one number, or one for each axis after the channels.
        scale_factor: In place of ``size``, a factor on the old size, or one for each axis. The
            product is rounded down.
        mode: 'nearest' repeats pixels, 'bilinear' blends two along each axis ('linear' for
            sequences) and 'bicubic' four. 'area' is adaptive average pooling.
        align_corners: Put the centres of the first and last pixels on those of the old ones. False
            lines up the outer edges instead. It is for the three modes that blend.
        align_mode: For 'linear' and 'bilinear' without ``align_corners``: 1 lines up the first
            pixels' centres, and not the edges.
        data_format: 'NCW' or 'NCHW', or 'NWC' or 'NHWC' for the channels last. None has them first.
        recompute_scale_factor: Space the new pixels by the ratio of the rounded sizes, and not by
            ``scale_factor``.

    Returns:
        ``[N, C, H', W']`` or ``[N, C, L']``. Only 'nearest' keeps integers as they are.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.interpolate([[[[0.0, 4.0]]]], size=[1, 4])
        Tensor([[[[0., 0., 4., 4.]]]])
        >>> F.interpolate([[[[0.0, 4.0]]]], size=[1, 4], mode='bilinear')
        Tensor([[[[0., 1., 3., 4.]]]])
    """
    mode = _check(mode, align_corners, align_mode)
    x = as_tensor(x) if mode == "nearest" else as_floats(x)
    if x.ndim not in _MODES[mode]:
        raise ValueError(
            f"mode {mode!r} takes shape {' or '.join(_MODES[mode].values())}, not {x.shape}. "
            "Use 'linear' for sequences and 'bilinear' for images, or unsqueeze to add an axis."
        )
    if last := channels_last(x, data_format):
        x = x.transpose([0, x.ndim - 1, *range(1, x.ndim - 1)])
    sizes, steps = _sizes_and_steps(x.shape[2:], size, scale_factor, recompute_scale_factor)
    if sizes == x.shape[2:]:
        x = x.clone()
    elif mode == "area":
        x = window_means(x, sizes)
    else:
        for axis, (new, step) in enumerate(zip(sizes, steps, strict=True), 2):
            x = _resize(x, axis, new, step, mode, align_corners, align_mode)
    return x.transpose([0, *range(2, x.ndim), 1]) if last else x


upsample = interpolate


class Upsample(Layer):
    """Apply :api:`~minigrad.nn.functional.interpolate`.

    Args:
        size: The new size: one number, or one for each axis after the channels.
        scale_factor: In place of ``size``, a factor on the old size, or one for each axis. The
            product is rounded down.
        mode: 'nearest' repeats pixels, 'bilinear' blends two along each axis ('linear' for
            sequences) and 'bicubic' four. 'area' is adaptive average pooling.
        align_corners: Put the centres of the first and last pixels on those of the old ones. False
            lines up the outer edges instead. It is for the three modes that blend.
        align_mode: For 'linear' and 'bilinear' without ``align_corners``: 1 lines up the first
            pixels' centres, and not the edges.
        data_format: 'NCW' or 'NCHW', or 'NWC' or 'NHWC' for the channels last. None has them first.
        recompute_scale_factor: Space the new pixels by the ratio of the rounded sizes, and not by
            ``scale_factor``.
        name: A name for the layer.

    Inputs:
        x: Images ``[N, C, H, W]`` or sequences ``[N, C, L]``.

    Outputs:
        ``[N, C, H', W']`` or ``[N, C, L']``.

    Examples:
        >>> import minigrad as mg
        >>> mg.nn.Upsample(scale_factor=2, mode='bilinear')(mg.ones([5, 3, 4, 6])).shape
        [5, 3, 8, 12]
    """

    _shown = ("size", "scale_factor", "mode")

    def __init__(
        self,
        size: Pair | None = None,
        scale_factor: Scale | None = None,
        mode: str = "nearest",
        align_corners: bool = False,
        align_mode: int = 0,
        data_format: str | None = None,
        recompute_scale_factor: bool | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        self.size, self.scale_factor = size, scale_factor
        self.mode = _check(mode, align_corners, align_mode)
        self.align_corners, self.align_mode = align_corners, align_mode
        self.data_format, self.recompute_scale_factor = data_format, recompute_scale_factor

    def forward(self, x: TensorLike) -> Tensor:
        how = self.mode, self.align_corners, self.align_mode, self.data_format
        return interpolate(x, self.size, self.scale_factor, *how, self.recompute_scale_factor)

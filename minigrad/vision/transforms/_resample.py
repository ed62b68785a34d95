"""Read an image between its pixels, as OpenCV does: a weighted sum of the nearest few."""

import functools
from typing import Any, TypeAlias

import numpy as np

from minigrad.tensor import Tensor

Taps: TypeAlias = tuple[Any, Any]  # which pixels to read and their weights, both [taps, positions]

_REACH = {"bilinear": 1, "bicubic": 2, "lanczos": 4}


def taps(positions: Any, interpolation: str) -> Taps:
    """Find the pixels around positions on one axis. Some may lie outside the image."""
    if interpolation == "nearest":
        return np.floor(positions + 0.5).astype(np.int64)[None], np.ones((1, len(positions)))
    reach = _REACH[interpolation]
    pixels = np.floor(positions).astype(np.int64) + np.arange(1 - reach, reach + 1)[:, None]
    d = np.abs(pixels - positions)
    if interpolation == "bilinear":
        return pixels, 1 - d
    if interpolation == "bicubic":  # Keys's cubic, with a = -0.75
        return pixels, np.where(
            d <= 1, (1.25 * d - 2.25) * d * d + 1, -0.75 * (d - 1) * (d - 2) ** 2
        )
    weights = np.sinc(d) * np.sinc(d / reach)
    return pixels, weights / weights.sum(0)


@functools.lru_cache(maxsize=1024)
def resizing_taps(old: int, new: int, interpolation: str, dtype: Any, shrinks: bool) -> Taps:
    """Find the taps that take an axis from one length to another. ``shrinks`` is of both axes."""
    step, at = 1 / (new / old), np.arange(new)
    first = np.floor(at * step)
    if interpolation == "nearest":
        pixels, weights = taps(first, "nearest")
    elif interpolation != "area":
        pixels, weights = taps((at + 0.5) * step - 0.5, interpolation)
    elif shrinks:  # each pixel counts by how much of it the new one covers
        pixels = first.astype(np.int64) + np.arange(int(step) + 2)[:, None]
        covered = np.minimum(pixels + 1, (at + 1) * step) - np.maximum(pixels, at * step)
        weights = np.maximum(covered, 0) / step
    else:
        beyond = np.maximum(at + 1 - (first + 1) * (new / old), 0)
        pixels, weights = taps(first + beyond % 1, "bilinear")
    return np.clip(pixels, 0, old - 1), weights.astype(dtype)


def take(x: Any, pixels: Any, axis: int) -> Any:
    """Pick rows (axis -2) or columns (axis -1) of an array or a tensor."""
    if isinstance(x, Tensor):
        return x[..., pixels] if axis == -1 else x[..., pixels, :]
    return x.take(pixels, axis)


def mix(x: Any, pixels: Any, weights: Any, axis: int) -> Any:
    """Sum the weighted taps along one of the last two axes."""
    weights = weights if axis == -1 else weights[..., None]
    return (take(x, pixels, axis) * weights).sum(axis - 1)

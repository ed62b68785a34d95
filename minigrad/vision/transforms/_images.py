"""Three kinds of image: Pillow's, arrays ``[H, W]`` or ``[H, W, C]``, and tensors ``[C, H, W]``.

Pillow is imported only where one of its images is at hand, since the browser has none.
"""

import sys
from typing import Any, TypeAlias

import numpy as np

from minigrad._base import validation
from minigrad.tensor import Tensor

Image: TypeAlias = Any


def is_pillow(img: object) -> bool:
    module = sys.modules.get("PIL.Image")
    return module is not None and isinstance(img, module.Image)


def is_array(img: object) -> bool:
    return isinstance(img, np.ndarray) and img.ndim in (2, 3)


def size_of(img: Image) -> tuple[int, int]:
    """Give the height and the width, and refuse what is no image."""
    if is_array(img):
        height, width = img.shape[:2]
    elif isinstance(img, Tensor) and img.ndim in (3, 4):
        height, width = img.shape[-2:]
    elif is_pillow(img):
        width, height = img.size
    else:
        shape = f" of shape {list(img.shape)}" if hasattr(img, "shape") else ""
        advice = "Read a file with image_load" if not shape else "Reshape it"
        raise TypeError(
            "an image is a Pillow image, an array [H, W] or [H, W, C], or a Tensor [C, H, W], "
            f"not a {type(img).__name__}{shape}. {advice} first."
        )
    if not height or not width:
        raise ValueError(f"the image is empty, {height} by {width} pixels; check how it was cut")
    return height, width


def to_size(name: str, size: Any) -> tuple[int, int]:
    """Read a height and a width, or one number for both."""
    sides = size.tolist() if isinstance(size, (np.ndarray, Tensor)) else size
    sides = sides if isinstance(sides, (list, tuple)) else (sides, sides)
    if len(sides) != 2:
        raise ValueError(f"{name} must be one number or (height, width), not {size!r}")
    height, width = (n if type(n) is int and n > 0 else validation.count(name, n) for n in sides)
    return height, width


def planes(img: Image) -> Any:
    """Give an array or a tensor as floats ``[..., C, H, W]``, so that one formula serves both."""
    if isinstance(img, Tensor):
        return img if img.dtype.kind == "f" else img.astype("float32")
    dtype = np.promote_types(img.dtype, np.float32)
    return (img[None] if img.ndim == 2 else img.transpose(2, 0, 1)).astype(dtype, order="C")


def like(img: Image, result: Any) -> Image:
    """Undo ``planes``. Integers are rounded, and kept in their range."""
    if img.dtype.kind in "iu":
        limits = np.iinfo(img.dtype)
        if isinstance(img, Tensor):
            return ((result.clip(float(limits.min), float(limits.max)) + 0.5) // 1).astype(
                img.dtype
            )
        result = np.minimum(np.maximum(np.rint(result), limits.min), limits.max)
    if isinstance(img, Tensor):
        return result.astype(img.dtype)
    result = result[0] if img.ndim == 2 and len(result) == 1 else result.transpose(1, 2, 0)
    return result.astype(img.dtype, order="C", copy=False)

"""The functions that the transforms stand on. None of them draws a random number."""

from minigrad import _hints
from minigrad.vision.transforms import _images
from minigrad.vision.transforms.colour import (
    adjust_brightness,
    adjust_contrast,
    adjust_hue,
    adjust_saturation,
    normalize,
    to_grayscale,
    to_tensor,
)
from minigrad.vision.transforms.geometry import center_crop, crop, hflip, pad, resize, rotate, vflip

__all__ = [
    "adjust_brightness",
    "adjust_contrast",
    "adjust_hue",
    "adjust_saturation",
    "center_crop",
    "crop",
    "hflip",
    "normalize",
    "pad",
    "resize",
    "rotate",
    "to_grayscale",
    "to_tensor",
    "vflip",
]

# Paddle's guide to writing a transform calls these.
_is_pil_image, _is_numpy_image = _images.is_pillow, _images.is_array

_hints.attach(__name__)

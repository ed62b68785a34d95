"""Image data sets, the transforms that prepare them, and classic models for them."""

from minigrad import _hints
from minigrad.vision import datasets, models, transforms

# As in Paddle, their names can be had from here too.
from minigrad.vision.datasets import *  # noqa: F403
from minigrad.vision.image import get_image_backend, image_load, set_image_backend
from minigrad.vision.models import *  # noqa: F403
from minigrad.vision.transforms import *  # noqa: F403

__all__ = [
    "datasets",
    "get_image_backend",
    "image_load",
    "models",
    "set_image_backend",
    "transforms",
]

_hints.attach(__name__)

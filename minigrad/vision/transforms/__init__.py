"""Prepare and augment images: Pillow's, arrays ``[H, W, C]`` and tensors ``[C, H, W]``."""

from minigrad import _hints
from minigrad.vision.transforms import functional, transforms
from minigrad.vision.transforms.functional import *  # noqa: F403
from minigrad.vision.transforms.transforms import *  # noqa: F403

__all__: list[str] = []
__all__ += transforms.__all__
__all__ += functional.__all__

_hints.attach(__name__)

"""What the published data sets share: their settings, and the way from pixels to a sample."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from minigrad._base import validation
from minigrad._base.dtypes import get_default_dtype
from minigrad.io import Dataset
from minigrad.vision.image import to_backend
from minigrad.vision.transforms.base import require_transform

Transform: TypeAlias = Callable[[Any], Any] | None


class InMemory(Dataset):
    """A data set whose pixels are read all at once."""

    def __init__(self, mode: str, transform: Transform, backend: str | None) -> None:
        self.mode = validation.choice("mode", str(mode).lower(), "train", "test")
        if transform is not None:
            require_transform(transform)
        self.transform, self.backend, self.dtype = (
            transform,
            to_backend(backend),
            get_default_dtype(),
        )

    def _image(self, pixels: Any) -> Any:
        """The pixels are copied, so that no transform can write to the data set."""
        if self.backend == "pil":
            from PIL import Image

            image = Image.fromarray(pixels.astype(np.uint8, order="C"))
            return image if self.transform is None else self.transform(image)
        array = pixels if self.transform is None else self.transform(pixels.copy())
        return array.astype(self.dtype)

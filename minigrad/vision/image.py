"""Read an image file, as a Pillow image or as the array that OpenCV would give."""

import contextlib
import os
import struct
from typing import Any

import numpy as np

from minigrad._base import validation

_BAD_DATA = OSError, SyntaxError, ValueError, struct.error  # Pillow's readers raise all of these
_backend = "pil"


def to_backend(backend: str | None) -> str:
    """Check a backend's name. None stands for the current one."""
    return _backend if backend is None else validation.choice("backend", backend, "pil", "cv2")


def set_image_backend(backend: str) -> None:
    """Choose the kind of image that data sets and :api:`~minigrad.vision.image_load` give.

    Args:
        backend: 'pil' for Pillow images, as at first; or 'cv2' for arrays. It needs no OpenCV.

    Examples:
        >>> import minigrad as mg
        >>> mg.vision.set_image_backend('cv2')
        >>> mg.vision.get_image_backend()
        'cv2'
        >>> mg.vision.set_image_backend('pil')
    """
    global _backend
    _backend = validation.choice("backend", backend, "pil", "cv2")


def get_image_backend() -> str:
    """Name the kind of image that data sets give.

    Returns:
        'pil' or 'cv2'.

    Examples:
        >>> import minigrad as mg
        >>> mg.vision.get_image_backend()
        'pil'
    """
    return _backend


def image_load(path: str | os.PathLike[str], backend: str | None = None) -> Any:
    """Read an image file, such as a PNG or a JPEG.

    Args:
        path: The file.
        backend: 'pil' or 'cv2', if not that of :api:`~minigrad.vision.set_image_backend`.

    Returns:
        With 'pil', a Pillow image as it was saved. With 'cv2', uint8 ``[H, W, 3]`` in the order
        blue, green, red, and turned upright if a camera noted how.

    Raises:
        OSError: The file is missing, cut short, or no image.

    Examples:
        >>> # doctest: +REQUIRES(module:PIL)
        >>> import minigrad as mg
        >>> from PIL import Image
        >>> Image.new('RGB', (1, 1), 'red').save('red.png')
        >>> mg.vision.image_load('red.png').size
        (1, 1)
        >>> mg.vision.image_load('red.png', 'cv2')
        array([[[  0,   0, 255]]], dtype=uint8)
    """
    from PIL import Image, ImageOps

    backend = to_backend(backend)
    try:
        with Image.open(path) as image:
            image.load()  # now, so that no file stays open and a bad one is named
    except Image.DecompressionBombError as error:
        raise OSError(f"{path} is too large ({error}); shrink or remove it") from None
    except _BAD_DATA as error:
        if getattr(error, "filename", None):
            raise
        raise OSError(f"{path} is not a whole image ({error}); replace or remove it") from None
    if backend == "pil":
        return image
    with contextlib.suppress(*_BAD_DATA):  # the pixels are whole, whatever the camera's notes are
        ImageOps.exif_transpose(image, in_place=True)
    return np.asarray(to_rgb(image))[..., ::-1].copy()


def to_rgb(image: Any) -> Any:
    """Convert a Pillow image. One of 16 bits is scaled, where Pillow would clip it to white."""
    from PIL import Image

    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return image.convert("RGB")

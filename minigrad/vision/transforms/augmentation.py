"""Transforms that change an image at random, so that a model never sees the same one twice."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from minigrad._base import validation
from minigrad.autograd.observer import graph_break
from minigrad.ops.random import generator
from minigrad.vision.transforms import colour, geometry
from minigrad.vision.transforms._images import Image, size_of, to_size
from minigrad.vision.transforms.base import BaseTransform, Keys, to_interpolation
from minigrad.vision.transforms.geometry import Fill, Size

Range: TypeAlias = float | Sequence[float]


def _uniform(low: float, high: float) -> float:
    graph_break("a random transform (apply it in the data set)")
    return low + (high - low) * generator.random()


def _offset(room: int) -> int:
    """Draw a whole number from 0 to ``room``."""
    return int(_uniform(0, room + 1))


def _bounds(name: str, value: Range, low: float, high: float = math.inf) -> tuple[float, float]:
    if np.shape(value) != (2,):
        raise ValueError(f"{name} must be a range (lowest, highest), not {value!r}")
    first, last = (validation.number(name, x, -math.inf) for x in np.asarray(value).tolist())
    if not low <= first <= last <= high:
        raise ValueError(f"{name} must rise, and lie from {low:g} to {high:g}, not {value!r}")
    return first, last


def _around(
    name: str, value: Range, centre: float, low: float, high: float = math.inf
) -> tuple[float, float]:
    """Read a range, or one number for how far it reaches to each side."""
    if np.ndim(value) == 0:
        reach = validation.number(name, value)
        value = max(centre - reach, low), centre + reach
    return _bounds(name, value, low, high)


def _or_zero(value: Range | None) -> Any:
    """Take None and False for no change. An array has no truth value."""
    return value if isinstance(value, np.ndarray) else value or 0


class RandomHorizontalFlip(BaseTransform):
    """Mirror some images from left to right.

    Args:
        prob: The chance for each image.
        keys: As in :api:`~minigrad.vision.transforms.BaseTransform`.

    Examples:
        >>> import numpy as np
        >>> from minigrad.vision import transforms as T
        >>> T.RandomHorizontalFlip(prob=1)(np.array([[1, 2, 3]]))
        array([[3, 2, 1]])
    """

    def __init__(self, prob: float = 0.5, keys: Keys = None) -> None:
        super().__init__(keys)
        self.prob = validation.fraction("prob", prob)

    def _apply_image(self, img: Image) -> Image:
        size_of(img)
        return geometry.hflip(img) if _uniform(0, 1) < self.prob else img


class RandomVerticalFlip(BaseTransform):
    """Mirror some images from top to bottom.

    Args:
        prob: The chance for each image.
        keys: As in :api:`~minigrad.vision.transforms.BaseTransform`.

    Examples:
        >>> import numpy as np
        >>> from minigrad.vision import transforms as T
        >>> T.RandomVerticalFlip(prob=1)(np.array([[1], [2]]))
        array([[2],
               [1]])
    """

    def __init__(self, prob: float = 0.5, keys: Keys = None) -> None:
        super().__init__(keys)
        self.prob = validation.fraction("prob", prob)

    def _apply_image(self, img: Image) -> Image:
        size_of(img)
        return geometry.vflip(img) if _uniform(0, 1) < self.prob else img


class RandomCrop(BaseTransform):
    """Cut a rectangle of a given size from anywhere in an image.

    Args:
        size: ``(height, width)``, or one number for both.
        padding: A border to add first, as in :api:`~minigrad.vision.transforms.pad`.
        pad_if_needed: Pad an image that is too small, and do not refuse it.
        fill: The colour of a 'constant' border.
        padding_mode: 'constant', 'edge', 'reflect' or 'symmetric'.
        keys: As in :api:`~minigrad.vision.transforms.BaseTransform`.

    Examples:
        >>> import numpy as np
        >>> from minigrad.vision import transforms as T
        >>> T.RandomCrop(32, padding=4)(np.ones((32, 32, 3))).shape
        (32, 32, 3)
    """

    def __init__(
        self,
        size: Size,
        padding: Size | None = None,
        pad_if_needed: bool = False,
        fill: Fill = 0,
        padding_mode: str = "constant",
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        geometry.to_border(0 if padding is None else padding)
        self.size, self.padding = to_size("size", size), padding
        self.pad_if_needed, self.fill = pad_if_needed, fill
        self.padding_mode = validation.choice("padding_mode", padding_mode, *geometry.PADDINGS)

    def _get_param(self, img: Image, output_size: Size) -> tuple[int, int, int, int]:
        """Draw the arguments of ``crop``. Courses call it, to cut an image and its mask alike."""
        (rows, columns), (height, width) = size_of(img), to_size("size", output_size)
        geometry.require_room(img, height, width)
        return _offset(rows - height), _offset(columns - width), height, width

    def _apply_image(self, img: Image) -> Image:
        if self.padding is not None:
            img = geometry.pad(img, self.padding, self.fill, self.padding_mode)
        if self.pad_if_needed:
            down, across = np.maximum(np.subtract(self.size, size_of(img)), 0).tolist()
            img = geometry.pad(img, (across, down), self.fill, self.padding_mode)
        return geometry.crop(img, *self._get_param(img, self.size))


class RandomResizedCrop(BaseTransform):
    """Cut a rectangle of random size and proportions from an image, and scale it to a given size.

    Args:
        size: ``(height, width)`` of the result, or one number for both.
        scale: The least and the greatest share of the image's area to cut.
        ratio: The least and the greatest width of the cut, divided by its height.
        interpolation: As in :api:`~minigrad.vision.transforms.resize`.
        keys: As in :api:`~minigrad.vision.transforms.BaseTransform`.

    Examples:
        >>> import numpy as np
        >>> from minigrad.vision import transforms as T
        >>> T.RandomResizedCrop(24)(np.ones((40, 60, 3))).shape
        (24, 24, 3)
    """

    def __init__(
        self,
        size: Size,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: str = "bilinear",
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.size, self.interpolation = to_size("size", size), to_interpolation(interpolation)
        self.scale, self.ratio = _bounds("scale", scale, 0), _bounds("ratio", ratio, 1e-6)

    def _rectangle(self, rows: int, columns: int) -> tuple[int, int, int, int]:
        for _ in range(10):
            area = _uniform(*self.scale) * rows * columns
            ratio = math.exp(_uniform(*map(math.log, self.ratio)))  # so 2 is as likely as 1/2
            height, width = round(math.sqrt(area / ratio)), round(math.sqrt(area * ratio))
            if 0 < height <= rows and 0 < width <= columns:
                return _offset(rows - height), _offset(columns - width), height, width
        # None fitted, so take the largest one in the middle whose proportions are allowed.
        height = min(rows, max(1, round(columns / self.ratio[0])))
        width = min(columns, max(1, round(rows * self.ratio[1])))
        return (rows - height) // 2, (columns - width) // 2, height, width

    def _apply_image(self, img: Image) -> Image:
        part = geometry.crop(img, *self._rectangle(*size_of(img)))
        return geometry.resize(part, self.size, self.interpolation)


class RandomRotation(BaseTransform):
    """Turn an image by a random angle, with :api:`~minigrad.vision.transforms.rotate`.

    Args:
        degrees: The least and the greatest angle, or one number for the most in either direction.
        interpolation: 'nearest', 'bilinear' or 'bicubic'.
        expand: Enlarge the result so that the corners are not cut off.
        center: The point ``(x, y)`` to turn about, if not the middle.
        fill: The colour where no pixel lands.
        keys: As in :api:`~minigrad.vision.transforms.BaseTransform`.

    Examples:
        >>> import numpy as np
        >>> from minigrad.vision import transforms as T
        >>> T.RandomRotation(15)(np.ones((28, 28), 'uint8')).shape
        (28, 28)
    """

    def __init__(
        self,
        degrees: Range,
        interpolation: str = "nearest",
        expand: bool = False,
        center: Sequence[float] | None = None,
        fill: Fill = 0,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.degrees = _around("degrees", degrees, 0, -math.inf)
        self.interpolation = validation.choice("interpolation", interpolation, *geometry.ROTATIONS)
        self.expand, self.center, self.fill = expand, center, fill

    def _apply_image(self, img: Image) -> Image:
        angle = _uniform(*self.degrees)
        return geometry.rotate(img, angle, self.interpolation, self.expand, self.center, self.fill)


class ColorJitter(BaseTransform):
    """Change brightness, contrast, saturation and hue by random amounts, in a random order.

    Args:
        brightness: The range of factors for :api:`~minigrad.vision.transforms.adjust_brightness`.
            One number ``v`` stands for ``(1 - v, 1 + v)``, but not below 0.
        contrast: The same for :api:`~minigrad.vision.transforms.adjust_contrast`.
        saturation: The same for :api:`~minigrad.vision.transforms.adjust_saturation`.
        hue: The range of the turn for :api:`~minigrad.vision.transforms.adjust_hue`. One number
            ``v``, up to 0.5, stands for ``(-v, v)``.
        keys: As in :api:`~minigrad.vision.transforms.BaseTransform`.

    Examples:
        >>> import numpy as np
        >>> from minigrad.vision import transforms as T
        >>> T.ColorJitter(0.4, 0.4, 0.4, 0.1)(np.ones((4, 5, 3), 'uint8')).shape
        (4, 5, 3)
    """

    def __init__(
        self,
        brightness: Range | None = 0,
        contrast: Range | None = 0,
        saturation: Range | None = 0,
        hue: Range | None = 0,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.brightness = _around("brightness", _or_zero(brightness), 1, 0)
        self.contrast = _around("contrast", _or_zero(contrast), 1, 0)
        self.saturation = _around("saturation", _or_zero(saturation), 1, 0)
        self.hue = _around("hue", _or_zero(hue), 0, -0.5, 0.5)

    def _apply_image(self, img: Image) -> Image:
        size_of(img)
        steps: list[tuple[Callable[[Image, float], Image], tuple[float, float], int]] = [
            (colour.adjust_brightness, self.brightness, 1),
            (colour.adjust_contrast, self.contrast, 1),
            (colour.adjust_saturation, self.saturation, 1),
            (colour.adjust_hue, self.hue, 0),
        ]
        steps = [step for step in steps if step[1] != (step[2], step[2])]
        while steps:
            adjust, bounds, _ = steps.pop(_offset(len(steps) - 1))
            img = adjust(img, _uniform(*bounds))
        return img


class BrightnessTransform(ColorJitter):
    """A :api:`~minigrad.vision.transforms.ColorJitter` of the brightness alone.

    Args:
        value: Its ``brightness``.
        keys: As in :api:`~minigrad.vision.transforms.BaseTransform`.

    Examples:
        >>> import numpy as np
        >>> from minigrad.vision import transforms as T
        >>> T.BrightnessTransform((2, 2))(np.array([[10, 20]], 'uint8'))
        array([[20, 40]], dtype=uint8)
    """

    def __init__(self, value: Range, keys: Keys = None) -> None:
        super().__init__(brightness=value, keys=keys)
        self.value = value


class ContrastTransform(ColorJitter):
    """A :api:`~minigrad.vision.transforms.ColorJitter` of the contrast alone.

    Args:
        value: Its ``contrast``.
        keys: As in :api:`~minigrad.vision.transforms.BaseTransform`.

    Examples:
        >>> import numpy as np
        >>> from minigrad.vision import transforms as T
        >>> T.ContrastTransform((0, 0))(np.array([[0.25, 0.75]]))
        array([[0.5, 0.5]])
    """

    def __init__(self, value: Range, keys: Keys = None) -> None:
        super().__init__(contrast=value, keys=keys)
        self.value = value


class SaturationTransform(ColorJitter):
    """A :api:`~minigrad.vision.transforms.ColorJitter` of the saturation alone.

    Args:
        value: Its ``saturation``.
        keys: As in :api:`~minigrad.vision.transforms.BaseTransform`.

    Examples:
        >>> import numpy as np
        >>> from minigrad.vision import transforms as T
        >>> T.SaturationTransform(0.4)(np.ones((4, 5, 3), 'uint8')).shape
        (4, 5, 3)
    """

    def __init__(self, value: Range, keys: Keys = None) -> None:
        super().__init__(saturation=value, keys=keys)
        self.value = value


class HueTransform(ColorJitter):
    """A :api:`~minigrad.vision.transforms.ColorJitter` of the hue alone.

    Args:
        value: Its ``hue``.
        keys: As in :api:`~minigrad.vision.transforms.BaseTransform`.

    Examples:
        >>> import numpy as np
        >>> from minigrad.vision import transforms as T
        >>> T.HueTransform((0.5, 0.5))(np.array([[[0, 255, 0]]], 'uint8'))
        array([[[255,   0, 255]]], dtype=uint8)
    """

    def __init__(self, value: Range, keys: Keys = None) -> None:
        super().__init__(hue=value, keys=keys)
        self.value = value

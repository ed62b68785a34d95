"""The base of all transforms, and those that do the same to an image every time."""

import inspect
import numbers
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from minigrad._base import validation
from minigrad.tensor import Tensor
from minigrad.vision.transforms import colour, geometry
from minigrad.vision.transforms._images import Image, size_of, to_size
from minigrad.vision.transforms.geometry import Fill, Size

Keys: TypeAlias = Sequence[str] | None


class Compose:
    """Apply several transforms, one after another.

    Args:
        transforms: Any functions of one argument, in order.

    Attributes:
        transforms (Sequence[Callable[[Any], Any]]): The same.

    Examples:
        >>> import numpy as np
        >>> from minigrad.vision import transforms as T
        >>> prepare = T.Compose([T.Resize(32), T.ToTensor(), T.Normalize([0.5], [0.5])])
        >>> prepare(np.zeros((28, 28), 'uint8')).shape
        [1, 32, 32]
    """

    def __init__(self, transforms: Sequence[Callable[[Any], Any]]) -> None:
        if not isinstance(transforms, Sequence):
            raise TypeError("Compose takes one list, as in Compose([Resize(32), ToTensor()])")
        for each in transforms:
            require_transform(each)
        self.transforms = transforms

    def __call__(self, data: Any) -> Any:
        for transform in self.transforms:
            data = transform(data)
        return data

    def __repr__(self) -> str:
        return f"Compose({list(self.transforms)})"


def require_transform(transform: object) -> None:
    """Catch a slip where it is made, and not at the first sample."""
    if isinstance(transform, type) and issubclass(transform, BaseTransform):
        raise TypeError(
            f"{transform.__name__} is a class; write {transform.__name__}() to make one"
        )
    if not callable(transform):
        raise TypeError(
            f"a transform is a function of an image, not a {type(transform).__name__}. "
            "Join several with Compose([...])."
        )


class BaseTransform:
    """The base of a transform of your own: write ``_apply_image``.

    It is called with an image, or with a tuple of an image and what belongs to it. Item ``i`` goes
    through the method ``_apply_`` + ``keys[i]``, and items beyond the keys pass unchanged. Before
    that, ``_get_params(inputs)`` may make choices for them all, which become ``self.params``.

    Args:
        keys: What the items are, such as ``('image', 'mask')``. None stands for ``('image',)``.

    Examples:
        >>> import numpy as np
        >>> from minigrad.vision import transforms as T
        >>> class Mirror(T.BaseTransform):
        ...     def _get_params(self, inputs):
        ...         return {'width': inputs[0].shape[1]}
        ...     def _apply_image(self, image):
        ...         return T.hflip(image)
        ...     def _apply_column(self, column):
        ...         return self.params['width'] - 1 - column
        >>> Mirror(keys=('image', 'column'))((np.array([[9, 0, 0]]), 0))
        (array([[0, 0, 9]]), 2)
    """

    keys: Sequence[str] = ("image",)
    params: Any = None

    def __init__(self, keys: Keys = None) -> None:
        if keys is None:
            return
        if isinstance(keys, str) or not isinstance(keys, Sequence):
            raise TypeError(f"keys must be a tuple such as ('image', 'mask'), not {keys!r}")
        for key in keys:
            if not hasattr(self, f"_apply_{key}"):
                raise NotImplementedError(
                    f"{type(self).__name__} cannot transform {key!r}; give it an _apply_{key}"
                )
        self.keys = keys

    def __call__(self, inputs: Any) -> Any:
        items = inputs if isinstance(inputs, tuple) else (inputs,)
        self.params = self._get_params(items)
        outputs = list(items)
        for i, key in enumerate(self.keys[: len(items)]):
            outputs[i] = getattr(self, f"_apply_{key}")(items[i])
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def __repr__(self) -> str:
        names = inspect.signature(type(self)).parameters
        shown = [f"{name}={vars(self)[name]!r}" for name in names if name in vars(self)]
        return f"{type(self).__name__}({', '.join(shown)})"

    def _get_params(self, inputs: tuple[Any, ...]) -> Any:
        return None

    def _apply_image(self, img: Image) -> Image:
        raise NotImplementedError(
            f"{type(self).__name__} needs an _apply_image that gives an image"
        )


class ToTensor(BaseTransform):
    """Make a tensor of an image, as :api:`~minigrad.vision.transforms.to_tensor` does.

    Args:
        data_format: The result's axes: 'CHW' or 'HWC'.
        keys: As in :api:`~minigrad.vision.transforms.BaseTransform`.

    Examples:
        >>> import numpy as np
        >>> from minigrad.vision import transforms as T
        >>> x = T.ToTensor()(np.full((4, 5, 3), 255, 'uint8'))
        >>> x.shape, x.max()
        ([3, 4, 5], Tensor(1.))
    """

    def __init__(self, data_format: str = "CHW", keys: Keys = None) -> None:
        super().__init__(keys)
        self.data_format = validation.choice("data_format", data_format, "CHW", "HWC")

    def _apply_image(self, img: Image) -> Image:
        return colour.to_tensor(img, self.data_format)


class Normalize(BaseTransform):
    """Shift and scale each channel, as :api:`~minigrad.vision.transforms.normalize` does.

    Args:
        mean: One value for each channel. As in Paddle, a bare number stands for three, and so
            makes three channels of a grey image: write ``[0.5]`` to keep one.
        std: The same for the standard deviation.
        data_format: Where the image's channels are: 'CHW' or 'HWC'.
        to_rgb: First reverse the channels of an array that is BGR.
        keys: As in :api:`~minigrad.vision.transforms.BaseTransform`.

    Examples:
        >>> import minigrad as mg
        >>> mg.vision.transforms.Normalize([0.5], [0.5])(mg.to_tensor([[[0.0, 0.5, 1.0]]]))
        Tensor([[[-1.,  0.,  1.]]])
    """

    def __init__(
        self,
        mean: float | Sequence[float] = 0.0,
        std: float | Sequence[float] = 1.0,
        data_format: str = "CHW",
        to_rgb: bool = False,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.mean: Any = [mean] * 3 if isinstance(mean, numbers.Real) else mean
        self.std: Any = [std] * 3 if isinstance(std, numbers.Real) else std
        self.data_format = validation.choice("data_format", data_format, "CHW", "HWC")
        self.to_rgb = to_rgb

    def _apply_image(self, img: Image) -> Image:
        return colour.normalize(img, self.mean, self.std, self.data_format, self.to_rgb)


class Transpose(BaseTransform):
    """Reorder an image's axes. A Pillow image becomes an array, and ``[H, W]`` gets a channel.

    Args:
        order: The old axis for each new one. The default takes ``[H, W, C]`` to ``[C, H, W]``.
        keys: As in :api:`~minigrad.vision.transforms.BaseTransform`.

    Examples:
        >>> import numpy as np
        >>> from minigrad.vision import transforms as T
        >>> T.Transpose()(np.zeros((4, 5))).shape
        (1, 4, 5)
    """

    def __init__(self, order: Sequence[int] = (2, 0, 1), keys: Keys = None) -> None:
        super().__init__(keys)
        self.order = order

    def _apply_image(self, img: Image) -> Image:
        if not isinstance(img, (Tensor, np.ndarray)):
            size_of(img)
            img = np.array(img)
        if isinstance(img, np.ndarray) and img.ndim == 2:
            img = img[..., None]
        if img.ndim != len(self.order):
            raise ValueError(
                f"the order {self.order} must name each axis of an image of shape {list(img.shape)}"
            )
        return img.transpose(self.order)


class Resize(BaseTransform):
    """Scale an image, as :api:`~minigrad.vision.transforms.resize` does.

    Args:
        size: ``(height, width)``; or one number for the shorter side, which keeps the proportions.
        interpolation: Such as 'nearest', 'bilinear' or 'bicubic'.
        keys: As in :api:`~minigrad.vision.transforms.BaseTransform`.

    Examples:
        >>> import numpy as np
        >>> from minigrad.vision import transforms as T
        >>> T.Resize(10)(np.zeros((20, 30, 3))).shape
        (10, 15, 3)
    """

    def __init__(self, size: Size, interpolation: str = "bilinear", keys: Keys = None) -> None:
        super().__init__(keys)
        to_size("size", size)
        self.size, self.interpolation = size, to_interpolation(interpolation)

    def _apply_image(self, img: Image) -> Image:
        return geometry.resize(img, self.size, self.interpolation)


def to_interpolation(interpolation: str) -> str:
    if isinstance(interpolation, int):
        raise TypeError(
            f"interpolation must be a name such as 'bilinear', not {interpolation}. "
            "Give a height and a width as one tuple, as in Resize((32, 48))."
        )
    return validation.choice("interpolation", interpolation, *geometry.INTERPOLATIONS)


class CenterCrop(BaseTransform):
    """Cut out the middle of an image, as :api:`~minigrad.vision.transforms.center_crop` does.

    Args:
        size: ``(height, width)``, or one number for both.
        keys: As in :api:`~minigrad.vision.transforms.BaseTransform`.

    Examples:
        >>> import numpy as np
        >>> from minigrad.vision import transforms as T
        >>> T.CenterCrop(1)(np.arange(9).reshape(3, 3))
        array([[4]])
    """

    def __init__(self, size: Size, keys: Keys = None) -> None:
        super().__init__(keys)
        self.size = to_size("size", size)

    def _apply_image(self, img: Image) -> Image:
        return geometry.center_crop(img, self.size)


class Pad(BaseTransform):
    """Put a border around an image, as :api:`~minigrad.vision.transforms.pad` does.

    Args:
        padding: The border's width: 1, 2 or 4 numbers.
        fill: The colour of a 'constant' border.
        padding_mode: 'constant', 'edge', 'reflect' or 'symmetric'.
        keys: As in :api:`~minigrad.vision.transforms.BaseTransform`.

    Examples:
        >>> import numpy as np
        >>> from minigrad.vision import transforms as T
        >>> T.Pad(2)(np.ones((28, 28))).shape
        (32, 32)
    """

    def __init__(
        self, padding: Size, fill: Fill = 0, padding_mode: str = "constant", keys: Keys = None
    ) -> None:
        super().__init__(keys)
        geometry.to_border(padding)
        self.padding, self.fill = padding, fill
        self.padding_mode = validation.choice("padding_mode", padding_mode, *geometry.PADDINGS)

    def _apply_image(self, img: Image) -> Image:
        return geometry.pad(img, self.padding, self.fill, self.padding_mode)


class Grayscale(BaseTransform):
    """Turn an image grey, as :api:`~minigrad.vision.transforms.to_grayscale` does.

    Args:
        num_output_channels: 1, or 3 that are equal.
        keys: As in :api:`~minigrad.vision.transforms.BaseTransform`.

    Examples:
        >>> import numpy as np
        >>> from minigrad.vision import transforms as T
        >>> T.Grayscale()(np.zeros((4, 5, 3), 'uint8')).shape
        (4, 5, 1)
    """

    def __init__(self, num_output_channels: int = 1, keys: Keys = None) -> None:
        super().__init__(keys)
        self.num_output_channels = colour.grey_channels(num_output_channels)

    def _apply_image(self, img: Image) -> Image:
        return colour.to_grayscale(img, self.num_output_channels)

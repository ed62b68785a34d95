"""Change an image's colours, or its values and their layout."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad import ops
from minigrad._base import validation
from minigrad.tensor import Tensor
from minigrad.vision.transforms._images import Image, is_pillow, like, planes, size_of

_MIDDLE_GREY = 74  # about which Paddle changes the contrast of an array of bytes


def to_tensor(pic: Image, data_format: str = "CHW") -> Tensor:
    """Make a tensor of an image. Bytes from 0 to 255 become float32 from 0 to 1.

    Args:
        pic: The image. One that is not uint8 keeps its dtype and values, and so does a tensor.
        data_format: The result's axes: 'CHW' or 'HWC'.

    Returns:
        ``[C, H, W]`` or ``[H, W, C]``. A grey image has one channel.

    Examples:
        >>> import numpy as np
        >>> from minigrad.vision import transforms as T
        >>> T.to_tensor(np.array([[0, 51, 255]], 'uint8'))
        Tensor([[[0. , 0.2, 1. ]]])
    """
    size_of(pic)
    channels_first = validation.choice("data_format", data_format, "CHW", "HWC") == "CHW"
    if isinstance(pic, Tensor):
        return pic if channels_first else pic.transpose([*range(pic.ndim - 3), -2, -1, -3])
    array = np.asarray(pic)
    if array.dtype == np.uint8:
        array = array / np.float32(255)
    elif array.dtype.kind != "f" and is_pillow(pic):  # of 1, 16 or 32 bits
        array = array.astype(np.float32 if pic.mode == "1" else np.int32)
    array = array[..., None] if array.ndim == 2 else array
    return Tensor(array.transpose(2, 0, 1) if channels_first else array)


def normalize(
    img: Image,
    mean: float | Sequence[float],
    std: float | Sequence[float],
    data_format: str = "CHW",
    to_rgb: bool = False,
) -> Image:
    """Shift and scale each channel: ``(img - mean) / std``.

    Args:
        img: The image. A Pillow image counts as an array ``[H, W, C]`` from 0 to 255.
        mean: One value for each channel, or one for all.
        std: The same for the standard deviation.
        data_format: Where the image's channels are: 'CHW' or 'HWC'.
        to_rgb: First reverse the channels of an array that is BGR. A tensor counts as RGB already.

    Returns:
        A tensor for a tensor, and else an array. Bytes become float32, and ``[H, W]`` becomes
        ``[1, H, W]``.

    Examples:
        >>> import numpy as np
        >>> from minigrad.vision import transforms as T
        >>> T.normalize(np.array([[0, 255]], 'uint8'), [127.5], [127.5])
        array([[[-1.,  1.]]], dtype=float32)
    """
    axis = -3 if validation.choice("data_format", data_format, "CHW", "HWC") == "CHW" else -1
    if isinstance(img, Tensor):
        size_of(img)
        img = planes(img)
    else:
        if not isinstance(img, np.ndarray):
            size_of(img)
            img = np.asarray(img, np.float32)
        img = img.reshape((1,) * (3 - img.ndim) + img.shape)
        img = np.flip(img, axis) if to_rgb else img
    dtype, shape = np.promote_types(img.dtype, np.float32), (-1, 1, 1) if axis == -3 else (-1,)
    shift, scale = np.asarray(mean, dtype).reshape(shape), np.asarray(std, dtype).reshape(shape)
    if len({len(shift), len(scale), img.shape[axis]} - {1}) > 1:
        raise ValueError(
            f"mean has {len(shift)} values and std {len(scale)}, but as {data_format!r} an image "
            f"of shape {list(img.shape)} has {img.shape[axis]} channels. Give one for each. If "
            "the channels come last, put ToTensor() or Transpose() first, or set data_format='HWC'."
        )
    if np.count_nonzero(scale) < len(scale):
        raise ValueError(f"std is a divisor, so none of it may be 0, but it is {std}")
    if len(shift) == len(scale) == 1:  # a tensor takes plain numbers much faster than arrays
        shift, scale = (x.item() if isinstance(img, Tensor) else x for x in (shift, scale))
    return (img - shift) / scale


def to_grayscale(img: Image, num_output_channels: int = 1) -> Image:
    """Turn an RGB image grey: 0.299 of its red, 0.587 of its green and 0.114 of its blue.

    Args:
        img: The image.
        num_output_channels: 1, or 3 that are equal.

    Returns:
        An image of the same kind and dtype. An array is ``[H, W, num_output_channels]``.

    Examples:
        >>> import numpy as np
        >>> from minigrad.vision import transforms as T
        >>> T.to_grayscale(np.array([[[255, 0, 0]]], 'uint8'))
        array([[[76]]], dtype=uint8)
    """
    size_of(img)
    count = grey_channels(num_output_channels)
    if is_pillow(img):
        return img.convert("L") if count == 1 else img.convert("L").convert("RGB")
    img = img[..., None] if img.ndim == 2 else img
    return like(img, _join([_grey(planes(img))] * count))


def grey_channels(count: int) -> int:
    if count not in (1, 3):
        raise ValueError(f"num_output_channels must be 1 or 3, not {count!r}")
    return int(count)


def adjust_brightness(img: Image, brightness_factor: float) -> Image:
    """Multiply an image's values, up to white.

    White is 255 for integers and 1 for a tensor of floats. For an array of floats it is 1 too,
    unless a value is above that.

    Args:
        img: The image.
        brightness_factor: 0 gives black, 1 the same image, and 2 one twice as bright.

    Returns:
        An image of the same kind, shape and dtype.

    Examples:
        >>> import numpy as np
        >>> from minigrad.vision import transforms as T
        >>> T.adjust_brightness(np.array([[10, 200]], 'uint8'), 2)
        array([[ 20, 255]], dtype=uint8)
    """
    size_of(img)
    factor = validation.number("brightness_factor", brightness_factor)
    if is_pillow(img):
        return _enhance("Brightness", img, factor)
    return _blend(img, planes(img), 0, factor)


def adjust_contrast(img: Image, contrast_factor: float) -> Image:
    """Move an image's values away from its mean grey, or towards it.

    For an array of uint8 that grey is always 74, as in Paddle.

    Args:
        img: The image.
        contrast_factor: 0 gives plain grey, 1 the same image, and 2 twice the contrast.

    Returns:
        An image of the same kind, shape and dtype.

    Examples:
        >>> import minigrad as mg
        >>> mg.vision.transforms.adjust_contrast(mg.to_tensor([[[0.4, 0.6]]]), 2)
        Tensor([[[0.3, 0.7]]])
    """
    size_of(img)
    factor = validation.number("contrast_factor", contrast_factor)
    if is_pillow(img):
        return _enhance("Contrast", img, factor)
    x = planes(img)
    if isinstance(img, np.ndarray) and img.dtype == np.uint8:
        return _blend(img, x, _MIDDLE_GREY, factor)
    return _blend(img, x, _grey(x).mean((-3, -2, -1))[..., None, None, None], factor)


def adjust_saturation(img: Image, saturation_factor: float) -> Image:
    """Move each pixel's colour away from its own grey, or towards it.

    Args:
        img: The image. An array counts as BGR, as in Paddle.
        saturation_factor: 0 gives a grey image, 1 the same image, and 2 stronger colours.

    Returns:
        An image of the same kind, shape and dtype.

    Examples:
        >>> import numpy as np
        >>> from minigrad.vision import transforms as T
        >>> T.adjust_saturation(np.array([[[0, 100, 0]]], 'uint8'), 0)
        array([[[58, 58, 58]]], dtype=uint8)
    """
    size_of(img)
    factor = validation.number("saturation_factor", saturation_factor)
    if is_pillow(img):
        return _enhance("Color", img, factor)
    x = planes(img)
    grey = _grey(x[2::-1] if isinstance(x, np.ndarray) and len(x) in (3, 4) else x)
    return _blend(img, x, _join([grey] * 3 + _split(x)[3:]) if x.shape[-3] > 1 else x, factor)


def adjust_hue(img: Image, hue_factor: float) -> Image:
    """Turn each pixel's colour round the colour wheel. A grey image stays as it is.

    Args:
        img: The image. An array counts as BGR, as in Paddle.
        hue_factor: The share of a whole turn, from -0.5 to 0.5. A third takes red to green.

    Returns:
        An image of the same kind, shape and dtype.

    Examples:
        >>> import minigrad as mg
        >>> red = mg.to_tensor([1.0, 0.0, 0.0]).reshape([3, 1, 1])
        >>> mg.vision.transforms.adjust_hue(red, 0.5).flatten()
        Tensor([0., 1., 1.])
    """
    size_of(img)
    turn = validation.number("hue_factor", hue_factor, -math.inf)
    if abs(turn) > 0.5:
        raise ValueError(f"hue_factor must be from -0.5 to 0.5, not {hue_factor}")
    if is_pillow(img):
        return _turn_pillow_hue(img, turn)
    channels = _split(planes(img))
    if len(channels) == 1:
        return img
    xp: Any = ops if isinstance(img, Tensor) else np
    r, g, b = channels[:3]
    high = xp.maximum(xp.maximum(r, g), b)
    spread = high - xp.minimum(xp.minimum(r, g), b)
    hue = xp.where(r == high, g - b, xp.where(g == high, b - r + 2 * spread, r - g + 4 * spread))
    # In sixths of a turn. To swap red and blue is to turn the other way.
    hue = hue / xp.where(spread == 0, spread + 1, spread) + (6 if xp is ops else -6) * turn
    turned = [high - spread * (2 - abs((hue + start) % 6 - 2)).clip(0, 1) for start in (5, 3, 1)]
    return like(img, _join(turned + channels[3:]))


def _turn_pillow_hue(img: Image, turn: float) -> Image:
    import PIL.Image

    if PIL.Image.getmodebase(img.mode) == "L":
        return img
    hue, *rest = img.convert("RGB").convert("HSV").split()
    hue = hue.point(((np.arange(256) + int(turn * 255)) % 256).tolist())
    result = PIL.Image.merge("HSV", [hue, *rest]).convert("RGB").convert(img.mode)
    if img.mode == "RGBA":
        result.putalpha(img.getchannel("A"))
    return result


def _enhance(what: str, img: Image, factor: float) -> Image:
    from PIL import ImageEnhance

    if img.mode in ("1", "P", "F") or img.mode.startswith("I"):
        raise ValueError(f"an image of mode {img.mode!r} needs img.convert('RGB') or 'L' first")
    return getattr(ImageEnhance, what)(img).enhance(factor)


def _split(x: Any) -> list[Any]:
    """Give the channels, each ``[..., 1, H, W]``. A fourth is the opacity."""
    if x.shape[-3] not in (1, 3, 4):
        raise ValueError(
            f"a grey or colour image has 1, 3 or 4 channels, not {x.shape[-3]}. "
            "See that an array is [H, W, C] and a tensor [C, H, W]."
        )
    return [x[..., i : i + 1, :, :] for i in range(x.shape[-3])]


def _join(channels: list[Any]) -> Any:
    return (ops.concat if isinstance(channels[0], Tensor) else np.concatenate)(channels, -3)


def _grey(x: Any) -> Any:
    if len(channels := _split(x)) == 1:
        return x
    red = 0.2989 if isinstance(x, Tensor) else 0.299  # Paddle's and OpenCV's
    return red * channels[0] + 0.587 * channels[1] + 0.114 * channels[2]


def _blend(img: Image, x: Any, start: Any, factor: float) -> Image:
    """Go from ``start`` to the image's planes ``x``, and beyond them for a factor above 1."""
    is_float = img.dtype.kind == "f"
    white = 1.0 if is_float and (isinstance(img, Tensor) or img.max() <= 1) else 255.0
    if img.dtype == np.uint16:
        white = 65535.0
    x = (start + (x - start) * factor).clip(0.0, white)
    return like(img, x if is_float else x // 1)

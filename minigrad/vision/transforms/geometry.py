"""Move an image's pixels: resize, crop, flip, pad and rotate."""

import math
import numbers
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from minigrad import ops
from minigrad._base import validation
from minigrad.nn.functional import adaptive_avg_pool2d
from minigrad.tensor import Tensor
from minigrad.vision.transforms._images import Image, is_pillow, like, planes, size_of, to_size
from minigrad.vision.transforms._resample import mix, resizing_taps, take, taps

Size: TypeAlias = int | Sequence[int]
Fill: TypeAlias = float | str | Sequence[float]

INTERPOLATIONS = ("nearest", "bilinear", "bicubic", "lanczos", "area", "box", "hamming")
ROTATIONS = INTERPOLATIONS[:3]
PADDINGS = ("constant", "edge", "reflect", "symmetric")


def resize(img: Image, size: Size, interpolation: str = "bilinear") -> Image:
    """Scale an image to another size.

    As in Paddle, a Pillow image is smoothed when it shrinks. An array or a tensor is sampled as
    OpenCV does it, with no smoothing unless the interpolation is 'area'. A byte may be rounded
    to 1 more or less than OpenCV's.

    Args:
        img: The image.
        size: ``(height, width)``; or one number for the shorter side, which keeps the proportions.
        interpolation: 'nearest', 'bilinear', 'bicubic', 'lanczos' or 'area'. A Pillow image also
            takes 'box', which is its name for 'area', and 'hamming'.

    Returns:
        An image of the same kind and dtype.

    Examples:
        >>> import numpy as np
        >>> from minigrad.vision import transforms as T
        >>> T.resize(np.array([[0, 100]], 'uint8'), 2)
        array([[  0,  25,  75, 100],
               [  0,  25,  75, 100]], dtype=uint8)
    """
    (old_height, old_width), (height, width) = size_of(img), to_size("size", size)
    if isinstance(size, numbers.Real) or np.ndim(size) == 0:
        shorter = min(old_height, old_width)
        height, width = height * old_height // shorter, width * old_width // shorter
    if is_pillow(img):
        return img.resize((width, height), _filter(interpolation, INTERPOLATIONS))
    validation.choice("interpolation", interpolation, *INTERPOLATIONS[:5])
    if isinstance(img, Tensor) and interpolation == "area":
        pooled = adaptive_avg_pool2d(planes(img).reshape([1, -1, *img.shape[-2:]]), (height, width))
        return like(img, pooled.reshape([*img.shape[:-2], height, width]))
    settings = interpolation, np.promote_types(img.dtype, "f4")
    shrinks = height <= old_height and width <= old_width
    rows = resizing_taps(old_height, height, *settings, shrinks)
    columns = resizing_taps(old_width, width, *settings, shrinks)
    if interpolation == "nearest":  # with no arithmetic, so that a mask's labels stay exact
        return _pick(img, rows[0][0], columns[0][0])
    return like(img, mix(mix(planes(img), *columns, -1), *rows, -2))


def crop(img: Image, top: int, left: int, height: int, width: int) -> Image:
    """Cut a rectangle out of an image.

    Where it reaches beyond the edge, a Pillow image gets black, and any other is cut short.

    Args:
        img: The image.
        top: The rectangle's first row.
        left: Its first column.
        height: Its number of rows.
        width: Its number of columns.

    Returns:
        An image of the same kind. That of an array or a tensor shares its memory.

    Examples:
        >>> import numpy as np
        >>> from minigrad.vision import transforms as T
        >>> T.crop(np.arange(9).reshape(3, 3), 1, 0, 2, 2)
        array([[3, 4],
               [6, 7]])
    """
    (rows, columns), (height, width) = size_of(img), to_size("height and width", (height, width))
    if is_pillow(img):
        return img.crop((left, top, left + width, top + height))
    if not (0 <= top < rows and 0 <= left < columns):
        raise ValueError(
            f"row {top} and column {left} lie outside an image of {rows} by {columns}; pad it first"
        )
    window = slice(top, top + height), slice(left, left + width)
    return img[(..., *window)] if isinstance(img, Tensor) else img[window]


def center_crop(img: Image, output_size: Size) -> Image:
    """Cut out the middle of an image.

    Args:
        img: The image.
        output_size: ``(height, width)``, or one number for both. It may exceed only a Pillow
            image, which gets a black border.

    Returns:
        An image of the same kind.

    Examples:
        >>> import numpy as np
        >>> from minigrad.vision import transforms as T
        >>> T.center_crop(np.arange(9).reshape(3, 3), (1, 3))
        array([[3, 4, 5]])
    """
    (rows, columns), (height, width) = size_of(img), to_size("output_size", output_size)
    if not is_pillow(img):
        require_room(img, height, width)
    return crop(img, round((rows - height) / 2), round((columns - width) / 2), height, width)


def require_room(img: Image, height: int, width: int) -> None:
    rows, columns = size_of(img)
    if height > rows or width > columns:
        raise ValueError(
            f"{height} by {width} pixels cannot be cut from an image of {rows} by {columns}. "
            "Resize or pad it first, and see that an array is [H, W, C] and a tensor [C, H, W]."
        )


def hflip(img: Image) -> Image:
    """Mirror an image from left to right.

    Args:
        img: The image.

    Returns:
        An image of the same kind and shape.

    Examples:
        >>> import numpy as np
        >>> from minigrad.vision import transforms as T
        >>> T.hflip(np.array([[1, 2, 3]]))
        array([[3, 2, 1]])
    """
    return _flip(img, 1)


def vflip(img: Image) -> Image:
    """Mirror an image from top to bottom.

    Args:
        img: The image.

    Returns:
        An image of the same kind and shape.

    Examples:
        >>> import numpy as np
        >>> from minigrad.vision import transforms as T
        >>> T.vflip(np.array([[1, 2], [3, 4]]))
        array([[3, 4],
               [1, 2]])
    """
    return _flip(img, 0)


def _flip(img: Image, axis: int) -> Image:
    size_of(img)
    if isinstance(img, Tensor):
        return ops.flip(img, axis - 2)
    if isinstance(img, np.ndarray):
        return np.flip(img, axis).copy()
    from PIL.Image import Transpose

    return img.transpose(Transpose.FLIP_LEFT_RIGHT if axis else Transpose.FLIP_TOP_BOTTOM)


def pad(img: Image, padding: Size, fill: Fill = 0, padding_mode: str = "constant") -> Image:
    """Put a border around an image.

    Args:
        img: The image.
        padding: The border's width: one number, ``(left and right, top and bottom)``, or
            ``(left, top, right, bottom)``.
        fill: The colour of a 'constant' border: one value for all channels, or one for each. For a
            Pillow image it may be a name, such as 'white'.
        padding_mode: 'constant'; 'edge', which repeats the outermost pixel; or 'reflect' and
            'symmetric', which mirror the image without and with that pixel.

    Returns:
        An image of the same kind and dtype.

    Examples:
        >>> import numpy as np
        >>> from minigrad.vision import transforms as T
        >>> T.pad(np.array([[1, 2, 3]]), (2, 0), padding_mode='reflect')
        array([[3, 2, 1, 2, 3, 2, 1]])
    """
    (height, width), (left, top, right, bottom) = size_of(img), to_border(padding)
    mode: Any = validation.choice("padding_mode", padding_mode, *PADDINGS)
    rows, columns = np.arange(-top, height + bottom), np.arange(-left, width + right)
    if mode != "constant":
        rows = np.pad(np.arange(height), (top, bottom), mode)
        columns = np.pad(np.arange(width), (left, right), mode)
        if not is_pillow(img):
            return _pick(img, rows, columns)
        import PIL.Image

        padded = PIL.Image.fromarray(_pick(np.asarray(img), rows, columns))
        canvas = img.crop((0, 0, *padded.size))  # it has the image's mode and palette
        canvas.frombytes(padded.tobytes())
        return canvas
    if is_pillow(img):
        from PIL import ImageOps

        return ImageOps.expand(img, (left, top, right, bottom), _pillow_colour(img, fill))
    if isinstance(img, Tensor):
        inside = np.outer((rows >= 0) & (rows < height), (columns >= 0) & (columns < width))
        border = Tensor(_colour(img, fill)[:, None, None], img.dtype, img.place)
        stretched = _pick(img, rows.clip(0, height - 1), columns.clip(0, width - 1))
        return ops.where(Tensor(inside, place=img.place), stretched, border)
    result = np.full((len(rows), len(columns), *img.shape[2:]), _colour(img, fill), img.dtype)
    result[top : top + height, left : left + width] = img
    return result


def to_border(padding: Size) -> list[int]:
    """Give the widths on the left, at the top, on the right and at the bottom."""
    given = padding.tolist() if isinstance(padding, np.ndarray) else padding
    widths = list(given) if isinstance(given, Sequence) else [given]
    if len(widths) not in (1, 2, 4):
        raise ValueError(f"padding must be 1, 2 or 4 numbers, not {padding!r}")
    return [validation.count("padding", each, 0) for each in widths] * (4 // len(widths))


def rotate(
    img: Image,
    angle: float,
    interpolation: str = "nearest",
    expand: bool = False,
    center: Sequence[float] | None = None,
    fill: Fill = 0,
) -> Image:
    """Turn an image anticlockwise.

    Args:
        img: The image.
        angle: In degrees.
        interpolation: 'nearest', 'bilinear' or 'bicubic'.
        expand: Enlarge the result so that the corners are not cut off.
        center: The point ``(x, y)`` to turn about, from the top left, if not half the width and
            the height. In an array it counts from the middle of the first pixel, as in OpenCV.
        fill: The colour where no pixel lands, as in :api:`~minigrad.vision.transforms.pad`.

    Returns:
        An image of the same kind and dtype.

    Examples:
        >>> import minigrad as mg
        >>> mg.vision.transforms.rotate(mg.to_tensor([[[1, 2], [3, 4]]]), 90)
        Tensor([[[2, 4],
                 [1, 3]]])
    """
    height, width = size_of(img)
    angle = validation.number("angle", angle, -math.inf)
    if center is not None and np.shape(center) != (2,):
        raise ValueError(f"center must be a point (x, y), or None, not {center!r}")
    if is_pillow(img):
        if img.mode == "RGBA" and isinstance(fill, int):
            fill = (fill,) * 3  # opaque, as in Paddle
        how, colour = _filter(interpolation, ROTATIONS), _pillow_colour(img, fill)
        point = None if center is None else tuple(center)
        return img.rotate(angle, how, expand, point, fillcolor=colour)
    validation.choice("interpolation", interpolation, *ROTATIONS)
    cos, sin = (round(f(math.radians(angle)), 15) for f in (math.cos, math.sin))
    back = np.array([[cos, -sin], [sin, cos]])  # from a point (x, y) of the result to its source
    old = new = np.array([[width], [height]])
    pivot = old / 2 if center is None else np.reshape(center, (2, 1))
    is_tensor = isinstance(img, Tensor)
    if expand:  # Paddle rounds a tensor's corners about its middle, and an array's about its origin
        corners = back @ (old * [[0, 1, 0, 1], [0, 0, 1, 1]] - pivot) + pivot - is_tensor * old / 2
        new = (np.ceil(corners.max(1)) - np.floor(corners.min(1))).astype(int)[:, None]
    pivot = pivot - 0.5 * is_tensor
    shape = int(new[1, 0]), int(new[0, 0])
    x, y = back @ (np.indices(shape)[::-1].reshape(2, -1) - (new - old) / 2 - pivot) + pivot
    (rows, down), (columns, across) = taps(y, interpolation), taps(x, interpolation)
    # A border of one pixel holds the fill, and whatever lies outside the image reads from it.
    rows, columns = rows.clip(-1, height) + 1, columns.clip(-1, width) + 1
    pixels = (rows[:, None] * (width + 2) + columns).reshape(-1, len(x))
    source = planes(pad(img, 1, fill))
    weights = (down[:, None] * across).reshape(pixels.shape).astype(source.dtype)
    result = mix(source.reshape([*source.shape[:-2], -1]), pixels, weights, -1)
    return like(img, result.reshape([*source.shape[:-2], *shape]))


def _pick(img: Image, rows: Any, columns: Any) -> Image:
    if isinstance(img, Tensor):
        return take(take(img, rows, -2), columns, -1)
    return img.take(rows, 0).take(columns, 1)


def _filter(interpolation: str, choices: Sequence[str]) -> Any:
    from PIL.Image import Resampling

    name = validation.choice("interpolation", interpolation, *choices)
    return Resampling["BOX" if name == "area" else name.upper()]


def _colour(img: Image, fill: Fill) -> Any:
    """Give a value for each channel."""
    if is_pillow(img):
        channels = len(img.getbands())
    else:
        channels = img.shape[-3] if isinstance(img, Tensor) else math.prod(img.shape[2:])
    values = np.ravel(fill)
    if values.dtype.kind not in "biuf" or len(values) not in (1, channels):
        raise ValueError(f"fill must be one number, or {channels} for the channels, not {fill!r}")
    if getattr(img, "dtype", None) == np.uint8:
        values = values.clip(0, 255)
    return np.resize(values, channels)


def _pillow_colour(img: Image, fill: Fill) -> Any:
    if isinstance(fill, str) or (img.mode in ("P", "RGBA") and np.size(fill) == 3):
        return fill if isinstance(fill, str) else tuple(np.ravel(fill).tolist())
    values = _colour(img, fill).astype(float if img.mode == "F" else int).tolist()
    return tuple(values) if len(values) > 1 else values[0]

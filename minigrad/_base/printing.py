"""Show an array as text, with settings that are apart from numpy's own."""

import functools
from typing import Any

import numpy as np

from minigrad._base import dtypes, validation

options: dict[str, Any] = {}  # those that set_printoptions was given; numpy's stand for the rest


def set_printoptions(
    precision: int | None = None,
    threshold: int | None = None,
    edgeitems: int | None = None,
    sci_mode: bool | None = None,
    linewidth: int | None = None,
) -> None:
    """Choose how tensors print. None leaves a setting as it is, and ndarrays are not affected.

    Args:
        precision: The most digits after the point.
        threshold: The most elements to show in full.
        edgeitems: How many to show at each end of an axis of a larger tensor.
        sci_mode: True always writes an exponent. False writes none for small numbers.
        linewidth: The most characters on a line.

    Examples:
        >>> import minigrad as mg
        >>> mg.set_printoptions(precision=2)
        >>> mg.to_tensor([3.14159, 2.71828])
        Tensor([3.14, 2.72])
    """
    names = "precision", "threshold", "edgeitems", "linewidth"
    counts = zip(names, (precision, threshold, edgeitems, linewidth), strict=True)
    new = {name: validation.count(name, n, low=0) for name, n in counts if n is not None}
    if sci_mode is not None:
        if sci_mode not in (True, False):
            raise TypeError(f"sci_mode must be True, False or None, not {sci_mode!r}")
        new["sci_mode"] = sci_mode
    options.update(new)


def describe(array: np.ndarray[Any, Any], place: str, stop_gradient: bool, name: str) -> str:
    """Show the values, and whatever else is unusual."""
    parts = [_values(array, prefix=f"{name}(")]
    if array.size == 0 and array.ndim > 1:
        parts.append(f"shape={list(array.shape)}")
    if array.dtype not in (dtypes.float32, dtypes.int64, dtypes.bool_):
        parts.append(f"dtype={array.dtype}")
    if place != "cpu":
        parts.append(f"place={place!r}")
    if not stop_gradient:
        parts.append("stop_gradient=False")
    return f"{name}({', '.join(parts)})"


def _values(array: np.ndarray[Any, Any], prefix: str) -> str:
    given = dict(options)
    width, scientific = given.pop("linewidth", None), given.pop("sci_mode", None)
    if scientific:
        digits = given.get("precision", 8)
        write = functools.partial(np.format_float_scientific, precision=digits, unique=False)
        given["formatter"] = {"float_kind": write}
    elif scientific is not None:
        given["suppress_small"] = True
    return np.array2string(array, width, separator=", ", prefix=prefix, **given)

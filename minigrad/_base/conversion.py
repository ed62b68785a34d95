"""Read Python data as an array, and show an array as text."""

from typing import Any

import numpy as np

from minigrad._base import dtypes
from minigrad._base.dtypes import DTypeLike


def to_array(data: Any, dtype: DTypeLike | None) -> np.ndarray[Any, Any]:
    """Copy numbers, nested lists or an ndarray into a new array of a supported dtype."""
    try:
        array = np.array(data, order="C")
    except ValueError as error:
        if "inhomogeneous" not in str(error):
            raise
        raise ValueError(
            "the lists are ragged: all rows of a tensor have one length. Pad the shorter ones."
        ) from None
    if array.dtype.kind not in "biuf":
        found = {"U": "strings", "S": "bytes", "c": "complex numbers"}.get(array.dtype.kind)
        raise TypeError(f"a tensor holds real numbers, not {found or type(data).__name__}")
    if dtype is None:
        first = data
        while isinstance(first, (list, tuple)) and first:
            first = first[0]
        if hasattr(first, "dtype"):  # so that [a float32, 0.0] stays float32
            dtype = first.dtype if first.dtype.kind == array.dtype.kind == "f" else array.dtype
        elif array.dtype.kind != "f":
            dtype = "bool" if array.dtype.kind == "b" else "int64"
    result = array.astype(dtypes.to_dtype(dtype), copy=False)
    narrowed = result is not array and array.dtype.kind in "iu" and result.dtype.kind in "iu"
    if narrowed and (lost := array[result != array]).size:
        raise ValueError(f"{lost[0]} does not fit in {result.dtype}; choose a wider dtype")
    return result


def describe(array: np.ndarray[Any, Any], place: str, stop_gradient: bool, name: str) -> str:
    """Show the values, and whatever else is unusual."""
    parts = [np.array2string(array, separator=", ", prefix=f"{name}(")]
    if array.size == 0 and array.ndim > 1:
        parts.append(f"shape={list(array.shape)}")
    if array.dtype not in (dtypes.float32, dtypes.int64, dtypes.bool_):
        parts.append(f"dtype={array.dtype}")
    if place != "cpu":
        parts.append(f"place={place!r}")
    if not stop_gradient:
        parts.append("stop_gradient=False")
    return f"{name}({', '.join(parts)})"


class Shape(list[int]):
    """A list of sizes that also equals the same tuple."""

    def __eq__(self, other: object) -> bool:
        return list.__eq__(self, list(other) if isinstance(other, tuple) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __getitem__(self, index: Any) -> Any:
        sizes = super().__getitem__(index)
        return Shape(sizes) if isinstance(index, slice) else sizes


class Size(int):
    """A count of elements, which explains itself when it is called as in PyTorch."""

    def __call__(self, axis: int | None = None) -> None:
        wanted = "x.shape" if axis is None else f"x.shape[{axis}]"
        raise TypeError(f"x.size is the number of elements; in minigrad, use {wanted}")

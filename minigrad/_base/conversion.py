"""Read Python data as an array."""

import sys
from collections import deque
from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np

from minigrad._base import dtypes
from minigrad._base.dtypes import DType, DTypeLike
from minigrad_kernels import portable
from minigrad_kernels.arrays import Array, to_host

T = TypeVar("T")


def to_array(data: Any, dtype: DTypeLike | None) -> np.ndarray[Any, Any]:
    """Copy numbers, nested lists or an ndarray into a new array of a supported dtype."""
    try:
        array: np.ndarray[Any, Any] = np.array(data, order="C", subok=True)
    except ValueError as error:
        if "inhomogeneous" not in str(error):
            raise
        raise ValueError(
            "the lists are ragged: all rows of a tensor have one length. Pad the shorter ones."
        ) from None
    _refuse_masks([data, array])
    array = np.asarray(array)
    if array.dtype.kind not in "biuf":
        found = {"U": "strings", "S": "bytes", "c": "complex numbers"}.get(array.dtype.kind)
        raise TypeError(f"a tensor holds real numbers, not {found or _misfit(array, data)}")
    if dtype is None:
        first = data
        while isinstance(first, (list, tuple)) and first:
            first = first[0]
        if hasattr(first, "dtype"):  # so that [a float32, 0.0] stays float32
            dtype = first.dtype if first.dtype.kind == array.dtype.kind == "f" else array.dtype
        elif array.dtype.kind != "f":
            dtype = "bool" if array.dtype.kind == "b" else "int64"
    dtype = dtypes.to_dtype(dtype)
    if dtype.kind in "iu":  # to ask for integers is to round towards 0, but not to wrap round
        array = exactly(np.trunc(array, out=array) if array.dtype.kind == "f" else array, dtype)
    return array.astype(dtype, copy=False)


def _misfit(array: np.ndarray[Any, Any], data: Any) -> str:
    """Name the first element that is no number, or else the kind of the whole."""
    for x in array.flat:
        if isinstance(x, int) and x.bit_length() > 63:
            return "integers of more than 64 bits"
        if not isinstance(x, (int, float, np.number, np.bool_)):
            return type(x).__name__
    return f"this {type(data).__name__} of dtype {array.dtype}; convert it with astype()"


def exactly(array: Array, dtype: DType) -> Array:
    """Change an array's dtype, if that changes no value. Only a float may be rounded."""
    if dtype.kind == "f" or np.can_cast(array.dtype, dtype):
        return array.astype(dtype, copy=False)
    with np.errstate(invalid="ignore"):
        result = portable.cast(array, dtype)
    if (lost := result != array).any():
        value = to_host(array)[to_host(lost) if array.ndim else True][0]
        raise ValueError(f"{value} does not fit in {dtype}; choose a dtype that can hold it")
    return result


def find(data: Any, kind: type[T]) -> Iterator[T]:
    """Go through the things of one kind in nested lists, without a step for each plain number."""
    if isinstance(data, kind):
        yield data
    elif isinstance(data, (list, tuple, deque)) and not set(map(type, data)) <= {float, int, bool}:
        for item in data:
            yield from find(item, kind)


def _refuse_masks(data: Any) -> None:
    ma = sys.modules.get("numpy.ma")  # if nobody has imported it, there are no masked arrays
    if ma and any(map(ma.is_masked, find(data, ma.MaskedArray))):
        raise TypeError(
            "a tensor has no mask, so the masked elements would count. Choose a value for them, "
            "with array.filled(value)."
        )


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

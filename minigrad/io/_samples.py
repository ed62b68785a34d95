"""Find the one dtype in which samples of several types keep their values."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad._base import dtypes
from minigrad._base.conversion import to_array
from minigrad._base.dtypes import DType
from minigrad.tensor import Tensor

_PYTHON = {bool: dtypes.bool_, int: dtypes.int64, float: None}  # None is the default dtype


def unify(samples: Any) -> tuple[Any, DType | None]:
    """Return the samples as arrays or nested lists, and a dtype that their order does not affect.

    The widest float wins. An integer that it would round is refused.
    """
    found: set[DType] = set()
    rows = _listed(samples, found)
    if not found or any(each.kind not in "biuf" for each in found):
        return rows, None  # Tensor says what is wrong with them
    if len(found) == 1:
        return rows, found.pop()
    floats = [each for each in found if each.kind == "f"]
    dtype = np.result_type(*floats or found)
    if not floats and dtype.kind == "f":  # numpy's answer for uint64 with int64
        dtype = dtypes.int64
    return _cast(rows, dtype), dtype


def _listed(data: Any, found: set[DType]) -> Any:
    """Turn every kind of sequence into a list, where masks are looked for, and note each dtype."""
    if isinstance(data, (Tensor, np.ndarray, np.generic)):
        found.add(data.dtype)
        return data
    if isinstance(data, Sequence) and not isinstance(data, (str, bytes, bytearray)):
        if (kinds := set(map(type, data))) <= _PYTHON.keys():
            found.update(dtypes.to_dtype(_PYTHON[kind]) for kind in kinds)
            return list(data)
        return [_listed(item, found) for item in data]
    array = np.asanyarray(data)  # which keeps a mask
    if array.dtype.kind in "iuf" and not hasattr(data, "dtype"):  # as to_tensor reads it
        found.add(dtypes.to_dtype(None if array.dtype.kind == "f" else "int64"))
    else:
        found.add(array.dtype)
    return array if array.dtype.kind in "biuf" else data


def _cast(data: Any, dtype: DType) -> Any:
    if isinstance(data, list):
        return [_cast(item, dtype) for item in data]
    if isinstance(data, float) and dtype.kind == "f":
        return data
    cast = data.to(dtype) if isinstance(data, Tensor) else to_array(data, dtype)
    if isinstance(data, Tensor) and data.dtype.kind == "f":
        return cast
    before, after = np.asarray(data), np.asarray(cast)
    if before.dtype.kind in "iu":
        with np.errstate(invalid="ignore"):  # the largest integers round up, out of their range
            lost = (after.astype(before.dtype) != before) | (
                after >= np.iinfo(before.dtype).max + 1
            )
        if lost.any():
            raise ValueError(
                f"some samples are {dtype}, which cannot hold another's integer {before[lost][0]}. "
                "Give all the samples one dtype."
            )
    return cast

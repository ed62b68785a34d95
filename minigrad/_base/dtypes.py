"""The eight element types, and the default one."""

from typing import Any, TypeAlias

import numpy as np

DType: TypeAlias = np.dtype[Any]
DTypeLike: TypeAlias = str | DType | type

float32, float64 = np.dtype("float32"), np.dtype("float64")
int32, int64, uint8 = np.dtype("int32"), np.dtype("int64"), np.dtype("uint8")
int8, int16 = np.dtype("int8"), np.dtype("int16")
bool_ = np.dtype("bool")
SUPPORTED = (float32, float64, int8, int16, int32, int64, uint8, bool_)

_default: DType = float32


def to_dtype(dtype: DTypeLike | None) -> DType:
    """Read any spelling of a dtype. None stands for the default one."""
    if dtype is None:
        return _default
    if isinstance(dtype, bool):  # x.sum(0, True)
        raise TypeError(f"{dtype} is no dtype; pass it by name, as in keepdim={dtype}")
    if isinstance(dtype, int):  # zeros(2, 3)
        raise TypeError(f"{dtype} is no dtype; give a shape as one list, such as [2, 3]")
    try:
        return SUPPORTED[SUPPORTED.index(np.dtype(dtype).newbyteorder("="))]
    except (TypeError, ValueError):
        names = ", ".join(map(str, SUPPORTED))
        raise TypeError(f"dtype {dtype!s} is not supported; use one of {names}") from None


def set_default_dtype(d: DTypeLike) -> None:
    """Choose the dtype of Python floats, new parameters, ``zeros``, ``randn`` and the like.

    It starts as float32. float64 is slower, and exact enough to check a gradient.

    Args:
        d: 'float32' or 'float64'.

    Examples:
        >>> import minigrad as mg
        >>> mg.set_default_dtype('float64')
        >>> mg.to_tensor(0.5)
        Tensor(0.5, dtype=float64)
    """
    global _default
    if to_dtype(d).kind != "f":
        raise TypeError(f"the default dtype must be float32 or float64, not {to_dtype(d)}")
    _default = to_dtype(d)


def get_default_dtype() -> str:
    """Name the dtype that floats get when none is asked for.

    Returns:
        'float32' or 'float64'.

    Examples:
        >>> import minigrad as mg
        >>> mg.get_default_dtype()
        'float32'
    """
    return _default.name

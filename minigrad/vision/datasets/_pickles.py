"""Read a pickle of plain values and integer arrays, with no way for it to run code.

Not even numpy's own constructors are called, since with an object dtype they take bytes for
pointers. Stand-ins gather their arguments, and the array is made from those.
"""

import pickle
from typing import IO, Any

import numpy as np


class _DType:
    def __init__(self, code: str | bytes, *flags: object) -> None:
        self.dtype = np.dtype(_text(code))

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(_text(state[1]))


class _Array:
    def __init__(self, *unused: object) -> None:
        self.values = np.empty(0)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, dtype, is_fortran, data = state
        self.values = _integers(data, dtype, shape, "F" if is_fortran else "C")


def _text(value: str | bytes) -> Any:
    return value.decode("ascii") if isinstance(value, bytes) else str(value)


def _integers(data: bytes, dtype: _DType, shape: tuple[int, ...], order: Any) -> Any:
    if dtype.dtype.kind not in "iu":
        raise pickle.UnpicklingError(f"it holds an array of {dtype.dtype}, not of integers")
    return np.frombuffer(data, dtype.dtype).reshape(shape, order=order)


def _from_buffer(data: bytes, dtype: _DType, shape: tuple[int, ...], order: str) -> _Array:
    array = _Array()
    array.values = _integers(data, dtype, shape, order)
    return array


_STAND_INS = {
    "numpy.dtype": _DType,
    "numpy.ndarray": _Array,
    "numpy.core.multiarray._reconstruct": _Array,
    "numpy.core.multiarray.scalar": lambda dtype, data: int(_integers(data, dtype, (), "C")),
    "numpy.core.numeric._frombuffer": _from_buffer,
    "_codecs.encode": lambda text, codec: str(text).encode("latin-1"),  # bytes, before protocol 3
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if stand_in := _STAND_INS.get(f"{module.replace('._core.', '.core.')}.{name}"):
            return stand_in
        raise pickle.UnpicklingError(f"it would run {module}.{name}, which is not allowed")


def read_dict(file: IO[bytes]) -> dict[str, Any]:
    """Read a pickled dict, from Python 2 or 3. Its keys become strings."""
    entries = _Unpickler(file, encoding="bytes").load().items()
    return {_text(key): x.values if isinstance(x, _Array) else x for key, x in entries}

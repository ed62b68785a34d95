"""A strict stand-in for a CuPy array, kept in host memory.

Where CuPy differs from numpy, this follows CuPy: host arrays are refused as operands, a reduction
gives a 0-d array, an index array that is out of range wraps round, and nothing warns of overflow.
``departures`` has the values that differ.
"""

import functools
from collections import Counter
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from minigrad_kernels.sim import departures, surface

# How often data went "to_device" and "to_host". On a GPU, each "to_host" waits for all queued work.
transfers: Counter[str] = Counter()

_COMPARISONS = {"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"}


class DeviceArray(NDArrayOperatorsMixin):
    """An array on 'sim'. ``base`` is the array that owns its memory, or None if it does itself."""

    __slots__ = ("__weakref__", "_host", "base")
    __array_priority__ = 100

    def __init__(self, host: np.ndarray[Any, Any], base: "DeviceArray | None" = None) -> None:
        self._host = host
        self.base = base

    def __getattr__(self, name: str) -> Any:
        if name in surface.ATTRIBUTES:
            return getattr(self._host, name)
        if name in surface.METHODS:
            return functools.partial(self._method, name)
        raise AttributeError(_unlisted(f"array.{name}"))

    @property
    def flags(self) -> SimpleNamespace:
        return SimpleNamespace(**{flag: getattr(self._host.flags, flag) for flag in surface.FLAGS})

    @property
    def data(self) -> SimpleNamespace:
        return SimpleNamespace(ptr=self._host.ctypes.data)

    @property
    def T(self) -> Any:
        return self.transpose()

    # Reading a value.

    def get(self) -> np.ndarray[Any, Any]:
        transfers["to_host"] += 1
        return self._host.copy()

    def item(self) -> Any:
        return self.get().item()

    def tolist(self) -> Any:
        return self.get().tolist()

    def __bool__(self) -> bool:
        return bool(self.get())

    def __int__(self) -> int:
        return int(self.get())

    def __float__(self) -> float:
        return float(self.get())

    def __repr__(self) -> str:
        return repr(self.get())

    def __format__(self, spec: str) -> str:
        return format(self.get(), spec)

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("an array on 'sim' never turns into a numpy array by itself: call .get()")

    def __reduce__(self) -> tuple[Any, ...]:
        return asarray, (self.get(),)

    def __copy__(self) -> Any:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Any:
        return self.copy()

    # Indexing.

    def __len__(self) -> int:
        return len(self._host)

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        return _wrap(self._host[_host_index(index, self.shape)], [self])

    def __setitem__(self, index: Any, value: Any) -> None:
        if not isinstance(value, DeviceArray) and np.ndim(value) > 0:
            _refuse(value)
        with np.errstate(all="ignore"):
            if isinstance(value, DeviceArray):
                departures.assign(self._host, _host_index(index, self.shape), value._host)
            else:
                self._host[_host_index(index, self.shape)] = value

    # Computing: numpy calls these two in place of np.exp(a), np.sum(a) and the rest.

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        name = ufunc.__name__
        if ufunc is np.add and method == "at":
            if not isinstance(args[1], DeviceArray | np.ndarray | int):
                raise TypeError("CuPy's np.add.at takes one index array: use arrays.add_at")
            return add_at(*args)
        if name not in surface.UFUNCS or method != "__call__":
            raise TypeError(_unlisted(f"np.{name}.{method}".removesuffix(".__call__")))
        _check_call(f"np.{name}", (ufunc.nin, " ".join(surface.UFUNC_KEYWORDS)), args, kwargs)
        if name in _COMPARISONS:  # numpy turns a scalar on the left into a 0-d array
            args = tuple(a.item() if type(a) is np.ndarray and a.ndim == 0 else a for a in args)
        for operand in args:
            if not isinstance(operand, DeviceArray | int | float | np.generic):
                _refuse(operand)
            if isinstance(operand, int) and not -(2**63) <= operand < 2**64:
                raise OverflowError(f"a GPU takes integers of 64 bits at most, not {operand}")
        return _call(departures.FUNCTIONS.get(name, ufunc), args, {"order": "C", **kwargs})

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        name = function.__name__
        if name not in surface.FUNCTIONS:
            raise TypeError(_unlisted(f"np.{name}"))
        _check_call(f"np.{name}", surface.FUNCTIONS[name], args, kwargs)
        first = args[0] if name in ("concatenate", "stack") else args[:1]
        for operand in first:
            if not isinstance(operand, DeviceArray):
                _refuse(operand)
        if name.endswith("_like") and kwargs.get("shape") in ((), []) and self.ndim:
            raise TypeError(f"CuPy's {name} ignores shape=(): ask for shape=(1,) and reshape")
        if name == "take_along_axis":
            axis = args[2] if len(args) > 2 else kwargs["axis"]
            wrapped = _unwrap(args[1], []) % max(args[0].shape[axis], 1)
            args = (args[0], DeviceArray(wrapped), *args[2:])
        if name == "nonzero":
            transfers["to_host"] += 1  # the host must learn the size of the result
        result = _call(departures.FUNCTIONS.get(name, function), args, kwargs)
        if name == "empty_like":
            departures.spoil(result._host)
        return result

    def _add_at(self, index: Any, values: Any) -> None:
        if self.dtype.name not in surface.ADD_AT_DTYPES:
            raise TypeError(_unlisted(f"add_at on {self.dtype}"))
        with np.errstate(all="ignore"):
            departures.add_at(self._host, _host_index(index, self.shape), _unwrap(values, []))

    def _method(self, name: str, *args: Any, **kwargs: Any) -> Any:
        _check_call(f"array.{name}", surface.METHODS[name], args, kwargs)
        method = departures.METHODS.get(name) or getattr(np.ndarray, name)
        return _call(method, (self, *args), kwargs)


def asarray(host: Any) -> DeviceArray:
    """Copy a numpy array to 'sim'."""
    if isinstance(host, DeviceArray):
        return host
    transfers["to_device"] += 1
    return DeviceArray(np.array(host, order="K"))


def empty(shape: Any, dtype: Any) -> DeviceArray:
    """Make an array on 'sim' whose values are yet to be set."""
    return DeviceArray(departures.spoil(np.empty(shape, dtype)))


def add_at(array: Any, index: Any, values: Any) -> None:
    """Do ``array[index] += values``, adding as often as an element is picked."""
    if not isinstance(array, DeviceArray):
        _refuse(array)
    array._add_at(index, values)


def _call(function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    """Let numpy do the work on the arrays inside."""
    given: list[DeviceArray] = []
    args = _unwrap(args, given)
    kwargs = {key: _unwrap(value, given) for key, value in kwargs.items()}
    with np.errstate(all="ignore"):
        return _wrap(function(*args, **kwargs), given)


def _unwrap(value: Any, given: list[DeviceArray]) -> Any:
    if isinstance(value, DeviceArray):
        given.append(value)
        return value._host
    if isinstance(value, np.ndarray):
        _refuse(value)
    if isinstance(value, list | tuple):
        items = [_unwrap(item, given) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return value


def _wrap(result: Any, given: list[DeviceArray]) -> Any:
    if isinstance(result, tuple):
        return tuple(_wrap(item, given) for item in result)
    if not isinstance(result, np.ndarray | np.generic):
        return result
    host = np.asarray(result)
    for array in given:
        if host is array._host:
            return array
    for array in given:
        if _owner(host) is _owner(array._host):
            return DeviceArray(host, array if array.base is None else array.base)
    return DeviceArray(host if host.base is None else host.copy())


def _owner(host: np.ndarray[Any, Any]) -> Any:
    return host if host.base is None else host.base


def _host_index(index: Any, shape: tuple[int, ...]) -> tuple[Any, ...]:
    """Turn an index into one that makes numpy do what CuPy does. Host arrays are allowed here."""
    parts = [_index_part(part) for part in (index if isinstance(index, tuple) else (index,))]
    if not any(part is Ellipsis for part in parts):
        parts.append(Ellipsis)  # a single element is a 0-d view, not a number
    widths = [_axes_taken(part) for part in parts]
    axis = 0
    for position, (part, width) in enumerate(zip(parts, widths, strict=True)):
        if isinstance(part, np.ndarray) and part.dtype.kind == "b":
            transfers["to_host"] += 1  # the host must learn how many are true
        elif isinstance(part, np.ndarray) and part.dtype.kind in "iu" and axis < len(shape):
            parts[position] = np.asarray(part.astype(np.int64) % max(shape[axis], 1))
        axis += max(len(shape) - sum(widths), 0) if part is Ellipsis else width
    return tuple(parts)


def _index_part(part: Any) -> Any:
    if isinstance(part, list | tuple):
        return np.array(part) if part else np.zeros(0, np.int64)
    return part._host if isinstance(part, DeviceArray) else part


def _axes_taken(part: Any) -> int:
    if part is None or part is Ellipsis or isinstance(part, bool | np.bool_):
        return 0
    return part.ndim if isinstance(part, np.ndarray) and part.dtype.kind == "b" else 1


def _check_call(name: str, allowed: tuple[int, str], args: Any, kwargs: dict[str, Any]) -> None:
    positions, keywords = allowed
    if len(args) > positions:
        raise TypeError(_unlisted(f"{name} with {len(args)} positional arguments"))
    for keyword in kwargs:
        if keyword not in keywords.split():
            raise TypeError(_unlisted(f"{name}({keyword}=...)"))


def _unlisted(what: str) -> str:
    return f"{what} is not available on 'sim'. {surface.__name__} lists what is."


def _refuse(operand: object) -> NoReturn:
    raise TypeError(
        f"expected an array on 'sim', but got a {type(operand).__name__} on 'cpu'. "
        "A GPU cannot read the host's memory: move both operands to one device."
    )

"""Note the calls that the tests make on 'sim' arrays, so that the real CuPy can be given them."""

import os
import pickle
import types
from typing import NamedTuple

import numpy as np

from minigrad_kernels.sim import DeviceArray


class Outline(NamedTuple):
    """A device array without its values."""

    shape: tuple
    strides: tuple
    dtype: str
    is_view: bool


def outline(value, kind=DeviceArray):
    """Replace each device array, however nested, by its outline."""
    if isinstance(value, kind):
        return Outline(value.shape, value.strides, value.dtype.name, value.base is not None)
    if isinstance(value, dict):
        return {key: outline(item, kind) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [outline(item, kind) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return value


def _kind(value):
    """Keep of an argument only what could change the path that CuPy takes."""
    if isinstance(value, Outline):
        return value.dtype, min(len(value.shape), 3), 0 in value.shape
    if isinstance(value, np.ndarray):
        return "host", value.dtype.name, value.ndim
    if isinstance(value, dict):
        return tuple((key, _kind(item)) for key, item in value.items())
    if isinstance(value, list | tuple):
        return type(value), *map(_kind, value[:4])
    return type(value) if isinstance(value, int | float | np.generic | slice) else repr(value)


def record(folder):
    """From now on, save one example of each kind of call that succeeds, with its result."""
    path, seen = folder.resolve() / f"{os.getpid()}.calls", set()

    def watch(method, describe):
        original = getattr(DeviceArray, method)

        def watched(self, *args, **kwargs):
            result = original(self, *args, **kwargs)
            call = outline(describe(self, *args, **kwargs))
            key = call[0], _kind(call[1:])
            if key not in seen:
                seen.add(key)
                with path.open("ab") as file:
                    pickle.dump((*call, outline(result)), file)
            return result

        # It stands in the simulator's module, or to_static would take it for the user's code.
        home = globals() | {"__name__": DeviceArray.__module__}
        method_there = types.FunctionType(watched.__code__, home, closure=watched.__closure__)
        setattr(DeviceArray, method, method_there)

    watch("__array_ufunc__", lambda _, f, how, *a, **k: (f"np.{f.__name__}.{how}", a, k))
    watch("__array_function__", lambda _, f, kinds, a, k: (f"np.{f.__name__}", a, k))
    watch("_method", lambda self, name, *a, **k: (name, (self, *a), k))
    watch("_add_at", lambda *a: ("add_at", a, {}))
    watch("__getitem__", lambda *a: ("__getitem__", a, {}))
    watch("__setitem__", lambda *a: ("__setitem__", a, {}))


def read(folder):
    """Give one (name, args, kwargs, result) of each kind."""
    calls = {}
    for path in sorted(folder.glob("*.calls")):
        with path.open("rb") as file:
            while file.peek(1):
                call = pickle.load(file)
                calls[call[0], _kind(call[1:3])] = call
    return list(calls.values())

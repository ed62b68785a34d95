"""Split a call's arguments into arrays, which are inputs, and the rest, which picks the trace."""

import itertools
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from minigrad._base.conversion import Shape
from minigrad._base.dtypes import DTypeLike
from minigrad.autograd.observer import graph_break
from minigrad.device import to_place
from minigrad.ops.storage import from_numpy
from minigrad.tensor import Tensor

_ARRAY = object()  # marks the place of an input in an outline


def flatten(nest: Any, arrays: list[Any], kinds: Any = (Tensor, np.ndarray)) -> Any:
    """Move the arrays out of nested lists, tuples and dicts, and return an outline of the rest."""
    if isinstance(nest, kinds):
        arrays.append(nest)
        return _ARRAY
    if type(nest) is dict:
        if not nest:  # as the keyword arguments mostly are
            return dict, [], []
        keys = [(type(key), key) for key in nest]
        return dict, keys, [flatten(x, arrays, kinds) for x in nest.values()]
    if _is_sequence(nest):
        return type(nest), None, [flatten(x, arrays, kinds) for x in nest]
    # The type tells 1 from True, and the text tells 0.0 from -0.0.
    return type(nest), repr(nest) if isinstance(nest, float) else None, _Same(nest)


def unflatten(outline: Any, arrays: Iterator[Any]) -> Any:
    """Undo ``flatten``."""
    if outline is _ARRAY:
        return next(arrays)
    kind, keys, content = outline
    if isinstance(content, _Same):
        return content.thing
    items = [unflatten(x, arrays) for x in content]
    if kind is dict:
        return {key: x for (_, key), x in zip(keys, items, strict=True)}
    return kind(items) if kind in (list, tuple, Shape) else kind(*items)


def plain_values(outline: Any) -> Iterator[Any]:
    """Go through what ``flatten`` left in an outline."""
    if outline is not _ARRAY:
        content = outline[2]
        if isinstance(content, _Same):
            yield content.thing
        else:
            for x in content:
                yield from plain_values(x)


def items_of(nest: Any) -> list[Any]:
    """List what a list, tuple or dict holds, if ``flatten`` would look inside it."""
    if type(nest) is dict:
        return list(nest.values())
    return list(nest) if _is_sequence(nest) else []


def _is_sequence(nest: Any) -> bool:
    return type(nest) in (list, tuple, Shape) or (
        isinstance(nest, tuple) and hasattr(nest, "_fields")
    )


def counterparts(original: Any, copy: Any) -> Iterator[tuple[Any, Any]]:
    """Pair each part of a nest with the same part of its copy."""
    yield original, copy
    for pair in zip(items_of(original), items_of(copy), strict=True):
        yield from counterparts(*pair)


def objects_in(nest: Any) -> Iterator[Any]:
    """Go through the containers and ndarrays in a nest: a key tells nothing of their identity."""
    for x in items_of(nest):
        if type(x) in (dict, np.ndarray) or _is_sequence(x):
            yield x
            yield from objects_in(x)


def substitute(nest: Any, lent: dict[int, Any]) -> Any:
    """Put what ``lent`` has for each id in its place. Only what holds such a thing is copied."""
    if id(nest) not in lent:
        before = items_of(nest)
        items = [substitute(x, lent) for x in before]
        if all(map(operator.is_, items, before)):
            return nest
        kind = type(nest)
        if kind is dict:
            lent[id(nest)] = dict(zip(nest, items, strict=True))
        else:
            lent[id(nest)] = kind(items) if kind in (list, tuple) else kind(*items)
    return lent[id(nest)]


def name_arrays(parameters: list[str], args: Any, kwargs: dict[str, Any]) -> list[str]:
    """Name each array after the parameter that it came in, for the generated code."""
    names: list[str] = []
    positional = zip(itertools.chain(parameters, itertools.repeat("x")), args, strict=False)
    for name, argument in (*positional, *kwargs.items()):
        arrays: list[Any] = []
        flatten(argument, arrays)
        names += [name] * len(arrays)
    return names


class _Same:
    """Compares plain values by value, and objects, which may change, by identity."""

    __slots__ = ("thing",)

    def __init__(self, thing: Any) -> None:
        self.thing = thing

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _Same):
            return False
        plain = isinstance(self.thing, (int, float, str, range, np.generic, np.dtype))
        return self.thing is other.thing or (plain and bool(self.thing == other.thing))


def describe(x: Any) -> tuple[Any, ...]:
    """Give all that a trace may know about an input."""
    if isinstance(x, Tensor):
        return type(x), x._data.shape, x._data.dtype, type(x._data), x._edge is None
    return type(x), x.shape, x.dtype


def _by_numpy(method: Callable[..., Any]) -> Callable[..., Any]:
    def call(self: "StandIn", *args: Any, **kwargs: Any) -> Any:
        return method(self._give_up(), *args, **kwargs)

    return call


class StandIn(NDArrayOperatorsMixin):
    """An ndarray argument, while it is traced.

    Turning it into a tensor is a step of the program. Anything else is done by numpy, out of the
    tracer's sight, so the tracer is told.
    """

    def __init__(self, array: np.ndarray[Any, Any]) -> None:
        self._array = array
        self.shape, self.dtype = array.shape, array.dtype
        self.ndim, self.size = array.ndim, array.size

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # so that isinstance(x, np.ndarray) says what it does eagerly
        return np.ndarray

    def _as_tensor(self, dtype: DTypeLike | None, place: str | None) -> Any:
        return from_numpy(self, dtype=dtype, place=to_place(place))

    def _give_up(self) -> Any:
        graph_break("using numpy on an ndarray argument (call to_tensor on it first)")
        return self._array

    def __len__(self) -> int:
        return len(self._array)

    def __getattr__(self, name: str) -> Any:
        if not hasattr(np.ndarray, name) or name.startswith("__"):
            raise AttributeError(name)
        return getattr(self._give_up(), name)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **kwargs: Any) -> Any:
        found: list[Any] = []
        outline = flatten((inputs, kwargs), found, StandIn)
        inputs, kwargs = unflatten(outline, (x._give_up() for x in found))
        return getattr(ufunc, method)(*inputs, **kwargs)

    __array__, __iter__, __repr__ = _by_numpy(np.array), _by_numpy(iter), _by_numpy(repr)
    __bool__, __int__, __float__ = _by_numpy(bool), _by_numpy(int), _by_numpy(float)
    __getitem__ = _by_numpy(np.ndarray.__getitem__)
    __setitem__ = _by_numpy(np.ndarray.__setitem__)
    __index__ = _by_numpy(np.ndarray.__index__)


StandIn.__name__ = "ndarray"  # for type(x).__name__

"""Remember what a page's objects hold, and later put it back into the very same objects.

Nothing is rebuilt, so views still share their memory and an optimizer still has its layer's
weights. What cannot be put back, such as a half-used generator, is refused. The page then runs its
examples again, which is slower and just as right.
"""

import abc
import collections
import decimal
import fractions
import functools
import gc
import io
import itertools
import pathlib
import random
import re
import sys
import threading
import types
import weakref
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, NoReturn

import numpy as np

OBJECT_LIMIT = 200_000
BYTE_LIMIT = 2**27  # in arrays


class _Value(NamedTuple):
    """A copy that is ours alone, and so need not be walked into."""

    it: Any


_IMMUTABLE_TYPE = 1 << 8  # a flag that no class written in Python has
_EMPTY = object()
_CONSTANTS = (
    _Value,
    *(type(None), type(...), int, float, complex, str, bytes, range, types.CodeType, re.Pattern),
    *(np.generic, np.dtype, np.ufunc, decimal.Decimal, fractions.Fraction, pathlib.PurePath),
    *(types.GetSetDescriptorType, types.MemberDescriptorType, types.MethodDescriptorType),
    *(types.WrapperDescriptorType, types.GenericAlias, types.UnionType, type(threading.Lock())),
    *(type(vars(abc.ABC)["_abc_impl"]), type(_Value.it)),
)
_FROZEN: tuple[type, ...] = (  # they hold other objects, and always the same ones
    *(tuple, frozenset, slice, property, staticmethod, classmethod, functools.partial),
    *(types.MethodType, types.BuiltinMethodType, types.MappingProxyType, BaseException),
    *(type({}.keys()), type({}.values()), type({}.items()), zip, map, filter),
)


class Unsaveable(Exception):
    """Something cannot be remembered, or cannot be put back."""


class _Part(NamedTuple):
    """One part of an object's state. ``read`` gives a list of whatever that part now holds."""

    read: Callable[[Any], list[Any]]
    write: Callable[[Any, list[Any]], object]


class Objects:
    """All that ``roots`` lead to, short of ``outside`` and of libraries' modules and classes.

    An array that has not changed since ``previous`` shares its copy.
    """

    def __init__(
        self, roots: Iterable[Any], outside: Iterable[Any] = (), previous: "Objects | None" = None
    ) -> None:
        self.reached = {id(each): each for each in outside}
        self._size = 0
        self._states: list[tuple[Any, _Part, list[Any]]] = []
        self._arrays: dict[int, tuple[Any, bytes]] = {}
        waiting = list(roots)
        while waiting:
            thing = waiting.pop()
            kind: Any = type(thing)
            if _is_constant(kind) or id(thing) in self.reached or (parts := _parts(thing)) is None:
                continue
            self.reached[id(thing)] = thing
            for part in parts:
                self._states.append((thing, part, held := part.read(thing)))
                waiting += held
            if isinstance(thing, np.ndarray) and _base(thing) is None:
                self._copy(thing, previous)
            if len(self.reached) > OBJECT_LIMIT:
                raise Unsaveable(f"there are more than {OBJECT_LIMIT:,} objects")

    def restore(self) -> None:
        """Undo every change since."""
        for thing, part, held in self._states:
            now = part.read(thing)
            if len(now) != len(held) or any(a is not b for a, b in zip(now, held, strict=True)):
                part.write(thing, held)
        for array, data in self._arrays.values():
            if array.tobytes() != data:
                array[...] = np.frombuffer(data, array.dtype).reshape(array.shape)

    def copies(self) -> Iterable[bytes]:
        """The arrays' bytes."""
        return (data for _, data in self._arrays.values())

    def _copy(self, array: Any, previous: "Objects | None") -> None:
        self._size += array.nbytes
        if array.dtype.hasobject or self._size > BYTE_LIMIT:
            raise Unsaveable(f"arrays hold objects, or more than {BYTE_LIMIT:,} bytes")
        data = array.tobytes()
        _, before = previous._arrays.get(id(array), (None, data)) if previous else (None, data)
        self._arrays[id(array)] = array, before if before == data else data


@functools.lru_cache(maxsize=1024)
def _is_constant(kind: type) -> bool:
    return issubclass(kind, _CONSTANTS) and not _is_the_pages(kind)


def _parts(thing: Any) -> list[_Part] | None:
    """What there is to remember of an object, or None if it is a library's."""
    kind: Any = type(thing)
    if issubclass(kind, type):
        return [_CLASS] if _is_the_pages(thing) else None
    if issubclass(kind, types.ModuleType):
        return [_ATTRIBUTES] if thing.__name__ == "__main__" else None
    if (parts := _parts_of(kind)) is not None:
        return parts
    if _is_a_librarys_function(thing) or (issubclass(kind, io.IOBase) and thing.closed):
        return None
    if kind.__module__.startswith("numba") and hasattr(thing, "overloads"):
        return [_NUMBA]
    raise Unsaveable(f"a {kind.__name__} cannot be put back as it was")


@functools.lru_cache(maxsize=1024)
def _parts_of(kind: type) -> list[_Part] | None:
    """An instance is what its classes in Python add, on top of one that is written in C."""
    native = next(filter(_is_native, kind.__mro__))
    if native in _NATIVE:
        parts = list(_NATIVE[native])
    elif issubclass(native, _FROZEN):
        parts = [_fixed(gc.get_referents)]
    elif issubclass(native, np.random.BitGenerator):
        parts = [_by_value(lambda bits: bits.state, lambda bits, old: setattr(bits, "state", old))]
    elif issubclass(native, _CONSTANTS):
        parts = []
    else:
        return None
    for base in kind.__mro__[: kind.__mro__.index(native)]:
        slots = [each for each in vars(base).values() if type(each) is types.MemberDescriptorType]
        parts += [_fields(slots)] if slots else []
    if kind.__dictoffset__:  # first, since reading it may be what makes the dictionary
        parts.insert(0, _ATTRIBUTES)
    return [*parts, _fixed(lambda thing: [type(thing)])] if _is_the_pages(kind) else parts


def _is_native(kind: type) -> bool:
    if kind.__flags__ & _IMMUTABLE_TYPE or kind.__base__ is None:
        return True
    has_grown = kind.__basicsize__ > kind.__base__.__basicsize__
    return has_grown and not {"__slots__", "__dict__", "__weakref__"} & vars(kind).keys()


def _is_the_pages(kind: type) -> bool:
    return kind.__module__ == "__main__"


def _is_a_librarys_function(thing: Any) -> bool:
    """Such as ``np.sum``, or a kernel of minigrad's: neither is a plain function."""
    module = getattr(thing, "__module__", None) if callable(thing) else None
    if module in (None, "__main__"):
        return False
    return getattr(sys.modules.get(module), getattr(thing, "__name__", ""), None) is thing


def _base(array: Any) -> Any:
    """The array that owns this one's memory, if there is one."""
    bases = array.base, getattr(array.base, "base", None)  # as_strided puts a stand-in between
    return next((base for base in bases if isinstance(base, np.ndarray)), None)


def _refuse(thing: Any, held: list[Any]) -> NoReturn:
    raise Unsaveable(f"a {type(thing).__name__} has changed for good")


def _fixed(read: Callable[[Any], list[Any]]) -> _Part:
    return _Part(read, _refuse)


def _by_value(read: Callable[[Any], Any], write: Callable[[Any, Any], object]) -> _Part:
    """For a state that is made anew at each reading."""
    return _Part(lambda thing: [_Value(read(thing))], lambda thing, held: write(thing, held[0].it))


def _unchanged(read: Callable[[Any], Any]) -> _Part:
    """For a value that cannot be written back, such as how far an iterator has gone."""
    return _by_value(read, lambda thing, old: read(thing) == old or _refuse(thing, []))


def _fields(fields: list[Any]) -> _Part:
    """Slots, and others that are read and written by descriptors."""

    def get(thing: Any, field: Any) -> Any:
        try:
            return field.__get__(thing)
        except (AttributeError, ValueError):
            return _EMPTY

    def write(thing: Any, held: list[Any]) -> None:
        for field, value in zip(fields, held, strict=True):
            if value is not get(thing, field):
                field.__delete__(thing) if value is _EMPTY else field.__set__(thing, value)

    return _Part(lambda thing: [get(thing, field) for field in fields], write)


def _items(kind: Any, add: str) -> _Part:
    """A container is read and written by its native methods, whatever a subclass overrides."""

    def write(thing: Any, held: list[Any]) -> None:
        kind.clear(thing)
        getattr(kind, add)(thing, held)

    return _Part(lambda thing: list(kind.__iter__(thing)), write)


def _entries(kind: Any) -> _Part:
    def write(thing: Any, held: list[Any]) -> None:
        kind.clear(thing)
        for key, value in zip(held[::2], held[1::2], strict=True):
            kind.__setitem__(thing, key, value)

    return _Part(lambda thing: [each for pair in kind.items(thing) for each in pair], write)


def put_back_attributes(owner: Any, before: dict[str, Any], names: Iterable[str]) -> None:
    """Set or delete these attributes of a class or a module, where they are not as ``before``."""
    for name in list(names):
        if name not in before:
            delattr(owner, name)
        elif vars(owner).get(name, _EMPTY) is not before[name]:
            setattr(owner, name, before[name])


def _write_class(kind: type, held: list[Any]) -> None:
    before = dict(zip(held[1::2], held[2::2], strict=True))
    put_back_attributes(kind, before, before.keys() | vars(kind).keys())


def _write_layout(array: Any, layout: tuple[Any, ...]) -> None:
    if layout[:-1] != (array.shape, array.strides, array.dtype):
        _refuse(array, [])
    array.flags.writeable = layout[-1]


_ATTRIBUTES = _Part(
    lambda thing: [object.__getattribute__(thing, "__dict__")],
    lambda thing, held: object.__setattr__(thing, "__dict__", held[0]),
)
_CLASS = _Part(
    lambda kind: [
        kind.__bases__,
        *(each for pair in vars(kind).items() for each in pair),
    ],
    _write_class,
)
_NUMBA = _fixed(lambda function: [function.py_func, len(function.overloads)])
_FUNCTION = [vars(types.FunctionType)[f"__{name}__"] for name in ("defaults", "kwdefaults", "code")]
_ITERATOR = [_fixed(gc.get_referents), _unchanged(lambda iterator: iterator.__reduce__()[2:])]
_NATIVE: dict[type, list[_Part]] = {
    object: [],
    types.SimpleNamespace: [],
    list: [_items(list, "extend")],
    set: [_items(set, "update")],
    bytearray: [_items(bytearray, "extend")],
    collections.deque: [_items(collections.deque, "extend")],
    dict: [_entries(dict)],
    collections.OrderedDict: [_entries(collections.OrderedDict)],
    collections.defaultdict: [_entries(dict), _fixed(lambda table: [table.default_factory])],
    types.FunctionType: [_fields(_FUNCTION), _fixed(lambda function: [function.__closure__])],
    types.CellType: [_fields([vars(types.CellType)["cell_contents"]])],
    weakref.ref: [_fixed(lambda reference: [weakref.ref.__call__(reference)])],
    type(iter([])): _ITERATOR,
    type(iter(())): _ITERATOR,
    itertools.count: [_unchanged(repr)],
    np.ndarray: [
        _fixed(lambda array: [_base(array)]),
        _by_value(lambda a: (a.shape, a.strides, a.dtype, a.flags.writeable), _write_layout),
    ],
    np.random.Generator: [_fixed(lambda generator: [generator.bit_generator])],
    np.random.RandomState: [_by_value(lambda r: r.get_state(), lambda r, old: r.set_state(old))],
    random.Random.__mro__[1]: [_by_value(lambda r: r.getstate(), lambda r, old: r.setstate(old))],
}

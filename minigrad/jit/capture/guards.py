"""Notice when something outside its arguments, on which a trace may depend, has changed.

That is a layer's mode or attributes, a hook, a global, or a variable of an enclosing function.
"""

import dis
import functools
import io
import itertools
import operator
import pickle
import random
import re
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from minigrad.nn.layer import Layer
from minigrad.optimizer.lr import LRScheduler
from minigrad.tensor import Tensor

MOST_ITEMS = 256  # to check a longer list or dict on every call would cost too much
MOST_BYTES = 1 << 16  # and so would a bigger ndarray
DEEPEST = 4  # how many attributes or items deep to look, besides sublayers

_OURS = {"minigrad", "minigrad_kernels"}
_LIBRARIES = {*_OURS, "numpy", *sys.stdlib_module_names}


class Guards:
    """A list of places, each with the object that was found there."""

    def __init__(self) -> None:
        self.names: dict[int, str] = {}  # what the user calls each tensor, by its id
        self._readers: list[Callable[[], Any]] = []
        self._found: list[Any] = []
        self._labels: list[str] = []  # empty for a length, which a call may change: a log can grow
        self._seen: set[int] = set()
        # Of a class or a module, only the attributes that some code mentions are watched.
        self._namespaces: list[Mapping[str, Any]] = []
        self._mentioned = {"forward", "construct", "__call__"}
        self._variables: set[str] = set()
        self._unwatchable: list[tuple[str, str]] = []  # names, each with what to tell the user
        self._generators: list[tuple[Callable[[], Any], bytes]] = []  # with their first states
        self._add_generator(random.getstate)
        self._add_generator(np.random.get_state)

    def holds(self) -> bool:
        """Tell whether every place still holds the same object."""
        try:
            return all(map(operator.is_, map(operator.call, self._readers), self._found))
        except (AttributeError, LookupError, ValueError):  # the place itself is gone
            return False

    def changed(self) -> str | None:
        """Name a variable or attribute that holds something else now."""
        places = zip(self._labels, self._readers, self._found, strict=True)
        return next((label for label, *place in places if label and not _is_there(*place)), None)

    def side_effect(self) -> str | None:
        """Describe something that the traced call did or read, and that its ops would miss."""
        if any(pickle.dumps(state()) != before for state, before in self._generators):
            return "random numbers from numpy or Python (use minigrad's, or pass them in)"
        for name, what in self._unwatchable:
            last = name.rstrip(".0123456789").rpartition(".")[2]  # of "data.images.0", "images"
            if not {last, name.rpartition(".")[2]}.isdisjoint(self._mentioned | self._variables):
                return what
        changed = self.changed()
        return changed and f"a change to {changed} (make it outside)"

    def settle(self) -> None:
        """Stop watching what the traced call changed by itself."""
        steady = list(map(_is_there, self._readers, self._found))
        self._readers = list(itertools.compress(self._readers, steady))
        self._found = list(itertools.compress(self._found, steady))
        self._labels = list(itertools.compress(self._labels, steady))

    def add_tensor(self, x: Tensor) -> None:
        """Watch a tensor's identity, not its values: those are read afresh on every call."""
        self._place(functools.partial(getattr, x, "_data"))
        self._place(functools.partial(getattr, x, "_source"))
        if x._edge:
            self._place(x._edge[0].hooks_on(x._edge[1]).__len__)

    def add_variable(self, thing: Any, name: str, depth: int = 0) -> None:
        """Watch something that the function is given or names, and so surely uses."""
        self._variables.add(name)
        self.add(thing, name, depth)

    def add(self, thing: Any, name: str = "", depth: int = 0) -> None:
        """Watch whatever can be reached from a thing by name."""
        if isinstance(thing, Tensor):
            self.names.setdefault(id(thing), name)
            return
        if id(thing) in self._seen or (depth > DEEPEST and not isinstance(thing, Layer)):
            return
        self._seen.add(id(thing))
        match thing:
            case MethodType():
                self.add(thing.__self__, name, depth)
                self.add(thing.__func__, name, depth)
            case staticmethod() | classmethod():
                self.add(thing.__func__, name, depth)
            case property():
                self.add(thing.fget, name, depth)
            case functools.partial():
                self.add((thing.func, thing.args, thing.keywords), name, depth)
            case FunctionType():
                self._add_function(thing, depth)
            case list() | dict() | set() | deque() if len(thing) > MOST_ITEMS:
                what = f"{name}, which has over {MOST_ITEMS} items (pass in what is needed of it)"
                self._unwatchable.append((name, what))
            case list() | tuple() | dict() | deque() if len(thing) <= MOST_ITEMS:
                self._add_items(thing, name, depth + 1)
            case set():
                self._place(functools.partial(operator.eq, thing, thing.copy()), name)
            case Iterator() if not isinstance(thing, io.IOBase):
                self._unwatchable.append((name, f"the iterator {name} (pass its items in)"))
            case np.ndarray():
                self._add_array(thing, name)
            case np.random.Generator() | np.random.RandomState():
                self._add_generator(lambda: thing)
            case random.Random() if not isinstance(thing, random.SystemRandom):
                self._add_generator(thing.getstate)
            case type() | ModuleType():
                self._add_namespaces(getattr(thing, "__mro__", [thing]))
            case Layer():
                self._place(thing._pre_hooks.__len__)
                self._place(thing._post_hooks.__len__)
                self._add_items(vars(thing), name, 0, skip="_watched")
                self.add(type(thing))
            case _ if isinstance(thing, LRScheduler) or _package(type(thing)) not in _OURS:
                self._add_object(thing, name, depth + 1)

    def _add_items(self, items: Any, name: str, depth: int, skip: str | None = None) -> None:
        length = len(items)
        # Places are compared by identity, and only small integers are always the same object.
        self._place(items.__len__ if length <= 256 else lambda: len(items) == length)
        for key in list(items) if isinstance(items, dict) else range(length):
            if key != skip:
                path = f"{name}.{key}".lstrip(".")
                self.add(self._item(items, key, path), path, depth)

    def _add_object(self, thing: Any, name: str, depth: int) -> None:
        if hasattr(thing, "__dict__"):
            self._add_items(vars(thing), name, depth)
        if _package(type(thing)) not in _LIBRARIES:
            self.add(type(thing))
            for slot in getattr(thing, "__slots__", ()):
                path = f"{name}.{slot}".lstrip(".")
                self.add(self._place(functools.partial(getattr, thing, slot), path), path, depth)

    def _add_array(self, array: np.ndarray[Any, Any], name: str) -> None:
        """A tensor made from an ndarray is a copy, so the values are watched too."""
        if array.nbytes <= MOST_BYTES:
            before = array.tobytes()
            self._place(lambda: array.tobytes() == before, name)
        else:
            what = f"the big ndarray {name} (make it a tensor or an argument)"
            self._unwatchable.append((name, what))

    def _add_generator(self, state: Callable[[], Any]) -> None:
        self._generators.append((state, pickle.dumps(state())))

    def _add_function(self, function: FunctionType, depth: int) -> None:
        if _package(function) in _LIBRARIES:
            self.add(getattr(function, "__wrapped__", None), "", depth)
            return
        instructions = list(_instructions(function.__code__))
        for name in dict.fromkeys(i.argval for i in instructions if i.opname == "LOAD_GLOBAL"):
            if name in function.__globals__:
                self.add_variable(self._item(function.__globals__, name, name), name, depth + 1)
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        for name, cell in cells:
            found = self._place(functools.partial(getattr, cell, "cell_contents"), name)
            self.add_variable(found, name, depth + 1)
        for default in (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()):
            self.add_variable(default, "default", depth + 1)
        if vars(function):
            self._add_items(vars(function), function.__name__, depth + 1)
        attributes = {  # a string may be the name of one, as in getattr(config, "rate")
            i.argval
            for i in instructions
            if isinstance(i.argval, str) and re.search("_ATTR|_METHOD|_CONST", i.opname)
        }
        new, self._mentioned = attributes - self._mentioned, attributes | self._mentioned
        self._add_attributes(list(self._namespaces), new)

    def _add_namespaces(self, owners: Iterable[Any]) -> None:
        new = [vars(owner) for owner in owners if _package(owner) not in _LIBRARIES]
        self._namespaces += new
        self._add_attributes(new, self._mentioned)

    def _add_attributes(self, namespaces: list[Mapping[str, Any]], names: set[str]) -> None:
        for namespace in namespaces:
            for name in sorted(names & namespace.keys()):
                self.add(self._item(namespace, name, name), name, 1)

    def _item(self, items: Any, key: Any, label: str) -> Any:
        return self._place(functools.partial(operator.getitem, items, key), label)

    def _place(self, read: Callable[[], Any], label: str = "") -> Any:
        try:
            found = read()
        except (AttributeError, ValueError):  # a variable that has no value yet
            return None
        self._readers.append(read)
        self._found.append(found)
        self._labels.append(label)
        return found


def _package(thing: Any) -> str:
    module = thing.__name__ if isinstance(thing, ModuleType) else thing.__module__
    return str(module).partition(".")[0]


def _is_there(read: Callable[[], Any], found: Any) -> bool:
    try:
        return read() is found
    except (AttributeError, LookupError, ValueError):
        return False


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Go through some code, and through the functions that it defines."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)

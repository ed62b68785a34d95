"""Guards: checks, made before each call, that what a trace has read is still the same."""

import functools
import itertools
import operator
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

from minigrad.jit.capture.arguments import objects_in
from minigrad.tensor import Tensor

Line: TypeAlias = tuple[str, int]  # a file, and a line in it

MISSING: Any = object()  # what a guard finds where there is no such key, attribute or variable


class Guard(NamedTuple):
    """A place, and the object that the trace found there."""

    read: Callable[[], Any]
    found: Any
    name: str
    line: Line
    fillable: bool  # the place is empty, or is a whole dict, as a cache is

    def holds(self) -> bool:
        """Tell whether the place has that object still, or an equal number or string."""
        now = self.read()
        plain = type(now) is type(self.found) and type(now) in (int, float, str)
        return now is self.found or (plain and repr(now) == repr(self.found))


class Guards:
    """All that one trace assumes, beyond its key."""

    def __init__(self) -> None:
        self.line: Line = ("", 0)  # the user's line for which guards are being added
        self.tensors: dict[int, str] = {}  # the name of each tensor from outside, by its id
        self.inspected: list[str] = []  # what the code asks of tensors, and the key does not tell
        # The containers and ndarrays from outside, by id, if `is` may compare an argument to them.
        self.compared: dict[int, Any] | None = None
        self._guards: dict[Hashable, Guard] = {}
        self._absent: dict[int, tuple[Mapping[Any, Any], set[Any]]] = {}
        # By the function that reads them: its arguments for each guard, and what it must return.
        self._batches: dict[Callable[..., Any], tuple[list[Any], list[Any]]] = {}
        self._arguments: list[Any] = []

    def add(self, place: Hashable, read: Callable[[], Any], name: str, of: Any = None) -> Any:
        """Guard a place, which may be all ``of`` a container, and give what it holds now."""
        found = read()
        if place not in self._guards:
            fillable = found is MISSING or found is None or type(of) is dict
            self._guards[place] = Guard(read, found, name, self.line, fillable)
        return found

    def add_key(self, mapping: Mapping[Any, Any], key: Any, name: str) -> Any:
        """Guard one entry of a dict, or its absence."""
        place = id(mapping), "key", key
        if place not in self._guards and key not in mapping:
            self._absent.setdefault(id(mapping), (mapping, set()))[1].add(key)
        return self.add(place, functools.partial(type(mapping).get, mapping, key, MISSING), name)

    def add_attribute(self, owner: Any, attribute: str, name: str) -> Any:
        """Guard an attribute that can be read without running any Python."""
        read = functools.partial(getattr, owner, attribute, MISSING)
        return self.add((id(owner), "attribute", attribute), read, name)

    def add_length(self, container: Any, name: str) -> None:
        """Guard the number of items."""
        length = len(container)
        small = length <= 256  # only such integers are always the same object
        read = functools.partial(len, container) if small else lambda: len(container) == length
        self.add((id(container), "length"), read, name, container)

    def add_items(self, owner: Any, items: Callable[[], Iterable[Any]], name: str) -> list[Any]:
        """Guard all the items of a container and their order, and list them."""
        before = list(items())

        def same() -> bool:
            now = list(items())
            return len(now) == len(before) and all(map(operator.is_, now, before))

        self.add((id(owner), "items"), same, name, owner)
        return before

    def changed(self) -> Guard | None:
        """Find the latest guard that fails, which is the one nearest to the cause."""
        return next((guard for guard in reversed(self._guards.values()) if not guard.holds()), None)

    def only_filled(self) -> bool:
        """Tell whether all that has changed looks like a cache that was filled."""
        return all(guard.fillable or guard.holds() for guard in self._guards.values())

    def settle(self, given: list[Any], arguments: Any) -> None:
        """Drop the guards that the traced call broke itself, and make the rest quick to check."""
        self._guards = {place: guard for place, guard in self._guards.items() if guard.holds()}
        for mapping, keys in self._absent.values():  # one check for all that a dict must lack
            view: Any = mapping.keys()
            self._batch(functools.partial(type(view).isdisjoint, view, keys - view), True)
        absent = {(i, "key", key) for i, (_, keys) in self._absent.items() for key in keys}
        for place, guard in self._guards.items():
            if place not in absent:
                self._batch(guard.read, guard.found)
        self._arguments = self._describe(given, arguments)

    def hold(self, given: list[Any], arguments: Any) -> bool:
        """Tell whether the trace is right for these ``(args, kwargs)``, which hold these arrays."""
        return self._describe(given, arguments) == self._arguments and self.unchanged()

    def unchanged(self) -> bool:
        """Tell whether every place still holds what the trace found there."""
        for function, (arguments, found) in self._batches.items():
            if not all(map(operator.is_, itertools.starmap(function, arguments), found)):
                return self.changed() is None
        return True

    def _batch(self, read: Any, found: Any) -> None:
        call = read if type(read) is functools.partial else functools.partial(operator.call, read)
        arguments, results = self._batches.setdefault(call.func, ([], []))
        arguments.append(call.args)
        results.append(found)

    def _describe(self, given: list[Any], arguments: Any) -> list[Any]:
        """Say which arguments are one object, or a tensor from outside: ``is`` can tell."""
        ids = list(map(id, given))
        facts: list[Any] = []
        if len(set(ids)) < len(ids) or not self.tensors.keys().isdisjoint(ids):
            facts += [i if i in self.tensors else ids.index(i) for i in ids]
        for name in self.inspected:
            facts += [getattr(x, name, 0) for x in given if isinstance(x, Tensor)]
        if self.compared is not None:
            first: dict[int, int] = {}
            ids = [id(x) for part in arguments for x in objects_in(part)]
            facts += [i if i in self.compared else first.setdefault(i, len(first)) for i in ids]
        return facts

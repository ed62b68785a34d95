"""Keep track of the objects from outside that the traced code can get hold of, and guard them.

Code gets such an object from a variable, from an attribute that it names, or out of a container.
Each of these steps is guarded before it is taken, and leads to more objects, to any depth. An
object that could change without a guard noticing is refused.
"""

import array
import copyreg
import functools
import gc
import itertools
import operator
import sys
import types
import weakref
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from minigrad.jit.capture import trust
from minigrad.jit.capture.guards import MISSING, Guards, Line
from minigrad.nn.layer import Layer
from minigrad.nn.parameter import Parameter
from minigrad.tensor import Tensor

MOST_ITEMS = 10_000  # to compare more on every call would cost too much
MOST_BYTES = 1 << 16  # and so would a bigger ndarray

UNSEEN: Any = object()  # a value that only running the code would tell

_MAPPINGS = (dict, OrderedDict, defaultdict, types.MappingProxyType)
_COLLECTIONS = (list, tuple, set, frozenset, deque)
_WRAPPERS: dict[type, tuple[str, ...]] = {  # C objects that never change what they wrap
    types.MethodType: ("__self__", "__func__"),
    types.MethodWrapperType: ("__self__",),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget", "fset", "fdel"),
    functools.partial: ("func", "args", "keywords"),
    slice: ("start", "stop", "step"),
}
_LRU_CACHE = type(functools.cache(len))
_CACHES = {"_watched", "_packer"}  # what our layers note down to save time; no result depends on it
# With one of these in hand, code can get at attributes that it does not name.
_REFLECTIVE = (getattr, hasattr, setattr, delattr, vars, operator.attrgetter, operator.methodcaller)
_REFLECTIVE_NAMES = {
    *("__getattribute__", "__setattr__", "__delattr__"),
    *("__reduce__", "__reduce_ex__", "__getstate__"),
}


class Reach:
    """The objects within reach, and the attribute names that may be applied to any of them."""

    def __init__(self, guards: Guards) -> None:
        self.guards = guards
        self.refused: tuple[str, Line] | None = None
        self.functions: dict[int, list[types.FunctionType]] = {}  # by the id of their code
        self.tensors: list[Tensor] = []
        self.memoized: dict[int, str] = {}  # the names of lru_cache functions, by their code's id
        self._memos: list[tuple[Any, str]] = []
        self._attributes: set[str] = set()
        self._library_attributes: set[str] = set()
        self._held: dict[int, tuple[Any, str]] = {}  # each object and its name, by its id
        self._owners: list[tuple[Any, str]] = []  # those that have attributes to guard
        self._waiting: deque[tuple[Any, str]] = deque()
        self._namespaces: dict[int, Mapping[str, Any]] = {}
        self._whole: set[int] = set()  # the ids that add_whole is done with
        self._any_attribute = self._busy = self._has_simple_namespace = False
        self._items = 0

    def refuse(self, what: str) -> None:
        """Note the first thing that cannot be guarded."""
        self.refused = self.refused or (what, self.guards.line)

    def name_of(self, thing: Any) -> str | None:
        """Give the name by which an object was reached, if it was."""
        return self._held[id(thing)][1] if id(thing) in self._held else None

    def things(self, *kinds: type) -> dict[int, Any]:
        """Give the objects of these classes that are within reach, by id."""
        return {i: x for i, (x, _) in self._held.items() if issubclass(type(x), kinds)}

    def is_namespace(self, thing: Any) -> bool:
        """Tell whether a thing is the ``__dict__`` of a class."""
        return any(thing is namespace for namespace in self._namespaces.values())

    def add(self, thing: Any, name: str) -> None:
        """Let the code have an object, to do with as it likes."""
        plain = thing is MISSING or thing is UNSEEN or trust.is_immutable(thing)
        if plain or id(thing) in self._held or thing is sys.stdout or thing is sys.stderr:
            return
        self._held[id(thing)] = thing, name
        self._waiting.append((thing, name))
        if not self._busy:  # a queue in place of recursion, so that there is no limit on depth
            self._busy = True
            while self._waiting and not self.refused:
                self._open(*self._waiting.popleft())
            self._busy = False

    def add_attributes(self, attributes: Iterable[str]) -> None:
        """Let the code use these attributes on any object within reach, now or later."""
        new = sorted(set(attributes) - self._attributes)
        self._attributes.update(new)
        for owner, name in list(self._owners) if new else ():
            self._take(owner, new, name)
        if not _REFLECTIVE_NAMES.isdisjoint(new):
            self.add_any_attribute()

    def add_library_attributes(self, attributes: Iterable[str]) -> None:
        """Let minigrad's own methods use these attributes, on the objects that have them."""
        if new := set(attributes) - self._library_attributes:
            self._library_attributes |= new
            for owner, name in list(self._owners):
                self._take(owner, _present(owner, new), name)

    def add_any_attribute(self) -> None:
        """Let the code use every attribute of every object within reach."""
        if not self._any_attribute:
            self._any_attribute = True
            for owner, name in list(self._owners):
                self.add_all_of(owner, name)

    def add_all_of(self, owner: Any, name: str) -> None:
        """Let the code use every attribute of one object."""
        self.add(owner, name)
        classes = [c for c in _classes(owner) if not _is_fixed(c)]
        for namespace in [*_own_dict(owner), *map(self._namespace, classes)]:
            keys = namespace.keys()
            self.guards.add_items(keys, keys.__iter__, f"the attributes of {name or 'self'}")
            self._take(owner, [key for key in namespace if not str(key).startswith("__")], name)

    def add_whole(self, thing: Any) -> None:
        """``==`` and ``str`` read all of each SimpleNamespace in a nest, and no line shows it."""
        waiting = [thing] if self._has_simple_namespace else []
        seen: set[int] = set()
        while waiting:
            x = waiting.pop()
            if id(x) in seen or id(x) in self._whole:
                continue
            name, base = self.name_of(x), trust.native_base(x)
            (seen if name is None else self._whole).add(id(x))
            if base is types.SimpleNamespace:
                if name is not None:
                    self.add_all_of(x, name)
                waiting += vars(x).values()
            elif base in _MAPPINGS:
                waiting += _keys_and_values(base, x)
            elif base in _COLLECTIONS:
                waiting += base.__iter__(x)

    def attribute(self, owner: Any, attribute: str, name: str) -> Any:
        """Guard every place where Python would look for an attribute, and give its value."""
        path, kind = _join(name, attribute), type(owner)
        if attribute in _REFLECTIVE_NAMES:
            self.add_any_attribute()
        if kind in trust.LOCKS or (kind is _LRU_CACHE and attribute.startswith("cache_")):
            self.refuse(trust.refusal(owner, path))
        if not trust.has_only_attributes(trust.native_base(owner)):
            self.add(owner, name)
        if attribute == "__dict__" and issubclass(kind, type):
            return self._namespace(owner)
        if kind is types.ModuleType and trust.is_trusted(owner.__name__):
            getattr(owner, attribute, None)  # it may be imported on first use
        self._guard_layout(owner, name)
        own = [self.guards.add_key(d, attribute, path) for d in _own_dict(owner)]
        inherited = [self._in_class(c, attribute, path) for c in _classes(owner)]
        inherited = [x for x in inherited if x is not MISSING]
        found = [x for x in own if x is not MISSING] + inherited
        slot = inherited[0] if inherited else None
        if type(slot) in (types.MemberDescriptorType, types.GetSetDescriptorType):
            read = functools.partial(_read_slot, slot, owner)
            if read() is read():
                return self.guards.add((id(owner), "attribute", attribute), read, path)
        hooked = any("__getattribute__" in vars(c) for c in kind.__mro__ if not trust.is_native(c))
        if found and not hooked and not any(hasattr(type(x), "__get__") for x in inherited):
            for shadowed in found[1:]:  # super() can get at these
                self.add(shadowed, path)
            return found[0]
        self.add(owner, name)  # a method, a property or __getattr__ is about to be given it
        for x in found:
            self.add(x, path)
        return UNSEEN

    def _take(self, owner: Any, attributes: list[str], name: str) -> None:
        for attribute in attributes:
            self.add(self.attribute(owner, attribute, name), _join(name, attribute))

    def _in_class(self, kind: type, attribute: str, path: str) -> Any:
        if _is_fixed(kind):
            return vars(kind).get(attribute, MISSING)
        return self.guards.add_key(self._namespace(kind), attribute, path)

    def _namespace(self, kind: type) -> Mapping[str, Any]:
        """Give ``vars(kind)`` as one object each time, since guards know a place by its id."""
        return self._namespaces.setdefault(id(kind), vars(kind))

    def _guard_layout(self, owner: Any, name: str) -> None:
        """Even an object's class, its bases and its ``__dict__`` can be replaced."""
        if trust.native_base(owner) is object and not trust.is_trusted(type(owner).__module__):
            self.guards.add((id(owner), "class"), functools.partial(type, owner), name)
            self.guards.add_attribute(type(owner), "__mro__", name)
            if _own_dict(owner):
                read = functools.partial(object.__getattribute__, owner, "__dict__")
                self.guards.add((id(owner), "attribute", "__dict__"), read, name)

    def _open(self, thing: Any, name: str) -> None:
        """Guard what an object gives away without any attribute being named."""
        kind: type = type(thing)
        base = trust.native_base(thing)
        if any(thing is x or kind is x for x in _REFLECTIVE):
            self.add_any_attribute()
        elif thing is copyreg.dispatch_table:  # other libraries fill it with ways to copy their own
            return
        elif base in _MAPPINGS or base in _COLLECTIONS:
            self._open_container(thing, base, name)
        elif kind in (np.ndarray, bytearray, array.array):
            self._open_buffer(thing, name)
        elif base in _WRAPPERS:
            for part in _WRAPPERS[base]:
                self.add(getattr(thing, part), name)
        elif kind is _LRU_CACHE:
            self._open_memo(thing, name)
        elif any(thing is getter for getter in trust.GETTERS):
            self._guard_answer(thing, name)
        elif kind in trust.LOCKS or any(thing is x for x in trust.HARMLESS):
            return  # of a lock, only `with` is allowed, and that gives nothing away
        elif kind is weakref.ref and isinstance(thing(), type):  # as singledispatch keeps
            self.add(thing(), name)
        elif issubclass(kind, types.BuiltinMethodType) and not _is_module_or_none(thing.__self__):
            self.add(thing.__self__, name)
        elif kind is types.FunctionType and not trust.is_trusted(trust.module_of(thing)):
            self.functions.setdefault(id(thing.__code__), []).append(thing)
        elif not trust.has_only_attributes(base) or trust.is_library_code(thing):
            self._open_library_code(thing, name)
            return
        if _own_dict(thing) or not trust.is_native(kind) or base is type:
            self._open_object(thing, name)

    def _open_memo(self, cached: Any, name: str) -> None:
        """An ``lru_cache`` gives an old result, or runs its function, which is then followed."""
        for x in [cached.__wrapped__, *_remembered(cached).values()]:
            self.add(x, name)
        self.memoized[id(cached.__wrapped__.__code__)] = name
        self._memos.append((cached, name))

    def guard_memos(self) -> None:
        """Once the call has filled them, the caches may grow, but must lose nothing."""
        for cached, name in self._memos:
            read = functools.partial(_remembers, cached, _remembered(cached))
            self.guards.add((id(cached), "results"), read, name)

    def guard_level(self, logger: Any) -> None:
        """What a logger lets through may decide what else runs."""
        self._guard_answer(logger.getEffectiveLevel, f"the level of {logger.name}")
        self.guards.add_attribute(logger.manager, "_disable", "logging.disable")

    def _guard_answer(self, ask: Callable[[], Any], name: str) -> None:
        answer = ask()
        self.guards.add((ask, "answer"), lambda: ask() == answer, name)

    def _open_library_code(self, thing: Any, name: str) -> None:
        if not trust.is_pure(thing):
            self.refuse(trust.refusal(thing, name))
        elif type(thing) is types.FunctionType:  # as from @no_grad()
            self.add(vars(thing).get("__wrapped__"), name)

    def _open_container(self, thing: Any, base: Any, name: str) -> None:
        self._items += base.__len__(thing)
        if self._items > MOST_ITEMS:
            self.refuse(f"{name}: over {MOST_ITEMS} items to check (pass in what is needed of it)")
        elif type(thing) in (dict, list) and not thing:  # as most layers' hooks are
            self.guards.add_length(thing, name)
        elif base in _MAPPINGS:
            pairs = functools.partial(_keys_and_values, base, thing)
            items = self.guards.add_items(thing, pairs, name)
            for key, value in zip(items, items[len(items) // 2 :], strict=False):
                self.add(key, name)
                self.add(value, _join(name, key) if type(key) in (str, int) else name)
            if base is defaultdict:
                self.add(self.guards.add_attribute(thing, "default_factory", name), name)
        else:
            read = functools.partial(base.__iter__, thing)
            fixed = base in (tuple, frozenset)
            for i, item in enumerate(read() if fixed else self.guards.add_items(thing, read, name)):
                self.add(item, _join(name, i))

    def _open_buffer(self, thing: Any, name: str) -> None:
        """A tensor made from an ndarray is a copy, so the values are guarded too."""

        def content() -> tuple[Any, ...]:
            now = np.asarray(thing)
            return now.shape, now.dtype, now.tobytes()

        if np.asarray(thing).dtype.hasobject:
            self.refuse(trust.refusal(thing, name))
        elif np.asarray(thing).nbytes > MOST_BYTES:
            self.refuse(f"the big ndarray {name} (make it a tensor or an argument)")
        else:
            before = content()
            self.guards.add((id(thing), "bytes"), lambda: content() == before, name)

    def _open_object(self, thing: Any, name: str) -> None:
        kind, library = type(thing), trust.package(type(thing).__module__)
        if library in ("typing", "numba"):
            return
        self._owners.append((thing, name))
        self._has_simple_namespace |= issubclass(kind, types.SimpleNamespace)
        self._guard_layout(thing, name)
        if issubclass(kind, Tensor):
            self._open_tensor(thing, name)
        elif issubclass(kind, Layer):
            self._open_layer(thing, name)
        for base in _classes(thing):  # syntax calls the special methods, and does not name them
            if not trust.is_native(base) and not trust.is_trusted(base.__module__):
                self._open_special_methods(base)
        for namespace in _own_dict(thing):
            if kind is types.ModuleType or library == "minigrad":
                self.add(namespace.get("__getattr__") or namespace.get("__wrapped__"), name)
        if self._any_attribute or library == "numpy":  # numpy's code is not followed
            self.add_all_of(thing, name)
        self._take(
            thing, sorted(self._attributes) + _present(thing, self._library_attributes), name
        )

    def _open_special_methods(self, kind: type) -> None:
        namespace = self._namespace(kind)
        self.guards.add_length(namespace, f"the attributes of {kind.__name__}")
        for key, method in list(namespace.items()):
            if key.startswith("__") and key.endswith("__") and hasattr(type(method), "__get__"):
                path = _join(kind.__name__, key)
                self.add(self.guards.add_key(namespace, key, path), path)

    def _open_tensor(self, x: Tensor, name: str) -> None:
        """Guard a tensor's place in the graph. Its values are read afresh on every call."""
        self.tensors.append(x)
        self.guards.tensors[id(x)] = name
        if edge := self.guards.add_attribute(x, "_edge", f"{name}.stop_gradient"):
            self.guards.add_length(edge[0].hooks_on(edge[1]), f"the hooks of {name}")

    def _open_layer(self, layer: Layer, name: str) -> None:
        """A layer finds its parameters and sublayers by their types, and not by name."""
        own = vars(layer)
        self._held |= {id(own[key]): (own[key], name) for key in _CACHES if key in own}
        self.guards.add_length(own, f"the attributes of {name or type(layer).__name__}")
        for key, value in list(own.items()):
            if isinstance(value, Layer | Parameter | None) or key in own.get("_buffers", ()):
                self.add(self.guards.add_key(own, key, _join(name, key)), _join(name, key))
        listed = {key for key in own if isinstance(own[key], Layer) or key.isdecimal()}
        if len(listed) > 1:  # one that is taken out and put back runs last
            in_order = functools.partial(filter, listed.__contains__, own)
            self.guards.add_items(listed, in_order, f"the order of {name or type(layer).__name__}")


def _join(name: str, part: object) -> str:
    return f"{name[-200:]}.{part}".lstrip(".")


def _classes(owner: Any) -> tuple[type, ...]:
    """List the classes in which an object's attributes are looked up."""
    return (*(owner.__mro__ if issubclass(type(owner), type) else ()), *type(owner).__mro__)


def _is_fixed(kind: type) -> bool:
    return trust.is_native(kind) or kind in Parameter.__mro__


def _own_dict(owner: Any) -> list[dict[str, Any]]:
    """List an object's ``__dict__``, if it has one and is no class."""
    has_one = type(owner).__dictoffset__ and not issubclass(type(owner), type)
    return [object.__getattribute__(owner, "__dict__")] if has_one else []


def _present(owner: Any, attributes: set[str]) -> list[str]:
    """Pick the attributes that an object has, if it inherits any code from minigrad."""
    classes = _classes(owner)
    if not any(trust.is_trusted(c.__module__) for c in classes):
        return []
    namespaces = [*_own_dict(owner), *map(vars, classes)]
    return sorted(
        {key for namespace in namespaces for key in namespace.keys() & attributes} - _CACHES
    )


def _read_slot(slot: Any, owner: Any) -> Any:
    try:
        return slot.__get__(owner)
    except (AttributeError, TypeError):  # it is empty, or belongs to the instances of this class
        return MISSING


def _keys_and_values(base: Any, mapping: Any) -> Iterable[Any]:
    return itertools.chain(base.keys(mapping), base.values(mapping))


def _remembered(cached: Any) -> dict[Any, Any]:
    """Give the results in an ``lru_cache``, by key. Only the garbage collector can list them."""
    parts = gc.get_referents(cached)
    end = max(i for i, x in enumerate(parts) if type(x) is dict and x is not vars(cached))
    table = parts[end]
    if not table or cached.cache_info().maxsize is None:
        return dict(table)
    link = type(next(iter(table.values())))  # the table holds links, whose parts come before it
    pairs = [x for x in parts[:end] if x is not link and x is not _LRU_CACHE]
    return {key: x for key, x, _ in zip(pairs[::2], pairs[1::2], table, strict=True)}


def _remembers(cached: Any, results: dict[Any, Any]) -> bool:
    now = _remembered(cached)
    return all(now.get(key, MISSING) is x for key, x in results.items())


def _is_module_or_none(thing: Any) -> bool:
    return thing is None or type(thing) is types.ModuleType

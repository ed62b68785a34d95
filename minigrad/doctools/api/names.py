"""Find a package's public names. Each object counts once, however many names it has."""

import ast
import difflib
import functools
import importlib
import inspect
import pkgutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from minigrad.doctools.api import entries
from minigrad.doctools.api.signatures import Signature, definition, signature

# These are public too, although `import minigrad` need not load them.
MINIGRAD_MODULES = (
    *("autograd", "nn", "nn.functional", "nn.initializer", "optimizer", "optimizer.lr"),
    *("regularizer", "io", "viz", "cuda", "jit", "distributed", "device", "framework"),
    *("linalg", "metric", "callbacks", "static", "distribution", "vision", "profiler"),
)
_ABSENT = object()


@dataclass(eq=False)
class Public:
    """A public object. Its kind is function, class, method, property or constant."""

    names: list[str]
    obj: Any
    kind: str
    takes_self: bool = False
    members: list["Public"] = field(default_factory=list)
    borrowed: list[str] = field(default_factory=list)  # methods that are public functions
    forward: Any = None  # of a layer: its class's entry covers it, under Inputs and Outputs

    @property
    def name(self) -> str:
        """The name that the object calls itself by, if it is public under that name."""
        own = f".{getattr(self.obj, '__name__', '')}"
        return next((name for name in self.names if name.endswith(own)), self.names[0])

    @functools.cached_property
    def signature(self) -> Signature:
        """The real signature."""
        return signature(self.obj, self.takes_self)

    @functools.cached_property
    def place(self) -> tuple[Path, int]:
        """The file and line where the docstring starts, or else where the object is defined."""
        if found := definition(self.obj):
            path, node = found
            return path, node.body[0].lineno if ast.get_docstring(node) else node.lineno
        module = next(m for m in map(sys.modules.get, _prefixes(self.names[0])) if m is not None)
        return Path(module.__file__ or module.__name__), 1

    @functools.cached_property
    def docstring(self) -> str:
        """The object's own docstring: not its type's, and not one that a dataclass made up."""
        text = self.obj.__doc__ or ""
        made_up = self.kind == "class" and text.startswith(f"{self.obj.__name__}(")
        return "" if made_up or text == type(self.obj).__doc__ else text

    @functools.cached_property
    def sections(self) -> list[entries.Section]:
        """The parts of the docstring, as they are written."""
        return entries.parse_docstring(self.docstring, self.place[1])

    @functools.cached_property
    def call_signature(self) -> Signature | None:
        """What a class's Inputs and Outputs describe, if it has them or must have them."""
        call = self.forward
        if call is None and self.kind == "class" and entries.find(self.sections, "Inputs"):
            names = ("construct", "forward", "__call__")
            call = next((getattr(self.obj, name) for name in names if name in dir(self.obj)), None)
        return signature(call, is_method=True) if call else None

    @functools.cached_property
    def typed_sections(self) -> list[entries.Section]:
        """The parts of the docstring, with the types and defaults that it leaves out."""
        real = dict.fromkeys(("Inputs", "Outputs"), self.call_signature)
        if self.kind != "constant":
            real |= dict.fromkeys(("Args", "Returns"), self.signature)
        return [
            entries.completed(section, found) if (found := real.get(section.kind)) else section
            for section in self.sections
        ]


class Api:
    """The public objects of one package.

    They are the names in its ``__all__`` and in that of each module listed there. Where there is
    no ``__all__``, they are whatever the package defines without a leading underscore.
    """

    def __init__(self, package: str) -> None:
        self.package = package
        self.objects: list[Public] = []
        self.by_name: dict[str, Public] = {}
        self.modules: dict[str, ModuleType] = {}
        self.failures: dict[str, str] = {}  # why a public name could not be imported
        self._by_identity: dict[int, Public] = {}
        self._add_module(package, importlib.import_module(package))
        for name in MINIGRAD_MODULES if package == "minigrad" else ():
            self._import(f"minigrad.{name}")
        # A member that several classes inherit from a private base goes with the first written.
        classes = [each for each in self.objects if each.kind == "class"]
        for public in sorted(classes, key=lambda each: each.place):
            self._add_members(public)

    def link_target(self, name: str) -> Public | None:
        """The entry that explains a name, which may be an inherited member or an attribute."""
        owner_name, _, attribute = name.rpartition(".")
        owner = self.by_name.get(owner_name)
        if name in self.by_name or owner is None or owner.kind != "class":
            return self.by_name.get(name)
        for base in filter(None, (self._by_identity.get(id(cls)) for cls in owner.obj.__mro__)):
            if member := self.by_name.get(f"{base.name}.{attribute}"):
                return member
            listed = entries.find(base.sections, "Attributes")
            if listed and any(item.name == attribute for item in listed.items):
                return base
        return owner if hasattr(owner.obj, attribute) else None

    def not_public(self, name: str) -> str:
        """Say that a name is unknown, and offer a public one whose last word is nearly the same."""
        if module := next(filter(self.failures.__contains__, _prefixes(name)), None):
            return self.failures[module]
        by_word = {each.rpartition(".")[2]: each for each in reversed(self.by_name)}
        near = difflib.get_close_matches(name.rpartition(".")[2], by_word, n=1, cutoff=0.75)
        hint = f"; did you mean {by_word[near[0]]!r}?" if near else ""
        return f"{name} is not a public name{hint}"

    def _is_ours(self, obj: Any) -> bool:
        home = obj.__name__ if inspect.ismodule(obj) else getattr(obj, "__module__", None)
        # A companion such as minigrad_kernels counts, but matplotlib is no part of a package mat.
        return f"{home}.".startswith((f"{self.package}.", f"{self.package}_"))

    def _import(self, name: str) -> None:
        """One module that cannot be imported does not keep the others from being checked."""
        try:
            self._add_module(name, importlib.import_module(name))
        except Exception as error:
            self.failures[name] = f"{name} cannot be imported: {type(error).__name__}: {error}"

    def _add_module(self, module_name: str, module: ModuleType) -> None:
        if module in self.modules.values():
            return
        self.modules[module_name] = module
        for short in getattr(module, "__all__", None) or self._implied_names(module):
            name = f"{module_name}.{short}"
            obj = getattr(module, short, _ABSENT)
            if obj is _ABSENT:
                self._import(name)
            elif inspect.ismodule(obj):
                self._add_module(name, obj)
            elif callable(obj) and self._is_ours(obj):
                self._add(name, obj, "class" if inspect.isclass(obj) else "function")
            else:
                self.by_name[name] = Public([name], obj, "constant")
                self.objects.append(self.by_name[name])

    def _implied_names(self, module: ModuleType) -> list[str]:
        if hasattr(module, "__all__") or self.package == "minigrad":
            return []
        defined = [
            name for name, obj in vars(module).items() if callable(obj) and self._is_ours(obj)
        ]
        inside = [found.name for found in pkgutil.iter_modules(getattr(module, "__path__", []))]
        return [name for name in dict.fromkeys(defined + inside) if not name.startswith("_")]

    def _add(self, name: str, obj: Any, kind: str) -> Public:
        public = self._by_identity.get(id(obj))
        if public is None:
            public = self._by_identity[id(obj)] = Public([], obj, kind)
            self.objects.append(public)
        public.names.append(name)
        self.by_name[name] = public
        return public

    def _add_members(self, owner: Public) -> None:
        bases = owner.obj.__mro__[1:]
        documented = [b for b in bases if id(b) in self._by_identity or not self._is_ours(b)]
        # A base that is made at run time, with no class statement, has nowhere for docstrings.
        private = [base for base in bases if base not in documented and definition(base)]
        for cls in (owner.obj, *private):
            for short, held in vars(cls).items():
                obj, kind = _member(held)
                if (
                    not kind
                    or short.startswith("_")
                    or inspect.getattr_static(owner.obj, short) is not held
                ):
                    continue
                if short == "forward" and _is_concrete_method(held):
                    if not any(vars(c).get(short) is held for b in documented for c in b.__mro__):
                        owner.forward = held
                elif not any(hasattr(base, short) for base in documented):
                    self._add_member(owner, short, obj, kind, isinstance(held, staticmethod))

    def _add_member(self, owner: Public, short: str, obj: Any, kind: str, static: bool) -> None:
        member = self._add(f"{owner.name}.{short}", obj, kind)
        self.by_name.update({f"{alias}.{short}": member for alias in owner.names})
        if member.kind == "function":
            owner.borrowed.append(short)
        elif len(member.names) == 1:
            member.takes_self = not static
            owner.members.append(member)


@functools.cache
def public_api(package: str) -> Api:
    """Import a package and collect its public objects, once."""
    return Api(package)


def _member(held: Any) -> tuple[Any, str | None]:
    """The function behind a class attribute, and its kind."""
    if isinstance(held, property):
        return held.fget, "property"
    if isinstance(held, functools.cached_property):
        return held.func, "property"
    function = getattr(held, "__func__", held)
    return function, "method" if inspect.isfunction(inspect.unwrap(function)) else None


def _is_concrete_method(held: Any) -> bool:
    """A base class's ``forward``, which is static or only raises, is an ordinary method."""
    if not inspect.isfunction(held):
        return False
    return "NotImplementedError" not in inspect.unwrap(held).__code__.co_names


def _prefixes(name: str) -> Iterator[str]:
    while name := name.rpartition(".")[0]:
        yield name

"""Turn the error that a foreign name causes into one that has the tables' advice."""

import functools
import inspect
import sys
from types import FunctionType, ModuleType
from typing import Any, NoReturn

from minigrad._hints.calls import explained, parameters_of
from minigrad._hints.defaults import DEFAULTS
from minigrad._hints.left_out import LEFT_OUT
from minigrad._hints.tables import NAMES


def _advice(owner: str, name: str) -> str:
    """Give the end of a message about a missing name, or nothing if no table has it."""
    if name in NAMES.get(owner, ()):
        return f"; in minigrad, use {NAMES[owner][name]}"
    reasons = LEFT_OUT.get(owner, {})
    reason = None if name.startswith("_") else reasons.get(name, reasons.get("*"))
    return f": {reason}" if reason else ""


def missing(owner: str, name: str) -> NoReturn:
    """Fail for a name that a namespace lacks."""
    raise AttributeError(f"{owner} has no attribute {name!r}{_advice(owner, name)}")


class ImportAdvice:
    """Python asks this finder last. An import statement would hide the message of ``missing``."""

    @staticmethod
    def find_spec(fullname: str, path: object = None, target: object = None) -> None:
        owner, _, name = fullname.rpartition(".")
        if advice := _advice(owner, name):
            raise ImportError(f"{owner} has no attribute {name!r}{advice}", name=fullname)


class TensorModule(ModuleType):
    """Paddle's ``tensor`` holds the ops, as in ``tensor.mm(a, b)``. PyTorch's is a function."""

    def __getattr__(self, name: str) -> Any:
        ops = sys.modules["minigrad.ops"]
        return getattr(ops, name) if name in ops.__all__ else missing(self.__name__, name)

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(f"{self.__name__} is a module{_advice('minigrad', 'tensor')}")


class _Trap:
    """A class attribute that cannot be read. An object may still have its own of that name."""

    def __init__(self, owner: str, name: str) -> None:
        self._owner, self._name = owner, name

    def __get__(self, instance: object, cls: type) -> "_Trap":
        return self if instance is None else missing(self._owner, self._name)


class Hinted:
    """A base class. With ``names="Layer"``, reading one of ``NAMES["Layer"]`` gives its advice.

    ``__getattr__`` would do the same, but slows down every other attribute of the class. With
    ``methods=True``, a foreign way of calling one of its methods gets advice too.
    """

    __slots__ = ()

    def __init_subclass__(cls, names: str = "", methods: bool = False, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        for name in NAMES.get(names, ()):
            setattr(cls, name, _Trap(names, name))
        for name, value in list(vars(cls).items()) if methods else ():
            if not isinstance(value, FunctionType):
                continue
            if name.startswith("_"):  # an operator has no keywords, so it need not pay for them
                setattr(cls, name, getattr(value, "__wrapped__", value))
            elif len(parameters_of(value)) > 1:
                setattr(cls, name, explained(value))

    def __dir__(self) -> list[str]:
        found = {name: inspect.getattr_static(self, name) for name in super().__dir__()}
        return [name for name, value in found.items() if not isinstance(value, _Trap)]


def attach(module: str) -> None:
    """Give advice for a module's missing names, and for foreign calls of those in its __all__."""
    namespace = vars(sys.modules[module])
    if module in NAMES or module in LEFT_OUT:
        namespace.setdefault("__getattr__", functools.partial(missing, module))
        namespace.setdefault("__path__", [])  # only for a package does `from` ask ImportAdvice
    for name in namespace["__all__"]:
        if not isinstance(value := namespace[name], type):
            namespace[name] = explained(value)
            continue
        for cls in value.__mro__:
            for method, held in list(vars(cls).items()) if _is_ours(cls) else ():
                if method == "__init__" or getattr(held, "__qualname__", None) in DEFAULTS:
                    setattr(cls, method, explained(held))


def _is_ours(cls: type) -> bool:
    return cls.__module__.startswith("minigrad.")

"""Turn the error that a foreign name or keyword causes into one that has the tables' advice."""

import functools
import inspect
import re
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any, NoReturn

from minigrad._hints.tables import CALLS, KEYWORDS, NAMES


def _advice(owner: str, name: str) -> str:
    advice = f"; in minigrad, use {NAMES[owner][name]}" if name in NAMES[owner] else ""
    return f"{owner} has no attribute {name!r}{advice}"


def missing(owner: str, name: str) -> NoReturn:
    """Fail for a name that one of the namespaces in ``NAMES`` lacks."""
    raise AttributeError(_advice(owner, name))


class ImportAdvice:
    """Python asks this finder last. An import statement would hide the message of ``missing``."""

    @staticmethod
    def find_spec(fullname: str, path: object = None, target: object = None) -> None:
        owner, _, name = fullname.rpartition(".")
        if name in NAMES.get(owner, ()):
            raise ImportError(_advice(owner, name), name=fullname)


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
            if not name.startswith("_"):
                setattr(cls, name, _explained(value))

    def __dir__(self) -> list[str]:
        found = {name: inspect.getattr_static(self, name) for name in super().__dir__()}
        return [name for name, value in found.items() if not isinstance(value, _Trap)]


def attach(module: str) -> None:
    """Give advice for a module's missing names, and for foreign calls of those in its __all__."""
    namespace = vars(sys.modules[module])
    if module in NAMES:
        namespace.setdefault("__getattr__", functools.partial(missing, module))
    for name in namespace["__all__"]:
        if not isinstance(value := namespace[name], type):
            namespace[name] = _explained(value)
            continue
        for cls in value.__mro__:
            if cls.__module__.startswith("minigrad.") and "__init__" in vars(cls):
                cls.__init__ = _explained(vars(cls)["__init__"])  # type: ignore[misc]


_wrappers: dict[object, Callable[..., Any]] = {}  # so that x.sum and minigrad.sum stay one function


def _explained(function: Any) -> Any:
    """Add advice to the TypeError that a foreign way of calling a function causes."""
    if not isinstance(function, FunctionType) or hasattr(function, "__wrapped__"):
        return function
    code, home, name = function.__code__, function.__globals__, function.__qualname__
    if set(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]) <= {"self", "x", "y"}:
        return function  # as in add(x, y), there is nothing to spell in another way

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except TypeError as error:
            if better := _better_message(function, str(error), args, kwargs):
                raise TypeError(better) from None
            raise

    wrapper = _wrappers.setdefault(function, call)
    if home.get(name) is function:  # where pickle looks for it
        home[name] = wrapper
    return wrapper


def _better_message(
    function: FunctionType, message: str, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> str | None:
    name = function.__qualname__
    if message.startswith(f"{name}() takes"):
        if name in CALLS:
            return f"{message}; {CALLS[name]}"
        takes_list = {"shape", "axis", "repeat_times"} & inspect.signature(
            function
        ).parameters.keys()
        if takes_list and all(type(a) is int for a in args[1:]):
            return f"{message}; give a shape or several axes as one list, such as [2, 3]"
    if message == f"{name}() got multiple values for argument 'learning_rate'":
        return f"{message}; the learning rate comes first, so write parameters=net.parameters()"
    keyword = re.match(rf"{name}\(\) got an unexpected keyword argument '(\w+)'", message)
    if not keyword:
        return None
    if function.__name__ == "__init__":  # it may be a base class's
        name = type(args[0]).__name__
    elif "out" in kwargs:  # this is how np.sum(x) and np.mean(x) call a method
        return f"{name}() has no argument 'out'; write x.{name}(), or give numpy x.numpy()"
    advice = f"; in minigrad, use {KEYWORDS[keyword[1]]}" if keyword[1] in KEYWORDS else ""
    return f"{name}() has no argument {keyword[1]!r}{advice}"

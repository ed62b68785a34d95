"""Stand between a caller and a public function: take Paddle's defaults, and explain the rest."""

import functools
import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any

from minigrad._base import as_paddle
from minigrad._hints.defaults import DEFAULTS
from minigrad._hints.tables import CALLS, KEYWORDS

_wrappers: dict[object, Callable[..., Any]] = {}  # so that x.sum and minigrad.sum stay one function


def parameters_of(function: FunctionType) -> frozenset[str]:
    """Name a function's parameters. ``inspect.signature`` would make the import slow."""
    code = function.__code__
    return frozenset(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])


def explained(function: Any) -> Any:
    """Wrap a function, so that it accepts or explains a foreign way of calling it."""
    if not isinstance(function, FunctionType) or hasattr(function, "__wrapped__"):
        return function
    own = parameters_of(function)
    takes_any = function.__code__.co_flags & inspect.CO_VARKEYWORDS

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if kwargs and not (takes_any or own.issuperset(kwargs)):
            _drop_defaults(function, args, kwargs, own)
        try:
            return function(*args, **kwargs)
        except TypeError as error:
            if len(args) == 2 and _is_name(function, own, args[1]):
                return function(args[0], **kwargs)
            if better := _better_message(function, str(error), args):
                raise TypeError(better) from None
            raise

    wrapper = _wrappers.setdefault(function, call)
    home, name = function.__globals__, function.__qualname__
    if home.get(name) is function:  # where pickle looks for it
        home[name] = wrapper
    return wrapper


def _drop_defaults(
    function: FunctionType, args: tuple[Any, ...], kwargs: dict[str, Any], own: frozenset[str]
) -> None:
    """Take out the keywords that ask for what we do anyway, and refuse any other that we lack."""
    name = function.__qualname__
    accepted = DEFAULTS.get(name, {})
    if function.__name__ == "__init__":  # it may be a base class's
        name = type(args[0]).__name__
        ours = (c.__name__ for c in type(args[0]).__mro__ if c.__module__.startswith("minigrad."))
        accepted = DEFAULTS.get(next(ours), {})
    takes_name = "name" in accepted or function.__name__ != "__init__"
    for keyword in [keyword for keyword in kwargs if keyword not in own]:
        value = kwargs.pop(keyword)
        if keyword == "name" and takes_name and isinstance(value, str | None):
            continue  # it labels a node of a static program, and does nothing in eager mode
        advice = f"; in minigrad, use {KEYWORDS[keyword]}" if keyword in KEYWORDS else ""
        if keyword not in accepted:
            raise TypeError(f"{name}() has no argument {keyword!r}{advice}")
        if not (isinstance(value, str | int | float | None) and value == accepted[keyword]):
            given = repr(value) if isinstance(value, str | int | float) else "..."
            only = repr(accepted[keyword])
            raise TypeError(f"{name}() does not implement {keyword}={given}, only {only}{advice}")


def _is_name(function: FunctionType, own: frozenset[str], value: Any) -> bool:
    """In Paddle, what follows the x of a function such as ``sqrt`` is its name, whatever it is."""
    if own != {"x"} or function.__module__ != "minigrad.ops.elementwise":
        return False
    problem = f"the second argument of {function.__name__}() is only a name, so it has no effect"
    return isinstance(value, str | None) or as_paddle.forgives(problem)


def _better_message(function: FunctionType, message: str, args: tuple[Any, ...]) -> str | None:
    name = function.__qualname__
    if message.startswith(f"{name}() takes"):
        if name in CALLS:
            return f"{message}; {CALLS[name]}"
        takes_list = {"shape", "axis", "repeat_times"} & parameters_of(function)
        if takes_list and all(type(a) is int for a in args[1:]):
            return f"{message}; give a shape or several axes as one list, such as [2, 3]"
    if message == f"{name}() got multiple values for argument 'learning_rate'":
        return f"{message}; the learning rate comes first, so write parameters=net.parameters()"
    return None

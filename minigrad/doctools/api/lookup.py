"""Find what an rst entry names, public or not, and the parameters that it takes."""

import contextlib
import difflib
import enum
import importlib
import inspect
import re
import sys
from collections.abc import Iterable
from typing import Any

from minigrad.doctools.api.rst_entries import Written, parse_signature
from minigrad.doctools.api.signatures import Parameter, signature
from minigrad.doctools.parse.blocks import Place


def resolve(name: str, package: str) -> Any:
    """The object of a dotted name, or LookupError. Nothing outside the package is imported."""
    is_full = name.partition(".")[0] == package.partition(".")[0]
    top, *parts = (name if is_full else f"{package}.{name}").split(".")
    obj = importlib.import_module(path := top)
    for part in parts:
        try:
            if inspect.ismodule(obj) and not hasattr(obj, part):
                obj = importlib.import_module(f"{obj.__name__}.{part}")
            else:
                obj = getattr(obj, part)
        except (Exception, SystemExit) as error:  # importing runs the user's code
            missing = error.name if isinstance(error, ImportError | AttributeError) else None
            if not f".{missing}".endswith(f".{part}"):
                reason = f"{type(error).__name__}: {error}"
                raise LookupError(f"{path}.{part} cannot be imported: {reason}") from None
            near = difflib.get_close_matches(part, dir(obj), n=1, cutoff=0.8)
            hint = f"; did you mean {near[0]}?" if near else ""
            raise LookupError(f"the code has no {part} in {path}{hint}") from None
        path += f".{part}"
    return obj


def call_parameters(owner: Any, name: str, obj: Any) -> tuple[list[Parameter] | None, str | None]:
    """What a call takes, or None if the code hides that; and the name of a method's ``self``."""
    try:
        inspect.signature(obj)
    except (TypeError, ValueError):  # compiled
        return None, None
    parameters, receiver = signature(obj).parameters, None
    held = inspect.getattr_static(owner, name, None) if inspect.isclass(owner) else None
    takes_self = inspect.isroutine(held) and not isinstance(held, staticmethod | classmethod)
    if takes_self and parameters and not parameters[0].name.startswith("*"):
        receiver = parameters.pop(0).name
    if [each.name.count("*") for each in parameters] != [1, 2]:
        return parameters, receiver
    # It passes everything on. A decorator without functools.wraps still holds what it wraps.
    wrapper, name = (obj.__init__, "__init__") if inspect.isclass(obj) else (obj, name)
    with contextlib.suppress(TypeError, ValueError):  # no function, or a cell of it is empty
        for inner in inspect.getclosurevars(wrapper).nonlocals.values():
            if inspect.isfunction(inner) and inner.__name__ == name and inner is not wrapper:
                return signature(inner, takes_self or inspect.isclass(obj)).parameters, receiver
    return None, receiver


def docstring_signatures(name: str, docstring: str, place: Place) -> list[list[Written]]:
    """A compiled or overloaded function starts its docstring with a signature, and may add more."""
    forms = []
    pattern = rf"(?:\A|^\.\. (?:py:)?(?:function|method):: *)(?:\w+\.)*{name}(?=\()"
    for start in re.finditer(pattern, docstring, re.M):
        with contextlib.suppress(ValueError):
            form = parse_signature(" ".join(docstring[start.end() :].split()), place)
            if not any(re.fullmatch(r"arg\d+|kwargs", each.name) for each in form):  # pybind11's
                forms.append([each for each in form if each.name != "self"])
    return forms


def plain_classes(package: str) -> set[str]:
    """The names of the package's classes that are no kind of number or container."""
    top = package.partition(".")[0]
    modules = [each for name, each in sys.modules.copy().items() if name.split(".")[0] == top]
    plain, other = set[str](), set[str]()
    for module in filter(inspect.ismodule, modules):
        for name, obj in vars(module).copy().items():
            is_plain = (
                issubclass(type(obj), type)  # isinstance would wake a lazy proxy
                and str(getattr(obj, "__module__", "")).split(".")[0] == top
                and not issubclass(obj, int | float | str | Iterable | enum.Enum)
                and not name.lower().endswith("type")  # a string often stands for a dtype
            )
            (plain if is_plain else other).add(name)
    return plain - other

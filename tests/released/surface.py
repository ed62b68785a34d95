"""Describe what programs, command lines and documents can name, in the form of the records."""

import argparse
import ast
import enum
import importlib
import inspect
import json
import re
import runpy
import types
from pathlib import Path
from unittest import mock

import minigrad as mg

RELEASE = Path(__file__).parent / "0.1.0"


def record(name):
    return json.loads((RELEASE / name).read_text("utf-8"))


def find(name):
    """Follow a dotted name by attributes, as a program does. ``f()`` is the type that f gives."""
    if name.startswith("minigrad_kernels"):
        module, _, function = name.rpartition(".")
        return getattr(importlib.import_module(module), function)
    found = mg
    for part in name.split(".")[1:]:
        found = _RETURNED[part]() if part in _RETURNED else getattr(found, part)
    return found


_RETURNED = {
    "create_parameter()": lambda: type(mg.create_parameter([1])),
    "register_hook()": lambda: type(mg.create_parameter([1]).register_hook(print)),
}


def describe(name):
    """A callable's parameters in brackets, or else the kind of thing that it is."""
    found = find(name)
    owner, _, last = name.rpartition(".")
    if isinstance(found, property | types.MemberDescriptorType):
        return "writable" if getattr(found, "fset", True) else "readable"
    if not callable(found) or last.endswith("()"):
        return "exists"
    if isinstance(found, type) and issubclass(found, BaseException | enum.Enum):
        return "exists"
    if last.startswith("__") and last != "__call__":  # Python itself supplies the arguments
        return "callable"
    parameters = list(inspect.signature(found).parameters.values())
    if name.startswith("minigrad.") and isinstance(cls := find(owner), type):
        unbound = not isinstance(inspect.getattr_static(cls, last), staticmethod | classmethod)
        if unbound and parameters[0].kind != inspect.Parameter.VAR_POSITIONAL:
            del parameters[0]
    text = str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))
    return re.sub(r"<(\w+\.\w+): \w+>", r"\1", text)  # a member of an enum


def _parse(text):
    """The positional parameters, the keyword-only ones and the stars, with defaults as text."""
    a = ast.parse(f"def f{text}: pass").body[0].args
    names = [None] * len(a.posonlyargs) + [each.arg for each in a.args]
    defaults = [None] * (len(names) - len(a.defaults)) + [ast.unparse(d) for d in a.defaults]
    pairs = zip(a.kwonlyargs, a.kw_defaults, strict=True)
    keywords = {each.arg: d and ast.unparse(d) for each, d in pairs}
    return list(zip(names, defaults, strict=True)), keywords, bool(a.vararg), bool(a.kwarg)


def serves(now, then):
    """Whether every use of the description ``then`` means the same under ``now``."""
    if not (now.startswith("(") and then.startswith("(")):
        return now == then or then == "exists" or (then, now) == ("readable", "writable")
    positional, keywords, star, stars = _parse(now)
    old_positional, old_keywords, old_star, old_stars = _parse(then)
    kept, added = positional[: len(old_positional)], positional[len(old_positional) :]
    if len(kept) < len(old_positional) or old_star > star or old_stars > stars:
        return False
    if old_star and added:  # they would take what went to the star
        return False
    for (name, default), (old_name, old_default) in zip(kept, old_positional, strict=True):
        if old_name not in (None, name) or old_default not in (None, default):
            return False
    rest = dict(added) | keywords
    for name, old_default in old_keywords.items():
        if name not in rest or old_default not in (None, rest.pop(name)):
            return False
    return None not in rest.values()


def commands():
    """Map each subcommand and argument of ``python -m minigrad`` to what it takes."""

    class Built(Exception):
        pass

    def stop(parser, *args, **kwargs):
        raise Built(parser)

    with (
        mock.patch.object(argparse.ArgumentParser, "parse_known_args", stop),
        mock.patch("os.cpu_count", return_value=64),  # so that --jobs shows its upper limit
    ):
        try:
            runpy.run_module("minigrad", run_name="__main__")
        except Built as built:
            return dict(_arguments("minigrad", built.args[0]))


def _arguments(command, parser):
    position = 0
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, subparser in action.choices.items():
                yield from _arguments(f"{command} {name}", subparser)
            continue
        default = action.default
        facts = {
            "values": 1 if action.nargs is None else action.nargs,
            "default": str(default) if isinstance(default, Path) else default,
            "number": action.type.__name__ if action.type in (int, float) else None,
            "choices": action.choices and list(action.choices),
            "repeats": isinstance(action, argparse._AppendAction),
            "required": action.required and action.nargs not in ("*", "?"),
        }
        position += not action.option_strings
        for flag in action.option_strings or [f"#{position}"]:
            yield f"{command} {flag}", facts

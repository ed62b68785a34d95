"""What a trace may take on trust. All other Python is followed, and all other C is refused."""

import functools
import inspect
import operator
import os
import re
import sys
import threading
import types
from collections import namedtuple
from collections.abc import Iterator
from typing import Any

import numpy as np

from minigrad._base.conversion import Size
from minigrad.device import CPUPlace, CUDAPlace, Place

# These read nothing but what they are given, and the settings that are part of a trace's key.
_TRUSTED = {
    *("minigrad", "minigrad_kernels", "numpy", "numba", "llvmlite", "cupy"),
    *("typing", "abc", "re", "json"),
    *("logging", "warnings", "_py_warnings"),  # like print, these speak only while tracing
}
_EXCEPT = re.compile(r"numpy\.random|minigrad\.(io|vision|metric|hapi|callbacks|viz|demo)\b")
_PURE = {
    *("builtins", "math", "cmath", "operator", "itertools", "functools", "collections"),
    *("types", "bisect", "heapq", "abc", "typing", "warnings", "weakref", "string"),
}
_IMPURE = {  # the names in builtins and numpy that look beyond their arguments
    *("open", "input", "eval", "exec", "globals", "locals", "dir", "breakpoint", "__import__"),
    *("load", "loadtxt", "genfromtxt", "fromfile", "fromregex", "memmap", "datetime64"),
    *("save", "savez", "savez_compressed", "savetxt", "geterr", "seterr", "get_printoptions"),
}
_IMMUTABLE = {
    *(type(None), type(...), type(NotImplemented), bool, int, float, complex, str, bytes, range),
    *(re.Pattern, types.CodeType, types.GenericAlias, types.UnionType, np.ufunc, Size),
    *(Place, CPUPlace, CUDAPlace),
    *(types.WrapperDescriptorType, types.MethodDescriptorType, types.ClassMethodDescriptorType),
    *(types.MemberDescriptorType, types.GetSetDescriptorType, operator.itemgetter),
    type(vars(namedtuple("Pair", "field"))["field"]),
}
HARMLESS = (os.fspath, sys.intern, sys.exc_info, sys.exception, inspect.signature, namedtuple)
# These take no arguments, so a guard can simply call them again.
GETTERS = (threading.get_ident, sys.getrecursionlimit)
LOCKS = (type(threading.Lock()), type(threading.RLock()))
_ADVICE = {
    "random": "random numbers from numpy or Python (use minigrad's, or pass them in)",
    "time": "reading the clock (pass the time in)",
    "datetime": "reading the clock (pass the time in)",
    "thread": "work shared with another thread",
    "queue": "work shared with another thread",
}


def package(module: object) -> str:
    """Cut a module's name down to its first part."""
    return str(module).partition(".")[0]


@functools.cache
def is_trusted(module: str | None) -> bool:
    """Tell whether a module's Python may run without being followed."""
    return package(module) in _TRUSTED and not _EXCEPT.match(str(module))


def is_standard(module: str | None) -> bool:
    """Tell whether a module comes with Python."""
    return package(module) in sys.stdlib_module_names


def module_of(thing: Any) -> str:
    """Name the module that defines a function or a class, or else the object's class."""
    if type(thing) is types.FunctionType:  # functools.wraps may have changed its __module__
        return str(thing.__globals__.get("__name__"))
    own = getattr(thing, "__module__", None) if callable(thing) else None
    return str(own or type(thing).__module__)


def is_library_code(thing: Any) -> bool:
    """Tell whether a thing is a function or a class whose code will not be followed."""
    if issubclass(type(thing), type):
        return is_native(thing) or package(thing.__module__) == "numpy"
    return type(thing) is types.FunctionType and is_trusted(module_of(thing))


def is_pure(thing: Any) -> bool:
    """Tell whether a thing is a function or a class that depends on its arguments alone."""
    if not callable(thing):
        return False
    if package(type(thing).__module__) == "numba":  # it froze its globals when it was compiled
        return True
    module = module_of(thing)
    if package(module) in ("builtins", "numpy") and getattr(thing, "__name__", "") in _IMPURE:
        return False
    if type(thing) is types.BuiltinFunctionType or issubclass(type(thing), type):
        return is_trusted(module) or module.lstrip("_") in _PURE
    return is_trusted(module) and (is_library_code(thing) or is_trusted(type(thing).__module__))


def makes_generator(thing: Any) -> bool:
    """Tell whether a thing makes a generator of random numbers, which a seed fixes for good."""
    at_home = package(module_of(thing)) in ("numpy", "random")
    return at_home and getattr(thing, "__name__", "") in ("default_rng", "RandomState", "Random")


def is_immutable(thing: Any) -> bool:
    """Tell whether a thing is a plain value, which holds nothing that could change."""
    kind = type(thing)
    return kind in _IMMUTABLE or issubclass(kind, (np.number, np.bool_, np.str_, np.dtype))


@functools.lru_cache(maxsize=1024)
def is_native(kind: type) -> bool:
    """Tell whether a class is written in C, and so may keep state outside its attributes."""
    made_at_run_time, frozen = kind.__flags__ & 1 << 9, kind.__flags__ & 1 << 8
    if frozen or not made_at_run_time:
        return True
    compiled = (types.WrapperDescriptorType, types.MethodDescriptorType)
    return any(type(x) in compiled and x.__objclass__ is kind for x in vars(kind).values())


def native_base(thing: Any) -> type:
    """Find the C class that lays an object out. For most Python classes, that is ``object``."""
    classes: list[type] = [c for c in type(thing).__mro__ if c.__module__ != "typing"]
    return tuple if tuple in classes else next(filter(is_native, classes))


def has_only_attributes(base: type) -> bool:
    """Tell whether the instances of a C class keep all that can change in their attributes."""
    return base in _IMMUTABLE or base in (
        *(object, type, types.ModuleType, types.FunctionType, types.SimpleNamespace),
    )


def refusal(thing: Any, name: str) -> str:
    """Say what it is that cannot be guarded."""
    for module in (module_of(thing), native_base(thing).__module__):
        for part in module.split("."):
            if advice := _ADVICE.get(part.lstrip("_")):
                return advice
    if issubclass(type(thing), Iterator) and "io" not in native_base(thing).__module__:
        return f"the iterator {name} (pass its items in)"
    what = "calling" if callable(thing) else f"the {type(thing).__name__}"
    return f"{what} {name}, which no guard can check (use it outside, and pass the result in)"

"""Put back whatever an example may have changed, where one process must run many of them."""

import contextlib
import functools
import importlib.machinery
import logging
import os
import random
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import minigrad as mg
from minigrad import _alias
from minigrad._base import printing


@contextlib.contextmanager
def isolated(folder: Path, import_from: Sequence[Path] = ()) -> Iterator[None]:
    """Work in ``folder`` with fresh seeds, and undo every change of a setting afterwards.

    Modules that lie in ``import_from`` can be imported, and are forgotten at the end.
    """
    with contextlib.ExitStack() as undo:
        undo.callback(os.chdir, os.getcwd())
        undo.callback(remember_settings([folder, *import_from]))
        undo.callback(_reset_matplotlib)
        enter(folder, import_from)
        yield


def enter(folder: Path, import_from: Sequence[Path]) -> None:
    """Work in ``folder`` for good, with fresh seeds and no window."""
    os.chdir(folder)
    os.environ["MPLBACKEND"] = "Agg"
    sys.path[:0] = map(str, [folder, *import_from])
    reseed()


def reseed() -> None:
    """A fixed seed would pass an example that sets none, whose output no reader can repeat."""
    random.seed()
    np.random.seed()
    mg.seed(random.getrandbits(32))


def remember_settings(folders: Sequence[Path]) -> Callable[[], None]:
    """Give a function that puts the settings back as they are now, as often as it is called.

    It also forgets the modules that have since been imported from ``folders``.
    """
    steps: list[tuple[Callable[[Any], object], Any]] = [
        (_restore_alias, _alias.is_installed()),
        (functools.partial(_forget_modules, folders=folders), set(sys.modules)),
        (_restore_environment, dict(os.environ)),
        (lambda path: setattr(sys, "path", list(path)), list(sys.path)),
        (lambda old: setattr(logging.root, "handlers", list(old)), list(logging.root.handlers)),
        (logging.root.setLevel, logging.root.level),
        (sys.setrecursionlimit, sys.getrecursionlimit()),
        (mg.set_backend, mg.get_backend()),
        (mg.set_grad_enabled, mg.is_grad_enabled()),
        (mg.set_default_dtype, mg.get_default_dtype()),
        (mg.set_device, mg.get_device()),
        (lambda options: setattr(printing, "options", dict(options)), dict(printing.options)),
        (lambda errors: np.seterr(**errors), np.geterr()),
        (lambda options: np.set_printoptions(**options), np.get_printoptions()),
        (_restore_warnings, (list(warnings.filters), warnings.showwarning)),
    ]

    def restore() -> None:
        for setter, value in steps:
            setter(value)

    return restore


def _restore_alias(was_installed: bool) -> None:
    mg.install_as("paddle") if was_installed else _alias.uninstall()


def _restore_warnings(before: tuple[list[Any], Any]) -> None:
    warnings.resetwarnings()  # which also lets a warning that was given once come again
    vars(warnings)["filters"][:], warnings.showwarning = before


def _restore_environment(before: dict[str, str]) -> None:
    for name in os.environ.keys() - before.keys():
        del os.environ[name]
    os.environ.update(before)


def _reset_matplotlib() -> None:
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close("all")
    if "matplotlib" in sys.modules:
        sys.modules["matplotlib"].rc_file_defaults()


def _forget_modules(before: set[str], folders: Sequence[Path]) -> None:
    """Two pages may each have a helper.py beside them."""
    files = {name: _file_of(name) for name in sys.modules.keys() - before}
    local = {
        name
        for name, file in files.items()
        if (file.parent.parent if file.stem == "__init__" else file.parent) in folders
    }
    names = [name for name in files if name.partition(".")[0] in local]
    compiled = tuple(importlib.machinery.EXTENSION_SUFFIXES)
    if not any(files[name].name.endswith(compiled) for name in names):  # those load only once
        for name in names:
            del sys.modules[name]


def _file_of(name: str) -> Path:
    """Read the module's own attributes: a lazy module would answer getattr by importing."""
    attributes = getattr(sys.modules[name], "__dict__", {})
    if attributes.get("__file__"):
        return Path(attributes["__file__"])
    return Path(next(iter(attributes.get("__path__") or [""]), ""), "__init__")

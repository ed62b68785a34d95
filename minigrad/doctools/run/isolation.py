"""Put back whatever an example may have changed, so that one process can run hundreds of them."""

import contextlib
import importlib.machinery
import logging
import os
import random
import sys
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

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
        undo.enter_context(contextlib.chdir(folder))
        undo.enter_context(warnings.catch_warnings())
        undo.enter_context(np.printoptions())
        undo.enter_context(np.errstate())
        undo.callback(setattr, printing, "options", dict(printing.options))
        undo.callback(mg.set_device, mg.get_device())
        undo.callback(mg.set_default_dtype, mg.get_default_dtype())
        undo.callback(mg.set_grad_enabled, mg.is_grad_enabled())
        undo.callback(mg.set_backend, mg.get_backend())
        undo.callback(sys.setrecursionlimit, sys.getrecursionlimit())
        undo.callback(logging.root.setLevel, logging.root.level)
        undo.callback(setattr, logging.root, "handlers", list(logging.root.handlers))
        undo.callback(setattr, sys, "path", list(sys.path))
        undo.callback(_restore_environment, dict(os.environ))
        undo.callback(_forget_modules, set(sys.modules), [folder, *import_from])
        undo.callback(_reset_matplotlib)
        if not _alias.is_installed():
            undo.callback(_alias.uninstall)
        os.environ["MPLBACKEND"] = "Agg"
        sys.path[:0] = map(str, [folder, *import_from])
        # A fixed seed would pass an example that sets none, whose output no reader can repeat.
        random.seed()
        np.random.seed()
        mg.seed(random.getrandbits(32))
        yield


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

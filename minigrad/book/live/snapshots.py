"""Take a page's Python back to how it was after some of its examples, without running them again.

A snapshot has three parts: the page's objects, the files in its folder, and what the libraries keep
for themselves, such as settings and the state of the random numbers.
"""

import builtins
import contextlib
import itertools
import linecache
import os
import random
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

import minigrad as mg
from minigrad._executor import Executor
from minigrad.autograd import grads, reverse, versions
from minigrad.book.live.objects import BYTE_LIMIT, Objects, Unsaveable, put_back_attributes
from minigrad.doctools.run.isolation import remember_settings, reseed
from minigrad.nn import parameter
from minigrad_kernels.sim import transfers

SNAPSHOT_LIMIT = 64
MEMORY_LIMIT = 2 * BYTE_LIMIT  # bytes of copied arrays and files, in all snapshots together

History = tuple[tuple[int, str], ...]  # the number and the code of each example that has run

# A snapshot keeps objects alive, which such code would notice.
_WATCHES_LIFETIMES = re.compile(r"\b(weakref|gc|__del__|getrefcount|tracemalloc)\b")
_PATCHABLE = ("builtins", "math", "random", "numpy", "numpy.random")


class Libraries:
    """The state outside a page's objects that its examples can change."""

    def __init__(self, folder: Path) -> None:
        self._settings, self._folder = remember_settings([folder]), os.getcwd()
        self._random = random.getstate(), np.random.get_state(), mg.get_rng_state()
        self._names = {stem: repr(count) for stem, count in parameter._counters.items()}
        self._last_walk = grads.last_walk
        self._definitions = [(owner, dict(vars(owner))) for owner in _patchable()]
        self._sources = {k: v for k, v in linecache.cache.items() if k.startswith("<example ")}
        tables: list[Any] = [transfers, reverse.after_backward]
        self._tables = [(table, dict(table)) for table in tables]
        self._walked = {node: set(outputs) for node, outputs in reverse._losses.items()}
        self._style = dict.copy(rc.rcParams) if (rc := sys.modules.get("matplotlib")) else {}

    def restore(self) -> None:
        """Put it all back."""
        for owner, before in self._definitions:
            if names := _patched(owner, before):
                put_back_attributes(owner, before, names)
        self._settings()
        os.chdir(self._folder)
        random.setstate(self._random[0])
        np.random.set_state(self._random[1])
        mg.set_rng_state(self._random[2])
        parameter._counters = {k: itertools.count(int(v[6:-1])) for k, v in self._names.items()}
        grads.last_walk = self._last_walk
        linecache.cache.update(self._sources)
        walked = {node: set(outputs) for node, outputs in self._walked.items()}
        for table, entries in [*self._tables, (reverse._losses, walked)]:
            table.clear()
            table.update(entries)
        if self._style:
            dict.update(sys.modules["matplotlib"].rcParams, self._style)


def _patchable() -> list[Any]:
    """The modules and classes whose functions a reader may well replace, to see what happens."""
    ours = [name for name in sys.modules if name.startswith("minigrad") and ".book" not in name]
    modules = [sys.modules[name] for name in (*_PATCHABLE, *ours) if name in sys.modules]
    members = (each for name in ours for each in vars(sys.modules[name]).values())
    classes = {each for each in members if isinstance(each, type)}
    return [*modules, *(each for each in classes if each.__module__.startswith("minigrad"))]


def _patched(owner: Any, before: dict[str, Any]) -> list[str]:
    now = vars(owner)
    names = [k for k in now.keys() | before.keys() if now.get(k, now) is not before.get(k, now)]
    if isinstance(owner, ModuleType):  # its submodules stay, and minigrad's own variables
        names = [name for name in names if not isinstance(now.get(name), ModuleType)]
        if owner.__name__ not in _PATCHABLE:
            return [name for name in names if callable(before.get(name) or now.get(name))]
    return names


class Snapshot:
    """One moment of a page. Making one raises Unsaveable if it could not be restored."""

    def __init__(
        self, page: Executor, folder: Path, outside: Iterable[Any], previous: "Snapshot | None"
    ) -> None:
        self._objects: Objects = Objects([page], outside, previous._objects if previous else None)
        self._writes = dict(versions._times)
        self._folder, self._files = folder, dict(_contents(folder))
        self._libraries = Libraries(folder)

    def restore(self) -> None:
        """Go back to that moment, or raise Unsaveable."""
        self._objects.restore()
        for key in versions._times.keys() & self._objects.reached.keys():
            versions._times[key] = self._writes.get(key, 0)
        os.chdir(self._folder)  # Windows does not delete a folder that is in use
        for path in sorted(self._folder.rglob("*"), reverse=True):
            if path.is_symlink() or path.is_file():
                if path.is_symlink() or path not in self._files or self._files[path] is None:
                    path.unlink()
            elif self._files.get(path, b"") is not None:
                shutil.rmtree(path)
        for path, data in self._files.items():
            if data is None:
                path.mkdir(exist_ok=True)
            elif not path.exists() or path.read_bytes() != data:
                path.write_bytes(data)
        self._libraries.restore()

    def copies(self) -> Iterator[bytes]:
        """What takes up memory."""
        yield from self._objects.copies()
        yield from filter(None, self._files.values())


def _contents(folder: Path) -> Iterator[tuple[Path, bytes | None]]:
    """Each file with its bytes, and each folder with None, outer ones first."""
    room = BYTE_LIMIT
    for path in sorted(folder.rglob("*")):
        if path.is_symlink() or (room := room - path.stat().st_size) < 0:
            raise Unsaveable(f"the folder holds a link, or more than {BYTE_LIMIT:,} bytes")
        yield path, path.read_bytes() if path.is_file() else None


class Timeline:
    """A page's Python, with a snapshot for each history that has lately led anywhere."""

    def __init__(self, folder: Path, show: Callable[[Any], object]) -> None:
        self.folder, self._show = folder, show
        self.page = Executor(show=show)
        self._history: History | None = ()  # None: it is half-way through something
        self._snapshots: dict[History, Snapshot] = {}  # the longest unused comes first
        self._start = self._take(None)

    def resume(self, history: History) -> int:
        """Go to the latest point of this history that needs no running, and give its length."""
        for length in range(len(history), 0, -1):
            if history[:length] == self._history:
                return length
            if snapshot := self._snapshots.pop(history[:length], None):
                self._history = None
                with contextlib.suppress(Unsaveable, OSError, ValueError):
                    snapshot.restore()
                    self._history = history[:length]
                    self._snapshots[self._history] = snapshot
                    return length
        self._history = None
        self._start.restore()
        reseed()
        self._history = ()
        return 0

    def begin(self, number: int, code: str) -> Callable[[], None]:
        """Call this before an example runs, and what it gives if later ones may build on it."""
        before, self._history = self._history, None
        history = None if before is None else (*before, (number, code))
        is_watched = any(_WATCHES_LIFETIMES.search(code) for _, code in history or ())
        if is_watched:
            self._snapshots.clear()

        def keep() -> None:
            self._history = history
            if history and not is_watched:
                self._snapshots.pop(history, None)
                with contextlib.suppress(Unsaveable, OSError):
                    self._snapshots[history] = self._take(self._snapshots.get(history[:-1]))
                while len(self._snapshots) > SNAPSHOT_LIMIT or self._size() > MEMORY_LIMIT:
                    del self._snapshots[next(iter(self._snapshots))]

        return keep

    @contextlib.contextmanager
    def aside(self) -> Iterator[Executor]:
        """Give a namespace and libraries as new, and afterwards go on from where the page was."""
        libraries = Libraries(self.folder)
        try:
            self._start._libraries.restore()
            yield Executor(show=self._show)
        finally:
            libraries.restore()

    def _take(self, previous: Snapshot | None) -> Snapshot:
        return Snapshot(self.page, self.folder, (self._show, vars(builtins)), previous)

    def _size(self) -> int:
        copies = (data for each in self._snapshots.values() for data in each.copies())
        return sum({id(data): len(data) for data in copies}.values())

"""Turn files into sessions: the runs of examples that share one namespace."""

import fnmatch
import os
import sys
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from minigrad.doctools.parse.blocks import Block, Copy, DocError, Place, Problem
from minigrad.doctools.parse.copy_from import Resolver
from minigrad.doctools.parse.document import SUFFIXES
from minigrad.doctools.parse.statements import Statement, parse_block
from minigrad.doctools.run.neighbours import named_neighbours

# The book copies these packages' examples, so each must import whatever it uses.
_SELF_CONTAINED = ("minigrad", "minigrad_kernels")
_NOT_DOCUMENTATION = ("_book", "_build", "__pycache__", "node_modules", "site-packages")


@dataclass(frozen=True)
class Example:
    """A block that is ready to run, and the COPY-FROM line that pulled it in, if one did."""

    block: Block
    statements: tuple[Statement, ...]
    pulled_in_at: Place | None = None

    @property
    def place(self) -> Place:
        """Where the example stands in the file that is being checked."""
        return self.pulled_in_at or self.block.place


@dataclass(frozen=True)
class Session:
    """A page, or one example of a docstring or of an API entry."""

    path: Path
    examples: tuple[Example, ...]
    import_from: tuple[Path, ...]
    neighbours: tuple[Path, ...] = ()
    module: str | None = None  # whose names the examples start with, as in Python's doctest

    @property
    def steps(self) -> list[tuple[Statement, Block]]:
        """Every statement in order, with its block."""
        return [(each, example.block) for example in self.examples for each in example.statements]

    @property
    def work(self) -> Hashable:
        """What decides the outcomes. It is equal for a page and its translation."""
        code = tuple(example.statements for example in self.examples)
        return code, self.neighbours, self.module and self.path


class Collector:
    """Reads files, and gathers their sessions and the problems that need no run to be seen."""

    def __init__(self, roots: Iterable[Path] = (), encoding: str | None = None) -> None:
        self._roots = tuple(dict.fromkeys([Path.cwd(), *roots]))
        self._resolver = Resolver(encoding)

    def collect(self, path: Path) -> tuple[list[Session], list[Problem]]:
        """Return the sessions and the problems of one file."""
        document = self._resolver.document(path)
        path, problems = document.path, list(document.problems)
        is_python = path.suffix.lower() == ".py"
        root, module = locate_module(path) if is_python else (path.parent, "")
        page: list[Example] = []
        groups = [page]
        for item in (item for scope in document.scopes for item in scope.items):
            try:
                example = self._example(item, root)
            except DocError as error:
                problems.append(Problem(error.place or item.place, str(error)))
                continue
            if is_python or (isinstance(item, Copy) and item.runs_alone):
                groups.append([example])
            else:
                page.append(example)
        is_own = module.partition(".")[0] in _SELF_CONTAINED
        starts_with = None if is_own or path.stem == "__main__" else module or None
        sessions = []
        for group in filter(None, groups):
            sources = (each.source for example in group for each in example.statements)
            neighbours = () if is_own else named_neighbours(sources, path.parent)
            folders = (root, *self._roots)
            sessions.append(Session(path, tuple(group), folders, neighbours, starts_with))
        return sessions, problems

    def _example(self, item: Block | Copy, root: Path) -> Example:
        if isinstance(item, Block):
            return Example(item, tuple(parse_block(item)))
        before = sys.path
        sys.path = [*before, *map(str, (root, *self._roots))]
        try:
            block = self._resolver.resolve(item.target, item.place.path)
        finally:
            sys.path = before
        return Example(block, tuple(parse_block(block)), item.place)


def collect(
    files: Sequence[Path], encoding: str | None = None
) -> tuple[list[Session], list[Problem]]:
    """Return the sessions and the problems of all files. Packages among them can be imported."""
    roots = (locate_module(file)[0] for file in files if file.name == "__init__.py")
    collector = Collector(roots, encoding)
    sessions, problems = [], set()
    for file in files:
        more_sessions, more_problems = collector.collect(file)
        sessions += more_sessions
        problems.update(more_problems)
    return sessions, sorted(problems)


def locate_module(file: Path) -> tuple[Path, str]:
    """Return the folder from which a Python file is imported, and its dotted name."""
    root, parts = file.parent, [] if file.stem == "__init__" else [file.stem]
    while (root / "__init__.py").is_file() and root != root.parent:
        root, parts = root.parent, [root.name, *parts]
    return root, ".".join(parts)


def find_files(paths: Iterable[Path], exclude: Sequence[str] = ()) -> list[Path]:
    """Return the given files, and the documents in the given folders, each once."""
    found = (file for path in paths for file in (_walk(path, exclude) if path.is_dir() else [path]))
    return list(dict.fromkeys(file.resolve() for file in found))


def _walk(top: Path, exclude: Sequence[str]) -> Iterator[Path]:
    def wanted(path: Path) -> bool:
        spelt = path.absolute().as_posix()
        patterns = ("*/" + Path(pattern).as_posix().lstrip("/") for pattern in exclude)
        return not path.name.startswith(".") and not any(
            fnmatch.fnmatch(spelt, p) for p in patterns
        )

    for parent, folders, files in os.walk(top):
        folders[:] = [
            name
            for name in sorted(folders)
            if wanted(Path(parent, name))
            and name not in _NOT_DOCUMENTATION
            and not os.path.exists(os.path.join(parent, name, "pyvenv.cfg"))
        ]
        paths = (Path(parent, name) for name in sorted(files))
        yield from (path for path in paths if path.suffix.lower() in SUFFIXES and wanted(path))

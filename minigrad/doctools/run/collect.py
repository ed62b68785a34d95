"""Turn files into sessions: the runs of examples that share one namespace."""

import fnmatch
import functools
import importlib.util
import os
import sys
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from minigrad.doctools.parse.blocks import (
    Block,
    Copy,
    DocError,
    Document,
    Markup,
    Place,
    Problem,
    Scope,
)
from minigrad.doctools.parse.copy_from import Resolver
from minigrad.doctools.parse.directives import DEFAULT_FLAGS, Dialect
from minigrad.doctools.parse.document import SUFFIXES
from minigrad.doctools.parse.finder import NOT_FOLLOWED
from minigrad.doctools.parse.statements import Options, Statement, parse_block
from minigrad.doctools.run.dialects import SETUP, check_for_paddle, why_not_run
from minigrad.doctools.run.neighbours import named_neighbours
from minigrad.doctools.run.sphinx_settings import SphinxSettings, sphinx_settings

# Our own examples are copied into pages, so each must import whatever it uses.
_SELF_CONTAINED = ("minigrad", "minigrad_kernels")
_STAGES = {"testsetup": -1, "testcleanup": 1}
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
    """A page or one of its groups, or one example of a docstring or of an API entry."""

    path: Path
    examples: tuple[Example, ...]
    import_from: tuple[Path, ...]
    neighbours: tuple[Path, ...] = ()
    module: str | None = None  # whose names the examples start with, as in Python's doctest
    dialect: Dialect = "strict"
    setup: str = ""  # code that the dialect runs first

    @property
    def steps(self) -> list[tuple[Statement, Block]]:
        """Every statement in order, with its block."""
        return [(each, example.block) for example in self.examples for each in example.statements]

    @property
    def work(self) -> Hashable:
        """What decides the outcomes. It is equal for a page and its translation."""
        code = tuple((each.statements, each.block.is_cell) for each in self.examples)
        return code, self.neighbours, self.module and self.path, self.setup


class Collector:
    """Reads files, and gathers their sessions and the problems that need no run to be seen."""

    def __init__(
        self, roots: Iterable[Path] = (), encoding: str | None = None, dialect: Dialect = "strict"
    ) -> None:
        self._roots = tuple(dict.fromkeys([Path.cwd(), *roots]))
        self._resolver = Resolver(encoding)
        self._dialect = dialect
        self._sphinx_settings = functools.cache(sphinx_settings)
        has_setup = dialect != "paddle" or importlib.util.find_spec("paddle")
        self._settings = SphinxSettings(
            SETUP.get(dialect, "") if has_setup else "", flags=DEFAULT_FLAGS[dialect]
        )

    def collect(self, path: Path) -> tuple[list[Session], list[Problem]]:
        """Return the sessions and the problems of one file."""
        document, dialect = self._resolver.document(path), self._dialect
        path, problems = document.path, list(document.problems)
        scopes = document.scopes
        if dialect != "strict":  # other tools do not fail a prompt that they pass over
            scopes, problems = _with_strays(document), [p for p in problems if not p.stray]
        try:
            settings = self._sphinx_settings(path.parent) if dialect == "sphinx" else self._settings
        except DocError as error:
            return [], [Problem(error.place or Place(path, 1), str(error))]
        is_python = path.suffix.lower() == ".py"
        root, module = locate_module(path) if is_python else (path.parent, "")
        groups = [
            [_unread(problem)]
            for problem in document.unread
            if dialect == "sphinx" or not problem.message.endswith(NOT_FOLLOWED)
        ]
        for scope in scopes:
            together: list[Example] = []
            alone: list[Example] = []
            for item in scope.items:
                try:
                    example = self._example(item, scope, root, settings)
                except DocError as error:
                    problems.append(_problem(error, item))
                    continue
                is_alone = self._runs_alone(item, example.block, is_python)
                (alone if is_alone else together).append(example)
            cleanup = [self._ready(settings.cleanup, settings)] if settings.cleanup else []
            groups += [[*group, *cleanup] for group in _groups(together)]
            groups += [[example] for example in alone]
        is_own = module.partition(".")[0] in _SELF_CONTAINED
        is_bare = is_own or path.stem == "__main__" or dialect in ("paddle", "numpy")
        folders = (root, *settings.path, *self._roots)
        sessions = []
        for group in sorted(groups, key=lambda group: group[0].place.line):
            sources = (each.source for example in group for each in example.statements)
            neighbours = () if is_own else named_neighbours([settings.setup, *sources], path.parent)
            names = None if is_bare else module or None
            sessions.append(
                Session(path, tuple(group), folders, neighbours, names, dialect, settings.setup)
            )
        return sessions, problems

    def _runs_alone(self, item: Block | Copy, block: Block, is_python: bool) -> bool:
        if isinstance(item, Copy) and item.runs_alone:
            return True
        if block.is_cell or block.kind not in ("code", "stray"):
            return self._dialect == "paddle" and isinstance(item, Copy)
        return self._dialect == "paddle" or (self._dialect == "strict" and is_python)

    def _example(
        self, item: Block | Copy, scope: Scope, root: Path, settings: SphinxSettings
    ) -> Example:
        if isinstance(item, Block):
            block, skip = item, why_not_run(item, self._dialect)
            if self._dialect == "paddle" and scope.docstring and block.kind == "code":
                skip = None if scope.lists(block) else "Paddle runs only what is under Examples:"
            if block.kind == "bare" and settings.bare_group != "default":
                block = replace(block, markup=replace(block.markup, groups=(settings.bare_group,)))
                skip = None if settings.bare_group else "conf.py leaves bare prompts untested"
            if skip and not block.markup.skip:
                block = replace(block, markup=Markup(skip=skip))
        else:
            before = sys.path
            sys.path = [*before, *map(str, (root, *self._roots))]
            try:
                block = self._resolver.resolve(item.target, item.place.path)
            finally:
                sys.path = before
        is_in_docstring = block.owner or block.path.suffix.lower() == ".py"
        if self._dialect == "paddle" and is_in_docstring and not block.markup.skip:
            check_for_paddle(block)
        return self._ready(block, settings, item.place if isinstance(item, Copy) else None)

    def _ready(self, block: Block, settings: SphinxSettings, page: Place | None = None) -> Example:
        defaults = Options(settings.flags, dialect=self._dialect)
        return Example(block, tuple(parse_block(block, defaults)), page)


def _groups(examples: Sequence[Example]) -> Iterator[list[Example]]:
    """Sort examples as Sphinx does: into groups, each with its setup first and its cleanup last."""
    names = dict.fromkeys(name for each in examples for name in each.block.markup.groups)
    everywhere = [each for each in examples if "*" in each.block.markup.groups]
    for name in [name for name in names if name != "*"] or names:
        own = [each for each in examples if name in each.block.markup.groups]
        group = [*(each for each in own if each not in everywhere), *everywhere]
        yield sorted(group, key=lambda each: _STAGES.get(each.block.kind, 0))


def _with_strays(document: Document) -> list[Scope]:
    """Put the prompts that are in no example among a page's items, or in scopes of their own."""
    strays: list[Block | Copy] = [each.stray for each in document.problems if each.stray]
    if not strays or document.path.suffix.lower() == ".py":
        return [*document.scopes, *(Scope("", [stray]) for stray in strays)]
    items = [item for scope in document.scopes for item in scope.items]
    return [Scope("", sorted(items + strays, key=lambda item: item.place.line))]


def _unread(problem: Problem) -> Example:
    """Markup that is not supported counts as a skipped example, so that the summary names it."""
    path, line, cell = problem.place.path, problem.place.line, problem.place.cell
    block = Block("", path, (line,), cell=cell, markup=Markup(skip=problem.message))
    return Example(block, tuple(parse_block(block)))


def _problem(error: DocError, item: Block | Copy) -> Problem:
    if isinstance(item, Copy) and error.place:
        return Problem(error.place, f"{error}\n  pulled in by COPY-FROM at {item.place}")
    return Problem(error.place or item.place, str(error))


def collect(
    files: Sequence[Path], encoding: str | None = None, dialect: Dialect = "strict"
) -> tuple[list[Session], list[Problem]]:
    """Return the sessions and the problems of all files. Packages among them can be imported."""
    roots = (locate_module(file)[0] for file in files if file.name == "__init__.py")
    collector = Collector(roots, encoding, dialect)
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

"""Find the example that a COPY-FROM line names. The runner and the Sphinx build both ask here."""

import contextlib
import functools
import importlib
import inspect
import io
import re
import sys
import time
import tokenize
from pathlib import Path

from minigrad.doctools.parse.blocks import Block, Copy, DocError, Document, Scope, shown, suggestion
from minigrad.doctools.parse.document import SUFFIXES, read_document
from minigrad.doctools.parse.finder import Finder, numbered, parse_copy
from minigrad.doctools.parse.python import read_docstring

__all__ = ["Resolver", "parse_copy"]

_PAGES = tuple(suffix for suffix in SUFFIXES if suffix != ".py")
_STARTED = time.time()


class Resolver:
    """Resolves COPY-FROM targets, reading each file once. Make a new one when files change.

    ``encoding`` is that of the documents. A module that is imported is read as Python reads it.
    """

    def __init__(self, encoding: str | None = None) -> None:
        self._encoding = encoding
        self._read = functools.cache(read_document)

    def document(self, path: Path) -> Document:
        """Return the document at ``path``."""
        return self._read(path.resolve(), self._encoding)

    def module(self, path: Path) -> Document:
        """Return the docstrings of a module that Python has imported."""
        encoding = "utf-8"
        with contextlib.suppress(OSError, SyntaxError), path.open("rb") as file:
            encoding, _ = tokenize.detect_encoding(file.readline)
        return self._read(path.resolve(), encoding)

    def resolve(self, target: str, page: Path) -> Block:
        """Return the block that ``COPY-FROM: target`` means on ``page``, or raise DocError."""
        return self.trace(target, page)[0]

    def trace(self, target: str, page: Path) -> tuple[Block, set[Path]]:
        """Return the block, and the files on the way to it: a copy may name another copy."""
        seen: dict[Copy, None] = {}
        item = self._find(target, page)
        while isinstance(item, Copy):
            if item in seen:
                chain = " -> ".join(str(copy.place) for copy in [*seen, item])
                raise DocError(f"a cycle of copies: {chain}; write the example in one of them")
            seen[item] = None
            item = self._find(item.target, item.place.path)
        return item, {item.path, *(copy.place.path for copy in seen)}

    def _find(self, target: str, page: Path) -> Block | Copy:
        source, label = target.rsplit(":", 1) if ":" in target else (target, None)
        if source.lower().endswith(_PAGES):
            scope = self._page(page.parent / source.replace("\\", "/"))
            if label is None:
                raise DocError(f"name the block to copy, as in 'COPY-FROM: {source}:label'")
        elif re.fullmatch(r"\w+(\.\w+)*", source):
            scope = self._docstring(source)
        else:
            forms = "'package.name', 'package.name:label' or 'page.md:label'"
            raise DocError(f"COPY-FROM takes {forms}, not {target!r}")
        return _pick(scope, source, label)

    def _page(self, path: Path) -> Scope:
        if not path.is_file():
            raise DocError(f"unknown page {shown(path)}; give its path from this page's folder")
        document = self.document(path)
        if not document.scopes:
            raise DocError(f"cannot copy from {document.problems[0]}")
        return document.scopes[0]

    def _docstring(self, name: str) -> Scope:
        """Find an object's docstring in its source file, where the true lines are."""
        *parents, found = _import(name)
        if not isinstance(found.__doc__, str):
            raise DocError(f"{name} has no docstring to copy an example from")
        text = inspect.cleandoc(found.__doc__)
        homes = [getattr(found, "fget", None), getattr(found, "func", None), found, *parents[::-1]]
        files = [getattr(inspect.getmodule(home), "__file__", None) for home in homes]
        paths = [Path(file) for file in files if file and file.endswith(".py")]
        for path in paths:
            for scope in self.module(path).scopes:
                if scope.docstring == text:
                    return scope
        owner = getattr(homes[0] or found, "__qualname__", "" if inspect.ismodule(found) else None)
        scopes = self.module(paths[0]).scopes if paths else []
        written = next((each for each in scopes if each.owner == owner and each.items), None)
        if written and paths[0].stat().st_mtime > _STARTED:  # rewritten, as it is by --update
            return written
        # The docstring was put together at import time, so its examples may be in no file.
        finder = Finder(paths[0] if paths else Path(name), owner=name)
        built = read_docstring(finder, numbered(text), name)
        return written if written and _texts(written) == _texts(built) else built


def _texts(scope: Scope) -> list[str]:
    return [item.text if isinstance(item, Block) else item.target for item in scope.items]


def _pick(scope: Scope, source: str, label: str | None) -> Block | Copy:
    """Choose as Paddle does: by label, by number, or else the first block under "Examples:"."""
    if label is None:
        if not scope.items:
            raise DocError(f"the docstring of {source} has no example to copy")
        return next((item for item in scope.items if scope.lists(item)), scope.items[0])
    named = [item for item in scope.items if item.name == label]
    if not named and scope.docstring and label.isdecimal() and 0 < int(label) <= len(scope.items):
        return scope.items[int(label) - 1]
    if not named:
        labels = [item.name for item in scope.items if item.name]
        known = f"its labels are {', '.join(labels)}" if labels else "no block there has a :name:"
        raise DocError(f"unknown label {label!r} in {source}; {known}")
    if len(named) > 1:
        places = " and ".join(str(item.place) for item in named)
        raise DocError(f"duplicate label {label!r}, at {places}; rename one")
    return named[0]


def _import(name: str) -> list[object]:
    """Return the object that each prefix of a dotted name stands for."""
    found: list[object] = []
    parts = name.split(".")
    for count, part in enumerate(parts, start=1):
        prefix = ".".join(parts[:count])
        try:
            with contextlib.redirect_stdout(io.StringIO()):  # some packages greet on import
                if found and hasattr(found[-1], part):
                    found.append(getattr(found[-1], part))
                else:
                    found.append(sys.modules.get(prefix) or importlib.import_module(prefix))
        except (Exception, SystemExit) as error:
            missing = error.name if isinstance(error, ModuleNotFoundError) else None
            if not missing or not f"{prefix}.".startswith(f"{missing}."):
                raise DocError(f"importing {prefix} raised {error!r}") from None
            if not found:
                advice = "install it, or run from the folder that holds it"
                raise DocError(f"unknown name {name!r}: no package {part!r}; {advice}") from None
            hint = suggestion(part, dir(found[-1]))
            owner = prefix.rpartition(".")[0]
            raise DocError(f"unknown name {name!r}: {owner} has no {part!r}{hint}") from None
    return found

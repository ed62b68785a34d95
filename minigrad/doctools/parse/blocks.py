"""What is found in a document: blocks of code, COPY-FROM lines and problems, each with its line."""

import difflib
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, order=True)
class Place:
    """A line of a file, counted from 1. In a notebook it is a line of the JSON, in some cell."""

    path: Path
    line: int
    cell: int = 0
    owner: str = ""  # of a docstring that is built at import: the line is then one of that text

    def __str__(self) -> str:
        if self.owner:
            return f"the docstring of {self.owner}, line {self.line}"
        return f"{shown(self.path)}:{self.line}" + (f" (cell {self.cell})" if self.cell else "")


@dataclass(frozen=True, order=True)
class Problem:
    """A fault that is found without running anything."""

    place: Place
    message: str
    stray: "Block | None" = field(default=None, compare=False)  # prompts that are in no example

    def __str__(self) -> str:
        return f"{self.place}: {self.message}"


class DocError(Exception):
    """A fault in a document. ``place`` is None where the caller knows the line better."""

    def __init__(self, message: str, place: Place | None = None) -> None:
        super().__init__(message)
        self.place = place


@dataclass(frozen=True)
class Markup:
    """What is asked of a block from outside its code."""

    groups: tuple[str, ...] = ("default",)  # each is a namespace, and "*" stands for them all
    directives: str = ""  # such as "+ELLIPSIS, +SKIP"
    skip: str | None = None
    skip_if: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()


@dataclass(frozen=True)
class Block:
    """One example: its text without indentation, and the true line of each line of that text."""

    text: str
    path: Path
    lines: tuple[int, ...]
    name: str | None = None
    cell: int = 0
    is_cell: bool = False  # a notebook's code cell, which may hold magics
    tags: tuple[str, ...] = ()
    # "code" for a fence or a code-block; "bare" or "literal" for prompts in reStructuredText;
    # "stray" for prompts in no example; or the name of one of sphinx.ext.doctest's directives.
    kind: str = "code"
    markup: Markup = Markup()
    output: "Block | None" = None  # a testcode's testoutput
    owner: str = ""  # as in Place

    @property
    def place(self) -> Place:
        """Where the first line of code is written."""
        return self.place_of(0)

    def place_of(self, index: int) -> Place:
        """Where line ``index`` of the text, counted from 0, is written."""
        return Place(self.path, self.lines[min(index, len(self.lines) - 1)], self.cell, self.owner)

    @property
    def has_prompts(self) -> bool:
        """Whether this is a ``>>>`` session with its output, and not plain code."""
        return starts_with_prompt(self.text.split("\n"))


@dataclass(frozen=True)
class Copy:
    """A COPY-FROM line. It has a name when it is the whole body of a named block."""

    target: str
    place: Place
    name: str | None = None
    runs_alone: bool = False  # in an API entry, it is as independent as in its docstring


@dataclass
class Scope:
    """A page or one docstring: its examples in order. A label is unique within a scope."""

    owner: str  # a docstring's dotted name within its module; "" for a page or the module itself
    items: list[Block | Copy] = field(default_factory=list)
    docstring: str | None = None
    examples_from: int | None = None  # the line of a docstring's "Examples:"

    def lists(self, item: Block | Copy) -> bool:
        """Whether an item stands under "Examples:"."""
        line = item.lines[-1] if isinstance(item, Block) else item.place.line
        return self.examples_from is not None and line >= self.examples_from


@dataclass
class Document:
    """One file. A page has one scope, and a Python file has one for each docstring."""

    path: Path
    scopes: list[Scope] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    unread: list[Problem] = field(default_factory=list)  # markup that we know of and do not obey


def starts_with_prompt(lines: Iterable[str]) -> bool:
    """Whether the first line that is neither blank nor a comment has a prompt."""
    code = (line.lstrip() for line in lines if not re.match(r"\s*(#|$)", line))
    return next(code, "").startswith(">>>")


def shown(path: Path) -> str:
    """Spell a path from the working folder if it lies below it."""
    return str(path).removeprefix(os.path.join(os.getcwd(), ""))


def suggestion(given: str, choices: Iterable[str]) -> str:
    """Return the end of a message that offers the nearest choice, if one is near."""
    near = difflib.get_close_matches(given, list(choices), n=1)
    return f"; did you mean {near[0]!r}?" if near else ""

"""Read a page into what the checks need: its prose, its landmarks and its API entries."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from markdown_it import MarkdownIt
from mdit_py_plugins.colon_fence import colon_fence_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.front_matter import front_matter_plugin

from minigrad.doctools.parse.blocks import Place
from minigrad.doctools.parse.finder import CODE_DIRECTIVES, PYTHON, Line, numbered
from minigrad.doctools.parse.markdown import NESTING_LIMIT
from minigrad.doctools.parse.rst import split_options

SUFFIXES = (".md", ".rst", ".ipynb")
CODE_SPAN = re.compile(r"(`+)(?:(?!\1).)+\1", re.S)

_PARSER = (
    MarkdownIt("commonmark")
    .use(colon_fence_plugin)
    .use(front_matter_plugin)
    .use(dollarmath_plugin)
    .disable("inline")
)


@dataclass(frozen=True)
class Landmark:
    """Something that both languages must have. A translation keeps its key."""

    kind: str
    key: object
    label: str
    place: Place


@dataclass(frozen=True)
class Listing:
    """An API entry on a page: a name under ``docstrings``, or an ``api`` block with its body."""

    name: str
    place: Place
    body: Sequence[Line] = ()

    def holds(self, place: Place) -> bool:
        """Whether a line of the page lies in the body."""
        return bool(self.body) and self.body[0].number <= place.line <= self.body[-1].number


@dataclass
class Page:
    """One page. Only Markdown is taken apart: other formats have their text and examples."""

    path: Path
    text: str
    paragraphs: list[Line] = field(default_factory=list)  # each with the number of its first line
    landmarks: list[Landmark] = field(default_factory=list)
    listings: list[Listing] = field(default_factory=list)


def find_pages(folder: Path) -> dict[str, Path]:
    """Return the pages by relative path, leaving out folders such as ``_build``."""
    found = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*"))}
    return {
        name: path
        for name, path in found.items()
        if path.suffix.lower() in SUFFIXES and not re.search(r"(^|/)[_.]", name) and path.is_file()
    }


def folder_of_rst(targets: list[str]) -> Path | None:
    """The folder that holds the targets, if they are all rst pages or folders of them."""
    paths = [Path(target).resolve() for target in targets]
    folders = [
        path if path.is_dir() else path.parent
        for path in paths
        if (path.suffix == ".rst" and path.is_file())
        or (any(path.glob("**/*.rst")) and not any(path.glob("**/__init__.py")))
    ]
    if not folders or len(folders) < len(paths) or len({each.anchor for each in folders}) > 1:
        return None
    return Path(os.path.commonpath(folders))


def parse_page(path: Path, text: str) -> Page:
    """Take a page apart."""
    page = Page(path, text)
    if path.suffix.lower() == ".md":
        _read(page, numbered(text), depth=0)
    elif path.suffix.lower() == ".rst":
        page.paragraphs = numbered(text)
    return page


def formula(latex: str, place: Place) -> Landmark:
    """A translation may differ in layout, in its last mark of punctuation and inside ``\\text``."""
    key = re.sub(r"\\text\{[^}]*\}|\\(?:begin|end)\{aligned\}|\\\\|\s", "", latex)
    return Landmark("formula", key.rstrip(".,。，"), " ".join(latex.split()), place)


def _read(page: Page, lines: Sequence[Line], depth: int) -> None:
    if depth > NESTING_LIMIT:  # `minigrad doctest` reports this
        return
    tokens = _PARSER.parse("".join(line.text + "\n" for line in lines))
    for index, token in enumerate(tokens):
        if token.map is None:
            continue
        place = Place(page.path, lines[token.map[0]].number)
        if token.type == "heading_open":
            title = f"{'#' * int(token.tag[1])} {tokens[index + 1].content}"
            page.landmarks.append(Landmark("heading", token.tag, title, place))
        elif token.type.startswith("math_block"):
            page.landmarks.append(formula(token.content, place))
        elif token.type == "inline":
            page.paragraphs.append(Line(place.line, token.content))
            page.landmarks += _formulas_within(token.content, place)
        elif token.type in ("fence", "colon_fence"):
            numbers = [line.number for line in lines[token.map[0] + 1 : token.map[1]]]
            body = numbered(token.content.removesuffix("\n"), numbers)
            _read_fence(page, token.info.strip(), body, place, depth)


def _formulas_within(paragraph: str, place: Place) -> Iterator[Landmark]:
    """Display formulas with no blank line above them."""
    text = CODE_SPAN.sub(lambda span: "\n" * span[0].count("\n"), paragraph)
    for found in re.finditer(r"\$\$(.+?)\$\$", text, re.S):
        yield formula(found[1], Place(place.path, place.line + text.count("\n", 0, found.start())))


def _read_fence(page: Page, info: str, body: list[Line], place: Place, depth: int) -> None:
    directive = re.match(r"\{([\w:-]+)\}\s*(.*)", info)
    kind, argument = directive.groups() if directive else ("code", info)
    options, body = split_options(body) if directive else ({}, body)
    if kind in CODE_DIRECTIVES:
        language = argument.partition(" ")[0].lower()
        # The examples among them are compared by what they hold, once copies are resolved.
        if language and language not in PYTHON:
            page.landmarks.append(Landmark("block", language, language, place))
    elif kind == "math":
        page.landmarks.append(formula(argument + "\n".join(line.text for line in body), place))
    elif kind == "docstrings":
        for number, text in [Line(place.line, argument), *body]:
            page.listings += [Listing(name, Place(page.path, number)) for name in text.split()]
    elif kind in ("source", "literalinclude"):
        key = (argument.replace(" ", ""), *sorted(options.items()))
        page.landmarks.append(Landmark("quoted source", key, argument, place))
    else:
        if kind == "api":
            page.listings.append(Listing(argument, place, body))
        else:
            page.paragraphs.append(Line(place.line, argument))
        if kind in ("plot", "figure", "image"):
            page.landmarks.append(Landmark("figure", kind, argument, place))
        elif kind == "diagram":  # whose argument is a name, and not a description to translate
            page.landmarks.append(Landmark("figure", argument, argument, place))
        _read(page, body, depth + 1)

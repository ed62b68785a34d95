"""Turn a page of the book into a Jupyter notebook that runs from top to bottom."""

import html
import json
import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from urllib.parse import urlsplit

from minigrad._files import create_file, read_text
from minigrad.book import diagrams, sources, wheel
from minigrad.book.live.cells import code_of, expects_error, join, without_directives
from minigrad.book.notebook_links import Links
from minigrad.classroom.exercise import bundled_dir
from minigrad.classroom.page import chapter_cells
from minigrad.doctools.api.quoting import QuoteError, quote
from minigrad.doctools.parse.blocks import Block, DocError, shown
from minigrad.doctools.parse.copy_from import Resolver, parse_copy
from minigrad.doctools.parse.finder import CODE_DIRECTIVES, PYTHON, numbered
from minigrad.doctools.parse.markdown import PARSER, split_myst_options
from minigrad.doctools.parse.statements import Statement, parse_block

# It stands for the site's address, until the page that offers the notebook puts in its own.
UNKNOWN_ADDRESS = "https://book.invalid/"

_INSTALLED = ("numba", "matplotlib", "safetensors", "greenlet", "threadpoolctl", "tqdm")
_WORDS = {
    "en": {
        "needs": "This needs {}. If you have it, copy the code into a cell.",
        "skipped": "Not run: {}",
        "install": "Install minigrad, unless it is here already.",
        "stranger": "Never run `pip install minigrad`: that is another project of the same name.",
    },
    "zh": {
        "needs": "这段代码需要 {}。条件具备时，把它复制到单元格中运行。",
        "skipped": "不运行：{}",
        "install": "如果还没有安装 minigrad，就先装上。",
        "stranger": "不要运行 `pip install minigrad`：那是另一个同名项目。",
        "note": "说明",
        "tip": "提示",
        "warning": "警告",
    },
}
_ADVICE = {  # when there is no wheel, and when pip fails
    "en": (
        (
            "minigrad is not installed. Put {} beside this notebook, and run this cell again.",
            "Download it from the book's page on installing, under 'In Jupyter or Colab',",
            "or write it with `minigrad notebooks DIR` on a computer that has minigrad.",
        ),
        (
            "pip could not install minigrad, which needs Python 3.11 or later. See why above.",
            "If it could not fetch {}, download that in your browser,",
            "put it beside this notebook (in Colab, in the Files panel), and run this cell again.",
        ),
    ),
    "zh": (
        (
            "还没有安装 minigrad。请把 {} 放到这个笔记本旁边，再运行本单元格。",
            "它可以从本书讲安装的那一页下载，",
            "也可以在装有 minigrad 的电脑上用 `minigrad notebooks DIR` 生成。",
        ),
        (
            "pip 没能安装 minigrad（需要 Python 3.11 或更高版本），原因见上。",
            "如果是取不到 {}，请用浏览器下载它，",
            "放到这个笔记本旁边（在 Colab 中是“文件”面板），再运行本单元格。",
        ),
    ),
}
# Another project is called minigrad too, but it has no minigrad_kernels. If pip finds that one
# installed with our version number, it does nothing, and so the second command forces it.
_SET_UP = """\
# {comment}
# {stranger}
import importlib.util, os, subprocess, sys

for options in [], ["--force-reinstall", "--no-deps"]:
    importlib.invalidate_caches()
    if importlib.util.find_spec("minigrad_kernels"):
        break
    name = {name!r}
    wheel = next(filter(os.path.exists, [name, os.path.join("..", name)]), {published!r})
{or_give_up}    pip = [sys.executable, "-P", "-m", "pip", "install", "--quiet", *options, wheel]
    done = subprocess.run(pip, capture_output=True, text=True, errors="replace")
    if done.returncode:
        print(done.stderr)
        raise RuntimeError(
{failed}
        )"""
_GIVE_UP = """\
    if wheel is None:
        raise FileNotFoundError(
{}
        )
"""
# Colab's "Run all" would stop at an error, whatever the cell's tags say.
_CATCH = """\
try:
{}
except Exception as expected:
    print(f"{{type(expected).__name__}}: {{expected}}")"""


@dataclass(frozen=True)
class Piece:
    """A code cell, or part of a text cell."""

    is_code: bool
    text: str


def pages_of(folder: Path) -> list[Path]:
    """The pages of one language that come as notebooks too."""
    patterns = "start.md", "chapters/*.md", "reference/gpu.md"
    return [page for pattern in patterns for page in sorted(folder.glob(pattern))]


def notebook_of(page: Path, folder: Path, address: str | None = None, alone: bool = False) -> bytes:
    """Convert a page of the language in ``folder``. ``address`` is where the site is published.

    A notebook that is ``alone``, as a downloaded one is, has no others beside it to link to.
    """
    links = Links(page, folder, address, [] if alone else pages_of(folder))
    pieces = _Converter(links).convert(read_text(page, encoding="utf-8"))
    cells = [Piece(True, _set_up(folder.name, address))]
    for is_code, group in groupby(pieces, key=lambda piece: piece.is_code):
        if is_code:
            cells += group
        elif text := "\n".join(piece.text for piece in group).strip():
            cells.append(Piece(False, text))
    if folder.parent == bundled_dir().parent:
        exercises = chapter_cells(page.stem, folder.name)
        cells += [Piece(kind == "code", text) for kind, text in exercises]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = {
        "cells": [_json_cell(number, cell) for number, cell in enumerate(cells)],
        "metadata": {"kernelspec": kernel, "language_info": {"name": "python"}},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return (json.dumps(notebook, ensure_ascii=False, indent=1) + "\n").encode()


def write_all(
    target: Path, languages: Iterable[str], address: str | None
) -> tuple[int, list[Path]]:
    """Write the missing notebooks and the wheel. Give their count, and the others that differ."""
    written, kept = 0, []
    for language in languages:
        source = sources.book_dir() / language
        (target / language).mkdir(parents=True, exist_ok=True)
        for page in pages_of(source):
            file = target / language / f"{page.stem}.ipynb"
            notebook = notebook_of(page, source, address)
            if create_file(file, notebook):
                written += 1
            elif file.read_bytes() != notebook:
                kept.append(file)
    wheel.write_wheel(target, sources.root_dir())
    return written, kept


def checked_address(text: str) -> str:
    """Return a site's address with a slash at its end, or raise ValueError."""
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.netloc or re.search(r"[\s?#()]", text):
        example = "https://example.org/book/"
        raise ValueError(f"give the site's folder, such as {example}, not {text!r}")
    return text.removesuffix("index.html").rstrip("/") + "/"


def _set_up(language: str, address: str | None) -> str:
    def advice(lines: tuple[str, ...], file: str) -> str:
        text = "\n".join(lines).format(file)
        return "\n".join(f"{'':12}{line!r}" for line in text.splitlines(keepends=True))

    words, published = _WORDS[language], address and address + wheel.NAME
    no_wheel, failed = _ADVICE[language]
    return _SET_UP.format(
        comment=words["install"],
        stranger=words["stranger"],
        name=wheel.NAME,
        published=published,
        or_give_up="" if published else _GIVE_UP.format(advice(no_wheel, wheel.NAME)),
        failed=advice(failed, published) if published else advice(failed[:1], wheel.NAME),
    )


def _json_cell(number: int, piece: Piece) -> dict[str, object]:
    cell: dict[str, object] = {
        "cell_type": "code" if piece.is_code else "markdown",
        "id": f"cell-{number}",
        "metadata": {},
        "source": piece.text.splitlines(keepends=True),
    }
    return cell | {"execution_count": None, "outputs": []} if piece.is_code else cell


def _fenced(code: str, language: str = "python") -> str:
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", code)))
    return f"\n{fence}{language}\n{code}\n{fence}\n"


class _Converter:
    """Keeps a page's Markdown as it is written, but for what only Sphinx understands."""

    def __init__(self, links: Links) -> None:
        self.page, self.folder, self.links = links.page, links.folder, links
        self.words = _WORDS[self.folder.name]
        self.resolver = Resolver("utf-8")

    def convert(self, text: str, folded: bool = False) -> Iterator[Piece]:
        """Code that is ``folded`` away, as an answer is, stays text."""
        lines, done = text.split("\n"), 0
        for token in PARSER.parse(text):
            if token.map is None:
                continue
            if token.type in ("myst_line_comment", "myst_target"):  # which no reader is to see
                pieces: Iterable[Piece] = ()
            elif token.type in ("fence", "colon_fence"):
                pieces = self._fence(token.info.strip(), token.content.rstrip("\n"), folded)
            elif token.type == "inline" and parse_copy(token.content):
                pieces = self._example(token.content, folded)
            else:
                continue
            start, end = token.map
            yield self._prose(lines[done:start])
            margin = " " * (len(lines[start]) - len(lines[start].lstrip()))  # within a list
            for piece in pieces:
                yield piece if piece.is_code else Piece(False, textwrap.indent(piece.text, margin))
            done = end
        yield self._prose(lines[done:])

    def _fence(self, info: str, body: str, folded: bool) -> Iterator[Piece]:
        kind, argument, options = "code", info, {}  # type: str, str, dict[str, str]
        if directive := re.fullmatch(r"\{([\w:-]+)\}\s*(.*)", info):
            kind, argument = directive.groups()
            options, lines = split_myst_options(numbered(body))
            body = "\n".join(line.text for line in lines).strip("\n")
        if kind in CODE_DIRECTIVES and argument.lower() in PYTHON:
            yield from self._example(body, folded)
        elif kind in CODE_DIRECTIVES and options.get("class") == "notebook-cell":
            # One of minigrad's commands. The PATH may lead to another Python than the kernel's.
            yield Piece(True, f'!"{{sys.executable}}" -P -m {body}')
        elif kind in CODE_DIRECTIVES:
            yield Piece(False, _fenced(body, argument))
        elif kind == "source":
            try:
                quoted = quote(argument, options)
            except QuoteError as error:
                raise DocError(f"{shown(self.page)}: {error}") from None
            yield Piece(False, f"\n`{quoted.label}`\n{_fenced(quoted.code)}")
        elif kind == "diagram":
            yield Piece(False, f"\n{diagrams.images(argument, self.folder.name)}\n")
            yield from self.convert(body, folded)
        elif kind == "math":
            yield Piece(False, f"\n$$\n{body}\n$$\n")
        elif kind == "dropdown" and options.get("class-container") != "notebook-cell":
            yield Piece(False, f"\n<details>\n<summary>{html.escape(argument)}</summary>\n")
            yield from self.convert(body, folded=True)
            yield Piece(False, "\n</details>\n")
        else:  # a box, a tab, a plot, or a dropdown that must run: its title, and what it holds
            is_box = kind in ("note", "tip", "warning")
            title = self.words.get(kind, kind.title()) if is_box else argument
            if title and kind not in ("plot", "grid"):
                yield self._prose(["", f"**{title}**", ""])
            yield from self.convert(f"{argument}\n{body}" if is_box else body, folded)

    def _example(self, text: str, folded: bool) -> Iterator[Piece]:
        target = parse_copy(text) if "\n" not in text else None
        block = self.resolver.resolve(target, self.page) if target else Block(text, self.page, (1,))
        if folded:  # with its outputs, which are often the answer
            yield Piece(False, _fenced(without_directives(block.text)))
            return
        for reason, group in groupby(parse_block(block), key=self._why_not_run):
            statements = list(group)
            if reason:
                code = join([without_directives(each.source) for each in statements])
                yield Piece(False, f"\n*{reason}*\n{_fenced(code)}")
            elif block.has_prompts:
                yield from _cells(statements)
            else:
                code = code_of(block)
                is_open = re.search(r"\bplt\.", code) and "plt.show(" not in code
                yield Piece(True, f"{code}\nplt.show()" if is_open else code)

    def _why_not_run(self, statement: Statement) -> str:
        """Say why a notebook cannot count on running a statement."""
        if statement.options.skip:
            return self.words["skipped"].format(statement.options.skip)
        needs = [need for need in statement.options.needs if need not in _INSTALLED]
        return self.words["needs"].format(", ".join(needs)) if needs else ""

    def _prose(self, lines: list[str]) -> Piece:
        text = "\n".join(lines)
        if self.folder.name == "zh":  # a notebook would show these line breaks as spaces
            text = re.sub(r"(?<=[\u3000-\u9fff\uff00-\uffef])\n *(?=[\u3000-\u9fff])", "", text)
        return Piece(False, self.links.rewrite(text))


def _cells(statements: list[Statement]) -> Iterator[Piece]:
    """A notebook shows only a cell's last value, so each output ends a cell."""
    pending = []
    for statement in statements:
        source = without_directives(statement.source)
        if expects_error(statement):
            source = _CATCH.format(textwrap.indent(source, "    "))
        pending.append(source)
        if statement.want or statement is statements[-1]:
            yield Piece(True, join(pending))
            pending = []

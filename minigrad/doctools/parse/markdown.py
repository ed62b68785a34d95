"""Markdown and MyST: backtick, tilde and colon fences, at any depth in lists and directives."""

import re
from collections.abc import Sequence
from dataclasses import replace

from markdown_it import MarkdownIt
from mdit_py_plugins.colon_fence import colon_fence_plugin
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.field_list import fieldlist_plugin
from mdit_py_plugins.front_matter import front_matter_plugin
from mdit_py_plugins.myst_blocks import myst_block_plugin

from minigrad.doctools.parse.blocks import Copy, DocError
from minigrad.doctools.parse.finder import (
    CODE_DIRECTIVES,
    OTHER_RUNNERS,
    PYTHON_DIRECTIVES,
    Finder,
    Line,
    numbered,
)
from minigrad.doctools.parse.rst import read_rst, split_options, unquoted
from minigrad.doctools.parse.text_notebook import TextNotebook

NESTING_LIMIT = 20
_CELL = "{code-cell}"

PARSER = (
    MarkdownIt("commonmark", {"maxNesting": 100})
    .use(colon_fence_plugin)
    .use(deflist_plugin)
    .use(fieldlist_plugin)
    .use(front_matter_plugin)
    .use(myst_block_plugin)
    .disable("inline")  # a paragraph's raw source is all that is needed
)


def read_markdown(finder: Finder, lines: Sequence[Line]) -> None:
    """Find the examples of a page or of a notebook's text cell."""
    _read(finder, lines, depth=0)
    finder.check_prompts(lines, "put it in a ```pycon block")


def _read(finder: Finder, lines: Sequence[Line], depth: int) -> None:
    if depth > NESTING_LIMIT and lines:
        message = f"directives are nested more than {NESTING_LIMIT} deep; move this one out"
        raise DocError(message, finder.place(lines[0].number))
    tokens = PARSER.parse("".join(line.text + "\n" for line in lines))
    has_header = not depth and not finder.cell and tokens and tokens[0].type == "front_matter"
    notebook = TextNotebook.of(tokens[0].content) if has_header else None
    for token in tokens:
        if token.map is None:
            continue
        fenced = token.type in ("fence", "colon_fence")
        numbers = [line.number for line in lines[token.map[0] + fenced : token.map[1]]]
        body = numbered(token.content.removesuffix("\n"), numbers)
        line, info = lines[token.map[0]].number, token.info.strip()
        if notebook and token.type == "fence" and not token.level and info.startswith(_CELL):
            notebook.read_cell(finder, line, *split_myst_options(body))
        elif fenced:
            _read_fence(finder, line, info, body, token.type == "colon_fence", depth)
        elif token.type == "myst_line_comment":
            for offset, comment in enumerate(token.content.split("\n")):
                finder.comment(line + offset, comment)
        elif token.type == "html_block":
            for comment in re.findall(r"(?s)<!--+(.*?)--+>", token.content):
                finder.comment(line, comment)
        elif token.type == "code_block":
            finder.code(body)
        elif token.type == "inline":
            finder.paragraph(body)
    if notebook:
        notebook.skip_the_rest(finder)


def _read_fence(
    finder: Finder, line: int, info: str, body: list[Line], colons: bool, depth: int
) -> None:
    directive = re.match(r"\{([\w:-]+)\}(.*)", info)
    if directive and directive[1] != "python":  # Quarto spells the language in braces
        kind, argument = directive.groups()
        options, body = split_myst_options(body)
        finder.inclusion(line, kind)
        if kind in CODE_DIRECTIVES | PYTHON_DIRECTIVES:
            finder.directive(line, kind, argument, options, body)
        elif kind in OTHER_RUNNERS:
            finder.unsupported(line, f"the {kind} directive")
        elif kind == "eval-rst":
            read_rst(finder, body)
        else:
            start = len(finder.items)
            _read(finder, body, depth + 1)
            for index, item in enumerate(finder.items[start:], start):
                if kind == "api" and isinstance(item, Copy):
                    finder.items[index] = replace(item, runs_alone=True)
    elif colons:  # colons with no directive only group what is between them
        _read(finder, body, depth + 1)
    else:
        finder.markers.read_fence(info)
        language = re.search(r"[\w+#-]+", info)
        finder.code(body, language[0] if language else "")


def split_myst_options(body: list[Line]) -> tuple[dict[str, str], list[Line]]:
    """Options are ``:key: value`` lines, or ``key: value`` lines between two rows of dashes."""
    rules = [index for index, line in enumerate(body) if line.text.strip() == "---"]
    if len(rules) < 2 or rules[0] != 0:
        return split_options(body)
    text = "\n".join(line.text for line in body[1 : rules[1]])
    pairs = re.findall(r"(?m)^ *([\w-]+) *:(.*(?:\n *- .*)*)", text)  # a list may follow its key
    return {key: unquoted(value) for key, value in pairs}, body[rules[1] + 1 :]

"""The house rules of wording, and the glossary."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from markdown_it import MarkdownIt

from minigrad.doctools.lint.pages import CODE_SPAN, Page
from minigrad.doctools.parse.blocks import Place, Problem
from minigrad.doctools.parse.finder import Line

AVOID_COLUMN = "不写作"

_RULES = {
    r"(?i:\bthis OP\b)(?<=OP)|[该此本] ?(?:OP|Op|op)(?![A-Za-z])": "say what it does instead",
    r"(?<![A-Za-z.])Variables?(?![A-Za-z-]| length)": "write 'Tensor'",
    r"(?im:^\W*(?:return type|rtype|返回值?类型)\W*?(?:[:：]|$))": "the type belongs in Returns",
    r"[\u4e00-\u9fff](?:[,;?!]|:(?= ?[\u4e00-\u9fff]))": "use full-width punctuation in Chinese",
}
_INLINE = MarkdownIt("commonmark")
_MATHS_OR_ADDRESS = re.compile(r"\$\$.*?\$\$|\$[^$]+\$|\]\([^)]*\)", re.S)


class Style:
    """The rules, with those of the glossary: a table that has a column headed 不写作."""

    def __init__(self, glossaries: Iterable[Page], has_variable: bool) -> None:
        rules = {k: v for k, v in _RULES.items() if not (has_variable and "Variable" in k)}
        for page in glossaries:
            for word, term in _avoided_words(page.text):
                # The word may be a part of the term that is to replace it.
                inside = f"(?<!{re.escape(term[: term.index(word)])})" if word in term[1:] else ""
                rules[inside + re.escape(word)] = f"the glossary's word is {term}"
        self._rules = [(re.compile(pattern), advice) for pattern, advice in rules.items()]

    def check(self, path: Path, paragraphs: Iterable[Line]) -> Iterator[Problem]:
        """Check prose. Code and maths are left alone."""
        for first, paragraph in paragraphs:
            text = _blank(_MATHS_OR_ADDRESS, _blank(CODE_SPAN, paragraph))
            for pattern, advice in self._rules:
                for found in pattern.finditer(text):
                    line = first + text.count("\n", 0, found.end())
                    yield Problem(Place(path, line), f"{found[0].strip()!r}: {advice}")


def is_glossary(page: Page) -> bool:
    """Whether a page lists words to avoid, which it alone may then use."""
    return page.path.stem == "glossary" and AVOID_COLUMN in page.text


def check_bold(page: Page) -> Iterator[Problem]:
    """Markdown does not close bold between a punctuation mark and a Chinese character."""
    for first, paragraph in page.paragraphs:
        text = re.sub(
            r"(?s)\$+[^$]+\$+", lambda maths: "$" + "\n" * maths[0].count("\n"), paragraph
        )
        if "**" not in text or text.isascii():
            continue
        line = first
        for token in _INLINE.parseInline(text)[0].children or []:
            line += token.type in ("softbreak", "hardbreak")
            if token.type == "text" and re.search(r"[^ -~]\*\*|\*\*[^ -~]", token.content):
                message = "these ** would be shown as they are; keep punctuation outside the bold"
                yield Problem(Place(page.path, line), message)
                break


def _blank(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: "`" + "\n" * found[0].count("\n"), text)


def _avoided_words(glossary: str) -> Iterator[tuple[str, str]]:
    """Yield each word to avoid with the term in the first column of its row."""
    column = None
    for line in glossary.split("\n"):
        cells = [cell.strip() for cell in line.strip().removeprefix("|").split("|")]
        if AVOID_COLUMN in cells:
            column = cells.index(AVOID_COLUMN)
        elif "|" not in line:
            column = None
        elif column is not None and column < len(cells):
            words = re.split(r"[、，,]\s*", cells[column])
            yield from ((word, cells[0]) for word in words if word.strip(":- "))

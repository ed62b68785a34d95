"""An example as a reader edits it: its code alone, and what must be known to run it."""

import re
from dataclasses import dataclass

from minigrad.doctools.parse.blocks import Block
from minigrad.doctools.parse.statements import Statement, notices, parse_block, split_at_prompts

_DIRECTIVE = r"#\s*x?doctest\s*:\s*[+-].*"
_DIRECTIVES = re.compile(rf"^{_DIRECTIVE}\n?|[ \t]+{_DIRECTIVE}$", re.M)
_PLOTTING = re.compile(r"\b(matplotlib|plt)\b|\.plot\w*\(")


@dataclass(frozen=True)
class Cell:
    """The page holds one for each example, and sends it back to be run with the reader's code."""

    code: str
    echoes: bool = False  # every value is shown, as at the prompt, and not only the last
    raises: bool = False  # an error is part of the lesson, so the run goes on after it
    alone: bool = False  # it neither uses nor changes the page's namespace
    skipped: bool = False  # it runs only when the reader asks for this very block
    needs: tuple[str, ...] = ()
    number: int = 1  # its place on the page, which names it in a traceback


def cell_of(block: Block, *, is_plot: bool = False, alone: bool = False, number: int = 1) -> Cell:
    """Describe a block. A plot needs matplotlib without saying so, unless it draws a graph."""
    needs, reasons = notices(block)
    code = code_of(block)
    if is_plot and _PLOTTING.search(code) and "matplotlib" not in needs:
        needs.append("matplotlib")
    raises = any(map(expects_error, parse_block(block)))
    return Cell(code, block.has_prompts, raises, alone, bool(reasons), tuple(needs), number)


def code_of(block: Block) -> str:
    """Leave out prompts, outputs and directives."""
    if not block.has_prompts:
        return without_directives(block.text)
    return join([without_directives(each.source) for each in split_at_prompts(block)])


def join(sources: list[str]) -> str:
    """Put statements together, with a blank line after each that ends in an indented line."""
    spaced = (text + "\n" * bool(re.search(r"\n[ \t].*\Z", text)) for text in sources if text)
    return "\n".join(spaced).rstrip()


def without_directives(source: str) -> str:
    """Remove the comments that are meant for `minigrad doctest`."""
    return _DIRECTIVES.sub("", source).lstrip("\n").rstrip()


def expects_error(statement: Statement) -> bool:
    """Whether the recorded output is a traceback."""
    return "Traceback (most recent call last):" in (statement.want or "")

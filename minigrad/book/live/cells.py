"""An example as a reader edits it: its code alone, and what must be known to run it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from minigrad.doctools.parse.blocks import Block
from minigrad.doctools.parse.directives import DIRECTIVE_COMMENT
from minigrad.doctools.parse.statements import Statement, notices, parse_block, split_at_prompts

_DIRECTIVES = re.compile(rf"^{DIRECTIVE_COMMENT}\n?|[ \t]+{DIRECTIVE_COMMENT}$", re.M)
_NUMBER = r"-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_SLIDER = re.compile(
    rf" +(\w+) *: *{_NUMBER}(?: +to +{_NUMBER} +by +{_NUMBER}|(?: *, *{_NUMBER})+) *"
)
_ERROR = re.compile(r"^Traceback \(most recent call last\):$.*?^(?:\w+\.)*(\w+)", re.M | re.S)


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
    errors: tuple[str, ...] = ()  # the classes of error that it ``raises``, if not just any
    optional: bool = False  # should it lack a package, the examples below do without it
    section: int = 0  # within a section that stands alone, the number of its first example
    exercise: str = ""  # the name of the exercise that it answers
    language: str = "en"


def cell_of(block: Block, *, is_plot: bool = False, **place: Any) -> Cell:
    """Describe a block. ``place`` has the fields that only its page knows."""
    needs, reasons = notices(block)
    errors = [name for each in parse_block(block) for name in _ERROR.findall(each.want or "")]
    return Cell(
        code_of(block),
        echoes=block.has_prompts,
        raises=bool(errors),
        skipped=bool(reasons),
        needs=tuple(needs),
        errors=tuple(errors),
        optional=is_plot or bool(needs),
        **place,
    )


def slider_faults(code: str) -> Iterator[str]:
    """Say what is wrong with each comment that is meant to make a slider, and would not."""
    for before, mark in re.findall(r"(?m)^([^#\n]*)#\s*slider\b(.*)", code):
        if not (found := _SLIDER.fullmatch(mark)):
            yield f"write '# slider NAME: 1 to 9 by 2' or '# slider NAME: 1, 2, 4', not {mark!r}"
        elif not re.search(rf"\b{found[1]}\s*=\s*{_NUMBER}(?![\w.])", before):
            yield f"the slider's line must have {found[1]}= and a number, but is {before.strip()!r}"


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

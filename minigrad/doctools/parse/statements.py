"""Split a block into the statements that are run, each with its output and its directives."""

import doctest
import re
from dataclasses import replace

from minigrad.doctools.parse.blocks import Block, DocError
from minigrad.doctools.parse.directives import SKIPBLOCK, Options, apply, directive_comments
from minigrad.doctools.parse.prompts import (
    Statement,
    has_code,
    split_as_doctest,
    split_as_xdoctest,
    split_at_prompts,
)

__all__ = ["Options", "Statement", "notices", "parse_block", "split_at_prompts"]

_SCRIPTS = ("testcode", "testsetup", "testcleanup")


def parse_block(block: Block, defaults: Options | None = None) -> list[Statement]:
    """Return a block's statements. A malformed prompt or directive raises DocError."""
    standing = _from_markup(block, defaults or Options())
    if block.markup.skip:  # it need not even be well formed
        return [Statement(block.text, None, 0, standing)]
    statements, skipped_until = [], 0
    for statement in _split(block, standing):
        options = standing
        is_plain = statement.want is None and block.kind not in _SCRIPTS
        for offset, comment, stands_alone in directive_comments(statement.source):
            try:
                options = apply(comment, options, is_plain or options.dialect == "paddle")
                if stands_alone:  # then it holds for the rest of the block
                    standing = apply(comment, standing)
            except DocError as error:
                raise DocError(str(error), block.place_of(statement.start + offset)) from None
        if options.flags & SKIPBLOCK:  # scipy-doctest's: it holds until the next blank line
            skipped_until = [*block.text.split("\n"), ""].index("", statement.start)
        if statement.start < skipped_until:
            options = replace(options, skip="marked +SKIPBLOCK")
        if statement.want or has_code(statement.source):
            statements.append(replace(statement, options=options))
    return statements


def notices(block: Block) -> tuple[list[str], list[str]]:
    """Return what a reader should be told: what the block needs, and why any of it is skipped."""
    options = [statement.options for statement in parse_block(block)]
    needs = dict.fromkeys(need for each in options for need in each.needs)
    return list(needs), list(dict.fromkeys(each.skip for each in options if each.skip))


def shows_prompts(block: Block) -> bool:
    """Whether any line has a prompt, which is all that other runners ask of a session."""
    return bool(re.search(r"(?m)^\s*>>>(?!>)", block.text))


def _split(block: Block, options: Options) -> list[Statement]:
    if block.output:
        return [Statement(block.text, block.output.text + "\n", 0, echoes=False)]
    if options.dialect == "strict" or block.is_cell:
        return split_at_prompts(block) if block.has_prompts else [Statement(block.text, None, 0)]
    if block.kind in _SCRIPTS and not block.has_prompts:  # Sphinx expects these to print nothing
        return [Statement(block.text, "" if options.dialect == "sphinx" else None, 0, echoes=False)]
    if not shows_prompts(block):
        return [Statement(block.text, None, 0)]
    return split_as_xdoctest(block) if options.dialect == "paddle" else split_as_doctest(block)


def _from_markup(block: Block, options: Options) -> Options:
    skip = "the cell is tagged skip-execution" if "skip-execution" in block.tags else None
    options = replace(options, skip=skip, may_raise="raises-exception" in block.tags)
    if block.output:
        options = replace(options, flags=options.flags | doctest.DONT_ACCEPT_BLANKLINE)
    for part in filter(None, [block, block.output]):
        markup = part.markup
        options = replace(
            options,
            skip=markup.skip or options.skip,
            needs=options.needs + markup.needs,
            skip_if=options.skip_if + markup.skip_if,
        )
        try:
            options = apply(markup.directives, options) if markup.directives else options
        except DocError as error:
            raise DocError(f"in the :options: above, {error}", part.place) from None
    return options

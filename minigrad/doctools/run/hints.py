"""Notice the failures that come only from reading a document by the wrong rules."""

from dataclasses import replace

from minigrad.doctools.parse.blocks import Block, DocError
from minigrad.doctools.parse.directives import DEFAULT_FLAGS, DIALECTS, Dialect
from minigrad.doctools.parse.prompts import syntax_tree
from minigrad.doctools.parse.statements import Options, Statement, parse_block
from minigrad.doctools.run.dialects import why_not_run
from minigrad.doctools.run.judge import Observed, accepts


def dialects_that_accept(statement: Statement, block: Block, seen: Observed) -> tuple[Dialect, ...]:
    """Judge a strict failure again by each other dialect that would have run it."""
    if statement.options.dialect != "strict" or block.is_cell:
        return ()
    others = (each for each in DIALECTS if each != "strict" and not why_not_run(block, each))
    return tuple(each for each in others if _passes(each, statement, block, seen))


def _passes(dialect: Dialect, statement: Statement, block: Block, seen: Observed) -> bool:
    try:
        theirs = parse_block(block, Options(DEFAULT_FLAGS[dialect], dialect=dialect))
    except DocError:
        return False
    for other in theirs:
        if _last_line(other) >= _last_line(statement):
            if not syntax_tree(statement.source):  # a statement that is continued with >>>
                return syntax_tree(other.source) is not None
            is_last = _last_line(other) == _last_line(statement)
            return accepts(other if is_last else replace(other, want=""), seen)
    return False


def _last_line(statement: Statement) -> int:
    return statement.start + statement.source.rstrip().count("\n")

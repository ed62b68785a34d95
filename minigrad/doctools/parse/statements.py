"""Split a block into the statements that are run, each with its output and its directives."""

import ast
import doctest
import io
import math
import re
import tokenize
from dataclasses import dataclass, replace

from minigrad.doctools.parse.blocks import Block, DocError, suggestion

NEEDS = ("GPU", "MPI", "numba", "matplotlib")

_COMMENT = re.compile(r"#\s*x?doctest\s*:\s*(.*)", re.IGNORECASE)
_DIRECTIVE = re.compile(r"""([+-])(\w+)(?:\(\s*('.*?'|".*?"|[^()]*?)\s*\))?(?:[\s,]+|$)""")
_TIMING_MAGIC = re.compile(r"^(\s*)%time(?:it)? +(?:-[nr] ?\d+ +)*")
_MAGIC = re.compile(r"^(\s*)(?:%%?[a-zA-Z].*|![^=].*|\?+[\w.]+|[\w.]+\?+)$")
_PYTHON_CELL_MAGICS = ("time", "timeit", "capture", "prun")


@dataclass(frozen=True)
class Options:
    """What the directives in force ask for."""

    flags: int = 0  # the standard ones, such as doctest.ELLIPSIS
    skip: str | None = None
    needs: tuple[str, ...] = ()
    timeout: float | None = None
    may_raise: bool = False


@dataclass(frozen=True)
class Statement:
    """What follows one ``>>>``, or the whole of a block that has no prompts."""

    source: str
    want: str | None  # None where the output is not compared
    start: int  # the index of its first line in the block's text
    options: Options = Options()


def parse_block(block: Block) -> list[Statement]:
    """Return a block's statements. A malformed prompt or directive raises DocError."""
    found = split_at_prompts(block) if block.has_prompts else [_plain(block)]
    statements, standing = [], found[0].options
    for statement in found:
        options = standing
        for offset, comment, stands_alone in _directive_comments(statement.source):
            try:
                options = _apply(comment, options, needs_reason=statement.want is None)
                if stands_alone:  # then it holds for the rest of the block
                    standing = _apply(comment, standing, needs_reason=False)
            except DocError as error:
                raise DocError(str(error), block.place_of(statement.start + offset)) from None
        if statement.want or re.search(r"(?m)^\s*[^#\s]", statement.source):
            statements.append(replace(statement, options=options))
    return statements


def notices(block: Block) -> tuple[list[str], list[str]]:
    """Return what a reader should be told: what the block needs, and why any of it is skipped."""
    options = [statement.options for statement in parse_block(block)]
    needs = dict.fromkeys(need for each in options for need in each.needs)
    return list(needs), list(dict.fromkeys(each.skip for each in options if each.skip))


def split_at_prompts(block: Block) -> list[Statement]:
    """Return what follows each ``>>>``, mere comments included, without reading directives."""
    lines = block.text.split("\n")
    starts = [index for index, line in enumerate(lines) if re.match(r"\s*>>>(?!>)", line)]
    if not starts:
        raise DocError("a prompt is three > signs and a space", block.place)
    statements = []
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        margin = lines[start][: lines[start].index(">")]
        first, *rest = (line.removeprefix(margin) for line in lines[start:end])
        if first[3:4].strip():
            raise DocError("a space must follow >>>", block.place_of(start))
        source = [first[4:]]
        while rest and re.match(r"\.\.\.( |$)", rest[0]):
            source.append(rest.pop(0)[4:])
        # Comments after a blank line introduce the next statement, and are not output.
        want = re.sub(r"\n(?:\n+#.*)+\s*\Z", "", "\n".join(["", *rest]))[1:].rstrip()
        statements.append(Statement("\n".join(source), want and want + "\n", start))
    return statements


def _plain(block: Block) -> Statement:
    options = Options(may_raise="raises-exception" in block.tags)
    if "skip-execution" in block.tags:
        options = replace(options, skip="the cell is tagged skip-execution")
    source = block.text
    if block.is_cell and not _is_python(source):
        magic = re.match(r"%%(\w+)", source)
        if magic and magic[1] not in _PYTHON_CELL_MAGICS:
            options = replace(options, skip=f"a %%{magic[1]} cell needs Jupyter")
        lines = (_TIMING_MAGIC.sub(r"\1", line) for line in source.split("\n"))
        source = "\n".join(_MAGIC.sub(r"\1pass", line) for line in lines)
    return Statement(source, None, 0, options)


def _is_python(source: str) -> bool:
    try:
        ast.parse(source)
    except SyntaxError:
        return False
    return True


def _directive_comments(source: str) -> list[tuple[int, str, bool]]:
    """Return each directive comment's line index, its text, and whether it has a line to itself."""
    if not _COMMENT.search(source):
        return []
    lines = source.split("\n")
    try:  # the tokenizer tells a comment from the inside of a string
        tokens = tokenize.generate_tokens(io.StringIO(source + "\n").readline)
        comments = [(t.start[0] - 1, t.string) for t in tokens if t.type == tokenize.COMMENT]
    except (tokenize.TokenError, SyntaxError):  # pseudocode can be skipped too
        comments = list(enumerate(lines))
    return [
        (index, found[1].strip(), lines[index].startswith("#"))
        for index, comment in comments
        if (found := _COMMENT.search(comment))
    ]


def _apply(comment: str, options: Options, needs_reason: bool) -> Options:
    while True:
        found = _DIRECTIVE.match(comment)
        if not found:
            raise DocError(f"cannot read the directive {comment!r}; write one like +SKIP('reason')")
        on, name, argument = found[1] == "+", found[2], (found[3] or "").strip("'\" ")
        if name == "SKIP":
            if on and needs_reason and not argument:
                raise DocError("say why this block is skipped: +SKIP('reason')")
            options = replace(options, skip=(argument or "no reason given") if on else None)
        elif name == "REQUIRES":
            named = [_need(word.strip("'\" ")) for word in argument.split(",")]
            others = [need for need in options.needs if need not in named]
            options = replace(options, needs=tuple(others + named if on else others))
        elif name == "TIMEOUT":
            options = replace(options, timeout=seconds(argument) if on else None)
        elif flag := doctest.OPTIONFLAGS_BY_NAME.get(name):
            options = replace(options, flags=options.flags | flag if on else options.flags & ~flag)
        else:
            known = [*doctest.OPTIONFLAGS_BY_NAME, "REQUIRES", "TIMEOUT"]
            raise DocError(f"unknown directive {name!r}{suggestion(name.upper(), known)}")
        comment = comment[found.end() :]
        if not comment or comment.startswith("#"):
            return options


def _need(word: str) -> str:
    """Return one of NEEDS, or the name of a module."""
    if re.fullmatch(r"module:\w+", word):
        return word.removeprefix("module:")
    for need in NEEDS:
        if word.lower().removeprefix("env:") == need.lower():
            return need
    choices = ", ".join(f"env:{need}" for need in NEEDS)
    raise DocError(f"REQUIRES takes {choices} or module:NAME, not {word!r}")


def seconds(text: str) -> float:
    """Read a time limit."""
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise DocError(f"a time limit is a number of seconds above 0, not {text!r}")

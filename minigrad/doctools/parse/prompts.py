"""Three ways to split a ``>>>`` session into code and output: ours, doctest's and xdoctest's."""

import ast
import doctest
import io
import itertools
import re
import tokenize
import warnings
from dataclasses import dataclass, field, replace

from minigrad.doctools.parse.blocks import Block, DocError
from minigrad.doctools.parse.directives import Options, directive_comments

_PROMPT = re.compile(r"\s*>>>(?!>)")
_CODE = re.compile(r"(>>>|\.\.\.)( |$)")


@dataclass(frozen=True)
class Statement:
    """What follows one ``>>>``, or the whole of a block that has no prompts."""

    source: str
    want: str | None  # None where the output is not compared
    start: int  # the index of its first line in the block's text
    options: Options = field(default_factory=Options)
    echoes: bool = True  # whether values count as output, as they do at the prompt


def split_at_prompts(block: Block) -> list[Statement]:
    """Return what follows each ``>>>``, mere comments included, without reading directives."""
    lines = block.text.split("\n")
    starts = [index for index, line in enumerate(lines) if _PROMPT.match(line)]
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


def split_as_doctest(block: Block) -> list[Statement]:
    """Python's own rules, under which a blank line ends an output."""
    # Its parser refuses the directives that it does not know, so they are hidden from it.
    hidden = block.text.replace("doctest:", "doctest\0")
    try:
        examples = _EveryPrompt().get_examples(hidden + "\n")
    except ValueError as error:
        found = re.match(r"line (\d+) of the docstring for \S+ (.*)", str(error))
        line, fault = (int(found[1]), found[2]) if found else (1, str(error))
        raise DocError(f"this line {fault}", block.place_of(line - 1)) from None
    statements = []
    for example in examples:
        source, want = (each.replace("\0", ":") for each in (example.source[:-1], example.want))
        statements.append(Statement(source, want if has_code(source) else "", example.lineno))
    return statements


class _EveryPrompt(doctest.DocTestParser):
    """Keeps a prompt that holds only a comment, which may be a directive."""

    _IS_BLANK_OR_COMMENT = re.compile(r"(?!)").match


def split_as_xdoctest(block: Block) -> list[Statement]:
    """xdoctest's rules: either prompt may continue a statement, and no output means any output."""
    lines, parts, at = block.text.split("\n"), [], 0
    while at < len(lines):
        if not _PROMPT.match(lines[at]):
            at += 1
            continue
        start, margin = at, lines[at].index(">")
        if not _CODE.match(lines[at][margin:]):
            raise DocError("a space must follow >>>", block.place_of(at))
        code = _read_code(lines[at:], margin)
        at = end = start + len(code)
        while at < len(lines) and _is_output(lines[at], margin):
            at += 1
        want = "".join(line[margin:] + "\n" for line in lines[end:at])
        continued = [line[margin:].startswith("...") for line in lines[start:end]]
        parts += _parts(code, continued, want, start)
    return parts


def syntax_tree(source: str) -> ast.Module | None:
    """Parse code if it is Python. Its errors and warnings are for the run to report."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def first_line(node: ast.stmt) -> int:
    """The line on which a statement starts, counting its decorators."""
    return min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])


def has_code(source: str) -> bool:
    """Whether there is more than comments."""
    return bool(re.search(r"(?m)^\s*[^#\s]", source))


def _is_output(line: str, margin: int) -> bool:
    return bool(line.strip()) and not line[:margin].strip() and not _PROMPT.match(line)


def _read_code(lines: list[str], margin: int) -> list[str]:
    """Take the lines of code at the top. Inside brackets or a string, they need no prompt."""
    code: list[str] = []
    whole = 0  # how many of those lines are known to leave nothing open
    for previous, line in itertools.pairwise(["", *lines]):
        text = line[margin:]
        if not _is_open(code[whole:]):
            whole = len(code)
            is_ellipsis = text.strip() == "..." and not previous.lstrip().startswith("...")
            if line[:margin].strip() or is_ellipsis or not _CODE.match(text):
                break
        code.append(text[4:] if text[:4].strip() in (">>>", "...", "") else text)
    return code


def _is_open(lines: list[str]) -> bool:
    try:
        list(tokenize.generate_tokens(io.StringIO("\n".join(lines).lstrip() + "\n").readline))
    except (tokenize.TokenError, SyntaxError) as error:
        return "EOF in multi-line" in str(error)
    return False


def _parts(code: list[str], continued: list[bool], want: str, start: int) -> list[Statement]:
    """Cut a run of code around its directives, and before the statement that has the output."""
    tree = syntax_tree("\n".join(code))
    nodes = tree.body if tree else []
    if tree:
        inner = {i for node in nodes for i in range(first_line(node), node.end_lineno or 0)}
        firsts = [index for index in range(len(code)) if index not in inner]
    else:  # running it will say so, unless it is skipped
        comments = [index for index, line in enumerate(code) if line.startswith("#")]
        firsts = [*comments, *(index + 1 for index in comments)]
    firsts = sorted({0, *firsts, len(code)})
    cuts = {0, len(code)}
    for first, end in itertools.pairwise(firsts):
        if directive_comments("\n".join(code[first:end])):
            cuts |= {first, end}
    echoes = bool(nodes) and (continued[-1] or isinstance(nodes[-1], ast.Expr))
    if want and echoes:
        cuts.add(first_line(nodes[-1]) - 1)
    elif want:
        cuts.update([first for first in firsts[1:-1] if continued[first - 1]][-1:])
    *before, last = (
        Statement("\n".join(code[first:end]), "", start + first, echoes=False)
        for first, end in itertools.pairwise(sorted(cuts))
    )
    return [*before, replace(last, want=want, echoes=bool(want) and echoes)]

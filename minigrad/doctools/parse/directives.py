"""The ``# doctest:`` comments, and what they ask for."""

import contextlib
import doctest
import io
import math
import re
import tokenize
from dataclasses import dataclass, replace
from typing import Literal, get_args

from minigrad.doctools.parse.blocks import DocError, suggestion

Dialect = Literal["strict", "paddle", "sphinx", "numpy"]
DIALECTS: tuple[Dialect, ...] = get_args(Dialect)

NEEDS = ("GPU", "MPI", "numba", "matplotlib")
PLATFORMS = ("linux", "darwin", "win32", "posix", "nt", "cpython", "pypy")
PADDLE_DEVICES = ("CPU", "XPU", "IPU", "NPU", "CUSTOM_DEVICE", "DISTRIBUTED")

# Other runners' flags, well above the bits that Python's doctest hands out.
IGNORE_WANT, IGNORE_WHITESPACE, NORMALIZE_REPR, SKIPBLOCK = (1 << bit for bit in range(32, 36))
_FLAGS = {
    "IGNORE_WANT": IGNORE_WANT,
    "IGNORE_OUTPUT": IGNORE_WANT,
    "IGNORE_WHITESPACE": IGNORE_WHITESPACE,
    "NORMALIZE_REPR": NORMALIZE_REPR,
    "SKIPBLOCK": SKIPBLOCK,
}
DEFAULT_FLAGS: dict[Dialect, int] = {
    "strict": 0,
    "paddle": doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE | IGNORE_WHITESPACE | NORMALIZE_REPR,
    "sphinx": doctest.ELLIPSIS | doctest.IGNORE_EXCEPTION_DETAIL | doctest.DONT_ACCEPT_TRUE_FOR_1,
    "numpy": doctest.ELLIPSIS | doctest.IGNORE_EXCEPTION_DETAIL | doctest.NORMALIZE_WHITESPACE,
}

DIRECTIVE_COMMENT = r"#\s*x?doctest\s*:\s*[+-].*"  # what a page hides from its reader
_COMMENT = re.compile(r"#\s*x?doctest\s*:\s*(.*)", re.IGNORECASE)
_DIRECTIVE = re.compile(r"""([+-])(\w+)(?:\s*\(\s*('.*?'|".*?"|.*?)\s*\))?(?:[\s,]+|$)""")


@dataclass(frozen=True)
class Options:
    """What the dialect, the markup and the directives in force ask for."""

    flags: int = 0  # such as doctest.ELLIPSIS
    skip: str | None = None
    needs: tuple[str, ...] = ()
    timeout: float | None = None
    atol: float | None = None
    may_raise: bool = False
    skip_if: tuple[str, ...] = ()  # expressions, of which one that is true skips the block
    dialect: Dialect = "strict"


def directive_comments(source: str) -> list[tuple[int, str, bool]]:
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


def apply(comment: str, options: Options, needs_reason: bool = False) -> Options:
    """Return the options as the directives of one comment change them."""
    flags = doctest.OPTIONFLAGS_BY_NAME | _FLAGS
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
            named = [_need(word.strip("'\" "), options.dialect) for word in argument.split(",")]
            others = [need for need in options.needs if need not in named]
            options = replace(options, needs=tuple(others + named if on else others))
        elif name == "TIMEOUT":
            options = replace(options, timeout=_seconds(argument) if on else None)
        elif name == "ATOL":
            options = replace(options, atol=_atol(argument, options.dialect) if on else None)
        elif name == "SOLO":
            pass  # Paddle asks for a process that may start others, and every worker may
        elif flag := flags.get(name):
            options = replace(options, flags=options.flags | flag if on else options.flags & ~flag)
        else:
            known = [*flags, "REQUIRES", "TIMEOUT", "ATOL", "SOLO"]
            raise DocError(f"unknown directive {name!r}{suggestion(name.upper(), known)}")
        comment = comment[found.end() :]
        if not comment or comment.startswith("#"):
            return options


def _need(word: str, dialect: Dialect) -> str:
    """Return one of NEEDS, a module's name, 'env:VARIABLE' or 'platform:NAME'."""
    word = word.replace(" ", "")
    name = word.removeprefix("env:")
    if re.fullmatch(r"module:\w+", word):
        return word.removeprefix("module:")
    if word.lower() in PLATFORMS:
        return f"platform:{word.lower()}"
    if dialect == "paddle" and word == "env:GPU":  # Paddle's GPU, and not minigrad's
        return word
    for need in NEEDS:
        if word.lower().removeprefix("env:") == need.lower():
            return need
    if re.fullmatch(r"env:\w+", word) and (dialect == "paddle" or name in PADDLE_DEVICES):
        return word
    choices = ", ".join(f"env:{need}" for need in (*NEEDS, *PADDLE_DEVICES))
    raise DocError(f"REQUIRES takes {choices}, module:NAME or a platform, not {word!r}")


def _atol(text: str, dialect: Dialect) -> float:
    if dialect in ("paddle", "sphinx"):
        raise DocError(f"the {dialect} dialect has its own rule for numbers, and no ATOL")
    with contextlib.suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text)
    raise DocError(f"ATOL takes a number from 0 up, as in +ATOL(0.02), not {text!r}")


def _seconds(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise DocError(f"a time limit is a number of seconds above 0, not {text!r}")

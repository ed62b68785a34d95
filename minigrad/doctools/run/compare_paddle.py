"""Compare output as Paddle's checker does: xdoctest's rules, with any place and rounded numbers."""

import doctest
import re

from minigrad.doctools.parse.directives import IGNORE_WHITESPACE, NORMALIZE_REPR

DECIMALS = 5

_REAL = r"[-+]?(?:\d*\.\d+|\d+\.?)(?:[eE][-+]?\d+)?"
_NUMBER = re.compile(rf"""(?<=[\s*\[('":]){_REAL}(?:{_REAL}[jJ])?""")
_PLACE = re.compile(r"(?s)(Tensor\(.*?place=).*?(,.*?\))")
_COLOUR = re.compile(r"(?:\x9b|\x1b\[)[0-?]*[ -/]*[@-~]")
_STRING_PREFIX = re.compile(r"""(?<!\w)[uUbB](?=[rR]?['"])""")


def matches(want: str, got: str, flags: int) -> bool:
    """Whether the two are equal once all that Paddle overlooks is taken out."""
    if not flags & doctest.DONT_ACCEPT_BLANKLINE:
        want = want.replace("<BLANKLINE>", "\n")
    want, got = _normalized(want, flags), _normalized(got, flags)
    pairs = [(want, got)]
    if flags & NORMALIZE_REPR:  # a string may be shown with or without its quotes
        pairs += [(want, _unquoted(got)), (_unquoted(want), got)]
    checker, exact = doctest.OutputChecker(), doctest.DONT_ACCEPT_TRUE_FOR_1
    return any(checker.check_output(*pair, exact | flags & doctest.ELLIPSIS) for pair in pairs)


def _normalized(text: str, flags: int) -> str:
    text = _PLACE.sub(r"\1Place(cpu)\2", _NUMBER.sub(_rounded, text))
    text = _STRING_PREFIX.sub("", _COLOUR.sub("", text))
    lines = re.sub(r"(?m)[ \t]+$", "", text).rstrip().splitlines(keepends=True)
    text = "".join(line for line in lines if not line.endswith("\r"))  # a terminal overwrites those
    if flags & (IGNORE_WHITESPACE | doctest.NORMALIZE_WHITESPACE):
        return ("" if flags & IGNORE_WHITESPACE else " ").join(text.split())
    return text


def _rounded(found: re.Match[str]) -> str:
    if found[0][-1] not in "jJ":
        return str(round(float(found[0]), DECIMALS))
    try:
        number = complex(found[0])
    except ValueError:  # such as 1.2.3j
        return found[0]
    return str(complex(round(number.real, DECIMALS), round(number.imag, DECIMALS))).strip("()")


def _unquoted(text: str) -> str:
    return text[1:-1] if text[:1] in ("'", '"') and text.endswith(text[0]) else text

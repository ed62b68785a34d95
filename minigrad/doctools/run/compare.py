"""Decide whether what an example printed is what its page shows."""

import doctest
import re
from dataclasses import dataclass
from decimal import Decimal

# A float has a point or an exponent, and is not part of a name or of a version such as 3.11.7.
_FLOAT = (
    r"(?<![A-Za-z0-9_.])[-+]?(?>(?:\d+\.(?!\.\.)\d*|\.\d+|\d+(?=[eE][-+]?\d))(?:[eE][-+]?\d{1,4})?)"
)
_FLOATS = re.compile(rf"({_FLOAT})(?!\.?\d)", re.ASCII)

Token = str | Decimal


@dataclass(frozen=True)
class Tolerance:
    """How far a printed float may be from the one on the page."""

    rtol: float = 1e-5
    atol: float = 0.0

    def accepts(self, want: Decimal, got: Decimal) -> bool:
        """Whether ``got`` is within the tolerance, or one unit in the last place, of ``want``."""
        allowed = Decimal(str(self.atol)) + Decimal(str(self.rtol)) * abs(want)
        _, digits, exponent = want.as_tuple()
        # numpy prints an exact hundred as "100.", which is not a rounded 100.6.
        if len(digits) >= 3 and exponent != 0:
            allowed = max(allowed, Decimal(1).scaleb(int(exponent)))
        return abs(want - got) <= allowed


def matches(want: str, got: str, flags: int = 0, tolerance: Tolerance | None = None) -> bool:
    """Compare floats by value and everything else exactly, under doctest's option flags."""
    tolerance = tolerance or Tolerance()
    if not flags & doctest.DONT_ACCEPT_BLANKLINE:
        want = re.sub(r"(?m)^\s*?<BLANKLINE>[ \t]*$", "", want)
    want, got = _tidy(want, flags), _tidy(got, flags)
    if want == got:
        return True
    if flags & doctest.ELLIPSIS and "..." in want:
        # doctest's own rule comes first, as it lets "0.33..." stand for a longer float.
        return doctest.OutputChecker().check_output(want, got, doctest.ELLIPSIS) or _occur_in_order(
            [_tokens(piece) for piece in want.split("...")], _tokens(got), tolerance
        )
    return _same(_tokens(want), _tokens(got), tolerance)


def _tidy(text: str, flags: int) -> str:
    """Drop what no reader can see: spaces at the end of a line, and blank lines at the end."""
    if flags & doctest.NORMALIZE_WHITESPACE:
        return " ".join(text.split())
    return "\n".join(line.rstrip() for line in text.rstrip().split("\n"))


def _tokens(text: str) -> list[Token]:
    """Split into floats and characters, without the padding that varies with a float's digits."""
    pieces = _FLOATS.split(text)  # text, float, text, ..., text
    tokens: list[Token] = []
    for index, piece in enumerate(pieces):
        if index % 2:
            tokens.append(Decimal(piece))
        else:
            piece = piece.lstrip() if index > 0 else piece
            tokens += piece.rstrip() if index < len(pieces) - 1 else piece
    return tokens


def _same(want: list[Token], got: list[Token], tolerance: Tolerance) -> bool:
    return len(want) == len(got) and all(
        tolerance.accepts(a, b) if isinstance(a, Decimal) and isinstance(b, Decimal) else a == b
        for a, b in zip(want, got, strict=True)
    )


def _occur_in_order(pieces: list[list[Token]], got: list[Token], tolerance: Tolerance) -> bool:
    """Whether ``got`` starts with the first piece, ends with the last, and has the rest between."""

    def is_at(piece: list[Token], start: int) -> bool:
        return _same(piece, got[start : start + len(piece)], tolerance)

    first, *middle, last = (_without_spaces(piece) for piece in pieces)
    got = _without_spaces(got)
    start, end = len(first), len(got) - len(last)
    for piece in middle:
        starts = (at for at in range(start, end - len(piece) + 1) if is_at(piece, at))
        start = next(starts, end + 1) + len(piece)
    return start <= end and is_at(first, 0) and is_at(last, end)


def _without_spaces(tokens: list[Token]) -> list[Token]:
    return [token for token in tokens if not (isinstance(token, str) and token.isspace())]

"""Tell an example's old output from prose that was written straight after it.

Nothing in a page marks where one ends, so a line counts as output only on evidence. A wrong doubt
costs the author one deletion by hand, and a wrong certainty would cost their text.
"""

import difflib
import operator
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
# What Python prints for values. Letters that are left when these are taken out are words.
_VALUE = re.compile(
    rf"""
    (?<!\w)b?'(?:\\.|[^'\\])*'(?!\w)
    | (?:(?<!^)|(?=.*'))"(?:\\.|[^"\\])*"   # a line in double quotes is a quotation
    | <(?:BLANKLINE|class\ [^<>]*|[^<>]*\ at\ 0x\w+)>
    | (?<![\w.])[A-Za-z_][\w.]*(?:\(|=[\w.]*)
    | ^[a-z_]+:(?=\ {_NUMBER}$)
    | \b(?:True|False|None|nan|inf)\b
    | {_NUMBER}j?
    """,
    re.VERBOSE | re.ASCII,
)
_LETTER = re.compile(r"[^\W\d_]")
_UNDERLINE = re.compile(r"([-=~^*#])\1{2,}")
_NAME = re.compile(r"[a-z_][a-z0-9_]*(?:\.[a-z0-9_]+)*")
_SHORT = re.compile(rf"(?:[A-Za-z]\w*(?: [a-z]\w*)?|[\u4e00-\u9fff]{{1,4}})(?: {_NUMBER})*", re.A)
_COMPARED = 200  # characters of a line


def first_prose(old: Sequence[str], new: Sequence[str]) -> int | None:
    """Return the index of the first line of ``old`` that may not be an earlier form of ``new``."""
    old, new = [line.strip() for line in old], [line.strip() for line in new]
    shapes = Counter(map(_shape, new))
    unmatched = defaultdict[str, list[str]](list)
    for shape in (shapes - Counter(map(_shape, old))).elements():
        unmatched[_opening(shape)].append(shape)
    for index, line in enumerate(old):
        shape = _shape(line)
        if shape in shapes or not _has_words(line):
            continue
        if "" in old[:index]:
            return index
        rivals = unmatched[_opening(shape)]
        if alike := next((each for each in rivals if _are_alike(shape, each)), None):
            rivals.remove(alike)  # one new line vouches for one old line
        elif not (_NAME.fullmatch(line) or (len(old) <= len(new) and _swaps(line, new[index]))):
            return index
    return None


def _has_words(line: str) -> bool:
    return bool(_LETTER.search(_VALUE.sub("", line)) or _UNDERLINE.fullmatch(line))


def _shape(line: str) -> str:
    """A line, whatever its numbers and its spacing."""
    return " ".join(re.sub(_NUMBER, "0", line).split())


def _opening(line: str) -> str:
    return "".join(re.findall(r"^(?:[A-Za-z]+|.)", line))


def _are_alike(old: str, new: str) -> bool:
    return difflib.SequenceMatcher(None, old[:_COMPARED], new[:_COMPARED], False).ratio() >= 0.6


def _swaps(old: str, new: str) -> bool:
    """Whether a line differs by only a word or two from the one that is printed in its place."""
    before, after = _shape(old).split(), _shape(new).split()
    if len(before) == len(after) > 1 and sum(map(operator.ne, before, after)) == 1:
        return True
    return bool(_SHORT.fullmatch(old)) and _has_words(new) and old.isascii() == new.isascii()

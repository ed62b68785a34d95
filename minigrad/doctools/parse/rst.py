"""reStructuredText, in pages and docstrings. It is read by indentation, as docutils loses lines."""

import re
from collections.abc import Sequence

from minigrad.doctools.parse.finder import (
    CODE_DIRECTIVES,
    OTHER_RUNNERS,
    PYTHON_DIRECTIVES,
    Finder,
    Line,
)

_DIRECTIVE = re.compile(r"\s*(?:[-*+] +|(?:\d+|#)\. +)?(\.\.) +([\w:-]+) ?::(.*)")
_BULLET = re.compile(r"^ *(?:[-*+]|\d+\.|#\.) +")
_OPTION = re.compile(r"\s*:([\w-]+):(?:\s+(.*))?")
_COMMENT = re.compile(r"\s*\.\.(?: +(?![_\[|])(.*))?")  # and not a target or a footnote
_VERBATIM = {"parsed-literal", "plot", "raw", "math", *OTHER_RUNNERS}  # their bodies are not markup
_FENCE = re.compile(r"\s*```+\s*([\w-]*)\s*")  # many people write Markdown in docstrings


def split_options(body: Sequence[Line]) -> tuple[dict[str, str], list[Line]]:
    """Split the ``:key: value`` lines from the top of a directive's body."""
    options: dict[str, str] = {}
    name, indent = "", 0
    for index, line in enumerate(body):
        if option := _OPTION.fullmatch(line.text):
            name, indent = option[1], _indent(line.text)
            options[name] = unquoted(option[2] or "")
        elif name in ("options", "skipif") and _indent(line.text) > indent:
            options[name] += " " + line.text.strip()
        else:
            return options, list(body[index:])
    return options, []


def unquoted(value: str) -> str:
    """Remove the quotes around an option's value, but not those that end an expression."""
    return re.sub(r"""^(["'])((?:(?!\1).)*)\1$""", r"\2", value.strip())


def read_rst(finder: Finder, lines: Sequence[Line]) -> set[int]:
    """Find the examples, and return the indices in ``finder.items`` of those that stand bare."""
    bare = set()
    start = quoted_until = hidden_until = 0
    while start < len(lines):
        (number, text), end = lines[start], start + 1
        directive = _DIRECTIVE.fullmatch(text)
        if text.lstrip().startswith(">>>") and not text.lstrip().startswith(">>>>"):
            end = _end_of_session(lines, start)
            bare.add(len(finder.items))
            is_literal = start < max(quoted_until, hidden_until) or _continues(lines, start)
            finder.code(lines[start:end], "pycon", kind="literal" if is_literal else "bare")
        elif start < quoted_until or not text.strip():
            pass  # a literal block shows markup, and only a prompt in it means anything
        elif directive:
            kind, argument = directive[2], directive[3]
            last = _end_of_indented(lines, start, len(text[: directive.start(1)].expandtabs()))
            finder.inclusion(number, kind)
            if kind in CODE_DIRECTIVES | PYTHON_DIRECTIVES:
                finder.directive(number, kind, argument, *split_options(lines[end:last]))
                end = last
            elif kind.startswith("doctest-"):  # pytest-doctestplus
                finder.comment(number, f"{kind}::{argument}")
                if any(line.text.strip() for line in lines[end:last]):
                    finder.code(lines[end:last], "pycon", kind="doctest")
                    end = last
            elif kind in _VERBATIM:
                hidden_until = max(hidden_until, last)
                if kind in OTHER_RUNNERS:
                    finder.unsupported(number, f"the {kind} directive")
        elif comment := _COMMENT.fullmatch(text.rstrip()):
            finder.comment(number, comment[1] or "")
            if comment[1] or (end < len(lines) and lines[end].text.strip()):
                hidden_until = max(hidden_until, _end_of_indented(lines, start, _indent(text)))
        elif fence := _FENCE.fullmatch(text):
            while end < len(lines) and not _FENCE.fullmatch(lines[end].text):
                end += 1
            finder.code(lines[start + 1 : end], fence[1])
            end += 1
        else:
            finder.paragraph([lines[start]])
            if text.rstrip().endswith("::"):
                unbulleted = _BULLET.sub(lambda bullet: " " * len(bullet[0]), text.expandtabs())
                quoted_until = _end_of_indented(lines, start, _indent(unbulleted))
        start = end
    return bare


def _continues(lines: Sequence[Line], start: int) -> bool:
    """Whether docutils reads this line as more of the paragraph above it."""
    above = lines[start - 1].text if start else ""
    is_prose = bool(re.search(r"\w", above))  # and not the underline of a heading
    return is_prose and _indent(above) == _indent(lines[start].text)


def _indent(text: str) -> int:
    text = text.expandtabs()
    return len(text) - len(text.lstrip())


def _end_of_indented(lines: Sequence[Line], start: int, indent: int) -> int:
    for end in range(start + 1, len(lines)):
        if lines[end].text.strip() and _indent(lines[end].text) <= indent:
            return end
    return len(lines)


def _end_of_session(lines: Sequence[Line], start: int) -> int:
    """A bare session ends at the first blank line that is not followed by another prompt."""
    indent, after_blank = _indent(lines[start].text), False
    for end in range(start + 1, len(lines)):
        text = lines[end].text
        goes_on = not after_blank or (text.lstrip().startswith(">>>") and _indent(text) == indent)
        if text.strip() and (_indent(text) < indent or not goes_on):
            return end
        after_blank = not text.strip()
    return len(lines)

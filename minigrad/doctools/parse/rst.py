"""reStructuredText, in pages and docstrings. It is read by indentation, as docutils loses lines."""

import re
from collections.abc import Sequence

from minigrad.doctools.parse.finder import CODE_DIRECTIVES, PYTHON_DIRECTIVES, Finder, Line

_DIRECTIVE = re.compile(r"\s*(?:[-*+] +|(?:\d+|#)\. +)?(\.\.) +([\w:-]+) ?::(.*)")
_OPTION = re.compile(r"\s*:([\w-]+):(?:\s+(.*))?")
_FENCE = re.compile(r"\s*```+\s*([\w-]*)\s*")  # many people write Markdown in docstrings


def split_options(body: Sequence[Line]) -> tuple[dict[str, str], list[Line]]:
    """Split the ``:key: value`` lines from the top of a directive's body."""
    options: dict[str, str] = {}
    for index, line in enumerate(body):
        option = _OPTION.fullmatch(line.text)
        if not option:
            return options, list(body[index:])
        options[option[1]] = (option[2] or "").strip(" \"'")
    return options, []


def read_rst(finder: Finder, lines: Sequence[Line]) -> set[int]:
    """Find the examples, and return the indices in ``finder.items`` of those that stand bare."""
    bare = set()
    start = quoted_until = 0
    while start < len(lines):
        text, end = lines[start].text, start + 1
        directive = _DIRECTIVE.fullmatch(text)
        if text.lstrip().startswith(">>>") and not text.lstrip().startswith(">>>>"):
            end = _end_of_session(lines, start)
            bare.add(len(finder.items))
            finder.code(lines[start:end], "pycon")
        elif start < quoted_until or not text.strip():
            pass  # a literal block shows markup, and only a prompt in it means anything
        elif directive and directive[2] in CODE_DIRECTIVES | PYTHON_DIRECTIVES:
            end = _end_of_indented(lines, start, len(text[: directive.start(1)].expandtabs()))
            finder.directive(directive[2], directive[3], *split_options(lines[start + 1 : end]))
        elif fence := _FENCE.fullmatch(text):
            while end < len(lines) and not _FENCE.fullmatch(lines[end].text):
                end += 1
            finder.code(lines[start + 1 : end], fence[1])
            end += 1
        else:
            finder.paragraph([lines[start]])
            if text.rstrip().endswith("::") and not directive:
                quoted_until = _end_of_indented(lines, start, _indent(text))
        start = end
    return bare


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

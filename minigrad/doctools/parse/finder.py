"""What all formats share: which blocks are examples, and which lines are COPY-FROM lines."""

import difflib
import itertools
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from minigrad.doctools.parse.blocks import (
    Block,
    Copy,
    DocError,
    Markup,
    Place,
    Problem,
    starts_with_prompt,
)
from minigrad.doctools.parse.markers import Markers, sphinx_markup

CODE_DIRECTIVES = {"code-block", "code", "sourcecode", "code-cell"}
PYTHON_DIRECTIVES = {"doctest", "testcode", "testoutput", "testsetup", "testcleanup"}
OTHER_RUNNERS = {"ipython", "jupyter-execute", "exec_code", "runblock"}  # Sphinx extensions
PYTHON = {"pycon", "pycon3", "python-console", "python-repl", "doctest"}
PYTHON |= {"python", "python3", "py", "py3", "ipython", "ipython3"}
MARKUP = {"markdown", "md", "myst", "rst", "rest", "restructuredtext"}
NOT_FOLLOWED = "is not followed; pass the file that it reads"

_PROMPT = re.compile(r"\s*(?:(?:>|[-*+]|\d+[.)])\s+)*>>>(?!>)")  # also in a quotation or a list
_COPY = re.compile(r"COPY-FROM: +(\S.*)")
_LIKE_COPY = re.compile(r"([A-Za-z]{2,6}[-_ –—]?[A-Za-z]{2,6})(\s*[:：]\s*|\s+)(.*)")


class Line(NamedTuple):
    """A line of text, and its number in the file."""

    number: int
    text: str


def numbered(text: str, numbers: Sequence[int] | None = None) -> list[Line]:
    """Split text into lines, numbered from 1 or with the given numbers."""
    lines = re.split(r"\r\n|\r|\n", text)  # splitlines would also split at a form feed
    return list(map(Line, range(1, len(lines) + 1) if numbers is None else numbers, lines))


def dedented(lines: Sequence[Line]) -> list[Line]:
    """Remove common indentation, and blank lines at either end."""
    filled = [index for index, line in enumerate(lines) if line.text.strip()]
    kept = lines[filled[0] : filled[-1] + 1] if filled else []
    text = textwrap.dedent("\n".join(line.text for line in kept))
    return numbered(text, [line.number for line in kept])


def parse_copy(paragraph: str) -> str | None:
    """Return the target of a COPY-FROM paragraph, given its raw source, or None for other text.

    A line that was meant as one, but is misspelt or shares its paragraph, raises DocError.
    """
    lines = [line.strip() for line in paragraph.strip().split("\n")]
    for line in lines:
        if exact := _COPY.fullmatch(line):
            if len(lines) > 1:
                raise DocError("COPY-FROM must be a paragraph of its own; put blank lines round it")
            return exact[1]
        if _is_misspelt_copy(line):
            raise DocError(f"misspelt COPY-FROM: {line!r}; write 'COPY-FROM: package.name'")
    return None


def _is_misspelt_copy(line: str) -> bool:
    found = _LIKE_COPY.fullmatch(line)
    if not found:
        return False
    word, separator, target = found.groups()
    is_name = re.fullmatch(r"[!-~]+\.[!-~]+", target)
    is_keyword = word.isupper() and separator.strip() and "。" not in target
    if not (is_name or is_keyword):
        return False  # ordinary prose, such as "Copy from memory."
    letters = re.sub(r"[^A-Z]", "", word.upper())
    return difflib.SequenceMatcher(None, letters, "COPYFROM").ratio() >= 0.8


@dataclass
class Finder:
    """Gathers what a reader meets in one page, notebook cell or docstring."""

    path: Path
    cell: int = 0
    items: list[Block | Copy] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    claimed: set[int] = field(default_factory=set)  # lines whose prompts are accounted for
    unread: list[Problem] = field(default_factory=list)
    markers: Markers = field(default_factory=Markers)
    owner: str = ""  # as in Place

    def place(self, line: int) -> Place:
        """Return the place of a line of this file."""
        return Place(self.path, line, self.cell, self.owner)

    def code(
        self,
        body: Sequence[Line],
        language: str = "",
        options: Mapping[str, str] | None = None,
        is_cell: bool = False,
        kind: str = "code",
        markup: Markup | None = None,
    ) -> None:
        """Take a block of code if it is Python, or has no language and starts with a prompt."""
        lines, language, options = dedented(body), language.lower(), options or {}
        numbers, texts = tuple(line.number for line in lines), [line.text for line in lines]
        name = options.get("name")
        if language in MARKUP:  # it shows how to write an example, and is not one
            self.claimed.update(numbers)
        elif language in PYTHON and len(lines) == 1 and _COPY.fullmatch(texts[0]):
            self.paragraph(lines, name)
        elif lines and (language in PYTHON or (not language and starts_with_prompt(texts))):
            tags = tuple(re.findall(r"[\w-]+", options.get("tags", "")))
            markup = self.markers.take(markup or Markup())
            block = self._block(lines, kind, markup)
            self.items.append(replace(block, name=name, is_cell=is_cell, tags=tags))
            self.claimed.update(numbers)
        elif len(lines) == 1 and _COPY.fullmatch(texts[0]):
            message = "COPY-FROM would not be expanded here; unindent it, outside any code block"
            self.problems.append(Problem(self.place(numbers[0]), message))
        self.markers.next = None  # it was meant for this block, in whatever language

    def directive(
        self, line: int, kind: str, argument: str, options: Mapping[str, str], body: Sequence[Line]
    ) -> None:
        """Take the body of one of the directives that hold code, which opens at ``line``."""
        if kind in CODE_DIRECTIVES:
            language = argument.split()[0] if argument.strip() else ""
            is_cell = kind == "code-cell"
            self.code(body, language or ("python" if is_cell else ""), options, is_cell)
            return
        self.claimed.update(number for number, _ in body)
        try:
            markup = sphinx_markup(argument, options)
            if kind == "testoutput":
                self._attach(self._block(dedented(body) or [Line(line, "")], kind, markup))
            else:
                self.code(body, "python", options, kind=kind, markup=markup)
        except DocError as error:
            self.problems.append(Problem(self.place(line), str(error)))

    def comment(self, line: int, text: str) -> None:
        """Take a comment if it is another runner's marker."""
        try:
            if name := self.markers.read(text):
                self.unsupported(line, f"the marker {name}")
        except DocError as error:
            self.problems.append(Problem(self.place(line), str(error)))

    def unsupported(self, line: int, what: str) -> None:
        """Note markup that another runner would act on."""
        self.unread.append(Problem(self.place(line), f"{what} is not supported"))

    def paragraph(self, lines: Sequence[Line], name: str | None = None) -> None:
        """Take a paragraph if it is a COPY-FROM line."""
        for number, text in lines:
            try:  # the dot stands for the rest of the paragraph
                if target := parse_copy(text if len(lines) == 1 else text + "\n."):
                    self.items.append(Copy(target, self.place(number), name))
            except DocError as error:
                self.problems.append(Problem(self.place(number), str(error)))

    def inclusion(self, line: int, kind: str) -> None:
        """Note a directive if it brings in text whose examples Sphinx would test."""
        if re.fullmatch(r"include|auto(module|class|function|method|exception)", kind):
            self.unread.append(Problem(self.place(line), f"the {kind} directive {NOT_FOLLOWED}"))

    def check_prompts(self, lines: Sequence[Line], advice: str) -> None:
        """Report the first prompt of each paragraph whose prompts would never be run."""
        for filled, group in itertools.groupby(
            lines, lambda line: bool(line.text.strip()) and line.number not in self.claimed
        ):
            stray = list(itertools.dropwhile(lambda line: not _PROMPT.match(line.text), group))
            if filled and stray:
                message = f"this >>> is in no example, so it would never run; {advice}"
                block = self._block(dedented(stray), "stray", Markup())
                self.problems.append(Problem(block.place, message, block))

    def _block(self, lines: Sequence[Line], kind: str, markup: Markup) -> Block:
        numbers, texts = zip(*lines, strict=True)
        block = Block("\n".join(texts), self.path, numbers, cell=self.cell, owner=self.owner)
        return replace(block, kind=kind, markup=markup)

    def _attach(self, output: Block) -> None:
        """Give a testoutput to the last test of its group, which must be a testcode."""
        groups = set(output.markup.groups)
        for index, item in reversed(list(enumerate(self.items))):
            if isinstance(item, Copy) or item.kind not in ("bare", "doctest", "testcode"):
                continue
            if groups & set(item.markup.groups):
                if item.kind == "testcode" and not item.output:
                    self.items[index] = replace(item, output=output)
                    return
                break
        raise DocError("this testoutput would never be compared; put a testcode of its group first")

"""Read the Chinese ``py:function``, ``py:class`` and ``py:method`` entries of an rst page.

Paddle writes an entry's parts, and a class's methods, as headings after the directive. MindSpore
indents them under it. Few such pages are valid rst throughout, so they are read line by line.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from minigrad._files import TextFileError, read_text
from minigrad.doctools.parse.blocks import Place, Problem

INCLUDE_LIMIT = 1000  # files that one page includes, directly or not

_DIRECTIVE = re.compile(r"\.\. +([\w:-]+?) ?::(?:\s+|$)(.*)")
_MISSPELT = re.compile(r"\.* *py ?[:：] ?(?:func|class|meth)\w* ?[:： ]")
_ENTRIES = ("function", "class", "method", "staticmethod", "classmethod", "decorator", "exception")
_VERBATIM = ("code", "code-block", "sourcecode", "math", "raw", "parsed-literal")
_UNDERLINE = re.compile(r"""([-=:'"`~^_*+#.])\1{2,}""")
_METHOD = re.compile(
    r"(?:\W*(?:static|property)\W+)?([A-Za-z_][\w.\\]*(?:[(（][^\u4e00-\u9fff]*)?)", re.A
)
_LIST = re.compile(r"\W*(|关键字|其他)参数(?:说明|列表)?[\s*:：]*(?:无。?)?")
_LABEL = re.compile(
    r"\*\*[\u4e00-\u9fff][^*]{0,12}\*\*[:：]?$"
    r"|(?:\*\*)?(?:返回值?|返回类型|输入|输出|形状|异常|抛出异常|属性|样例|代码示例)(?:\*\*)?\s*(?:[:：]|$)"
)
_FIELD = re.compile(r":(?:param|keyword) +(?:([^:]+) )?([^: ]+):(.*)")  # Sphinx's own form
_BULLET = re.compile(r"[-*+]\s+|-(?=\*\*)")
_NAME = r"\*{0,2}[A-Za-z_]\w*"
_NAMES = re.compile(rf"{_NAME}(?:\s*[,、/和与]\s*{_NAME})*", re.A)
_CLOSING = {"(": ")", "[": "]", "{": "}"}


class Row(NamedTuple):
    """A line without its indentation, and where it is written, which may be an included file."""

    place: Place
    indent: int
    text: str


@dataclass
class Written:
    """A parameter as a page gives it, in a signature or in a list."""

    name: str  # without its stars
    place: Place
    type: str = ""
    default: str | None = None  # in a signature
    text: str = ""  # in a list
    stars: str = ""
    keyword_only: bool = False


@dataclass
class Entry:
    """One function, class or method of a page."""

    name: str
    place: Place
    indent: int
    is_class: bool = False
    signature: list[Written] | None = None  # None where there are no parentheses
    lists: list[list[Row]] = field(default_factory=list)  # each starts with its heading
    inputs: list[Row] = field(default_factory=list)
    text: str = ""
    is_bare_heading: bool = False  # which may name an attribute, or nothing at all


class Reference:
    """The entries of one page, the files that it includes, and what could not be read."""

    def __init__(self, path: Path, text: str, encoding: str | None = None) -> None:
        self.entries: list[Entry] = []
        self.included: list[Path] = []
        self.problems: list[Problem] = []
        self._encoding = encoding
        self._read(list(self._rows([path], text, margin=0)))
        self.entries = [each for each in self.entries if each.lists or not each.is_bare_heading]

    def _rows(self, chain: list[Path], text: str, margin: int) -> Iterator[Row]:
        """The lines that are not blank, code or maths, with the included files in their places."""
        quoted = None  # the indentation of the line that began code, maths or a comment
        for number, line in enumerate(text.expandtabs(4).split("\n"), 1):
            row = Row(
                Place(chain[-1], number), margin + len(line) - len(line.lstrip()), line.strip()
            )
            if not row.text or (quoted is not None and row.indent > quoted):
                continue
            directive = _DIRECTIVE.match(row.text)
            kind = directive[1] if directive else None
            is_literal = re.fullmatch(r"(?!\.\.)(?:.*[^:])?::|\.\.", row.text)
            quoted = row.indent if kind in _VERBATIM or is_literal else None
            if directive and kind == "include":
                yield from self._include(chain, directive[2], row)
            else:
                yield row

    def _include(self, chain: list[Path], name: str, row: Row) -> Iterator[Row]:
        if name.startswith("<"):  # one of docutils' own files of substitutions
            return
        path = (chain[-1].parent / name).resolve()
        try:
            if path in chain or len(self.included) >= INCLUDE_LIMIT:
                raise TextFileError(name, f"includes itself, or is past {INCLUDE_LIMIT} includes")
            text = read_text(path, encoding=self._encoding)
        except TextFileError as error:
            self.problems.append(Problem(row.place, f"the included {name} {error.reason}"))
            return
        self.included.append(path)
        yield from self._rows([*chain, path], text, row.indent)

    def _read(self, rows: list[Row]) -> None:
        module = ""
        owner: Entry | None = None  # the class whose methods may follow
        section: list[Row] | None = None  # the list that is being read
        for index, row in enumerate(rows):
            below = rows[index + 1].text if rows[index + 1 : index + 2] else ""
            is_heading = bool(_UNDERLINE.fullmatch(below))
            directive = _DIRECTIVE.match(row.text)
            kind = directive[1].removeprefix("py:") if directive else None
            method = _METHOD.fullmatch(row.text) if is_heading else None
            entry = next((e for e in reversed(self.entries) if e.indent <= row.indent), None)
            if directive and kind in ("module", "currentmodule"):
                module = "" if directive[2] == "None" else directive[2] + "."
            elif directive and kind in _ENTRIES and directive[1] != "class":  # docutils' own
                inside = owner is not None and ("method" in kind or row.indent > owner.indent)
                prefix = f"{owner.name}." if owner and inside else module
                entry = self._add(_joined(directive[2], rows[index + 1 :]), row, prefix)
                entry.is_class, section = kind in ("class", "exception"), None
                owner = owner if inside else entry if entry.is_class else None
            elif _MISSPELT.match(row.text):
                message = "cannot read this directive; write it as '.. py:function:: name(x)'"
                self.problems.append(Problem(row.place, message))
                self.entries.append(Entry("", row.place, row.indent))
                section = None
            elif method and owner:
                entry, section = self._add(method[1], row, f"{owner.name}."), None
                entry.is_bare_heading = entry.signature is None
            elif entry and not _UNDERLINE.fullmatch(row.text):
                entry.text += row.text + "\n"
                if given := _FIELD.fullmatch(row.text):
                    entry.lists = entry.lists or [[row]]
                    section = entry.lists[-1]
                    section.append(
                        row._replace(text=f"- {given[2]} ({given[1] or ''}): {given[3]}")
                    )
                elif section and row.indent > section[0].indent and not is_heading:
                    section.append(row)
                elif _LIST.fullmatch(row.text):
                    entry.lists.append(section := [row])
                elif re.fullmatch(r"\W*输入\W*", row.text):
                    entry.inputs = section = [row]
                elif is_heading or _LABEL.match(row.text) or (row.indent and row.text[0] != "-"):
                    section = None
                elif section:
                    section.append(row)

    def _add(self, text: str, row: Row, prefix: str) -> Entry:
        """Add an entry. One that cannot be read has no name, and still owns the lines after it."""
        text = _plain(text).replace("\\", "")
        head = re.match(r"(?:async +)?([A-Za-z_][\w.]*)\s*", text)
        name, rest = (head[1], text[head.end() :]) if head else ("", text)
        entry = Entry(name, row.place, row.indent)
        try:
            if not name or rest[:1] not in ("(", ":", ""):
                raise ValueError("it is not a name and its parameters in parentheses")
            if rest.startswith("("):
                entry.signature = parse_signature(rest, row.place)
        except ValueError as error:
            self.problems.append(Problem(row.place, f"cannot read the signature {text}: {error}"))
            entry.name = ""
        else:
            *path, last = prefix.split(".")[:-1] or [""]
            if name.startswith(f"{last}.") and path:  # Class.method, inside package.Class
                entry.name = ".".join([*path, name])
            elif not name.startswith(prefix.partition(".")[0] + "."):
                entry.name = prefix + name
        self.entries.append(entry)
        return entry


def listed(section: Sequence[Row]) -> tuple[list[Written], list[Written]]:
    """The parameters of a list, and apart from them the names on its nested bullets."""
    outer: list[Written] = []
    nested: list[Written] = []
    current: list[Written] = []
    margin = aside = None
    for row in section[1:]:
        if aside is not None and row.indent > aside:
            continue
        aside = row.indent if _DIRECTIVE.match(row.text) else None
        is_outer = margin is None or row.indent < margin + 2
        found = _bullet(row)
        if found and is_outer:
            outer += found
            margin, current = row.indent, found
        elif found:
            nested += found
            current = []
        elif _BULLET.match(row.text) or aside is not None:
            current = []  # a default from here on may be that of a choice, or of a key
        else:
            for each in current:
                each.text += " " + _plain(row.text)
    return outer, nested


def split(text: str, separators: str = ",") -> list[str]:
    """Split at the separators that are outside brackets and quotes."""
    cuts = [index for index, depth in _depths(text) if not depth and text[index] in separators]
    return [text[a + 1 : b].strip() for a, b in zip([-1, *cuts], [*cuts, len(text)], strict=True)]


def _depths(text: str) -> Iterator[tuple[int, int]]:
    """The index of each character outside quotes, and how many brackets are open after it."""
    depth = 0
    for token in re.finditer(r"""'[^']*'|"[^"]*"|(.)""", text):
        if token[1]:
            depth += (token[1] in _CLOSING) - (token[1] in _CLOSING.values())
            yield token.start(), depth


def _bracketed(text: str) -> str:
    """What is inside the bracket with which ``text`` starts."""
    end = next((index for index, depth in _depths(text) if not depth), None)
    if end is None:
        raise ValueError("a bracket is not closed")
    return text[1:end]


def _plain(text: str) -> str:
    """Turn full-width punctuation and curly quotes into ASCII."""
    return unicodedata.normalize("NFKC", text).translate(str.maketrans("“”‘’", "\"\"''"))


def _joined(text: str, below: Sequence[Row]) -> str:
    """A signature with its further lines."""
    for row in below[:50]:
        if not text.endswith(("\\", ",", "(")):
            break
        text = text.removesuffix("\\") + " " + row.text
    return text


def parse_signature(text: str, place: Place) -> list[Written]:
    """Read the parameters in the parentheses with which ``text`` starts, or raise ValueError."""
    text = _bracketed(text)
    if "[," in text:  # Sphinx's way to mark optional ones: f(a[, b])
        text = text.replace("[,", ",").rstrip("] ")
    found: list[Written] = []
    keyword_only = False
    for part in filter(None, split(text)):
        match = re.fullmatch(r"(\*{0,2})\s*(\w+)\s*(?::([^=]+))?(?:=\s*(.*))?", part)
        if match:
            stars, name, type_, default = match.groups()
            found.append(
                Written(name, place, (type_ or "").strip(), default, "", stars, keyword_only)
            )
        elif part not in ("*", "/"):
            raise ValueError(f"{part!r} is not a parameter")
        keyword_only |= part.startswith("*")
    return found


def _bullet(row: Row) -> list[Written]:
    """Read ``- **name** (type) - text``. Most of the marks may be missing, or others."""
    bullet = _BULLET.match(row.text)
    text = _plain(row.text[bullet.end() if bullet else 0 :])
    # Take the bold and the backquotes off the names, and keep the stars of *args.
    text, bold = re.subn(r"\*\*((?:\\?\*){0,2}[^*]+?)\*\*(?!\w)", r"\1", text.replace("\\_", "_"))
    text = re.sub(r"`+(\*{0,2}\w+)`+(?=\s*[-–—(:,、])", r"\1", text.replace("\\*", "*"))
    names = _NAMES.match(text)
    if not names:
        return []
    type_, rest = "", text[names.end() :].lstrip()
    is_bold = bold and _BULLET.sub("", row.text, count=1).startswith("**")
    if rest.startswith("("):
        try:
            type_ = _bracketed(rest)
            rest = rest[len(type_) + 2 :].lstrip()
        except ValueError:
            rest = "-" + rest
    if not (is_bold and (bullet or type_)) and not re.match(r"[-–—:]", rest):
        return []
    if not (is_bold or bullet or type_ or rest.startswith("- ")):
        return []
    return [
        Written(name.lstrip("*"), row.place, type_.strip(), text=rest)
        for name in re.findall(_NAME, names[0], re.A)
    ]

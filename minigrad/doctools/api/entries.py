"""Split an API entry into sections. A docstring and its translation come out in one shape."""

import re
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from minigrad.doctools.api.signatures import Parameter, Signature

# Each section's heading in a docstring, and in a Chinese entry.
HEADINGS = {
    "Args": "参数",
    "Inputs": "输入",
    "Outputs": "输出",
    "Returns": "返回",
    "Yields": "产出",
    "Attributes": "属性",
    "Raises": "异常",
    "Note": "注意",
    "Devices": "设备",
    "Examples": "代码示例",
}
LISTS = ("Args", "Inputs", "Attributes", "Raises")
RESULTS = ("Returns", "Outputs", "Yields")

_ENGLISH = {kind: kind for kind in HEADINGS} | {
    "Arguments": "Args",
    "Parameters": "Args",
    "Example": "Examples",
    "Notes": "Note",
}
_CHINESE = {heading: kind for kind, heading in HEADINGS.items()}
_CHINESE_HEADING = re.compile(rf"({'|'.join(_CHINESE)})\s*(?:[(（](.+?)[)）])?\s*[:：]\s*(.*)")
_ITEM = re.compile(
    r"`?(?P<name>\*{0,2}[\w.]+)`?\s*(?:[(（](?P<type>.*?)[)）])?\s*[:：]\s*(?P<text>.*)", re.S
)
_OPTIONAL = re.compile(r"(?:^|\s*[,，]\s*)(?:optional|可选)$")
_DEFAULT = re.compile(r"(?:Default:\s|默认值：)\s*(.+?)[.。]?\s*$", re.S)
_RESULT = re.compile(r"([\w.]+(?:\[.*?\])?(?:\s*\|\s*[\w.]+(?:\[.*?\])?)*):(?:\s+|$)(.*)", re.S)


@dataclass
class Item:
    """One parameter, input, attribute or exception. Its name is empty if the line is malformed."""

    name: str
    line: int
    text: str
    type: str | None = None
    optional: bool = False
    default: str | None = None
    required: bool = False  # its default only holds a place in the signature, and is refused


@dataclass
class Section:
    """A headed part of an entry, or free prose, whose kind is ``"Text"``."""

    kind: str
    line: int
    text: str
    type: str | None = None
    items: list[Item] = field(default_factory=list)


def find(sections: Iterable[Section], kind: str) -> Section | None:
    """Return the first section of a kind."""
    return next((section for section in sections if section.kind == kind), None)


def completed(section: Section, real: Signature) -> Section:
    """Give a section the types and the defaults that it leaves to the signature."""
    if section.kind in RESULTS:
        return replace(section, type=section.type or real.returns)
    by_name = {each.name: each for each in real.parameters}
    return replace(section, items=[_completed(i, by_name.get(i.name)) for i in section.items])


def _completed(item: Item, real: Parameter | None) -> Item:
    if real is None or item.type is not None:
        return item
    if item.required:
        return replace(item, type=real.type and real.type.removesuffix(" | None"))
    optional = item.optional or real.default is not None
    return replace(item, type=real.type, optional=optional, default=item.default or real.default)


def parse_docstring(docstring: str, first_line: int) -> list[Section]:
    """Read a Google-style docstring whose opening quotes are on ``first_line``."""
    head, _, rest = docstring.expandtabs().partition("\n")
    lines = [head.strip(), *textwrap.dedent(rest).split("\n")]
    sections = [Section("Text", first_line, "")]
    for number, line in enumerate(lines, first_line):
        if line.rstrip().endswith(":") and line.rstrip()[:-1] in _ENGLISH:
            sections.append(Section(_ENGLISH[line.rstrip()[:-1]], number, ""))
            continue
        if line[:1].strip() and sections[-1].kind != "Text":  # back at the margin
            sections.append(Section("Text", number, ""))
        sections[-1].text += line + "\n"
    for section in sections:
        section.text = textwrap.dedent(section.text).rstrip()
        if section.kind in LISTS:
            section.items = _items(section.text, section.line + 1, bullet="")
        elif section.kind in RESULTS and (match := _RESULT.match(section.text)):
            section.type, section.text = match[1], _unindent(match[2])
    return [section for section in sections if section.text or section.kind != "Text"]


def parse_chinese(body: str, first_line: int) -> list[Section]:
    """Read the body of an ``{api}`` block, which starts on ``first_line``."""
    sections = [Section("Text", first_line, "")]
    after_blank = False
    for number, line in enumerate(body.split("\n"), first_line):
        current = sections[-1]
        if heading := _CHINESE_HEADING.match(line):
            sections.append(Section(_CHINESE[heading[1]], number, heading[3] + "\n", heading[2]))
        elif line.startswith("COPY-FROM") and current.kind != "Examples":
            sections.append(Section("Examples", number, line + "\n"))
        elif after_blank and _ends(current, line):
            sections.append(Section("Text", number, line + "\n"))
        else:
            current.text += line + "\n"
        after_blank = not line.strip()
    for section in sections:
        section.text = section.text.rstrip()
        if section.kind in LISTS:
            section.items = _items(section.text, section.line, bullet="- ")
    return [section for section in sections if section.text or section.kind != "Text"]


def _ends(section: Section, line: str) -> bool:
    """Whether ``line``, which follows a blank line, is prose that comes after the section."""
    if section.kind in ("Text", "Examples") or not section.text.strip():
        return False
    return bool(line[:1].strip()) and not line.startswith("- ")


def _items(text: str, first_line: int, bullet: str) -> list[Item]:
    """Each item starts at the margin, and its further lines are indented."""
    chunks: dict[int, str] = {}
    start = None
    for number, line in enumerate(text.split("\n"), first_line):
        if line[:1].strip() and (start is None or line.startswith(bullet)):
            start = number
            chunks[start] = line.removeprefix(bullet)
        elif start is not None:
            chunks[start] += "\n" + line
    return [_item(chunk.rstrip(), number) for number, chunk in chunks.items()]


def _item(chunk: str, line: int) -> Item:
    match = _ITEM.match(chunk.replace("\\*", "*", 2) if chunk.startswith("\\") else chunk)
    if match is None:
        return Item("", line, chunk)
    type_, marks = _OPTIONAL.subn("", " ".join((match["type"] or "").split()))
    text = _unindent(match["text"])
    default = _DEFAULT.search(text)
    value = " ".join(default[1].split()).strip("`") if default else None
    text = text[: default.start()].rstrip() if default else text
    if type_ in ("required", "必填"):
        return Item(match["name"], line, text, default=value, required=True)
    return Item(match["name"], line, text, type_ or None, bool(marks), value)


def _unindent(text: str) -> str:
    head, _, rest = text.partition("\n")
    return f"{head}\n{textwrap.dedent(rest)}".strip()

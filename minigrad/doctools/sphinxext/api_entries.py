"""API entries. ``docstrings`` shows English ones, and ``api`` holds one written in Chinese.

Both get their signature, types, defaults and devices from the real object.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from docutils import nodes
from docutils.parsers.rst import Parser
from docutils.statemachine import StringList
from docutils.utils import new_document
from sphinx import addnodes
from sphinx.domains.python import PythonDomain
from sphinx.util.docutils import SphinxDirective
from sphinx.util.rst import default_role

from minigrad.doctools.api import entries
from minigrad.doctools.api.entries import Item, Section
from minigrad.doctools.api.names import Public, public_api
from minigrad.doctools.sphinxext.api_types import linked_type
from minigrad.doctools.sphinxext.links import api_link, is_chinese, look_up

Parse = Callable[[str, int], list[nodes.Node]]  # markup and its first line, to nodes
_STRING = re.compile(r"(?<!\w)('[\w.:-]+')(?!\w)", re.ASCII)


@dataclass(frozen=True)
class Words:
    """What the page adds to an entry, in one language."""

    brackets: tuple[str, str]
    optional: str
    required: str
    default: tuple[str, str]
    colon: str
    comma: str
    devices: str
    aliases: str
    borrowed: str


ENGLISH = Words(
    brackets=(" (", ")"),
    optional=", optional",
    required=", required",
    default=(" Default: ", "."),
    colon=": ",
    comma=", ",
    devices="Supported devices",
    aliases="Also named",
    borrowed="Functions that are also methods",
)
CHINESE = Words(
    brackets=("（", "）"),
    optional="，可选",
    required="，必填",
    default=("默认值：", "。"),
    colon="：",
    comma="、",
    devices="支持的设备",
    aliases="别名",
    borrowed="可作为方法调用的函数",
)


class EntryDirective(SphinxDirective):
    """What the two directives share: finding an object and laying its entry out."""

    has_content = True
    heading_lines = 0  # how many lines a section's heading has to itself

    @property
    def words(self) -> Words:
        return CHINESE if is_chinese(self.config) else ENGLISH

    def find(self, name: str) -> Public | None:
        """Look a public name up, or warn."""
        public = look_up(name, self.get_location())
        if public is None:
            self.env.note_reread()
            return None
        for each in (public, *public.members):
            self.env.note_dependency(str(each.place[0]))
        return public

    def entry(
        self, name: str, public: Public, sections: list[Section], parse: Parse
    ) -> list[nodes.Node]:
        """Lay out one entry under its signature."""
        index, description = self._signature(name, public)
        content = next(description.findall(addnodes.desc_content))
        examples = [section for section in sections if section.kind == "Examples"]
        for section in sections:
            if section.kind not in ("Examples", "Devices"):
                content.extend(self._section(section, public, parse))
        content.extend(self._facts(name, public, entries.find(sections, "Devices"), parse))
        for section in examples:
            content.extend(self._section(section, public, parse))
        _values_as_code(content)
        return [index, description]

    def _signature(self, name: str, public: Public) -> tuple[nodes.Node, addnodes.desc]:
        """Let Sphinx's Python domain write the signature, which makes it a target for links."""
        kind = "data" if public.kind == "constant" else public.kind
        depth = 2 if kind in ("method", "property") else 1
        module, *path = name.rsplit(".", depth)
        call = "" if kind in ("property", "data") else public.signature.text
        index, description = PythonDomain.directives[kind](
            name=f"py:{kind}",
            arguments=[".".join(path) + call],
            options={"module": module},
            content=StringList(),
            lineno=self.lineno,
            content_offset=self.content_offset,
            block_text="",
            state=self.state,
            state_machine=self.state_machine,
        ).run()
        assert isinstance(description, addnodes.desc)
        description["classes"].append("api-entry")
        heading = next(description.findall(addnodes.desc_signature))
        heading["_toc_name"] = ".".join(path)
        domain = self.env.get_domain("py")
        assert isinstance(domain, PythonDomain)
        for alias in public.names:
            if alias != name and heading["ids"]:
                domain.note_object(alias, kind, heading["ids"][0], True, heading)
        return index, description

    def _section(self, section: Section, public: Public, parse: Parse) -> list[nodes.Node]:
        if section.kind == "Text":
            return parse(section.text, section.line)
        title = entries.HEADINGS[section.kind] if is_chinese(self.config) else section.kind
        title = "Parameters" if title == "Args" else title
        heading = nodes.paragraph(title, title, classes=["api-heading"])
        # A type is the signature's, or the docstring's, which `minigrad doclint` holds to it.
        english = entries.find(public.typed_sections, section.kind) or section
        if section.kind in entries.LISTS:
            facts = {item.name: item for item in english.items}
            items = [
                self._item(item, facts.get(item.name, item), public, parse)
                for item in section.items
            ]
            return [heading, nodes.bullet_list("", *items, classes=["api-items"])]
        body = parse(section.text, section.line + self.heading_lines)
        if english.type:
            type_ = nodes.inline("", "", *linked_type(english.type, public), classes=["api-type"])
            _prepend(body, type_, nodes.Text(self.words.colon))
        return [heading, *body]

    def _item(self, item: Item, facts: Item, public: Public, parse: Parse) -> nodes.list_item:
        words = self.words
        body = parse(item.text, item.line)
        need = words.required if facts.required else words.optional if facts.optional else ""
        type_ = nodes.inline(classes=["api-type"])
        if facts.type or need:
            opening, closing = words.brackets
            ending = nodes.Text((need if facts.type else need.lstrip(",， ")) + closing)
            type_.extend([nodes.Text(opening), *linked_type(facts.type or "", public), ending])
        _prepend(body, nodes.strong(item.name, item.name), type_, nodes.Text(words.colon))
        if facts.default is not None:
            last = body[-1]
            if not isinstance(last, nodes.paragraph):
                body.append(last := nodes.paragraph())
            before, after = map(nodes.Text, words.default)
            last.extend([before, nodes.literal("", facts.default), after])
        return nodes.list_item("", *body)

    def _facts(
        self, name: str, public: Public, devices: Section | None, parse: Parse
    ) -> list[nodes.Node]:
        """The lines on devices, other names and borrowed methods."""
        words, api = self.words, public_api(name.partition(".")[0])
        stands_alone = public.kind in ("function", "class")
        aliases = [alias for alias in public.names if alias != name]
        lists: dict[str, list[nodes.Node]] = {
            words.aliases: [nodes.literal(each, each, classes=["api-alias"]) for each in aliases],
            words.borrowed: [
                api_link(api.by_name[f"{name}.{short}"].name, short)
                for short in sorted(public.borrowed)
            ],
        }
        facts: dict[str, list[nodes.Node]] = {}
        if devices is not None:
            facts[words.devices] = parse(devices.text, devices.line)
        elif stands_alone and self.config.minigrad_devices:
            facts[words.devices] = [nodes.paragraph("", self.config.minigrad_devices)]
        for label, members in lists.items():
            parts = [part for member in members for part in (nodes.Text(words.comma), member)]
            if parts:
                facts[label] = [nodes.paragraph("", "", *parts[1:])]
        for label, body in facts.items():
            _prepend(body, nodes.Text(label + words.colon))["classes"].append("api-fact")
        return [node for body in facts.values() for node in body]


class Docstrings(EntryDirective):
    """Show the docstring of each name in the block. A class brings its members with it."""

    heading_lines = 1

    def run(self) -> list[nodes.Node]:
        shown: list[nodes.Node] = []
        for name in " ".join(self.content).split():
            if public := self.find(name):
                members = [(f"{name}.{m.names[0].rpartition('.')[2]}", m) for m in public.members]
                for each_name, each in [(name, public), *members]:
                    shown += self.entry(each_name, each, each.sections, self._parser(each))
        return shown

    def _parser(self, public: Public) -> Parse:
        """Docstrings are reStructuredText, whatever the page is. Warnings name their own line."""

        def parse(text: str, line: int) -> list[nodes.Node]:
            document = new_document(str(public.place[0]), self.state.document.settings)
            document.reporter.stream = self.state.document.reporter.stream
            with default_role(self.env.docname, self.config.default_role):
                Parser().parse("\n" * (line - 1) + text, document)
            for node in document.findall(nodes.literal_block):
                node["ids"] = node["names"] = []  # an example's name is only for COPY-FROM
            for target in document.findall(nodes.target):
                self.state.document.note_explicit_target(target)
            return list(document.children)

        return parse


class Entry(EntryDirective):
    """An entry whose prose is written on the page, in the page's own markup."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        public = self.find(self.arguments[0])
        if public is None:
            return []
        sections = entries.parse_chinese("\n".join(self.content), 0)
        return self.entry(self.arguments[0], public, sections, self._parse)

    def _parse(self, text: str, line: int) -> list[nodes.Node]:
        holder = nodes.Element()
        lines = StringList(text.split("\n"), self.state.document["source"])
        self.state.nested_parse(lines, self.content_offset + line, holder)
        return list(holder.children)


def _values_as_code(entry: nodes.Element) -> None:
    """Show a string such as 'mean' as code. In prose, its quotes would be curled."""
    for paragraph in entry.findall(nodes.paragraph):
        children: list[nodes.Node] = []
        for child in paragraph.children:
            if isinstance(child, nodes.Text):
                parts = enumerate(_STRING.split(child))
                children += [nodes.literal(x, x) if i % 2 else nodes.Text(x) for i, x in parts]
            else:
                children.append(child)
        paragraph[:] = children


def _prepend(body: list[nodes.Node], *inline: nodes.Node) -> nodes.paragraph:
    """Put something at the start of the first paragraph, and return that paragraph."""
    first = body[0] if body else None
    if not isinstance(first, nodes.paragraph):
        body.insert(0, first := nodes.paragraph())
    first[:0] = inline
    return first

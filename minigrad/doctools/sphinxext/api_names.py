"""The ``api-names`` directive: a page's title, what it is for, and its entries by section."""

from collections.abc import Iterator
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.transforms.post_transforms import SphinxPostTransform
from sphinx.util import docname_join
from sphinx.util.docutils import SphinxDirective
from sphinx.util.nodes import make_refnode


class Names(SphinxDirective):
    """The argument is the page, and the body describes it."""

    required_arguments = 1
    has_content = True

    def run(self) -> list[nodes.Node]:
        page = docname_join(self.env.docname, self.arguments[0])
        link = addnodes.pending_xref(
            "", nodes.inline(page, page), refdomain="std", reftype="doc", reftarget=f"/{page}"
        )
        link.attributes.update(refexplicit=False, refwarn=True, refdoc=self.env.docname)
        self.set_source_info(link)
        title = nodes.paragraph("", "", link, classes=["api-page"])
        holder = nodes.container("", title, classes=["api-names"], names_of=page, is_div=True)
        self.state.nested_parse(self.content, self.content_offset, holder)
        return [holder]


class ListNames(SphinxPostTransform):
    """Fill the lists in from each page's contents, which are known once all pages are read."""

    default_priority = 5

    def run(self, **kwargs: Any) -> None:
        for holder in list(self.document.findall(nodes.container)):
            if contents := self.env.tocs.get(holder.get("names_of", "")):
                holder.extend(self._lines(contents[0], holder["names_of"], heading=""))

    def _lines(self, item: nodes.Node, page: str, heading: str) -> Iterator[nodes.paragraph]:
        """A line for the entries directly under an item of the contents, then its sections'."""
        inner = [each for below in item.children[1:] for each in below.children]
        line = nodes.paragraph(classes=["api-name-list"])
        sections = []
        for each in inner:
            link = next(each.findall(nodes.reference))
            name, anchor = link.astext(), link["anchorname"].removeprefix("#")
            if not anchor.endswith(f".{name}"):
                sections.append((each, name))
            elif "." not in name:  # a method is left to its class
                code = nodes.literal(name, name)
                line += make_refnode(self.app.builder, self.env.docname, page, anchor, code, anchor)
                line += nodes.Text(" ")
        if line.children:
            line[:0] = [nodes.inline(heading, heading), nodes.Text(" ")] if heading else []
            yield line
        for section, name in sections:
            yield from self._lines(section, page, name)

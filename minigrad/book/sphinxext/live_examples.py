"""Make the examples of `minigrad book` live. Its site supplies the Python that runs them."""

import html
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.transforms import SphinxTransform
from sphinx.util.docutils import SphinxRole

from minigrad.book import notebooks, wheel
from minigrad.book.live.cells import cell_of
from minigrad.doctools.parse.blocks import Block, DocError
from minigrad.doctools.sphinxext.examples import is_example
from minigrad.doctools.sphinxext.links import RoleResult


class Cells(SphinxTransform):
    """Follow each example with its `Cell`, for the page's script to find."""

    default_priority = 15  # when plots are in place, and directives not yet hidden

    def apply(self, **kwargs: Any) -> None:
        examples = list(self.document.findall(is_example)) if self.config.minigrad_live else []
        for number, node in enumerate(examples, 1):
            assert isinstance(node, nodes.Element)
            block = Block(node.astext(), Path(node.source or ""), (node.line or 1,))
            is_plot = "plot-with-code" in node.parent["classes"]
            try:
                cell = cell_of(block, is_plot=is_plot, alone=_is_alone(node), number=number)
            except DocError:  # its badges warn of this
                continue
            markup = f'<div hidden data-cell="{html.escape(json.dumps(asdict(cell)))}"></div>'
            node.parent.insert(node.parent.index(node) + 1, nodes.raw("", markup, format="html"))


def _is_alone(node: nodes.Element | None) -> bool:
    """An API entry's example stands alone, as does a block in or of the class ``runs-alone``."""
    while node is not None:
        if isinstance(node, addnodes.desc) or "runs-alone" in node["classes"]:
            return True
        node = node.parent
    return False


class WheelRole(SphinxRole):
    """``{wheel}`text``` links minigrad's wheel, in a build that has one."""

    def run(self) -> RoleResult:
        if not self.config.minigrad_live:
            return [nodes.Text(self.text)], []
        address = "../" * (self.env.docname.count("/") + 1) + wheel.NAME
        return [nodes.reference(self.rawtext, self.text, refuri=address)], []


def _add_to_page(
    app: Sphinx, page: str, template: str, context: dict[str, Any], tree: nodes.document | None
) -> None:
    if not app.config.minigrad_live or tree is None:
        return
    if Path(app.env.doc2path(page)) in notebooks.pages_of(Path(app.srcdir)):
        context["notebook"] = f"{page.rpartition('/')[2]}.ipynb"
    if "data-cell=" in context["body"]:
        app.add_css_file("live/live.css")
        app.add_css_file("live/figures.css")
        app.add_css_file("live/slides.css")
        app.add_js_file("live/slides.js", loading_method="defer")
        for name in ("words", "editor", "charts", "figures", "output", "pythons"):
            app.add_js_file(f"live/{name}.js", loading_method="defer")
        settings: dict[str, Any] = {"data-route": app.config.minigrad_live, "data-page": page}
        app.add_js_file("live/page.js", loading_method="defer", **settings)
    if app.config.minigrad_live == "kernel":  # the token may arrive on any page
        app.add_js_file("live/token.js", priority=100)


def setup(app: Sphinx) -> None:
    """``minigrad_live`` is the route, "kernel" or "browser". When empty, nothing is live."""
    app.add_config_value("minigrad_live", "", "env")
    app.add_transform(Cells)
    app.add_role("wheel", WheelRole())
    app.connect("html-page-context", _add_to_page)

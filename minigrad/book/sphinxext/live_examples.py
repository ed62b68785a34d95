"""Make the examples of `minigrad book` live. Its site supplies the Python that runs them."""

import html
import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.transforms import SphinxTransform
from sphinx.util import logging
from sphinx.util.docutils import SphinxRole

from minigrad.book import notebooks, wheel
from minigrad.book.live.cells import cell_of, slider_faults
from minigrad.book.sphinxext.chapter_exercises import ANSWERS, bundled_files
from minigrad.doctools.parse.blocks import Block, DocError
from minigrad.doctools.sphinxext.examples import is_example
from minigrad.doctools.sphinxext.links import RoleResult, is_chinese

logger = logging.getLogger(__name__)

_SCRIPTS = (
    "editor",
    "slides",
    "charts",
    "figures",
    "output",
    "sliders",
    "pythons",
    "runner",
    "page",
)
_STANDS_ALONE = {
    "en": "This section runs by itself: it shares no variables with the rest of the page.",
    "zh": "这一节可以单独运行，不与本页的其他部分共用变量。",
}


class Cells(SphinxTransform):
    """Follow each example with its `Cell`, for the page's script to find."""

    default_priority = 15  # when plots are in place, and directives not yet hidden

    def apply(self, **kwargs: Any) -> None:
        examples = list(self.document.findall(is_example)) if self.config.minigrad_live else []
        language = "zh" if is_chinese(self.config) else "en"
        sections = dict.fromkeys(self._sections_that_stand_alone(language) if examples else (), 0)
        for number, node in enumerate(examples, 1):
            assert isinstance(node, nodes.Element)
            block = Block(node.astext(), Path(node.source or ""), (node.line or 1,))
            around = list(_ancestors(node))
            if section := next((each for each in around if each in sections), None):
                sections[section] = sections[section] or number
            answered = [c.removeprefix(ANSWERS) for c in node["classes"] if c.startswith(ANSWERS)]
            try:
                cell = cell_of(
                    block,
                    is_plot="plot-with-code" in node.parent["classes"],
                    alone=any(map(_runs_alone, around)),
                    number=number,
                    section=sections[section] if section else 0,
                    exercise="".join(answered),
                    language=language,
                )
            except DocError:  # its badges warn of this
                continue
            for fault in slider_faults(cell.code):
                logger.warning("%s", fault, location=node)
            markup = f'<div hidden data-cell="{html.escape(json.dumps(asdict(cell)))}"></div>'
            node.parent.insert(node.parent.index(node) + 1, nodes.raw("", markup, format="html"))

    def _sections_that_stand_alone(self, language: str) -> Iterator[nodes.Element]:
        """An author says so in a comment. The reader is told in its place."""
        for comment in list(self.document.findall(nodes.comment)):
            if comment.astext().strip() == "stands alone":
                yield comment.parent
                text = _STANDS_ALONE[language]
                comment.replace_self(nodes.paragraph(text, text, classes=["live-stands-alone"]))


def _ancestors(node: nodes.Element | None) -> Iterator[nodes.Element]:
    while node is not None:
        yield node
        node = node.parent


def _runs_alone(node: nodes.Element) -> bool:
    """An API entry's example does, as does a block in or of the class ``runs-alone``."""
    return isinstance(node, addnodes.desc) or "runs-alone" in node["classes"]


class WheelRole(SphinxRole):
    """``{wheel}`text``` links minigrad's wheel, in a build that has one."""

    def run(self) -> RoleResult:
        if not self.config.minigrad_live:
            return [nodes.Text(self.text)], []
        address = "../" * (self.env.docname.count("/") + 1) + wheel.NAME
        return [nodes.reference(self.rawtext, self.text, refuri=address)], []


def _add_script(app: Sphinx, name: str, **data: str) -> None:
    attributes: dict[str, Any] = {f"data-{key}": value for key, value in data.items()}
    app.add_js_file(f"live/{name}.js", loading_method="defer", **attributes)


def _add_to_page(
    app: Sphinx, page: str, template: str, context: dict[str, Any], tree: nodes.document | None
) -> None:
    if not app.config.minigrad_live or tree is None:
        return
    if Path(app.env.doc2path(page)) in notebooks.pages_of(Path(app.srcdir)):
        context["notebook"] = f"{page.rpartition('/')[2]}.ipynb"
    _add_script(app, "words")
    _add_script(app, "work", route=app.config.minigrad_live, page=page)
    _add_script(app, "archive")
    _add_script(app, "progress", exercises=" ".join(file.stem for file in bundled_files()))
    app.add_css_file("live/progress.css")
    if "data-cell=" in context["body"]:
        app.add_css_file("live/live.css")
        app.add_css_file("live/figures.css")
        app.add_css_file("live/slides.css")
        for name in _SCRIPTS:
            _add_script(app, name)
    if app.config.minigrad_live == "kernel":  # the token may arrive on any page
        app.add_js_file("live/token.js", priority=100)


def setup(app: Sphinx) -> None:
    """``minigrad_live`` is the route, "kernel" or "browser". When empty, nothing is live."""
    app.add_config_value("minigrad_live", "", "env")
    app.add_transform(Cells)
    app.add_role("wheel", WheelRole())
    app.connect("html-page-context", _add_to_page)

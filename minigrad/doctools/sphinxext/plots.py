"""The ``plot`` directive: a block of code, the picture that it draws, and a caption."""

import html
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.transforms import SphinxTransform
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective

from minigrad.doctools.cache import figure_cache
from minigrad.doctools.parse.blocks import Block, Copy, DocError
from minigrad.doctools.run import figures
from minigrad.doctools.sphinxext.examples import is_example, resolver

logger = logging.getLogger(__name__)

_OWN_COLORS = re.compile(r"\b(imshow|matshow|pcolor\w*|contourf|colorbar|cmap)\b")


class Plot(SphinxDirective):
    """The argument is the alt text. The body is one example, then the caption."""

    required_arguments = 1
    final_argument_whitespace = True
    has_content = True

    def run(self) -> list[nodes.Node]:
        holder = nodes.container(classes=["plot-with-code"], alt=self.arguments[0], is_div=True)
        self.set_source_info(holder)
        self.state.nested_parse(self.content, self.content_offset, holder)
        return [holder]


class PlacePictures(SphinxTransform):
    """Link each plot to its picture, whose name is known long before it is drawn."""

    default_priority = 10  # when copies are in place, and their directives not yet hidden

    def apply(self, **kwargs: Any) -> None:
        holders = [n for n in self.document.findall(nodes.container) if "alt" in n.attributes]
        plots = [holder for holder in holders if self._is_well_formed(holder)]
        if not plots:
            return
        try:
            drawing = self._drawing([holder[0].astext() for holder in plots])
            names = drawing.names
        except DocError as error:
            logger.warning("cannot draw this page's figures: %s", error, location=plots[0])
            self.env.note_reread()
            return
        _drawings(self.env)[self.env.docname] = drawing
        for holder, name in zip(plots, names, strict=True):
            address = html.escape(f"{'../' * self.env.docname.count('/')}{figures.FOLDER}/{name}")
            alt = html.escape(" ".join(holder["alt"].split()))
            classes = "plot own-colors" if _OWN_COLORS.search(holder[0].astext()) else "plot"
            image = f'<a href="{address}"><img class="{classes}" src="{address}" alt="{alt}"></a>'
            caption = nodes.caption("", "", *holder.pop().children)
            holder += nodes.figure(
                "", nodes.raw("", image, format="html"), caption, classes=["plot"]
            )

    def _is_well_formed(self, holder: nodes.container) -> bool:
        if len(holder) == 2 and is_example(holder[0]) and isinstance(holder[1], nodes.paragraph):
            return True
        message = "a plot holds one Python block or COPY-FROM line, then one paragraph of caption"
        logger.warning(message, location=holder)
        return False

    def _drawing(self, plot_code: list[str]) -> figures.Drawing:
        """Take the page's blocks as the runner sees them, as far as the last plot."""
        blocks: list[Block] = []
        plots: list[int] = []
        for block in self._blocks():
            if block.text.split() == plot_code[len(plots)].split():
                plots.append(len(blocks))
            blocks.append(block)
            if len(plots) == len(plot_code):
                return figures.Drawing(self.env.docname, blocks, plots)
        raise DocError("a plot's code must be written on the page, or taken with COPY-FROM")

    def _blocks(self) -> Iterator[Block]:
        page, find = Path(self.env.doc2path(self.env.docname)), resolver(self.app)
        for scope in find.document(page).scopes:
            for item in scope.items:
                yield find.resolve(item.target, page) if isinstance(item, Copy) else item


def forget(app: Sphinx, env: BuildEnvironment, page: str) -> None:
    """A page is about to be read again."""
    _drawings(env).pop(page, None)


def merge(app: Sphinx, env: BuildEnvironment, pages: list[str], other: BuildEnvironment) -> None:
    """Take in the pages that another process has read."""
    _drawings(env).update({page: each for page, each in _drawings(other).items() if page in pages})


def draw(app: Sphinx, error: Exception | None) -> None:
    """Draw the pictures, or leave a list of them for a server that draws them when asked."""
    if error is not None or app.builder.format != "html":
        return
    drawings = [drawing for _, drawing in sorted(_drawings(app.env).items())]
    figures.remove_others(drawings, Path(app.outdir))
    figures.save(drawings, Path(app.doctreedir, figures.LIST))
    if app.config.minigrad_draw_figures:
        failures = figures.deliver_all(drawings, figure_cache(), Path(app.outdir))
        for page, failure in failures.items():
            logger.warning("%s", failure, location=page)


def _drawings(env: BuildEnvironment) -> dict[str, figures.Drawing]:
    """Sphinx keeps the environment's attributes from one build to the next."""
    drawings: dict[str, figures.Drawing] = vars(env).setdefault("minigrad_drawings", {})
    return drawings

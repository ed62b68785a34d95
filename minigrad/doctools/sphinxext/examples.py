"""Expand COPY-FROM, and tell the reader what each example needs."""

import re
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from docutils import nodes
from docutils.utils import get_source_line
from sphinx.application import Sphinx
from sphinx.transforms import SphinxTransform
from sphinx.util import logging

from minigrad.doctools.parse.blocks import Block, DocError
from minigrad.doctools.parse.copy_from import Resolver, parse_copy
from minigrad.doctools.parse.directives import DIRECTIVE_COMMENT
from minigrad.doctools.parse.finder import MARKUP, PYTHON
from minigrad.doctools.parse.statements import notices
from minigrad.doctools.sphinxext.links import is_chinese

logger = logging.getLogger(__name__)

_HIDDEN = re.compile(
    rf"^(?:>>> )?{DIRECTIVE_COMMENT}\n?|[ \t]+{DIRECTIVE_COMMENT}$|^<BLANKLINE>$", re.M
)
_resolvers: WeakKeyDictionary[Sphinx, Resolver] = WeakKeyDictionary()


def new_resolver(app: Sphinx, *_: object) -> None:
    """Each build reads each file once, in ``source_encoding`` if the project has set one."""
    encoding = app.config.source_encoding
    _resolvers[app] = Resolver(None if encoding == "utf-8-sig" else encoding)


def resolver(app: Sphinx) -> Resolver:
    """The resolver of this build."""
    return _resolvers[app]


def is_example(node: nodes.Node) -> bool:
    """Whether a node is a block of Python that `minigrad doctest` runs."""
    if not isinstance(node, nodes.literal_block | nodes.doctest_block):
        return False
    language = str(node.get("language", "")).lower()
    is_python = language in PYTHON or (language not in MARKUP and node.astext().startswith(">>>"))
    return is_python and "quoted-source" not in node.parent["classes"]


class CopyFrom(SphinxTransform):
    """Replace each COPY-FROM line by its example."""

    default_priority = 5  # before anything rewrites the text

    def apply(self, **kwargs: Any) -> None:
        # A block named like a heading gets a remark from docutils, as part of its text.
        for block in self.document.findall(nodes.literal_block):
            block[:] = [child for child in block if not isinstance(child, nodes.system_message)]
        for node in list(self.document.findall(nodes.TextElement)):
            if isinstance(node, nodes.paragraph) or (
                is_example(node) and "\n" not in node.astext()
            ):
                try:
                    self._expand(node)
                except DocError as error:
                    logger.warning("%s", error, location=node)
                    self.env.note_reread()
        # A block's name is for COPY-FROM alone, so two pages may use the same one.
        for block in self.document.findall(nodes.literal_block):
            for name in block["names"]:
                self.document.nametypes.pop(name, None)
            block["names"] = []

    def _expand(self, node: nodes.TextElement) -> None:
        # The raw source, since Markdown would turn __add__ into bold.
        target = parse_copy(node.rawsource)
        if target is None:
            return
        page = Path(get_source_line(node)[0] or self.env.doc2path(self.env.docname))
        block, files = resolver(self.app).trace(target, page)
        for file in files:
            self.env.note_dependency(str(file))
        language = "pycon" if block.has_prompts else "python"
        copy = nodes.literal_block(block.text, block.text, language=language)
        copy.source, copy.line = node.source, node.line
        node.replace_self(copy)


class Badges(SphinxTransform):
    """Turn +REQUIRES and +SKIP into badges above the block, and hide the directives.

    The block keeps its needs as classes, such as ``needs-numba``, for scripts to find.
    """

    default_priority = 20

    def apply(self, **kwargs: Any) -> None:
        for node in list(self.document.findall(is_example)):
            assert isinstance(node, nodes.TextElement)
            text = node.astext()
            block = Block(text, Path(node.source or ""), (node.line or 1,))
            try:
                needs, reasons = notices(block)
            except DocError as error:
                logger.warning("%s", error, location=node)
                continue
            text = _HIDDEN.sub("", text).strip("\n")
            shown = nodes.literal_block(text, text, **node.attributes)
            shown.source, shown.line = node.source, node.line
            shown["language"], shown["force"] = "pycon" if block.has_prompts else "python", True
            shown["classes"] += ["example", *(f"needs-{need.lower()}" for need in needs)]
            shown["classes"] += ["skipped"] if reasons else []
            node.parent.replace(node, [*self._badges(needs, reasons), shown])

    def _badges(self, needs: list[str], reasons: list[str]) -> list[nodes.Node]:
        need, skip = ("需要 ", "不运行：") if is_chinese(self.config) else ("Needs ", "Not run: ")
        labels = [need + name for name in needs] + [skip + reason for reason in reasons]
        badges = [nodes.inline(label, label, classes=["example-need"]) for label in labels]
        return [nodes.paragraph("", "", *badges, classes=["example-needs"])] if badges else []

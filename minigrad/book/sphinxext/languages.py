"""What joins the book's two languages: the switch between them."""

from typing import Any

from docutils import nodes
from sphinx.application import Sphinx

from minigrad.book import sources
from minigrad.doctools.sphinxext.links import is_chinese


def _offer_switch(
    app: Sphinx, page: str, template: str, context: dict[str, Any], tree: nodes.document | None
) -> None:
    other = "en" if is_chinese(app.config) else "zh"
    if other in map(str.strip, app.config.minigrad_languages.split(",")):
        context["other_language"] = other


def setup(app: Sphinx) -> None:
    """``minigrad_languages`` names the languages that the site has, with commas between them."""
    app.add_config_value("minigrad_languages", ",".join(sources.LANGUAGES), "html")
    app.connect("html-page-context", _offer_switch)

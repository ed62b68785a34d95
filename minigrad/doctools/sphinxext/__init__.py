"""The Sphinx extension. Add ``minigrad.doctools.sphinxext`` to ``extensions`` in any conf.py.

It brings COPY-FROM, the ``docstrings``, ``api``, ``api-names``, ``source`` and ``plot`` directives,
the ``api``, ``api-type`` and ``chapter`` roles, badges for what an example needs, and Chinese line
breaks, quotes and search.
"""

import zlib
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.config import Config

from minigrad.doctools.sphinxext import (
    api_entries,
    api_names,
    api_types,
    chinese,
    examples,
    links,
    plots,
)

_HERE = Path(__file__).parent


def _add_static_files(app: Sphinx, config: Config) -> None:
    config.html_static_path = [*config.html_static_path, str(_HERE / "static")]


def setup(app: Sphinx) -> dict[str, Any]:
    """Register everything with Sphinx."""
    # What an entry says of its devices when its docstring is silent. Empty leaves the line out.
    app.add_config_value("minigrad_devices", "", "env")
    app.add_config_value("minigrad_draw_figures", True, "")
    app.add_directive("docstrings", api_entries.Docstrings)
    app.add_directive("api", api_entries.Entry)
    app.add_directive("api-names", api_names.Names)
    app.add_directive("source", links.Source)
    app.add_directive("plot", plots.Plot)
    app.add_role("api", links.ApiRole())
    app.add_role("api-type", api_types.TypeRole())
    app.add_role("chapter", links.ChapterRole())
    for transform in (examples.CopyFrom, plots.PlacePictures, examples.Badges):
        app.add_transform(transform)
    app.add_transform(chinese.JoinLines)
    app.add_transform(chinese.HoldPunctuation)
    app.add_post_transform(api_names.ListNames)
    app.add_search_language(chinese.SearchChinese)
    app.add_css_file("minigrad.css")
    app.connect("config-inited", _add_static_files)
    app.connect("config-inited", chinese.leave_quotes_alone)
    app.connect("env-before-read-docs", examples.new_resolver)
    app.connect("env-purge-doc", plots.forget)
    app.connect("env-merge-info", plots.merge)
    app.connect("build-finished", plots.draw)
    # Pages that another version of these tools has read must be read again.
    sources = [*sorted(_HERE.glob("*.py")), *sorted(_HERE.parent.glob("api/*.py"))]
    version = zlib.crc32(b"".join(file.read_bytes() for file in sources))
    return {"env_version": version, "parallel_read_safe": True, "parallel_write_safe": True}

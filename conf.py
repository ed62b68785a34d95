"""The settings of the book, for both languages and for both ways to build it.

    sphinx-build -c . -t zh book/zh OUT
    jupyter-book build book/zh

``minigrad book`` runs the first for each language.
"""

from pathlib import Path

BOOK = Path(__file__).resolve().parent / "book"

SETTINGS = {
    "project": "minigrad",
    "html_title": "minigrad",
    "html_static_path": [str(BOOK / "_static")],
    "html_css_files": ["book.css"],
    "html_favicon": str(BOOK / "_static" / "icon.svg"),
    # A page's source would be of no use to a reader: its examples are pulled in from elsewhere.
    "html_copy_source": False,
    "html_use_index": False,
    "html_theme_options": {
        "article_header_end": [
            "notebook-download.html",
            "language-switch.html",
            "article-header-buttons.html",
        ],
        "footer_content_items": ["author.html"],
        "home_page_in_toc": True,
        "navbar_persistent": [],
        "show_toc_level": 2,
        "use_download_button": False,
        "use_fullscreen_button": False,
    },
    "html_context": {"default_mode": "auto"},
    "templates_path": [str(BOOK / "_templates")],
    "mathjax_path": "mathjax/tex-chtml.js",  # served with the book, not from a CDN
    "myst_enable_extensions": {"colon_fence", "deflist", "dollarmath", "fieldlist"},
    "myst_heading_anchors": 3,
    "nb_execution_mode": "off",  # `minigrad doctest` runs the examples
    "default_role": "code",
    "copybutton_exclude": ".linenos, .gp, .go, .gt, .gr",  # copy the code, not prompts or output
    "minigrad_devices": "cpu, gpu, sim",
}


def apply_settings(app, config):
    for name, value in SETTINGS.items():
        config[name] = value


def drop_thebe(app):
    """Jupyter Book always loads an extension whose scripts run examples on a public service."""
    for listener in [each for group in app.events.listeners.values() for each in group]:
        if getattr(listener.handler, "__module__", None) == "sphinx_thebe":
            app.disconnect(listener.id)
    app.registry.css_files[:] = [css for css in app.registry.css_files if "thebe" not in css[0]]


def setup(app):
    """Sphinx calls this. Jupyter Book ignores conf.py, so _config.yml names it as an extension."""
    app.setup_extension("minigrad.book.sphinxext")
    app.setup_extension("sphinx-mathjax-offline")
    app.connect("config-inited", apply_settings, priority=1)
    drop_thebe(app)
    return {"parallel_read_safe": True, "parallel_write_safe": True}


if "tags" in globals():  # under sphinx-build, start from the settings that Jupyter Book would use
    from jupyter_book.config import get_final_config

    _language = "zh" if "zh" in globals()["tags"] else "en"
    _settings, _ = get_final_config(
        user_yaml=BOOK / _language / "_config.yml", cli_config={"latex_individualpages": False}
    )
    _settings["extensions"].remove("conf")
    globals().update(_settings)

"""Turn the book's sources into a web site."""

import os
import posixpath
import subprocess
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from minigrad._files import replace_file
from minigrad.book import notebooks, sources, wheel
from minigrad.book.live import runtime
from minigrad.doctools.cache import cache_dir, figure_cache, short_digest
from minigrad.doctools.parse.blocks import DocError
from minigrad.doctools.run import figures

_MARK = b'<meta name="generator" content="minigrad book">'


def default_site(page: str | None = None) -> Path:
    """Where the book, or one page of it, is built in order to be served."""
    return cache_dir() / "sites" / short_digest(sources.root_dir(), page)


@dataclass(frozen=True)
class Edition:
    """One language of the book, built into ``site/language``. ``page`` limits it to one page.

    ``route`` says where its examples run, and ``address`` where the site will be published.
    """

    language: str
    site: Path
    page: str | None = None
    route: Literal["browser", "kernel"] = "browser"
    address: str | None = None

    @property
    def output(self) -> Path:
        """The folder of HTML."""
        return self.site / self.language

    @property
    def doctrees(self) -> Path:
        """What Sphinx remembers of the last build, which lets it skip unchanged pages."""
        return (
            cache_dir()
            / "doctrees"
            / short_digest(sources.root_dir(), self.output.resolve(), self.page)
        )

    def build_pages(self) -> str:
        """Write the pages, without their pictures. Return Sphinx's warnings, or raise DocError."""
        command = [sys.executable, "-m", "sphinx", "-q", "--no-color", "-t", self.language]
        command += ["-c", str(sources.root_dir()), "-d", str(self.doctrees)]
        command += ["-D", "minigrad_draw_figures=0", "-D", f"minigrad_live={self.route}"]
        if self.page:  # the other pages are missing on purpose, so links to them are no fault
            parent = posixpath.join(posixpath.dirname(self.page), "index.md")
            command += ["-D", f"include_patterns=index.md,{parent},{self.page}"]
            command += ["-D", "suppress_warnings=etoc,toc,ref,myst.xref_missing,myst.domains"]
        done = subprocess.run(
            [*command, str(sources.book_dir() / self.language), str(self.output)],
            env=os.environ | {"PYTHONIOENCODING": "utf-8"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        said = done.stderr.decode("utf-8", "replace").strip()
        if said:  # Sphinx would not repeat a warning about a page that it remembers
            (self.doctrees / "environment.pickle").unlink(missing_ok=True)
        if done.returncode:
            raise DocError(f"Sphinx could not build the book ({self.language}):\n{said}")
        return "\n".join(filter(None, [said, *self._write_notebooks()]))

    def _write_notebooks(self) -> Iterator[str]:
        """Put each chapter's notebook beside its page, and yield what goes wrong."""
        source = sources.book_dir() / self.language
        for page in notebooks.pages_of(source):
            name = page.relative_to(source)
            if (self.output / name).with_suffix(".html").exists():
                try:
                    notebook = notebooks.notebook_of(page, source, self.address)
                    replace_file((self.output / name).with_suffix(".ipynb"), notebook)
                except DocError as error:
                    yield f"{self.language}/{name.as_posix()}: cannot make its notebook: {error}"

    def drawings(self) -> list[figures.Drawing]:
        """What the pages that were just built need drawn."""
        return figures.load(self.doctrees / figures.LIST)


def prepare(site: Path) -> None:
    """Start a site with its index page and minigrad's wheel. Nobody else's files are replaced."""
    index = site / "index.html"
    is_ours = index.is_file() and _MARK in index.read_bytes()
    for name in ("index.html", *sources.LANGUAGES):
        if (site / name).exists() and not is_ours:
            raise DocError(f"{site / name} is not from an earlier build; choose an empty folder")
    site.mkdir(parents=True, exist_ok=True)
    index.write_bytes((sources.book_dir() / "_templates" / "choose-language.html").read_bytes())
    (site / ".nojekyll").touch()  # or GitHub Pages hides the folders that start with _
    wheel.write_wheel(site, sources.root_dir())


def add_runtime(site: Path) -> list[str]:
    """Let the site's examples run in a browser. Return a warning if they cannot."""
    try:
        runtime.install(site, cache_dir() / "runtime")
    except DocError as error:
        return [str(error)]
    return []


def build(editions: Iterable[Edition]) -> list[str]:
    """Build the pages and draw their pictures. Return every warning."""
    editions = list(editions)
    with ThreadPoolExecutor() as pool:
        warnings = [said for said in pool.map(Edition.build_pages, editions) if said]
    for edition in editions:  # in turn, so that the second finds the first one's pictures
        failures = figures.deliver_all(edition.drawings(), figure_cache(), edition.output)
        warnings += [f"{edition.language}/{page}: {text}" for page, text in failures.items()]
    return warnings

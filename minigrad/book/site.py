"""Turn the book's sources into a web site."""

import os
import re
import subprocess
import sys
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from minigrad._files import cache_dir, replace_file
from minigrad._process import inherited_path
from minigrad._threads import map_in_threads
from minigrad.book import notebooks, sources, wheel
from minigrad.book.live import runtime
from minigrad.doctools.cache import figure_cache, short_digest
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
    ``languages`` are those to which its pages may link.
    """

    language: str
    site: Path
    page: str | None = None
    route: Literal["browser", "kernel"] = "browser"
    address: str | None = None
    languages: tuple[str, ...] = sources.LANGUAGES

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
        # Sphinx must import this minigrad. -P hides the current folder, which may hold another.
        command = [sys.executable, "-P", "-m", "sphinx", "-q", "--no-color", "-t", self.language]
        command += ["-c", str(sources.root_dir()), "-d", str(self.doctrees)]
        command += ["-D", "minigrad_draw_figures=0", "-D", f"minigrad_live={self.route}"]
        command += ["-D", f"minigrad_languages={','.join(self.languages)}"]
        if self.page:  # the other pages are missing on purpose, so links to them are no fault
            pages = ["index.md", *_listing(self.language, self.page), self.page]
            command += ["-D", f"include_patterns={','.join(pages)}"]
            command += ["-D", "suppress_warnings=etoc,toc,ref,myst.xref_missing,myst.domains"]
        # Sphinx writes in place, so it is kept away from a site that the user will publish.
        built = self.doctrees / "html" if self.route == "browser" else self.output
        done = subprocess.run(
            [*command, str(sources.book_dir() / self.language), str(built)],
            env=os.environ | inherited_path() | {"PYTHONIOENCODING": "utf-8"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        said = done.stderr.decode("utf-8", "replace").strip()
        if said or done.returncode:  # Sphinx would not write, or warn about, a page it remembers
            (self.doctrees / "environment.pickle").unlink(missing_ok=True)
        if done.returncode:
            raise DocError(f"Sphinx could not build the book ({self.language}):\n{said}")
        if built != self.output:
            _copy_changes(built, self.output)
            figures.remove_others(self.drawings(), self.output)
        return "\n".join(filter(None, [said, *self._write_notebooks()]))

    def _write_notebooks(self) -> Iterator[str]:
        """Put each chapter's notebook beside its page, and yield what goes wrong.

        The download button takes the second file, and fills in the address that it sees.
        """
        addresses = {".ipynb": self.address, ".ipynb.in": self.address or notebooks.UNKNOWN_ADDRESS}
        source = sources.book_dir() / self.language
        for page in notebooks.pages_of(source):
            name = page.relative_to(source)
            if (self.output / name).with_suffix(".html").exists():
                try:
                    for suffix, address in addresses.items():
                        notebook = notebooks.notebook_of(page, source, address, alone=True)
                        replace_file((self.output / name).with_suffix(suffix), notebook)
                except DocError as error:
                    yield f"{self.language}/{name.as_posix()}: cannot make its notebook: {error}"

    def drawings(self) -> list[figures.Drawing]:
        """What the pages that were just built need drawn."""
        return figures.load(self.doctrees / figures.LIST)


def plan(site: Path, language: str | None, page: str | None, address: str | None) -> list[Edition]:
    """The editions to build, so that each language switch in ``site`` leads to a page."""
    every = [Edition(name, site, page, address=address) for name in sources.LANGUAGES]
    there = [each for each in every if language in (None, each.language) or _is_built(each)]
    languages = tuple(each.language for each in there)
    return [
        replace(each, languages=languages)
        for each in there
        # A language that was built alone is built again, to gain its switch.
        if language in (None, each.language) or not (page or _has_switch(each))
    ]


def _is_built(edition: Edition) -> bool:
    source = sources.book_dir() / edition.language
    pages = [source / edition.page] if edition.page else source.rglob("*.md")
    names = (page.relative_to(source).with_suffix(".html") for page in pages)
    return all((edition.output / name).is_file() for name in names if name.parts[0] != "_build")


def _has_switch(edition: Edition) -> bool:
    return b'id="language-switch"' in (edition.output / "index.html").read_bytes()


def _copy_changes(source: Path, target: Path) -> None:
    """Bring a folder up to date, by whole files."""
    for file in filter(Path.is_file, source.rglob("*")):
        copy, data = target / file.relative_to(source), file.read_bytes()
        if not (copy.is_file() and copy.read_bytes() == data):
            copy.parent.mkdir(parents=True, exist_ok=True)
            replace_file(copy, data)


def prepare(site: Path, languages: Collection[str] = sources.LANGUAGES) -> None:
    """Start a site with its index page and minigrad's wheel. Nobody else's files are replaced.

    The index page offers ``languages``, and any other that an earlier build left there.
    """
    index = site / "index.html"
    is_ours = index.is_file() and _MARK in index.read_bytes()
    for name in ("index.html", *sources.LANGUAGES):
        if (site / name).exists() and not is_ours:
            raise DocError(f"{site / name} is not from an earlier build; choose an empty folder")
    site.mkdir(parents=True, exist_ok=True)
    text = (sources.book_dir() / "_templates" / "choose-language.html").read_text("utf-8")
    for name in sources.LANGUAGES:
        if name not in languages and not (site / name / "index.html").is_file():
            text = re.sub(rf'(?s)<a\s[^>]*hreflang="{name}".*?</a>', "", text)
    replace_file(index, text.encode())
    (site / ".nojekyll").touch()  # or GitHub Pages hides the folders that start with _
    wheel.write_wheel(site, sources.root_dir())


def add_runtime(site: Path, source: str | None = None) -> list[str]:
    """Let the site's examples run in a browser. Return a warning if they cannot."""
    try:
        runtime.install(site, cache_dir() / "runtime", source)
    except DocError as error:
        return [str(error)]
    return []


def build(editions: Iterable[Edition]) -> list[str]:
    """Build the pages and draw their pictures. Return every warning."""
    editions = list(editions)
    warnings = [said for said in map_in_threads(Edition.build_pages, editions) if said]
    for edition in editions:  # in turn, so that the second finds the first one's pictures
        failures = figures.deliver_all(edition.drawings(), figure_cache(), edition.output)
        warnings += [f"{edition.language}/{page}: {text}" for page, text in failures.items()]
    return warnings


def _listing(language: str, page: str) -> list[str]:
    """The pages under which the contents put ``page``. Sphinx warns of a page under none."""
    from sphinx_external_toc.parsing import parse_toc_yaml

    contents = parse_toc_yaml(sources.book_dir() / language / "_toc.yml")
    name = page.removesuffix(".md")
    return [f"{parent}.md" for parent in contents if name in contents[parent].child_files()]

"""Which English text a Chinese page or entry translates, kept as a digest beside the page.

Each page has a file of its own, so two people who translate two pages never edit the same one.
Examples are left out of the digest: they are copied, and cannot go stale.
"""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from minigrad._files import TextFileError, read_text, replace_file
from minigrad.doctools.api.names import Public
from minigrad.doctools.lint.pages import Page
from minigrad.doctools.parse.blocks import Block, Copy

FOLDER = "_stamps"
PAGE = "page"  # the key of the page's own prose, beside the names of its entries


def of_page(page: Page, examples: Iterable[Block | Copy]) -> str:
    """The digest of an English page."""
    left_out = {line for item in examples if isinstance(item, Block) for line in item.lines}
    left_out |= {listing.place.line for listing in page.listings}
    lines = enumerate(page.text.split("\n"), 1)
    return _digest(" ".join(line for number, line in lines if number not in left_out))


def of_entry(public: Public) -> str:
    """The digest of a docstring."""
    prose = [section for section in public.sections if section.kind != "Examples"]
    return _digest(" ".join(f"{each.kind} {each.type} {each.text}" for each in prose))


def load(book: Path, page_name: str) -> dict[str, str]:
    """Read a page's stamps. A lost or damaged file only makes the page count as unstamped."""
    try:
        rows = [line.split() for line in read_text(_path(book, page_name)).split("\n")]
    except TextFileError:
        return {}
    return {row[1]: row[0] for row in rows if len(row) == 2}


def save(book: Path, page_name: str, stamps: Mapping[str, str]) -> None:
    """Write a page's stamps."""
    path = _path(book, page_name)
    path.parent.mkdir(parents=True, exist_ok=True)
    replace_file(path, "".join(f"{digest} {key}\n" for key, digest in stamps.items()).encode())


def _path(book: Path, page_name: str) -> Path:
    return (book / FOLDER / page_name).with_suffix(".txt")


def _digest(text: str) -> str:
    """Wrapping the lines anew does not change it."""
    return hashlib.sha256(" ".join(text.split()).encode()).hexdigest()[:12]

"""Where the book's sources are."""

import filecmp
from pathlib import Path

import minigrad
import minigrad_kernels

LANGUAGES = ("en", "zh")
_PACKAGE = Path(__file__).resolve().parent.parent


def root_dir() -> Path:
    """The folder of conf.py and book/: inside an installed package, or else the checkout."""
    shipped = _PACKAGE / "_book"
    return shipped if shipped.is_dir() else _PACKAGE.parent


def book_dir() -> Path:
    """The folder that holds en/ and zh/."""
    return root_dir() / "book"


def documented_paths() -> list[Path]:
    """Both packages, the READMEs and the book, as far as they are installed."""
    packages = [Path(package.__file__ or "").parent for package in (minigrad, minigrad_kernels)]
    book = [book_dir() / name for name in LANGUAGES if (book_dir() / name).is_dir()]
    return [*packages, *(sorted(root_dir().glob("README*.md")) if book else []), *book]


def other_book(folder: Path) -> Path | None:
    """The book of a source folder at or above ``folder``, unless it is this minigrad's own book."""
    for root in (folder, *folder.parents):
        if all((root / name).exists() for name in ("book/exercises", "minigrad/__init__.py")):
            return None if root == root_dir() else root / "book"
    return None


def changed_pages(book: Path) -> list[Path]:
    """The pages and exercises of another copy of the book that are new, or differ from ours."""
    pairs = ((page, book_dir() / page.relative_to(book)) for page in sorted(book.rglob("*.md")))
    return [page for page, ours in pairs if not (ours.is_file() and filecmp.cmp(page, ours, False))]


def locate(file: Path) -> tuple[str, str] | None:
    """A page's language and its path within that language's folder, if it is a page of the book.

    It may lie in a source folder, and not in the copy of the book that was installed from there.
    """
    path = file.resolve()
    book = book_dir()
    if not path.is_relative_to(book):
        book = other_book(path.parent) or book
    if not path.is_file() or not any(path.is_relative_to(book / name) for name in LANGUAGES):
        return None
    language, _, page = path.relative_to(book).as_posix().partition("/")
    return language, page

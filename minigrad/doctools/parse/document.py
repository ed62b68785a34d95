"""Find the examples of a file, whatever its format."""

from pathlib import Path

from minigrad._files import TextFileError, read_text
from minigrad.doctools.parse.blocks import DocError, Document, Place, Problem, Scope
from minigrad.doctools.parse.finder import Finder, numbered
from minigrad.doctools.parse.markdown import read_markdown
from minigrad.doctools.parse.notebook import read_notebook
from minigrad.doctools.parse.python import read_python
from minigrad.doctools.parse.rst import read_rst

SUFFIXES = (".md", ".markdown", ".myst", ".rst", ".ipynb", ".py")
SIZE_LIMIT = 64 * 2**20  # a notebook carries its pictures


def read_document(path: Path, encoding: str | None = None) -> Document:
    """Read a file. Whatever is wrong with it is among the document's problems, never raised."""
    try:
        return parse_document(read_text(path, SIZE_LIMIT, encoding), path)
    except TextFileError as error:
        problem = Problem(Place(path, error.line), f"this file {error.reason}")
        return Document(path, problems=[problem])


def parse_document(text: str, path: Path) -> Document:
    """Read text in the format that the suffix of ``path`` names."""
    document, suffix = Document(path), path.suffix.lower()
    try:
        if suffix == ".py":
            read_python(document, numbered(text))
        elif suffix == ".ipynb":
            read_notebook(document, text)
        else:
            _read_page(document, text, is_rst=suffix == ".rst")
    except DocError as error:
        document.problems.append(Problem(error.place or Place(path, 1), str(error)))
    except RecursionError:
        document.problems.append(Problem(Place(path, 1), "this file is nested too deeply to read"))
    for scope in document.scopes:
        document.problems += _duplicate_labels(scope)
    return document


def _read_page(document: Document, text: str, is_rst: bool) -> None:
    finder = Finder(document.path, problems=document.problems, unread=document.unread)
    lines = numbered(text)
    if is_rst:
        read_rst(finder, lines)
        finder.check_prompts(lines, "put it under '.. code-block:: pycon'")
    else:
        read_markdown(finder, lines)
    document.scopes.append(Scope("", finder.items))


def _duplicate_labels(scope: Scope) -> list[Problem]:
    first: dict[str, Place] = {}
    problems = []
    for item in scope.items:
        if item.name in first:
            message = f"duplicate label {item.name!r}, first used at {first[item.name]}; rename one"
            problems.append(Problem(item.place, message))
        elif item.name:
            first[item.name] = item.place
    return problems

"""Jupyter notebooks: code cells, and the examples in text cells."""

import bisect
import json
import json.decoder
import json.scanner
import re
from dataclasses import replace
from typing import Any

from minigrad.doctools.parse.blocks import DocError, Document, Place, Scope
from minigrad.doctools.parse.finder import Finder, Line, numbered
from minigrad.doctools.parse.markdown import read_markdown


class _Located(str):
    """A JSON string that remembers its line."""

    line: int


def read_notebook(document: Document, text: str) -> None:
    """Add the notebook to the document as one page."""
    scope = Scope("")
    page = Finder(document.path, 0, scope.items, document.problems, unread=document.unread)
    try:
        notebook = _load(text)
        language = notebook.get("metadata", {}).get("kernelspec", {}).get("language", "python")
        for index, cell in enumerate(notebook["cells"], start=1):
            finder = replace(page, cell=index, claimed=set())
            lines, metadata = _source_lines(cell["source"]), cell.get("metadata", {})
            if cell["cell_type"] == "markdown":
                read_markdown(finder, lines)
            elif cell["cell_type"] == "code":
                options = {"tags": " ".join(metadata.get("tags", []))}
                options |= {"name": str(metadata["name"])} if "name" in metadata else {}
                finder.code(lines, language, options, is_cell=True)
    except json.JSONDecodeError as error:
        place = Place(document.path, error.lineno)
        raise DocError(f"this notebook is not valid JSON: {error.msg}", place) from None
    except (AttributeError, KeyError, TypeError):
        raise DocError("this is not a notebook of format 4; save it again from Jupyter") from None
    document.scopes.append(scope)


def _load(text: str) -> Any:
    line_starts = [0, *(found.end() for found in re.finditer(r"\r\n|\r|\n", text))]

    def parse_string(source: str, start: int, strict: bool) -> tuple[str, int]:
        value, end = json.decoder.scanstring(source, start, strict)  # type: ignore[attr-defined]
        located = _Located(value)
        located.line = bisect.bisect_right(line_starts, start)
        return located, end

    # Only the scanner written in Python lets its string parser be replaced.
    decoder: Any = json.JSONDecoder()
    decoder.parse_string = parse_string
    decoder.scan_once = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
    return decoder.decode(text)


def _source_lines(source: _Located | list[_Located]) -> list[Line]:
    """A cell's source is one string or a list of pieces, usually one piece for each line."""
    pieces = [source] if isinstance(source, str) else source
    numbers, at_line_start = [], True
    for piece in filter(None, pieces):
        numbers += [piece.line] * (at_line_start + piece[:-1].count("\n"))
        at_line_start = piece.endswith("\n")
    return numbered("".join(pieces), numbers)

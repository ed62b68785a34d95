"""Python files: every docstring is read from the source, once, without importing anything."""

import ast
import fnmatch
import inspect
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace

from minigrad.doctools.parse.blocks import Block, DocError, Document, Markup, Scope
from minigrad.doctools.parse.finder import Finder, Line, numbered
from minigrad.doctools.parse.markers import Markers
from minigrad.doctools.parse.rst import read_rst

_MARK = "\U0010fffd"  # a private-use character


def read_python(document: Document, lines: Sequence[Line]) -> None:
    """Add a scope to the document for each docstring."""
    whole = Finder(document.path, unread=document.unread)
    with warnings.catch_warnings(action="ignore"):  # a bad escape is the compiler's to report
        try:
            tree = ast.parse("\n".join(line.text for line in lines))
        except SyntaxError as error:
            place = whole.place(error.lineno or 1)
            raise DocError(f"this is not valid Python: {error.msg}", place) from None
        skipped = list(_skipped_owners(tree, whole))
        for owner, node in _docstrings(tree, ""):
            finder = replace(whole, items=[], markers=Markers())
            if any(fnmatch.fnmatchcase(owner or ".", pattern) for pattern in skipped):
                finder.markers.rest = Markup(skip="listed in __doctest_skip__")
            scope = read_docstring(finder, _true_lines(node, lines), owner)
            document.scopes.append(scope)
    whole.check_prompts(lines, "put it in a docstring, bare or under '.. code-block:: pycon'")
    document.problems += whole.problems


def read_docstring(finder: Finder, lines: Sequence[Line], owner: str) -> Scope:
    """Read one docstring. Its bare prompts make one example, whatever prose lies between them."""
    text = inspect.cleandoc("\n".join(line.text for line in lines))
    # The first line follows the quotes, so it counts as indented like the rest.
    margins = (
        line.text.removesuffix(line.text.lstrip()) for line in lines[1:] if line.text.strip()
    )
    first = Line(lines[0].number, min(margins, key=len, default="") + lines[0].text.lstrip())
    bare = read_rst(finder, [first, *lines[1:]])
    found = {i: item for i, item in enumerate(finder.items) if isinstance(item, Block)}
    bare = {index for index in bare if found[index].markup == Markup()}
    parts = [found[index] for index in sorted(bare)]
    items = [item for index, item in enumerate(finder.items) if index not in bare]
    if parts:
        numbers = [number for part in parts for number in (*part.lines, part.lines[-1] + 1)]
        joined = "\n\n".join(part.text for part in parts)
        whole = replace(parts[0], text=joined, lines=tuple(numbers[:-1]), kind="bare")
        items.insert(min(bare), whole)
    headings = (line.number for line in lines if re.search(r"Examples?:", line.text))
    return Scope(owner, items, text, next(headings, None))


def _skipped_owners(tree: ast.Module, finder: Finder) -> Iterator[str]:
    """Yield the patterns in pytest-doctestplus's list of the docstrings to leave out."""
    for node in tree.body:
        match node:
            case ast.Assign([ast.Name("__doctest_skip__")], ast.List(names) | ast.Tuple(names)):
                yield from (str(each.value) for each in names if isinstance(each, ast.Constant))
            case ast.Assign([ast.Name("__doctest_skip__" | "__doctest_requires__" as name)]):
                finder.unsupported(node.lineno, f"this {name}")


def _docstrings(node: ast.AST, owner: str) -> Iterator[tuple[str, ast.Constant]]:
    """Yield each string that stands as a statement, which includes attributes' docstrings."""
    for child in ast.iter_child_nodes(node):
        match child:
            case ast.Expr(value=ast.Constant(value=str()) as literal):
                yield owner, literal
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                yield from _docstrings(child, f"{owner}.{child.name}".lstrip("."))
            case ast.stmt() | ast.excepthandler() | ast.match_case():
                yield from _docstrings(child, owner)


def _true_lines(node: ast.Constant, source: Sequence[Line]) -> list[Line]:
    """Number a string's lines as in the file, though escapes add some lines and join others."""
    written = [line.text.encode() for line in source[node.lineno - 1 : node.end_lineno]]
    written[-1] = written[-1][: node.end_col_offset]  # columns count bytes
    written[0] = written[0][node.col_offset :]
    try:  # mark the start of each written line, and see where the marks end up
        marked = ast.literal_eval(f"\n{_MARK}".join(line.decode() for line in written))
    except SyntaxError:  # several literals side by side
        marked = node.value
    lines, number = [], node.lineno
    for _, text in numbered(marked):
        leading = len(text) - len(text.lstrip(_MARK))
        lines.append(Line(number + leading, text.replace(_MARK, "")))
        number += text.count(_MARK)
    return lines

"""Quote source code by module and name, so that a page follows the code wherever it moves."""

import ast
import functools
import importlib.util
import textwrap
import tokenize
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from minigrad.doctools.parse.prompts import first_line

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class QuoteError(Exception):
    """The code to quote was not found."""


@dataclass(frozen=True)
class Quote:
    """Some code, and the file that it came from."""

    code: str
    path: Path
    label: str  # the file's path from the top of its package


def quote(reference: str, options: Mapping[str, str]) -> Quote:
    """Quote ``module`` or ``module:name,Class.method``, leaving docstrings out.

    ``options`` may narrow the code with ``start-at``, ``end-at`` and ``end-before``.
    """
    module, _, names = reference.replace(" ", "").partition(":")
    path = _module_path(module)
    lines, tree = parse_file(path)
    hidden = _docstring_lines(tree, lines)
    spans = [_span(tree, lines, name, module) for name in names.split(",") if name]
    pieces = [
        textwrap.dedent("\n".join(lines[n - 1] for n in span if n not in hidden))
        for span in spans or [range(1, len(lines) + 1)]
    ]
    code = _narrow("\n\n\n".join(pieces).split("\n"), options, reference)
    depth = module.count(".") + (2 if path.name == "__init__.py" else 1)
    return Quote(textwrap.dedent(code).strip("\n"), path, "/".join(path.parts[-depth:]))


def parse_file(path: Path) -> tuple[list[str], ast.Module]:
    """Return a Python file's lines and its tree, parsing each version of it only once."""
    return _parse_file(path, path.stat().st_mtime_ns)


@functools.cache
def _parse_file(path: Path, _version: int) -> tuple[list[str], ast.Module]:
    with tokenize.open(path) as file:
        source = file.read()
    return source.split("\n"), ast.parse(source)


def statements(tree: ast.AST, dotted_name: str) -> list[ast.stmt]:
    """Return the statements that define or assign a name such as ``Class.method``."""
    found: list[ast.stmt] = []
    for name in dotted_name.split("."):
        found = [node for node in _body(tree) if name in _names_bound(node)]
        if not found:
            break
        tree = found[-1]
    return found


def _module_path(module: str) -> Path:
    try:
        spec = importlib.util.find_spec(module)
    except (ImportError, ValueError):
        spec = None
    if spec is None or not (spec.origin or "").endswith(".py"):
        raise QuoteError(f"there is no Python module {module!r}; write module:name,name")
    return Path(str(spec.origin))


def _body(scope: ast.AST) -> Iterator[ast.stmt]:
    """The statements of one scope, with those under ``if``, ``try`` and the like."""
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, ast.stmt):
            yield node
        if not isinstance(node, Definition | ast.expr):
            yield from _body(node)


def _names_bound(node: ast.stmt) -> list[str]:
    if isinstance(node, Definition):
        return [node.name]
    if isinstance(node, ast.Assign | ast.AnnAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        unpacked = [part for target in targets for part in getattr(target, "elts", [target])]
        return [part.id for part in unpacked if isinstance(part, ast.Name)]
    return []


def _span(tree: ast.Module, lines: Sequence[str], name: str, module: str) -> range:
    """The numbers of the lines that define a name, with the comment right above them."""
    found = [node for node in statements(tree, name) if not _is_stub(node)]
    if not found:
        raise QuoteError(f"{module} does not define {name!r}; name the module that defines it")
    start = first_line(found[0])
    while start > 1 and lines[start - 2].lstrip().startswith("#"):
        start -= 1
    return range(start, (found[0].end_lineno or start) + 1)


def _is_stub(node: ast.stmt) -> bool:
    """Whether a statement is only there for the type checker."""
    return any(ast.unparse(d).endswith("overload") for d in getattr(node, "decorator_list", []))


def _docstring_lines(tree: ast.Module, lines: Sequence[str]) -> set[int]:
    """Each docstring and the blank line after it, unless it is all that its owner holds."""
    hidden: set[int] = set()
    for node in ast.walk(tree):
        if isinstance(node, Definition | ast.Module) and ast.get_docstring(node) and node.body[1:]:
            end = node.body[0].end_lineno or 0
            blank_follows = end < len(lines) and not lines[end].strip()
            hidden.update(range(node.body[0].lineno, end + 1 + blank_follows))
    return hidden


def _narrow(lines: list[str], options: Mapping[str, str], reference: str) -> str:
    def index(option: str) -> int:
        for number, line in enumerate(lines):
            if options[option] in line:
                return number
        raise QuoteError(f"no line of {reference} holds the {option} text {options[option]!r}")

    if "start-at" in options:
        lines = lines[index("start-at") :]
    if "end-at" in options:
        lines = lines[: index("end-at") + 1]
    if "end-before" in options:
        lines = lines[: index("end-before")]
    return "\n".join(lines)

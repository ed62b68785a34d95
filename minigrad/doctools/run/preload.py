"""Which of a page's imports can be done ahead, once for all the pages that have the same ones.

The answer depends on that page alone, so no page ever finds a module that another one loaded.
"""

import ast
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path

from minigrad.doctools.parse.prompts import syntax_tree
from minigrad.doctools.run.collect import Session

_LOADED = ("numpy", "minigrad")  # by every worker
# Code that may decide what a later import does.
_SETS_THE_STAGE = re.compile(
    r"environ|putenv|chdir|importlib|install_as|\bsys\.(?:path|modules|argv|meta_path)"
    r"|\bsite\b|\bwarnings\b|\bmock\b|\bsetup\(|\.py\b|get_ipython"
)


@dataclass(frozen=True, order=True)
class Import:
    """One import, with all that it depends on."""

    module: str
    names: tuple[str, ...] = ()
    path: tuple[Path, ...] = ()  # where a module that is not installed is found
    among: tuple[Path, ...] = ()  # if it is copied with the page, the files that are


def imports_ahead(session: Session) -> tuple[Import, ...]:
    """Return the packages that a session imports, and then the parts of them that it names."""
    packages: list[Import] = []
    parts: list[Import] = []
    beside = {each.stem for each in session.neighbours if each.parent == session.path.parent}
    for module, names, is_leading in _imports(session):
        top = module.partition(".")[0]
        if top in sys.stdlib_module_names:
            continue
        path = () if top in _LOADED else _own_path(top, session.import_from)
        among = session.neighbours if path and top in beside else ()
        if among and not is_leading:  # it may read what the page has written
            break
        if top not in _LOADED:
            packages.append(Import(top, (), path, among))
        if module != top or names:
            (packages if path else parts).append(Import(module, names, path, among))
    return tuple(dict.fromkeys(packages + parts))


def _own_path(name: str, folders: tuple[Path, ...]) -> tuple[Path, ...]:
    """Return the folders from the one that holds this module on, or none if it is installed."""
    for index, folder in enumerate(folders):
        spec = PathFinder.find_spec(name, [str(folder)])
        if spec and (spec.origin or not _is_installed(name)):  # a mere folder gives way
            return folders[index:]
    return ()


def _is_installed(name: str) -> bool:
    spec = PathFinder.find_spec(name)
    return bool(spec and spec.origin)


def _imports(session: Session) -> Iterator[tuple[str, tuple[str, ...], bool]]:
    """Yield each module, the names taken from it, and whether only imports come before it."""
    is_leading = True
    for source in _sources(session):
        if not (tree := syntax_tree(source)):
            return
        for node in tree.body:
            if isinstance(node, ast.Import):
                yield from ((alias.name, (), is_leading) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module, tuple(alias.name for alias in node.names), is_leading
            elif _SETS_THE_STAGE.search(ast.unparse(node)):
                return
            elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
                is_leading = False


def _sources(session: Session) -> Iterator[str]:
    yield session.setup
    if session.module and (session.path.parent / "__init__.py").exists():
        yield f"import {session.module}"
    elif session.module:  # a script, which each example runs anew
        yield session.path.read_bytes().decode("utf-8-sig", "replace")
    for statement, block in session.steps:
        options = statement.options
        if options.skip or options.skip_if or set(options.needs) - {"numba", "matplotlib"}:
            continue
        if block.is_cell and re.search(r"(?m)^\s*[%!]|get_ipython", statement.source):
            yield "import IPython.core.interactiveshell"
        yield re.sub(r"(?m)^(?:%matplotlib|%config|[!%]pip) .*", "", statement.source)

"""Imports point one way, as the map in CONTRIBUTING.md has it, and form no circle."""

import ast
import functools
import graphlib
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGES = {"minigrad": ROOT / "minigrad", "minigrad_kernels": ROOT / "kernels/minigrad_kernels"}
CORE = [f"minigrad.autograd.{name}" for name in ("graph", "op", "walk")]

FILES = {
    ".".join([package, *path.relative_to(folder).with_suffix("").parts]).removesuffix(
        ".__init__"
    ): path
    for package, folder in PACKAGES.items()
    for path in folder.rglob("*.py")
}


@functools.cache
def read_map():
    """Give the row of each file and folder. Braces list several, as in a shell."""
    text = (ROOT / "CONTRIBUTING.md").read_text("utf-8").partition("## The map")[2]
    cells = re.findall(r"^\| (`.*?) \|", text.partition("\n## ")[0], re.MULTILINE)
    rows = {}
    for row, cell in enumerate(cells):
        for start, names, end in re.findall(r"`([^`{]+)(?:\{(.*?)\})?([^`]*)`", cell):
            for name in names.split(","):
                path = start + name + end
                rows[ROOT / ("" if path.startswith("kernels/") else "minigrad") / path] = row
    return rows


def place_of(module):
    """Find the file itself on the map, or else the nearest folder around it."""
    path = FILES[module]
    return next((place for place in (path, *path.parents) if place in read_map()), None)


def statements(node, for_types):
    yield node
    is_for_types = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
    children = node.orelse if is_for_types and not for_types else ast.iter_child_nodes(node)
    for child in children:
        yield from statements(child, for_types)


@functools.cache
def imported(module, for_types=False):
    """Name our modules that one imports when it runs, inside functions too."""
    found = set()
    for node in statements(ast.parse(FILES[module].read_text("utf-8")), for_types):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
            found |= {name if name in FILES else node.module for name in names}
    return found & FILES.keys() - {module}


def upward(modules, for_types=False):
    return [
        f"{module} imports {other}"
        for module in modules
        for other in imported(module, for_types)
        if read_map()[place_of(other)] > read_map()[place_of(module)]
    ]


def test_the_map_has_every_file_and_nothing_else():
    assert [module for module in FILES if place_of(module) is None] == []
    assert {place_of(module) for module in FILES} == read_map().keys()


def test_nothing_imports_from_a_later_row():
    assert upward(FILES) == []


def test_the_core_is_a_row_of_its_own_and_names_nothing_later_even_for_types():
    row = read_map()[place_of(CORE[0])]
    assert sorted(module for module in FILES if read_map()[place_of(module)] == row) == CORE
    assert upward(CORE, for_types=True) == []


def test_there_is_no_circle():
    graphlib.TopologicalSorter({module: imported(module) for module in FILES}).prepare()

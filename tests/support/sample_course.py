"""A copy of the small course in course/, to plant faults in."""

import sys
from pathlib import Path

import pytest

from minigrad.doctools.api.names import public_api
from tests.support.copies import writable_copy

COURSE = Path(__file__).with_name("course")
OPTIONS = ["--package", "geometry", "--en", "en", "--zh", "zh"]


@pytest.fixture
def course(tmp_path, monkeypatch):
    """Work in a fresh copy, whose package has not been imported."""
    folder = writable_copy(COURSE, tmp_path / "几何 course")
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("MINIGRAD_CACHE", str(tmp_path / "cache"))
    yield folder
    forget_package()


def forget_package():
    """Let the next import see the package as it is now."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "geometry"]:
        del sys.modules[name]
    public_api.cache_clear()


def edit(name, old, new):
    """Replace the first occurrence of some text in a file of the course."""
    text = Path(name).read_text("utf-8")
    assert old in text
    Path(name).write_bytes(text.replace(old, new, 1).encode())
    forget_package()


def place(name, needle):
    """Return ``file:line`` for the first line that holds the needle."""
    text = Path(name).read_text("utf-8")
    line = text.count("\n", 0, text.index(needle)) + 1
    return f"{Path(name)}:{line}"


def shorten_docstrings():
    """Leave the types and defaults of parameters, inputs and results to the signatures."""
    file = "geometry/__init__.py"
    for old, new in [
        ("radius (float):", "radius:"),
        (" (int | None, optional): How far to round. Default: None.", ": How far to round."),
        ("floor (float, optional): The least result. Default: 1e-8.", "floor: The least result."),
        ("factor (float, optional): By how much. Default: 2.0.", "factor: By how much."),
        ("float: The area.", "The area."),
        ("x (float): A length.", "x: A length."),
        ("float: Twice that.", "Twice that."),
    ]:
        edit(file, old, new)

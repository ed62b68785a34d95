"""Every released name is still there, and takes every call that it took."""

import importlib
import importlib.util
import io
import subprocess
import sys

import pytest

from tests.released.make_fixtures import MODULES
from tests.released.surface import describe, find, record, serves
from tests.support.needs import require

NAMES = record("names.json")
BASES = {key.split()[0]: NAMES.pop(key).split() for key in list(NAMES) if key.endswith(" is a")}
NUMBA_ONLY = "minigrad_kernels.cpu.scalars.rational_tanh"


def losses(names):
    for name, then in names.items():
        try:
            now = describe(name)
        except (AttributeError, ImportError):
            now = None
        if now is None or not serves(now, then):
            yield f"{name} was {then}, and is {now or 'gone'}"


def test_every_name_serves_its_old_uses():
    assert list(losses({name: NAMES[name] for name in NAMES if name != NUMBA_ONLY})) == []


@pytest.mark.numba
def test_the_kernel_that_a_chapter_imports_is_still_there():
    assert list(losses({NUMBA_ONLY: NAMES[NUMBA_ONLY]})) == []


def test_a_class_keeps_its_bases_and_what_it_inherits():
    for cls, bases in BASES.items():
        for base in bases:
            assert issubclass(find(cls), find(base)), (cls, base)
            members = [name for name in NAMES if name.rpartition(".")[0] == base]
            inherited = {cls + name.removeprefix(base): NAMES[name] for name in members}
            assert list(losses({k: v for k, v in inherited.items() if k not in NAMES})) == []


@pytest.mark.parametrize("path", MODULES)
def test_a_module_can_be_imported_and_exports_what_it_did(path):
    module = importlib.import_module(path)
    assert module is find(path)
    names = {name.rpartition(".")[2] for name in NAMES if name.rpartition(".")[0] == path}
    assert names - {"__version__", "create_parameter()"} <= set(module.__all__)


@pytest.mark.parametrize(
    ("then", "now", "expected"),
    [
        ("(x, a=1)", "(x, a=1, b=2, *, c=3)", True),
        ("(x, *, a=1)", "(x=0, a=1)", True),
        ("(*xs)", "(*items, a=1)", True),
        ("readable", "writable", True),
        ("writable", "readable", False),
        ("(x, a=1)", "(x)", False),
        ("(x, a=1)", "(y, a=1)", False),
        ("(x, a=1)", "(x, a=2)", False),
        ("(x, a=1)", "(x, a)", False),
        ("(x, a=1)", "(x, b=2, a=1)", False),
        ("(x, a=1)", "(x, *, a=1)", False),
        ("(x)", "(x, /)", False),
        ("(x)", "(x, *, a)", False),
        ("(*, a=1)", "(*, a=2)", False),
        ("(*xs)", "(a=1, *xs)", False),
        ("(x, **rest)", "(x)", False),
    ],
)
def test_growth_is_allowed_and_loss_is_not(then, now, expected):
    assert serves(now, then) == expected


def test_the_sphinx_extension_keeps_its_markup_and_settings(tmp_path):
    require(importlib.util.find_spec("myst_parser"), "the book extra is not installed")
    from docutils.parsers.rst import directives
    from sphinx.application import Sphinx
    from sphinx.util.docutils import docutils_namespace, is_role_registered

    conf = 'extensions = ["myst_parser", "minigrad.doctools.sphinxext"]'
    (tmp_path / "conf.py").write_text(conf, "utf-8")
    with docutils_namespace():
        out = tmp_path / "out"
        app = Sphinx(tmp_path, tmp_path, out, out, "dummy", None, None, io.StringIO())
        assert all(map(is_role_registered, ["api", "chapter"]))
        for name, count in {"docstrings": 0, "api": 1, "source": 1, "plot": 1}.items():
            assert directives._directives[name].required_arguments <= count
        options = directives._directives["source"].option_spec
        assert {"start-at", "end-at", "end-before"} <= set(options)
        assert app.config.minigrad_devices == "" and app.config.minigrad_draw_figures is True
        app.setup_extension("minigrad.book.sphinxext")  # the rest serves minigrad's own book alone
        assert is_role_registered("wheel")
    assert app.config.minigrad_live == "" and "minigrad_exercises" in app.config


def test_the_pytest_plugin_keeps_its_path_and_options(tmp_path, monkeypatch):
    (tmp_path / "page.md").write_text("```pycon\n>>> 1.0\n1.4\n```\n", "utf-8")
    (tmp_path / "conftest.py").write_text(
        "def pytest_configure(config):\n"
        "    names = ['--minigrad-rtol', '--minigrad-timeout']\n"
        "    assert [config.getoption(name) for name in names] == [1e-5, 60]\n",
        "utf-8",
    )
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    command = [sys.executable, "-m", "pytest", "-p", "minigrad.doctools.pytest_plugin"]
    command += ["--minigrad-atol", "0.5", "page.md"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=300)
    assert done.returncode == 0 and b"1 passed" in done.stdout, done.stdout + done.stderr

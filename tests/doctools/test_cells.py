"""A notebook's cells are read as IPython reads them, and a text notebook as MyST-NB does."""

import json
import shutil

import pytest

from minigrad.doctools.run import reporters
from minigrad.doctools.run.collect import collect
from minigrad.doctools.run.pool import Pool, Settings
from tests.support.documents import line_of, write

HEADER = "---\njupytext:\n  text_representation:\n    format_name: myst\n%s---\n"


@pytest.fixture(scope="module")
def pool():
    with Pool(Settings()) as pool:
        yield pool


@pytest.fixture
def report(pool, tmp_path, monkeypatch):
    def report(path):
        sessions, problems = collect([path])
        return reporters.summary(list(pool.run(sessions)), problems)

    monkeypatch.chdir(tmp_path)
    return report


def notebook(folder, *sources):
    cells = [{"cell_type": "code", "source": each.splitlines(keepends=True)} for each in sources]
    return write(folder / "lab.ipynb", json.dumps({"cells": cells}, indent=1))


def test_every_form_of_magic_runs(report, tmp_path):
    write(tmp_path / "tool.py", "FROM_TOOL = 5")
    write(tmp_path / "marks.txt", "")
    cells = [
        "word = 'hello'",
        "!echo first \\\n   second",
        "said = !echo {word}\nassert said == ['hello']",
        "def f(local):\n    said = !echo $local\n    return said\nassert f('a') == ['a']",
        "timing = %timeit -o -q -n1 -r1 word * 2\nassert timing.loops == 1",
        "%matplotlib inline\n%config InlineBackend.figure_format = 'svg'\nlen?",
        "%%capture kept\nprint('caught')",
        "assert kept.stdout == 'caught\\n'; display(kept)",
        "%run tool.py\nassert FROM_TOOL == 5 and open('marks.txt')",
        "pwd",
        "text = '''\n%not_a_magic\n'''\n%time assert 'magic' in text",
    ]
    assert report(notebook(tmp_path, *cells)) == f"{len(cells)} passed, 0 failed, 0 skipped"


def test_earlier_cells_hold_for_later_ones_in_files_and_in_compiler_flags(report, tmp_path):
    cells = [
        "from __future__ import annotations",
        "%%writefile made.py\nVALUE = 3",
        "import made\nassert made.VALUE == 3",
        "def f(x: NotYetDefined): pass",
        "%%timeit -n1 -r1\ndef g(x: NotYetDefined): pass",
    ]
    assert report(notebook(tmp_path, *cells)) == "5 passed, 0 failed, 0 skipped"
    assert not (tmp_path / "made.py").exists()


@pytest.mark.parametrize(
    "cell",
    [
        "!echo a \\\n  b \\\n  c\nx = 1\nhere",
        "!echo a \\\n  b\n%time here\nx = 1",
        "%%time\n%matplotlib inline\nhere",
        "!echo a \\\n  b\nhere = = 1",
        "x = 1\n%here",
    ],
)
def test_an_error_is_at_its_true_line(report, tmp_path, cell):
    path = notebook(tmp_path, cell)
    assert report(path).startswith(f"lab.ipynb:{line_of(path, 'here')} (cell 1): it raised")


def test_nothing_is_installed_and_the_summary_says_so(report, tmp_path):
    # The first word makes each of these harmless, should it ever be run.
    cells = [
        "!echo pip install x > ran\nk = 1",
        "said = !echo conda install x > ran",
        "%pip --version",
    ]
    check = "import os; assert k == 1 and not said and not os.path.exists('ran')"
    assert report(notebook(tmp_path, *cells, check)).split("\n") == [
        "3 skipped: a command that installs packages is left out",
        "1 passed, 0 failed, 3 skipped",
    ]


def test_a_script_cell_runs_where_its_program_is(report, tmp_path):
    text = report(notebook(tmp_path, "%%sh\nexit 3"))
    assert ("CalledProcessError" if shutil.which("sh") else "needs sh") in text


def test_a_text_notebook_runs_only_its_top_level_cells(report, tmp_path):
    write(tmp_path / "code/start.py", "x = 1")
    body = """
```{code-cell} ipython3
:load: code/start.py
```
```{code-block} ipython
:class: no-execute
%debug
```
```python
not_run()
```
````{note}
```{code-cell}
not_run()
```
````
```{code-cell} any-lexer
---
tags:
  - hide-output
  - raises-exception
---
x += 1; 1 / 0
```
```{code-cell}
assert x == 2
```
"""
    assert report(write(tmp_path / "a.md", HEADER % "" + body)).split("\n") == [
        "3 skipped: only shown; MyST-NB runs a notebook's top-level code cells",
        "3 passed, 0 failed, 3 skipped",
    ]


@pytest.mark.parametrize(
    ("settings", "counts"),
    [
        ("", "0 passed, 1 failed, 0 skipped"),
        ("mystnb:\n  execution_allow_errors: true\n", "1 passed, 0 failed, 0 skipped"),
        ("mystnb:\n  execution_mode: 'off'\n", "0 passed, 0 failed, 1 skipped"),
    ],
)
def test_a_text_notebooks_settings_are_obeyed(report, tmp_path, settings, counts):
    page = write(tmp_path / "a.md", HEADER % settings + "```{code-cell}\n1 / 0\n```")
    assert report(page).endswith(counts)

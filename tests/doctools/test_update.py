import json
import os

import pytest

from minigrad.doctools.run.collect import collect
from minigrad.doctools.run.pool import Pool, Settings
from minigrad.doctools.run.update import update
from tests.support.documents import fenced, write


@pytest.fixture(scope="module")
def run():
    with Pool(Settings()) as pool:
        yield lambda *files: list(pool.run(collect(files)[0]))


PAGE = """# 标题 \t
```pycon
~~> 1 + 1
{}
~~> 0.1 + 0.2
0.3
~~> print('甲\\n\\n乙'){}
~~> x = 1{}
```
> - ```pycon
>   ~~> [1,
>   ...  2]
>   {}
>   ```"""
STALE = PAGE.format("3", "", "\nold\nlines", "[]")
FRESH = PAGE.format("2", "\n甲\n<BLANKLINE>\n乙", "", "[1, 2]")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_the_stale_outputs_change(run, tmp_path, encoding, newline):
    page = write(tmp_path / "page.md", STALE, encoding, newline)
    assert update(run(page)) == ({page: 4}, [])
    assert page.read_bytes() == write(tmp_path / "fresh.md", FRESH, encoding, newline).read_bytes()
    assert not any(result.failed for result in run(page))


def test_mixed_line_ends_and_a_missing_last_one_are_kept(run, tmp_path):
    page = tmp_path / "page.rst"
    page.write_bytes(b"Text\r\n\n>>> 1\r\n0\n>>> 2")
    update(run(page))
    assert page.read_bytes() == b"Text\r\n\n>>> 1\r\n1\n>>> 2\r\n2"


def test_docstrings_keep_their_quotes_and_escapes(run, tmp_path):
    source = '''
        def closes_on_the_output():
            """~~> 1 + 1
            {}"""
        def closes_on_the_source():
            """
            ~~> 5{}"""
        def raw():
            r"""
            ~~> chr(10){}
            """
        def not_raw():
            """
            ~~> chr(10){}
            """
        '''
    below = "\n            "
    module = write(tmp_path / "module.py", source.format("3", "", "", ""))
    assert update(run(module)) == ({module: 4}, [])
    fresh = source.format("2", below + "5", below + r"'\n'", below + r"'\\n'")
    assert module.read_bytes() == write(tmp_path / "fresh.py", fresh).read_bytes()


def test_a_notebooks_text_cell_is_updated(run, tmp_path):
    def notebook(output):
        source = ["```pycon\n", ">>> print('\"月\"')\n", output, "```"]
        cells = [{"cell_type": "markdown", "source": source}]
        return json.dumps({"cells": cells}, indent=1, ensure_ascii=False)

    path = write(tmp_path / "lab.ipynb", notebook("old\n"))
    update(run(path))
    assert path.read_text("utf-8") == notebook('"月"\n')


@pytest.mark.parametrize(
    ("block", "refusal"),
    [
        ("~~> 1 / 0\n1", None),
        ("~~> 1 / 0\nTraceback (most recent call last):\nValueError: old", None),
        ("~~> 1\nTraceback (most recent call last):\nValueError: old", None),
        ("~~> print('`' * 3)", "read back"),
        ("~~> print('>' * 3, 'import os')", "read back"),
        ("~~> 1\n2\n\nA remark that must not be lost.", "prose"),
    ],
)
def test_exceptions_and_outputs_that_would_spoil_the_page_are_not_written(
    run, tmp_path, block, refusal
):
    page = write(tmp_path / "page.md", fenced(block, "~~> 'stale'"))
    counts, problems = update(run(page))
    assert counts == {page: 1}
    assert [refusal in problem.message for problem in problems] == [True] * bool(refusal)
    fresh = write(tmp_path / "fresh.md", fenced(block, "~~> 'stale'\n'stale'"))
    assert page.read_bytes() == fresh.read_bytes()


def test_a_file_that_was_not_asked_for_is_not_touched(run, tmp_path):
    source = write(tmp_path / "a.md", "```{code-block} pycon\n:name: x\n~~> 1\n2\n```")
    assert update(run(write(tmp_path / "b.md", "COPY-FROM: a.md:x"))) == ({}, [])
    assert source.read_text("utf-8").endswith("2\n```")


def test_an_edit_made_during_the_run_is_not_overwritten(run, tmp_path):
    results = run(write(tmp_path / "page.md", fenced("~~> 1\n2")))
    edited = write(tmp_path / "page.md", "New text\n" + fenced("~~> 1\n2")).read_bytes()
    _, [problem] = update(results)
    assert "changed while" in problem.message
    assert (tmp_path / "page.md").read_bytes() == edited


def test_a_failed_write_leaves_the_page_whole(run, tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "The file is open in another program")

    page = write(tmp_path / "page.md", fenced("~~> 1\n2"))
    results, before = run(page), page.read_bytes()
    monkeypatch.setattr(os, "replace", refuse)
    _, [problem] = update(results)
    assert "open in another program" in problem.message
    assert (page.read_bytes(), list(tmp_path.iterdir())) == (before, [page])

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


def in_format(suffix, session):
    lines = ["```pycon", *session.split("\n"), "```"]
    if suffix == "ipynb":
        cell = {"cell_type": "markdown", "source": [line + "\n" for line in lines]}
        return json.dumps({"cells": [cell]}, indent=1)
    return {"md": fenced(session), "rst": session, "py": f'"""Add.\n\n{session}\n"""'}[suffix]


@pytest.mark.parametrize("suffix", ["md", "rst", "py", "ipynb"])
@pytest.mark.parametrize(
    "session",
    [
        "~~> 1 + 1\n2",
        "~~> 1 + 1\n3",
        "~~> 1 + 1",
        "~~> x = 1",
        "~~> print('the sum')\nthe sum",
        "~~> print(1, '', 2, sep=chr(10))\n1\n<BLANKLINE>\n3",
    ],
)
def test_prose_straight_after_an_example_is_never_deleted(run, tmp_path, suffix, session):
    proses = [
        "Returns: the sum, explained at length.",
        "the sum is what we wanted",
        "返回两数之和",
        "Notes",
        "Returns\n-------\nint",
        ":param x: a number",
        "(See chapter 2.)",
        "# why",
        "It's Ada's.",
    ]
    texts = [in_format(suffix, f"{session}\n{prose}") for prose in proses]
    files = [write(tmp_path / f"f{i}.{suffix}", text) for i, text in enumerate(texts)]
    before = [file.read_bytes() for file in files]
    counts, problems = update(run(*files))
    assert (counts, [file.read_bytes() for file in files]) == ({}, before)
    assert ["may be prose" in problem.message for problem in problems] == [True] * len(files)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Tensor([[1., 2.],\n        [3., nan]], dtype=float64, place='sim')", "2"),
        ("{'a key': [True, None]}\n<class 'int'>", "2"),
        ("Epoch 1: the loss is 0.5\nEpoch 2: the loss is 0.4", "Epoch 1: the loss is 0.25"),
        ("Hello, Alice!", "Hello, Bob!"),
        ("The model has converged.", "The model diverged."),
        ("recall is high", "precision is high"),
        ("float32", "int64"),
        ("hello world", "goodbye"),
        ("正确", "错误"),
    ],
)
def test_what_is_plainly_old_output_is_replaced(run, tmp_path, old, new):
    page = write(tmp_path / "page.md", fenced(f"~~> print({new!r})\n{old}"))
    assert update(run(page)) == ({page: 1}, [])
    assert page.read_text("utf-8").endswith(f")\n{new}\n```\n")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.py", '"""\n~~> 1 + 1\n3\\n\\nKeep this.\n"""'),
        ("a.py", 'def f():\n    """\n    ~~> 1 + 1\n    3"""; keep = """this"""'),
        (
            "a.ipynb",
            '{"cells": [{"cell_type": "markdown", "source": [\n"```pycon\\n",\n"~~> 1 + 1\\n",\n'
            '"3\\n```\\nKeep this.\\n```\\n",\n"```"]}]}',
        ),
    ],
)
def test_text_that_shares_a_line_of_the_file_with_an_output_stays(run, tmp_path, name, text):
    before = write(tmp_path / name, text).read_bytes()
    _, [problem] = update(run(tmp_path / name))
    assert "shares a line" in problem.message
    assert (tmp_path / name).read_bytes() == before

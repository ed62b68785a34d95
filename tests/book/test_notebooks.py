"""`minigrad notebooks`: what a page becomes, and that every notebook runs."""

import importlib.util
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

import minigrad
from minigrad.book import diagrams, notebooks, sources, wheel
from minigrad.cli import main
from tests.support.needs import require

PAGE = """\
# One
% stands alone

See {chapter}`2`, {api}`~minigrad.nn.Linear`, [errors](../reference/errors.md) and ``{api}`this` ``.

```{code-block} pycon
:name: first

>>> a = 1  # doctest: +TIMEOUT(9)
>>> a
1
>>> a / 0
Traceback (most recent call last):
    ...
ZeroDivisionError: division by zero
>>> launch()  # doctest: +REQUIRES(env:GPU)
>>> b = 2
```

:::{plot} Words for a screen reader.
```python
plt.plot(a)
```

A caption.
:::

```{source} minigrad.book.live.cells:expects_error
```

## Later

% stands alone
% and more
It is 5\\% better.

1. Why?

   :::{dropdown} Answer
   ```pycon
   >>> a + 41
   42
   ```
   :::
"""


def cells(notebook, kind):
    every = json.loads(notebook)["cells"]
    return ["".join(cell["source"]) for cell in every if cell["cell_type"] == kind]


@pytest.fixture
def book(tmp_path, monkeypatch):
    pages = {
        "en/chapters/01-one.md": PAGE,
        "en/chapters/02-two.md": "# Two\n",
        "en/api/layers.md": "```{docstrings}\nminigrad.nn.Linear\n```\n",
        "zh/chapters/01-one.md": "# 一\n\n第一，\n第二。\n\n"
        "COPY-FROM: ../../en/chapters/01-one.md:first\n",
    }
    for name, text in pages.items():
        (tmp_path / "book" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "book" / name).write_bytes(text.encode())
    (tmp_path / "conf.py").touch()
    monkeypatch.setattr(sources, "root_dir", lambda: tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "book"


def convert(book, language, address=None):
    return notebooks.notebook_of(book / language / "chapters/01-one.md", book / language, address)


def test_a_page_becomes_cells(book, capsys):
    _, *code = cells(convert(book, "en"), "code")
    assert code[0] == "a = 1\na" and code[2:] == ["b = 2", "plt.plot(a)\nplt.show()"]
    exec(code[1], {"a": 1})
    assert capsys.readouterr().out == "ZeroDivisionError: division by zero\n"
    text = "\n".join(cells(convert(book, "en"), "markdown"))
    assert "See [Chapter 2](02-two.ipynb), `Linear`, errors and ``{api}`this` ``." in text
    assert "This needs GPU" in text and "launch()\n" in text and "def expects_error" in text
    assert "% " not in text.replace("5\\% better", "") and "## Later\n\nIt is 5" in text
    assert "A caption." in text and "screen reader" not in text
    assert re.search(r"(?s)1\. Why\?\s+   <details>.*   >>> a \+ 41\n   42\n.*   </details>", text)
    assert cells(convert(book, "zh"), "code")[1:] == code[:3]
    assert cells(convert(book, "zh"), "markdown")[0] == "# 一\n\n第一，第二。"


def test_a_link_leads_to_the_site_or_else_is_plain_text(book):
    site = "https://example.org/b/"
    assert (
        f"See [Chapter 2]({site}en/chapters/02-two.html), "
        f"[`Linear`]({site}en/api/layers.html#minigrad.nn.Linear), "
        f"[errors]({site}en/reference/errors.html) and"
    ) in cells(convert(book, "en", site), "markdown")[0]
    alone = notebooks.notebook_of(book / "en/chapters/01-one.md", book / "en", alone=True)
    assert "See Chapter 2, `Linear`, errors and" in cells(alone, "markdown")[0]


@pytest.mark.parametrize(
    ("language", "title", "anchor"),
    [("en", "Why `to_static`?", "why-to_static"), ("zh", "为何用 `to_static`", "为何用-to_static")],
)
def test_a_link_to_a_section_has_the_anchor_of_the_built_page(book, language, title, anchor):
    (book / "en/chapters/02-two.md").write_text("# Two\n\n## Why `to_static`?\n", "utf-8")
    (book / language / "chapters/02-two.md").write_text(f"# 2\n\n## {title}\n", "utf-8")
    (book / language / "chapters/01-one.md").write_text(f"[x](02-two.md#{anchor})\n", "utf-8")
    link = f"[x](https://example.org/{language}/chapters/02-two.html#why-to-static)"
    assert cells(convert(book, language, "https://example.org/"), "markdown") == [link]


def test_a_link_within_the_page_leads_to_the_site_too(book):
    (book / "en/chapters/01-one.md").write_text("See [x](#why).\n\n## Why\n", "utf-8")
    link = "[x](https://example.org/en/chapters/01-one.html#why)"
    assert f"See {link}." in cells(convert(book, "en", "https://example.org/"), "markdown")[0]
    assert "See x." in cells(convert(book, "en", None), "markdown")[0]


@pytest.mark.parametrize("language", sources.LANGUAGES)
def test_the_first_cell_installs_our_wheel_or_says_what_to_do(book, monkeypatch, capsys, language):
    wheels, address, status = [], "https://example.org/a'b/", 0

    def pip(command, **_):
        wheels.append(command[-1])
        return subprocess.CompletedProcess(command, status, "", "pip's reason")

    monkeypatch.setattr(subprocess, "run", pip)
    published, local = (cells(convert(book, language, each), "code")[0] for each in (address, None))
    exec(published, {})
    assert wheels == []
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: wheels)
    with pytest.raises(FileNotFoundError, match=f"(?s){wheel.NAME}.*minigrad notebooks DIR"):
        exec(local, {})
    exec(published, {})
    assert wheels.pop() == address + wheel.NAME and not wheels
    status = 1
    with pytest.raises(RuntimeError, match=address + wheel.NAME):
        exec(published, {})
    assert wheels.pop() and "pip's reason" in capsys.readouterr().out
    status = 0
    Path(wheel.NAME).touch()
    monkeypatch.chdir(book)
    for cell in (published, local):
        exec(cell, {})
        assert wheels.pop() == os.path.join("..", wheel.NAME) and not wheels


def test_a_students_work_is_never_replaced(book, capsys):
    assert main(["notebooks", "我的 notebooks"]) == 0
    Path("我的 notebooks/en/01-one.ipynb").write_bytes(b"mine")
    Path("我的 notebooks/zh/01-one.ipynb").unlink()
    assert main(["notebooks", "我的 notebooks"]) == 0
    assert Path("我的 notebooks/en/01-one.ipynb").read_bytes() == b"mine"
    wrote, kept, wrote_again = capsys.readouterr().out.splitlines()
    assert "3 notebooks" in wrote and "01-one.ipynb" in kept and "1 notebook " in wrote_again
    assert Path("我的 notebooks", wheel.NAME).is_file()


def test_misuse_is_explained(book, capsys):
    assert main(["notebooks", "conf.py"]) == 2
    assert "cannot write the notebooks" in capsys.readouterr().err
    with pytest.raises(SystemExit):
        main(["notebooks", "out", "--address", "example.org/book"])
    assert "such as https://" in capsys.readouterr().err
    assert notebooks.checked_address("http://example.org/b/index.html") == "http://example.org/b/"


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", notebooks.pages_of(sources.book_dir() / "en"), ids=lambda p: p.stem
)
def test_every_notebook_runs_from_top_to_bottom(page, tmp_path):
    require(importlib.util.find_spec("nbclient"), "the book extra is not installed")
    import nbformat
    from jupyter_client.kernelspec import KernelSpecManager
    from jupyter_client.manager import AsyncKernelManager
    from nbclient import NotebookClient

    done = []
    for folder in (sources.book_dir() / language for language in sources.LANGUAGES):
        text = notebooks.notebook_of(folder / page.relative_to(sources.book_dir() / "en"), folder)
        nbformat.validate(notebook := nbformat.reads(text.decode(), as_version=4))
        prose = re.sub(r"(?ms)^ *(`{3,})\w*$.*?^ *\1$", "", "\n".join(cells(text, "markdown")))
        assert not re.findall(r"(?m)COPY-FROM:|^ *:::|^ *% |```\{|\{[a-z]+\}`\w", prose)
        if (code := cells(text, "code")[1:]) not in done:  # a translation copies its code
            done.append(code)
            manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
            client = NotebookClient(notebook, manager, timeout=600, shutdown_kernel="immediate")
            settings = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"}
            client.execute(cwd=tmp_path, env=settings, cleanup_kc=True)
            outputs = [out for cell in notebook.cells for out in cell.get("outputs", [])]
            if page.stem == "gpu":  # which draws nothing
                assert f"minigrad {minigrad.__version__}, Python" in outputs[0]["text"]
            else:
                kinds = [kind for out in outputs for kind in out.get("data", {})]
                assert any(kind.startswith("image/") for kind in kinds)


def test_folded_code_is_a_cell_if_it_asks_to_be(book):
    page = "# One\n\n:::{dropdown} Plotting\n%s\n```python\nwidth = 2\n```\n:::\n"
    for option, expected in [("", []), (":class-container: notebook-cell\n", ["width = 2"])]:
        (book / "en/chapters/01-one.md").write_text(page % option, "utf-8")
        assert cells(convert(book, "en"), "code")[1:] == expected


@pytest.mark.parametrize("language", sources.LANGUAGES)
def test_a_notebook_holds_its_diagrams_and_their_captions(language):
    page = sources.book_dir() / language / "chapters" / "12-lstm.md"
    text = "".join(cells(notebooks.notebook_of(page, page.parents[1]), "markdown"))
    assert diagrams.images("12-cell", language) in text
    assert page.read_text("utf-8").partition("{diagram} 12-cell\n")[2][:20] in text
    assert "{diagram}" not in text

"""`minigrad book`, with the small course standing in for the book."""

import importlib.util
import re
import shutil
import socket
import subprocess
import sys
import threading
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from minigrad.book import site, sources
from minigrad.book.server import BookServer
from minigrad.cli import main
from tests.support.copies import writable_copy
from tests.support.needs import require
from tests.support.sample_course import course, edit  # noqa: F401

TOC = b"format: jb-book\nroot: index\nchapters: [{glob: '0*'}, {file: api}, {file: glossary}]"


@pytest.fixture(autouse=True)
def book(course, monkeypatch):  # noqa: F811
    """The course's pages, under the real conf.py and theme."""
    require(importlib.util.find_spec("jupyter_book"), "the book extra is not installed")
    writable_copy(sources.root_dir() / "conf.py", course / "conf.py")
    for name in ("_static", "_templates"):
        writable_copy(sources.book_dir() / name, course / "book" / name)
    for language in sources.LANGUAGES:
        folder = Path(shutil.move(language, course / "book" / language))
        writable_copy(sources.book_dir() / language / "_config.yml", folder / "_config.yml")
        (folder / "_toc.yml").write_bytes(TOC)
        edit(folder / "index.md", "```{toctree}\n01-circles\napi\nglossary\n```\n", "")
    monkeypatch.setattr(sources, "root_dir", lambda: course)
    monkeypatch.setenv("PYTHONPATH", str(course))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--build", "book"], "is not from an earlier build"),
        (["--build", "conf.py"], "cannot write the book"),
        (["--build", "site", "--port", "1"], "takes no --port"),
        (["--build", "site", "--page", "conf.py"], "--page takes a page"),
        (["--address", "https://example.org"], "add --build"),
        (["--port", "70000"], "from 0 to 65535"),
    ],
)
def test_misuse_gets_one_line(capsys, arguments, words):
    assert main(["book", *arguments]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert words in line


def test_a_port_that_is_taken_is_named(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert main(["book", "--port", str(port)]) == 2
    assert f"cannot listen on port {port}" in capsys.readouterr().err


def test_without_the_extra_the_install_line_is_given(capsys, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert main(["book"]) == 2
    assert '-m pip install "ipykernel>=6.29" "jupyter-book<2,' in capsys.readouterr().err


@pytest.mark.slow
def test_a_build_fails_on_a_warning_every_time(capsys):
    assert main(["book", "--build", "site", "--no-runtime"]) == 0
    pictures = [
        list(Path("site", language).glob("_figures/*.svg")) for language in sources.LANGUAGES
    ]
    assert [len(each) for each in pictures] == [1, 1] and Path("site/index.html").is_file()
    edit("book/zh/index.md", "index.md:first", "index.md:second")
    for _ in range(2):
        assert main(["book", "--build", "site", "--lang", "zh", "--no-runtime"]) == 1
        assert "index.md:3: WARNING: unknown label" in capsys.readouterr().err


@pytest.mark.slow
def test_only_the_languages_that_a_site_has_are_offered():
    def offers():
        pages = map(Path, ["site/index.html", "site/en/api.html", "site/zh/api.html"])
        texts = [page.read_text("utf-8") for page in pages if page.exists()]
        return [sorted(set(re.findall(r'hreflang="(\w+)"', text))) for text in texts]

    assert main(["book", "--build", "site", "--lang", "en", "--no-runtime"]) == 0
    assert offers() == [["en"], []]
    assert main(["book", "--build", "site", "--lang", "zh", "--no-runtime"]) == 0
    assert offers() == [["en", "zh"], ["zh"], ["en"]]

    def plan(language, page=None):
        editions = site.plan(Path("site"), language, page, None)
        return {each.language: each.languages for each in editions}

    assert plan("zh") == {"zh": ("en", "zh")}
    Path("site/en/api.html").unlink()  # as if English had been built with --page
    assert plan("zh") == plan("zh", "api.md") == {"zh": ("zh",)}
    assert plan("zh", "glossary.md") == {"zh": ("en", "zh")}


@pytest.mark.slow
def test_files_in_the_current_folder_do_not_lead_sphinx_astray(course, monkeypatch):  # noqa: F811
    (course / "homework").mkdir()
    monkeypatch.chdir(course / "homework")
    for name in ("minigrad", "sphinx", "csv"):
        Path(f"{name}.py").write_text(f"raise SystemExit('the wrong {name}')", "utf-8")
    assert main(["book", "--build", "site", "--page", "../book/en/index.md", "--no-runtime"]) == 0


def test_a_source_folders_page_is_taken_only_as_it_was_installed(course, capsys):  # noqa: F811
    source = course / "source"
    shutil.copytree(course / "book/en", source / "book/en")
    for folder in ("book/exercises", "minigrad"):
        (source / folder).mkdir()
    (source / "minigrad/__init__.py").touch()
    page = source / "book/en/api.md"
    assert sources.locate(page) == ("en", "api.md") and not sources.changed_pages(source / "book")
    page.write_bytes(b"# Mine")
    assert main(["book", "--build", "site", "--page", str(page)]) == 2
    assert f'pip install -e "{source}"' in capsys.readouterr().err
    assert main(["book", "--build", "conf.py", "--page", str(source / "book/en/index.md")]) == 2
    assert f"{page} differs from the installed book" in capsys.readouterr().err


@pytest.mark.slow
def test_with_no_registry_the_build_says_why_and_the_book_can_be_read(capsys, monkeypatch):
    with socket.socket() as deaf:  # bound, and never listening
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setenv("npm_config_registry", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert main(["book", "--build", "site", "--page", "book/en/index.md"]) == 1
    assert "cannot fetch http://127.0.0.1" in capsys.readouterr().err
    assert "data-cell" in Path("site/en/index.html").read_text("utf-8")
    assert not Path("site/_runtime").exists()


@pytest.mark.slow
def test_a_page_is_served_before_its_picture_is_drawn(course):  # noqa: F811
    gate = course / "gate"
    wait = f"import os, time\nwhile not os.path.exists({str(gate)!r}): time.sleep(0.05)\nBars()"
    edit("book/en/01-circles.md", "\nBars()", "\n" + wait)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    site.prepare(site.default_site())
    with BookServer(site.default_site(), 0) as server:
        assert server.server_address[0] == "127.0.0.1"
        server.start_building("zh")
        threading.Thread(target=server.serve_forever).start()
        base = server.address_of("zh").partition("index.html")[0]
        try:
            with direct.open(base + "01-circles.html", timeout=300) as reply:
                [picture] = re.findall(r'src="(_figures/.*?)"', reply.read().decode())
            assert not (site.default_site() / "zh" / picture).exists()
            gate.touch()
            for address in (base + picture, base.replace("/zh/", "/en/") + picture):
                with direct.open(address, timeout=300) as reply:
                    assert reply.headers["Content-Type"] == "image/svg+xml"
                    assert b"[3.1, 12.6]" in reply.read()
            with pytest.raises(urllib.error.HTTPError, match="404"):
                direct.open(base + "missing.html", timeout=300)
        finally:
            gate.touch()
            server.shutdown()


@pytest.mark.slow
def test_jupyter_book_uses_the_same_settings():
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]
    done = subprocess.run([*command, "build", "-W", "--keep-going", "book/zh"], capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")
    page = Path("book/zh/_build/html/01-circles.html").read_text("utf-8")
    assert 'id="language-switch"' in page and "_static/mathjax/tex-chtml.js" in page
    assert "thebe" not in page and "COPY-FROM" not in page
    assert len(list(Path("book/zh/_build/html/_figures").iterdir())) == 1

"""--encoding on each command that reads a user's text, and the notice of a guess."""

import subprocess
import sys
from pathlib import Path

import pytest

from minigrad.cli import main
from tests.classroom.conftest import MEAN
from tests.support.documents import fenced, write

BIG5_PAGE = '# 深度學習是機器學習的分支\n\n```pycon\n>>> print("\\u4e2d\\u6587")\n中文\n```\n'
FRENCH_PAGE = "# Café\n\n" + fenced("~~> print('\\xe9l\\xe8ve', ascii('é'))\nélève '\\xe9'")
ANSWER = "def row_mean(x, scale):\n    assert '{}' == {}\n    return x.mean(axis=1) * scale\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return lambda line: (main(line.split()), *capsys.readouterr())


def answer(word):
    """It is right only if the worker gets the very characters."""
    return ANSWER.format(word, ascii(word))


def test_a_right_big5_page_is_left_alone_and_the_guess_is_told_once(run):
    page = write(Path("p.md"), BIG5_PAGE, "big5")
    status, _, err = run("doctest p.md --update -j1")
    assert (status, page.read_bytes()) == (0, BIG5_PAGE.encode("big5"))
    assert err == "Read as Big5: p.md. If that is wrong, give --encoding.\n"
    assert run("doctest p.md -j1 --encoding big5")[::2] == (0, "")


def test_many_guesses_are_one_line(run):
    for name in "abcde":
        write(Path(f"{name}.md"), BIG5_PAGE.replace("中文", "stale"), "gbk")
    status, _, err = run("doctest . --update -j1")
    assert (status, Path("e.md").read_bytes()) == (0, BIG5_PAGE.encode("gbk"))
    assert err == "Read as GBK: a.md, b.md, c.md and 2 more. If that is wrong, give --encoding.\n"


def test_doctest_reads_copies_and_updates_in_the_named_encoding(run):
    page = FRENCH_PAGE + "\nCOPY-FROM: minigrad.io.load_text\n"  # whose source is UTF-8
    right = write(Path("p.md"), page, "cp1252", "\r\n").read_bytes()
    status, out, _ = run("doctest p.md -j1")
    assert status == 1 and "p.md:1: this file is not UTF-8" in out and "--encoding" in out
    write(Path("p.md"), page.replace("élève '", "stale '"), "cp1252", "\r\n")
    status, out, _ = run("doctest p.md -j1 --update --encoding cp1252")
    assert (status, "2 passed" in out, Path("p.md").read_bytes()) == (0, True, right)


def test_an_output_that_the_encoding_cannot_hold_is_not_written(run):
    before = write(Path("p.md"), fenced("~~> print('\\u4e2d')"), "cp1252").read_bytes()
    status, out, _ = run("doctest p.md -j1 --update --encoding cp1252")
    assert (status, Path("p.md").read_bytes()) == (1, before)
    assert "the file's encoding has no '中'" in out


@pytest.mark.parametrize(("name", "status", "words"), [("cp1252", 0, "1 passed"), ("x", 4, "'x'")])
def test_the_pytest_plugin(tmp_path, name, status, words):
    write(tmp_path / "p.md", FRENCH_PAGE, "cp1252")
    command = [sys.executable, "-m", "pytest", "-p", "minigrad.doctools.pytest_plugin", "p.md"]
    command.append(f"--minigrad-encoding={name}")
    done = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert done.returncode == status and words.encode() in done.stdout + done.stderr


def test_doclint_accepts_the_named_encoding_in_place_of_utf8(run):
    write(Path("en/p.md"), BIG5_PAGE, "big5")
    status, out, err = run("doclint --en en")
    assert status == 1 and "it looks like Big5" in out and err.startswith("Read as Big5")
    assert run("doclint --en en --encoding big5")[::2] == (0, "")


def test_the_classroom_commands_read_sets_and_answers_in_the_named_encoding(run):
    french = MEAN.replace("Mean", "Moyenné").encode("cp1252", "replace").decode("cp1252")
    write(Path("set/1-mean.md"), french, "cp1252")
    status, _, err = run("exercises work --from set --lang en")
    assert status == 2 and "--encoding" in err
    assert run("exercises work --from set --lang en --encoding cp1252")[0] == 0
    assert "Moyenné" in Path("work/1-mean.py").read_text("utf-8")
    for folder in ("work", "class/Zoe"):
        write(Path(folder, "1-mean.py"), answer("élève"), "cp1252")
    assert run("check work --encoding cp1252")[::2] == (0, "")
    assert (
        "Mean: 1.0 of 1" in run("grade class --csv m.csv --from set --lang en --encoding cp1252")[1]
    )


def test_the_classroom_commands_tell_of_a_guess_in_their_language(run):
    write(Path("set/1-mean.md"), MEAN)
    file = write(Path("class/Li/1-mean.py"), answer("床前明月光，疑是地上霜"), "gbk")
    notice = f"已按 GBK 编码读取：{file}。如果不对，请用 --encoding 指定编码。\n"
    assert run("check class/Li --from set")[::2] == (0, notice)
    assert run("grade class --csv m.csv --from set --lang zh")[2].count(notice) == 1


@pytest.mark.parametrize(
    "command", ["doctest .", "doclint", "demo", "check", "exercises a", "grade a --csv a.csv"]
)
def test_an_unknown_name_is_misuse(run, capsys, command):
    with pytest.raises(SystemExit, match="2"):
        run(f"{command} --encoding klingon")
    assert "unknown encoding 'klingon'; give a name such as" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["doctest", "doclint", "demo", "exercises a"])
def test_it_is_refused_where_only_minigrads_own_files_are_read(run, command):
    status, _, err = run(f"{command} --encoding gbk")
    assert status == 2 and "encoding" in err and err.count("\n") == 1

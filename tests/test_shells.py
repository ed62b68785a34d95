"""The command's dealings with a shell: its pipes, and the lines that it offers for pasting."""

import errno
import os
import subprocess
import sys

import pytest

from minigrad.book import notebooks
from minigrad.cli import build_parser
from minigrad.cli._common import is_closed_pipe
from minigrad_kernels import packages


def into_a_closed_pipe(command, folder, unbuffered="1"):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "minigrad", *command.split()]
    env = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    with open(writer, "wb") as pipe:
        return subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE, env=env, cwd=folder)


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_closed_pipe_ends_a_command_quietly(tmp_path, unbuffered):
    done = into_a_closed_pipe("exercises . --sample", tmp_path, unbuffered)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.slow
def test_a_closed_pipe_costs_no_marks_and_no_feedback(tmp_path):
    into_a_closed_pipe("exercises . --sample", tmp_path, unbuffered="")
    done = into_a_closed_pipe("grade export --from private --csv m.csv --feedback said", tmp_path)
    assert done.returncode == 141 and (tmp_path / "m.csv").is_file()
    assert len(list(tmp_path.glob("said/*.txt"))) == 3


@pytest.mark.parametrize(
    ("command", "result"),
    [
        ("doclint --en en --zh zh --stamp", "zh/_stamps/start.txt"),
        ("doctest en --junit report.xml", "report.xml"),
        ("notebooks . --lang en", "en/new.ipynb"),
    ],
)
def test_a_closed_pipe_is_no_misuse_and_costs_no_file(tmp_path, monkeypatch, command, result):
    def write(text):
        raise BrokenPipeError

    monkeypatch.chdir(tmp_path)
    for name in ("en/start.md", "zh/start.md", "en/kept.ipynb"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("# Start\n", "utf-8")
    monkeypatch.setattr(notebooks, "pages_of", lambda folder: [folder / "kept", folder / "new"])
    monkeypatch.setattr(notebooks, "notebook_of", lambda *_: b"{}")
    monkeypatch.setattr(notebooks.wheel, "write_wheel", lambda *_: None)
    args = build_parser().parse_args(command.split())
    with monkeypatch.context() as patch, pytest.raises(BrokenPipeError):  # which main() quietens
        patch.setattr(sys.stdout, "write", write)
        args.run(args)
    assert (tmp_path / result).is_file()


@pytest.mark.parametrize(
    ("platform", "file", "expected"),
    [("win32", None, True), ("win32", "a?.csv", False), ("linux", None, False)],
)
def test_windows_calls_a_closed_pipe_an_invalid_argument(monkeypatch, platform, file, expected):
    monkeypatch.setattr(sys, "platform", platform)
    assert is_closed_pipe(OSError(errno.EINVAL, "Invalid argument", file)) is expected


@pytest.mark.parametrize(
    ("platform", "python", "expected"),
    [
        ("win32", r"C:\Program Files\python.exe", True),
        ("win32", r"C:\Python\python.exe", False),
        ("darwin", "/my course/python", False),
    ],
)
def test_powershell_is_mentioned_for_a_quoted_path(monkeypatch, platform, python, expected):
    monkeypatch.setattr(sys, "platform", platform)
    monkeypatch.setattr(sys, "executable", python)
    assert ("put & before" in packages.shell_note()) is expected

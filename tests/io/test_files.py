import os
import stat
import sys

import pytest

from minigrad._files import TextFileError, decode, read_text, read_text_file, replace_file

POEM = "床前明月光"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "gbk", "gb18030"])
def test_text_is_read_and_saved_again_however_it_was_saved(tmp_path, encoding):
    path = tmp_path / "唐 诗.txt"
    path.write_bytes(f"{POEM}\r\nmoon\r".encode(encoding))
    assert read_text(path) == f"{POEM}\nmoon\n"
    file = read_text_file(path)
    assert file.encode(file.text) == path.read_bytes()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (POEM, "gbk"),
        ("舉頭望明月，低頭思故鄉", "gbk"),
        ("# 学习率\nlr = 0.1", "gbk"),
        ("plain text 月", "utf-16-le"),
        ("plain text 月", "utf-16-be"),
        ("", "utf-8"),
    ],
)
def test_text_with_no_mark(text, encoding):
    assert decode(text.encode(encoding)).text == text


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
        (bytes(100), "binary"),
        (bytes(range(256)), "binary"),
        ("one\nnaïve élan".encode("latin-1"), "at line 2; save it as UTF-8"),
        (f"one\n{POEM * 3}".encode()[:-1], "at line 2"),
    ],
)
def test_what_is_not_text_is_refused_by_name(data, reason):
    with pytest.raises(TextFileError, match=f"^notes.txt .*{reason}"):
        decode(data, "notes.txt")


def test_a_missing_file_a_folder_and_a_large_file_are_refused(tmp_path):
    (tmp_path / "big").write_bytes(b"x" * 11)
    for name, reason in [("none", "does not exist"), (".", "is a folder"), ("big", "limit")]:
        with pytest.raises(TextFileError, match=reason):
            read_text(tmp_path / name, limit=10)
    assert read_text(tmp_path / "big", limit=11) == "x" * 11


def test_a_failed_replacement_loses_nothing(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    path = tmp_path / "notes.md"
    replace_file(path, b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*notes\.md"):
        replace_file(path, b"new")
    assert [(each.name, each.read_bytes()) for each in tmp_path.iterdir()] == [("notes.md", b"old")]


def test_a_file_that_is_open_elsewhere_is_waited_for_and_then_named(tmp_path, monkeypatch):
    path, replace, refusals = tmp_path / "marks.csv", os.replace, [2]

    def as_on_windows(draft, target):
        refusals[0] -= 1
        if refusals[0] >= 0:
            raise PermissionError(13, "Access is denied")
        replace(draft, target)

    monkeypatch.setattr(os, "replace", as_on_windows)
    replace_file(path, b"old")
    refusals[0] = 100
    with pytest.raises(PermissionError, match=r"open in another program.*marks\.csv"):
        replace_file(path, b"new")
    assert [(each.name, each.read_bytes()) for each in tmp_path.iterdir()] == [
        ("marks.csv", b"old")
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="needs links and permission bits")
def test_a_replacement_follows_links_and_keeps_permissions(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_bytes(b"old")
    real.chmod(0o640)
    link.symlink_to(real)
    replace_file(link, b"new")
    assert link.is_symlink()
    assert (real.read_bytes(), stat.S_IMODE(real.stat().st_mode)) == (b"new", 0o640)

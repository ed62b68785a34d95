import os
import stat
import sys

import pytest

import minigrad as mg
from minigrad._files import TextFileError, decode, read_text, read_text_file, replace_file
from minigrad.classroom import check
from minigrad.classroom.exercise import load_set

POEM = "床前明月光"
ANALECTS = "學而時習之，不亦說乎？有朋自遠方來，不亦樂乎？人不知而不慍，不亦君子乎？"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "gbk", "gb18030", "big5"]
)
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
        (ANALECTS, "big5"),
        ((ANALECTS + "\n") * 20, "big5"),
        ("x = 1\n" * 40_000 + mg.io.load_text("tang"), "gb18030"),  # past chardet's usual window
        ("plain text 月", "utf-16-le"),
        ("plain text 月", "utf-16-be"),
        ("", "utf-8"),
    ],
    ids=lambda value: ascii(value[:12]),
)
def test_text_with_no_mark(text, encoding):
    assert decode(text.encode(encoding)).text == text


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
        (bytes(100), "binary.*--encoding .encoding= in Python"),
        (bytes(range(256)), "binary"),
        ("one\ncafé au lait".encode("latin-1"), "at line 2; save it as UTF-8, or .*--encoding"),
        (f"one\n{POEM * 3}".encode()[:-1], "at line 2"),
    ],
)
def test_what_is_not_text_is_refused_by_name(data, reason):
    with pytest.raises(TextFileError, match=f"^notes.txt .*{reason}"):
        decode(data, "notes.txt")


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_an_edit_keeps_the_byte_order_and_its_mark(codec, named):
    file = decode(f"\ufeff{POEM}\r\n".encode(codec), encoding=codec[:6] if named else None)
    assert file.text == f"{POEM}\r\n"
    assert file.encode(file.text + "光") == f"\ufeff{POEM}\r\n光".encode(codec)


def test_an_edit_keeps_whichever_of_a_characters_two_codes_each_line_had():
    usual, other = b"\xa4\x51\r\n", b"\xa2\xcc\r\n"
    file = decode(other + b"old\n" + usual + other, encoding="big5")
    assert file.text == "十\r\nold\n十\r\n十\r\n"
    assert file.encode(file.text.replace("old", "new")) == other + b"new\n" + usual + other


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("naïve élan", "cp1252"), ("안녕하세요", "euc-kr"), ("こんにちは", "sjis"), ("BMI", "utf-8")],
)
def test_a_named_encoding_is_obeyed(tmp_path, text, encoding):
    (tmp_path / "a").write_bytes(f"{text}\r\n".encode(encoding))
    assert mg.io.load_text(tmp_path / "a", encoding=encoding) == f"{text}\n"


def test_a_wrong_or_unknown_encoding_is_refused(tmp_path):
    (tmp_path / "a").write_bytes(f"one\r{POEM}".encode("gbk"))
    with pytest.raises(ValueError, match="is not utf-8 text at line 2"):
        mg.io.load_text(tmp_path / "a", "utf-8")
    for name in ("klingon", "base64", ""):
        for source in (tmp_path / "a", "tang"):
            with pytest.raises(ValueError, match=f"unknown encoding '{name}'; give a name such as"):
                mg.io.load_text(source, name)
    with pytest.raises(ValueError, match="the bundled 'tang' is UTF-8"):
        mg.io.load_text("tang", "gbk")
    with pytest.raises(TypeError, match="encoding must be a name"):
        mg.io.load_text(tmp_path / "a", 936)


def test_without_chardet_as_in_the_browser_only_detection_is_lost(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "chardet", None)
    (tmp_path / "a").write_bytes(POEM.encode())
    with pytest.raises(ValueError, match=r"chardet.*encoding="):
        mg.io.load_text(tmp_path / "a")
    assert mg.io.load_text(tmp_path / "a", "utf-8") == POEM
    assert POEM in mg.io.load_text("tang")
    mg.save({"w": mg.ones([2])}, tmp_path / "w")
    assert mg.load(tmp_path / "w")["w"].tolist() == [1, 1]
    check(name := load_set()[0].name, {})
    assert f"[!!] {name}" in capsys.readouterr().out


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

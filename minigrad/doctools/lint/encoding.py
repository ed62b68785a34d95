"""Pages are UTF-8 unless the user says otherwise, and hold no text that was once misread."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path

from minigrad._files import TextFileError, UndecodableError, read_text_file
from minigrad.doctools.parse.blocks import Place, Problem
from minigrad.doctools.parse.finder import numbered

# The UTF-8 bytes of a Chinese character or a full-width mark.
_CHINESE = rb"(?:[\xe4-\xe9][\x80-\xbf]{2}|(?:\xe3\x80|\xef\xbc)[\x80-\xbf])"
# ... or of an accented letter, a dash or a curly quote.
_WESTERN = rb"[\xc2\xc3][\x80-\xbf]|\xe2\x80[\x80-\xbf]"
_AS_LATIN = re.compile(_CHINESE + b"|" + _WESTERN)
_AS_GBK = re.compile(rb"(?:..)*?" + _CHINESE + rb"{2}", re.S)  # GBK takes two bytes at a time
_GBK_AS_LATIN = re.compile(rb"(?:[\xb0-\xf7][\xa1-\xfe]){3}")
# Windows shows the bytes 0x80 to 0x9f as marks, where Latin-1 has control codes.
_WINDOWS_MARKS = {
    ord(mark): byte
    for byte in range(0x80, 0xA0)
    if (mark := bytes([byte]).decode("cp1252", "ignore"))
}


def read_page(path: Path, encoding: str | None) -> tuple[str | None, list[Problem]]:
    """Return a page's text, or None if it cannot be read at all, and its faults of encoding."""
    try:
        file = read_text_file(path, encoding=encoding)
    except TextFileError as error:
        is_unknown = isinstance(error, UndecodableError) and encoding is None
        reason = error.reason + "; it may be Latin-1" * is_unknown
        return None, [Problem(Place(path, error.line), f"this page {reason}")]
    text = "\n".join(line.text for line in numbered(file.text))
    problems = list(_mojibake(path, text))
    if encoding is None and file.data.removeprefix(codecs.BOM_UTF8) != file.text.encode():
        lines = enumerate(text.split("\n"), 1)
        first = next((n for n, line in lines if line.encode(file.encoding) != line.encode()), 1)
        advice = f"it looks like {file.encoding_name}, so save it again as UTF-8"
        problems.append(Problem(Place(path, first), f"this page is not UTF-8; {advice}"))
    return text, problems


def _mojibake(path: Path, text: str) -> Iterator[Problem]:
    """Report the first garbled line only: one wrong save garbles them all."""
    for number, line in enumerate(text.split("\n"), 1):
        for run in re.findall(r"[^\x00-\x7f]+", line):
            if cause := _cause(run):
                message = f"mojibake {run[:12]!r}: {cause}; restore the text and save it as UTF-8"
                yield Problem(Place(path, number), message)
                return


def _cause(run: str) -> str | None:
    """Undo each likely mistake, and see whether real text comes out."""
    # Half of a curly quote's UTF-8, and two replacement characters, both read as GBK.
    gbk_relics = b"\xe2\x80".decode("gbk"), ("\ufffd" * 2).encode().decode("gbk")
    as_gbk = b"\x80".join(part.encode("gb18030", "ignore") for part in run.split("€"))
    as_latin = run.translate(_WINDOWS_MARKS).encode("latin-1", "replace")
    if any(relic in run for relic in gbk_relics) or _AS_GBK.match(as_gbk):
        return "this is UTF-8 that was read as GBK"
    if _AS_LATIN.search(as_latin):
        return "this is UTF-8 that was read as Latin-1"
    if _GBK_AS_LATIN.search(as_latin):
        return "this is GBK that was read as Latin-1"
    if "\ufffd" in run:
        return "U+FFFD marks lost characters, most likely GBK that was read as UTF-8"
    return None

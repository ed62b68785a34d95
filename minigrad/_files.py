"""Read a text file however it was saved, and replace a file without ever half-writing it."""

import codecs
import errno
import os
import re
import shutil
import stat
import time
from dataclasses import dataclass
from pathlib import Path

SIZE_LIMIT = 256 * 2**20

# UTF-32 comes first: its little-endian mark starts with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_CONTROL = re.compile(r"[\x00-\x06\x0e-\x19\x1c-\x1f]")
_SAMPLE = 2**16  # bytes that are enough to tell one encoding from another


class TextFileError(ValueError):
    """A file cannot be read as text. The message is one line, and names the file.

    ``reason`` is the message without the name, and ``line`` is where reading stopped.
    """

    def __init__(self, name: object, reason: str, line: int = 1) -> None:
        super().__init__(name, reason, line)
        self.reason, self.line = reason, line

    def __str__(self) -> str:
        return f"{self.args[0]} {self.reason}"


@dataclass(frozen=True)
class TextFile:
    """A file's text with its own line ends, and what it takes to save it the same way."""

    text: str
    encoding: str
    bom: bytes = b""

    def encode(self, text: str) -> bytes:
        """Return the bytes of ``text`` in this file's encoding."""
        return self.bom + text.encode(self.encoding)


def read_text(path: str | os.PathLike[str], limit: int = SIZE_LIMIT) -> str:
    """Return a file's text, with a newline for each line end and no byte-order mark."""
    return read_text_file(path, limit).text.replace("\r\n", "\n").replace("\r", "\n")


def read_text_file(path: str | os.PathLike[str], limit: int = SIZE_LIMIT) -> TextFile:
    """Read a file of at most ``limit`` bytes, or raise TextFileError to say why not."""
    try:
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            raise TextFileError(path, "is a folder; give the path of a text file")
        data = b""
        if status.st_size <= limit:
            with open(path, "rb") as file:
                data = file.read(limit + 1)  # a pipe reports no size
    except FileNotFoundError:
        raise TextFileError(path, "does not exist; check the path") from None
    except OSError as error:
        raise TextFileError(path, f"cannot be read: {error.strerror}") from None
    if max(status.st_size, len(data)) > limit:
        raise TextFileError(path, f"is over the limit of {limit / 2**20:g} MiB; use a part of it")
    return decode(data, path)


def decode(data: bytes, name: object = "the file") -> TextFile:
    """Decode UTF-8, UTF-16, UTF-32 or GBK (GB18030), and refuse anything else."""
    bom = next((mark for mark in _MARKS if data.startswith(mark)), b"")
    body = data[len(bom) :]
    encoding = _MARKS.get(bom) or _unmarked_utf16(body[:_SAMPLE]) or "utf-8"
    try:
        text = body.decode(encoding)
    except UnicodeDecodeError as error:
        chinese = _as_gbk(body) if encoding == "utf-8" and not bom else None
        if chinese is None:
            _refuse_binary(body[:_SAMPLE].decode(encoding, "replace"), name)
            line = body[: error.start].decode(encoding).count("\n") + 1
            reason = f"is not UTF-8, UTF-16 or GBK text at line {line}; save it as UTF-8"
            raise TextFileError(name, reason, line) from None
        text, encoding = chinese, "gb18030"
    _refuse_binary(text, name)
    return TextFile(text, encoding, bom)


def _refuse_binary(text: str, name: object) -> None:
    sample = text[:_SAMPLE]
    if "\0" in text or len(_CONTROL.findall(sample)) > len(sample) / 50:
        raise TextFileError(name, "is a binary file, not text; save it as plain UTF-8 text")


def _unmarked_utf16(sample: bytes) -> str | None:
    """Recognise UTF-16 by its ASCII characters, whose zero bytes all fall on one side."""
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if len(sample) % 2 or max(even, odd) < len(sample) / 8 or min(even, odd) * 10 >= max(even, odd):
        return None
    return "utf-16-le" if odd > even else "utf-16-be"


def _as_gbk(data: bytes) -> str | None:
    """Decode Chinese text. Latin-1 and damaged UTF-8 often decode too, but into nonsense."""
    try:
        text = data.decode("gb18030")
    except UnicodeDecodeError:
        return None
    as_utf8 = [char for char in data.decode("utf-8", "replace")[:_SAMPLE] if not char.isascii()]
    if as_utf8.count("\ufffd") < len(as_utf8) / 4:
        return None
    wide = "".join(re.findall(r"[^\x00-\x7f]+", text))[:_SAMPLE]
    everyday = len(wide.encode("gb2312", "ignore")) // 2
    return text if everyday >= len(wide) / 3 else None


def replace_file(path: str | os.PathLike[str], data: bytes) -> None:
    """Write ``data`` so that the file holds all of it or, after any failure, what it held before.

    A link is followed, permissions are kept, and a read-only file raises PermissionError.
    """
    target = Path(os.path.realpath(path))
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "The file is read-only", os.fspath(path))
    # A rename is atomic only within one file system, so the draft lies beside its target.
    draft = target.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        _rename(draft, target)
    except OSError as error:  # name the file that the user knows, not the draft
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None
    finally:
        if draft.exists():
            draft.unlink()


def _rename(draft: Path, target: Path) -> None:
    """Windows refuses while either file is open, and a virus scanner opens each new one briefly."""
    for pause in (0.01, 0.1, 0.5, 0):
        try:
            return os.replace(draft, target)
        except PermissionError:
            time.sleep(pause)
    raise PermissionError(errno.EACCES, "The file is open in another program, or is not yours")

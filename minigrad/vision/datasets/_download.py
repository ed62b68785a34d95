"""Find a published data set's files on this computer, or else download them once."""

import contextlib
import gzip
import hashlib
import io
import os
import sys
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from minigrad._files import cache_dir, replace_file

TIMEOUT = (5, 10)  # seconds to connect, and to wait for the next bytes
ATTEMPTS = 3  # at a download that breaks off
SYSTEM_FOLDER = Path("/usr/share/datasets")  # where Debian's packages put theirs


@dataclass(frozen=True)
class File:
    """A published file. One that was unpacked, or packed anew, is known by ``unpacked_md5``."""

    name: str
    md5: str
    unpacked_md5: str | None = None

    @property
    def names(self) -> list[str]:
        """What it may be called. Some unpackers write ``images.idx3`` for ``images-idx3``."""
        plain = self.name.removesuffix(".gz")
        others = [plain, plain.replace("-idx", ".idx")] if self.unpacked_md5 else []
        return [self.name, *others]

    def matches(self, data: bytes) -> bool:
        if _md5(data) == self.md5:
            return True
        try:
            return self.unpacked_md5 is not None and self.unpacked_md5 == _md5(unpacked(data))
        except (EOFError, gzip.BadGzipFile, zlib.error):
            return False


@dataclass(frozen=True)
class Source:
    """Where a data set is kept: the name of its folder, and the addresses to try in turn."""

    folder: str
    addresses: tuple[str, ...]


def unpacked(data: bytes) -> bytes:
    return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data


def _md5(data: bytes) -> str:
    return hashlib.md5(data, usedforsecurity=False).hexdigest()


def given_file(argument: str, path: str | os.PathLike[str]) -> Path:
    """Check a path that the user gave."""
    if not isinstance(path, (str, os.PathLike)):
        raise TypeError(f"{argument} must be the path of a file, not {path!r}")
    file = Path(path).expanduser()
    if not file.is_file():
        problem = "is a folder" if file.is_dir() else "does not exist"
        hint = f"Did you mean mode={path!r}?" if path in ("train", "test") else ""
        advice = hint or "Give the path of the file, or leave it out to use the published data."
        raise FileNotFoundError(f"{argument} {file.absolute()} {problem}. {advice}")
    return file


def _variable(name: str) -> str:
    """Windows' ``set`` keeps quotes and a last space as part of the value."""
    return os.environ.get(name, "").strip(' "')


def data_folder() -> Path:
    """Where minigrad keeps data sets."""
    if chosen := _variable("MINIGRAD_DATA"):
        return Path(chosen).expanduser().absolute()
    return cache_dir() / "datasets"


def locate(source: Source, files: Sequence[File], download: bool) -> list[Path]:
    """Give the path of each file, whose checksum is right."""
    folder, mirror = data_folder() / source.folder, _variable("MINIGRAD_DATA_URL")
    addresses = [f"{mirror.rstrip('/')}/{source.folder}/"] if mirror else list(source.addresses)
    notes: list[str] = []
    untried = list(addresses)
    found = {file: _find(file, folder, addresses[0], notes) for file in files}
    for file in files if download else ():
        found[file] = found[file] or _fetch(file, untried, folder, notes)
    if missing := [file for file in files if not found[file]]:
        problem = "could not be downloaded" if download else "is not here, and download is False"
        lines = [f"the data set {source.folder!r} {problem}.", *notes, "Fetch these by hand:"]
        lines += ["    " + "  or  ".join(at + file.name for at in addresses) for file in missing]
        lines += [
            f"and put them in {folder}",
            "The variable MINIGRAD_DATA moves that folder's parent.",
        ]
        raise FileNotFoundError("\n".join(lines))
    return [path for path in found.values() if path]


def _find(file: File, folder: Path, address: str, notes: list[str]) -> Path | None:
    paddles = Path(os.path.expanduser("~"), ".cache", "paddle", "dataset")
    for place in (folder, paddles / folder.name, SYSTEM_FOLDER / folder.name):
        for path in filter(os.path.isfile, (place / name for name in file.names)):
            if file.matches(path.read_bytes()):
                return path
            problem = f"{path} has the wrong checksum: it is cut short, or is another file."
            if place == folder:  # someone put it there on purpose, so it is not overwritten
                raise ValueError(
                    f"{problem} Delete it to have it downloaded, or replace it with "
                    f"{address}{file.name}\nTo use data of your own, pass its path to the data set."
                )
            notes.append(problem)
    return None


def _fetch(file: File, addresses: list[str], folder: Path, notes: list[str]) -> Path | None:
    """Try the addresses in turn, and drop each that fails, so that none is waited for twice."""
    while addresses:
        with _writing_to(folder):  # before the download, which may take an hour
            folder.mkdir(parents=True, exist_ok=True)
            if not os.access(folder, os.W_OK):
                raise PermissionError("it is read-only")
        try:
            data = _receive(addresses[0] + file.name)
            if not file.matches(data):
                raise OSError(f"its {file.name} has the wrong checksum, as a login page would")
        except (OSError, ValueError) as error:  # those of requests are OSErrors
            notes.append(f"{addresses.pop(0)} failed: {_reason(error)}")
        else:
            with _writing_to(folder):
                replace_file(folder / file.name, data)
            return folder / file.name
    return None


@contextlib.contextmanager
def _writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(
            f"the data set cannot be saved in {folder}: {error.strerror or error}. Set the "
            "variable MINIGRAD_DATA to a folder that you can write to, and that has room."
        ) from None


def _receive(url: str, attempts: int = ATTEMPTS) -> bytes:
    """Download into memory, so that not even a killed process leaves part of a file."""
    if not url.lower().startswith(("http://", "https://")):
        raise ValueError(
            "MINIGRAD_DATA_URL must start with http:// or https://. For a folder, set MINIGRAD_DATA"
        )
    import pooch

    print(f"Downloading {url}", file=sys.stderr)
    buffer = io.BytesIO()
    try:
        pooch.HTTPDownloader(progressbar=True, timeout=TIMEOUT)(url, buffer, None)
        return buffer.getvalue()
    except OSError as error:
        if not buffer.tell():
            raise
        if attempts == 1:
            raise OSError(f"the download broke off {ATTEMPTS} times ({_reason(error)})") from None
    return _receive(url, attempts - 1)


def _reason(error: BaseException) -> str:
    """requests wraps a plain 'Connection refused' in three layers."""
    while type(error).__module__.startswith(("requests", "urllib3")) and error.__context__:
        error = error.__context__
    return str(error)

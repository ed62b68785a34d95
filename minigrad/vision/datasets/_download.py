"""Find a published data set's files on this computer, or else download them once."""

import gzip
import hashlib
import os
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

TIMEOUT = (5, 10)  # seconds to connect, and to wait for the next bytes
SYSTEM_FOLDER = Path("/usr/share/datasets")  # where Debian's packages put theirs


@dataclass(frozen=True)
class File:
    """A published file. One that was unpacked, or packed anew, is known by ``unpacked_md5``."""

    name: str
    md5: str
    unpacked_md5: str | None = None

    def is_at(self, path: Path) -> bool:
        if _md5(path, packed=False) == self.md5:
            return True
        try:
            return self.unpacked_md5 is not None and self.unpacked_md5 == _md5(path, is_gzip(path))
        except (EOFError, gzip.BadGzipFile, zlib.error):
            return False


@dataclass(frozen=True)
class Source:
    """Where a data set is kept: the name of its folder, and the addresses to try in turn."""

    folder: str
    addresses: tuple[str, ...]


def is_gzip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def _md5(path: Path, packed: bool) -> str:
    with gzip.open(path) if packed else path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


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


def data_folder() -> Path:
    """Where minigrad keeps data sets."""
    if chosen := os.environ.get("MINIGRAD_DATA"):
        return Path(chosen).expanduser().absolute()
    from platformdirs import user_cache_path

    cache = os.environ.get("MINIGRAD_CACHE") or user_cache_path("minigrad", appauthor=False)
    return Path(cache).absolute() / "datasets"


def locate(source: Source, files: Sequence[File], download: bool) -> list[Path]:
    """Give the path of each file, whose checksum is right."""
    folder, mirror = data_folder() / source.folder, os.environ.get("MINIGRAD_DATA_URL")
    addresses = [f"{mirror.rstrip('/')}/{source.folder}/"] if mirror else list(source.addresses)
    notes: list[str] = []
    found = {file: _find(file, folder, addresses[0], notes) for file in files}
    for address in addresses if download else ():
        try:
            for file in files:
                found[file] = found[file] or _fetch(file, address, folder)
            break
        except (OSError, ValueError) as error:  # those of requests are OSErrors
            notes.append(f"{address} failed: {_reason(error)}")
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
    names = [file.name, file.name.removesuffix(".gz")] if file.unpacked_md5 else [file.name]
    for place in (folder, paddles / folder.name, SYSTEM_FOLDER / folder.name):
        for path in filter(os.path.isfile, (place / name for name in names)):
            if file.is_at(path):
                return path
            problem = f"{path} has the wrong checksum: it is cut short, or is another file."
            if place == folder:  # someone put it there on purpose, so it is not overwritten
                raise ValueError(
                    f"{problem} Delete it to have it downloaded, or replace it with "
                    f"{address}{file.name}\nTo use data of your own, pass its path to the data set."
                )
            notes.append(problem)
    return None


def _fetch(file: File, address: str, folder: Path) -> Path:
    """pooch writes under another name, and renames the file only if its checksum is right."""
    import pooch

    downloader = pooch.HTTPDownloader(progressbar=True, chunk_size=2**16, timeout=TIMEOUT)
    url, checksum = address + file.name, f"md5:{file.md5}"
    return Path(pooch.retrieve(url, checksum, file.name, folder, downloader=downloader))


def _reason(error: BaseException) -> str:
    if not isinstance(error, OSError):
        return "what it sent has the wrong checksum, as a network's login page would"
    while error.__context__:  # requests wraps a plain 'Connection refused' in three layers
        error = error.__context__
    return str(error)

"""Give a static site its own Python and chart library, fetched once and checked by hash."""

import contextlib
import functools
import importlib
import io
import json
import logging
import os
import re
import shutil
import ssl
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO
from urllib.parse import unquote_to_bytes, urlsplit

from minigrad._files import TextFileError, read_text, replace_file
from minigrad.book import wheel
from minigrad.doctools.parse.blocks import DocError

FOLDER = "_runtime"  # within a site
PATIENCE = 10.0  # seconds of silence
SLOWEST = 30_000  # bytes a second, which is over three minutes for each file
_PIECE = 64  # bytes between two looks at the clock, so that even a trickle is soon noticed

_PYODIDE, _NUMPY = "314.0.8", "2.6.0"
_D3, _PLOT = "7.9.0", "0.6.17"
_PYTHON, _PLATFORM = "3.14", "pyemscripten_2026_0_wasm32"
_FILES = {  # many web servers do not know that .mjs is JavaScript, and browsers then refuse it
    "pyodide.mjs": "pyodide.js",
    "pyodide.asm.mjs": "pyodide.asm.js",
    "pyodide.asm.wasm": "pyodide.asm.wasm",
    "python_stdlib.zip": "python_stdlib.zip",
    "pyodide-lock.json": "pyodide-lock.json",
}
_NOTICE = f"""These files are other people's work, unchanged but for some file names.
Pyodide {_PYODIDE}: Mozilla Public License 2.0. Its source is at https://github.com/pyodide/pyodide
Python {_PYTHON}, which Pyodide contains: Python Software Foundation License.
NumPy {_NUMPY}: the BSD licence and others, which its wheel contains.
d3 {_D3} and Observable Plot {_PLOT}: the ISC licence, which is in the file beside each.
"""


@dataclass(frozen=True)
class Download:
    """A file, and how to know it."""

    name: str
    size: int
    sha256: str
    package: str = "pyodide"  # its name in the registry


PYODIDE = Download(
    f"pyodide-{_PYODIDE}.tgz",
    6_487_361,
    "9a52704e0ae5b07aaacb8e4fed9f1658e8024694a078695ea45ac79dee4cefcb",
)
NUMPY = Download(
    f"numpy-{_NUMPY}-cp314-cp314-{_PLATFORM}.whl",
    5_494_273,
    "25d2d483a1f15de63ea4a840f2ba0995bcf6e752a51394d67d3460632022a7fc",
    "numpy",
)
D3 = Download(
    f"d3-{_D3}.tgz",
    233_671,
    "7e36605710a2ba54846797c8c6d888911341b215ae53257dc32a49a0b824355e",
    "d3",
)
PLOT = Download(
    f"plot-{_PLOT}.tgz",
    403_066,
    "4dcc9f7afd10caee8b2283c0075a5765610cfbbf6d7d93cdb153b3b5d3501afc",
    "@observablehq/plot",
)


def install(site: Path, cache: Path, source: str | None = None) -> None:
    """Put the runtime in a site, or raise DocError with the reason and what to do.

    What the cache lacks comes from ``source``, a folder or a built site, or else from the indexes.
    """
    downloads = PYODIDE, D3, PLOT, NUMPY
    fetch = functools.partial(_from_source, source) if source else _from_index
    try:
        pyodide, d3, plot, _ = files = [_cached(each, cache, fetch) for each in downloads]
    except DocError as error:
        raise DocError(
            f"{error}.\nThe book can be read, but its examples will not run in the browser. Name a "
            "mirror in NPM_CONFIG_REGISTRY or PIP_INDEX_URL, or give --runtime-from a site that "
            f"this version built, or a folder with {', '.join(each.name for each in downloads)}. "
            "--no-runtime does without them."
        ) from None
    # A browser may keep these files for long, so another version gets another address.
    folder = site / FOLDER / _PYODIDE
    folder.mkdir(parents=True, exist_ok=True)
    _unpack(pyodide, _FILES, folder)
    scripts = f"d3-{_D3}.js", f"plot-{_PLOT}.js"  # in the order of loading
    _unpack(d3, {"dist/d3.min.js": scripts[0], "LICENSE": "d3-LICENSE.txt"}, folder)
    _unpack(plot, {"dist/plot.umd.min.js": scripts[1], "LICENSE": "plot-LICENSE.txt"}, folder)
    for download, data in zip(downloads, files, strict=True):  # so this site can supply the next
        replace_file(folder / download.name, data)
    replace_file(folder / "NOTICE.txt", _NOTICE.encode())
    manifest = {"pyodide": f"{_PYODIDE}/", "numpy": NUMPY.name, "minigrad": f"../{wheel.NAME}"}
    charts = {"charts": [f"{_PYODIDE}/{script}" for script in scripts]}
    replace_file(site / FOLDER / "manifest.json", json.dumps(manifest | charts).encode())


def _unpack(tarball: bytes, names: dict[str, str], folder: Path) -> None:
    with tarfile.open(fileobj=io.BytesIO(tarball)) as archive:
        for member in archive:
            name = names.get(member.name.removeprefix("package/"))
            if name and (file := archive.extractfile(member)):
                replace_file(folder / name, file.read())


def npm_registry() -> str:
    """The registry that npm would use, found without npm."""
    settings = {name.lower(): value for name, value in os.environ.items()}
    if chosen := settings.get("npm_config_registry"):
        return chosen
    for file in (".npmrc", settings.get("npm_config_userconfig") or "~/.npmrc"):
        with contextlib.suppress(TextFileError):
            text = read_text(os.path.expanduser(file))
            if found := re.findall(r"""(?m)^[ \t]*registry[ \t]*=[ \t]*["']?([^\s"']+)""", text):
                return os.path.expandvars(str(found[-1]))
    return "https://registry.npmjs.org"


def _cached(download: Download, cache: Path, fetch: Callable[[Download, Path], None]) -> bytes:
    import pooch

    def downloader(url: str, draft: str, _: object) -> None:
        print(f"Fetching {download.name} ({download.size / 1e6:.1f} MB), this once.", flush=True)
        fetch(download, Path(draft))

    pooch.get_logger().setLevel(logging.WARNING)
    name = download.name  # it stands for the address too, which npm's or pip's settings decide
    try:
        file = pooch.retrieve(name, download.sha256, name, cache, downloader=downloader)
    except ValueError:
        raise DocError(f"what arrived as {name} has the wrong SHA-256, and was not kept") from None
    return Path(file).read_bytes()


def _from_source(source: str, download: Download, draft: Path) -> None:
    within = f"{FOLDER}/{_PYODIDE}/{download.name}"
    if source.lower().startswith(("http://", "https://")):
        return _from_web(f"{source.rstrip('/')}/{within}", download, draft)
    for file in Path(source, download.name), Path(source, within):
        if file.is_file():
            try:
                shutil.copyfile(file, draft)
            except OSError as error:
                raise DocError(f"cannot copy {file}: {error.strerror}") from None
            return None
    raise DocError(f"there is no {download.name} in {source}")


def _from_index(download: Download, draft: Path) -> None:
    if download is NUMPY:
        return _from_pip(download, draft)
    address = f"{npm_registry().rstrip('/')}/{download.package}/-/{download.name}"
    return _from_web(address, download, draft)


def _from_web(given: str, download: Download, draft: Path) -> None:
    import pooch

    address = re.sub(r"//[^/]*@", "//", given, count=1)  # a password stays out of messages
    with tempfile.TemporaryDirectory() as folder, draft.open("wb") as file:
        try:
            parts = urlsplit(given)
            login = (unquote_to_bytes(part or "") for part in (parts.username, parts.password))
            pooch.HTTPDownloader(
                chunk_size=_PIECE,
                timeout=PATIENCE,
                auth=tuple(login) if address != given else None,
                verify=_certificates(Path(folder)),
            )(address, _Paced(file, download.size), None)
        except (OSError, ValueError) as error:
            raise DocError(f"cannot fetch {address}: {_first_cause(error)}") from None


class _Paced:
    """A file that refuses a download which trickles, or which does not end."""

    def __init__(self, file: IO[bytes], size: int) -> None:
        self._file, self._size, self._start = file, size, time.monotonic()

    def write(self, piece: bytes) -> None:
        self._file.write(piece)
        if self._file.tell() > self._size:
            raise ValueError(f"it is longer than the {self._size:,} bytes that it should have")
        if self._file.tell() < SLOWEST * (time.monotonic() - self._start - PATIENCE):
            raise TimeoutError(f"it comes at under {SLOWEST // 1000} kB a second")

    def flush(self) -> None:
        """Closing the file is soon enough."""


def _first_cause(error: BaseException) -> BaseException:
    """requests wraps a plain 'Connection refused' in three layers of its own."""
    return _first_cause(error.__context__) if error.__context__ else error


def _certificates(folder: Path) -> str:
    """Write down certifi's and the system's. A school's proxy is often in the system's alone."""
    context = ssl.create_default_context()
    context.load_verify_locations(importlib.import_module("certifi").where())
    bundle = folder / "certificates.pem"
    trusted = map(ssl.DER_cert_to_PEM_cert, context.get_ca_certs(binary_form=True))
    bundle.write_text("".join(trusted), "ascii")
    return str(bundle)


def _from_pip(download: Download, draft: Path) -> None:
    """pip knows the user's index, proxy and certificates."""
    command = [sys.executable, "-P", "-m", "pip", "download", f"numpy=={_NUMPY}", "--no-deps"]
    command += ["--only-binary=:all:", f"--python-version={_PYTHON}", f"--platform={_PLATFORM}"]
    command += [f"--timeout={PATIENCE}", "--retries=1", "--no-input", "--disable-pip-version-check"]
    limit = 2 * PATIENCE + download.size / SLOWEST
    # A constraint on this computer's own numpy says nothing of the browser's.
    settings = os.environ | {"PYTHONIOENCODING": "utf-8", "PIP_CONSTRAINT": os.devnull}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        try:
            done = subprocess.run(
                [*command, "--dest", folder], env=settings, capture_output=True, timeout=limit
            )
        except subprocess.TimeoutExpired:
            reason = f"it took more than {limit:.0f} s"
        except OSError as error:
            reason = f"it could not be started: {error}"
        else:
            if (file := Path(folder, download.name)).is_file():
                shutil.copyfile(file, draft)
                return
            said = done.stderr.decode("utf-8", "replace").strip().splitlines()
            reason = said[0][:400] if said else "it brought another file"
    raise DocError(f"pip cannot fetch {download.name}: {reason}")

"""Give a static site its own Python: Pyodide and numpy, fetched once and checked by hash."""

import base64
import contextlib
import hashlib
import http.client
import importlib
import io
import json
import os
import re
import ssl
import subprocess
import sys
import tarfile
import tempfile
import time
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from minigrad._files import TextFileError, read_text, replace_file
from minigrad.book import wheel
from minigrad.doctools.parse.blocks import DocError

FOLDER = "_runtime"  # within a site
PATIENCE = 10.0  # seconds of silence
SLOWEST = 30_000  # bytes a second, which is over three minutes for each file

_PYODIDE, _NUMPY = "314.0.8", "2.6.0rc1"
_PYTHON, _PLATFORM = "3.14", "pyemscripten_2026_0_wasm32"
_FILES = {  # many web servers do not know that .mjs is JavaScript, and browsers then refuse it
    "pyodide.mjs": "pyodide.js",
    "pyodide.asm.mjs": "pyodide.asm.js",
    "pyodide.asm.wasm": "pyodide.asm.wasm",
    "python_stdlib.zip": "python_stdlib.zip",
    "pyodide-lock.json": "pyodide-lock.json",
}
_NOTICE = f"""These files are other people's work, unchanged but for two file names.
Pyodide {_PYODIDE}: Mozilla Public License 2.0. Its source is at https://github.com/pyodide/pyodide
Python {_PYTHON}, which Pyodide contains: Python Software Foundation License.
NumPy {_NUMPY}: the BSD licence and others, which its wheel contains.
"""


@dataclass(frozen=True)
class Download:
    """A file, and how to know it."""

    name: str
    size: int
    sha256: str

    def matches(self, data: bytes) -> bool:
        """Whether these are the very bytes."""
        return hashlib.sha256(data).hexdigest() == self.sha256


PYODIDE = Download(
    f"pyodide-{_PYODIDE}.tgz",
    6_487_361,
    "9a52704e0ae5b07aaacb8e4fed9f1658e8024694a078695ea45ac79dee4cefcb",
)
NUMPY = Download(
    f"numpy-{_NUMPY}-cp314-cp314-{_PLATFORM}.whl",
    5_271_487,
    "e716de8a724cf127b8a0accf200d13cc1f985021dfa99894085ea60c16755da8",
)


def install(site: Path, cache: Path) -> None:
    """Put the runtime in a site, or raise DocError with the reason and what to do."""
    try:
        tarball, numpy = _cached(PYODIDE, cache, _from_npm), _cached(NUMPY, cache, _from_pip)
    except DocError as error:
        raise DocError(
            f"{error}.\nThe book can be read, but its examples will not run in the browser. Name a "
            f"mirror in NPM_CONFIG_REGISTRY or PIP_INDEX_URL, or copy {PYODIDE.name} and "
            f"{NUMPY.name} into {cache}, and build again. --no-runtime does without them."
        ) from None
    # A browser may keep these files for long, so another version gets another address.
    folder = site / FOLDER / _PYODIDE
    folder.mkdir(parents=True, exist_ok=True)
    with tarfile.open(fileobj=io.BytesIO(tarball)) as archive:
        for member in archive:
            name = _FILES.get(member.name.removeprefix("package/"))
            if name and (file := archive.extractfile(member)):
                replace_file(folder / name, file.read())
    replace_file(folder / NUMPY.name, numpy)
    replace_file(folder / "NOTICE.txt", _NOTICE.encode())
    manifest = {"pyodide": f"{_PYODIDE}/", "numpy": NUMPY.name, "minigrad": f"../{wheel.NAME}"}
    replace_file(site / FOLDER / "manifest.json", json.dumps(manifest).encode())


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


def _cached(download: Download, cache: Path, fetch: Callable[[Download], bytes]) -> bytes:
    with contextlib.suppress(OSError):
        if download.matches(data := (cache / download.name).read_bytes()):
            return data
    print(f"Fetching {download.name} ({download.size / 1e6:.1f} MB), this once.", flush=True)
    if not download.matches(data := fetch(download)):
        raise DocError(f"what arrived as {download.name} has the wrong SHA-256, and was not kept")
    cache.mkdir(parents=True, exist_ok=True)
    replace_file(cache / download.name, data)
    return data


def _from_npm(download: Download) -> bytes:
    given = f"{npm_registry().rstrip('/')}/pyodide/-/{download.name}"
    address = re.sub(r"//[^/]*@", "//", given, count=1)  # a password stays out of messages
    try:
        request = urllib.request.Request(address)
        if address != given:
            login = unquote(urlsplit(given).netloc.rpartition("@")[0]).encode()
            basic = f"Basic {base64.b64encode(login).decode()}"
            request.add_unredirected_header("Authorization", basic)
        start, data = time.monotonic(), bytearray()
        with urllib.request.urlopen(request, timeout=PATIENCE, context=_trust()) as reply:
            while len(data) <= download.size and (piece := reply.read1(2**16)):
                data += piece
                if len(data) < SLOWEST * (time.monotonic() - start - PATIENCE):
                    raise TimeoutError(f"it comes at under {SLOWEST // 1000} kB a second")
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise DocError(f"cannot fetch {address}: {getattr(error, 'reason', error)}") from None
    return bytes(data)


def _trust() -> ssl.SSLContext:
    """The system's certificates, and certifi's, since Python on macOS comes with none."""
    context = ssl.create_default_context()
    with contextlib.suppress(ImportError):
        context.load_verify_locations(importlib.import_module("certifi").where())
    return context


def _from_pip(download: Download) -> bytes:
    """pip knows the user's index, proxy and certificates."""
    command = [sys.executable, "-m", "pip", "download", f"numpy=={_NUMPY}", "--no-deps"]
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
            return Path(folder, download.name).read_bytes()
        except subprocess.TimeoutExpired:
            reason = f"it took more than {limit:.0f} s"
        except OSError:
            said = done.stderr.decode("utf-8", "replace").strip().splitlines()
            reason = said[0][:400] if said else "it brought another file"
    raise DocError(f"pip cannot fetch {download.name}: {reason}")

"""Pack the running minigrad as a wheel, from a checkout or an installed copy, with no network."""

import base64
import hashlib
import importlib.metadata
import io
import zipfile
from collections.abc import Iterator
from pathlib import Path

import minigrad
import minigrad_kernels
from minigrad._files import replace_file

NAME = f"minigrad-{minigrad.__version__}-py3-none-any.whl"

_INFO = f"minigrad-{minigrad.__version__}.dist-info"
_FORMAT = "Wheel-Version: 1.0\nGenerator: minigrad\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
_LEFT_OUT = ("__pycache__", "_build", "_book")


def write_wheel(folder: Path, book_root: Path) -> None:
    """Write ``folder / NAME``. ``book_root`` holds conf.py and book/. Equal files, equal bytes."""
    files = dict(_metadata())
    for package in (minigrad, minigrad_kernels):
        files.update(_tree(Path(package.__path__[0]), package.__name__))
    files.update(_tree(book_root / "book", "minigrad/_book/book"))
    files["minigrad/_book/conf.py"] = (book_root / "conf.py").read_bytes()
    rows = [f'"{name}",sha256={_digest(data)},{len(data)}\n' for name, data in files.items()]
    files[f"{_INFO}/RECORD"] = "".join([*rows, f"{_INFO}/RECORD,,\n"]).encode()
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name in sorted(files, key=lambda name: name.startswith(_INFO)):
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, files[name], zipfile.ZIP_DEFLATED)
    replace_file(folder / NAME, packed.getvalue())


def _metadata() -> Iterator[tuple[str, bytes]]:
    installed = importlib.metadata.distribution("minigrad")
    licences = [f"licenses/{name}" for name in installed.metadata.get_all("License-File") or []]
    for name in ("METADATA", "entry_points.txt", *licences):
        text = installed.read_text(name) or ""
        if name == "METADATA":  # an editable install keeps the version that it was made with
            version = f"\nVersion: {minigrad.__version__}\n"
            text = text.replace(f"\nVersion: {installed.version}\n", version, 1)
        yield f"{_INFO}/{name}", text.encode()
    yield f"{_INFO}/WHEEL", _FORMAT.encode()


def _tree(folder: Path, name: str) -> Iterator[tuple[str, bytes]]:
    for path in sorted(folder.iterdir()):
        if path.name in _LEFT_OUT or path.name.startswith("."):
            continue
        if path.is_dir():
            yield from _tree(path, f"{name}/{path.name}")
        else:
            yield f"{name}/{path.name}", path.read_bytes()


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()

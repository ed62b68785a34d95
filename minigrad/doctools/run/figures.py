"""Draw the figures of a page by running its examples in a fresh process, and keep the pictures.

A page's pictures are named after its code, so a translation that copies the code shares them.
They are drawn again only when that code changes, or a file or project module that it uses.
"""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from minigrad._files import replace_file
from minigrad._process import inherited_path
from minigrad._threads import map_in_threads
from minigrad.doctools.cache import short_digest
from minigrad.doctools.parse.blocks import Block, DocError, Markup
from minigrad.doctools.parse.statements import parse_block

FOLDER = "_figures"  # within a built book
LIST = "figures.json"  # among a build's doctrees
TIME_LIMIT = 900  # seconds for one page
_WORKER = "minigrad.doctools.run.figure_worker"
STYLE: dict[Any, Any] = {
    "figure.figsize": (6.4, 3.4),
    "figure.constrained_layout.use": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


@dataclass(frozen=True)
class Drawing:
    """A page's blocks as far as its last figure. ``plots`` are the indices of those that draw."""

    page: str
    blocks: Sequence[Block]
    plots: Sequence[int]

    @property
    def key(self) -> str:
        """A digest of the code. Prose and recorded outputs are not part of it."""
        code = [[each.source for each in parse_block(block)] for block in self.blocks]
        return short_digest(code, list(self.plots))

    @property
    def folder(self) -> Path:
        """Where the code is written, and so where the files that it names lie."""
        return self.blocks[-1].path.parent

    @property
    def names(self) -> list[str]:
        """The file name of each picture."""
        key = self.key
        return [f"{key}-{number}.svg" for number, _ in enumerate(self.plots, 1)]

    def deliver(self, cache: Path, book: Path) -> None:
        """Put the pictures in a built book, drawing them first unless the cache has them."""
        # The same code may draw something else in another book, or under another minigrad.
        kept = cache / short_digest(self.key, self.folder, __file__)
        if not _is_current(kept, self.names):
            self._draw(kept)
        (book / FOLDER).mkdir(parents=True, exist_ok=True)
        for name in self.names:
            replace_file(book / FOLDER / name, (kept / name).read_bytes())

    def _draw(self, kept: Path) -> None:
        kept.mkdir(parents=True, exist_ok=True)
        settings = inherited_path() | {"PYTHONIOENCODING": "utf-8", "MPLBACKEND": "Agg"}
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            job = Path(folder, "figures.json")
            save([self], job)
            try:
                done = subprocess.run(
                    [sys.executable, "-m", _WORKER, str(job), str(kept.resolve())],
                    cwd=folder,
                    env=os.environ | settings,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    timeout=TIME_LIMIT,
                )
            except subprocess.TimeoutExpired:
                raise DocError(f"its examples ran for more than {TIME_LIMIT} s") from None
        if done.returncode:
            said = done.stderr.decode("utf-8", "replace").strip()[-2000:]
            raise DocError(said or f"Python stopped with status {done.returncode}")


def deliver_all(drawings: Iterable[Drawing], cache: Path, book: Path) -> dict[str, str]:
    """Deliver several pages' pictures side by side. Return what went wrong, by page."""

    def attempt(drawing: Drawing) -> tuple[str, str]:
        try:
            drawing.deliver(cache, book)
        except DocError as error:
            return drawing.page, f"cannot draw the figures: {error}"
        return drawing.page, ""

    attempts = map_in_threads(attempt, drawings, min(4, os.cpu_count() or 1))
    return {page: failure for page, failure in attempts if failure}


def remove_others(drawings: Iterable[Drawing], book: Path) -> None:
    """Delete the pictures that an earlier build left, and that no page shows any more."""
    wanted = {name for drawing in drawings for name in drawing.names}
    for picture in (book / FOLDER).glob("*.svg"):
        if picture.name not in wanted:
            picture.unlink()


def save(drawings: Iterable[Drawing], path: Path) -> None:
    """Write down what is to be drawn, for another process."""
    replace_file(path, json.dumps([asdict(each) for each in drawings], default=str).encode())


def _block(fields: dict[str, Any]) -> Block:
    """Rebuild a block from JSON. Its testoutput is of no use to a figure."""
    parts = fields.get("markup", {}).items()
    markup: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in parts}
    fields.update(path=Path(fields["path"]), markup=Markup(**markup), output=None)
    return Block(**fields)


def load(path: Path) -> list[Drawing]:
    """Read what `save` wrote."""
    drawings = []
    for each in json.loads(path.read_bytes()):
        blocks = [_block(fields) for fields in each["blocks"]]
        drawings.append(Drawing(each["page"], blocks, each["plots"]))
    return drawings


def file_digests(files: Iterable[str]) -> dict[str, str]:
    """What each file holds now. Pictures are current for as long as this stays the same."""
    return {file: hashlib.sha256(Path(file).read_bytes()).hexdigest() for file in files}


def _is_current(kept: Path, names: Iterable[str]) -> bool:
    try:
        loaded = json.loads((kept / "loaded.json").read_bytes())
        return bool(loaded == file_digests(loaded)) and all(
            (kept / name).exists() for name in names
        )
    except (OSError, ValueError):
        return False

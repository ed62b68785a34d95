"""Which dialect a project is written in, and which blocks each dialect's own tool would run."""

import re
import tomllib
from pathlib import Path

from minigrad._files import TextFileError, read_text
from minigrad.doctools.parse.blocks import Block, DocError, shown
from minigrad.doctools.parse.directives import DIALECTS, Dialect
from minigrad.doctools.parse.statements import shows_prompts
from minigrad.doctools.run import compare_numpy
from minigrad.doctools.run.compare import Tolerance

# What the examples find done. Paddle's checker also picks the CPU.
SETUP: dict[Dialect, str] = {
    "paddle": "import paddle\npaddle.device.set_device('cpu')",
    "numpy": "import numpy as np",
}

_PADDLE_REFUSES = {
    r"^\s*(?:>>>|\.\.\.)(?!\s*#).*import.*\bfluid\b": "Paddle's examples may not import fluid",
    r"#\s*require[sd]?\s*:.": "Paddle no longer reads this; write # doctest: +REQUIRES(env:NAME)",
}


def configured_dialect(path: Path) -> Dialect:
    """Return the dialect in the nearest pyproject.toml. A fault in that file raises ValueError."""
    path = path.resolve()
    files = (folder / "pyproject.toml" for folder in [path, *path.parents])
    file = next((file for file in files if file.is_file()), None)
    try:
        text = read_text(file) if file else ""
        table = tomllib.loads(text if "minigrad" in text else "")
        settings = dict(table.get("tool", {}).get("minigrad", {}).get("doctest", {}))
    except (TextFileError, ValueError, TypeError, AttributeError) as error:
        raise ValueError(f"cannot read [tool.minigrad.doctest] in {file}: {error}") from None
    dialect: Dialect = settings.pop("dialect", "strict")
    if file and (settings or dialect not in DIALECTS):
        given = next(iter(settings), dialect)
        choices = " or ".join(f'"{each}"' for each in DIALECTS)
        raise ValueError(
            f"{shown(file)}: [tool.minigrad.doctest] takes dialect = {choices}, not {given!r}"
        )
    return dialect


def tolerance_of(dialect: Dialect, rtol: float | None, atol: float | None) -> Tolerance:
    """Fill in the dialect's own tolerances. One that has none refuses them with ValueError."""
    if dialect in ("paddle", "sphinx") and (rtol, atol) != (None, None):
        raise ValueError(f"the {dialect} dialect has its own rule for numbers, and no rtol or atol")
    own = compare_numpy.TOLERANCE if dialect == "numpy" else Tolerance()
    return Tolerance(own.rtol if rtol is None else rtol, own.atol if atol is None else atol)


def why_not_run(block: Block, dialect: Dialect) -> str | None:
    """Say why a dialect's tool would pass over a block, if it would."""
    if dialect == "strict" or block.is_cell or block.kind.startswith("test"):
        return None
    if dialect == "sphinx" and block.kind not in ("bare", "doctest"):
        return "only shown; Sphinx runs bare prompts and its own directives"
    if block.kind == "stray" and (dialect == "paddle" or block.path.suffix.lower() == ".py"):
        return "these prompts are in no example"
    return None if shows_prompts(block) else f"only shown; the {dialect} dialect runs prompts"


def check_for_paddle(block: Block) -> None:
    """Refuse what Paddle's checker refuses in a docstring's example."""
    if block.kind == "code" and not block.markup.skip and not shows_prompts(block):
        raise DocError("Paddle's checker finds no code here; write it with >>>", block.place)
    for index, line in enumerate(block.text.split("\n")):
        for pattern, message in _PADDLE_REFUSES.items():
            if re.search(pattern, line):
                raise DocError(message, block.place_of(index))

"""The process in which one student's answers run. It is never told a solution or what to expect.

It answers each request with two lines of JSON: one when the clock may start, and then the notes.
"""

import contextlib
import functools
import importlib
import io
import random
from collections.abc import Iterator
from time import process_time
from typing import Any

import numpy as np

from minigrad._process import JSON, serve
from minigrad.classroom.exercise import Check
from minigrad.classroom.leftovers import Surroundings
from minigrad.classroom.replay import replay
from minigrad.classroom.trial import attempt
from minigrad_kernels.sim import standin

_MOST_PRINTED = 1500  # characters


class _Output(io.BytesIO):
    """Keeps the start of what is printed. Scripts for Windows often ask for stdout's buffer."""

    def write(self, data: Any) -> int:
        super().write(data[: max(0, 4 * _MOST_PRINTED - self.tell())])
        return len(data)

    def close(self) -> None:
        """Stay open, to be read."""


def main() -> None:
    """Serve requests until the parent closes the pipe."""
    serve(JSON, _try_answer)


_surroundings = functools.cache(Surroundings)  # as they are once the serving has begun


def _try_answer(request: dict[str, Any]) -> Iterator[object]:
    if request["numba"] and standin.has_numba():
        importlib.import_module("numba.cuda")  # this is slow, and not the student's doing
    random.seed(request["seed"])
    np.random.seed(request["seed"] % 2**32)
    _surroundings().note_imports()
    yield "ready"
    if failure := request.get("failure"):
        yield replay(Check(**request["check"]), request["answer"], request["seed"], failure)
        return
    stream = io.TextIOWrapper(output := _Output(), "utf-8", "replace", "\n", write_through=True)
    start = process_time()
    with contextlib.redirect_stdout(stream), contextlib.redirect_stderr(stream):
        notes = attempt(Check(**request["check"]), request["answer"], request["seed"])
    seconds = process_time() - start
    try:
        is_clean = _surroundings().are_unchanged()
    except Exception:  # it broke the very means of looking
        is_clean = False
    text = output.getvalue().decode("utf-8", "replace")
    printed = text[:_MOST_PRINTED] + " ..." * (len(text) >= _MOST_PRINTED)
    found = [vars(note) for note in notes]
    yield {"notes": found, "printed": printed, "clean": is_clean, "seconds": seconds}

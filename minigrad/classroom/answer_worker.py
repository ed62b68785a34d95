"""The process in which one student's answers run. It is never told a solution or what to expect.

It answers each request with two lines of JSON: one when the clock may start, and then the notes.
"""

import contextlib
import importlib
import random
from collections.abc import Iterator
from typing import Any

import numpy as np

from minigrad._executor import Capture
from minigrad._process import JSON, serve
from minigrad.classroom.exercise import Check
from minigrad.classroom.trial import attempt
from minigrad_kernels.sim import standin

_MOST_PRINTED = 1500  # characters


def main() -> None:
    """Serve requests until the parent closes the pipe."""
    serve(JSON, _try_answer)


def _try_answer(request: dict[str, Any]) -> Iterator[object]:
    if request["numba"] and standin.has_numba():
        importlib.import_module("numba.cuda")  # this is slow, and not the student's doing
    random.seed(request["seed"])
    np.random.seed(request["seed"] % 2**32)
    yield "ready"
    printed = Capture(_MOST_PRINTED)
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
        notes = attempt(Check(**request["check"]), request["answer"], request["seed"])
    text = printed.getvalue() + " ..." * (printed.tell() >= _MOST_PRINTED)
    yield {"notes": [vars(note) for note in notes], "printed": text}

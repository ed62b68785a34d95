"""The process in which one student's answers run. It is never told a solution or what to expect.

It answers each request with two lines of JSON: one when the clock may start, and then the notes.
"""

import contextlib
import importlib
import io
import json
import os
import queue
import random
import sys
import threading
from typing import IO

import numpy as np

from minigrad.classroom.exercise import Check
from minigrad.classroom.trial import attempt

_MOST_PRINTED = 1500  # characters


class _Start(io.StringIO):
    """Keeps the start of what is printed, and lets a flood run off."""

    def write(self, text: str) -> int:
        super().write(text[: max(0, _MOST_PRINTED - self.tell())])
        return len(text)


def main() -> None:
    """Serve requests until the parent closes the pipe."""
    # Keep the pipes private, so that no input() or print() can disturb them.
    pipe, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for stream in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(pipe, requests), daemon=True).start()

    def reply(message: object) -> None:
        replies.write(json.dumps(message).encode() + b"\n")
        replies.flush()

    while True:
        request = json.loads(requests.get())
        if request["numba"]:
            importlib.import_module("numba.cuda")  # this is slow, and not the student's doing
        random.seed(request["seed"])
        np.random.seed(request["seed"] % 2**32)
        reply("ready")
        sys.stdin, printed = io.StringIO(), _Start()  # exit() closes stdin
        with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
            notes = attempt(Check(**request["check"]), request["answer"], request["seed"])
        text = printed.getvalue() + " ..." * (printed.tell() >= _MOST_PRINTED)
        reply({"notes": [vars(note) for note in notes], "printed": text})


def _listen(pipe: IO[bytes], requests: queue.SimpleQueue[bytes]) -> None:
    """In a thread of its own, this ends even an endless loop when the parent is gone."""
    for line in pipe:
        requests.put(line)
    os._exit(0)

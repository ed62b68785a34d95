"""Run answers in a process of their own, under limits of time and memory.

The limits are kept by watching from outside, which works alike on every system. They stop
accidents. They are no security sandbox: an answer can do all that its user can.
"""

import contextlib
import json
import os
import queue
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass, field, replace
from typing import IO, Any, Self

import psutil

from minigrad.classroom.exercise import ExerciseError
from minigrad.classroom.marking import Key
from minigrad.classroom.trial import Note

_POLL = 0.02  # seconds between two looks at the process
_POLLS_A_SECOND = 50
_IDLE = 0.05  # a second with less CPU time than this was spent waiting, not working
_WAITING = 3  # an answer may wait for this many times the limit
_HEADROOM = 10  # an answer may always take this many times as long as the solution
_PATIENCE = 120.0  # seconds for Python to start, on a busy machine
_LONGEST_REPLY = 2**25


@dataclass(frozen=True)
class Limits:
    """What one answer may use. Time is CPU time, so a busy machine changes no mark."""

    seconds: float = 10.0
    megabytes: float = 1024.0


class _StoppedError(Exception):
    """The process broke a limit, or died. The argument is the fault."""


class _Process:
    """The parent's end of one worker, which lives in a scratch folder."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="answers-", ignore_cleanup_errors=True)
        settings = {
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
            "PYTHONHASHSEED": "0",  # the order of a set of names must not change a mark
            "OPENBLAS_NUM_THREADS": "1",
            "MKL_NUM_THREADS": "1",
            "MPLBACKEND": "Agg",
        }
        self._popen = subprocess.Popen(
            [sys.executable, "-c", "from minigrad.classroom.answer_worker import main; main()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=self._folder.name,
            env=os.environ | settings,
        )
        self._family = [psutil.Process(self._popen.pid)]
        self.is_new = True
        self._replies: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=self._listen, args=(self._popen.stdout,), daemon=True).start()

    def _listen(self, pipe: IO[bytes]) -> None:
        with pipe, contextlib.suppress(ValueError):
            while True:
                self._replies.put(json.loads(pipe.readline(_LONGEST_REPLY)))
        self._replies.put(None)

    def ask(self, request: dict[str, Any], limits: Limits, stop: threading.Event) -> Any:
        assert self._popen.stdin
        with contextlib.suppress(OSError):  # the next reply will say that the worker is dead
            self._popen.stdin.write(json.dumps(request).encode() + b"\n")
            self._popen.stdin.flush()
        try:
            self._reply(Limits(_PATIENCE, float("inf")), stop)
        except _StoppedError:
            if self.is_new:  # nobody should lose marks for this
                raise ExerciseError(
                    "cannot start Python to run answers; try minigrad doctor"
                ) from None
            raise
        if self.is_new:
            self._census()  # on Windows, a virtual environment's Python is a child of its launcher
        return self._reply(limits, stop)

    def _reply(self, limits: Limits, stop: threading.Event) -> Any:
        """No clock is read: on a busy machine, or one that was asleep, it would mean nothing."""
        start = last = self._usage()[0]
        polls = waited = 0
        while not stop.is_set():
            with contextlib.suppress(queue.Empty):
                if (reply := self._replies.get(timeout=_POLL)) is None:
                    break
                return reply
            seconds, size = self._usage()
            if (polls := polls + 1) % _POLLS_A_SECOND == 0:
                self._census()
                waited += seconds - last < _IDLE
                last = seconds
            if size > limits.megabytes * 2**20:
                raise _StoppedError("memory")
            if seconds - start > limits.seconds or waited >= _WAITING * limits.seconds:
                raise _StoppedError("time")
        raise _StoppedError("crash")

    def _census(self) -> None:
        with contextlib.suppress(psutil.Error):
            children = self._family[0].children(recursive=True)
            self._family += [child for child in children if child not in self._family]

    def _usage(self) -> tuple[float, int]:
        seconds, size = 0.0, 0
        for process in self._family:
            with contextlib.suppress(psutil.Error):
                seconds += sum(process.cpu_times()[:2])
                size += process.memory_info().rss
        return seconds, size

    def close(self) -> None:
        self._census()
        for process in self._family:
            with contextlib.suppress(psutil.Error):
                process.kill()
        self._popen.wait()
        assert self._popen.stdin
        with contextlib.suppress(OSError):
            self._popen.stdin.close()
        self._folder.cleanup()


@dataclass
class Runner:
    """Runs one student's answers. After one has had to be stopped, the next gets a new process."""

    limits: Limits
    stop: threading.Event = field(default_factory=threading.Event)
    _process: _Process | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            self._process.close()
        self._process = None

    def attempt(self, key: Key, answer: str) -> tuple[list[Note], str]:
        """Return the notes of a trial, and the start of what the answer printed."""
        if self.stop.is_set():
            raise ExerciseError("the run was interrupted")
        _ = key.right  # which times the solution, on this machine
        limits = replace(self.limits, seconds=max(self.limits.seconds, _HEADROOM * key.seconds))
        request = {"check": vars(key.exercise.check), "numba": key.exercise.needs_numba}
        process = self._process = self._process or _Process()
        try:
            reply = process.ask(request | {"answer": answer, "seed": key.seed}, limits, self.stop)
            notes, printed = [Note(**note) for note in reply["notes"]], reply["printed"]
        except (_StoppedError, LookupError, TypeError) as error:  # or it wrote into the pipe
            self.__exit__()
            fault = str(error) if isinstance(error, _StoppedError) else "crash"
            if fault != "time" and not process.is_new:  # an earlier answer may be to blame
                return self.attempt(key, answer)
            return [Note(f"{self.limits.seconds:g}", fault=fault)], ""
        process.is_new = False
        return notes, printed

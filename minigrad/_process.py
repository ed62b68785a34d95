"""One supervised Python process, for code that may hang, crash or start processes of its own.

The parent holds a `Worker`, and the child calls `serve`. They exchange messages over the child's
stdin and stdout. What counts as too slow or too large is for the parent to say.
"""

import contextlib
import json
import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import IO, Any, NoReturn

import psutil

from minigrad_kernels.blas import THREAD_VARIABLES

PATIENCE = 120.0  # seconds for Python to start or to tidy up, on a busy machine
# Workers already fill the cores, and BLAS threads that compete for them only spin.
ONE_THREAD = dict.fromkeys(THREAD_VARIABLES, "1")

_LONGEST_LINE = 2**25
_START = "import sys; sys.path[:] = sys.argv[1:]; del sys.argv[1:]; from {} import main; main()"
_ENDED = object()


@dataclass(frozen=True)
class Codec:
    """How a message is written to a pipe, and read from one."""

    dumps: Callable[[Any], bytes]
    load: Callable[[IO[bytes]], Any]


PICKLE = Codec(pickle.dumps, pickle.load)
# Unlike a pickle, nothing that is written here can run code in the process that reads it.
JSON = Codec(
    lambda message: json.dumps(message).encode() + b"\n",
    lambda pipe: json.loads(pipe.readline(_LONGEST_LINE)),
)


class Worker:
    """The parent's end of a process that runs ``main()`` of a module, with this ``sys.path``.

    With ``log``, its stderr is kept for `last_words`. With ``detach``, it leads a process group
    where the system has them, so that even the processes that it orphans can be found.
    """

    def __init__(
        self,
        module: str,
        codec: Codec,
        environment: Mapping[str, str],
        folder: str | None = None,
        log: bool = False,
        detach: bool = False,
    ) -> None:
        self._codec = codec
        self._log = tempfile.TemporaryFile() if log else None  # noqa: SIM115 (until close)
        self._log_start = 0
        self._popen = subprocess.Popen(
            [sys.executable, "-P", "-c", _START.format(module), *map(os.path.abspath, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log or subprocess.DEVNULL,
            cwd=folder,
            env=environment,
            start_new_session=detach,
        )
        self._family = [psutil.Process(self._popen.pid)]
        self._messages: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=self._listen, args=(self._popen.stdout,), daemon=True).start()

    def send(self, message: object) -> None:
        """Send a message. If the process is dead, the next `receive` says so."""
        assert self._popen.stdin
        with contextlib.suppress(OSError):
            self._popen.stdin.write(self._codec.dumps(message))
            self._popen.stdin.flush()

    def receive(self, seconds: float) -> Any:
        """Return the next message. Raise TimeoutError if it is late, and EOFError at the end."""
        try:
            message = self._messages.get(timeout=min(seconds, threading.TIMEOUT_MAX))
        except queue.Empty:
            raise TimeoutError from None
        if message is _ENDED:
            raise EOFError
        self._log_start = self._log_size()
        return message

    def last_words(self) -> tuple[int | None, str]:
        """After EOFError: the exit status, and the end of its stderr since its last message."""
        self._reap()
        if self._log is None:
            return self._popen.returncode, ""
        self._log.seek(max(self._log_start, self._log_size() - 2**16))
        return self._popen.returncode, self._log.read().decode("utf-8", "replace").strip()

    def census(self) -> None:
        """Note the processes that it has started. This is too slow to do at each `usage`."""
        self._family += [each for each in _offspring(self._family[0]) if each not in self._family]

    def usage(self) -> tuple[float, int]:
        """The CPU seconds and the bytes of memory of the process, and of those in its census."""
        seconds, size = 0.0, 0
        for process in self._family:
            with contextlib.suppress(psutil.Error):
                seconds += sum(process.cpu_times()[:2])
                size += process.memory_info().rss
        return seconds, size

    def kill(self) -> None:
        """Stop the process and every process that it started. Any thread may call this."""
        self.census()
        killed = 0
        while victims := self._family[killed:]:  # one may start another while it is being found
            _kill(victims)
            killed += len(victims)
            self.census()
        self._reap()

    def close(self) -> None:
        """Release the pipes and the log, once it is killed and no thread waits for it."""
        assert self._popen.stdin
        with contextlib.suppress(OSError):
            self._popen.stdin.close()
        if self._log:
            self._log.close()

    def _reap(self) -> None:
        """Wait for the end, but not for ever, since the system may refuse a kill."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._popen.wait(5)

    def _listen(self, pipe: IO[bytes]) -> None:
        with pipe:
            _forward(pipe, self._codec, self._messages)
        self._messages.put(_ENDED)

    def _log_size(self) -> int:
        return os.fstat(self._log.fileno()).st_size if self._log else 0


def inherited_path() -> dict[str, str]:
    """The variable with which another Python, in any folder, imports what this one would."""
    return {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}


def serve(codec: Codec, answer: Callable[[Any], Iterable[object]]) -> NoReturn:
    """In the child: send all that ``answer`` yields for each request, until the parent is gone."""
    pipe, replies = private_pipes()
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def listen() -> None:  # in a thread of its own, this ends even an endless loop
        try:
            _forward(pipe, codec, requests)
        finally:
            end_with_offspring()

    threading.Thread(target=listen, daemon=True).start()
    while True:
        for message in answer(requests.get()):
            replies.write(codec.dumps(message))
            replies.flush()


def private_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Take stdin and stdout away, so that nothing that the code reads or prints disturbs them."""
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return pipes


def kill_offspring() -> None:
    """Stop the processes that this one started."""
    _kill(_offspring(psutil.Process()))


def end_with_offspring() -> NoReturn:
    """End this process at once, and those that it started."""
    try:
        kill_offspring()
    finally:
        os._exit(0)


def _forward(pipe: IO[bytes], codec: Codec, messages: queue.SimpleQueue[Any]) -> None:
    """Return when the pipe is closed, or holds something that is no message."""
    with contextlib.suppress(EOFError, ValueError, RecursionError, pickle.UnpicklingError):
        while True:
            messages.put(codec.load(pipe))


def _offspring(process: psutil.Process) -> set[psutil.Process]:
    """Its descendants, and the rest of the group that it leads, whose parents may have died."""
    found: set[psutil.Process] = set()
    with contextlib.suppress(psutil.Error):
        found.update(process.children(recursive=True))
    if sys.platform != "win32":
        for pid in psutil.pids():
            with contextlib.suppress(OSError, psutil.Error):
                if pid not in (0, process.pid) and os.getpgid(pid) == process.pid:
                    found.add(psutil.Process(pid))
    return found


def _kill(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()

"""Run sessions in worker processes, so that an endless loop or a crash fails one example only."""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Hashable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Self

from minigrad.doctools.parse.blocks import DocError
from minigrad.doctools.run.collect import Example, Session
from minigrad.doctools.run.compare import Tolerance
from minigrad.doctools.run.example_worker import Job
from minigrad.doctools.run.interpreter import Outcome
from minigrad.doctools.run.neighbours import copy_neighbours

_PATIENCE = 120.0  # seconds for a worker to start or to tidy up, on a busy machine
_START = "import sys; sys.path[:] = sys.argv[1:]; del sys.argv[1:]; " + (
    "from minigrad.doctools.run.example_worker import main; main()"
)


@dataclass(frozen=True)
class Settings:
    """The choices that hold for a whole run."""

    jobs: int = 1
    timeout: float = 60.0
    tolerance: Tolerance = field(default_factory=Tolerance)
    workdir: Path | None = None  # None gives each session a scratch folder


@dataclass(frozen=True)
class Result:
    """An example, with one outcome for each of its statements."""

    example: Example
    outcomes: tuple[Outcome, ...]

    @property
    def failed(self) -> bool:
        """Whether any statement failed."""
        return any(outcome.failed for outcome in self.outcomes)

    @property
    def skipped(self) -> str | None:
        """Why some of the example was not run, if it did not fail."""
        reasons = dict.fromkeys(each.detail for each in self.outcomes if each.kind == "skipped")
        return None if self.failed else "; ".join(reasons) or None


class _StoppedError(Exception):
    """The worker ran out of time, or died."""


class _Worker:
    """The parent's end of one worker process."""

    def __init__(self) -> None:
        # Workers already fill the cores, and BLAS threads that compete for them only spin.
        environment = {"OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", **os.environ}
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it lasts as long as the process)
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, *map(os.path.abspath, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=environment,
            start_new_session=True,  # whatever an example starts can then be stopped with it
        )
        self._answers: queue.SimpleQueue[Outcome | EOFError | None] = queue.SimpleQueue()
        threading.Thread(target=self._listen, args=(self._process.stdout,), daemon=True).start()
        self._log_start = 0

    def _listen(self, pipe: IO[bytes]) -> None:
        with pipe, contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._answers.put(pickle.load(pipe))
        self._answers.put(EOFError())

    def send(self, job: Job) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError):  # the next answer will say that the worker is dead
            pickle.dump(job, self._process.stdin)
            self._process.stdin.flush()

    def answer(self, seconds: float) -> Outcome:
        try:
            answer = self._answers.get(timeout=min(seconds, threading.TIMEOUT_MAX))
        except queue.Empty:
            advice = "if it needs longer, add '# doctest: +TIMEOUT(seconds)' or pass --timeout"
            raise _StoppedError(f"it timed out after {seconds:g} s; {advice}") from None
        size = os.fstat(self._log.fileno()).st_size
        if isinstance(answer, EOFError):
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(5)
            self._log.seek(max(self._log_start, size - 2**16))
            last_words = self._log.read().decode("utf-8", "replace").strip().split("\n")
            status = f"Python crashed, with exit status {self._process.returncode}"
            raise _StoppedError("\n".join([status, *last_words[:1], *last_words[1:][-15:]]).strip())
        self._log_start = size
        return answer or Outcome("passed")

    def kill(self) -> None:
        """Stop the process and every process that it started."""
        if sys.platform == "win32":
            command = ["taskkill", "/F", "/T", "/PID", str(self._process.pid)]
            subprocess.run(command, capture_output=True, check=False)
        else:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def close(self) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        self._log.close()


class Pool:
    """Starts workers as they are needed, keeps them, and runs the same work only once."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._threads = ThreadPoolExecutor(settings.jobs)
        self._workers: dict[int, _Worker] = {}  # by the thread that talks to it
        self._done: dict[Hashable, list[Outcome]] = {}
        self._lock = threading.Lock()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop every worker, whatever it is doing."""
        with self._lock:
            self._closed, workers = True, list(self._workers.values())
        for worker in workers:
            worker.kill()
        self._threads.shutdown(cancel_futures=True)
        for worker in workers:
            worker.close()

    def run(self, sessions: Iterable[Session]) -> Iterator[Result]:
        """Yield the result of every example, in order."""
        keyed = [(session.work, session) for session in sessions]
        running = {}
        # The longest go first, so that no worker is left alone with one at the end.
        for work, session in sorted(keyed, key=lambda pair: -len(pair[1].steps)):
            if work not in self._done and work not in running:
                running[work] = self._threads.submit(self._run_session, session)
        for work, session in keyed:
            if work not in self._done:
                self._done[work] = running[work].result()
            outcomes = iter(self._done[work])
            for example in session.examples:
                yield Result(example, tuple(next(outcomes) for _ in example.statements))

    def _run_session(self, session: Session) -> list[Outcome]:
        """After a statement stops its worker, start again from the top and leave that one out."""
        fatal: dict[int, Outcome] = {}
        while True:
            outcomes: list[Outcome] = []
            with tempfile.TemporaryDirectory(prefix="doctest-", ignore_cleanup_errors=True) as top:
                try:
                    folder = self._settings.workdir or copy_neighbours(
                        Path(top).resolve(), session.path.parent, session.neighbours
                    )
                    self._attempt(Job(session, folder, self._settings.tolerance, fatal), outcomes)
                except (_StoppedError, DocError, OSError) as error:
                    self._retire_worker()
                    failure, index = Outcome("error", str(error)), len(outcomes) - 1
                    if index < 0 or index in fatal:  # nothing of the session can run
                        return [failure] * len(session.steps)
                    if index < len(session.steps):
                        fatal[index] = failure
                        continue
            prepared, *outcomes = outcomes
            return [prepared] * len(outcomes) if prepared.failed else outcomes

    def _attempt(self, job: Job, outcomes: list[Outcome]) -> None:
        """Append the outcome of the preparation, and then that of each statement, as they come."""
        with self._lock:
            if self._closed:
                raise DocError("the run was interrupted")
            if threading.get_ident() not in self._workers:
                self._workers[threading.get_ident()] = _Worker()
            worker = self._workers[threading.get_ident()]
        worker.send(job)
        worker.answer(_PATIENCE)
        outcomes.append(worker.answer(self._settings.timeout if job.session.module else _PATIENCE))
        for statement, _ in job.session.steps:
            outcomes.append(worker.answer(statement.options.timeout or self._settings.timeout))
        worker.answer(_PATIENCE)

    def _retire_worker(self) -> None:
        with self._lock:
            worker = None if self._closed else self._workers.pop(threading.get_ident(), None)
        if worker:
            worker.kill()
            worker.close()

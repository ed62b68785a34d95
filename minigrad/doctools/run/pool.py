"""Run sessions in worker processes, so that an endless loop or a crash fails one example only."""

import os
import tempfile
import threading
from collections.abc import Hashable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from minigrad._process import ONE_THREAD, PATIENCE, PICKLE, Worker
from minigrad.doctools.parse.blocks import DocError
from minigrad.doctools.run.collect import Example, Session
from minigrad.doctools.run.compare import Tolerance
from minigrad.doctools.run.example_worker import Job
from minigrad.doctools.run.interpreter import Outcome
from minigrad.doctools.run.neighbours import copy_neighbours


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


def _start_worker() -> Worker:
    return Worker(Job.__module__, PICKLE, ONE_THREAD | dict(os.environ), log=True, detach=True)


def _answer(worker: Worker, seconds: float) -> Outcome:
    try:
        return worker.receive(seconds) or Outcome("passed")
    except TimeoutError:
        advice = "if it needs longer, add '# doctest: +TIMEOUT(seconds)' or pass --timeout"
        raise _StoppedError(f"it timed out after {seconds:g} s; {advice}") from None
    except EOFError:
        status, said = worker.last_words()
        first, *rest = said.split("\n")
        lines = [f"Python crashed, with exit status {status}", first, *rest[-15:]]
        raise _StoppedError("\n".join(lines).strip()) from None


class Pool:
    """Starts workers as they are needed, keeps them, and runs the same work only once."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._threads = ThreadPoolExecutor(settings.jobs)
        self._workers: dict[int, Worker] = {}  # by the thread that talks to it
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
                self._workers[threading.get_ident()] = _start_worker()
            worker = self._workers[threading.get_ident()]
        worker.send(job)
        _answer(worker, PATIENCE)
        outcomes.append(_answer(worker, self._settings.timeout if job.session.module else PATIENCE))
        for statement, _ in job.session.steps:
            outcomes.append(_answer(worker, statement.options.timeout or self._settings.timeout))
        _answer(worker, PATIENCE)

    def _retire_worker(self) -> None:
        with self._lock:
            worker = None if self._closed else self._workers.pop(threading.get_ident(), None)
        if worker:
            worker.kill()
            worker.close()

"""Run answers in a process of their own, under limits of time and memory.

The limits are kept by watching from outside, which works alike on every system. They stop
accidents. They are no security sandbox: an answer can do all that its user can.
"""

import os
import tempfile
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from minigrad._process import JSON, ONE_THREAD, PATIENCE, Worker
from minigrad.classroom import stages
from minigrad.classroom.excerpt import Answer
from minigrad.classroom.exercise import ExerciseError
from minigrad.classroom.marking import Base, Key, Verdict, combined
from minigrad.classroom.replay import Failure, Sheets
from minigrad.classroom.trial import Note

_POLL = 0.02  # seconds between two looks at the process
_POLLS_A_SECOND = 50
_IDLE = 0.05  # a second with less CPU time than this was spent waiting, not working
_WAITING = 3  # an answer may wait for this many times the limit
_HEADROOM = 10  # an answer may always take this many times as long as the solution
_BEYOND_DOUBT = ("passed", "unstarted", "syntax", "time", "crash", "blocked")
_WORKER = "minigrad.classroom.answer_worker"


@dataclass(frozen=True)
class Limits:
    """What one answer may use. Time is CPU time, so a busy machine changes no mark."""

    seconds: float = 10.0
    megabytes: float = 1024.0


class _StoppedError(Exception):
    """The process broke a limit, or died. The argument is the fault."""


class _Process:
    """One worker in a scratch folder, and the limits that it is held to."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="answers-", ignore_cleanup_errors=True)
        # The order of a set of names must not change a mark.
        environment = os.environ | ONE_THREAD | {"PYTHONHASHSEED": "0", "MPLBACKEND": "Agg"}
        self._worker = Worker(_WORKER, JSON, environment, self._folder.name)
        self.is_new = True

    def ask(self, request: dict[str, Any], limits: Limits, stop: threading.Event) -> Any:
        self._worker.send(request)
        try:
            self._reply(Limits(PATIENCE, float("inf")), stop)
        except _StoppedError:
            if self.is_new:  # nobody should lose marks for this
                raise ExerciseError(
                    "cannot start Python to run answers; try minigrad doctor"
                ) from None
            raise
        if self.is_new:
            self._worker.census()  # on Windows, a venv's Python is a child of its launcher
        return self._reply(limits, stop)

    def _reply(self, limits: Limits, stop: threading.Event) -> Any:
        """No clock is read: on a busy machine, or one that was asleep, it would mean nothing."""
        start = last = self._worker.usage()[0]
        polls = waited = 0
        while not stop.is_set():
            try:
                return self._worker.receive(_POLL)
            except EOFError:
                break
            except TimeoutError:
                seconds, size = self._worker.usage()
            if (polls := polls + 1) % _POLLS_A_SECOND == 0:
                self._worker.census()
                waited += seconds - last < _IDLE
                last = seconds
            if size > limits.megabytes * 2**20:
                raise _StoppedError("memory")
            if seconds - start > limits.seconds or waited >= _WAITING * limits.seconds:
                raise _StoppedError("time")
        raise _StoppedError("crash")

    def close(self) -> None:
        self._worker.kill()
        self._worker.close()
        self._folder.cleanup()


def _request(key: Key, answer: str, base: Base) -> dict[str, Any]:
    check = replace(key.check, modules=stages.modules(base, answer))
    numba = key.exercise.uses_numba
    return {"check": vars(check), "numba": numba, "answer": answer, "seed": key.seed}


@dataclass
class Runner:
    """Runs one student's answers. After one that was stopped, or left a trace, it starts anew."""

    limits: Limits
    stop: threading.Event = field(default_factory=threading.Event)
    marked: dict[str, Verdict] = field(default_factory=dict)  # so far, for later stages to build on
    _process: _Process | None = None
    _settled: dict[tuple[Key, str], Verdict] = field(default_factory=dict)  # parts need no retry

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            self._process.close()
        self._process = None

    def mark(self, work: Mapping[Key, Sequence[Answer] | Note]) -> dict[str, Verdict]:
        """Judge what was found for each exercise, or pass on the note of why nothing was.

        Not every trace of an earlier answer can be seen, and a process for each would be slow. So
        those that fail are tried once more, in a new process and in the reverse order: no answer
        that ran before one the first time does so again.
        """
        doubtful = []
        for key in sorted(work, key=lambda key: len(key.exercise.needs)):  # earlier stages first
            name, answers = key.exercise.name, work[key]
            if isinstance(answers, Note):
                self.marked[name] = Verdict(answers.fault or "", answers)
                continue
            is_first = self._process is None and len(key.parts) == 1
            verdict = self.marked[name] = self._best(key, answers)
            reasons = [part.reason for part in verdict.parts.values() or [verdict]]
            if not is_first and any(reason not in _BEYOND_DOUBT for reason in reasons):
                doubtful.append((key, answers))
        if doubtful:
            self.__exit__()
        for key, answers in reversed(doubtful):
            verdict = self._best(key, answers, is_retry=True)
            if verdict.score > self.marked[key.exercise.name].score:
                self.marked[key.exercise.name] = verdict
        return {key.exercise.name: self.marked[key.exercise.name] for key in work}

    def _best(self, key: Key, answers: Sequence[Answer], is_retry: bool = False) -> Verdict:
        """The verdict of the answer that passes most, and among equals of the likeliest."""
        if not (bases := stages.bases(key.exercise, self.marked)):
            return Verdict("blocked", Note(stages.lacking(key.exercise, self.marked)))
        verdicts, absences = [], []
        for answer in answers:
            order = key.parts[::-1] if is_retry else key.parts
            found = {part: self._part(part, answer, bases) for part in order}
            verdict = combined({part.part: found[part] for part in key.parts})
            if verdict.passed:
                return verdict
            if answer.absence and not verdict.score:
                absences.append(Verdict(answer.absence.fault or "", answer.absence))
            else:
                verdicts.append(verdict)
        return max(verdicts or absences, key=lambda verdict: verdict.score)

    def _part(self, key: Key, answer: Answer, bases: Sequence[Base]) -> Verdict:
        """Try one part on each choice of earlier stages, until it passes."""
        if settled := self._settled.get((key, answer.code)):
            return settled
        verdicts = []
        for base in bases:
            notes, printed = self.attempt(key, answer.code, base)
            verdict = replace(key.mark(notes), printed=printed, code=answer.code, base=base)
            if answer.places and verdict.actual and verdict.actual.line:
                cell, line = answer.places[min(verdict.actual.line, len(answer.places)) - 1]
                verdict = replace(verdict, actual=replace(verdict.actual, line=line), cell=cell)
            verdicts.append(verdict)
            if verdict.passed:
                break
        best = min(verdicts, key=stages.doubt)
        if key.part and best.reason in _BEYOND_DOUBT:
            self._settled[key, answer.code] = best
        return best

    def replay(self, key: Key, verdict: Verdict, failure: Failure) -> Sheets:
        """Draw the launch at which an answer failed. Past a limit, there is no picture."""
        request = _request(key, verdict.code, verdict.base) | {"numba": True, "failure": failure}
        process = self._process = self._process or _Process()
        try:
            return list(process.ask(request, self.limits, self.stop))
        except _StoppedError:
            return []
        finally:
            self.__exit__()  # nobody has looked for what this run left behind

    def attempt(self, key: Key, answer: str, base: Base | None = None) -> tuple[list[Note], str]:
        """Return the notes of a trial, and the start of what the answer printed."""
        if self.stop.is_set():
            raise ExerciseError("the run was interrupted")
        _ = key.right  # which times the solution, on this machine
        limits = replace(self.limits, seconds=max(self.limits.seconds, _HEADROOM * key.seconds))
        process = self._process = self._process or _Process()
        try:
            reply = process.ask(_request(key, answer, base or {}), limits, self.stop)
            notes, printed = [Note(**note) for note in reply["notes"]], reply["printed"]
            is_clean = reply["clean"]
            if reply["seconds"] > limits.seconds:  # a busy machine may have looked too late
                raise _StoppedError("time")
        except (_StoppedError, LookupError, TypeError) as error:  # or it wrote into the pipe
            self.__exit__()
            fault = str(error) if isinstance(error, _StoppedError) else "crash"
            if fault != "time" and not process.is_new:  # an earlier answer may be to blame
                return self.attempt(key, answer, base)
            return [Note(f"{self.limits.seconds:g}", fault=fault)], ""
        process.is_new = False
        if not is_clean:
            self.__exit__()
        return notes, printed

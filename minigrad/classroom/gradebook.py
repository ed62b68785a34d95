"""Mark a class, and write the marks for a spreadsheet."""

import csv
import dataclasses
import io
import re
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import TypeAlias

from minigrad.classroom.exercise import Exercise
from minigrad.classroom.marking import Key, Verdict
from minigrad.classroom.messages import reason, say
from minigrad.classroom.runner import Limits, Runner
from minigrad.classroom.submissions import find_files, read_answer
from minigrad.classroom.trial import Note

Marks: TypeAlias = dict[str, Verdict]  # by the name of the exercise

_LONGEST_REASON = 200  # a cell holds 32,767 characters
_FORMULA = r"\s*[=+\-@＝＋－＠].*|[\t\r].*"
_NO_NUMBER = r"0\d+|\d{16,}|\d+[eE]\d+|\d+([-/:]\d+)+"  # a spreadsheet would lose digits of these


def answer_keys(exercises: Sequence[Exercise], seed: int) -> dict[str, Key]:
    """Run the solutions, so that a broken exercise shows before any student's turn."""
    keys = {each.name: Key(dataclasses.replace(each, wrong=[]), seed) for each in exercises}
    for key in keys.values():
        key.audit()
    return keys


def grade(
    folders: Sequence[Path],
    keys: dict[str, Key],
    limits: Limits,
    jobs: int,
    encoding: str | None = None,
) -> Iterator[tuple[Path, Marks]]:
    """Yield each student's marks as they are ready. Everyone gets the same inputs."""
    exercises = [key.exercise for key in keys.values()]
    stop = threading.Event()

    def try_student(folder: Path) -> dict[str, list[Note]]:
        files, notes = find_files(folder, exercises), {}
        with Runner(limits, stop) as runner:
            for exercise in exercises:
                answer = read_answer(exercise, files[exercise.name], folder, encoding)
                notes[exercise.name] = (
                    [answer]
                    if isinstance(answer, Note)
                    else runner.attempt(keys[exercise.name], answer)[0]
                )
        return notes

    pool = ThreadPoolExecutor(jobs)
    try:
        running = {pool.submit(try_student, folder): folder for folder in folders}
        for done in as_completed(running):
            marks = {name: keys[name].mark(notes) for name, notes in done.result().items()}
            yield running.pop(done), marks
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def as_csv(marks: Sequence[tuple[str, Marks]], names: Sequence[str], language: str) -> bytes:
    """One row for each student. Excel takes a file for UTF-8 only if it has a byte-order mark."""
    table = io.StringIO()
    writer = csv.writer(table, quoting=csv.QUOTE_NONNUMERIC)  # some programs also split at ;
    heading = [say("student", language), *names, say("total", language), say("reasons", language)]
    writer.writerow(map(_as_text, heading))
    for student, verdicts in marks:
        points = [int(verdicts[name].passed) for name in names]
        reasons = [
            f"{name}: {' '.join(reason(verdicts[name], language).split())[:_LONGEST_REASON]}"
            for name in names
            if not verdicts[name].passed
        ]
        writer.writerow([_as_text(student), *points, sum(points), _as_text(" | ".join(reasons))])
    return table.getvalue().encode("utf-8-sig", "replace")


def _as_text(text: str) -> str:
    """Keep a spreadsheet from running a cell, or from making a number or a date of it."""
    text = text.replace("\0", "")
    return f"'{text}" if re.fullmatch(f"{_FORMULA}|{_NO_NUMBER}", text, re.S) else text


def student_name(folder: Path) -> str:
    """The folder's name. A zip file from Chinese Windows leaves names in GBK on other systems."""
    raw = folder.name.encode("utf-8", "surrogateescape")
    try:
        return raw.decode("utf-8")
    except UnicodeDecodeError:
        return raw.decode("gb18030", "backslashreplace")

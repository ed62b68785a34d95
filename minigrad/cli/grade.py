"""Mark an export from Moodle, Canvas or Chaoxing, or students' folders, and write a CSV.

This runs the students' code with your rights. It limits time and memory, but it is NOT a security
sandbox: use a virtual machine or a spare account for code that you do not trust.
"""

import argparse
import contextlib
import os
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from minigrad.cli import _classroom
from minigrad.cli._common import UsageError, own_language, telling_guesses

if TYPE_CHECKING:
    from minigrad.classroom.gradebook import Row
    from minigrad.classroom.roster import Student


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    about = "a platform's export, zipped or unpacked, or a folder with a folder for each student"
    add("submissions", type=Path, metavar="SUBMISSIONS", help=about)
    add("--csv", type=Path, required=True, metavar="FILE", help="the gradebook to write")
    about = "also write a report for each student there, in the student's language"
    add("--feedback", type=Path, metavar="DIR", help=about)
    _classroom.add_set_options(parser, "the computer's own", "the answers and the --from exercises")
    _classroom.add_run_options(parser)
    about = "students marked at once (default: one for each core, up to 4)"
    add("-j", "--jobs", type=int, default=min(os.cpu_count() or 1, 4), metavar="N", help=about)


@_classroom.as_usage_error()
def run(args: argparse.Namespace) -> int:
    """Mark the class. The exit status is 0 however the students did."""
    from tqdm import tqdm

    from minigrad.classroom.exercise import load_set, with_needs
    from minigrad.classroom.feedback import write_reports
    from minigrad.classroom.gradebook import answer_keys, as_csv, grade, read_work
    from minigrad.classroom.messages import say

    seed, limits = _classroom.run_options(args)
    language = args.lang or own_language()
    if args.jobs < 1:
        raise UsageError(f"--jobs must be 1 or more, not {args.jobs}")
    if args.csv.is_dir() or args.csv.suffix.lower() != ".csv":
        raise UsageError(f"--csv names the file to write, such as marks.csv, not {args.csv}")
    if args.feedback and args.feedback.exists() and not args.feedback.is_dir():
        raise UsageError(
            f"--feedback names a folder for the reports, but {args.feedback} is a file"
        )
    with telling_guesses(language):
        whole_set = load_set(_classroom.chosen_set(args), args.encoding)
        exercises = _classroom.in_chapters(whole_set, args.chapters)
        students = _students(args.submissions, args.feedback, language)
        exercises = _classroom.runnable(exercises, language)
        keys = answer_keys(with_needs(exercises, whole_set), seed, hints=bool(args.feedback))
        work = (read_work(each, whole_set, keys, language, args.encoding) for each in students)
        print(say("no sandbox", language), file=sys.stderr)
        pause = 0.1 if sys.stderr.isatty() else 30  # a log needs few lines
        graded, unit = grade(work, limits, args.jobs), say("student", language)
        rows = list(tqdm(graded, total=len(students), unit=unit, mininterval=pause))
    _save(args.csv, as_csv(rows, [each.name for each in exercises], language))
    if args.feedback:  # before any printing, which a closed pipe would end
        write_reports(args.feedback, rows, exercises, seed)
    mean = sum(row.marks[each.name].score for row in rows for each in exercises) / len(rows)
    print(say("graded", language, len(rows), mean, len(exercises), args.csv, seed))
    _point_out(rows, language, is_the_books=not (args.source or args.project))
    if args.feedback:
        print(say("reports", language, args.feedback))
    return 0


def _students(submissions: Path, feedback: Path | None, language: str) -> list["Student"]:
    from minigrad.classroom.messages import fault, say
    from minigrad.classroom.packing import Entry, PackingError
    from minigrad.classroom.roster import students

    export = Entry.at(submissions)
    if not submissions.exists():
        raise UsageError(f"{submissions} does not exist; give the export, or the students' folder")
    if not (export.is_folder or export.is_archive):
        raise UsageError(f"{submissions} is not a folder or a zip file")
    try:
        found, loose = students(export, feedback)
    except PackingError as error:
        raise UsageError(fault(error.note, language)) from None
    if not found:
        advice = "give each student one of their own, or give a platform's export as it came"
        raise UsageError(f"{submissions} has no subfolders; {advice}")
    if loose:
        print(_printable(say("loose", language, ", ".join(loose))), file=sys.stderr)
    return found


def _point_out(rows: list["Row"], language: str, is_the_books: bool) -> None:
    """Name the students who more likely slipped in packing than in learning."""
    from minigrad.classroom.messages import fault, say

    def tell(key: str, *details: object) -> None:
        print(_printable(say(key, language, *details)))

    absent, ambiguous = [], []
    for row in rows:
        if row.faults:
            tell("look unopened", row.student, fault(row.faults[0], language))
        reasons = {verdict.reason for verdict in row.marks.values()}
        if reasons <= {"missing", "undefined"}:
            absent.append(str(row.student))
        if "ambiguous" in reasons:
            ambiguous.append(str(row.student))
    if absent:
        tell("look missing", ", ".join(absent))
        if is_the_books and 2 * len(absent) > len(rows):
            tell("other set")
    if ambiguous:
        tell("look ambiguous", ", ".join(ambiguous))
        if len(rows) == 1:
            tell("whole class", rows[0].student.entries[0].place)


def _printable(text: str) -> str:
    """A name in a zip file may hold a terminal's codes."""
    return "".join(each if each.isprintable() else " " for each in text)


def _save(path: Path, data: bytes) -> None:
    """Excel locks a file that it has open, and that must not cost the whole run."""
    from minigrad._files import replace_file

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, data)
    except OSError as error:
        hint = " (is it open in another program?)" * isinstance(error, PermissionError)
        problem = f"cannot write {path}: {error.strerror}{hint}"
        raise UsageError(f"{problem}; the marks are {_rescue(data)}") from None


def _rescue(data: bytes) -> str:
    """Put the marks in a spare file or, if the disk is full, on the screen. Say where they are."""
    from minigrad._files import replace_file

    with contextlib.suppress(OSError), contextlib.ExitStack() as undo:
        folder = tempfile.mkdtemp(prefix="marks-")  # which other users cannot read
        undo.callback(os.rmdir, folder)
        replace_file(spare := Path(folder, "marks.csv"), data)
        undo.pop_all()
        return f"in {spare}"
    print(*data.decode("utf-8-sig").split("\r\n"), sep="\n", end="", flush=True)
    return "printed above"

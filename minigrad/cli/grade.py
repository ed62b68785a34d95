"""Mark a folder that has one subfolder for each student, and write the marks as CSV.

This runs the students' code with your rights. It limits time and memory, but it is NOT a security
sandbox: use a virtual machine or a spare account for code that you do not trust.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from minigrad.cli import _classroom
from minigrad.cli._common import (
    UsageError,
    own_language,
    telling_guesses,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add("submissions", type=Path, metavar="SUBMISSIONS", help="the folder of students' folders")
    add("--csv", type=Path, required=True, metavar="FILE", help="the gradebook to write")
    _classroom.add_set_options(parser, "the computer's own", "the answers and the --from exercises")
    _classroom.add_run_options(parser)
    about = "students marked at once (default: one for each core, up to 4)"
    add("-j", "--jobs", type=int, default=min(os.cpu_count() or 1, 4), metavar="N", help=about)


@_classroom.as_usage_error()
def run(args: argparse.Namespace) -> int:
    """Mark the class. The exit status is 0 however the students did."""
    from tqdm import tqdm

    from minigrad.classroom.exercise import load_set
    from minigrad.classroom.gradebook import answer_keys, as_csv, grade, student_name
    from minigrad.classroom.messages import say

    seed, limits = _classroom.run_options(args)
    language = args.lang or own_language()
    if args.jobs < 1:
        raise UsageError(f"--jobs must be 1 or more, not {args.jobs}")
    if args.csv.is_dir() or args.csv.suffix.lower() != ".csv":
        raise UsageError(f"--csv names the file to write, such as marks.csv, not {args.csv}")
    with telling_guesses(language):
        exercises = _classroom.in_chapters(load_set(args.source, args.encoding), args.chapters)
        folders = _students(args.submissions, language)
        exercises = _classroom.runnable(exercises, language)
        graded = grade(folders, answer_keys(exercises, seed), limits, args.jobs, args.encoding)
        print(say("no sandbox", language), file=sys.stderr)
        pause = 0.1 if sys.stderr.isatty() else 30  # a log needs few lines
        unit = say("student", language)
        done = dict(tqdm(graded, total=len(folders), unit=unit, mininterval=pause))
    marks = [(student_name(folder), done[folder]) for folder in folders]
    _save(args.csv, as_csv(marks, [each.name for each in exercises], language))
    mean = sum(verdict.passed for row in done.values() for verdict in row.values()) / len(done)
    print(say("graded", language, len(done), mean, len(exercises), args.csv, seed))
    for fault in ("missing", "ambiguous"):  # more likely a slip in packing than in learning
        names = [
            name
            for name, row in marks
            if (all if fault == "missing" else any)(each.reason == fault for each in row.values())
        ]
        if names:
            print(say(f"look {fault}", language, ", ".join(names)))
        if names and fault == "ambiguous" and len(folders) == 1:
            print(say("whole class", language, folders[0]))
    return 0


def _students(submissions: Path, language: str) -> list[Path]:
    from minigrad.classroom.messages import say
    from minigrad.classroom.submissions import students

    if not submissions.is_dir():
        raise UsageError(f"{submissions} is not a folder; unpack the submissions into one")
    folders, loose = students(submissions)
    if not folders:
        raise UsageError(f"{submissions} has no subfolders; give each student one of their own")
    if loose := [file for file in loose if file.suffix.lower() != ".csv"]:
        print(say("loose", language, ", ".join(file.name for file in loose)), file=sys.stderr)
    return folders


def _save(path: Path, data: bytes) -> None:
    """Excel locks a file that it has open, and that must not cost the whole run."""
    from minigrad._files import replace_file

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, data)
    except OSError as error:
        with tempfile.NamedTemporaryFile(prefix="marks-", suffix=".csv", delete=False) as spare:
            spare.write(data)
        problem = f"cannot write {path}: {error.strerror} (is it open in another program?)"
        raise UsageError(f"{problem}; the marks are in {spare.name}") from None

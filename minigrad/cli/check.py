"""Check your answers to the exercises, and get a hint for each wrong one.

The exit status is 0 if all pass, 1 if some do not, and 2 for misuse.
"""

import argparse
import re
from pathlib import Path
from typing import TYPE_CHECKING

from minigrad.cli import UsageError, _classroom

if TYPE_CHECKING:
    from minigrad.classroom.marking import Key


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    about = "a folder of answers, or one answer (default: this folder)"
    parser.add_argument("path", nargs="?", type=Path, default=Path(), metavar="PATH", help=about)
    _classroom.add_set_options(parser, "that of the files")
    _classroom.add_run_options(parser)


@_classroom.as_usage_error()
def run(args: argparse.Namespace) -> int:
    """Try each answer, and report on it."""
    from minigrad.classroom.marking import SEEDS, Verdict
    from minigrad.classroom.messages import report, say
    from minigrad.classroom.runner import Runner
    from minigrad.classroom.submissions import read_answer
    from minigrad.classroom.trial import Note

    seed, limits = _classroom.run_options(args)
    args.path = _completed(args.path)
    work = _find_work(args, seed)
    language = args.lang or _language_of([file for _, files in work for file in files])
    passed, waiting, inputs_matter = 0, [], False
    with Runner(limits) as runner:
        for key, files in work:
            exercise, printed = key.exercise, ""
            answer = read_answer(exercise, files, files[0].parent if files else args.path)
            if isinstance(answer, Note) and answer.fault == "unstarted" and args.path.is_file():
                answer = exercise.stub  # some stubs are programs to mend: show how they fail
            if isinstance(answer, str) and not _classroom.can_run(exercise):
                answer = Note("numba", fault="needs")
            if isinstance(answer, Note):
                verdict = Verdict(answer.fault or "", answer)
            else:
                notes, printed = runner.attempt(key, answer)
                verdict = key.mark(notes)
            passed += verdict.passed
            inputs_matter |= bool(verdict.actual and verdict.actual.inputs)
            if isinstance(answer, Note) and answer.fault == "unstarted":
                waiting.append(files[0].name)
            else:
                text = report(exercise, verdict, language, printed)
                print(text + "\n" * (not verdict.passed), flush=True)
    bar = ("#" * (20 * passed // len(work))).ljust(20, ".")
    print(f"[{bar}] {say('progress', language, passed, len(work))}")
    if waiting:
        print(say("waiting", language, len(waiting), waiting[0]))
    if any(key.seed >= SEEDS for key, _ in work):
        print(say("samples", language))
    elif inputs_matter and args.seed is None:
        print(say("repeat", language, seed))
    return int(passed < len(work))


def _completed(path: Path) -> Path:
    """Take 01a for 01a-slope.py, since not every shell completes names."""
    if path.exists():
        return path
    fitting = [file for file in path.parent.glob("*.py") if file.name.startswith(path.name)]
    return fitting[0] if len(fitting) == 1 else path


def _find_work(args: argparse.Namespace, seed: int) -> list[tuple["Key", list[Path]]]:
    """Pair each exercise that is to be checked with its file, if it has one."""
    from minigrad.classroom.exercise import load_set, natural
    from minigrad.classroom.handout import CHECKS, sample_key
    from minigrad.classroom.marking import Key
    from minigrad.classroom.submissions import exercise_of

    path = args.path
    if not path.exists():
        raise UsageError(f"{path} does not exist; give the folder that minigrad exercises wrote")
    folder, files = (path, sorted(path.iterdir())) if path.is_dir() else (path.parent, [path])
    keys = {exercise.name: Key(exercise, seed) for exercise in load_set(args.source)}
    expected = set(keys) if args.source else set()
    for file in [] if args.source else (folder / CHECKS).glob("[!.]*.json"):
        keys[file.stem] = sample_key(file, args.seed)
        expected.add(file.stem)
    found: dict[str, list[Path]] = {name: [] for name in expected if path.is_dir()}
    for file in files:
        if not file.name.startswith(".") and (name := exercise_of(file, list(keys))):
            found.setdefault(name, []).append(file)
    if not any(found.values()):
        example = min(expected or keys)
        advice = "for a teacher's set, keep its checks folder beside them, or give --from"
        raise UsageError(
            f"found no answers in {path}; they have names like {example}.py ({advice})"
        )
    exercises = [keys[name].exercise for name in sorted(found, key=natural)]
    chosen = _classroom.in_chapters(exercises, args.chapters)
    return [(keys[exercise.name], found[exercise.name]) for exercise in chosen]


def _language_of(files: list[Path]) -> str:
    """Answer in Chinese if the student's files have any."""
    from minigrad._files import TextFileError, read_text
    from minigrad.classroom.exercise import SIZE_LIMIT

    for file in files:
        try:
            if re.search("[\u4e00-\u9fff]", read_text(file, SIZE_LIMIT)):
                return "zh"
        except TextFileError:
            continue  # the report will say so
    return "en"

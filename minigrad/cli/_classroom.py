"""What the commands exercises, check and grade have in common."""

import argparse
import contextlib
import math
import re
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from minigrad.cli._common import UsageError, add_encoding, is_closed_pipe

if TYPE_CHECKING:
    from minigrad.classroom.exercise import Exercise
    from minigrad.classroom.runner import Limits


def add_set_options(parser: argparse.ArgumentParser, default_language: str, files: str) -> None:
    """Declare the options that choose exercises, a language, and the encoding of ``files``."""
    add = parser.add_argument
    about = "a teacher's own folder of exercises, in place of the book's"
    sets = parser.add_mutually_exclusive_group()
    sets.add_argument("--from", dest="source", type=Path, metavar="DIR", help=about)
    about = "the five stages of the project, a framework of your own, in place of the exercises"
    sets.add_argument("--project", action="store_true", help=about)
    add("--chapters", metavar="LIST", help="only the exercises with these numbers, such as 1-3,7")
    add("--lang", choices=("en", "zh"), help=f"the language (default: {default_language})")
    add_encoding(parser, files)


def add_run_options(parser: argparse.ArgumentParser) -> None:
    """Declare the options for running answers."""
    add = parser.add_argument
    add("--seed", type=int, metavar="N", help="fix the random inputs (default: new ones each time)")
    about = "CPU time allowed for one answer (default: 10)"
    add("--timeout", type=float, default=10.0, metavar="SECONDS", help=about)
    about = "memory allowed, Python's own included (default: 1024)"
    add("--memory", type=float, default=1024.0, metavar="MB", help=about)


def run_options(args: argparse.Namespace) -> tuple[int, "Limits"]:
    """Return the seed and the limits."""
    from minigrad.classroom.marking import SEEDS
    from minigrad.classroom.runner import Limits

    if args.seed is not None and not 0 <= args.seed < SEEDS:
        raise UsageError(f"--seed must be from 0 to {SEEDS - 1}, not {args.seed}")
    if not 0 < args.timeout < math.inf:
        raise UsageError(f"--timeout must be a number of seconds above 0, not {args.timeout:g}")
    if not args.memory >= 256:
        raise UsageError(f"--memory must be 256 or more, for Python's sake, not {args.memory:g}")
    seed = secrets.randbelow(10**6) if args.seed is None else args.seed
    return seed, Limits(args.timeout, args.memory)


def chosen_set(args: argparse.Namespace) -> Path | None:
    """The folder that --from or --project names."""
    from minigrad.classroom.exercise import project_dir

    return project_dir() if args.project else args.source


def in_chapters(exercises: list["Exercise"], chapters: str | None) -> list["Exercise"]:
    """Keep the exercises that --chapters asks for."""
    if chapters is None:
        return exercises
    spans = [re.fullmatch(r"(\d+)(?:-(\d+))?", s.strip()) for s in re.split("[,，]", chapters)]
    if not all(spans):
        raise UsageError(f"--chapters takes numbers such as 1-3,7, not {chapters!r}")
    ranges = [range(int(span[1]), int(span[2] or span[1]) + 1) for span in spans if span]
    chosen = [each for each in exercises if any(each.chapter in span for span in ranges)]
    if not chosen:
        raise UsageError(f"no exercise has a number in {chapters}; see the names of the files")
    return chosen


def runnable(exercises: list["Exercise"], language: str) -> list["Exercise"]:
    """Leave out, and name, the exercises whose solutions this Python cannot run."""
    from minigrad.classroom.messages import say

    lacking = [each.name for each in exercises if not each.can_run]
    notice = say("left out", language, ", ".join(lacking))
    if len(lacking) == len(exercises):
        raise UsageError(notice)
    if lacking:
        print(notice)
    return [each for each in exercises if each.name not in lacking]


@contextlib.contextmanager
def as_usage_error() -> Iterator[None]:
    """Report a broken exercise, or a file that cannot be used, in one line."""
    from minigrad.classroom.exercise import ExerciseError

    try:
        yield
    except ExerciseError as error:
        raise UsageError(str(error)) from None
    except OSError as error:
        if is_closed_pipe(error):
            raise
        subject = f"cannot use {error.filename}: " if error.filename else ""
        raise UsageError(f"{subject}{error.strerror or error}") from None

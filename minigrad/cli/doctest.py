"""Run the examples in pages, notebooks and docstrings, and check what they print.

The exit status is 0 if all is well, 1 for failures and 2 for misuse.
"""

import argparse
import math
import os
from pathlib import Path
from typing import TYPE_CHECKING

from minigrad._files import replace_file
from minigrad.cli._common import UsageError, add_encoding, telling_guesses

if TYPE_CHECKING:
    from minigrad.doctools.parse.blocks import Problem
    from minigrad.doctools.parse.directives import Dialect
    from minigrad.doctools.run.pool import Pool, Result

_RTOL, _ATOL = 1e-5, 0.0  # a value that is typed is another object, even if it is equal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    about = ".md, .rst, .ipynb and .py files, or folders of them (default: minigrad and its book)"
    add("paths", nargs="*", type=Path, metavar="PATH", help=about)
    add("--update", action="store_true", help="rewrite stale outputs in place")
    about = "worker processes (default: one for each core, up to 8)"
    add("-j", "--jobs", type=int, default=min(os.cpu_count() or 1, 8), metavar="N", help=about)
    about = "time limit for one statement, or one block with no prompts (default: 60)"
    add("--timeout", type=float, default=60.0, metavar="SECONDS", help=about)
    about = "follow that tool's rules (default: as in pyproject.toml, or else strict)"
    add("--dialect", choices=["strict", "paddle", "sphinx", "numpy"], help=about)
    about = "relative tolerance for floats (default: 1e-5, or the dialect's own)"
    add("--rtol", type=float, default=_RTOL, help=about)
    about = "absolute tolerance for floats (default: 0, or the dialect's own)"
    add("--atol", type=float, default=_ATOL, help=about)
    add("--junit", type=Path, metavar="FILE", help="also write the results as JUnit XML")
    about = "leave out the files and folders that match, such as 'drafts' or '*-blank.ipynb'"
    add("--exclude", action="append", default=[], metavar="PATTERN", help=about)
    about = "run in this folder, and not in a scratch folder with copies of the files a page names"
    add("--workdir", type=Path, metavar="DIR", help=about)
    add_encoding(parser, "the files")


def run(args: argparse.Namespace) -> int:
    """Check the examples, print what failed, and return the exit status."""
    from minigrad.book import sources
    from minigrad.doctools.parse.blocks import Place, Problem, shown
    from minigrad.doctools.run import reporters
    from minigrad.doctools.run.collect import find_files
    from minigrad.doctools.run.dialects import tolerance_of
    from minigrad.doctools.run.pool import Pool, Settings
    from minigrad.doctools.run.update import update

    _check_arguments(args)
    paths = args.paths or sources.documented_paths()
    files = find_files(paths, args.exclude)
    workdir = args.workdir and args.workdir.resolve()
    try:
        dialect = args.dialect or _configured_dialect(args.paths)
        rtol, atol = (None if a is b else a for a, b in [(args.rtol, _RTOL), (args.atol, _ATOL)])
        tolerance = tolerance_of(dialect, rtol, atol)
    except ValueError as error:
        raise UsageError(str(error)) from None
    settings = Settings(args.jobs, args.timeout, tolerance, workdir)
    with telling_guesses(), Pool(settings) as pool:
        results, problems = _check(files, args.encoding, dialect, pool)
        if args.update:
            counts, refusals = update(results, args.encoding)
            for path, count in counts.items():
                print(f"{shown(path)}: updated {count} output{'s' * (count != 1)}")
            for refusal in refusals:
                print(refusal)
            if counts:  # an output that changes on every run must still fail
                results, problems = _check(files, args.encoding, dialect, pool)
    if not results and not problems:
        message = "no examples were found; write one in a ```pycon block or in a docstring"
        problems = [Problem(Place(path.resolve(), 1), message) for path in paths]
    try:
        print(reporters.summary(results, problems))
    finally:  # a closed pipe must not cost the report
        if args.junit:
            _save(args.junit, reporters.junit(results, problems))
    return 1 if problems or any(result.failed for result in results) else 0


def _check(
    files: list[Path], encoding: str | None, dialect: "Dialect", pool: "Pool"
) -> tuple[list["Result"], list["Problem"]]:
    from tqdm import tqdm

    from minigrad.doctools.run.collect import collect

    sessions, problems = collect(files, encoding, dialect)
    total = sum(len(session.examples) for session in sessions)
    bar = tqdm(pool.run(sessions), total=total, unit="example", leave=False, disable=None)
    return list(bar), problems


def _save(path: Path, report: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, report)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None


def _configured_dialect(paths: list[Path]) -> "Dialect":
    from minigrad.doctools.run.dialects import configured_dialect

    dialects = {configured_dialect(path) for path in paths} or {"strict"}
    if len(dialects) > 1:
        names = " and ".join(sorted(dialects))
        raise UsageError(
            f"these paths' projects ask for {names}; check them apart, or pass --dialect"
        )
    return dialects.pop()


def _check_arguments(args: argparse.Namespace) -> None:
    from minigrad.doctools.parse.document import SUFFIXES

    for name in ("jobs", "timeout"):
        if not 0 < getattr(args, name) < math.inf:
            raise UsageError(f"--{name} must be a number above 0, not {getattr(args, name):g}")
    for name in ("rtol", "atol"):
        if not 0 <= getattr(args, name) < math.inf:
            raise UsageError(f"--{name} must be a number, 0 or more, not {getattr(args, name):g}")
    if args.encoding and not args.paths:
        raise UsageError("--encoding is that of your own files: give their paths")
    for path in args.paths:
        if not os.path.exists(path):
            raise UsageError(f"{path} does not exist; give a file or a folder to check")
        if not path.is_dir() and path.suffix.lower() not in SUFFIXES:
            raise UsageError(f"cannot read {path}; give a folder or a {', '.join(SUFFIXES)} file")
    if args.workdir and not args.workdir.is_dir():
        raise UsageError(f"--workdir must be a folder, and {args.workdir} is not one")
    if args.junit and (args.junit.is_dir() or args.junit.suffix.lower() in SUFFIXES):
        raise UsageError(f"--junit names the report to write, such as report.xml, not {args.junit}")

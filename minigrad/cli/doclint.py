"""Check that the code, the English documentation and the Chinese documentation agree.

With none of --package, --en and --zh, it checks minigrad and its book. The exit status is 0 if
all is well, 1 if there are problems, and 2 for misuse.
"""

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from minigrad.cli._common import UsageError, add_encoding, telling_guesses

if TYPE_CHECKING:
    from minigrad.doctools.api.names import Api


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument(
        "targets", nargs="*", metavar="PATH", help="only these files, folders or public names"
    )
    parser.add_argument("--package", metavar="NAME", help="the package to import and check")
    parser.add_argument("--en", type=Path, metavar="DIR", help="the folder of English pages")
    parser.add_argument("--zh", type=Path, metavar="DIR", help="the folder of Chinese pages")
    parser.add_argument(
        "--stamp",
        action="store_true",
        help="first record that the Chinese (of each PATH, or all of it) matches today's English",
    )
    add_encoding(parser, "the pages")


def run(args: argparse.Namespace) -> int:
    """Print each problem with its file and line."""
    from minigrad.book import sources
    from minigrad.doctools.lint import Linter
    from minigrad.doctools.lint.pages import folder_of_rst
    from minigrad.doctools.parse.blocks import DocError

    package, english, chinese = args.package, args.en, args.zh
    if package and not (english or chinese):
        chinese = folder_of_rst(args.targets)
    if args.encoding and not (english or chinese):
        raise UsageError("--encoding is that of your own pages: add --en DIR or --zh DIR")
    if not (package or english or chinese):
        package, english, chinese = "minigrad", sources.book_dir() / "en", sources.book_dir() / "zh"
    for option, folder in (("--en", english), ("--zh", chinese)):
        if folder and not folder.is_dir():
            raise UsageError(f"{option} takes a folder of pages, and {folder} is not a folder")
    if english and chinese and english.resolve() == chinese.resolve():
        raise UsageError("--en and --zh name the same folder; give each language its own")
    if args.stamp and not chinese:
        raise UsageError("--stamp is for Chinese pages; give their folder with --zh")
    with telling_guesses():
        linter = Linter(_load(package) if package else None, english, chinese, args.encoding)
    try:
        selection = linter.select(args.targets)
        stamped = linter.stamp(selection) if args.stamp else []
    except (DocError, OSError) as error:
        raise UsageError(str(error)) from None
    for name in stamped:
        print(f"stamped {name}")
    if not selection.pages and not selection.objects:
        raise UsageError("found no page and no public name to check")
    problems = linter.check(selection)
    for problem in problems:
        print(problem)
    entries = [e for n, r in linter.references.items() if n in selection.pages for e in r.entries]
    if entries and not linter.checker:
        print(f"Not compared with the code: {_count(len(entries), 'rst entry')}. Give --package.")
    elif linter.checker and (opaque := list(dict.fromkeys(linter.checker.opaque))):
        some = ", ".join(opaque[:3]) + (f" and {len(opaque) - 3} more" if opaque[3:] else "")
        print(
            f"Compared only with the page's own signature, as the code shows no single one: {some}"
        )
    pages, names = _count(len(selection.pages), "page"), _count(len(selection.objects), "name")
    if not linter.has_house_rules:
        names = _count(len(entries), "entry")
    print(f"{_count(len(problems), 'problem')} in {pages} and {names}")
    return 1 if problems else 0


def _load(package: str) -> "Api":
    from minigrad.doctools.api.names import Api

    if os.getcwd() not in sys.path:  # as `python -m` would have it
        sys.path.append(os.getcwd())
    try:
        return Api(package)
    except (Exception, SystemExit) as error:  # importing runs the user's code
        advice = "install it, or run this from the folder that holds it"
        is_missing = isinstance(error, ModuleNotFoundError) and error.name == package
        reason = advice if is_missing else f"{type(error).__name__}: {error}"
        raise UsageError(f"cannot import the package {package!r}: {reason}") from None


def _count(number: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"
    return f"{number} {noun if number == 1 else plural}"

"""Write the book's chapters as Jupyter notebooks.

They go into DIR/en and DIR/zh, with minigrad's wheel in DIR. A notebook that is already there is
left as it is, since it may hold your work.
"""

import argparse
import sys
from pathlib import Path

from minigrad.cli._common import UsageError, add_address


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument("folder", type=Path, metavar="DIR", help="where to write them")
    parser.add_argument("--lang", choices=("en", "zh"), help="only this language")
    add_address(parser)


def run(args: argparse.Namespace) -> int:
    """Write the notebooks that are not there yet."""
    from minigrad.book import notebooks, sources, wheel
    from minigrad.doctools.parse.blocks import DocError

    languages = [args.lang] if args.lang else sources.LANGUAGES
    try:
        written, kept = notebooks.write_all(args.folder, languages, args.address)
    except DocError as error:
        print(error, file=sys.stderr)
        return 1
    except OSError as error:
        raise UsageError(f"cannot write the notebooks: {error}") from None
    for file in kept:
        print(f"Kept {file}, which differs from the book's. Delete it to get that one.")
    print(f"Wrote {written} notebook{'s' * (written != 1)} and {wheel.NAME} into {args.folder}")
    return 0

"""Write the book's chapters as Jupyter notebooks.

They go into DIR/en and DIR/zh, with minigrad's wheel in DIR. A notebook that is already there is
left as it is, since it may hold your work.
"""

import argparse
import sys
from pathlib import Path

from minigrad.cli._common import (
    UsageError,
    add_address,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument("folder", type=Path, metavar="DIR", help="where to write them")
    parser.add_argument("--lang", choices=("en", "zh"), help="only this language")
    add_address(parser)


def run(args: argparse.Namespace) -> int:
    """Write the notebooks that are not there yet."""
    from minigrad._files import replace_file
    from minigrad.book import notebooks, sources, wheel
    from minigrad.doctools.parse.blocks import DocError

    written = 0
    try:
        for language in [args.lang] if args.lang else sources.LANGUAGES:
            source = sources.book_dir() / language
            (args.folder / language).mkdir(parents=True, exist_ok=True)
            for page in notebooks.pages_of(source):
                file = args.folder / language / f"{page.stem}.ipynb"
                notebook = notebooks.notebook_of(page, source, args.address)
                if not file.exists():
                    replace_file(file, notebook)
                    written += 1
                elif file.read_bytes() != notebook:
                    print(f"Kept {file}, which differs from the book's. Delete it to get that one.")
        wheel.write_wheel(args.folder, sources.root_dir())
    except DocError as error:
        print(error, file=sys.stderr)
        return 1
    except OSError as error:
        raise UsageError(f"cannot write the notebooks: {error}") from None
    print(f"Wrote {written} notebook{'s' * (written != 1)} and {wheel.NAME} into {args.folder}")
    return 0

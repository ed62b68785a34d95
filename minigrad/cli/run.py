"""Run a Paddle script on minigrad, unedited: in it, `import paddle` gives minigrad.

Options come before SCRIPT; whatever follows it is the script's own. So is the exit status.
"""

import argparse
import linecache
import os
import sys
import traceback
from pathlib import Path

import minigrad
from minigrad._executor import OWN_FILES, Executor
from minigrad._files import TextFileError, read_text
from minigrad.cli._common import UsageError, add_encoding, telling_guesses
from minigrad_kernels.arrays import DEVICES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    about = "where tensors start out (default: gpu if one works, and otherwise cpu)"
    parser.add_argument("--device", choices=DEVICES, help=about)
    add_encoding(parser, "the script")
    about = "a Python file, and its own arguments"
    parser.add_argument("script", nargs=argparse.PARSER, metavar="SCRIPT", help=about)


def run(args: argparse.Namespace) -> int:
    """Run the script as ``python SCRIPT`` would."""
    script = Path(args.script[0])
    if script.suffix.lower() == ".ipynb":
        raise UsageError(
            f"{script} is a notebook. Open it in Jupyter, and run this before its first cell:\n"
            '    import minigrad; minigrad.install_as("paddle")'
        )
    try:
        with telling_guesses():
            source = read_text(script, encoding=args.encoding)
        if not sys.flags.safe_path:
            sys.path[0] = str(script.resolve().parent)
        minigrad.install_as("paddle")
        if args.device:
            minigrad.set_device(args.device)
    except (TextFileError, RuntimeError) as error:
        raise UsageError(error) from None
    sys.argv[:] = args.script
    executor, file = Executor(), os.path.abspath(script)
    executor.namespace["__file__"] = file
    executor.become_main()
    try:
        for unit in executor.compile(source, file):
            executor.run(unit)
    except Exception as error:
        if isinstance(error, SyntaxError) and error.filename == file:
            error.text = linecache.getline(file, error.lineno or 0)  # Python took it for UTF-8
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename in (__file__, *OWN_FILES):
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        return 1
    return 0

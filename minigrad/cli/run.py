"""Run a Paddle script on minigrad, unedited: in it, `import paddle` gives minigrad.

Options come before SCRIPT; whatever follows it is the script's own. So is the exit status.
"""

import argparse
import sys
from pathlib import Path

import minigrad
from minigrad._alias.script import read_script, run_script
from minigrad._files import TextFileError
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
    argv = args.script[1:] if args.script[0] == "--" else args.script
    script = Path(argv[0])
    if script.suffix.lower() == ".ipynb":
        raise UsageError(
            f"{script} is a notebook. Open it in Jupyter, and run this before its first cell:\n"
            '    import minigrad; minigrad.install_as("paddle")'
        )
    try:
        with telling_guesses():
            saved = read_script(script, args.encoding)
        if not sys.flags.safe_path:
            sys.path[0] = str(script.resolve().parent)
        minigrad.install_as("paddle")
        if args.device:
            minigrad.set_device(args.device)
    except (TextFileError, RuntimeError) as error:
        raise UsageError(error) from None
    return run_script(saved, argv)

"""Run a Paddle script on minigrad, unedited: in it, `import paddle` gives minigrad.

Options come before SCRIPT; whatever follows it is the script's own. So is the exit status.
"""

import argparse
import contextlib
import importlib.util
import io
import linecache
import os
import re
import sys
import tokenize
import traceback
from pathlib import Path

import minigrad
from minigrad._alias import spawned
from minigrad._executor import OWN_FILES, Executor
from minigrad._files import TextFileError, read_text_file
from minigrad.cli._common import UsageError, add_encoding, telling_guesses
from minigrad_kernels.arrays import DEVICES

_UNREADABLE = re.compile("'utf-8' codec can't decode|null bytes")  # as of GBK, and of UTF-16


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    about = "where tensors start out (default: gpu if one works, and otherwise cpu)"
    parser.add_argument("--device", choices=DEVICES, help=about)
    add_encoding(parser, "the script")
    about = "a Python file, and its own arguments"
    parser.add_argument("script", nargs=argparse.PARSER, metavar="SCRIPT", help=about)


def _declared_encoding(script: Path) -> str | None:
    """That of a ``coding:`` line, if it fits: an editor may keep the line and save otherwise."""
    with contextlib.suppress(OSError, SyntaxError, LookupError, ValueError):
        if script.is_file():  # a pipe can be read only once
            with tokenize.open(script) as file:
                file.read()
                return None if file.encoding.startswith("utf-8") else file.encoding
    return None


def _as_python_reads(data: bytes) -> str | None:
    with contextlib.suppress(SyntaxError, LookupError, ValueError):
        return importlib.util.decode_source(data)
    return None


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
            saved = read_text_file(script, encoding=args.encoding or _declared_encoding(script))
        if not sys.flags.safe_path:
            sys.path[0] = str(script.resolve().parent)
        minigrad.install_as("paddle")
        if args.device:
            minigrad.set_device(args.device)
    except (TextFileError, RuntimeError) as error:
        raise UsageError(error) from None
    sys.argv[:] = argv
    executor, file = Executor(), os.path.abspath(script)
    executor.namespace["__file__"] = file
    executor.become_main()
    source = io.StringIO(saved.text, newline=None).read()
    if _as_python_reads(saved.data) != source:
        os.environ.update({spawned.SCRIPT: file, spawned.ENCODING: saved.encoding})
        executor.namespace["__spec__"] = spawned.__spec__  # multiprocessing prefers it to __file__
    try:
        for unit in executor.compile(source, file):
            executor.run(unit)
    except Exception as error:
        if isinstance(error, SyntaxError) and error.filename == file:
            error.text = linecache.getline(file, error.lineno or 0)  # Python took it for UTF-8
        elif isinstance(error, SyntaxError) and _UNREADABLE.search(str(error)):
            error.add_note("Python itself reads an imported module: save that file as UTF-8.")
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename in (__file__, *OWN_FILES):
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        return 1
    return 0

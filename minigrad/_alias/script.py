"""Run a script as ``python SCRIPT`` would, in whatever encoding it was saved."""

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

from minigrad._alias import spawned
from minigrad._executor import OWN_FILES, Executor
from minigrad._files import TextFile, read_text_file

_UNREADABLE = re.compile("'utf-8' codec can't decode|null bytes")  # as of GBK, and of UTF-16


def read_script(script: Path, encoding: str | None) -> TextFile:
    """Read it in the given encoding, or the one that it declares, or else the one detected."""
    return read_text_file(script, encoding=encoding or _declared_encoding(script))


def run_script(saved: TextFile, argv: list[str]) -> int:
    """Run it as ``__main__``, and return the exit status. ``argv`` begins with its path."""
    sys.argv[:] = argv
    executor, file = Executor(), os.path.abspath(argv[0])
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

"""Run a reader's code, and report what happens. A local kernel and the browser both use this.

A run is told as events, each a dictionary with a ``kind`` and a ``text``:

- ``out`` and ``err`` are what was printed, ``error`` is a traceback, and ``picture`` is SVG;
- ``cut`` says that there was too much, and ``missing`` names what this Python lacks;
- ``end`` comes last, with ``done``, ``failed``, ``stopped`` or ``unable``.
"""

import ast
import contextlib
import functools
import importlib.util
import io
import json
import linecache
import os
import sys
import tempfile
import traceback
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from minigrad.doctools.run.isolation import isolated

TEXT_LIMIT = 100_000  # characters from one run
PICTURE_LIMIT = 20_000_000  # characters of SVG from one run
MEDIA_TYPE = "application/vnd.minigrad.event+json"

Emit = Callable[[str, str], object]

_OURS = (__file__, ast.__file__)
_LIBRARIES = str(Path(__file__).parents[3]) + os.sep


class _Stream(io.TextIOBase):
    """Stands in for stdout or stderr."""

    encoding = "utf-8"

    def __init__(self, send: Callable[[str], object]) -> None:
        self._send = send

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() takes a str, not {type(text).__name__}")
        self._send(text.encode(errors="backslashreplace").decode())
        return len(text)

    def close(self) -> None:
        """Stay open for the next run."""


class Console:
    """The namespace of one page."""

    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._page = types.ModuleType("__main__")
        self._room: dict[str, int] = {}
        self._streams = [_Stream(functools.partial(self._send, kind)) for kind in ("out", "err")]
        self._set_up_matplotlib()

    def run(self, request: str) -> None:
        """Run a `Cell`, given as JSON."""
        cell = json.loads(request)
        self._room = {"text": TEXT_LIMIT, "picture": PICTURE_LIMIT}
        if missing := _missing(cell["needs"]):
            self._emit("missing", ", ".join(missing))
            self._emit("end", "unable")
            return
        with self._surroundings(cell["alone"]) as namespace:
            ending = self._execute(cell, namespace)
            self._attempt(self._show_figures)
        self._emit("end", ending)

    def _execute(self, cell: dict[str, Any], namespace: dict[str, Any]) -> str:
        # inspect.getsource, numba and tracebacks all ask linecache for the text of a file.
        name, source = f"<example {cell['number']}>", cell["code"] + "\n"
        linecache.cache[name] = (len(source), None, io.StringIO(source).readlines(), name)
        units: list[types.CodeType] = []

        def prepare() -> None:  # all of it first, so that a slip in the last line runs nothing
            body = ast.parse(source, name).body
            for node in body:
                if cell["echoes"] or (node is body[-1] and isinstance(node, ast.Expr)):
                    units.append(compile(ast.Interactive([node]), name, "single"))
                elif isinstance(node, ast.Expr):  # a script's other values show only if pictures
                    units.append(compile(ast.Expression(node.value), name, "eval"))
                else:
                    units.append(compile(ast.Module([node], []), name, "exec"))

        if (ending := self._attempt(prepare)) != "done":
            return ending
        for unit in units:
            ending = self._attempt(functools.partial(self._evaluate, unit, namespace))
            if ending == "stopped" or (ending == "failed" and not cell["raises"]):
                return ending
        return "done"

    def _evaluate(self, unit: types.CodeType, namespace: dict[str, Any]) -> None:
        if _is_picture(value := eval(unit, namespace)):
            self._show(value)

    def _attempt(self, step: Callable[[], object]) -> str:
        try:
            step()
        except BaseException as error:  # even sys.exit must end no more than the run
            if isinstance(error, EOFError):
                error.add_note("An example has no keyboard: give it a value in place of input().")
            self._emit("error", _describe(error))
            if isinstance(error, ModuleNotFoundError) and error.name:
                self._emit("missing", error.name.partition(".")[0])
            return "stopped" if isinstance(error, KeyboardInterrupt) else "failed"
        return "done"

    @contextlib.contextmanager
    def _surroundings(self, alone: bool) -> Iterator[dict[str, Any]]:
        module = types.ModuleType("__main__") if alone else self._page
        with contextlib.ExitStack() as undo:
            if alone:
                scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
                undo.enter_context(isolated(Path(undo.enter_context(scratch))))
            for name in ("stdin", "stdout", "stderr", "displayhook"):
                undo.callback(setattr, sys, name, getattr(sys, name))
            # pickle and dataclasses look for a class in the module that it names.
            undo.callback(sys.modules.update, __main__=sys.modules["__main__"])
            sys.modules["__main__"], sys.stdin, sys.displayhook = module, io.StringIO(), self._show
            sys.stdout, sys.stderr = self._streams
            yield vars(module)

    def _show(self, value: Any) -> None:
        if _is_picture(value):
            self._send("picture", str(value._repr_svg_()))
        elif value is not None and not _is_part_of_a_plot(value):
            print(repr(value))

    def _send(self, kind: str, text: str) -> None:
        """A loop that prints for ever must not fill the page."""
        sort = "picture" if kind == "picture" else "text"
        room = self._room[sort]
        self._room[sort] -= len(text)
        if len(text) <= room:
            self._emit(kind, text)
        elif room >= 0:
            if sort == "text":
                self._emit(kind, text[:room])
            self._emit("cut", "")

    def _set_up_matplotlib(self) -> None:
        if importlib.util.find_spec("matplotlib"):
            import matplotlib.pyplot as plt

            from minigrad.doctools.run.figures import STYLE

            plt.switch_backend("agg")
            plt.rcParams.update(STYLE)
            vars(plt)["show"] = lambda *_, **__: self._show_figures()

    def _show_figures(self) -> None:
        plt = sys.modules.get("matplotlib.pyplot")
        if plt is None:
            return
        try:
            for number in plt.get_fignums():
                plt.figure(number).savefig(file := io.StringIO(), format="svg", dpi=144)
                self._send("picture", file.getvalue())
        finally:
            plt.close("all")


@functools.cache
def in_kernel() -> Console:
    """The console of a Jupyter kernel. Text takes its streams, which send it in batches."""
    streams = {"out": sys.stdout, "err": sys.stderr}
    unsent: set[str] = set()
    publish = importlib.import_module("IPython.display").publish_display_data

    def emit(kind: str, text: str) -> None:
        for other in unsent - {kind}:  # which keeps the order
            streams[other].flush()
            unsent.remove(other)
        if kind in streams:
            streams[kind].write(text)
            unsent.add(kind)
        else:
            publish({MEDIA_TYPE: {"kind": kind, "text": text}})

    return Console(emit)


def _missing(needs: list[str]) -> list[str]:
    if not needs:  # as most have none, the browser is spared these imports
        return []
    from minigrad.doctools.parse.statements import Options
    from minigrad.doctools.run.interpreter import why_skipped

    return [need for need in needs if why_skipped(Options(needs=(need,)))]


def _is_picture(value: object) -> bool:
    return hasattr(type(value), "_repr_svg_")


def _is_part_of_a_plot(value: object) -> bool:
    """What ``plt.plot`` and the like return. The figure says it better."""
    first = value[0] if type(value) in (list, tuple) and value else value  # type: ignore[index]
    return type(first).__module__.startswith("matplotlib.")


def _describe(error: BaseException) -> str:
    """Give the traceback without this file's frames, and with short paths."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if frame.filename not in _OURS]
    text = "".join(report.format()).replace(f'File "{_LIBRARIES}', 'File "')
    text, half = text.encode(errors="backslashreplace").decode(), TEXT_LIMIT // 2
    return text if len(text) <= TEXT_LIMIT else f"{text[:half]}\n...\n{text[-half:]}"

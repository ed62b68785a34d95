"""Run statements in this process and judge them. Nothing here needs threads or processes."""

import ast
import contextlib
import doctest
import functools
import importlib.util
import inspect
import io
import linecache
import os
import re
import shutil
import sys
import traceback
import types
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import minigrad as mg
from minigrad.doctools.parse.blocks import Block
from minigrad.doctools.parse.statements import Options, Statement
from minigrad.doctools.run.compare import Tolerance, matches

OUTPUT_LIMIT = 1_000_000  # characters from one statement
TRACEBACK = "Traceback (most recent call last):\n"

_EXPECTS_ERROR = re.compile(r"(?ms)(.*?)^Traceback \(most recent call last\):\s*$.*?^(\w.*)")


@dataclass(frozen=True)
class Outcome:
    """What became of one statement."""

    kind: Literal["passed", "skipped", "differs", "error"]
    detail: str = ""  # why it was skipped, what it printed, or what went wrong
    offset: int = 0  # the line of the statement that raised, counted from 0

    @property
    def failed(self) -> bool:
        """Whether the statement neither passed nor was skipped."""
        return self.kind in ("differs", "error")


class _Capture(io.StringIO):
    """Stands in for stdout, and stops growing at the limit."""

    encoding = "utf-8"

    def write(self, text: str) -> int:
        super().write(text[: max(0, OUTPUT_LIMIT + 1 - self.tell())])
        return len(text)

    def close(self) -> None:
        """Stay open for the next statement."""

    def take(self) -> str:
        text = self.getvalue()
        self.seek(0)
        self.truncate()
        return text


class Interpreter:
    """One namespace, in which statements run as if typed at Python's prompt."""

    def __init__(self, tolerance: Tolerance | None = None) -> None:
        self.tolerance = tolerance
        self._module = types.ModuleType("__main__")
        self.namespace = vars(self._module)
        self._output = _Capture()
        self._origins: dict[str, tuple[Block, int]] = {}
        self._echoed: object = None

    def run(self, statement: Statement, block: Block) -> Outcome:
        """Run one statement of a block, unless its directives skip it, and compare its output."""
        if reason := why_skipped(statement.options):
            return Outcome("skipped", reason)
        # inspect.getsource, numba and tracebacks all ask linecache for the text of a file.
        name = f"<example {len(self._origins) + 1} at {block.place_of(statement.start)}>"
        source = statement.source + "\n"
        linecache.cache[name] = (len(source), None, io.StringIO(source).readlines(), name)
        self._origins[name] = block, statement.start
        if block.is_cell:
            self.namespace.setdefault("display", print)
        try:
            with self._as_main():
                self._execute(source, name, echo=statement.want is not None)
        except BaseException as error:  # even sys.exit must end no more than the statement
            return self._judge_error(statement, self._output.take(), error, name)
        got = self._output.take()
        if statement.want is None:
            return Outcome("passed")
        if len(got) > OUTPUT_LIMIT:
            return Outcome("error", f"it printed more than {OUTPUT_LIMIT:,} characters")
        if matches(statement.want, got, statement.options.flags, self.tolerance):
            return Outcome("passed")
        if _EXPECTS_ERROR.match(statement.want):
            return Outcome("error", f"it was expected to raise, and did not\n{got}".rstrip())
        return Outcome("differs", got)

    def _execute(self, source: str, name: str, echo: bool) -> None:
        tree = ast.parse(source, name)
        unit = ast.Interactive(tree.body) if echo else tree
        flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        code = compile(unit, name, "single" if echo else "exec", flags, dont_inherit=True)
        result = eval(code, self.namespace)
        if inspect.iscoroutine(result):  # a notebook may await at its top level
            importlib.import_module("asyncio").run(result)

    @contextlib.contextmanager
    def _as_main(self) -> Iterator[None]:
        """pickle and dataclasses look for a class in the module that it names."""
        before = sys.modules["__main__"], sys.stdin, sys.stdout, sys.displayhook
        sys.modules["__main__"], sys.displayhook = self._module, self._echo
        sys.stdin, sys.stdout = io.StringIO(), self._output
        try:
            yield
        finally:
            sys.modules["__main__"], sys.stdin, sys.stdout, sys.displayhook = before

    def _echo(self, value: object) -> None:
        if value is not None:
            print(repr(value))
            if self.namespace.get("_", self._echoed) is self._echoed:  # not the example's own _
                self.namespace["_"] = self._echoed = value

    def _judge_error(
        self, statement: Statement, got: str, error: BaseException, name: str
    ) -> Outcome:
        lines = traceback.format_exception_only(error)
        expected = _EXPECTS_ERROR.match(statement.want or "")
        if statement.options.may_raise:
            return Outcome("passed")
        if expected:
            flags = statement.options.flags
            message = "".join(line for line in lines if not line.startswith("  "))
            # A class may be named with or without the module that defines it.
            want, have = (
                re.sub(r"^[\w.]+\.(?=\w+\b)", "", text) for text in (expected[2], message)
            )
            if flags & doctest.IGNORE_EXCEPTION_DETAIL:
                want, have = want.partition(":")[0], have.partition(":")[0]
            pairs = (want, have), (expected[1], got)
            if all(matches(*pair, flags, self.tolerance) for pair in pairs):
                return Outcome("passed")
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename != __file__]
        line = next((frame.lineno for frame in frames if frame.filename == name), None)
        if isinstance(error, SyntaxError) and error.filename == name:
            frames, line = [], error.lineno
        if isinstance(error, EOFError):
            lines.append("An example has no keyboard: give it a value in place of input().")
        text = "".join([got if expected else "", TRACEBACK, *self._format(frames[-12:]), *lines])
        headline = "it raised something else" if expected else f"it raised {type(error).__name__}"
        return Outcome("error", f"{headline}\n{text.rstrip()}", (line or 1) - 1)

    def _format(self, frames: list[traceback.FrameSummary]) -> Iterator[str]:
        for frame in frames:
            where = f"{frame.filename}:{frame.lineno}"
            if frame.filename in self._origins:
                block, start = self._origins[frame.filename]
                where = str(block.place_of(start + (frame.lineno or 1) - 1))
            yield f"  {where}, in {frame.name}\n    {frame.line}\n"


def why_skipped(options: Options) -> str | None:
    """Return the reason not to run a statement on this machine, if there is one."""
    missing = [need for need in options.needs if not _is_here(need)]
    return options.skip or (f"needs {' and '.join(missing)}" if missing else None)


@functools.cache
def _is_here(need: str) -> bool:
    if need == "GPU":
        device = mg.get_device()
        try:
            mg.set_device("gpu")
        except RuntimeError:
            return False
        mg.set_device(device)
        return True
    if need == "MPI":
        path = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
        return _is_here("mpi4py") and shutil.which("mpiexec", path=path) is not None
    return importlib.util.find_spec(need) is not None

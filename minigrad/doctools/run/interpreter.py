"""Run statements in this process, and judge what they print or raise."""

import doctest
import re
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from minigrad._executor import NO_KEYBOARD, OWN_FILES, Capture, Executor, Mode
from minigrad.doctools.parse.blocks import Block
from minigrad.doctools.parse.statements import Options, Statement
from minigrad.doctools.run.compare import Tolerance, matches
from minigrad.doctools.run.needs import is_here
from minigrad_kernels.sim import standin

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


class Interpreter:
    """One namespace, in which statements run as if typed at Python's prompt."""

    def __init__(self, tolerance: Tolerance | None = None) -> None:
        self.tolerance = tolerance
        self._executor = Executor()
        self.namespace = self._executor.namespace
        self._output = Capture(OUTPUT_LIMIT + 1)
        self._origins: dict[str, tuple[Block, int]] = {}

    def run(self, statement: Statement, block: Block) -> Outcome:
        """Run one statement of a block, unless its directives skip it, and compare its output."""
        if reason := why_skipped(statement.options):
            return Outcome("skipped", reason)
        name = f"<example {len(self._origins) + 1} at {block.place_of(statement.start)}>"
        self._origins[name] = block, statement.start
        if block.is_cell:
            self.namespace.setdefault("display", print)
        mode: Mode = "script" if statement.want is None else "prompt"
        try:
            with self._executor.active(self._output), standin.installed():
                for unit in self._executor.compile(statement.source, name, mode):
                    self._executor.run(unit)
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
        stack = traceback.extract_tb(error.__traceback__)
        frames = [frame for frame in stack if frame.filename not in (__file__, *OWN_FILES)]
        line = next((frame.lineno for frame in frames if frame.filename == name), None)
        if isinstance(error, SyntaxError) and error.filename == name:
            frames, line = [], error.lineno
        if isinstance(error, EOFError):
            lines.append(NO_KEYBOARD)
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
    missing = [need for need in options.needs if not is_here(need)]
    return options.skip or (f"needs {' and '.join(missing)}" if missing else None)

"""Run source code in this process: a page's example, a reader's edit of it, or a student's answer.

All three go through here, so that code which works in one place works in the others. The one
exception is a top-level ``await``, which needs the event loop that a live page is already using.
Nothing here needs threads, processes or any package, since it runs in the browser too.
"""

import __future__

import ast
import contextlib
import importlib
import inspect
import io
import linecache
import sys
import types
import warnings
from collections.abc import Callable, Iterator
from typing import Any, Literal

# Whose values are shown: a script shows none, a cell its last, and the prompt every one.
Mode = Literal["script", "cell", "prompt"]

NO_KEYBOARD = "An example has no keyboard: give it a value in place of input()."
NO_AWAIT = "cannot await at the top level here, where an event loop is already running"
OWN_FILES = (__file__, ast.__file__)  # whose frames a traceback should leave out

_LAZY_ANNOTATIONS = __future__.annotations.compiler_flag


class Capture(io.StringIO):
    """Stands in for stdout. It keeps ``limit`` characters, and lets a flood run off."""

    encoding = "utf-8"

    def __init__(self, limit: int) -> None:
        super().__init__()
        self._limit = limit

    def write(self, text: str) -> int:
        super().write(text[: max(0, self._limit - self.tell())])
        return len(text)

    def close(self) -> None:
        """Stay open for whatever runs next."""

    def take(self) -> str:
        """Return what was kept, and start again."""
        text = self.getvalue()
        self.seek(0)
        self.truncate()
        return text


class Executor:
    """One module, in which pieces of code run one after another. ``show`` gets their values."""

    def __init__(self, name: str = "__main__", show: Callable[[Any], object] | None = None) -> None:
        self._name, self.module = name, types.ModuleType(name)
        self.namespace = vars(self.module)
        self._show = show or (lambda value: print(repr(value)))
        self.flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        self._echoed: object = None

    def compile(self, source: str, filename: str, mode: Mode = "script") -> list[types.CodeType]:
        """Compile all of the source, so that a slip in its last line runs nothing.

        A script is one unit. Otherwise there is one for each statement, so that the caller can look
        at its value, or go on after its error.
        """
        # inspect.getsource, numba and tracebacks all ask linecache for the text of a file.
        source += "" if source.endswith("\n") else "\n"
        linecache.cache[filename] = len(source), None, io.StringIO(source).readlines(), filename
        tree = ast.parse(source, filename)
        if mode == "script":
            return [self._unit(tree, filename, "exec")]
        if mode == "prompt":
            return [self._unit(ast.Interactive(line), filename, "single") for line in _lines(tree)]
        with warnings.catch_warnings(action="ignore"):  # each statement gives its own below
            self._unit(tree, filename, "exec")  # a cell must be a valid script
        units = []
        for node in tree.body:
            if not isinstance(node, ast.Expr):
                units.append(self._unit(ast.Module([node], []), filename, "exec"))
            elif node is tree.body[-1]:
                units.append(self._unit(ast.Interactive([node]), filename, "single"))
            else:
                units.append(self._unit(ast.Expression(node.value), filename, "eval"))
        return units

    def run(self, unit: types.CodeType) -> Any:
        """Run a unit. Return its value, if it is an expression of a cell that was not shown."""
        value = eval(unit, self.namespace)
        if unit.co_flags & inspect.CO_COROUTINE:  # a notebook may await at its top level
            return importlib.import_module("asyncio").run(value)
        return value

    @contextlib.contextmanager
    def active(self, stdout: Any = None, stderr: Any = None) -> Iterator[None]:
        """Give the code its surroundings: its module, the given streams, and no keyboard."""
        streams = {"stdin": io.StringIO(), "stdout": stdout, "stderr": stderr}
        with contextlib.ExitStack() as undo:
            for name, value in (streams | {"displayhook": self._echo}).items():
                undo.callback(setattr, sys, name, getattr(sys, name))
                if value is not None:
                    setattr(sys, name, value)
            # pickle and dataclasses look for a class in the module that it names.
            if self._name in sys.modules:
                undo.callback(sys.modules.update, {self._name: sys.modules[self._name]})
            else:
                undo.callback(sys.modules.pop, self._name, None)
            sys.modules[self._name] = self.module
            yield

    def become_main(self) -> None:
        """Stand as the module of that name for good, as a script does. The streams stay real."""
        sys.modules[self._name] = self.module

    def _unit(self, tree: Any, filename: str, kind: str) -> types.CodeType:
        unit: types.CodeType = compile(tree, filename, kind, self.flags, dont_inherit=True)
        if unit.co_flags & inspect.CO_COROUTINE and _loop_is_running():
            try:  # without the flag, the compiler finds the line
                compile(tree, filename, kind, dont_inherit=True)
            except SyntaxError as error:
                raise SyntaxError(NO_AWAIT, (filename, error.lineno, None, None)) from None
        self.flags |= unit.co_flags & _LAZY_ANNOTATIONS  # it holds from here on, as at the prompt
        return unit

    def _echo(self, value: object) -> None:
        if value is not None:
            self._show(value)
            if self.namespace.get("_", self._echoed) is self._echoed:  # not the code's own _
                self.namespace["_"] = self._echoed = value


def _loop_is_running() -> bool:
    try:
        importlib.import_module("asyncio").get_running_loop()
    except RuntimeError:
        return False
    return True


def _lines(tree: ast.Module) -> list[list[ast.stmt]]:
    """Group the statements as they are typed: those that semicolons join stay together."""
    lines: list[list[ast.stmt]] = []
    for node in tree.body:
        if lines and node.lineno == lines[-1][-1].end_lineno:
            lines[-1].append(node)
        else:
            lines.append([node])
    return lines

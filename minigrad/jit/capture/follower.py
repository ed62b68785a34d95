"""Follow the Python that runs during a trace, line by line, as a debugger does."""

import contextlib
import gc
import inspect
import re
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FrameType, FunctionType
from typing import Any

from minigrad.autograd.op import Op
from minigrad.jit.capture import bytecode, trust
from minigrad.jit.capture.guards import Line
from minigrad.jit.capture.reach import Reach
from minigrad.jit.capture.reads import Reads

# Outside the engine, our classes read attributes that users set, such as a layer's mode.
_LAYERS = re.compile(r"minigrad\.(?!jit|autograd|ops|tensor|_)")
_EXCEPT = "an op whose error would be caught (take it out of the try)"


class Follower:
    """A trace function for ``sys.settrace``, which has each line guarded just before it runs.

    It sees this thread only. A debugger or a coverage tool that was there first gets every event.
    """

    def __init__(self, reach: Reach) -> None:
        self.reads = Reads(reach)
        self._reach = reach
        self._frames: list[FrameType] = []  # the followed ones that are running
        self._inner: dict[int, CodeType] = {}  # of the functions that followed code may define
        self._entered: set[FunctionType] = set()
        self.frames_followed = 0
        self._outer: Any = None
        self._stopped = self._heard = self._collects = False

    @contextlib.contextmanager
    def following(self) -> Iterator[None]:
        """Follow what is called inside the ``with`` block."""
        self._outer, self._collects, self._heard = sys.gettrace(), gc.isenabled(), False
        gc.disable()  # or the __del__ of some stranger would seem to be part of the function
        sys.settrace(self)
        try:
            yield
        finally:
            intact = self._is_installed()
            if intact:
                sys.settrace(self._outer)
            self._resume_collection()
            lost, self._frames = self._frames, []
        if lost or not (intact and self._heard):
            self._reach.refuse("a debugger that takes over sys.settrace")

    def stop(self) -> None:
        """After a graph break there is nothing more to learn."""
        self._stopped = True
        self._resume_collection()

    def _is_installed(self) -> bool:
        current: object = sys.gettrace()
        return current is self

    def _resume_collection(self) -> None:
        if self._collects:
            self._collects = False
            gc.enable()

    def __call__(self, frame: FrameType, event: str, argument: Any) -> Any:
        """A function has been called, or a generator resumed. Return its own trace function."""
        self._heard = True
        theirs = self._outer and self._pass_on(self._outer, frame, event, argument)
        if self._stopped or not self._safely(self._enter, frame):
            return theirs
        self._frames.append(frame)
        self.frames_followed += 1
        lines = bytecode.expressions(frame.f_code)

        def on_event(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal theirs
            if theirs:
                theirs = self._pass_on(theirs, frame, event, argument) or theirs
            if not self._stopped:
                self._safely(self._step, frame, event, lines.get(frame.f_lineno, []))
                if event == "return" and (name := self._reach.memoized.get(id(frame.f_code))):
                    self._safely(self._reach.add, argument, name)  # it now lives outside the call
            if event == "return" and frame in self._frames:
                self._frames.remove(frame)
            return on_event

        return on_event

    def _pass_on(self, theirs: Any, frame: FrameType, event: str, argument: Any) -> Any:
        """Call another tool's trace function, which may well install or remove itself."""
        installed = self._is_installed()
        result = theirs(frame, event, argument)
        if installed and not self._is_installed():
            self._outer = sys.gettrace()
            sys.settrace(self)
        return result

    def _safely(self, method: Callable[..., Any], *arguments: Any) -> Any:
        """An error here would surface in the user's code, so it becomes a graph break."""
        try:
            return method(*arguments)
        except Exception as error:
            self._reach.refuse(f"code that it cannot follow ({error!r})")
            return None
        finally:
            if self._reach.refused:
                self.stop()

    def _step(self, frame: FrameType, event: str, expressions: list[bytecode.Expression]) -> None:
        self.reads.finish_imports()
        code = frame.f_code
        if event == "line":
            self._reach.guards.line = line_of(frame)
            self.reads.line(frame, expressions)
        elif event == "return" and code.co_flags & inspect.CO_GENERATOR:
            managed = frame.f_back and frame.f_back.f_code.co_name == "__enter__"
            if managed and _fates_at(frame):  # as in @contextmanager
                self._reach.refuse(_EXCEPT)

    def _enter(self, frame: FrameType) -> bool:
        """Tell whether a frame is to be followed, and if so take in its function."""
        code, module, caller = frame.f_code, frame.f_globals.get("__name__"), frame.f_back
        if trust.is_trusted(module):
            self._enter_library(frame, module)
            return False
        functions = self._reach.functions.get(id(code), [])
        known, standard = functions or id(code) in self._inner, trust.is_standard(module)
        wanted = caller in self._frames or _calls_back(caller)
        if not known:
            # What Python itself calls, to import or to print, is no part of the function.
            if standard or not wanted or code.co_name in ("write", "flush", "<module>"):
                return False
            functions = self._find_function(frame)
        elif standard and not wanted:
            return False
        self._inner |= {id(x): x for x in code.co_consts if isinstance(x, CodeType)}
        self._reach.guards.line = line_of(frame)
        for function in [f for f in functions if f not in self._entered]:
            self._entered.add(function)
            self.reads.enter(function)
        # These two only pass on what a generator or another __exit__ decides.
        generic = code.co_qualname.startswith(("_GeneratorContextManager", "ExitStack."))
        if code.co_name == "__exit__" and not generic and bytecode.may_return_true(code):
            self._reach.guards.line = line_of(caller)
            self._reach.refuse(_EXCEPT)
        return True

    def _enter_library(self, entered: FrameType, module: Any) -> None:
        code = entered.f_code
        if code is Op.run.__code__:  # on other values, it may raise where now it does not
            fates: set[bytecode.Fate] = set()
            for frame in self._frames:
                if not trust.is_standard(frame.f_globals.get("__name__")):
                    fates |= _fates_at(frame)
                    if "dropped" in fates or fates >= {"replaced", "unmatched"}:
                        self._reach.guards.line = line_of(frame)
                        self._reach.refuse(_EXCEPT)
        elif module == "logging" and code.co_name in ("isEnabledFor", "getEffectiveLevel"):
            logger = entered.f_locals["self"]
            self._reach.guard_level(getattr(logger, "logger", logger))  # an adapter wraps one
        elif code.co_varnames[:1] == ("self",) and _LAYERS.match(module):
            self._reach.add_library_attributes(bytecode.attribute_names(code))

    def _find_function(self, frame: FrameType) -> list[FunctionType]:
        """Search the heap for a function that library code has kept, such as an op's forward."""
        code, variables = frame.f_code, frame.f_locals
        found = [
            f
            for f in gc.get_referrers(code)
            if type(f) is FunctionType and f.__code__ is code and f.__globals__ is frame.f_globals
        ]
        for function in found:
            self._reach.add(function, function.__name__)
        if not found:
            self._reach.refuse(f"calling {code.co_name}, which it cannot find")
        if code.co_varnames[:1] == ("self",):
            self._reach.add(variables.get("self"), "self")
        return found


def line_of(frame: FrameType | None) -> Line:
    """Find the innermost running line that belongs to neither Python nor a library of ours."""
    assert frame is not None
    while frame.f_back and _is_library(frame.f_globals.get("__name__")):
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


def _fates_at(frame: FrameType) -> set[bytecode.Fate]:
    return bytecode.tried(frame.f_code).get(frame.f_lasti, set())


def _calls_back(caller: FrameType | None) -> bool:
    """Tell whether a frame belongs to a library that calls the functions it is given."""
    module = str(caller and caller.f_globals.get("__name__"))
    return trust.package(module) in ("minigrad", "numpy") and not module.startswith("minigrad.jit.")


def _is_library(module: str | None) -> bool:
    return trust.is_standard(module) or trust.is_trusted(trust.package(module))

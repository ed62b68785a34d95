"""Two ways to pause a thread at a barrier or a shuffle. Both give the same results and reports.

A greenlet is a function call that can be paused, and needs no source, so it works at Python's
prompt. A browser has no greenlets, so there the kernel is rewritten into a generator.
"""

import contextvars
import functools
import importlib
import sys
from collections.abc import Callable, Generator, Iterator
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple, NoReturn

from minigrad_kernels.sim import rewriting, sources

# Where a thread waits: (code, line, instruction) of each call, from the barrier out to the kernel.
Stop = tuple[tuple[CodeType, int, int], ...]
# A thread yields where it waits and what it asks for, and is sent the answer. At the end it returns
# what the kernel did.
Thread = Generator[tuple[Stop, Any], Any, Any]


class Greenlets:
    """Threads as greenlets."""

    def __init__(self) -> None:
        self._greenlet = importlib.import_module("greenlet")
        self.names: dict[str, Any] = {}  # the globals that a kernel needs

    def thread(self, kernel: Callable[..., Any], args: list[Any]) -> Thread:
        paused = self._greenlet.greenlet(kernel)
        paused.gr_context = contextvars.copy_context()  # which holds np.errstate, among others
        result = paused.switch(*args)
        while not paused.dead:
            result = paused.switch((yield result))
        return result

    def pausing(self, ask: Callable[..., Any]) -> Callable[..., Any]:
        """Make a function that pauses its thread, which then yields what ``ask`` returned."""

        @functools.wraps(ask)
        def pause(*args: Any, **kwargs: Any) -> Any:
            calls = []
            frame: FrameType | None = sys._getframe(1)
            while frame is not None:
                calls.append(_place(frame))
                frame = frame.f_back
            return self._greenlet.getcurrent().parent.switch((tuple(calls), ask(*args, **kwargs)))

        return pause


class _Started(NamedTuple):
    """A call that has yet to run, and may pause."""

    generator: Iterator[None]


class Generators:
    """Threads as generators."""

    def __init__(self) -> None:
        self.names: dict[str, Any] = {rewriting.START: self._start, rewriting.FINISH: _finish}
        self._asks: dict[int, Callable[..., Any]] = {}  # by the id of the function that pauses
        # By id, since equal code may differ in file.
        self._rewritten: dict[int, CodeType | None] = {}

    def thread(self, kernel: Callable[..., Any], args: list[Any]) -> Thread:
        outermost: Any = _finish(self._start(kernel)(*args))
        reply = None
        while True:
            try:
                request = outermost.send(reply)
            except StopIteration as end:
                return end.value
            calls, call = [], outermost
            while inner := getattr(call, "gi_yieldfrom", None):
                calls.append(_place(call.gi_frame))
                call = inner
            reply = yield tuple(reversed(calls)), request

    def pausing(self, ask: Callable[..., Any]) -> Callable[..., Any]:
        """Make a function that ``_start`` will replace with a pause."""

        @functools.wraps(ask)
        def pause(*args: Any, **kwargs: Any) -> NoReturn:
            """Only code that could not be rewritten comes here."""
            raise RuntimeError(
                "without the package greenlet, 'sim' cannot wait for other threads here. It needs "
                "the source of the kernel and its device functions, which Python's prompt and "
                "exec() do not keep, and it cannot wait inside a comprehension. Define the kernel "
                "again in a file or an example, with the call in a plain loop, or install greenlet."
            )

        self._asks[id(pause)] = ask
        return pause

    def _start(self, function: Any) -> Any:
        """Give what to call in a function's place."""
        if ask := self._asks.get(id(function)):
            return lambda *args, **kwargs: _Started(_wait(ask(*args, **kwargs)))
        if type(function) is not FunctionType or rewriting.START not in function.__globals__:
            return function
        if (key := id(function.__code__)) not in self._rewritten:
            self._rewritten[key] = rewriting.as_generator(function)
        if (code := self._rewritten[key]) is None:
            return function
        generator = rewriting.with_code(function, code, function.__globals__)
        return lambda *args, **kwargs: _Started(generator(*args, **kwargs))


def choose() -> Greenlets | Generators:
    """Give greenlets where there are any."""
    try:
        return Greenlets()
    except ImportError:
        return Generators()


def _finish(result: Any) -> Iterator[None]:
    return result.generator if type(result) is _Started else _done(result)


def _wait(request: Any) -> Generator[Any, Any, Any]:
    return (yield request)


def _done(result: Any) -> Generator[None, None, Any]:
    yield from ()
    return result


def _place(frame: FrameType) -> tuple[CodeType, int, int]:
    return frame.f_code, frame.f_lineno, sources.instruction(frame.f_code, frame.f_lasti)

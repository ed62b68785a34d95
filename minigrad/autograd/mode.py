"""Whether ops are being recorded. Each thread has its own answer."""

import functools
import inspect
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ParamSpec, Self, TypeVar, overload

if TYPE_CHECKING:
    from minigrad.autograd.observer import Observer

P = ParamSpec("P")
R = TypeVar("R")


class _Mode(threading.local):
    def __init__(self) -> None:
        self.recording = True
        self.observers: tuple[Observer, ...] = ()
        self.outer: list[bool] = []  # what each open `with` block will restore


mode = _Mode()


class _Switch:
    """A context manager and decorator that turns recording on or off."""

    _recording: bool

    def __enter__(self) -> None:
        mode.outer.append(mode.recording)
        mode.recording = self._recording

    def __exit__(self, *error: object) -> None:
        mode.recording = mode.outer.pop()

    def __call__(self, function: Callable[P, R]) -> Callable[P, R]:
        @functools.wraps(function)
        def call(*args: P.args, **kwargs: P.kwargs) -> R:
            with self:
                return function(*args, **kwargs)

        @functools.wraps(function)
        def generate(*args: P.args, **kwargs: P.kwargs) -> Any:
            """Switch for each stretch of a generator, and not while its caller runs."""
            generator: Any = function(*args, **kwargs)
            resume, sent = generator.send, None
            while True:
                try:
                    with self:
                        value = resume(sent)
                except StopIteration as end:
                    return end.value
                try:
                    resume, sent = generator.send, (yield value)
                except BaseException as error:  # from throw() or close()
                    resume, sent = generator.throw, error

        return generate if inspect.isgeneratorfunction(function) else call


class no_grad(_Switch):
    """Record nothing in this thread, inside a ``with`` block or a function under ``@no_grad()``.

    Use it to evaluate a model, which saves time and memory, and to update weights by hand.

    Args:
        *function (Callable[..., Any]): The function under a bare ``@no_grad``. Otherwise pass
            nothing.

    Examples:
        >>> import minigrad as mg
        >>> w = mg.to_tensor(3.0, stop_gradient=False)
        >>> with mg.no_grad():
        ...     print(w * 2)
        Tensor(6.)
    """

    _recording = False

    @overload
    def __new__(cls) -> Self: ...
    @overload
    def __new__(cls, function: Callable[P, R], /) -> Callable[P, R]: ...  # type: ignore[misc]
    def __new__(cls, *function: Callable[..., Any]) -> Any:
        switch = super().__new__(cls)
        return switch(*function) if function else switch  # `@no_grad` works without brackets


class enable_grad(_Switch):
    """Record again inside :api:`minigrad.no_grad`, as a ``with`` block or as ``@enable_grad()``.

    Examples:
        >>> import minigrad as mg
        >>> w = mg.to_tensor(3.0, stop_gradient=False)
        >>> with mg.no_grad(), mg.enable_grad():
        ...     print(w * 2)
        Tensor(6., stop_gradient=False)
    """

    _recording = True


class set_grad_enabled:
    """Turn recording on or off in this thread: from now on, or to the end of a ``with`` block.

    Args:
        mode: Whether ops are recorded.

    Examples:
        >>> import minigrad as mg
        >>> with mg.set_grad_enabled(False):
        ...     mg.is_grad_enabled()
        False
    """

    def __init__(self, mode: bool) -> None:
        self._before = _swap(bool(mode))

    def __enter__(self) -> None:
        pass

    def __exit__(self, *error: object) -> None:
        _swap(self._before)


def is_grad_enabled() -> bool:
    """Tell whether this thread is recording ops.

    Returns:
        False inside :api:`minigrad.no_grad`.

    Examples:
        >>> import minigrad as mg
        >>> mg.is_grad_enabled()
        True
    """
    return mode.recording


def _swap(recording: bool) -> bool:
    before, mode.recording = mode.recording, recording
    return before

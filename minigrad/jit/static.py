"""``to_static``: keep a program for each kind of call, and run the one that fits."""

import contextlib
import functools
import inspect
import warnings
from collections import deque
from collections.abc import Callable, Sequence
from types import MethodType
from typing import Any, NamedTuple

import numpy as np

from minigrad import device
from minigrad._base import dtypes
from minigrad._base.caller import users_line
from minigrad.autograd.mode import mode
from minigrad.jit.capture.arguments import describe, flatten, name_arrays
from minigrad.jit.capture.call import Capture
from minigrad.jit.capture.guards import Guards
from minigrad.jit.codegen import Module
from minigrad.jit.function import CompiledFunction
from minigrad.jit.training import (
    BuildStrategy,
    CompiledStep,
    LossFinder,
    check_whole_step,
    finish_eagerly,
)
from minigrad.nn.layer import Layer
from minigrad.static import InputSpec, read_specs
from minigrad.tensor import Tensor
from minigrad_kernels import backends

MOST_TRACES = 32


class _Entry(NamedTuple):
    key: Any
    guards: Guards
    program: CompiledFunction | CompiledStep | None  # None: this kind of call runs eagerly


class StaticFunction:
    """What :api:`minigrad.jit.to_static` makes of a function. Call it as you would the function.

    Args:
        function: The eager function.
        build_strategy: As for ``to_static``.
        full_graph: As for ``to_static``.
        input_spec: As for ``to_static``.

    Examples:
        >>> import minigrad as mg
        >>> double = mg.jit.StaticFunction(lambda x: x + x)
        >>> double(mg.ones([3]))
        Tensor([2., 2., 2.])
        >>> print(double.code)
        def forward(x):
            v1 = x + x  # float32[3]
            return [v1]
    """

    _specs: Sequence[InputSpec] = ()

    def __init__(
        self,
        function: Callable[..., Any],
        build_strategy: BuildStrategy | None = None,
        full_graph: bool = False,
        input_spec: Sequence[InputSpec] | None = None,
    ) -> None:
        if not callable(function) or isinstance(function, type):
            raise TypeError(f"to_static takes a function or a Layer object, not {function!r}")
        if not isinstance(build_strategy, BuildStrategy | None):
            raise TypeError(f"build_strategy must be a jit.BuildStrategy, not {build_strategy!r}")
        functools.update_wrapper(self, function, updated=())
        self._function, self._strategy, self._full_graph = function, build_strategy, full_graph
        self._name = getattr(function, "__name__", type(function).__name__)
        self._parameters = _parameter_names(function)
        self._specs = () if input_spec is None else read_specs("input_spec", input_spec)
        self._entries: deque[_Entry] = deque(maxlen=MOST_TRACES)  # the latest used comes first
        self._warned: set[tuple[str, int]] = set()
        self._filled: Any = None  # the key of the last trace, if all it did wrong was fill a cache
        self._misses = 0  # calls in a row that no entry fitted

    def __get__(self, instance: object, owner: type) -> Any:
        """Work as a method too."""
        return self if instance is None else MethodType(self, instance)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._specs:
            self._check_specs(args, kwargs)
        strategy = self._strategy
        optimizer = strategy._optimizer if strategy and mode.recording else None
        training = strategy if optimizer else None
        if mode.observers:  # another trace, or detect_anomaly, wants to see each op
            return self._eagerly(training, args, kwargs)
        given: list[Any] = []
        arguments = self._with_lengths_as_array(args, kwargs)
        fuse = bool(strategy and strategy.fuse)
        key = _settings(), fuse, optimizer, flatten(arguments, given), list(map(describe, given))
        for entry in tuple(self._entries):
            if entry.key == key and entry.guards.hold(given, arguments):
                self._use(entry)
                if entry.program is None:
                    return self._eagerly(training, args, kwargs)
                return entry.program(given)
        return self._trace(training, key, given, arguments)

    @property
    def code(self) -> str:
        """The generated source of the program that ran last."""
        return "\n\n".join(self._module().sources)

    def _module(self) -> Module:
        if not self._entries:
            raise RuntimeError(f"{self._name} has no program yet: call it once first")
        if (program := self._entries[0].program) is None:
            raise RuntimeError(f"{self._name} last ran eagerly, as its warning said")
        return program.module

    def _check_specs(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        names = dict(enumerate(self._parameters))
        for i, spec in enumerate(self._specs, start=names.get(0) == "self"):
            name = names.get(i, f"argument {i}")
            x: Any = args[i] if i < len(args) else kwargs.get(name)
            if not spec._describes(x):
                is_array = isinstance(x, (Tensor, np.ndarray))
                given = f"{x.dtype} of shape {list(x.shape)}" if is_array else f"{x!r:.80}"
                raise ValueError(
                    f"{name} of {self._name} is {given}, but its input_spec is {spec}. "
                    "Change one of them; None in a shape allows any size."
                )

    def _use(self, entry: _Entry) -> None:
        self._misses = 0
        if self._entries[0] is not entry:
            others = [other for other in tuple(self._entries) if other is not entry]
            self._entries = deque([entry, *others[: MOST_TRACES - 1]], MOST_TRACES)

    def _with_lengths_as_array(self, args: Any, kwargs: dict[str, Any]) -> tuple[Any, Any]:
        """Make ``sequence_length`` an input even as a list, or each batch would be traced anew."""
        if isinstance(lengths := kwargs.get("sequence_length"), (list, tuple)):
            return args, {**kwargs, "sequence_length": np.array(lengths)}
        if "sequence_length" in self._parameters[: len(args)]:
            i = self._parameters.index("sequence_length")
            if isinstance(args[i], (list, tuple)):
                return (*args[:i], np.array(args[i]), *args[i + 1 :]), kwargs
        return args, kwargs

    def _eagerly(self, training: BuildStrategy | None, args: Any, kwargs: dict[str, Any]) -> Any:
        if not training:
            return self._function(*args, **kwargs)
        with LossFinder() as finder:
            result = self._function(*args, **kwargs)
        return finish_eagerly(training, finder.loss(), result)

    def _trace(
        self, training: BuildStrategy | None, key: Any, given: list[Any], arguments: Any
    ) -> Any:
        self._count_a_miss(key)
        capture, finder = Capture(self._report, may_fill=key != self._filled), LossFinder()
        with finder if training else contextlib.nullcontext():
            names = name_arrays(self._parameters, *arguments)
            result = capture.run(self._function, arguments, names)
        if _settings() != key[0]:
            capture.graph_break("a change to minigrad's settings (make it outside)")
        fuse = key[1]
        if fuse and {y.device for step in capture.steps for y in step.outputs} - {""} == {"cpu"}:
            backends.require_numba("fuse=True on 'cpu'", "Leave fuse out, or use 'sim'")
        program: CompiledFunction | CompiledStep | None = None
        if training:
            check_whole_step(capture, given)
            program = None if capture.failed else CompiledStep(training, capture, finder.loss())
        elif not capture.failed:
            program = CompiledFunction(self._name, capture, given, fuse)
        self._filled = key if capture.filled else None
        if program and not capture.failed:  # tracing backward may have met a graph break too
            self._entries.appendleft(_Entry(key, capture.settle(given, arguments), program))
            return program.first_result(capture, given, result)
        if not capture.filled:
            self._entries.appendleft(_Entry(key, capture.settle(given, arguments), None))
        return finish_eagerly(training, finder.loss(), result) if training else result

    def _count_a_miss(self, key: Any) -> None:
        """Tracing on every call gives right answers, but is slower than never tracing at all."""
        self._misses += 1
        if self._misses == MOST_TRACES and self._entries:
            last = self._entries[0]
            guard = last.guards.changed() if last.key == key else None
            culprit = guard.name if guard else "a shape or a plain argument"
            message = (
                f"{self._name} was traced {MOST_TRACES} times in a row, because "
                f"{culprit} keeps changing. Pass changing numbers as tensors, "
                "and pad batches to a few shapes."
            )
            warnings.warn_explicit(message, UserWarning, *users_line()[:2])

    def _report(self, what: str, file: str, line: int) -> None:
        message = f"{file}:{line}: a static graph does not allow {what}"
        if self._full_graph:
            raise RuntimeError(f"{message}, and full_graph=True forbids running it eagerly")
        if (file, line) not in self._warned:
            self._warned.add((file, line))
            warnings.warn_explicit(
                f"{message}, so {self._name} runs eagerly", UserWarning, file, line
            )


def _settings() -> tuple[Any, ...]:
    """Give all the global state that minigrad's own functions read."""
    return mode.recording, device.get_device(), dtypes.to_dtype(None), backends.get_backend()


def _parameter_names(function: Callable[..., Any]) -> list[str]:
    """Name the arguments that can be given by position."""
    try:
        signature = inspect.signature(function.forward if isinstance(function, Layer) else function)
    except ValueError:
        return []
    return [name for name, p in signature.parameters.items() if p.kind <= p.POSITIONAL_OR_KEYWORD]


def _static_layer(
    layer: Layer,
    strategy: BuildStrategy | None,
    full_graph: bool,
    specs: Sequence[InputSpec] | None = None,
) -> Layer:
    """Make a layer that has the very same attributes, and differs only in how it is called."""
    static = StaticFunction(layer, strategy, full_graph, specs)
    members = {
        "_static": staticmethod(static),
        # Another object of this class, such as a slice, would run this layer and not itself.
        "__new__": lambda _, *args, **kwargs: type(layer)(*args, **kwargs),
        "__call__": staticmethod(static),
        "__reduce_ex__": lambda self, protocol: (
            _static_layer,
            (layer, strategy, full_graph, specs),
        ),
        "__module__": type(layer).__module__,
        "code": property(lambda self: static.code),
    }
    static_layer: Layer = object.__new__(type(type(layer).__name__, (type(layer),), members))
    object.__setattr__(static_layer, "__dict__", vars(layer))
    return static_layer


def to_static(
    function: Callable[..., Any] | None = None,
    input_spec: Sequence[InputSpec] | None = None,
    *,
    build_strategy: BuildStrategy | None = None,
    full_graph: bool = False,
) -> Any:
    """Trace a function or a Layer into straight-line code over arrays. See :chapter:`20`.

    It saves the cost of tensors and graph nodes, so it pays when there are many small ops.

    The first call runs your Python and records its ops; later calls of the same kind run the
    recording. Tensors, ndarrays and ``sequence_length`` are its inputs. Parameters are read afresh
    on every call, and random ops draw afresh. The 32 kinds used last are kept.

    These are watched, and a change in one makes a new kind: the shape, dtype, device and
    ``stop_gradient`` of each tensor; the other arguments; minigrad's settings; and each variable,
    attribute and item that is read by a line that ran, in any function and at any depth. A call
    that only fills something in, such as a ``cached_property``, is traced once more.

    What can be neither recorded nor watched is a graph break: the call runs eagerly, after one
    warning that names the line. That is reading a value (``if x > 0``, ``item``, ``.grad``),
    indexing with a mask, writing in place, hooks, PyLayer, ``create_graph``, an op whose error
    would be caught, keeping a tensor for later, and changing anything outside the function. So is
    state that Python does not show (the clock, files, iterators, ``eval``, other random numbers
    than minigrad's), and using the whole of an ndarray over 64 KiB or of over 10,000 items.

    Note:
        These happen only while tracing: ``print``, logging, warnings, taking a lock, turning an
        op's error into another, and ``append`` to a list that the function never reads.

    Args:
        function: A function, a method or a Layer. With None, the result is a decorator.
        input_spec: An :api:`~minigrad.static.InputSpec` for each of the first arguments. A call
            that does not fit them is refused. Each shape that fits is still traced on its own.
        build_strategy: With an optimizer set, it makes each call a whole training step. With
            ``fuse=True``, runs of small ops become kernels.
        full_graph: Raise a RuntimeError in place of running eagerly.

    Returns:
        A :api:`minigrad.jit.StaticFunction`; or, for a Layer, a Layer that shares all its
        attributes and also has ``.code``. The original still runs eagerly.

    Examples:
        >>> import minigrad as mg
        >>> @mg.jit.to_static
        ... def energy(x):
        ...     unused = mg.exp(x)
        ...     return (x * x + x * x).sum()
        >>> energy(mg.to_tensor([1.0, 2.0]))
        Tensor(10.)
        >>> print(energy.code)
        def forward(x):
            v1 = x * x  # float32[2]
            v2 = v1 + v1  # float32[2]
            v3 = np.asarray(sum(v2, axis=(0,), keepdims=False))  # float32[]
            return [v3]
    """
    if function is None:
        return functools.partial(
            to_static, input_spec=input_spec, build_strategy=build_strategy, full_graph=full_graph
        )
    if isinstance(function, Layer):
        return _static_layer(function, build_strategy, full_graph, input_spec)
    return StaticFunction(function, build_strategy, full_graph, input_spec)

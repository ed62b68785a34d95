"""Record the ops that run, forward and backward, as the steps of a program."""

import contextlib
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from minigrad.autograd.graph import Edge, Node, new_leaf
from minigrad.autograd.op import Op
from minigrad.autograd.recomputation import SegmentObserver
from minigrad.autograd.route import gradients
from minigrad.jit.ir import Step, Value
from minigrad.tensor import Tensor
from minigrad_kernels.arrays import device_of


class Tracer(SegmentObserver):
    """Knows each array by its identity, and so can tell which step's output an input is."""

    def __init__(self, on_break: Callable[[str], None] | None = None) -> None:
        self.steps: list[Step] = []
        self.arrays: dict[Value, Any] = {}  # what each value held in this run
        self.outside: dict[Value, weakref.ref[Tensor] | None] = {}  # values that no step made
        self._known: dict[int, Value] = {}
        self._on_break = on_break

    def bind(self, array: Any, value: Value | None = None) -> Value:
        """Say that an array is the content of a value, or of a new one."""
        if value is None:
            shape, dtype = getattr(array, "shape", None), getattr(array, "dtype", "reserve")
            value = Value(shape, str(dtype))
        self.arrays[value], self._known[id(array)] = array, value
        return value

    def find(self, x: Tensor) -> Value | None:
        """Find a tensor's value, if a step has used it."""
        return self._known.get(id(x._data))

    def value_of(self, x: Any) -> Any:
        """Find the value that an op's input stands for. A plain number stands for itself."""
        if x is None or isinstance(x, (int, float)):
            return x
        array = x._data if isinstance(x, Tensor) else x
        if id(array) not in self._known:
            self.outside[self.bind(array)] = weakref.ref(x) if isinstance(x, Tensor) else None
        return self._known[id(array)]

    def _saw_op(
        self, op: Op, inputs: Sequence[Any], settings: dict[str, Any], outputs: Sequence[Any]
    ) -> None:
        values = [self.value_of(x) for x in inputs]
        recorded = any(isinstance(y, Tensor) and y._edge for y in outputs)
        tracked = tuple(recorded and isinstance(x, Tensor) and bool(x._edge) for x in inputs)
        results = []
        for y in outputs:
            if isinstance(y, Tensor) and id(y._data) in self._known:
                y._data = y._data[...]  # an op may return an old array; this view is a new one
            results.append(self.bind(y._data if isinstance(y, Tensor) else y))
            if isinstance(y, Tensor):
                results[-1].device, results[-1].order = device_of(y._data), _order(y._data)
        self.steps.append(Step(op, values, settings, results, isinstance(outputs, tuple), tracked))

    @contextlib.contextmanager
    def _around_segment(self) -> Iterator[None]:
        first = len(self.steps)
        yield
        for step in self.steps[first:]:
            step.segment = first

    def _saw_graph_break(self, what: str, x: Tensor | None) -> None:
        if self._on_break:
            self._on_break(what)


def _order(array: Any) -> tuple[int, ...]:
    long = [axis for axis, size in enumerate(array.shape) if size > 1]
    return tuple(sorted(long, key=lambda axis: -abs(array.strides[axis])))


def differentiate(
    steps: list[Step],
    arrays: Mapping[Value, Any],
    leaves: Mapping[Value, Edge],
    seeds: Sequence[tuple[Value, Tensor]],
) -> dict[Value, Tensor]:
    """Rebuild the graph that the steps would have left, and walk it, latest use first.

    Under a tracer, this is what appends the backward pass: the rules are made of ops too.
    """
    made = dict(leaves)
    for step in steps:
        flowing = [(i, step.inputs[i]) for i, flows in enumerate(step.tracked) if flows]
        if edges := {i: made[x] for i, x in flowing if x in made}:
            inputs = [arrays[x] if isinstance(x, Value) else x for x in step.inputs]
            node = Node(step.op, inputs, edges, [arrays[y] for y in step.outputs], step.settings)
            made.update({y: (node, i) for i, y in enumerate(step.outputs)})
    starts = [(made[y], g) for y, g in seeds if y in made]
    found = gradients(starts, set(leaves.values()), retain_graph=True, sort=True)
    return {x: found[edge] for x, edge in leaves.items() if edge in found}


def new_leaves(values: Sequence[Value]) -> dict[Value, Edge]:
    """Give each value a leaf that belongs to no tensor, so that no hook or ``.grad`` is touched."""
    return {x: new_leaf() for x in values}

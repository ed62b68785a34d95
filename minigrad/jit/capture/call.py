"""The first call: run the function for real, and find out whether its trace can stand in for it."""

import gc
import operator
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minigrad._base.caller import users_line
from minigrad._base.variable import wrap
from minigrad.autograd import versions
from minigrad.autograd.op import Op
from minigrad.jit.capture.arguments import (
    StandIn,
    counterparts,
    flatten,
    items_of,
    plain_values,
    unflatten,
)
from minigrad.jit.capture.guards import Guards
from minigrad.jit.capture.tracer import Tracer
from minigrad.jit.ir import Value
from minigrad.tensor import Tensor
from minigrad_kernels.arrays import storage_of


class Capture(Tracer):
    """One traced call. If it meets what a trace cannot hold, it carries on as an eager call."""

    def __init__(self, report: Callable[[str, str, int], None]) -> None:
        super().__init__()
        self.guards = Guards()
        self.failed = False
        self.inputs: list[Value] = []  # the arguments' arrays, and then the captured tensors'
        self.captured: list[Tensor] = []  # tensors from outside, such as parameters
        self.constants: dict[Value, Any] = {}  # arrays that the function made from nothing
        self._report = report
        self._made: list[tuple[weakref.ref[Tensor], tuple[str, int, str]]] = []
        self._stand_ins: list[tuple[Tensor, weakref.ref[Tensor]]] = []
        self._started = next(versions.clock)

    def run(self, function: Callable[..., Any], arguments: Any, names: list[str]) -> Any:
        """Call the function on ``(args, kwargs)``, whose arrays have these names."""
        found: list[Any] = []
        self.outline = flatten(self._call(function, arguments, names), found, (Tensor, StandIn))
        if any(isinstance(y, np.ndarray) for y in (*found, *plain_values(self.outline))):
            self.graph_break("returning an ndarray (return a tensor)")
        if not self.failed:
            # New handles on the same results: any old tensor that is still alive now was kept.
            found = [self._new_handle(y) for y in found]
            self._check_nothing_is_kept()
        if effect := self.guards.side_effect():
            self.graph_break(effect)
        self.guards.settle()
        if not self.failed:
            self._sort_out_inputs()
            self._sort_out_outputs(found)
        return unflatten(self.outline, (y._array if type(y) is StandIn else y for y in found))

    def graph_break(self, what: str, line: tuple[str, int, str] | None = None) -> None:
        """Give up on the trace, and report the first reason for that."""
        if not self.failed:
            self.failed = True
            self._report(what, *(line or users_line())[:2])

    def _call(self, function: Callable[..., Any], arguments: Any, names: list[str]) -> Any:
        given: list[Any] = []
        outline = flatten(arguments, given)
        stand_ins = list(map(self._stand_in, given, names))
        args, kwargs = copies = unflatten(outline, iter(stand_ins))
        parts = [(old, new, items_of(new)) for old, new in counterparts(arguments, copies)]
        self.guards.add(function)
        for thing in plain_values(outline):
            self.guards.add_variable(thing, "argument")
        with self:
            result = function(*args, **kwargs)
        for x, stand_in, value in zip(given, stand_ins, self.inputs, strict=True):
            if isinstance(x, Tensor) and stand_in._data is not self.arrays[value]:  # x[i] = v
                x._data, x._edge = stand_in._data, stand_in._edge
            elif isinstance(x, Tensor) and x.stop_gradient != stand_in.stop_gradient:
                self.graph_break("setting stop_gradient on an argument (do it outside)")
                x._edge, x._leaf = stand_in._edge, stand_in._leaf or x._leaf
                if x._edge:
                    x.retain_grads()
        self._pass_changes_back(parts)
        return result

    def _pass_changes_back(self, parts: list[tuple[Any, Any, list[Any]]]) -> None:
        """The function was given copies of its lists and dicts. The caller's must change too."""
        originals = {id(copy): original for original, copy, _ in parts}
        for original, copy, before in parts:
            now = items_of(copy)
            if len(now) != len(before) or not all(map(operator.is_, now, before)):
                self.graph_break(f"a change to a {type(copy).__name__} argument (return a new one)")
                items = [originals.get(id(x), x) for x in now]
                original.clear()
                if type(copy) is dict:
                    original.update(zip(copy, items, strict=True))
                else:
                    original.extend(items)

    def _stand_in(self, x: Any, name: str) -> Any:
        """Give an argument an identity of its own, in case it is also another, or a parameter."""
        if isinstance(x, Tensor):
            stand_in: Any = wrap(x._data[...], x._edge)
            stand_in._grad, stand_in._view, stand_in.name = x._grad, x._view, x.name
            self._made.append((weakref.ref(stand_in), users_line()))
            self._stand_ins.append((x, weakref.ref(stand_in)))
        else:
            stand_in = StandIn(x)
        self.inputs.append(self.bind(stand_in._data if isinstance(x, Tensor) else stand_in))
        self.inputs[-1].name = name
        return stand_in

    def _new_handle(self, y: Tensor) -> Tensor:
        self.value_of(y)  # a tensor from outside may be returned without any op having used it
        self._check_origin(y)
        return wrap(y._data, y._edge)

    def _check_origin(self, x: Tensor) -> None:
        node = x._edge and x._edge[0]
        if node and node.op and node.time > self._started and self.find(x) in self.outside:
            self.graph_break("an op that ran in another thread")

    def _saw_op(
        self, op: Op, inputs: Sequence[Any], settings: dict[str, Any], outputs: Sequence[Any]
    ) -> None:
        if any(isinstance(x, (Tensor, StandIn)) for x in settings.values()):
            self.graph_break(f"giving {op.name} an array by keyword")
        if not self.failed:
            super()._saw_op(op, inputs, settings, outputs)
            for x in inputs:
                if isinstance(x, Tensor):
                    self._check_origin(x)
            for rule in getattr(op, "rules", ()):  # the backward pass will be traced from these
                self.guards.add(rule)
            self._made += [(weakref.ref(y), users_line()) for y in outputs if isinstance(y, Tensor)]

    def _saw_call(self, function: Callable[..., Any]) -> None:
        self.guards.add(function)

    def _saw_graph_break(self, what: str, x: Tensor | None) -> None:
        self.graph_break(what)
        for original, reference in self._stand_ins:  # backward() stores into the caller's tensor
            if original._grad is not None and (stand_in := reference()) is not None:
                stand_in._grad = original._grad

    def _check_nothing_is_kept(self) -> None:
        """A tensor stored in an attribute or a list would not be stored again by later calls."""
        if any(y() is not None for y, _ in self._made):
            gc.collect()  # perhaps only a cycle of garbage holds it
        for y, line in self._made:
            if y() is not None:
                self.graph_break("a tensor that is kept for later (return it instead)", line)

    def _sort_out_inputs(self) -> None:
        """Of the tensors that no op made, those that outlive the call are inputs too."""
        for value, reference in self.outside.items():
            x = reference() if reference else None
            if x is not None:
                value.name = self.guards.names.get(id(x)) or "captured"
                self.inputs.append(value)
                self.captured.append(x)
                self.guards.add_tensor(x)
            else:
                self.constants[value] = self.arrays[value]

    def _sort_out_outputs(self, outputs: list[Tensor]) -> None:
        """The caller may write to an output, so no constant or other value may share its memory."""
        fixed = {id(storage_of(a)) for a in self.constants.values() if hasattr(a, "base")}
        with self:
            outputs[:] = [y.clone() if id(storage_of(y._data)) in fixed else y for y in outputs]
        self.outputs: list[Value] = list(map(self.value_of, outputs))
        self.tracked = [y._edge is not None for y in outputs]
        returned = {id(storage_of(y._data)) for y in outputs}
        self.apart = {
            x
            for x, array in self.arrays.items()
            if x.shape is not None
            and type(array) is not StandIn
            and id(storage_of(array)) in returned
        }

    def was_written(self, x: Tensor) -> bool:
        """Tell whether the call updated a tensor, as BatchNorm does its statistics."""
        return x._edge is None and versions.last_write(x._data) > self._started

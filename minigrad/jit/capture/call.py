"""The first call: run the function for real, and find out whether its trace can stand in for it."""

import contextlib
import copy
import gc
import inspect
import operator
import warnings
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from minigrad._base.variable import wrap
from minigrad.autograd import versions
from minigrad.autograd.op import Op
from minigrad.jit.capture import trust
from minigrad.jit.capture.arguments import (
    StandIn,
    counterparts,
    flatten,
    items_of,
    objects_in,
    plain_values,
    substitute,
    unflatten,
)
from minigrad.jit.capture.follower import Follower, line_of
from minigrad.jit.capture.guards import Guards, Line
from minigrad.jit.capture.reach import Reach
from minigrad.jit.capture.tracer import Tracer
from minigrad.jit.ir import Program, Value
from minigrad.ops.rewriting import WriteObserver
from minigrad.tensor import Tensor
from minigrad_kernels.arrays import storage_of

# What code can learn about a tensor, beyond its shape, dtype, device and stop_gradient.
_FACTS = ("name", "is_leaf", "strides", "learning_rate", "need_clip", "regularizer")
_TAKEN_APART = (Tensor, StandIn, list, tuple, dict)
_KEPT = "a tensor that is kept for later (return it instead)"


class Capture(Tracer, WriteObserver):
    """One traced call. If it meets what a trace cannot hold, it carries on as an eager call."""

    def __init__(self, report: Callable[[str, str, int], None], may_fill: bool) -> None:
        super().__init__()
        self.guards = Guards()
        self.failed = False
        self.filled = False  # it failed only by filling a cache, so the next call may do better
        self.has_own_rules = False  # whether the backward pass runs any of the user's Python
        self.inputs: list[Value] = []  # the arguments' arrays, and then the captured tensors'
        self.captured: list[Tensor] = []  # tensors from outside, such as parameters
        self.constants: dict[Value, Any] = {}  # arrays that the function made from nothing
        self._report, self._may_fill = report, may_fill
        self._reach = Reach(self.guards)
        self._follower = Follower(self._reach)
        self._made: list[tuple[weakref.ref[Tensor], Line]] = []
        self._given: dict[int, Value] = {}  # by the id of the argument
        self._asked: set[str] = set()  # facts about the arguments that the engine itself went by
        self._started = next(versions.clock)
        self._errstate, self._filters = np.geterr(), list(warnings.filters)

    def run(self, function: Callable[..., Any], arguments: Any, names: list[str]) -> Any:
        """Call the function on ``(args, kwargs)``, whose arrays have these names."""
        found: list[Any] = []
        given: list[Any] = []
        outline = flatten(arguments, given)
        self.guards.line = _here()
        with self._lend(given, names) as lent:
            copies = substitute(arguments, lent)
            for thing, name in ((function, ""), *((x, "argument") for x in plain_values(outline))):
                self._reach.add(thing, name)
            self.outline = flatten(
                self._call(function, arguments, copies), found, (Tensor, StandIn)
            )
            if any(isinstance(y, np.ndarray) for y in (*found, *plain_values(self.outline))):
                self.graph_break("returning an ndarray (return a tensor)")
            if not self.failed:
                # New handles on the same results: any old tensor that is still alive now was kept.
                found = [self._new_handle(y) for y in found]
                self._check_nothing_is_kept()
                self._check_nothing_new_is_returned()
            self._check_nothing_changed()
            if not self.failed:
                self._sort_out_inputs()
                self._sort_out_outputs(found)
        return unflatten(self.outline, (y._array if type(y) is StandIn else y for y in found))

    @contextlib.contextmanager
    def following_rules(self) -> Iterator[None]:
        """Guard what users' rules read too, while the backward pass is traced."""
        before = self._follower.frames_followed
        with self._follower.following():
            yield
        self.has_own_rules = self._follower.frames_followed > before
        self._check_followed()
        self._check_nothing_changed()

    def settle(self, given: list[Any], arguments: Any) -> Guards:
        """Finish the guards, once nothing more will be traced."""
        for x in self._reach.tensors:
            self.guards.add_attribute(x, "_data", self.guards.tensors[id(x)])
        self._reach.guard_memos()
        named = {"strides" if a == "is_contiguous" else a for a in self._follower.reads.attributes}
        self.guards.inspected = [fact for fact in _FACTS if fact in named] + [*self._asked]
        if self._follower.reads.compares_identities() and any(
            True for part in arguments for _ in objects_in(part)
        ):
            self.guards.compared = self._reach.things(list, tuple, dict, np.ndarray)
        self.guards.settle(given, arguments)
        return self.guards

    def graph_break(self, what: str, line: Line | None = None) -> None:
        """Give up on the trace, and report the first reason for that."""
        if not self.failed:
            self.failed = True
            self._follower.stop()
            self._report(what, *(line or _here()))

    @contextlib.contextmanager
    def _lend(self, given: list[Any], names: list[str]) -> Iterator[dict[int, Any]]:
        """Give each argument an array of its own for a while, in case it shares one."""
        lent: dict[int, Any] = {}
        before = []
        for x, name in zip(given, names, strict=True):
            array = x._data[...] if isinstance(x, Tensor) else StandIn(x)
            self.inputs.append(self.bind(array))
            self.inputs[-1].name = name
            if id(x) not in lent and isinstance(x, Tensor):
                before.append((x, x._data, array, x._edge))
                x._data, self._given[id(x)] = array, self.inputs[-1]
            lent.setdefault(id(x), x if isinstance(x, Tensor) else array)
        try:
            yield lent
        finally:
            for x, original, array, _ in before:
                if x._data is array:
                    x._data = original
            self._given.clear()
        if any(x._edge is not edge for x, _, _, edge in before):
            self.graph_break("setting stop_gradient on an argument (do it outside)")

    def value_of(self, x: Any) -> Any:
        """Know an argument even if another thread's trace has lent it an array too."""
        return self._given.get(id(x)) or super().value_of(x)

    def _call(self, function: Callable[..., Any], arguments: Any, copies: Any) -> Any:
        parts = [(old, new, _contents(new)) for old, new in counterparts(arguments, copies)]
        reads = self._follower.reads
        reads.replaced = [old for old, new, _ in parts if old is not new]
        reads.arguments = {id(x): x for _, x, _ in parts if isinstance(x, _TAKEN_APART)}
        with self, self._follower.following():
            result = function(*copies[0], **copies[1])
        self._pass_changes_back(parts)
        reads.check_logs()
        self._check_followed()
        return result

    def _check_followed(self) -> None:
        if self._reach.refused:
            self.graph_break(*self._reach.refused)

    def _check_nothing_changed(self) -> None:
        """The program would not make the change again."""
        if guard := self.guards.changed():
            if self._may_fill and not self.failed and self.guards.only_filled():
                self.failed = self.filled = True
            self.graph_break(f"a change to {guard.name} (make it outside)", guard.line)

    def _check_nothing_new_is_returned(self) -> None:
        """Every later call would return that very object."""
        for x in plain_values(self.outline):
            if not trust.is_immutable(x) and self._reach.name_of(x) is None:
                kind = type(x).__name__
                self.graph_break(f"returning a new {kind} (return a tuple, a list or a dict)")

    def _pass_changes_back(self, parts: list[tuple[Any, Any, list[Any]]]) -> None:
        """A list or dict that holds an ndarray was copied, and the caller's must change too."""
        originals = {id(lent): original for original, lent, _ in parts}
        for original, lent, before in parts:
            now = _contents(lent)
            if len(now) != len(before) or not all(map(operator.is_, now, before)):
                self.graph_break(f"a change to a {type(lent).__name__} argument (return a new one)")
                if lent is original:
                    continue
                items = [originals.get(id(x), x) for x in items_of(lent)]
                original.clear()
                if type(lent) is dict:
                    original.update(zip(lent, items, strict=True))
                else:
                    original.extend(items)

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
        new_filters = [rule for rule in warnings.filters if rule not in self._filters]
        if any(how != "ignore" and issubclass(RuntimeWarning, c) for how, _, c, *_ in new_filters):
            self._reach.refuse("an op under a warning filter (set it outside)")  # reported later
        if not self.failed:
            super()._saw_op(self._with_errstate(op), inputs, settings, outputs)
            for x in inputs:
                if isinstance(x, Tensor):
                    self._check_origin(x)
            for rule in getattr(op, "rules", ()):  # the backward pass will be traced from these
                self._reach.add(rule, f"a rule of {op.name}")
            self._made += [(weakref.ref(y), _here()) for y in outputs if isinstance(y, Tensor)]

    def _with_errstate(self, op: Op) -> Op:
        """Let an op that ran inside ``np.errstate`` take that along into the program."""
        own: Any = {
            kind: how for kind, how in np.geterr().items() if how != self._errstate.get(kind)
        }
        if not own:
            return op
        forward, op = op.forward, copy.copy(op)

        def under_errstate(*arrays: Any, **settings: Any) -> Any:
            with np.errstate(**own):
                return forward(*arrays, **settings)

        op.forward = under_errstate
        return op

    def _saw_graph_break(self, what: str, x: Tensor | None) -> None:
        self.graph_break(what)

    def _saw_rewrite(self, array: Any, traceable: bool) -> None:
        """Ops describe a write to what the call itself computed. The caller would see any other."""
        given = [self.arrays[x] for x in (*self.inputs, *self.outside)]
        theirs = {id(storage_of(x)) for x in given if type(x) is not StandIn and hasattr(x, "base")}
        if not traceable or id(array) not in self._known or id(storage_of(array)) in theirs:
            self.graph_break("writing to a tensor in place (use x = x + y for x += y)")

    def _saw_unshared(self, x: Tensor) -> None:
        if id(x) in self._given:
            self._asked.add("_is_shared")
        elif id(x) in self.guards.tensors:
            self.guards.add_attribute(x, "_is_shared", self.guards.tensors[id(x)])

    def _check_nothing_is_kept(self) -> None:
        """A tensor stored in an attribute or a list would not be stored again by later calls."""
        if any(y() is not None for y, _ in self._made):
            gc.collect()  # perhaps only a cycle of garbage holds it
        for y, line in self._made:
            if y() is not None:
                self.graph_break(_KEPT, line)
        for items, line in self._follower.reads.logged():
            arrays: list[Any] = []
            flatten(items, arrays)
            if arrays:
                self.graph_break(_KEPT, line)

    def _sort_out_inputs(self) -> None:
        """Of the tensors that no op made, those that outlive the call are inputs too."""
        for value, reference in self.outside.items():
            x = reference() if reference else None
            if x is not None:
                if id(x) not in self.guards.tensors:
                    self.graph_break("a tensor from a place that no guard can check")
                value.name = self.guards.tensors.get(id(x)) or "captured"
                self.inputs.append(value)
                self.captured.append(x)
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

    def program(self) -> Program:
        """Give the forward pass, as it was traced."""
        results = [self.outputs]
        return Program("forward", self.inputs, self.steps, results, self.constants, self.apart)

    def was_written(self, x: Tensor) -> bool:
        """Tell whether the call updated a tensor, as BatchNorm does its statistics."""
        return x._edge is None and versions.last_write(x._data) > self._started


def _contents(nest: Any) -> list[Any]:
    return [*nest, *nest.values()] if type(nest) is dict else items_of(nest)


def _here() -> Line:
    return line_of(inspect.currentframe())

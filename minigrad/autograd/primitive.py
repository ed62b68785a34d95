"""The shorthand in which ops/ is written: a name, a numpy function, and one rule for each input."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from minigrad._base.variable import wrap
from minigrad.autograd import operands, saved
from minigrad.autograd.graph import Edges, Node
from minigrad.autograd.mode import mode
from minigrad.autograd.op import Gradients, Kind, Op, from_rules

if TYPE_CHECKING:
    from minigrad.tensor import Tensor

Function: TypeAlias = "Callable[..., Tensor]"


class RuleOp(Op):
    """An op with one output, and one rule for each input."""

    rules: Sequence[Any]  # None marks an input, such as a mask, that gets no gradient


class _OnArrays(RuleOp):
    """Where nothing records or observes them, rules run on bare arrays, which is much faster."""

    def vjp(self, node: Node, grads: Gradients, needed: Edges) -> Gradients:
        if mode.recording or mode.observers:
            return super().vjp(node, grads, needed)
        (g,) = grads
        arguments = g._data, node.outputs[0], *node.inputs
        shares: list[Tensor | None] = [None] * len(self.rules)
        for i in needed:
            share = self.rules[i](*arguments)
            if share is g._data:
                shares[i] = g
            else:  # numpy gives a number in place of a 0-d array
                shares[i] = wrap(share if type(share) is type(g._data) else np.asarray(share))
        return shares


def primitive(
    name: str,
    forward: Callable[..., Any],
    *rules: Function | None,
    kind: Kind,
    reads: str | Sequence[str] = "",
    floating: bool = False,
    on_arrays: bool = False,
) -> Function:
    """Make a built-in op. It is ``define_op`` without the checks on users' code.

    ``reads`` names the arguments whose values a rule uses, besides g, as in ``"y b"``: one string
    for all the rules, or one for each. The node keeps only those. ``floating`` turns integer inputs
    into floats first. ``on_arrays`` promises that the rules use nothing but operators, and so mean
    the same on arrays.
    """
    names = [reads] * len(rules) if isinstance(reads, str) else reads
    positions = {i: _positions(rule, names[i]) for i, rule in enumerate(rules) if rule}
    backward = from_rules(rules) if rules else None
    op = (_OnArrays if on_arrays else RuleOp)(name, forward, backward, kind=kind, reads=positions)
    op.rules = rules
    return as_function(op, floating)


elementwise = functools.partial(primitive, kind="elementwise")
reduce = functools.partial(primitive, kind="reduce")
view = functools.partial(primitive, kind="view")


def as_function(op: RuleOp, floating: bool) -> Function:
    """Make the function that brings its inputs to one device and dtype, and then runs the op."""
    exempt = [i for i, rule in enumerate(op.rules) if rule is None]

    def call(*inputs: Any, **settings: Any) -> Any:
        if exempt or not operands.agree(inputs):
            inputs = operands.align(*inputs, exempt=exempt, floating=floating)
        return op.run(inputs, settings)

    call.op = op  # type: ignore[attr-defined]
    return call


def _positions(rule: Function, names: str) -> set[int]:
    """Find some of a rule's arguments, which are g, y and then the inputs."""
    return {saved.OUTPUT - 1 + rule.__code__.co_varnames.index(name) for name in names.split()}

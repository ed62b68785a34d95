"""Users' own ops and hooks: the engine's, with checks around them for the usual slips."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad._base.variable import is_tensor, new_tensor, wrap
from minigrad.autograd import versions
from minigrad.autograd.graph import Edges
from minigrad.autograd.observer import graph_break
from minigrad.autograd.op import Gradients, from_rules
from minigrad.autograd.primitive import Function, RuleOp, as_function

if TYPE_CHECKING:
    from minigrad.tensor import Tensor


class UsersOp(RuleOp):
    """An op of which the engine may assume nothing, even if it has the name of a built-in one."""


def define_op(
    forward: Callable[..., Any],
    *rules: Callable[..., Tensor] | None,
    name: str | None = None,
    floating: bool = False,
) -> Function:
    """Make an op from a numpy function and one derivative rule for each input.

    The built-in ops are made like this. Rules are written in minigrad's ops, so the new op has
    derivatives of every order, works in forward mode, and can be traced. The engine undoes
    broadcasting, casts each gradient to its input's dtype, and skips the inputs that need none.
    :chapter:`4` writes an op step by step.

    Args:
        forward: Takes the inputs as arrays of one dtype, and returns one array. It must not write
            to them. Python numbers arrive as numbers, and keyword arguments as they were given.
        *rules: ``rule(g, y, *inputs, **keywords)`` gives an input's gradient from the output ``y``
            and its gradient ``g``. A rule may look at shapes, but not at values. None marks an
            input such as a mask, which keeps its own dtype and gets no gradient.
        name: What errors and pictures call the op, if not the name of ``forward``.
        floating: Turn integer inputs into floats first.

    Returns:
        The op, which takes tensors and returns one.

    Examples:
        >>> import minigrad as mg
        >>> import numpy as np
        >>> log1p = mg.autograd.define_op(np.log1p, lambda g, y, x: g / (1 + x))
        >>> x = mg.to_tensor([0.0, 1.0], stop_gradient=False)
        >>> log1p(x).backward()
        >>> x.grad
        Tensor([1. , 0.5])
    """
    name = name or getattr(forward, "__name__", None) or "op"
    _check_rules(name, rules)
    backward = from_rules([rule and _checked_rule(name, i, rule) for i, rule in enumerate(rules)])
    op = UsersOp(name, _checked_forward(name, forward))
    op.rules, op.backward = rules, checked_backward(name, backward) if any(rules) else None
    run = as_function(op, floating)

    def call(*inputs: Any, **settings: Any) -> Tensor:
        if len(inputs) != len(rules) and rules:
            raise TypeError(
                f"{name} has {len(rules)} rules, one for each input, but was given "
                f"{len(inputs)} inputs. Pass settings such as an axis by keyword."
            )
        return run(*inputs, **settings)

    call.op = op  # type: ignore[attr-defined]
    return call


def _check_rules(name: str, rules: tuple[Any, ...]) -> None:
    """Refuse a rule that could not be called, now and not in the middle of a backward walk."""
    for i, rule in enumerate(rules):
        if rule is not None and not callable(rule):
            raise TypeError(
                f"rule {i} of {name} must be a function or None, not {type(rule).__name__}. "
                "Give the rules one by one, and the name as name=."
            )
        if isinstance(rule, FunctionType):
            signature = inspect.signature(rule, follow_wrapped=False)
            try:
                signature.bind_partial(*[None] * (2 + len(rules)))
            except TypeError:
                raise TypeError(
                    f"rule {i} of {name} takes {signature}, but it is given {2 + len(rules)} "
                    "arguments: the gradient g, the output y, and then every input"
                ) from None


def _checked_forward(name: str, forward: Callable[..., Any]) -> Callable[..., Any]:
    """Make a forward function return one array, and not write to those it gets on the CPU."""
    if isinstance(forward, np.ufunc) and forward.nout == 1:  # it does both, and .code can name it
        return forward

    @functools.wraps(forward)
    def call(*inputs: Any, **settings: Any) -> Any:
        try:
            result = forward(*map(_read_only, inputs) if own else inputs, **settings)
        except ValueError as error:
            if "read-only" not in str(error):
                raise
            raise ValueError(
                f"the forward function of {name} writes to an input, which would change the "
                "caller's tensor. Begin it with x = x.copy()."
            ) from error
        if is_tensor(result):
            raise TypeError("a forward function must return an array: use numpy, not minigrad")
        if not hasattr(result, "dtype") and not isinstance(result, (int, float)):
            raise TypeError(
                f"the forward function of {name} must return one array, not "
                f"{type(result).__name__}. For several outputs, write an autograd.PyLayer."
            )
        locked = isinstance(result, np.ndarray) and not result.flags.writeable
        return result.copy() if locked else result

    own = isinstance(forward, FunctionType)  # compiled code may refuse an array that is locked
    return call


def _read_only(x: Any) -> Any:
    if isinstance(x, np.ndarray):
        x = x.view()
        x.flags.writeable = False
    return x


def _checked_rule(name: str, i: int, rule: Function) -> Function:
    """Make a rule return a gradient, or say why it does not."""

    def call(g: Tensor, /, *arguments: Any, **settings: Any) -> Tensor:
        try:
            share: Any = rule(g, *arguments, **settings)
        except TypeError as error:
            if "does not support ufuncs" not in str(error):
                raise
            raise TypeError(
                f"rule {i} of {name} gave a tensor to numpy. Only the forward function "
                "gets arrays: in a rule, write minigrad.cos(x) for np.cos(x), and so on."
            ) from error
        if share is None:
            raise TypeError(f"rule {i} of {name} returned None; it must return a gradient")
        return new_tensor(share, g.dtype, g.place) if isinstance(share, (int, float)) else share

    return call


def checked_backward(name: str, backward: Callable[..., Gradients]) -> Callable[..., Gradients]:
    """Make a backward function leave its gradients alone, and return ones that fit the inputs."""

    def call(grads: Gradients, ys: Any, xs: Any, needed: Edges, /, **settings: Any) -> Gradients:
        before = versions.latest
        shares = backward([g if g is None else alone(g) for g in grads], ys, xs, needed, **settings)
        _refuse_writes(before, grads, f"the backward of {name}")
        for i in needed:
            if shares[i] is not None:
                _check_share(name, shares[i], xs[i])
        return shares

    return call


def _check_share(name: str, g: Tensor, x: Tensor) -> None:
    if not is_tensor(g):
        raise TypeError(f"a gradient of {name} is a {type(g).__name__}, not a Tensor")
    sizes = zip(reversed(x.shape), reversed(g.shape), strict=False)
    if g.ndim < x.ndim or any(size not in (1, stretched) for size, stretched in sizes):
        raise ValueError(
            f"{name} gave a gradient of shape {g.shape} for an input of shape {x.shape}"
        )


def checked_hook(hook: Callable[[Tensor], Tensor | None]) -> Callable[[Tensor], Tensor]:
    """Make a hook return the gradient to go on with, in the shape and dtype of the one it got."""
    if not callable(hook):
        raise TypeError(f"a hook must be a function of the gradient, not {type(hook).__name__}")

    def call(g: Tensor) -> Tensor:
        graph_break("a gradient hook")
        before = versions.latest
        new = hook(alone(g))
        _refuse_writes(before, [g], "a hook")
        if new is None:
            return g
        if not is_tensor(new) or new.shape != g.shape:
            given = f"shape {new.shape}" if is_tensor(new) else type(new)
            raise ValueError(f"a hook must return None or a Tensor of shape {g.shape}, not {given}")
        return new.to(g.place, g.dtype)

    return call


def alone(x: Tensor) -> Tensor:
    """Make a second handle on x. A recorded write to one of the two leaves the other as it is."""
    return wrap(x._data, x._edge)


def _refuse_writes(since: int, grads: Sequence[Tensor | None], writer: str) -> None:
    """Fail if one of these gradients was overwritten: other inputs may be sharing its memory."""
    if any(g is not None and versions.last_write(g._data) > since for g in grads):
        raise RuntimeError(
            f"{writer} changed its gradient in place, which would change other tensors' gradients "
            "too. Write g = g * 2 for g *= 2, or assign to g.clone()."
        )

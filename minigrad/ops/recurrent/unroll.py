"""The loops around a step: over time, directions and layers. Sequences are [T, B, ...] here.

Everything is made of ops, so the engine differentiates it to any order.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from minigrad.autograd.op import Op
from minigrad.ops.elementwise import where
from minigrad.ops.shape import concat, stack, unstack, with_shape
from minigrad_kernels.arrays import Array, to_device, to_host
from minigrad_kernels.layout import Weights

if TYPE_CHECKING:
    from minigrad.tensor import Tensor


State: TypeAlias = Any  # a Tensor, or a tuple of states


def each(function: Callable[..., Tensor], *states: State) -> State:
    """Apply a function to the matching tensors of states that are built alike."""
    if isinstance(states[0], (tuple, list)):
        return tuple(each(function, *parts) for parts in zip(*states, strict=True))
    return function(*states)


def checked_lengths(lengths: Array, steps: int) -> Array:
    """Bring the lengths to the host. This reads values, so it belongs in an op's forward."""
    host = to_host(lengths).astype(np.int64)
    wrong = host[(host < 0) | (host > steps)]
    if wrong.size:
        raise ValueError(
            f"sequence_length holds {wrong[0]}, but the inputs have {steps} steps, "
            f"so each length must be from 0 to {steps}"
        )
    return host


def _mark_real(lengths: Array, steps: int, place: str) -> Array:
    return to_device(np.arange(steps)[:, None] < checked_lengths(lengths, steps), place)


_real_steps = Op("real_steps", _mark_real)


def real_steps(lengths: Tensor | None, x: Tensor) -> Tensor | None:
    """Make the mask [T, B] that is false in the padding, or None if there is no padding."""
    return None if lengths is None else _real_steps(lengths, steps=len(x), place=x.place)


def _choose(real: Tensor, new: State, old: State = None) -> State:
    """Take ``new`` where a step is real, and ``old`` or 0 in the padding."""

    def choose(a: Tensor, b: Tensor | int = 0) -> Tensor:
        return where(with_shape(real, real.shape + [1] * (a.ndim - real.ndim)), a, b)

    return each(choose, new) if old is None else each(choose, new, old)


def scan(
    step: Callable[..., Any], x: Tensor, state: State, real: Tensor | None, reverse: bool
) -> tuple[Tensor, State]:
    """Carry a state through time. In the padding the state stands still and the output is 0."""
    if real is not None:
        x = _choose(real, x)  # not a product with the mask: 0 times NaN is NaN
    xs, outputs = unstack(x, 0), []
    reals = None if real is None else unstack(real, 0)
    for t in reversed(range(len(xs))) if reverse else range(len(xs)):
        y, new = step(xs[t], state)
        outputs.append(y if reals is None else _choose(reals[t], y))
        state = new if reals is None else _choose(reals[t], new, state)
    return _stack(outputs[::-1] if reverse else outputs), state


def run_layers(
    step: Callable[..., Any],
    weights: list[list[Weights]],  # by layer, then by direction
    x: Tensor,  # [T, B, input]
    initial: State,  # of tensors [layers * directions, B, H]
    lengths: Tensor | None,  # [B]
    masks: Tensor | None,  # [layers - 1, T, B, directions * H]: dropout between the layers
) -> tuple[Tensor, State]:
    """Scan in each direction, and give the joined outputs to the next layer."""
    real, finals = real_steps(lengths, x), list[State]()
    for layer, directions in enumerate(weights):
        if layer > 0 and masks is not None:
            x = x * masks[layer - 1]
        outputs = []
        for d, w in enumerate(directions):
            state = each(lambda rows: rows[len(finals)], initial)
            y, state = scan(functools.partial(step, w), x, state, real, reverse=d == 1)
            outputs.append(y)
            finals.append(state)
        x = concat(outputs, axis=2)
    return x, _stack(finals)


def _stack(states: Sequence[State]) -> State:
    return each(lambda *parts: stack(parts), *states)

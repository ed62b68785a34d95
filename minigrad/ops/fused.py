"""A fused op does in one kernel what many small ops would, and keeps that composed form too."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from minigrad.autograd.graph import Edges
from minigrad.autograd.mode import mode
from minigrad.autograd.op import Gradients, Op
from minigrad.autograd.route import gradients


def fused(
    name: str,
    forward: Callable[..., Any],
    backward: Callable[..., Gradients],
    composed: Callable[..., Any],
) -> Op:
    """Make an op from a pair of kernels, and the same function written in other ops.

    ``backward(grads, outputs, inputs, needed=, **settings)`` calls a kernel, which leaves no graph.
    So a walk that is being recorded, for a higher derivative, goes through ``composed`` instead.
    ``forward`` may return more than ``composed`` does: a reserve for ``backward``.
    """

    def choose(grads: Gradients, ys: Any, xs: Any, needed: Edges, /, **settings: Any) -> Gradients:
        if mode.recording:
            return _vjp(functools.partial(composed, **settings), xs, grads, needed)
        return backward(grads, ys, xs, needed=needed, **settings)

    return Op(name, forward, choose)


def _vjp(function: Callable[..., Any], inputs: Any, grads: Gradients, needed: Edges) -> Gradients:
    """Run a function again, recorded this time, and walk back through it."""
    # The clones tell the inputs apart, even if two are one tensor, or one was made from another.
    xs = [x.clone() if i in needed else x for i, x in enumerate(inputs)]
    result = function(*xs)
    ys = result if isinstance(result, tuple) else [result]
    seeds = [(y._edge, g) for y, g in zip(ys, grads, strict=False) if y._edge and g is not None]
    found = gradients(seeds, {xs[i]._edge for i in needed}, retain_graph=True)
    return [found.get(x._edge) if i in needed else None for i, x in enumerate(xs)]

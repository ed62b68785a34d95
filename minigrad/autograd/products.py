"""Jacobians, and their products with vectors from either side."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from minigrad import ops
from minigrad._base.variable import is_tensor
from minigrad.autograd.mode import enable_grad, mode
from minigrad.autograd.reverse import as_list, grad
from minigrad.autograd.walk import backward_order
from minigrad.ops.coercion import Tensors

if TYPE_CHECKING:
    from minigrad.tensor import Tensor


def vjp(func: Callable[..., Any], xs: Tensors, v: Tensors | None = None) -> tuple[Any, Any]:
    r"""Compute a function and its vector-Jacobian product: reverse mode. See :chapter:`5`.

    .. math:: v^\top J

    Args:
        func: Takes the inputs, and returns a Tensor or a tuple of them.
        xs: The float inputs. They need not be trainable.
        v: One tensor for each output, in its shape. None stands for ones.

    Returns:
        The output, and the product, which is structured and shaped like ``xs``.

    Examples:
        >>> import minigrad as mg
        >>> mg.autograd.vjp(lambda x: (x * x).sum(), mg.to_tensor([1.0, 2.0]))
        (Tensor(5.), Tensor([2., 4.]))
    """
    inputs, output, record = _run(func, xs, v)
    found = grad(output, inputs, v, retain_graph=True, create_graph=record, allow_unused=True)
    return _finish(output, _like(xs, ops.or_zeros(found, inputs)), record)


def jvp(func: Callable[..., Any], xs: Tensors, v: Tensors | None = None) -> tuple[Any, Any]:
    r"""Compute a function and its Jacobian-vector product: forward mode. See :chapter:`5`.

    .. math:: J v

    Args:
        func: Takes the inputs, and returns a Tensor or a tuple of them.
        xs: The float inputs. They need not be trainable.
        v: One tensor for each input, in its shape. None stands for ones.

    Returns:
        The output, and the product, which is structured and shaped like it.

    Examples:
        >>> import minigrad as mg
        >>> mg.autograd.jvp(lambda x: (x * x).sum(), mg.to_tensor([1.0, 2.0]))
        (Tensor(5.), Tensor(6.))
    """
    inputs, output, record = _run(func, xs, v)
    outputs = as_list(output, "the result of func")
    # The VJP is linear in its vector u, so its own VJP, taken with v, is J v whatever u is.
    us = [_variable(ops.ones_like(y)) if y._edge else ops.ones_like(y) for y in outputs]
    with enable_grad():
        pulled = ops.or_zeros(
            grad(outputs, inputs, us, create_graph=True, allow_unused=True), inputs
        )
    pushed = grad(pulled, us, v, create_graph=record, allow_unused=True)
    return _finish(output, _like(output, ops.or_zeros(pushed, outputs)), record)


def jacobian(ys: Tensors, xs: Tensors, batch_axis: int | None = None) -> Any:
    r"""Compute every partial derivative of ``ys`` by ``xs``, with one backward pass per output.

    .. math:: J_{ij} = \frac{\partial y_i}{\partial x_j}

    Args:
        ys: Computed from ``xs``. Each is flattened to M elements.
        xs: Tensors that need a gradient. Each is flattened to N elements.
        batch_axis: 0 says that the first axis of both runs over B independent samples, which takes
            B times fewer passes.

    Returns:
        A Tensor ``[M, N]``, or ``[B, M, N]``. Sequences give tuples, by ``ys``, then ``xs``.

    Examples:
        >>> import minigrad as mg
        >>> x = mg.to_tensor([1.0, 2.0], stop_gradient=False)
        >>> mg.autograd.jacobian(x * x, x).tolist()
        [[2.0, 0.0], [0.0, 4.0]]
    """
    if batch_axis not in (None, 0):
        raise ValueError(f"batch_axis must be None or 0, not {batch_axis}")
    inputs, outputs = as_list(xs, "xs"), as_list(ys, "ys")
    if any(x.stop_gradient for x in inputs):
        raise ValueError("xs must have stop_gradient=False before ys is computed")
    batch: list[int] = [] if batch_axis is None else list(outputs[0].shape[:1])
    for t in inputs + outputs:
        if batch_axis == 0 and (not batch or t.shape[:1] != batch):
            raise ValueError(f"shapes {outputs[0].shape} and {t.shape} have no common batch axis")
    return _like(ys, [_like(xs, _blocks(y, inputs, batch)) for y in outputs])


def hessian(ys: Tensor, xs: Tensors, batch_axis: int | None = None) -> Any:
    r"""Compute every second derivative of one number: the Jacobian of its gradient.

    .. math:: H_{ij} = \frac{\partial^2 y}{\partial x_i \, \partial x_j}

    Args:
        ys: One number, or one for each sample, computed from ``xs``.
        xs: Tensors that need a gradient. Each is flattened to N elements.
        batch_axis: 0 says that the first axis of both runs over B independent samples.

    Returns:
        A Tensor ``[N, N]``, or ``[B, N, N]``. A sequence ``xs`` gives a tuple of tuples.

    Examples:
        >>> import minigrad as mg
        >>> x = mg.to_tensor([1.0, 2.0], stop_gradient=False)
        >>> mg.autograd.hessian(x[0] * x[1] ** 2, x).tolist()
        [[0.0, 4.0], [4.0, 2.0]]
    """
    if not is_tensor(ys):
        raise TypeError(f"ys must be one Tensor, such as f(x), not {type(ys).__name__}")
    if ys.size != (len(ys) if batch_axis == 0 else 1):
        raise ValueError(f"hessian needs one number for each sample, but ys has shape {ys.shape}")
    inputs = as_list(xs, "xs")
    slopes = ops.or_zeros(grad(ys, inputs, create_graph=True, allow_unused=True), inputs)
    return jacobian(_like(xs, slopes), xs, batch_axis)


def _blocks(y: Tensor, inputs: list[Tensor], batch: list[int]) -> list[Tensor]:
    """Build the Jacobian of y by each input, one row at a time."""

    def flat(t: Tensor) -> Tensor:
        return t.unsqueeze(-1).flatten(len(batch))

    with enable_grad():
        elements = ops.unstack(flat(y), -1)
    rows = [
        ops.or_zeros(grad(e, inputs, None, True, mode.recording, allow_unused=True), inputs)
        for e in elements
    ]
    return [
        ops.stack([flat(row[i]) for row in rows], -2) if rows else flat(x).unsqueeze(-2)[..., :0, :]
        for i, x in enumerate(inputs)
    ]


def _variable(x: Tensor) -> Tensor:
    """Give x a node of its own, so that its partial derivative is told apart from all others."""
    x = x.clone()
    x.stop_gradient = False
    return x


def _run(func: Callable[..., Any], xs: Tensors, v: Any) -> tuple[list[Tensor], Any, bool]:
    """Call func on variables, and tell whether the results may themselves need a gradient."""
    given = as_list(xs, "xs")
    inputs = [_variable(x) for x in given]
    with enable_grad():
        output = func(*inputs)
    ours = {x._edge for x, original in zip(inputs, given, strict=True) if not original._edge}
    roots = [y._edge[0] for y in as_list(output, "the result of func") if y._edge]
    leaves = {(node, 0) for node in backward_order(roots) if node.op is None}
    vectors = [] if v is None else as_list(v, "v")
    return inputs, output, mode.recording and bool(leaves - ours or any(t._edge for t in vectors))


def _finish(output: Any, product: Any, record: bool) -> tuple[Any, Any]:
    if not record:
        output = _like(output, [y.detach() for y in as_list(output, "the result of func")])
    return output, product


def _like(model: Any, items: Sequence[Any]) -> Any:
    """Return a tuple where the model is a sequence, and else the one item."""
    return tuple(items) if isinstance(model, (list, tuple)) else items[0]

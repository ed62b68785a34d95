"""Check derivatives against finite differences."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad import ops
from minigrad._base.variable import is_tensor, new_tensor
from minigrad.autograd.mode import enable_grad, no_grad
from minigrad.autograd.products import jacobian
from minigrad.autograd.reverse import as_list, grad
from minigrad.ops.coercion import Tensors

if TYPE_CHECKING:
    from minigrad.tensor import Tensor

STEP, RTOL, ATOL = 1e-6, 1e-5, 1e-6


def gradcheck(func: Callable[..., Any], inputs: Tensors, order: int = 1) -> bool:
    r"""Compare a function's derivatives with central differences, in float64.

    Each element costs two calls, so keep the inputs small, and away from kinks such as that of
    ``abs`` at 0. The step is 1e-6; values must agree to 1e-5 relative plus 1e-6 absolute.
    :chapter:`4` explains the choice.

    .. math:: \frac{\partial f}{\partial x} \approx \frac{f(x + h) - f(x - h)}{2h}

    Args:
        func: Takes the inputs, and returns a Tensor or a tuple of them.
        inputs: Where to check. Float tensors are copied to float64 and checked; integer and boolean
            ones are passed as they are. Put any other argument in a lambda.
        order: Check every order up to this one.

    Returns:
        True.

    Raises:
        AssertionError: A derivative is wrong. The message names the input, the element and both
            values.

    Examples:
        >>> import minigrad as mg
        >>> mg.autograd.gradcheck(mg.tanh, mg.to_tensor([0.5, -1.0]), order=2)
        True
    """
    if is_tensor(order):
        raise TypeError("give the inputs as one list, as in gradcheck(func, [x, y])")
    if order < 1:
        raise ValueError(f"order must be 1 or more, not {order}")
    xs = [
        new_tensor(x, "float64", x.place, stop_gradient=False) if x.dtype.kind == "f" else x
        for x in as_list(inputs, "inputs")
    ]
    if all(x.stop_gradient for x in xs):
        raise ValueError("gradcheck needs at least one float input")

    def flat(*xs: Tensor) -> Tensor:
        return ops.concat([y.flatten() for y in as_list(func(*xs), "the result of func")])

    function: Callable[..., Tensor] = flat
    with enable_grad():
        _check_steady(flat(*xs).numpy(), flat(*xs).numpy())
        for level in range(1, order + 1):
            _compare(function, xs, level)
            function = _derivative(function)
    return True


def _check_steady(first: np.ndarray[Any, Any], second: np.ndarray[Any, Any]) -> None:
    """Fail if differences would be meaningless, so that a right rule does not get the blame."""
    if not np.isfinite(first).all():
        raise AssertionError(
            "func gives NaN or infinity at these inputs, so it has no slope to check there. "
            "Choose inputs inside its domain, such as positive ones for log."
        )
    if not np.allclose(first, second, RTOL, ATOL):
        raise AssertionError(
            "func gave two different results for the same inputs, so differences cannot measure "
            "its slope. Call eval() on a layer with dropout, or minigrad.seed(0) inside func."
        )


def _compare(function: Callable[..., Tensor], xs: list[Tensor], order: int) -> None:
    y = 2 * function(*xs)  # so the last rule gets a g of 2: at 1, one that forgot g would pass
    for i, x in enumerate(xs):
        if x.stop_gradient:
            continue
        with no_grad():
            by_rules = jacobian(y, x).numpy() / 2
        for column, element in enumerate(np.ndindex(*x.shape)):
            nudge = np.zeros(x.shape)
            nudge[element] = STEP
            above, below = (function(*xs[:i], x + h, *xs[i + 1 :]) for h in (nudge, -nudge))
            measured = (above.numpy() - below.numpy()) / (2 * STEP)
            for row in np.flatnonzero(~np.isclose(by_rules[:, column], measured, RTOL, ATOL)):
                raise AssertionError(
                    f"wrong derivative of order {order} for input {i}, element {list(element)} "
                    f"(output element {row}): backward gives {by_rules[row, column]:.6g}, "
                    f"finite differences give {measured[row]:.6g}"
                )


def _derivative(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Make the gradient of a weighted sum of the outputs into a function of the same inputs."""

    def derivative(*xs: Tensor) -> Tensor:
        y = function(*xs)
        # Unequal weights, so that errors cannot cancel; and y * y, so that the gradient which
        # enters each rule depends on the inputs too.
        weighted = (y + y * y / 8) * np.random.default_rng(0).uniform(0.5, 1.5, y.shape)
        floats = [x for x in xs if not x.stop_gradient]
        slopes = grad(weighted, floats, create_graph=True, allow_unused=True)
        return ops.concat([slope.flatten() for slope in ops.or_zeros(slopes, floats)])

    return derivative

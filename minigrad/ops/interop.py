"""Tensors in other libraries' words: numpy's functions, and the method ``softmax``."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad._base.dtypes import DTypeLike
from minigrad._base.variable import is_tensor
from minigrad.ops import activation, reduction
from minigrad.ops.coercion import as_floats, to_axis
from minigrad.ops.storage import with_dtype

if TYPE_CHECKING:
    from minigrad.tensor import Tensor

_REDUCTIONS: dict[Callable[..., Any], Callable[..., Tensor]] = {
    getattr(np, name): getattr(reduction, name.replace("amax", "max").replace("amin", "min"))
    for name in ("sum", "prod", "mean", "var", "std", "max", "amax", "min", "amin", "any", "all")
}
# These would call a method of the same name, and take its result for numpy's kind.
_ON_VALUES = {
    *(np.nonzero, np.argwhere, np.round, np.around, np.clip, np.reshape, np.cumsum),
    *(np.argmax, np.argmin, np.argsort),
}


def array_function(_: Tensor, function: Any, types: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Serve a numpy function. A reduction such as ``np.mean(x)`` is an op, as in Paddle."""
    if function in _REDUCTIONS:
        given = inspect.signature(function).bind(*args, **kwargs).arguments
        if is_tensor(given["a"]):
            return _reduce(function, **given)
    if function in _ON_VALUES:
        args = [np.array(x) if is_tensor(x) else x for x in args]
        kwargs = {name: np.array(x) if is_tensor(x) else x for name, x in kwargs.items()}
    return np.empty(0).__array_function__(function, (), tuple(args), kwargs)  # numpy's own way


def _reduce(
    function: Any, a: Tensor, axis: Any = None, keepdims: bool = False, **others: Any
) -> Tensor:
    dtype, ddof = others.pop("dtype", None), others.pop("ddof", 0)
    refused = [name for name, value in others.items() if value is not None]
    if refused or ddof not in (0, 1):
        name = function.__name__
        raise TypeError(
            f"np.{name} of a tensor does not take this {refused[0] if refused else 'ddof'}=; "
            f"write np.{name}(x.numpy(), ...)"
        )
    op = _REDUCTIONS[function]
    if axis == ():  # numpy reduces nothing then, where we would reduce all
        a, axis, keepdims = a.unsqueeze(0), 0, False
    if function in (np.sum, np.prod):
        return op(a, axis, dtype=dtype, keepdim=keepdims)
    options = {"unbiased": bool(ddof)} if function in (np.var, np.std) else {}
    return op(a if dtype is None else with_dtype(a, dtype), axis, keepdim=keepdims, **options)


def softmax(
    x: Tensor, dim: int | None = None, dtype: DTypeLike | None = None, *, axis: int | None = None
) -> Tensor:
    """Turn scores into probabilities, as :api:`minigrad.nn.functional.softmax` does.

    Args:
        dim: The axis of the classes. As in Paddle, None is axis 0 of a tensor with 1 or 3 axes, and
            otherwise axis 1.
        dtype: The type to cast to first.
        axis: Another name for ``dim``.

    Returns:
        Floats, in the same shape.
    """
    if dim is not None and axis is not None:
        raise TypeError("dim and axis are two names for one argument; give only one")
    x = as_floats(x if dtype is None else with_dtype(x, dtype))
    scores = x if x.ndim else x.flatten()
    chosen = next(n for n in (dim, axis, 0 if scores.ndim in (1, 3) else 1) if n is not None)
    y = activation.softmax(scores, axis=to_axis(chosen, scores.ndim))
    return y if x.ndim else y.squeeze()

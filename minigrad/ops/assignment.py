"""Changing a tensor: in place where no gradient is at stake, and by a new node elsewhere."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad._base.caller import warn
from minigrad._base.variable import is_tensor, wrap
from minigrad.autograd import versions, views
from minigrad.autograd.mode import enable_grad, mode
from minigrad.autograd.observer import graph_break
from minigrad.autograd.operands import common_place
from minigrad.ops.coercion import ShapeLike, TensorLike, as_tensor, check_value
from minigrad.ops.indexing import split_key, store
from minigrad.ops.rewriting import WriteObserver, become, rewrite
from minigrad.ops.shape import reshape
from minigrad.ops.storage import as_value, fit

if TYPE_CHECKING:
    from minigrad.tensor import Tensor


def write(x: Tensor, index: Any, value: Tensor, advice: str = "") -> None:
    """Overwrite some of x in place, and note the time."""
    graph_break(f"writing to a tensor in place{advice}")
    key, ids = split_key(x, index)
    store(x._data, value._data, *[i._data for i in ids], key=key)
    versions.stamp(x._data)  # only now, since a write that is refused spoils no graph


def _needs_record(x: Tensor, value: TensorLike, spelling: str) -> bool:
    """Tell whether a change to x is part of the graph. A trainable leaf cannot be changed so."""
    if not mode.recording:
        return False
    if x._edge and x.is_leaf:
        raise RuntimeError(
            f"{spelling} cannot change a trainable leaf while ops are being recorded. "
            "To update a weight, write\n    with minigrad.no_grad():\n        w -= lr * w.grad"
        )
    return bool(x._edge or (is_tensor(value) and value._edge))


def setitem(x: Tensor, index: Any, value: TensorLike, spelling: str = "x[i] = v") -> None:
    """``x[index] = value``."""
    recorded = _needs_record(x, value, spelling)
    check_value(value, x)
    common_place([x, value] if is_tensor(value) else [x])
    if not recorded:
        write(x, index, as_value(value, x))
        return
    graph_break(spelling)
    rewrite(x, *split_key(x, index), as_value(value, x), spelling)


def in_place(op: Callable[[Any, Any], Tensor]) -> Callable[[Tensor, TensorLike], Tensor]:
    """Make ``-=`` from ``-``."""

    def update(x: Tensor, other: TensorLike) -> Tensor:
        recorded = _needs_record(x, other, "-= and its kin")
        result = op(x, other)
        fits = result.shape == x.shape and result.dtype.kind == x.dtype.kind
        if not fits and not recorded and x._edge and x.is_leaf:
            raise ValueError(f"the result has shape {result.shape}, but the weight has {x.shape}")
        if not fits:
            if views.is_shared(x):
                warn(
                    f"a result of {result.dtype} {result.shape} does not fit into this {x.dtype} "
                    f"{x.shape}, so it is a new tensor, and those that share its memory are "
                    "unchanged. If that is what you want, write x = x / y for x /= y."
                )
            return result
        if recorded and not views.is_shared(x):
            for observer in mode.observers:
                if isinstance(observer, WriteObserver):
                    observer._saw_unshared(x)
            return result
        if recorded:
            rewrite(x, (...,), [], fit(result, x.dtype), "-= and its kin")
        else:
            write(x, ..., fit(result, x.dtype), " (use x = x + y for x += y)")
        return x

    return update


def fill_(x: Tensor, value: float) -> Tensor:
    """Set every element to one number, in place, as ``x[...] = value`` does.

    Args:
        value: The number.

    Returns:
        This tensor.
    """
    if np.size(value) != 1:
        raise ValueError(
            f"fill_ takes one number, not shape {list(np.shape(value))}; see set_value"
        )
    setitem(x, ..., value, "fill_()")
    return x


def zero_(x: Tensor) -> Tensor:
    """Set every element to 0, in place, and give this tensor back."""
    setitem(x, ..., 0, "zero_()")
    return x


def reshape_(x: Tensor, shape: ShapeLike) -> Tensor:
    """Give a tensor itself another shape. Other tensors that share its memory keep theirs.

    Args:
        x: The tensor to change. A trainable leaf can be changed only under ``no_grad``.
        shape: As in :api:`minigrad.reshape`.

    Returns:
        ``x``.

    Examples:
        >>> import minigrad as mg
        >>> x = mg.zeros([6])
        >>> x.reshape_([2, 3]).shape, x.shape
        ([2, 3], [2, 3])
    """
    if not is_tensor(x):
        raise TypeError(f"reshape_ changes a Tensor, not {type(x).__name__}; see reshape")
    _needs_record(x, x, "reshape_()")
    with enable_grad():  # a result keeps its way back, even under no_grad
        y = reshape(x, shape)
    if x._edge and x.is_leaf:  # it stays the same leaf, so earlier graphs must not reach it
        versions.note_write(x._data, what="reshape_()")
        x._rebind(y._data, "reshape_()")
    else:
        become(x, y, "reshape_()")
    if x._grad is not None:
        x._grad = wrap(x._grad._data.reshape(y._data.shape).copy())
    return x


def assign(x: TensorLike, output: Tensor | None = None) -> Tensor:
    """Copy values into a new tensor, or into one that exists. Gradients flow back through the copy.

    Args:
        x: What to copy. A plain number becomes a vector of one.
        output: Where to put it. It takes the shape and dtype of ``x``, unless it is a trainable
            leaf, for which this is ``set_value``.

    Returns:
        The copy, or ``output``.

    Examples:
        >>> import minigrad as mg
        >>> y = mg.zeros([2])
        >>> _ = mg.assign(mg.to_tensor([1.0, 2.0]), y)
        >>> y
        Tensor([1., 2.])
    """
    source = as_tensor([x] if np.isscalar(x) else x)
    if output is None:
        return source.clone()
    if not is_tensor(output):
        raise TypeError(f"output must be a Tensor, not {type(output).__name__}")
    source = source.to(output.place)
    if output._edge and output.is_leaf:
        output.set_value(source)
    elif (source.shape, source.dtype) == (output.shape, output.dtype):
        setitem(output, ..., source, "assign()")
    else:
        become(output, source.clone(), "assign()")
        output._grad = None
    return output

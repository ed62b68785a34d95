"""Putting elements at given positions, and combining those that land on the same one."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from minigrad._base import validation
from minigrad._base.variable import is_tensor, new_tensor
from minigrad.autograd.operands import common_place
from minigrad.ops.coercion import TensorLike, as_tensor, check_value
from minigrad.ops.creation import ones_like
from minigrad.ops.elementwise import where
from minigrad.ops.indexing import IDS, scatter_add, take_along_axis
from minigrad.ops.rewriting import replaced
from minigrad.ops.shape import concat, with_shape
from minigrad.ops.storage import as_value, fit

if TYPE_CHECKING:
    from minigrad.tensor import Tensor


def put_along_axis(
    arr: TensorLike,
    indices: TensorLike,
    values: TensorLike,
    axis: int,
    reduce: str = "assign",
    include_self: bool = True,
    broadcast: bool = True,
) -> Tensor:
    """Put values where :api:`minigrad.take_along_axis` would pick them, in a new tensor.

    It is a graph break unless it assigns, or adds or averages floats.

    Args:
        arr: One axis or more.
        indices: Integers, with as many axes as ``arr``.
        values: What to put. It broadcasts to the positions.
        axis: The axis along which the indices count.
        reduce: How to combine the values for one element: 'assign', 'add', 'mul' (or 'multiply'),
            'mean', 'amin' or 'amax'.
        include_self: Combine the old element with them too.
        broadcast: Broadcast the other axes of ``indices``. With False, ``values`` is cut to the
            shape of ``indices``.

    Returns:
        The shape and dtype of ``arr``.

    Examples:
        >>> import minigrad as mg
        >>> mg.put_along_axis(mg.zeros([2, 3]), mg.to_tensor([[2], [0]]), 1.0, axis=1)
        Tensor([[0., 0., 1.],
                [1., 0., 0.]])
    """
    validation.choice("reduce", reduce, "assign", "add", "mul", "multiply", "mean", "amin", "amax")
    x = as_tensor(arr)
    check_value(values, x)
    common_place([x, values] if is_tensor(values) else [x])
    numbers = new_tensor(np.arange(x.size).reshape(x.shape), "int64", x.place)
    targets, new = take_along_axis(numbers, indices, axis, broadcast), as_value(values, x)
    if not broadcast and new.ndim == targets.ndim:
        new = new[tuple(map(slice, targets.shape))]
    old, new, targets = x.flatten(), new.broadcast_to(targets.shape).flatten(), targets.flatten()
    if reduce == "assign" or not targets.size:
        y = replaced(old, targets, new)
    elif reduce in ("add", "mean") and x.dtype.kind == "f":
        y = _added(old, targets, new, reduce, include_self)
    else:
        y = _combined(old, targets, new, reduce, include_self)
    return with_shape(y, x.shape)


def _added(old: Tensor, targets: Tensor, new: Tensor, reduce: str, include_self: bool) -> Tensor:
    total: Tensor = scatter_add(new, targets, key=(IDS,), shape=(old.size,))
    count: Tensor = scatter_add(ones_like(new), targets, key=(IDS,), shape=(old.size,))
    stays = (count == 0) | bool(include_self)
    total = total + where(stays, old, 0)
    return total / (count + stays) if reduce == "mean" else total


def _combined(old: Tensor, targets: Tensor, new: Tensor, reduce: str, include_self: bool) -> Tensor:
    """Lay the values for each element in one row of a table, and reduce the rows."""
    ids = targets.numpy()
    if include_self:
        hit = np.unique(ids)
        ids, new = np.concatenate([hit, ids]), concat([old[hit], new])
    hit, counts = np.unique(ids, return_counts=True)
    columns = np.arange(counts.max())
    real = columns < counts[:, None]  # the rest of each row repeats its first value
    order = np.argsort(ids, kind="stable")
    table = new[order[(counts.cumsum() - counts)[:, None] + columns * real]]
    if reduce in ("amin", "amax"):
        # A constant that cannot win: repeats would take shares of the gradient in a tie.
        worst = -math.inf if reduce == "amax" else math.inf
        table = where(real, table, worst) if table.dtype.kind == "f" else table
        rows = table.max(1) if reduce == "amax" else table.min(1)
    elif reduce in ("add", "mean"):
        rows = where(real, table, 0).sum(1) // (counts if reduce == "mean" else 1)
    else:
        rows = where(real, table, 1).prod(1)
    return replaced(old, new_tensor(hit, "int64", old.place), fit(rows, old.dtype))

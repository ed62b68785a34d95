"""More ways to rearrange, repeat and cut, each made of the ops in shape.py and indexing.py."""

from __future__ import annotations

import builtins
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad._base import validation
from minigrad._base.variable import is_tensor, new_tensor
from minigrad.autograd.operands import align
from minigrad.ops.coercion import Axes, TensorLike, as_tensor, to_axes, to_axis, to_int, to_ints
from minigrad.ops.shape import broadcast_to, concat, split, unstack, with_shape

if TYPE_CHECKING:
    from minigrad.tensor import Tensor


def t(input: TensorLike) -> Tensor:
    """Swap the rows and columns of a matrix. A vector or a number stays as it is.

    Args:
        input: Two axes at most.

    Returns:
        A view.

    Examples:
        >>> import minigrad as mg
        >>> mg.t(mg.zeros([2, 3])).shape
        [3, 2]
    """
    x = as_tensor(input)
    if x.ndim > 2:
        raise ValueError(f"t takes two axes at most, not shape {x.shape}; use transpose(x, perm)")
    return x.T


def roll(x: TensorLike, shifts: int | Sequence[int], axis: Axes = None) -> Tensor:
    """Shift the elements along some axes. Those that fall off one end come in at the other.

    Args:
        x: Any shape.
        shifts: How far towards the end, for each axis.
        axis: The axes to shift along. None shifts the elements as if they were flattened.

    Returns:
        A new tensor.

    Examples:
        >>> import minigrad as mg
        >>> mg.roll(mg.arange(5), 2)
        Tensor([3, 4, 0, 1, 2])
    """
    x, steps = as_tensor(x), to_ints(shifts, "shifts")
    y, axes = (x.flatten(), (0,)) if axis is None else (x, to_ints(axis, "axis"))
    if len(steps) != len(axes) or not axes:
        raise ValueError(f"roll needs one shift for each axis, not {shifts} for axis={axis}")
    for step, along in zip(steps, axes, strict=True):
        size = y.shape[to_axis(along, y.ndim)]
        y = concat(split(y, [-1, step % max(size, 1)], along)[::-1], along)
    return with_shape(y, x.shape)


def expand_as(x: TensorLike, y: TensorLike) -> Tensor:
    """Broadcast a tensor to the shape of another.

    Args:
        x: Any shape.
        y: The model. Only its shape is used.

    Returns:
        A new tensor.

    Examples:
        >>> import minigrad as mg
        >>> mg.expand_as(mg.to_tensor([1, 2]), mg.zeros([2, 2]))
        Tensor([[1, 2],
                [1, 2]])
    """
    return broadcast_to(x, as_tensor(y).shape)


def repeat_interleave(x: TensorLike, repeats: int | TensorLike, axis: int | None = None) -> Tensor:
    """Repeat each element, with its copies next to it.

    Args:
        x: Any shape.
        repeats: How often: one count for all, or a vector with one for each position along the
            axis. A tensor here is a graph break.
        axis: The axis that grows; None flattens first.

    Returns:
        A new tensor.

    Examples:
        >>> import minigrad as mg
        >>> mg.repeat_interleave(mg.to_tensor([1, 2]), 2)
        Tensor([1, 1, 2, 2])
        >>> mg.repeat_interleave(mg.to_tensor([1, 2]), mg.to_tensor([3, 1]))
        Tensor([1, 1, 1, 2])
    """
    x = as_tensor(x).flatten() if axis is None else as_tensor(x)
    axis = to_axis(0 if axis is None else axis, x.ndim)
    counts = to_ints(np.array(repeats).tolist() if is_tensor(repeats) else repeats, "repeats")
    before, size, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    if len(counts) not in (1, size) or min(counts, default=0) < 0:
        raise ValueError(
            f"repeats must be one count from 0 up, or {size} of them for axis {axis} of shape "
            f"{x.shape}, not {list(counts)}"
        )
    if len(counts) != 1:
        return x.gather(np.repeat(np.arange(size), np.array(counts, np.intp)), axis)
    copies = broadcast_to(x.unsqueeze(axis + 1), [*before, size, counts[0], *after])
    return with_shape(copies, [*before, size * counts[0], *after])


def meshgrid(*args: TensorLike, indexing: str = "ij") -> list[Tensor]:
    """Make the coordinates of every point of a grid.

    Args:
        *args: One vector for each axis, or one list of them.
        indexing: With 'ij', vector k runs along axis k. 'xy' swaps the first two axes, as for a
            plot.

    Returns:
        One tensor for each vector, all in the shape of the grid.

    Examples:
        >>> import minigrad as mg
        >>> rows, columns = mg.meshgrid(mg.arange(2), mg.arange(3))
        >>> rows
        Tensor([[0, 0, 0],
                [1, 1, 1]])
        >>> columns
        Tensor([[0, 1, 2],
                [0, 1, 2]])
    """
    validation.choice("indexing", indexing, "ij", "xy")
    given: Sequence[Any] = args
    if (
        len(args) == 1
        and isinstance(args[0], (list, tuple))
        and any(is_tensor(x) or np.ndim(x) for x in args[0])
    ):
        given = args[0]
    vectors = [as_tensor(x) for x in align(*given)]
    if not vectors or any(x.ndim > 1 for x in vectors):
        raise ValueError(f"meshgrid takes vectors, not shapes {[x.shape for x in vectors]}")
    axes = list(range(len(vectors)))
    if indexing == "xy":
        axes[:2] = axes[:2][::-1]
    sizes = [vectors[axis].size for axis in axes]
    return [
        broadcast_to(with_shape(x, [x.size, *[1] * (len(axes) - 1 - axis)]), sizes)
        for x, axis in zip(vectors, axes, strict=True)
    ]


def chunk(x: TensorLike, chunks: int, axis: int = 0) -> list[Tensor]:
    """Cut a tensor into equal pieces along an axis.

    Args:
        x: Any shape.
        chunks: How many. It must divide the size of the axis.
        axis: The axis to cut.

    Returns:
        Views.

    Examples:
        >>> import minigrad as mg
        >>> mg.chunk(mg.arange(4), 2)
        [Tensor([0, 1]), Tensor([2, 3])]
    """
    return split(x, to_int(chunks, "chunks"), axis)


def unbind(input: TensorLike, axis: int = 0) -> list[Tensor]:
    """Take a tensor apart along an axis, as :api:`minigrad.unstack` does.

    Args:
        input: One axis or more.
        axis: The axis to remove.

    Returns:
        Views.

    Examples:
        >>> import minigrad as mg
        >>> mg.unbind(mg.to_tensor([[1, 2], [3, 4]]), axis=1)
        [Tensor([1, 3]), Tensor([2, 4])]
    """
    return unstack(input, axis)


def slice(
    input: TensorLike, axes: Sequence[int], starts: Sequence[int], ends: Sequence[int]
) -> Tensor:
    """Take ``start:end`` along each of some axes.

    Args:
        input: Any shape.
        axes: The axes to cut.
        starts: The first position on each. A negative one counts from the end.
        ends: Where to stop on each. It is left out, and may lie beyond the end.

    Returns:
        A view.

    Examples:
        >>> import minigrad as mg
        >>> mg.slice(mg.arange(6).reshape([2, 3]), axes=[1], starts=[1], ends=[3])
        Tensor([[1, 2],
                [4, 5]])
    """
    x = as_tensor(input)
    axes, starts, ends = to_axes(axes, x.ndim), to_ints(starts, "starts"), to_ints(ends, "ends")
    if not len(axes) == len(starts) == len(ends):
        raise ValueError(
            f"axes {list(axes)} need a start and an end each, not {list(starts)} and {list(ends)}"
        )
    cuts = dict(zip(axes, map(builtins.slice, starts, ends), strict=True))
    return x[tuple(cuts.get(axis, builtins.slice(None)) for axis in range(x.ndim))]


def shape(input: TensorLike) -> Tensor:
    """Give the size of each axis as a tensor. ``x.shape`` is the same as a list.

    Args:
        input: Any shape.

    Returns:
        An int64 vector.

    Examples:
        >>> import minigrad as mg
        >>> mg.shape(mg.zeros([2, 3]))
        Tensor([2, 3])
    """
    x = as_tensor(input)
    return new_tensor(x.shape, "int64", x.place)


def numel(x: TensorLike) -> Tensor:
    """Count the elements, as a tensor. ``x.size`` is the same as a number.

    Args:
        x: Any shape.

    Returns:
        One int64.

    Examples:
        >>> import minigrad as mg
        >>> mg.numel(mg.zeros([2, 3]))
        Tensor(6)
    """
    x = as_tensor(x)
    return new_tensor(x.size, "int64", x.place)

"""Turn what users give into tensors, shapes and axes."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast

import numpy as np

from minigrad._base.conversion import exactly, to_array
from minigrad._base.dtypes import DType
from minigrad._base.variable import Variable, is_tensor
from minigrad._hints.calls import explained
from minigrad.autograd.mode import mode
from minigrad.autograd.operands import convert, refuse_trainable_list

if TYPE_CHECKING:
    from minigrad.tensor import Tensor

TensorLike: TypeAlias = "Tensor | np.ndarray[Any, Any] | np.generic | float | Sequence[Any]"
Tensors: TypeAlias = "Tensor | Sequence[Tensor]"
ShapeLike: TypeAlias = int | Sequence[int]
Axes: TypeAlias = int | Sequence[int] | None
Maker = TypeVar("Maker", bound=Callable[..., Any])


def as_tensor(x: TensorLike) -> Tensor:
    """Leave a tensor as it is, and convert anything else."""
    return x if is_tensor(x) else convert(x)


def as_floats(x: TensorLike) -> Tensor:
    """Leave a float tensor as it is, and convert anything else."""
    x = as_tensor(x)
    return x if x.dtype.kind == "f" else x * 1.0


def to_number(value: Any, what: str, dtype: DType | None = None) -> Any:
    """Read one number for a setting, which has no gradient. It must fit the dtype, if given."""
    if needs_gradient(value):
        raise TypeError(
            f"{what} is a setting, and this tensor would lose its gradient there. "
            "Pass its item(), or compute with the tensor in ops."
        )
    if is_tensor(value) and value.size != 1:
        raise TypeError(f"{what} must be one number, not a tensor of shape {value.shape}")
    if not isinstance(value, (int, float)):
        refuse_trainable_list(value)
        value = (
            value.item()
            if is_tensor(value) or isinstance(value, np.generic)
            else to_array(value, None).item()
        )
    if dtype is None or dtype.kind == "f":
        return value
    return exactly(np.asarray(value), dtype).item()


def needs_gradient(value: Any) -> bool:
    """Tell whether something is a tensor whose use would now be recorded."""
    return is_tensor(value) and value._edge is not None and mode.recording


def check_value(value: Any, x: Tensor) -> None:
    """Refuse a value that would lose its gradient by being put into x."""
    if x.dtype.kind != "f" and needs_gradient(value):
        raise TypeError(f"a tensor of {x.dtype} would lose the value's gradient; make it a float")
    refuse_trainable_list(value)


def to_int(value: Any, what: str) -> int:
    """Read one integer. A tensor of one element will do, whatever its shape."""
    if type(value) is int:
        return value
    try:
        return operator.index(to_number(value, what) if is_tensor(value) else value)
    except TypeError:
        raise TypeError(f"{what} must be an integer, not {value!r}") from None


def to_ints(values: Any, what: str) -> tuple[int, ...]:
    """Read one integer, or a sequence or a vector of them."""
    try:
        several = isinstance(values, (list, tuple, range)) or np.ndim(values)
        given = values if several else [values]
        return tuple([n if type(n) is int else to_int(n, what) for n in given])
    except TypeError:
        raise TypeError(f"{what} must be an integer or a list of them, not {values!r}") from None


def to_shape(shape: ShapeLike) -> tuple[int, ...]:
    """Read the shape of a new tensor."""
    sizes = to_ints(shape, "a shape")
    if any(size < 0 for size in sizes):
        raise ValueError(f"sizes cannot be negative, but the shape is {list(sizes)}")
    return sizes


def sizes_one_by_one(make: Maker) -> Maker:
    """Let ``zeros(2, 3)`` mean ``zeros([2, 3])``, although the second argument is the dtype."""
    by_shape = explained(make)

    @functools.wraps(make)
    def call(*args: Any, **kwargs: Any) -> Any:
        if len(args) > 1 and (type(args[1]) is int or isinstance(args[1], (np.integer, Variable))):
            args = (args,)
        return by_shape(*args, **kwargs)

    return cast(Maker, call)


def to_axis(axis: int, ndim: int) -> int:
    """Count an axis from the front."""
    if type(axis) is not int:
        axis = to_int(axis, "axis")
    if not -ndim <= axis < ndim:
        raise ValueError(f"axis {axis} is out of range for {ndim} axes")
    return axis % ndim


def to_axes(axes: Axes, ndim: int) -> tuple[int, ...]:
    """Count several axes from the front. None stands for all of them."""
    if axes is None:
        return tuple(range(ndim))
    given = to_ints(axes, "axis")
    if ndim == 0 and given in ((0,), (-1,)):  # as in Paddle, one number may be treated as a vector
        return ()
    counted = tuple([to_axis(axis, ndim) for axis in given])
    if len(set(counted)) < len(counted):
        raise ValueError(f"an axis is named twice in {list(given)}")
    return counted

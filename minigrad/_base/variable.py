"""The part of a Tensor that the engine needs, so that the engine need not import Tensor.

Tensor lists the ops as its methods, and ops make tensors. This class breaks that circle.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

from minigrad._base.dtypes import DTypeLike
from minigrad_kernels.arrays import Array

if TYPE_CHECKING:
    from typing_extensions import TypeIs

    from minigrad.autograd.graph import Edge
    from minigrad.autograd.views import Family, Path
    from minigrad.tensor import Tensor


class Variable:
    """An array, and the place in the graph that it came from. Every Variable is a Tensor."""

    __slots__ = ("__weakref__", "_cleared", "_data", "_edge", "_grad", "_leaf", "_view", "name")

    _data: Array
    _edge: Edge | None  # None: no gradient flows into this tensor
    _grad: Tensor | None
    _leaf: Edge | None  # a leaf's edge, kept with its hooks while the leaf is frozen
    _view: tuple[Family, Path] | None  # set once it has shared its memory with another tensor
    _cleared: int  # on a .grad only: the time at which it was filled with zeros
    name: str | None

    def __add__(self, other: Any, /) -> Self:
        """Add, as an op."""
        raise NotImplementedError

    def _unbroadcast(self, like: Array) -> Self:
        """Sum down to the shape of an array and cast to its dtype, as ops."""
        raise NotImplementedError


_tensor_class: type[Tensor]
_allocate = object.__new__


def set_tensor_class(cls: type[Tensor]) -> None:
    """Say which class ``wrap`` and ``new_tensor`` make."""
    global _tensor_class
    _tensor_class = cls


def is_tensor(x: object) -> TypeIs[Tensor]:
    """Tell whether something is a Tensor.

    Args:
        x: Anything.

    Returns:
        True for tensors and parameters.

    Examples:
        >>> import minigrad as mg
        >>> mg.is_tensor(mg.ones([2])), mg.is_tensor([1.0, 1.0])
        (True, False)
    """
    return isinstance(x, Variable)


def wrap(array: Array, edge: Edge | None = None) -> Tensor:
    """Make a tensor around an array, with no copy and no checks."""
    x = _allocate(_tensor_class)
    x._data, x._edge = array, edge
    x._grad = x._leaf = x._view = x.name = None
    return x


def new_tensor(
    data: Any, dtype: DTypeLike | None = None, place: str | None = None, stop_gradient: bool = True
) -> Tensor:
    """Copy data into a tensor, as ``Tensor(data)`` does."""
    return _tensor_class(data, dtype, place, stop_gradient)

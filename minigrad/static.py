"""Describe a tensor that does not exist yet. To trace a function, see ``minigrad.jit``."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from minigrad import _hints
from minigrad._base import validation
from minigrad._base.dtypes import DTypeLike, to_dtype
from minigrad.tensor import Tensor

__all__ = ["InputSpec"]


def _size(size: int | None) -> int:
    return -1 if size is None else validation.count("each size in a shape", size, low=-1)


class InputSpec:
    """The shape and dtype of one input or label.

    :api:`minigrad.Model`, :api:`minigrad.summary` and :api:`minigrad.jit.to_static` take it.

    Args:
        shape: The size of each axis. None or -1 is any size, as for the batch.
        dtype: The element type.
        name: What to call it.

    Attributes:
        shape (tuple[int, ...]): With -1 for any size.
        dtype (dtype): The element type.
        name (str | None): What to call it.

    Examples:
        >>> import minigrad as mg
        >>> mg.static.InputSpec([None, 784], 'float32', 'image')
        InputSpec(shape=(-1, 784), dtype=float32, name=image)
    """

    def __init__(
        self, shape: Sequence[int | None], dtype: DTypeLike = "float32", name: str | None = None
    ) -> None:
        if not isinstance(shape, (list, tuple)):
            raise TypeError(f"shape must be a list such as [None, 784], not {shape!r}")
        self.shape, self.dtype, self.name = tuple(map(_size, shape)), to_dtype(dtype), name

    @classmethod
    def from_tensor(cls, tensor: Tensor, name: str | None = None) -> Self:
        """Describe a tensor.

        Args:
            tensor: Gives the shape and the dtype.
            name: What to call it, if not the tensor's name.

        Returns:
            A new spec.
        """
        return cls(tensor.shape, tensor.dtype, name or tensor.name)

    @classmethod
    def from_numpy(cls, ndarray: np.ndarray[Any, Any], name: str | None = None) -> Self:
        """Describe an ndarray.

        Args:
            ndarray: Gives the shape and the dtype.
            name: What to call it.

        Returns:
            A new spec.
        """
        return cls(ndarray.shape, ndarray.dtype, name)

    def batch(self, batch_size: int | None) -> Self:
        """Add a first axis.

        Args:
            batch_size: Its size.

        Returns:
            This spec.
        """
        self.shape = (_size(batch_size), *self.shape)
        return self

    def unbatch(self) -> Self:
        """Take the first axis away, and return this spec."""
        if not self.shape:
            raise ValueError("unbatch needs an axis to take away, but the shape is ()")
        self.shape = self.shape[1:]
        return self

    def _describes(self, x: Any) -> bool:
        return (
            isinstance(x, (Tensor, np.ndarray))
            and (x.dtype, x.ndim) == (self.dtype, len(self.shape))
            and all(size in (-1, given) for size, given in zip(self.shape, x.shape, strict=True))
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, InputSpec) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.shape, self.dtype))

    def __repr__(self) -> str:
        return f"InputSpec(shape={self.shape}, dtype={self.dtype}, name={self.name})"


def read_specs(name: str, specs: InputSpec | Sequence[InputSpec]) -> list[InputSpec]:
    """Give an argument that is one spec or several as a list."""
    listed = list(specs) if isinstance(specs, Sequence) else [specs]
    if not all(isinstance(spec, InputSpec) for spec in listed):
        raise TypeError(
            f"{name} must be a static.InputSpec, such as InputSpec([None, 784]), or a list of "
            f"them, not {specs!r:.200}"
        )
    return listed


_hints.attach(__name__)

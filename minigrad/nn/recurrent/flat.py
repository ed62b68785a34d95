"""Many parameters as one buffer: with no copy while they lie end to end, and packed otherwise."""

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from minigrad.autograd import versions
from minigrad.tensor import Tensor
from minigrad_kernels.arrays import Array, join
from minigrad_kernels.layout import Layout


def _concatenate(arrays: Sequence[Array]) -> Array:
    return np.concatenate([array.reshape(-1) for array in arrays])


def share(tensors: Sequence[Tensor], layout: Layout) -> None:
    """Move tensors into one buffer. Each stays the object it was, so an optimizer still has it."""
    arrays = [x._data for x in tensors]
    if join(arrays) is None:
        for x, view in zip(tensors, layout.views(_concatenate(arrays)), strict=True):
            x._rebind(view, "flatten_parameters()")


class Packed(NamedTuple):
    """A flat buffer, and what it was made of."""

    arrays: Sequence[Array]
    flat: Array
    copied_at: int | None  # None: the arrays are views of flat, so it cannot go stale

    def holds(self, arrays: Sequence[Array]) -> bool:
        """Tell whether the buffer has today's values of these arrays."""
        if not all(map(operator.is_, arrays, self.arrays)):
            return False
        if self.copied_at is None:
            return True
        return max(map(versions.last_write, [*arrays, self.flat])) < self.copied_at


class Packer:
    """Finds or makes the flat buffer of one layer, and remembers the answer."""

    def __init__(self, layout: Layout, names: Sequence[str]) -> None:
        self.layout, self.names = layout, names
        self.last: Packed | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave the remembered buffer out of a copy or a pickle."""
        return Packer, (self.layout, self.names)

    def flat(self, arrays: Sequence[Array], keep_copy: bool) -> Array:
        """Give the arrays as one. A copy is worth keeping only if no step will change them."""
        packed = self.last
        if packed is None or not packed.holds(arrays):
            self.check(arrays)
            if (flat := join(list(arrays))) is not None:
                packed = Packed(arrays, flat, None)
            else:
                packed = Packed(arrays, _concatenate(arrays)[:], next(versions.clock))
        self.last = packed if keep_copy or packed.copied_at is None else None
        return packed.flat

    def check(self, weights: Sequence[Any]) -> None:
        """Make sure that no parameter was replaced by one of another shape."""
        for name, w, piece in zip(self.names, weights, self.layout.pieces, strict=True):
            if (shape := None if w is None else list(w.shape)) != list(piece.shape):
                raise ValueError(f"{name} must have shape {list(piece.shape)}, not {shape}")

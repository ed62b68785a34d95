"""Many weights as one flat tensor. The derivative of joining is cutting."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from minigrad.autograd.op import Gradients, Op
from minigrad.ops.shape import split, with_shape
from minigrad_kernels.arrays import Array

if TYPE_CHECKING:
    from minigrad.tensor import Tensor


def _pack(*arrays: Array, packer: Any, keep_copy: bool) -> Array:
    """Ask the layer's packer, which knows whether the arrays are one buffer already."""
    return packer.flat(arrays, keep_copy)


def _unpack(
    grads: Gradients, ys: Any, weights: list[Tensor], *_: Any, **settings: Any
) -> Gradients:
    parts = split(grads[0], [w.size for w in weights])
    return [with_shape(part, w.shape) for part, w in zip(parts, weights, strict=True)]


pack = Op("pack", _pack, _unpack, kind="view")

"""Silence a random part of the features, so that a network cannot lean on any one of them."""

from __future__ import annotations

from minigrad._base import validation
from minigrad._base.dtypes import float32
from minigrad.nn.layer import Layer
from minigrad.ops.coercion import Axes, TensorLike, as_floats, to_axes, to_number
from minigrad.ops.elementwise import keep
from minigrad.ops.random import draw
from minigrad.tensor import Tensor


def dropout(x: TensorLike, p: float = 0.5, axis: Axes = None, training: bool = True) -> Tensor:
    """Set random elements to 0, and scale up the rest so that the mean stays the same.

    Args:
        x: Any shape.
        p: The chance of being dropped.
        axis: Draw only along these axes, and share each draw along the others: ``[0, 1]`` drops
            whole channels of images. None means all.
        training: False drops nothing. Inside a layer, pass ``self.training``.

    Returns:
        The same shape.

    Examples:
        >>> import minigrad as mg
        >>> mg.seed(0)
        >>> mg.nn.functional.dropout(mg.ones([8]))
        Tensor([2., 2., 2., 0., 0., 0., 0., 0.])
    """
    if isinstance(axis, bool):  # PyTorch's third argument
        raise TypeError(f"axis cannot be {axis}; write training={axis}")
    x, p = as_floats(x), validation.fraction("p", to_number(p, "p"))
    if not training or p == 0:
        return x
    axes = to_axes(axis, x.ndim)
    shape = tuple([size if i in axes else 1 for i, size in enumerate(x.shape)])
    kept = draw("random", shape, float32, dtype=float32, place=x.place) >= p
    return keep(kept, x, share=1 - p if p < 1 else 1.0)


class Dropout(Layer):
    """Apply :api:`~minigrad.nn.functional.dropout` in training, and not after ``eval()``.

    Args:
        p: The chance of being dropped.
        axis: Draw only along these axes, and share each draw along the others: ``[0, 1]`` drops
            whole channels of images. None means all.
        name: A name for the layer.

    Inputs:
        input: Any shape.

    Outputs:
        The same shape.

    Examples:
        >>> import minigrad as mg
        >>> mg.seed(0)
        >>> layer = mg.nn.Dropout(0.5)
        >>> layer(mg.ones([8]))
        Tensor([2., 2., 2., 0., 0., 0., 0., 0.])
        >>> layer.eval()(mg.ones([8]))
        Tensor([1., 1., 1., 1., 1., 1., 1., 1.])
    """

    _shown = ("p",)

    def __init__(self, p: float = 0.5, *, axis: Axes = None, name: str | None = None) -> None:
        super().__init__(name)
        self.p, self.axis = validation.fraction("p", p), axis

    def forward(self, input: TensorLike) -> Tensor:
        return dropout(input, self.p, self.axis, self.training)

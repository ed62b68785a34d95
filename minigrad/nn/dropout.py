"""Silence a random part of the features, so that a network cannot lean on any one of them."""

from __future__ import annotations

from minigrad._base import validation
from minigrad._base.dtypes import float32
from minigrad.nn.layer import Layer
from minigrad.ops.coercion import Axes, TensorLike, as_floats, to_axes, to_number
from minigrad.ops.elementwise import keep
from minigrad.ops.random import draw
from minigrad.ops.slides import check_layout
from minigrad.tensor import Tensor


def _check_mode(mode: str) -> str:
    return validation.choice("mode", mode, "upscale_in_train", "downscale_in_infer")


def dropout(
    x: TensorLike,
    p: float = 0.5,
    axis: Axes = None,
    training: bool = True,
    *,
    mode: str = "upscale_in_train",
) -> Tensor:
    """Set random elements to 0, and scale up the rest so that the mean stays the same.

    Args:
        x: Any shape.
        p: The chance of being dropped.
        axis: Draw only along these axes, and share each draw along the others: ``[0, 1]`` drops
            whole channels of images. None means all.
        training: False drops nothing. Inside a layer, pass ``self.training``.
        mode: 'upscale_in_train' divides what is kept by 1 - p. 'downscale_in_infer' multiplies by
            1 - p in evaluation instead.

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
    upscale = _check_mode(mode) == "upscale_in_train"
    if not training or p == 0:
        return x if upscale else x * (1 - p)
    axes = to_axes(axis, x.ndim)
    shape = tuple([size if i in axes else 1 for i, size in enumerate(x.shape)])
    kept = draw("random", shape, float32, dtype=float32, place=x.place) >= p
    return keep(kept, x, share=1 - p if upscale and p < 1 else 1.0)


class Dropout(Layer):
    """Apply :api:`~minigrad.nn.functional.dropout` in training, and not after ``eval()``.

    Args:
        p: The chance of being dropped.
        axis: Draw only along these axes, and share each draw along the others: ``[0, 1]`` drops
            whole channels of images. None means all.
        mode: 'upscale_in_train' divides what is kept by 1 - p. 'downscale_in_infer' multiplies by
            1 - p in evaluation instead.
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
    mode = "upscale_in_train"  # for layers that were pickled without it

    def __init__(
        self,
        p: float = 0.5,
        *,
        axis: Axes = None,
        mode: str = "upscale_in_train",
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        self.p, self.axis, self.mode = validation.fraction("p", p), axis, _check_mode(mode)

    def forward(self, input: TensorLike) -> Tensor:
        return dropout(input, self.p, self.axis, self.training, mode=self.mode)


def dropout2d(x: TensorLike, p: float = 0.5, training: bool = True) -> Tensor:
    """Drop whole channels of images, since a dropped pixel is easily guessed from its neighbours.

    Args:
        x: Images ``[N, C, H, W]``.
        p: The chance that a channel of an image is dropped. The rest are divided by 1 - p.
        training: False drops nothing. Inside a layer, pass ``self.training``.

    Returns:
        The same shape.

    Examples:
        >>> import minigrad as mg
        >>> mg.seed(0)
        >>> mg.nn.functional.dropout2d(mg.ones([1, 4, 1, 2])).tolist()
        [[[[2.0, 2.0]], [[2.0, 2.0]], [[2.0, 2.0]], [[0.0, 0.0]]]]
    """
    x = as_floats(x)
    check_layout(x.shape, 2)
    return dropout(x, p, [0, 1], training)


class Dropout2D(Layer):
    """Apply :api:`~minigrad.nn.functional.dropout2d` in training, and not after ``eval()``.

    Args:
        p: The chance that a channel of an image is dropped.
        name: A name for the layer.

    Inputs:
        input: Images ``[N, C, H, W]``.

    Outputs:
        The same shape.

    Examples:
        >>> import minigrad as mg
        >>> mg.seed(0)
        >>> mg.nn.Dropout2D(0.5)(mg.ones([1, 6, 8, 8])).mean([2, 3])
        Tensor([[2., 2., 2., 0., 0., 0.]])
    """

    _shown = ("p",)

    def __init__(self, p: float = 0.5, *, name: str | None = None) -> None:
        super().__init__(name)
        self.p = validation.fraction("p", p)

    def forward(self, input: TensorLike) -> Tensor:
        return dropout2d(input, self.p, self.training)

"""Turn scores into probabilities."""

from __future__ import annotations

from minigrad.nn.layer import Layer
from minigrad.ops.activation import log_softmax as _log_softmax
from minigrad.ops.activation import softmax as _softmax
from minigrad.ops.coercion import TensorLike, as_floats, to_axis
from minigrad.tensor import Tensor


def softmax(x: TensorLike, axis: int = -1) -> Tensor:
    r"""Turn scores into probabilities that add up to 1. A score of -inf gets exactly 0.

    .. math:: y_i = \frac{e^{x_i}}{\sum_j e^{x_j}}

    Args:
        x: The scores, also called logits.
        axis: The axis of the classes.

    Returns:
        The same shape.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.softmax([1000.0, 1000.0, 0.0])
        Tensor([0.5, 0.5, 0. ])
    """
    x = as_floats(x)
    return _softmax(x, axis=to_axis(axis, x.ndim))


class Softmax(Layer):
    """Apply :api:`~minigrad.nn.functional.softmax`. Never put it before a cross-entropy loss.

    Args:
        axis: The axis of the classes.
        name: A name for the layer.

    Inputs:
        x: Any shape.

    Outputs:
        The same shape.

    Examples:
        >>> import minigrad as mg
        >>> mg.nn.Softmax()(mg.zeros([1, 4]))
        Tensor([[0.25, 0.25, 0.25, 0.25]])
    """

    _shown = ("axis",)

    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(name)
        self.axis = axis

    def forward(self, x: TensorLike) -> Tensor:
        return softmax(x, self.axis)


def log_softmax(x: TensorLike, axis: int = -1) -> Tensor:
    r"""Compute the logarithm of softmax. It stays exact where softmax itself rounds to 0.

    .. math:: y_i = x_i - \log \sum_j e^{x_j}

    Args:
        x: The scores, also called logits.
        axis: The axis of the classes.

    Returns:
        The same shape.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.log_softmax([1000.0, 0.0])
        Tensor([    0., -1000.])
    """
    x = as_floats(x)
    return _log_softmax(x, axis=to_axis(axis, x.ndim))

"""Turn scores into probabilities."""

from __future__ import annotations

from minigrad._base.dtypes import DTypeLike, to_dtype
from minigrad.nn.layer import Layer
from minigrad.ops.activation import log_softmax as _log_softmax
from minigrad.ops.coercion import TensorLike, as_floats, as_tensor, to_axis
from minigrad.ops.layers import softmax as _softmax
from minigrad.tensor import Tensor


def _scores(x: TensorLike, dtype: DTypeLike | None) -> Tensor:
    if dtype is None:
        return as_floats(x)
    if to_dtype(dtype).kind != "f":
        raise TypeError(f"dtype must be 'float32', 'float64' or None, not {dtype!r}")
    return as_tensor(x).astype(dtype)


def softmax(x: TensorLike, axis: int = -1, dtype: DTypeLike | None = None) -> Tensor:
    r"""Turn scores into probabilities that add up to 1. A score of -inf gets exactly 0.

    .. math:: y_i = \frac{e^{x_i}}{\sum_j e^{x_j}}

    Args:
        x: The scores, also called logits.
        axis: The axis of the classes.
        dtype: Convert x to this float dtype first.

    Returns:
        The same shape.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.softmax([1000.0, 1000.0, 0.0])
        Tensor([0.5, 0.5, 0. ])
    """
    x = _scores(x, dtype)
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


def log_softmax(x: TensorLike, axis: int = -1, dtype: DTypeLike | None = None) -> Tensor:
    r"""Compute the logarithm of softmax. It stays exact where softmax itself rounds to 0.

    .. math:: y_i = x_i - \log \sum_j e^{x_j}

    Args:
        x: The scores, also called logits.
        axis: The axis of the classes.
        dtype: Convert x to this float dtype first.

    Returns:
        The same shape.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.log_softmax([1000.0, 0.0])
        Tensor([    0., -1000.])
    """
    x = _scores(x, dtype)
    return _log_softmax(x, axis=to_axis(axis, x.ndim))


class LogSoftmax(Layer):
    """Apply :api:`~minigrad.nn.functional.log_softmax`, ready for :api:`~minigrad.nn.NLLLoss`.

    Args:
        axis: The axis of the classes.
        name: A name for the layer.

    Inputs:
        x: Any shape.

    Outputs:
        The same shape.

    Examples:
        >>> import minigrad as mg
        >>> mg.nn.LogSoftmax()(mg.to_tensor([[1000.0, 0.0]]))
        Tensor([[    0., -1000.]])
    """

    _shown = ("axis",)

    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(name)
        self.axis = axis

    def forward(self, x: TensorLike) -> Tensor:
        return log_softmax(x, self.axis)

"""The values that parameters start from. ``initializer(tensor)`` overwrites a tensor with them."""

from __future__ import annotations

import math
from collections.abc import Sequence

from minigrad import _hints, ops
from minigrad._base import validation
from minigrad.ops.coercion import TensorLike
from minigrad.tensor import Tensor

__all__ = [
    "Assign",
    "Constant",
    "KaimingNormal",
    "KaimingUniform",
    "Normal",
    "Uniform",
    "XavierNormal",
    "XavierUniform",
]


class Initializer:
    """A recipe for values of any shape."""

    def __call__(self, param: Tensor) -> None:
        """Overwrite a tensor in place."""
        param.set_value(self._values(param))

    def _values(self, param: Tensor) -> Tensor:
        raise NotImplementedError


def _fans(shape: Sequence[int]) -> tuple[int, int]:
    """Count the inputs that feed one output, and the outputs that one input feeds."""
    if len(shape) > 2:  # a convolution's [out, in, height, width]
        window = math.prod(shape[2:])
        return shape[1] * window, shape[0] * window
    return (shape[0], shape[-1]) if shape else (1, 1)


class Constant(Initializer):
    """Give every element one value. Biases start from 0.

    Args:
        value: The value.

    Examples:
        >>> from minigrad import nn
        >>> nn.Linear(2, 3, bias_attr=nn.initializer.Constant(0.5)).bias
        Tensor([0.5, 0.5, 0.5], stop_gradient=False)
    """

    def __init__(self, value: float = 0.0) -> None:
        self._value = value

    def _values(self, param: Tensor) -> Tensor:
        return ops.full_like(param, self._value)


class Normal(Initializer):
    """Draw from a normal distribution.

    Args:
        mean: The mean.
        std: The standard deviation.

    Examples:
        >>> import minigrad as mg
        >>> mg.seed(0)
        >>> table = mg.nn.Embedding(100, 50, weight_attr=mg.nn.initializer.Normal(std=0.02))
        >>> round(table.weight.std().item(), 3)
        0.02
    """

    def __init__(self, mean: float = 0.0, std: float = 1.0) -> None:
        self._mean, self._std = mean, validation.number("std", std)

    def _values(self, param: Tensor) -> Tensor:
        return ops.randn(param.shape, param.dtype) * self._std + self._mean


class Uniform(Initializer):
    """Draw uniformly between two bounds.

    Args:
        low: The lower bound.
        high: The upper bound.

    Examples:
        >>> import minigrad as mg
        >>> mg.seed(0)
        >>> w = mg.zeros([3])
        >>> mg.nn.initializer.Uniform(2.0, 3.0)(w)
        >>> w
        Tensor([2.6369617, 2.2697866, 2.0409734])
    """

    def __init__(self, low: float = -1.0, high: float = 1.0) -> None:
        validation.in_order("low", low, "high", high)
        self._low, self._high = low, high

    def _values(self, param: Tensor) -> Tensor:
        return ops.uniform(param.shape, param.dtype, self._low, self._high)


class _Xavier(Initializer):
    def __init__(
        self, fan_in: float | None = None, fan_out: float | None = None, gain: float = 1.0
    ) -> None:
        self._fan_in, self._fan_out, self._gain = fan_in, fan_out, gain

    def _fan_sum(self, param: Tensor) -> float:
        fan_in, fan_out = _fans(param.shape)
        return (self._fan_in or fan_in) + (self._fan_out or fan_out) or 1


class XavierUniform(_Xavier):
    r"""Draw weights that keep both signals and gradients at their size, layer after layer.

    Weights start from this unless a layer says otherwise. :chapter:`6` derives it.

    .. math:: w \sim U(-a, a), \quad a = \mathrm{gain} \sqrt{\frac{6}{n_{in} + n_{out}}}

    Args:
        fan_in: How many inputs feed one output. None reads it from the shape: ``[in, out]``, or
            ``[out, in, height, width]``.
        fan_out: How many outputs one input feeds. None reads it from the shape.
        gain: A factor on the bound.

    Examples:
        >>> import minigrad as mg
        >>> mg.seed(0)
        >>> w = mg.zeros([200, 400])
        >>> mg.nn.initializer.XavierUniform()(w)
        >>> round(w.max().item(), 3)
        0.1
    """

    def _values(self, param: Tensor) -> Tensor:
        bound = self._gain * math.sqrt(6 / self._fan_sum(param))
        return ops.uniform(param.shape, param.dtype, -bound, bound)


class XavierNormal(_Xavier):
    r"""Draw normal weights with the variance of :api:`~minigrad.nn.initializer.XavierUniform`.

    .. math:: w \sim N(0, \sigma^2), \quad \sigma = \mathrm{gain} \sqrt{\frac{2}{n_{in} + n_{out}}}

    Args:
        fan_in: How many inputs feed one output. None reads it from the shape.
        fan_out: How many outputs one input feeds. None reads it from the shape.
        gain: A factor on the standard deviation.

    Examples:
        >>> import minigrad as mg
        >>> mg.seed(0)
        >>> layer = mg.nn.Linear(120, 80, weight_attr=mg.nn.initializer.XavierNormal())
        >>> round(layer.weight.std().item(), 2)
        0.1
    """

    def _values(self, param: Tensor) -> Tensor:
        std = self._gain * math.sqrt(2 / self._fan_sum(param))
        return ops.randn(param.shape, param.dtype) * std


# The factor on the variance that makes up for each activation.
_SQUARED_GAINS = {
    "relu": 2.0,
    "leaky_relu": 2.0,
    "tanh": (5 / 3) ** 2,
    "selu": (3 / 4) ** 2,
    "sigmoid": 1.0,
    "linear": 1.0,
}


class _Kaiming(Initializer):
    _squared_gain, _mode = 2.0, "fan_in"  # for pickles that lack them

    def __init__(
        self,
        fan_in: float | None = None,
        negative_slope: float = 0.0,
        nonlinearity: str = "relu",
        mode: str = "fan_in",
    ) -> None:
        validation.choice("nonlinearity", nonlinearity, *_SQUARED_GAINS)
        if validation.choice("mode", mode, "fan_in", "fan_out") == "fan_out" and fan_in is not None:
            raise ValueError(
                f"mode='fan_out' has no use for fan_in={fan_in}; give one or the other"
            )
        self._fan_in, self._slope = fan_in, negative_slope if nonlinearity == "leaky_relu" else 0.0
        self._squared_gain, self._mode = _SQUARED_GAINS[nonlinearity], mode

    def _std(self, param: Tensor) -> float:
        fan_in, fan_out = _fans(param.shape)
        fan = self._fan_in or (fan_in if self._mode == "fan_in" else fan_out) or 1
        return math.sqrt(self._squared_gain / (1 + self._slope**2) / fan)


class KaimingNormal(_Kaiming):
    r"""Draw weights large enough to make up for the half of the signal that ReLU removes.

    .. math:: w \sim N(0, \sigma^2), \quad \sigma^2 = \frac{2}{(1 + s^2) \, n_{in}}

    Args:
        fan_in: How many inputs feed one output. None reads it from the shape: ``[in, out]``, or
            ``[out, in, height, width]``.
        negative_slope: The slope :math:`s` below 0. As in Paddle, it counts only for 'leaky_relu'.
        nonlinearity: 'relu' or 'leaky_relu'. In place of the 2, 'tanh' has 25/9, 'selu' 9/16, and
            'sigmoid' and 'linear' 1.
        mode: 'fan_out' divides by how many outputs one input feeds, which keeps the size of the
            gradients and not that of the signal.

    Examples:
        >>> import minigrad as mg
        >>> mg.seed(0)
        >>> layer = mg.nn.Linear(200, 100, weight_attr=mg.nn.initializer.KaimingNormal())
        >>> round(layer.weight.std().item(), 2)
        0.1
    """

    def _values(self, param: Tensor) -> Tensor:
        return ops.randn(param.shape, param.dtype) * self._std(param)


class KaimingUniform(_Kaiming):
    r"""Draw uniform weights with the variance of :api:`~minigrad.nn.initializer.KaimingNormal`.

    .. math:: w \sim U(-a, a), \quad a = \sqrt{\frac{6}{(1 + s^2) \, n_{in}}}

    Args:
        fan_in: How many inputs feed one output. None reads it from the shape.
        negative_slope: The slope :math:`s` below 0, for 'leaky_relu'.
        nonlinearity: As in KaimingNormal.
        mode: 'fan_in' or 'fan_out', as in KaimingNormal.

    Examples:
        >>> import minigrad as mg
        >>> mg.seed(0)
        >>> layer = mg.nn.Linear(600, 100, weight_attr=mg.nn.initializer.KaimingUniform())
        >>> round(layer.weight.max().item(), 3)
        0.1
    """

    def _values(self, param: Tensor) -> Tensor:
        bound = math.sqrt(3) * self._std(param)
        return ops.uniform(param.shape, param.dtype, -bound, bound)


class Assign(Initializer):
    """Start from given values.

    Args:
        value: In the parameter's shape, give or take axes of size 1. It is copied.

    Examples:
        >>> from minigrad import nn
        >>> nn.Linear(1, 2, weight_attr=nn.initializer.Assign([[3.0, 4.0]])).weight
        Tensor([[3., 4.]], stop_gradient=False)
    """

    def __init__(self, value: TensorLike) -> None:
        self._value = Tensor(value, "float64", "cpu")

    def _values(self, param: Tensor) -> Tensor:
        given, needed = ([size for size in x.shape if size != 1] for x in (self._value, param))
        return self._value.reshape(param.shape) if given == needed else self._value


_hints.attach(__name__)

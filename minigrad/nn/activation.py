"""Activations: the bends between linear layers. Each layer here calls the function above it."""

from __future__ import annotations

from minigrad import ops
from minigrad._base import validation
from minigrad.nn.layer import Layer
from minigrad.ops import layers
from minigrad.ops.activation import relu as _relu
from minigrad.ops.activation import sigmoid as _sigmoid
from minigrad.ops.activation import softplus as _softplus
from minigrad.ops.coercion import TensorLike, as_floats
from minigrad.tensor import Tensor


class _NoSettings(Layer):
    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)


def relu(x: TensorLike) -> Tensor:
    r"""Replace negative elements with 0. The slope at 0 is taken to be 0.

    .. math:: y = \max(x, 0)

    Args:
        x: Any shape.

    Returns:
        The same shape.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.relu([-1.0, 2.0])
        Tensor([0., 2.])
    """
    return _relu(x)


class ReLU(_NoSettings):
    """Apply :api:`~minigrad.nn.functional.relu`, the usual choice between linear layers.

    Args:
        name: A name for the layer.

    Inputs:
        x: Any shape.

    Outputs:
        The same shape.

    Examples:
        >>> import minigrad as mg
        >>> mg.nn.ReLU()(mg.to_tensor([-1.0, 2.0]))
        Tensor([0., 2.])
    """

    def forward(self, x: TensorLike) -> Tensor:
        return relu(x)


def leaky_relu(x: TensorLike, negative_slope: float = 0.01) -> Tensor:
    """Shrink negative elements. Unlike ReLU, it always lets some gradient through.

    Args:
        x: Any shape.
        negative_slope: The factor on elements below 0.

    Returns:
        The same shape.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.leaky_relu([-1.0, 2.0], 0.1)
        Tensor([-0.1,  2. ])
    """
    x = as_floats(x)
    flat = isinstance(negative_slope, (int, float)) and negative_slope == 0  # 0 * inf is NaN
    return ops.where(x < 0, 0 if flat else negative_slope * x, x)


class LeakyReLU(Layer):
    """Apply :api:`~minigrad.nn.functional.leaky_relu`.

    Args:
        negative_slope: The factor on elements below 0.
        name: A name for the layer.

    Inputs:
        x: Any shape.

    Outputs:
        The same shape.

    Examples:
        >>> import minigrad as mg
        >>> mg.nn.LeakyReLU(0.1)(mg.to_tensor([-1.0, 2.0]))
        Tensor([-0.1,  2. ])
    """

    _shown = ("negative_slope",)

    def __init__(self, negative_slope: float = 0.01, name: str | None = None) -> None:
        super().__init__(name)
        self.negative_slope = negative_slope

    def forward(self, x: TensorLike) -> Tensor:
        return leaky_relu(x, self.negative_slope)


class Tanh(_NoSettings):
    """Apply :api:`minigrad.tanh`, which squeezes each element to between -1 and 1.

    Args:
        name: A name for the layer.

    Inputs:
        x: Any shape.

    Outputs:
        The same shape.

    Examples:
        >>> import minigrad as mg
        >>> mg.nn.Tanh()(mg.to_tensor([-100.0, 0.0, 100.0]))
        Tensor([-1.,  0.,  1.])
    """

    def forward(self, x: TensorLike) -> Tensor:
        return ops.tanh(x)


def sigmoid(x: TensorLike) -> Tensor:
    r"""Squeeze each element to between 0 and 1. No input is too large.

    .. math:: \sigma(x) = \frac{1}{1 + e^{-x}}

    Args:
        x: Any shape.

    Returns:
        The same shape.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.sigmoid([-1000.0, 0.0, 1000.0])
        Tensor([0. , 0.5, 1. ])
    """
    return _sigmoid(x)


class Sigmoid(_NoSettings):
    """Apply :api:`~minigrad.nn.functional.sigmoid`.

    Args:
        name: A name for the layer.

    Inputs:
        x: Any shape.

    Outputs:
        The same shape.

    Examples:
        >>> import minigrad as mg
        >>> mg.nn.Sigmoid()(mg.to_tensor([0.0, 100.0]))
        Tensor([0.5, 1. ])
    """

    def forward(self, x: TensorLike) -> Tensor:
        return sigmoid(x)


def softplus(x: TensorLike, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    r"""Compute a smooth ReLU, which is always positive.

    .. math:: y = \frac{1}{\beta} \log(1 + e^{\beta x})

    Args:
        x: Any shape.
        beta: The larger, the sharper the bend.
        threshold: Where ``beta * x`` is above it, give x itself.

    Returns:
        The same shape.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.softplus([-1000.0, 0.0, 50.0])
        Tensor([ 0.       ,  0.6931472, 50.       ])
    """
    x = as_floats(x)
    scaled = beta * x
    return ops.where(scaled > threshold, x, _softplus(scaled) / beta)


def gelu(x: TensorLike, approximate: bool | str = False) -> Tensor:
    r"""Compute the smooth ReLU of transformers: x times the chance that a normal draw is below x.

    .. math:: y = \frac{x}{2} \left(1 + \mathrm{erf} \frac{x}{\sqrt{2}}\right)

    Args:
        x: Any shape.
        approximate: Use a formula with tanh, which is faster and within 0.001. 'tanh' means True,
            and 'none' False.

    Returns:
        The same shape.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.gelu([-1.0, 0.0, 1.0])
        Tensor([-0.15865526,  0.        ,  0.8413447 ])
    """
    if isinstance(approximate, str):
        approximate = validation.choice("approximate", approximate, "tanh", "none") == "tanh"
    return layers.gelu(as_floats(x), bool(approximate))


class GELU(Layer):
    """Apply :api:`~minigrad.nn.functional.gelu`.

    Args:
        approximate: Use the faster formula with tanh. 'tanh' means True, and 'none' False.
        name: A name for the layer.

    Inputs:
        x: Any shape.

    Outputs:
        The same shape.

    Examples:
        >>> import minigrad as mg
        >>> mg.nn.GELU()(mg.to_tensor([-1.0, 0.0, 1.0]))
        Tensor([-0.15865526,  0.        ,  0.8413447 ])
    """

    _shown = ("approximate",)

    def __init__(self, approximate: bool | str = False, name: str | None = None) -> None:
        super().__init__(name)
        self.approximate = approximate

    def forward(self, x: TensorLike) -> Tensor:
        return gelu(x, self.approximate)


def silu(x: TensorLike) -> Tensor:
    r"""Multiply each element by its own sigmoid. ``swish`` is another name for it.

    .. math:: y = x \, \sigma(x)

    Args:
        x: Any shape.

    Returns:
        The same shape.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.silu([-1.0, 0.0, 1.0])
        Tensor([-0.2689414,  0.       ,  0.7310586])
    """
    x = as_floats(x)
    return x * _sigmoid(x)


swish = silu


class Silu(_NoSettings):
    """Apply :api:`~minigrad.nn.functional.silu`.

    Args:
        name: A name for the layer.

    Inputs:
        x: Any shape.

    Outputs:
        The same shape.

    Examples:
        >>> import minigrad as mg
        >>> mg.nn.Silu()(mg.to_tensor([-1.0, 0.0, 1.0]))
        Tensor([-0.2689414,  0.       ,  0.7310586])
    """

    def forward(self, x: TensorLike) -> Tensor:
        return silu(x)


class Swish(_NoSettings):
    """Do what :api:`~minigrad.nn.Silu` does, under the name that EfficientNet uses.

    Args:
        name: A name for the layer.

    Inputs:
        x: Any shape.

    Outputs:
        The same shape.

    Examples:
        >>> import minigrad as mg
        >>> mg.nn.Swish()(mg.to_tensor([-1.0, 0.0, 1.0]))
        Tensor([-0.2689414,  0.       ,  0.7310586])
    """

    def forward(self, x: TensorLike) -> Tensor:
        return silu(x)

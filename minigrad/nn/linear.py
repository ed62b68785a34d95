"""The fully connected layer, and the layer that lays an image out flat for it."""

from __future__ import annotations

from minigrad import ops
from minigrad._base import validation
from minigrad.nn.inputs import required
from minigrad.nn.layer import Layer
from minigrad.nn.parameter import Attr
from minigrad.ops import layers
from minigrad.ops.coercion import TensorLike
from minigrad.tensor import Tensor


def linear(x: TensorLike, weight: TensorLike, bias: TensorLike | None = None) -> Tensor:
    """Multiply by a matrix and add a vector.

    .. math:: y = xW + b

    Args:
        x: ``[..., in]``.
        weight: ``[in, out]``, which is the transpose of PyTorch's.
        bias: ``[out]``.

    Returns:
        ``[..., out]``.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.linear([[1.0, 2.0]], [[10.0], [100.0]], [0.5])
        Tensor([[210.5]])
    """
    if isinstance(x, Tensor) and isinstance(weight, Tensor) and isinstance(bias, Tensor):
        return layers.linear(x, weight, bias)
    y = ops.matmul(x, weight)
    return y if bias is None else y + bias


class Linear(Layer):
    """A fully connected layer: each output is a weighted sum of all inputs. See :chapter:`6`.

    .. math:: y = xW + b

    Args:
        in_features: The size of the input's last axis.
        out_features: The size of the output's last axis.
        weight_attr: A :api:`~minigrad.ParamAttr` or an initializer for the weight.
        bias_attr: The same for the bias. False leaves it out.
        name: A name for the layer.

    Inputs:
        input: ``[..., in_features]``.

    Outputs:
        ``[..., out_features]``.

    Attributes:
        weight (Tensor): ``[in_features, out_features]``. It starts from Xavier uniform.
        bias (Tensor | None): ``[out_features]``. It starts from zeros.

    Examples:
        >>> import minigrad as mg
        >>> layer = mg.nn.Linear(4, 2)
        >>> layer.weight.shape, layer(mg.ones([5, 4])).shape
        ([4, 2], [5, 2])
    """

    _shown = ("in_features", "out_features")

    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: Attr = None,
        bias_attr: Attr = None,
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        validation.sizes(in_features=in_features, out_features=out_features)
        self.in_features, self.out_features = in_features, out_features
        self.weight = self.create_parameter([in_features, out_features], required(weight_attr))
        self.bias = self.create_parameter([out_features], bias_attr, is_bias=True)

    def forward(self, input: TensorLike) -> Tensor:
        return linear(input, self.weight, self.bias)


class Flatten(Layer):
    """Merge neighbouring axes into one, as :api:`minigrad.flatten` does, but keep the batch.

    Args:
        start_axis: The first axis to merge.
        stop_axis: The last axis to merge.
        name: A name for the layer.

    Inputs:
        input: Such as images ``[N, C, H, W]``.

    Outputs:
        Such as rows ``[N, C * H * W]``.

    Examples:
        >>> import minigrad as mg
        >>> mg.nn.Flatten()(mg.ones([5, 2, 3, 4])).shape
        [5, 24]
    """

    def __init__(self, start_axis: int = 1, stop_axis: int = -1, name: str | None = None) -> None:
        super().__init__(name)
        self.start_axis, self.stop_axis = start_axis, stop_axis

    def forward(self, input: TensorLike) -> Tensor:
        return ops.flatten(input, self.start_axis, self.stop_axis)

"""Bring features to mean 0 and variance 1: within each sample, or across the batch."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from minigrad import ops
from minigrad._base import as_paddle, validation
from minigrad._base.dtypes import DTypeLike
from minigrad.nn.activation import gelu, relu, sigmoid, silu
from minigrad.nn.initializer import Constant
from minigrad.nn.inputs import on_device_of
from minigrad.nn.layer import Layer
from minigrad.nn.parameter import Attr
from minigrad.nn.softmax import log_softmax, softmax
from minigrad.ops import layers
from minigrad.ops.coercion import ShapeLike, TensorLike, as_floats, to_number, to_shape
from minigrad.ops.effects import update_running
from minigrad.tensor import Tensor


def _check_shapes(x: Tensor, shape: Sequence[int], **tensors: Tensor | None) -> None:
    for name, tensor in tensors.items():
        if tensor is not None and on_device_of(tensor, x).shape != shape:
            raise ValueError(
                f"an input of shape {x.shape} needs a {name} of shape {list(shape)}, "
                f"not {list(tensor.shape)}"
            )


def layer_norm(
    x: TensorLike,
    normalized_shape: ShapeLike,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    epsilon: float = 1e-5,
) -> Tensor:
    r"""Standardize each sample over its last axes, then scale and shift it.

    .. math:: y = \frac{x - \mu}{\sqrt{\sigma^2 + \epsilon}} \odot w + b

    Args:
        x: ``[..., *normalized_shape]``.
        normalized_shape: The sizes of the last axes, over which the mean and the biased variance
            are taken.
        weight: The scale, in that shape.
        bias: The shift, in that shape.
        epsilon: Added to the variance, so that nothing is divided by 0.

    Returns:
        The same shape.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.layer_norm([[0.0, 100.0], [900.0, 500.0]], 2)
        Tensor([[-1.,  1.],
                [ 1., -1.]])
    """
    x, shape = as_floats(x), list(to_shape(normalized_shape))
    if not shape or x.shape[-len(shape) :] != shape:
        raise ValueError(f"the input's shape must end in {shape}, but it is {x.shape}")
    _check_shapes(x, shape, weight=weight, bias=bias)
    return layers.layer_norm(x, weight, bias, len(shape), epsilon)


class LayerNorm(Layer):
    """Apply :api:`~minigrad.nn.functional.layer_norm`, in training and evaluation alike.

    Args:
        normalized_shape: The sizes of the last axes, which are standardized.
        epsilon: Added to the variance, so that nothing is divided by 0.
        weight_attr: A :api:`~minigrad.ParamAttr` or an initializer for the scale. False leaves it
            out.
        bias_attr: The same for the bias. False leaves it out.
        name: A name for the layer.

    Inputs:
        input: ``[..., *normalized_shape]``.

    Outputs:
        The same shape.

    Attributes:
        weight (Tensor | None): The scale, in ``normalized_shape``. It starts from ones.
        bias (Tensor | None): The shift, in ``normalized_shape``. It starts from zeros.

    Examples:
        >>> import minigrad as mg
        >>> mg.nn.LayerNorm(2)(mg.to_tensor([[0.0, 100.0]])).tolist()
        [[-1.0, 1.0]]
    """

    _shown = ("normalized_shape", "epsilon")

    def __init__(
        self,
        normalized_shape: ShapeLike,
        epsilon: float = 1e-5,
        *,
        weight_attr: Attr = None,
        bias_attr: Attr = None,
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        self.normalized_shape = normalized_shape
        self.epsilon = validation.number("epsilon", epsilon)
        ones = Constant(1.0)
        self.weight = self.create_parameter(normalized_shape, weight_attr, default_initializer=ones)
        self.bias = self.create_parameter(normalized_shape, bias_attr, is_bias=True)

    def forward(self, input: TensorLike) -> Tensor:
        return layer_norm(input, self.normalized_shape, self.weight, self.bias, self.epsilon)


def batch_norm(
    x: TensorLike,
    running_mean: Tensor,
    running_var: Tensor,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.9,
    epsilon: float = 1e-5,
    *,
    use_global_stats: bool | None = None,
) -> Tensor:
    r"""Standardize each channel across the batch, then scale and shift it.

    .. math:: y = \frac{x - \mu}{\sqrt{\sigma^2 + \epsilon}} \odot w + b

    Args:
        x: ``[N, C, ...]``.
        running_mean: ``[C]``. Training updates it in place.
        running_var: ``[C]``. Training updates it in place, from the biased variance.
        weight: The scale, ``[C]``.
        bias: The shift, ``[C]``.
        training: Use this batch's mean and variance, not the running ones.
        momentum: The share of the old running statistics that each batch leaves. PyTorch's momentum
            is 1 minus this.
        epsilon: Added to the variance, so that nothing is divided by 0.
        use_global_stats: True always uses the running statistics, and leaves them as they are.
            False always uses the batch's, and updates them. None goes by ``training``.

    Returns:
        The same shape.

    Examples:
        >>> import minigrad as mg
        >>> mean, variance = mg.zeros([1]), mg.ones([1])
        >>> mg.nn.functional.batch_norm([[0.0], [100.0]], mean, variance, training=True).tolist()
        [[-1.0], [1.0]]
        >>> mean
        Tensor([5.])
    """
    x = as_floats(x)
    if x.ndim < 2:
        raise ValueError(f"the input must have shape [N, C, ...], not {x.shape}")
    if not isinstance(running_mean, Tensor) or not isinstance(running_var, Tensor):
        raise TypeError("running_mean and running_var must be tensors, as training writes to them")
    channels = x.shape[1]
    _check_shapes(x, [channels], mean=running_mean, variance=running_var, weight=weight, bias=bias)
    along = [channels] + [1] * (x.ndim - 2)  # so that a vector broadcasts along the channels
    if use_global_stats is not None:
        training = not use_global_stats
    if not training:
        y = (x - running_mean.reshape(along)) * ops.rsqrt(running_var.reshape(along) + epsilon)
        return layers.scale_channels(y, weight, bias)
    if x.size > channels:
        momentum = to_number(momentum, "momentum")
        y, mean, variance = layers.batch_norm(x, weight, bias, epsilon)
        update_running(running_mean, mean, momentum=momentum)
        update_running(running_var, variance, momentum=momentum)
        return y
    problem = (
        f"a batch of shape {x.shape} is too small to have a variance. Call eval() to predict, "
        "or train on larger batches, with drop_last=True."
    )
    if not as_paddle.forgives(f"{problem} As in Paddle, it passes through unchanged."):
        raise ValueError(problem)
    return x.clone()


class _BatchNorm(Layer):
    _shown = ("num_features", "momentum", "epsilon")
    _layouts: tuple[str, ...]
    _mean: Tensor
    _variance: Tensor
    use_global_stats: bool | None = None  # for layers that were pickled without it

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: Attr = None,
        bias_attr: Attr = None,
        *,
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        validation.sizes(num_features=num_features)
        self.num_features, self.momentum = num_features, validation.fraction("momentum", momentum)
        self.epsilon = validation.number("epsilon", epsilon)
        self.use_global_stats = use_global_stats
        ones = Constant(1.0)
        self.weight = self.create_parameter([num_features], weight_attr, default_initializer=ones)
        self.bias = self.create_parameter([num_features], bias_attr, is_bias=True)
        self.register_buffer("_mean", ops.zeros([num_features]))
        self.register_buffer("_variance", ops.ones([num_features]))

    def forward(self, x: TensorLike) -> Tensor:
        x = as_floats(x)
        if x.ndim not in map(len, self._layouts):
            shapes = " or ".join(f"[{', '.join(layout)}]" for layout in self._layouts)
            raise ValueError(f"{type(self).__name__} takes shape {shapes}, not {x.shape}")
        return self._normalize(x)

    def _normalize(self, x: TensorLike) -> Tensor:
        tensors = self._mean, self._variance, self.weight, self.bias
        settings = self.training, self.momentum, self.epsilon
        return batch_norm(x, *tensors, *settings, use_global_stats=self.use_global_stats)


class BatchNorm1D(_BatchNorm):
    """Apply :api:`~minigrad.nn.functional.batch_norm` to vectors or sequences.

    Training uses each batch's own statistics, and keeps a running mean and variance, saved as
    ``_mean`` and ``_variance``. After ``eval()`` those are used instead.

    Args:
        num_features: The number of channels, C.
        momentum: The share of the old running statistics that each batch leaves. PyTorch's momentum
            is 1 minus this.
        epsilon: Added to the variance, so that nothing is divided by 0.
        weight_attr: A :api:`~minigrad.ParamAttr` or an initializer for the scale. False leaves it
            out.
        bias_attr: The same for the bias. False leaves it out.
        use_global_stats: True always uses the running statistics, and leaves them as they are.
            False always uses the batch's, and updates them. None goes by the layer's mode.
        name: A name for the layer.

    Inputs:
        x: ``[N, C]`` or ``[N, C, L]``.

    Outputs:
        The same shape.

    Examples:
        >>> import minigrad as mg
        >>> layer = mg.nn.BatchNorm1D(1)
        >>> layer(mg.to_tensor([[0.0], [100.0]])).tolist()
        [[-1.0], [1.0]]
        >>> layer.state_dict()['_mean']
        Tensor([5.])
    """

    _layouts = ("NC", "NCL")


class BatchNorm2D(_BatchNorm):
    """Do what :api:`~minigrad.nn.BatchNorm1D` does, for images: all pixels of a channel count.

    Args:
        num_features: The number of channels, C.
        momentum: The share of the old running statistics that each batch leaves. PyTorch's momentum
            is 1 minus this.
        epsilon: Added to the variance, so that nothing is divided by 0.
        weight_attr: A :api:`~minigrad.ParamAttr` or an initializer for the scale. False leaves it
            out.
        bias_attr: The same for the bias. False leaves it out.
        use_global_stats: True always uses the running statistics, and leaves them as they are.
            False always uses the batch's, and updates them. None goes by the layer's mode.
        name: A name for the layer.

    Inputs:
        x: Images ``[N, C, H, W]``.

    Outputs:
        The same shape.

    Examples:
        >>> import minigrad as mg
        >>> layer = mg.nn.BatchNorm2D(3)
        >>> layer(mg.randn([5, 3, 8, 8])).shape
        [5, 3, 8, 8]
        >>> list(layer.state_dict())
        ['weight', 'bias', '_mean', '_variance']
    """

    _layouts = ("NCHW",)


_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": relu,
    "sigmoid": sigmoid,
    "tanh": ops.tanh,
    "gelu": gelu,
    "silu": silu,
    "swish": silu,
    "softmax": softmax,
    "log_softmax": log_softmax,
}


class BatchNorm(_BatchNorm):
    """Paddle's older form of :api:`~minigrad.nn.BatchNorm1D`, for any number of axes.

    Args:
        num_channels: The number of channels, C.
        act: An activation to apply afterwards: 'relu', 'sigmoid', 'tanh', 'gelu', 'silu', 'swish',
            'softmax' or 'log_softmax'.
        is_test: Start as if ``eval()`` had been called.
        momentum: The share of the old running statistics that each batch leaves.
        epsilon: Added to the variance, so that nothing is divided by 0.
        param_attr: A :api:`~minigrad.ParamAttr` or an initializer for the scale. False leaves it
            out.
        bias_attr: The same for the bias. False leaves it out.
        dtype: The dtype of the parameters and the running statistics.
        use_global_stats: Use the running statistics even in training, and leave them as they are.
        trainable_statistics: Use the batch's statistics even after ``eval()``.
        name: A name for the layer.

    Inputs:
        input: ``[N, C, ...]``.

    Outputs:
        The same shape.

    Examples:
        >>> import minigrad as mg
        >>> mg.nn.BatchNorm(1, act='relu')(mg.to_tensor([[0.0], [100.0]])).tolist()
        [[0.0], [1.0]]
    """

    def __init__(
        self,
        num_channels: int,
        act: str | None = None,
        is_test: bool = False,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        param_attr: Attr = None,
        bias_attr: Attr = None,
        dtype: DTypeLike = "float32",
        *,
        use_global_stats: bool = False,
        trainable_statistics: bool = False,
        name: str | None = None,
    ) -> None:
        validation.sizes(num_channels=num_channels)
        super().__init__(num_channels, momentum, epsilon, param_attr, bias_attr, name=name)
        self.act = act if act is None else validation.choice("act", act, *_ACTIVATIONS)
        if use_global_stats or trainable_statistics:
            self.use_global_stats = bool(use_global_stats)
        self.training = not is_test
        self.to(dtype=dtype)

    def forward(self, input: TensorLike) -> Tensor:
        y = self._normalize(input)
        return y if self.act is None else _ACTIVATIONS[self.act](y)

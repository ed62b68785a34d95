"""A convolution is one matrix product, between the kernels and the unfolded windows."""

from __future__ import annotations

import math

from minigrad._base import validation
from minigrad.nn.initializer import Normal
from minigrad.nn.inputs import aligned, required
from minigrad.nn.layer import Layer
from minigrad.nn.parameter import Attr
from minigrad.ops import convolution
from minigrad.ops.coercion import TensorLike
from minigrad.ops.slides import Padding, Pair, per_axis, plan
from minigrad.tensor import Tensor


def _check(
    shape: list[int], weight: list[int], biases: list[list[int]], groups: int, axes: int = 2
) -> None:
    name, sizes, kernel = ("sequences", "L", "K") if axes == 1 else ("images", "H, W", "KH, KW")
    if len(weight) != axes + 2 or groups < 1 or weight[0] % groups:
        raise ValueError(
            f"the weight must have shape [O, C / groups, {kernel}], with O a multiple of "
            f"groups={groups}, not {weight}"
        )
    if len(shape) == axes + 2 and shape[1] != weight[1] * groups:
        raise ValueError(
            f"a weight of shape {weight} takes {name} with {weight[1] * groups} channels, "
            f"but they have shape [N, C, {sizes}] = {shape}"
        )
    if biases and biases[0] != weight[:1]:
        raise ValueError(f"the bias must have shape {weight[:1]}, not {biases[0]}")


def conv2d(
    x: TensorLike,
    weight: TensorLike,
    bias: TensorLike | None = None,
    stride: Pair = 1,
    padding: Padding = 0,
    dilation: Pair = 1,
    groups: int = 1,
) -> Tensor:
    r"""Slide kernels over images, and take a weighted sum at each stop. See :chapter:`9`.

    .. math:: y_{n,o,i,j} = b_o + \sum_{c,u,v} w_{o,c,u,v} \, x_{n,c,\,si+du,\,sj+dv}

    Args:
        x: Images ``[N, C, H, W]``.
        weight: Kernels ``[O, C / groups, KH, KW]``. They are not flipped.
        bias: ``[O]``.
        stride: The step s between stops: one number, or ``[down, across]``. 2 halves the output's
            height and width.
        padding: Zeros around each image: one number, ``[height, width]``,
            ``[top, bottom, left, right]``, 'valid' for none, or 'same' to keep the size at stride
            1.
        dilation: The distance d between a kernel's elements. It widens the view with no more
            weights.
        groups: Split the channels into this many groups that do not mix. It divides the work and
            the weights by that number.

    Returns:
        ``[N, O, H', W']``, where H' = (H + top + bottom - d (KH - 1) - 1) // s + 1.

    Examples:
        >>> import minigrad as mg
        >>> image = mg.to_tensor([[[[0.0, 0.0, 1.0, 1.0]]]])
        >>> mg.nn.functional.conv2d(image, [[[[-1.0, 1.0]]]])
        Tensor([[[[0., 1., 0.]]]])
    """
    groups = validation.plain("groups", groups)
    x, weight, *biases = aligned(x, weight) if bias is None else aligned(x, weight, bias)
    _check(x.shape, weight.shape, [b.shape for b in biases], groups)
    slides = plan(x.shape, weight.shape[2:], stride, padding, dilation)
    return convolution.conv2d(x, weight, biases[0] if biases else None, slides)


def check_channels(in_channels: int, out_channels: int, groups: int) -> None:
    """Refuse numbers of channels that cannot be split into so many groups."""
    validation.sizes(in_channels=in_channels, out_channels=out_channels, groups=groups)
    if in_channels % groups or out_channels % groups:
        raise ValueError(f"groups={groups} must divide both {in_channels} and {out_channels}")


class _Conv(Layer):
    _shown = ("in_channels", "out_channels", "kernel_size", "stride", "padding")
    _axes: int  # after the channels

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Pair,
        stride: Pair = 1,
        padding: Padding = 0,
        dilation: Pair = 1,
        groups: int = 1,
        *,
        weight_attr: Attr = None,
        bias_attr: Attr = None,
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        check_channels(in_channels, out_channels, groups)
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size, self.stride, self.padding = kernel_size, stride, padding
        self.dilation = dilation
        kernel = per_axis(kernel_size, "kernel_size", self._axes)
        shape = [out_channels, in_channels // groups, *kernel]
        start = Normal(std=math.sqrt(2 / (in_channels * math.prod(kernel))))
        self.weight = self.create_parameter(shape, required(weight_attr), default_initializer=start)
        self.bias = self.create_parameter([out_channels], bias_attr, is_bias=True)


class Conv2D(_Conv):
    """Learn the kernels of :api:`~minigrad.nn.functional.conv2d`. :chapter:`9` builds it by hand.

    Args:
        in_channels: The number of channels in the input, C.
        out_channels: The number of kernels, O.
        kernel_size: The size of each kernel: one number, or ``[KH, KW]``.
        stride: The step s between stops: one number, or ``[down, across]``. 2 halves the output's
            height and width.
        padding: Zeros around each image: one number, ``[height, width]``,
            ``[top, bottom, left, right]``, 'valid' for none, or 'same' to keep the size at stride
            1.
        dilation: The distance d between a kernel's elements. It widens the view with no more
            weights.
        groups: Split the channels into this many groups that do not mix. It divides the work and
            the weights by that number.
        weight_attr: A :api:`~minigrad.ParamAttr` or an initializer for the weight.
        bias_attr: The same for the bias. False leaves it out.
        name: A name for the layer.

    Inputs:
        x: Images ``[N, C, H, W]``.

    Outputs:
        ``[N, O, H', W']``.

    Attributes:
        weight (Tensor): ``[O, C / groups, KH, KW]``. It starts normal, with variance 2 / (C KH KW).
        bias (Tensor | None): ``[O]``. It starts from zeros.

    Examples:
        >>> import minigrad as mg
        >>> layer = mg.nn.Conv2D(1, 16, 3, padding=1)
        >>> layer.weight.shape, layer(mg.ones([5, 1, 8, 8])).shape
        ([16, 1, 3, 3], [5, 16, 8, 8])
    """

    _axes = 2

    def forward(self, x: TensorLike) -> Tensor:
        return conv2d(
            x, self.weight, self.bias, self.stride, self.padding, self.dilation, self.groups
        )


def conv1d(
    x: TensorLike,
    weight: TensorLike,
    bias: TensorLike | None = None,
    stride: Pair = 1,
    padding: Padding = 0,
    dilation: Pair = 1,
    groups: int = 1,
) -> Tensor:
    """Slide kernels along sequences: :api:`~minigrad.nn.functional.conv2d` on images of one row.

    Args:
        x: Sequences ``[N, C, L]``.
        weight: Kernels ``[O, C / groups, K]``. They are not flipped.
        bias: ``[O]``.
        stride: The step between stops.
        padding: Zeros at the ends of each sequence: one number, ``[before, after]``, 'valid' for
            none, or 'same' to keep the length at stride 1.
        dilation: The distance between a kernel's elements.
        groups: Split the channels into this many groups that do not mix.

    Returns:
        ``[N, O, L']``.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.conv1d([[[1.0, 4.0, 9.0, 16.0]]], [[[-1.0, 1.0]]])
        Tensor([[[3., 5., 7.]]])
    """
    x, weight, *biases = aligned(x, weight) if bias is None else aligned(x, weight, bias)
    _check(x.shape, weight.shape, [b.shape for b in biases], groups, axes=1)
    (along,) = plan(x.shape, weight.shape[2:], stride, padding, dilation, axes=1)
    settings = [1, along.stride], [0, 0, along.before, along.after], [1, along.dilation]
    return conv2d(x.unsqueeze(2), weight.unsqueeze(2), bias, *settings, groups).squeeze(2)


class Conv1D(_Conv):
    """Learn the kernels of :api:`~minigrad.nn.functional.conv1d`, for text, sound or time series.

    Args:
        in_channels: The number of channels in the input, C.
        out_channels: The number of kernels, O.
        kernel_size: The length of each kernel, K.
        stride: The step between stops.
        padding: Zeros at the ends of each sequence: one number, ``[before, after]``, 'valid' for
            none, or 'same' to keep the length at stride 1.
        dilation: The distance between a kernel's elements.
        groups: Split the channels into this many groups that do not mix.
        weight_attr: A :api:`~minigrad.ParamAttr` or an initializer for the weight.
        bias_attr: The same for the bias. False leaves it out.
        name: A name for the layer.

    Inputs:
        x: Sequences ``[N, C, L]``.

    Outputs:
        ``[N, O, L']``.

    Attributes:
        weight (Tensor): ``[O, C / groups, K]``. It starts normal, with variance 2 / (C K).
        bias (Tensor | None): ``[O]``. It starts from zeros.

    Examples:
        >>> import minigrad as mg
        >>> layer = mg.nn.Conv1D(4, 16, 3)
        >>> layer.weight.shape, layer(mg.ones([5, 4, 10])).shape
        ([16, 4, 3], [5, 16, 8])
    """

    _axes = 1

    def forward(self, x: TensorLike) -> Tensor:
        return conv1d(
            x, self.weight, self.bias, self.stride, self.padding, self.dilation, self.groups
        )

"""A convolution is one matrix product, between the kernels and the unfolded windows."""

from __future__ import annotations

import math

from minigrad import ops
from minigrad._base import validation
from minigrad.nn.initializer import Normal
from minigrad.nn.inputs import aligned, required
from minigrad.nn.layer import Layer
from minigrad.nn.parameter import Attr
from minigrad.ops.coercion import (
    ShapeLike,
    TensorLike,
    as_tensor,
    needs_gradient,
    to_ints,
    to_number,
)
from minigrad.ops.shape import pad as _pad
from minigrad.ops.shape import with_shape
from minigrad.ops.slides import Padding, Pair, plan, to_pair
from minigrad.ops.windows import unfold
from minigrad.tensor import Tensor


def _check(images: list[int], weight: list[int], biases: list[list[int]], groups: int) -> None:
    if len(weight) != 4 or groups < 1 or weight[0] % groups:
        raise ValueError(
            "the weight must have shape [O, C / groups, KH, KW], with O a multiple of "
            f"groups={groups}, not {weight}"
        )
    if len(images) == 4 and images[1] != weight[1] * groups:
        raise ValueError(
            f"a weight of shape {weight} takes images with {weight[1] * groups} channels, "
            f"but they have shape [N, C, H, W] = {images}"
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
    x, weight, *biases = aligned(x, weight) if bias is None else aligned(x, weight, bias)
    _check(x.shape, weight.shape, [b.shape for b in biases], groups)
    down, across = slides = plan(x.shape, weight.shape[2:], stride, padding, dilation)
    count, depth = len(weight), math.prod(weight.shape[1:])
    stops = [down.steps, across.steps, len(x)]
    stack = [groups] if groups > 1 else []  # one product for each group
    kernels = with_shape(weight, [*stack, count // groups, depth])
    windows = with_shape(unfold(x, slides=slides), [*stack, depth, math.prod(stops)])
    y = with_shape(kernels @ windows, [count, *stops]).transpose([3, 0, 1, 2])
    return y + with_shape(biases[0], [count, 1, 1]) if biases else y


class Conv2D(Layer):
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

    _shown = ("in_channels", "out_channels", "kernel_size", "stride", "padding")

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
        validation.sizes(in_channels=in_channels, out_channels=out_channels, groups=groups)
        if in_channels % groups or out_channels % groups:
            raise ValueError(f"groups={groups} must divide both {in_channels} and {out_channels}")
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size, self.stride, self.padding = kernel_size, stride, padding
        self.dilation = dilation
        height, width = to_pair(kernel_size, "kernel_size")
        shape = [out_channels, in_channels // groups, height, width]
        start = Normal(std=math.sqrt(2 / (in_channels * height * width)))
        self.weight = self.create_parameter(shape, required(weight_attr), default_initializer=start)
        self.bias = self.create_parameter([out_channels], bias_attr, is_bias=True)

    def forward(self, x: TensorLike) -> Tensor:
        return conv2d(
            x, self.weight, self.bias, self.stride, self.padding, self.dilation, self.groups
        )


def pad(x: TensorLike, pad: ShapeLike, mode: str = "constant", value: float = 0.0) -> Tensor:
    """Add margins of one value around a tensor.

    Args:
        x: One axis or more.
        pad: Sizes in pairs, before and after. As in Paddle, a pair for every axis is read from the
            first axis on, and fewer pairs from the last axis back, such as
            ``[left, right, top, bottom]`` for images.
        mode: Only 'constant' is supported.
        value: What fills the margins.

    Returns:
        A new, larger tensor.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.pad([[1.0, 2.0]], [1, 2])
        Tensor([[0., 1., 2., 0., 0.]])
    """
    x, sizes = as_tensor(x), to_ints(pad, "pad")
    validation.choice("mode", mode, "constant")
    if len(sizes) not in range(2, 2 * x.ndim + 1, 2) or min(sizes) < 0:
        raise ValueError(
            f"pad must be sizes from 0 up, at most one pair for each axis of shape {x.shape}, "
            f"not {list(sizes)}"
        )
    margins = tuple(zip(sizes[::2], sizes[1::2], strict=True))
    if len(margins) < x.ndim:
        margins = ((0, 0),) * (x.ndim - len(margins)) + margins[::-1]
    if needs_gradient(value) and x.dtype.kind == "f":
        inside = _pad(ops.ones_like(x, "bool"), margins=margins, value=False)
        return ops.where(
            inside, _pad(x, margins=margins, value=0), ops.full_like(inside, value, x.dtype)
        )
    return _pad(x, margins=margins, value=to_number(value, "the value", x.dtype))

"""A transposed convolution is a convolution's way back: one matrix product, and then a fold."""

from __future__ import annotations

import math

from minigrad.nn.convolution import check_channels
from minigrad.nn.inputs import aligned, required
from minigrad.nn.layer import Layer
from minigrad.nn.parameter import Attr
from minigrad.ops.coercion import TensorLike
from minigrad.ops.shape import with_shape
from minigrad.ops.slides import Padding, Pair, Slides, check_layout, per_axis, plan_back
from minigrad.ops.windows import fold
from minigrad.tensor import Tensor


def _check(images: list[int], weight: list[int], biases: list[list[int]], groups: int) -> None:
    check_layout(images, 2)
    if len(weight) != 4 or groups < 1 or weight[0] % groups:
        raise ValueError(
            "the weight must have shape [C, O / groups, KH, KW], with C a multiple of "
            f"groups={groups}, not {weight}"
        )
    if images[1] != weight[0]:
        raise ValueError(
            f"a weight of shape {weight} takes images with {weight[0]} channels, "
            f"but they have shape [N, C, H, W] = {images}"
        )
    if biases and biases[0] != [weight[1] * groups]:
        raise ValueError(f"the bias must have shape {[weight[1] * groups]}, not {biases[0]}")


def _resized(smallest: Slides, output_padding: Pair, output_size: Pair | None) -> Slides:
    """Choose among the sizes that a convolution would shrink alike: as many as its stride."""
    least, strides = [s.size for s in smallest], [s.stride for s in smallest]
    extra = per_axis(output_padding, "output_padding", low=0)
    if any(n >= stride for n, stride in zip(extra, strides, strict=True)):
        raise ValueError(f"output_padding {output_padding} must be less than the stride {strides}")
    sizes = [size + n for size, n in zip(least, extra, strict=True)]
    if output_size is not None:
        if any(extra):
            raise ValueError("give output_size or output_padding, not both")
        sizes = list(per_axis(output_size, "output_size"))
        if not all(0 <= n - s.size < s.stride for n, s in zip(sizes, smallest, strict=True)):
            most = [s.size + s.stride - 1 for s in smallest]
            raise ValueError(f"output_size must be from {least} to {most} here, not {sizes}")
    if min(sizes) < 1:
        raise ValueError(f"the padding would cut the images down to size {sizes}. Use less.")
    return tuple(s._replace(size=size) for s, size in zip(smallest, sizes, strict=True))


def conv2d_transpose(
    x: TensorLike,
    weight: TensorLike,
    bias: TensorLike | None = None,
    stride: Pair = 1,
    padding: Padding = 0,
    output_padding: Pair = 0,
    dilation: Pair = 1,
    groups: int = 1,
    output_size: Pair | None = None,
) -> Tensor:
    """Enlarge images: each pixel stamps a kernel, scaled by its value, and overlaps add up.

    It is the gradient of :api:`~minigrad.nn.functional.conv2d` with respect to the images. With the
    same settings, it undoes that function's change of shape.

    Args:
        x: Images ``[N, C, H, W]``.
        weight: Kernels ``[C, O / groups, KH, KW]``.
        bias: ``[O]``.
        stride: How far apart neighbouring pixels land, s: one number, or ``[down, across]``.
        padding: The margin that is cut off the result, written as for
            :api:`~minigrad.nn.functional.conv2d`.
        output_padding: More rows at the bottom and columns at the right. It must be less than the
            stride.
        dilation: The distance d between a kernel's elements.
        groups: Split the channels into this many groups that do not mix.
        output_size: ``[H', W']``, from which ``output_padding`` is worked out.

    Returns:
        ``[N, O, H', W']``, where H' = s (H - 1) + d (KH - 1) + 1 - top - bottom + output_padding.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.conv2d_transpose([[[[1.0, 10.0]]]], [[[[1.0, 2.0, 3.0]]]], stride=2)
        Tensor([[[[ 1.,  2., 13., 20., 30.]]]])
    """
    x, weight, *biases = aligned(x, weight) if bias is None else aligned(x, weight, bias)
    _check(x.shape, weight.shape, [b.shape for b in biases], groups)
    smallest = plan_back(x.shape, weight.shape[2:], stride, padding, dilation)
    slides = _resized(smallest, output_padding, output_size)
    count, elements = weight.shape[1] * groups, math.prod(weight.shape[2:])
    stops, depth = [*x.shape[2:], len(x)], len(weight) // groups
    kernels = with_shape(weight, [groups, depth, count // groups * elements]).transpose([0, 2, 1])
    pixels = with_shape(x.transpose([1, 2, 3, 0]), [groups, depth, math.prod(stops)])
    y = fold(with_shape(kernels @ pixels, [count, elements, *stops]), slides=slides)
    return y + with_shape(biases[0], [count, 1, 1]) if biases else y


class Conv2DTranspose(Layer):
    """Learn the kernels of :api:`~minigrad.nn.functional.conv2d_transpose`, to enlarge images.

    Args:
        in_channels: The number of channels in the input, C.
        out_channels: The number of channels in the output, O.
        kernel_size: The size of each kernel: one number, or ``[KH, KW]``.
        stride: How far apart neighbouring pixels land, s: one number, or ``[down, across]``.
        padding: The margin that is cut off the result, written as for
            :api:`~minigrad.nn.functional.conv2d`.
        output_padding: More rows at the bottom and columns at the right. It must be less than the
            stride.
        dilation: The distance d between a kernel's elements.
        groups: Split the channels into this many groups that do not mix.
        weight_attr: A :api:`~minigrad.ParamAttr` or an initializer for the weight.
        bias_attr: The same for the bias. False leaves it out.
        name: A name for the layer.

    Inputs:
        x: Images ``[N, C, H, W]``.
        output_size: ``[H', W']``, to be used in place of ``output_padding``.

    Outputs:
        ``[N, O, H', W']``.

    Attributes:
        weight (Tensor): ``[C, O / groups, KH, KW]``. It starts from Xavier uniform.
        bias (Tensor | None): ``[O]``. It starts from zeros.

    Examples:
        >>> import minigrad as mg
        >>> layer = mg.nn.Conv2DTranspose(16, 3, 4, stride=2, padding=1)
        >>> layer.weight.shape, layer(mg.ones([5, 16, 8, 8])).shape
        ([16, 3, 4, 4], [5, 3, 16, 16])
    """

    _shown = ("in_channels", "out_channels", "kernel_size", "stride", "padding")

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Pair,
        stride: Pair = 1,
        padding: Padding = 0,
        output_padding: Pair = 0,
        dilation: Pair = 1,
        groups: int = 1,
        weight_attr: Attr = None,
        bias_attr: Attr = None,
        *,
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        check_channels(in_channels, out_channels, groups)
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size, self.stride, self.padding = kernel_size, stride, padding
        self.output_padding, self.dilation = output_padding, dilation
        shape = [in_channels, out_channels // groups, *per_axis(kernel_size, "kernel_size")]
        self.weight = self.create_parameter(shape, required(weight_attr))
        self.bias = self.create_parameter([out_channels], bias_attr, is_bias=True)

    def forward(self, x: TensorLike, output_size: Pair | None = None) -> Tensor:
        extra = self.output_padding if output_size is None else 0
        settings = self.stride, self.padding, extra, self.dilation, self.groups
        return conv2d_transpose(x, self.weight, self.bias, *settings, output_size)

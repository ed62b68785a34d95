"""Bring the inputs of a layer to one device and dtype, and check its settings."""

from __future__ import annotations

from minigrad._base import validation
from minigrad.autograd.operands import agree, align, common_place
from minigrad.nn.parameter import Attr
from minigrad.ops.coercion import TensorLike
from minigrad.tensor import Tensor

_FORMATS = ("NCL", "NLC", "NCW", "NWC", "NCHW", "NHWC", "NCDHW", "NDHWC")


def aligned(*xs: TensorLike) -> list[Tensor]:
    """Bring several inputs to one device and one float dtype, as an op would."""
    if not agree(xs):
        xs = align(*xs, floating=True)
    tensors = [x for x in xs if isinstance(x, Tensor)]
    place = common_place(tensors)
    return [x if isinstance(x, Tensor) else Tensor(x, tensors[0].dtype, place) for x in xs]


def on_device_of(x: TensorLike, other: Tensor) -> Tensor:
    """Convert x on the device of another tensor. If it is a tensor, it must be there already."""
    if not isinstance(x, Tensor):
        return Tensor(x, place=other.place)
    common_place([x, other])
    return x


def required(weight_attr: Attr) -> Attr:
    """Refuse to leave out a weight that the layer cannot do without."""
    if weight_attr is False:
        raise ValueError("weight_attr cannot be False here; to drop the bias, pass bias_attr=False")
    return weight_attr


def check_reduction(reduction: str) -> str:
    """Refuse an unknown way of combining losses."""
    return validation.choice("reduction", reduction, "mean", "sum", "none")


def channels_last(x: Tensor, data_format: str | None) -> bool:
    """Tell whether a name for the order of x's axes, such as 'NHWC', ends with the channels."""
    if data_format is None:
        return False
    fitting = [name for name in _FORMATS if len(name) == x.ndim]
    if str(data_format).upper() not in fitting:
        raise ValueError(
            f"data_format must be {' or '.join(map(repr, [*fitting, None]))} for shape {x.shape}, "
            f"not {data_format!r}"
        )
    return data_format.upper().endswith("C")

"""A parameter is a trainable leaf that a layer can find, with notes for the optimizer."""

from __future__ import annotations

import itertools
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, TypeAlias

from minigrad import ops
from minigrad._base.dtypes import DTypeLike
from minigrad.nn.initializer import Constant, Initializer, XavierUniform
from minigrad.ops.coercion import ShapeLike, TensorLike
from minigrad.tensor import Tensor

_counters: dict[str, itertools.count[int]] = {}


def unique_name(stem: str) -> str:
    """Give stem_0, then stem_1, and so on."""
    return f"{stem}_{next(_counters.setdefault(stem, itertools.count()))}"


@dataclass
class ParamAttr:
    """How one parameter is made and trained. Layers take it as ``weight_attr`` or ``bias_attr``.

    An initializer alone, or a name alone, may stand in its place.

    Args:
        name: The parameter's name, if not one such as 'linear_0.w_0'.
        initializer: Its first values, if not the layer's choice.
        learning_rate: A factor on the optimizer's learning rate.
        regularizer: Its own decay, such as :api:`minigrad.regularizer.L2Decay`, in place of the
            optimizer's.
        trainable: False freezes it.
        need_clip: False exempts its gradient from clipping.

    Examples:
        >>> import minigrad as mg
        >>> ones = mg.nn.initializer.Constant(1.0)
        >>> frozen = mg.ParamAttr(name='offset', initializer=ones, trainable=False)
        >>> layer = mg.nn.Linear(3, 2, bias_attr=frozen)
        >>> layer.bias.name, layer.bias
        ('offset', Tensor([1., 1.]))
    """

    name: str | None = None
    initializer: Initializer | None = None
    learning_rate: float = 1.0
    regularizer: Any = None
    trainable: bool = True
    _: KW_ONLY
    need_clip: bool = True


Attr: TypeAlias = ParamAttr | Initializer | str | bool | None


def to_attr(attr: Attr) -> ParamAttr:
    """Read any spelling of ``weight_attr``, other than False."""
    if isinstance(attr, ParamAttr):
        return attr
    if isinstance(attr, Initializer):
        return ParamAttr(initializer=attr)
    if isinstance(attr, str):
        return ParamAttr(name=attr)
    if attr is None or attr is True:
        return ParamAttr()
    raise TypeError(f"expected a ParamAttr, an initializer, a name or None, not {attr!r}")


def renamed(attr: Attr) -> Attr:
    """Number the name in an attribute that makes several parameters, so that each has its own."""
    if attr is False or not (name := to_attr(attr).name):
        return attr
    return replace(to_attr(attr), name=unique_name(name))


class Parameter(Tensor):
    """A tensor that ``Layer.parameters()`` lists. Make one with ``create_parameter``."""

    __slots__ = ("learning_rate", "need_clip", "regularizer")

    def __init__(self, data: TensorLike, attr: Attr = None, name: str | None = None) -> None:
        attr = to_attr(attr)
        super().__init__(data, stop_gradient=not attr.trainable)
        self.name = attr.name or name or unique_name("parameter")
        self.learning_rate = attr.learning_rate
        self.regularizer = attr.regularizer
        self.need_clip = attr.need_clip

    @property
    def trainable(self) -> bool:
        """The opposite of ``stop_gradient``. Set it to False to freeze the parameter."""
        return not self.stop_gradient

    @trainable.setter
    def trainable(self, trainable: bool) -> None:
        self.stop_gradient = not trainable


def create_parameter(
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    attr: Attr = None,
    is_bias: bool = False,
    default_initializer: Initializer | None = None,
) -> Parameter:
    """Make a parameter: a trainable Tensor that a layer lists, once it is an attribute of one.

    Args:
        shape: The size of each axis.
        dtype: The element type; None is the default float dtype.
        name: Its name, unless ``attr`` has one.
        attr: A :api:`minigrad.ParamAttr`, an initializer or a name.
        is_bias: With no initializer, start from zeros and not from
            :api:`~minigrad.nn.initializer.XavierUniform`.
        default_initializer: Its first values, unless ``attr`` has an initializer.

    Returns:
        A Tensor that also has the settable attributes ``trainable``, ``learning_rate``,
        ``regularizer`` and ``need_clip``.

    Examples:
        >>> import minigrad as mg
        >>> mg.create_parameter([3], 'float32', is_bias=True)
        Tensor([0., 0., 0.], stop_gradient=False)
    """
    attr = to_attr(attr)
    parameter = Parameter(ops.zeros(shape, dtype), attr, name)
    usual = Constant() if is_bias else XavierUniform()
    initializer = attr.initializer or default_initializer or usual
    if isinstance(initializer, type) or not callable(initializer):
        raise TypeError(
            f"an initializer is an object such as nn.initializer.Normal(), not {initializer!r}"
        )
    initializer(parameter)
    return parameter

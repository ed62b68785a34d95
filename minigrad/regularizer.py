"""Penalties on the size of the weights. An optimizer adds their gradients by itself."""

from dataclasses import dataclass

from minigrad._base import validation

__all__ = ["L1Decay", "L2Decay"]


@dataclass(frozen=True)
class Regularizer:
    """What the two penalties share."""

    coeff: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "coeff", validation.number("coeff", self.coeff))


@dataclass(frozen=True)
class L1Decay(Regularizer):
    r"""Pull each weight towards zero with a constant force, as the penalty :math:`c|p|` would.

    Give it to an optimizer as ``weight_decay``, or to one parameter as its ``regularizer``.

    .. math:: g \leftarrow g + c \operatorname{sign}(p)

    Args:
        coeff (float, optional): The strength :math:`c`. Default: 0.0.

    Examples:
        >>> import minigrad as mg
        >>> w = mg.to_tensor([4.0, -2.0], stop_gradient=False)
        >>> optimizer = mg.optimizer.SGD(1.0, [w], weight_decay=mg.regularizer.L1Decay(0.5))
        >>> optimizer.minimize((0 * w).sum())
        >>> w.tolist()
        [3.5, -1.5]
    """


@dataclass(frozen=True)
class L2Decay(Regularizer):
    r"""Pull each weight towards zero in proportion to it, as the penalty :math:`cp^2/2` would.

    A plain number as ``weight_decay`` means the same, except in :api:`minigrad.optimizer.AdamW`.
    :chapter:`8` explains the difference.

    .. math:: g \leftarrow g + c\,p

    Args:
        coeff (float, optional): The strength :math:`c`. Default: 0.0.

    Examples:
        >>> import minigrad as mg
        >>> w = mg.to_tensor([4.0, -2.0], stop_gradient=False)
        >>> optimizer = mg.optimizer.SGD(1.0, [w], weight_decay=mg.regularizer.L2Decay(0.5))
        >>> optimizer.minimize((0 * w).sum())
        >>> w.tolist()
        [2.0, -1.0]
    """

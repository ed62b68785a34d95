"""Losses that compare a prediction with a label, element by element.

As in Paddle, ``nn.loss`` has every loss layer, so those for classes are named here too.
"""

from __future__ import annotations

import itertools
import math

import numpy as np

from minigrad import ops
from minigrad._base import as_paddle
from minigrad.nn.activation import softplus
from minigrad.nn.cross_entropy import CrossEntropyLoss as CrossEntropyLoss
from minigrad.nn.cross_entropy import NLLLoss as NLLLoss
from minigrad.nn.inputs import aligned, check_reduction
from minigrad.nn.layer import Layer
from minigrad.ops.coercion import TensorLike
from minigrad.ops.cross_entropy import check_probabilities
from minigrad.tensor import Tensor


def _reduce(losses: Tensor, reduction: str) -> Tensor:
    if check_reduction(reduction) == "none":
        return losses
    return losses.mean() if reduction == "mean" else losses.sum()


def _paired(input: TensorLike, label: TensorLike) -> tuple[Tensor, Tensor]:
    """Refuse shapes that broadcast to more than either: each would meet all the others' labels."""
    x, y = aligned(input, label)
    problem = "labels [N] are taken as [N, 1], as a batch of scalars was before Paddle 2.5."
    if y.ndim == 1 and x.shape == [len(y), 1] and as_paddle.forgives(f"{problem} Use unsqueeze."):
        y = y.unsqueeze(1)
    sizes = list(
        zip(reversed([1] * y.ndim + x.shape), reversed([1] * x.ndim + y.shape), strict=True)
    )
    if not (all(a in (1, b) for a, b in sizes) or all(b in (1, a) for a, b in sizes)):
        raise ValueError(
            f"the input has shape {x.shape} and the label {y.shape}, so they cannot be compared "
            "one to one. Give them the same shape, with reshape or squeeze."
        )
    return x, y


def _check_weights(shape: tuple[int, ...], **weights: TensorLike | None) -> None:
    """Refuse weights that would broadcast the losses, so that each loss met every weight."""
    for name, weight in weights.items():
        sizes = list(weight.shape if isinstance(weight, Tensor) else np.shape(weight))  # type: ignore[arg-type]
        pairs = itertools.zip_longest(sizes[::-1], shape[::-1], fillvalue=1)
        if any(size not in (1, wanted) for size, wanted in pairs):
            raise ValueError(
                f"{name} has shape {sizes}, which does not fit losses of shape {list(shape)}. "
                "Lined up from the right, its sizes must be theirs or 1: use reshape or unsqueeze."
            )


class _Loss(Layer):
    _shown = ("reduction",)

    def __init__(self, reduction: str = "mean", name: str | None = None) -> None:
        super().__init__(name)
        self.reduction = check_reduction(reduction)


def mse_loss(input: TensorLike, label: TensorLike, reduction: str = "mean") -> Tensor:
    """Compute the squared error, the usual loss for predicting a number.

    .. math:: L = (x - y)^2

    Args:
        input: The predictions.
        label: The targets. One shape must broadcast to the other: ``[N, 1]`` against ``[N]`` is an
            error.
        reduction: 'mean', 'sum', or 'none' to keep each loss.

    Returns:
        One number, or with 'none' a loss for each element.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.mse_loss([1.0, 5.0], [1.0, 2.0])
        Tensor(4.5)
    """
    x, y = _paired(input, label)
    return _reduce((x - y).square(), reduction)


class MSELoss(_Loss):
    """Apply :api:`~minigrad.nn.functional.mse_loss`.

    Args:
        reduction: 'mean', 'sum', or 'none' to keep each loss.
        name: A name for the layer.

    Inputs:
        input: The predictions.
        label: The targets. One shape must broadcast to the other: ``[N, 1]`` against ``[N]`` is an
            error.

    Outputs:
        One number, or with 'none' a loss for each element.

    Examples:
        >>> import minigrad as mg
        >>> mg.nn.MSELoss()(mg.to_tensor([1.0, 5.0]), mg.to_tensor([1.0, 2.0]))
        Tensor(4.5)
    """

    def forward(self, input: TensorLike, label: TensorLike) -> Tensor:
        return mse_loss(input, label, self.reduction)


def square_error_cost(input: TensorLike, label: TensorLike) -> Tensor:
    """Give each element's squared error: :api:`~minigrad.nn.functional.mse_loss` with no mean.

    Args:
        input: The predictions.
        label: The targets. One shape must broadcast to the other: ``[N, 1]`` against ``[N]`` is an
            error.

    Returns:
        A loss for each element.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.square_error_cost([1.0, 5.0], [1.0, 2.0])
        Tensor([0., 9.])
    """
    return mse_loss(input, label, "none")


def l1_loss(input: TensorLike, label: TensorLike, reduction: str = "mean") -> Tensor:
    """Compute the absolute error. Outliers sway it less than they do the squared error.

    .. math:: L = |x - y|

    Args:
        input: The predictions.
        label: The targets. One shape must broadcast to the other: ``[N, 1]`` against ``[N]`` is an
            error.
        reduction: 'mean', 'sum', or 'none' to keep each loss.

    Returns:
        One number, or with 'none' a loss for each element.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.l1_loss([1.0, 5.0], [1.0, 2.0])
        Tensor(1.5)
    """
    x, y = _paired(input, label)
    return _reduce((x - y).abs(), reduction)


class L1Loss(_Loss):
    """Apply :api:`~minigrad.nn.functional.l1_loss`.

    Args:
        reduction: 'mean', 'sum', or 'none' to keep each loss.
        name: A name for the layer.

    Inputs:
        input: The predictions.
        label: The targets. One shape must broadcast to the other: ``[N, 1]`` against ``[N]`` is an
            error.

    Outputs:
        One number, or with 'none' a loss for each element.

    Examples:
        >>> import minigrad as mg
        >>> mg.nn.L1Loss('sum')(mg.to_tensor([1.0, 5.0]), mg.to_tensor([1.0, 2.0]))
        Tensor(3.)
    """

    def forward(self, input: TensorLike, label: TensorLike) -> Tensor:
        return l1_loss(input, label, self.reduction)


def binary_cross_entropy_with_logits(
    logit: TensorLike,
    label: TensorLike,
    weight: TensorLike | None = None,
    reduction: str = "mean",
    pos_weight: TensorLike | None = None,
) -> Tensor:
    r"""Compute the loss for yes-or-no questions. It includes the sigmoid, and never overflows.

    .. math:: L = -y \log \sigma(x) - (1 - y) \log(1 - \sigma(x))

    Args:
        logit: The scores, before any sigmoid.
        label: In the same shape: 1 for yes, 0 for no, or a probability.
        weight: A factor on each loss. It broadcasts.
        reduction: 'mean', 'sum', or 'none' to keep each loss.
        pos_weight: A factor on the yes term alone, for when yes is rare. It broadcasts.

    Returns:
        One number, or with 'none' a loss for each element.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.binary_cross_entropy_with_logits([0.0, 1000.0], [1.0, 0.0], reduction='none').tolist()
        [0.6931471824645996, 1000.0]
    """
    x, y = _paired(logit, label)
    shape = np.broadcast_shapes(x.shape, y.shape)
    _check_weights(shape, weight=weight, pos_weight=pos_weight)
    if weight is not None:  # what has the weight 0 does not count, even if it is NaN
        unused = ~x.isfinite() & (aligned(x, weight)[1] == 0)
        x = ops.where(unused, 0, x)
    if_yes, if_no = softplus(-x, threshold=math.inf), softplus(x, threshold=math.inf)
    if_yes = ops.where((y == 0) & (x == -math.inf), 0, if_yes)  # 0 log 0 is 0
    if_no = ops.where((y == 1) & (x == math.inf), 0, if_no)
    losses = y * (if_yes if pos_weight is None else if_yes * pos_weight) + (1 - y) * if_no
    return _reduce(losses if weight is None else losses * weight, reduction)


class BCEWithLogitsLoss(_Loss):
    """Apply :api:`~minigrad.nn.functional.binary_cross_entropy_with_logits`.

    Args:
        weight: A factor on each loss. It broadcasts.
        reduction: 'mean', 'sum', or 'none' to keep each loss.
        pos_weight: A factor on the yes term alone, for when yes is rare. It broadcasts.
        name: A name for the layer.

    Inputs:
        logit: The scores, before any sigmoid.
        label: In the same shape: 1 for yes, 0 for no, or a probability.

    Outputs:
        One number, or with 'none' a loss for each element.

    Examples:
        >>> import minigrad as mg
        >>> mg.nn.BCEWithLogitsLoss()(mg.to_tensor([0.0]), mg.to_tensor([1.0]))
        Tensor(0.6931472)
    """

    def __init__(
        self,
        weight: TensorLike | None = None,
        reduction: str = "mean",
        pos_weight: TensorLike | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(reduction, name)
        self.weight, self.pos_weight = weight, pos_weight
        self._buffers.update(weight=False, pos_weight=False)  # they move, but are not saved

    def forward(self, logit: TensorLike, label: TensorLike) -> Tensor:
        return binary_cross_entropy_with_logits(
            logit, label, self.weight, self.reduction, self.pos_weight
        )


def _floored_log(p: Tensor) -> Tensor:
    """Give log p, but -100 with no gradient where p is so small that 1 / p might overflow."""
    lost = p < max(math.exp(-100), float(np.finfo(p.dtype).tiny))
    return ops.where(lost, -100, ops.where(lost, 1, p).log())


def binary_cross_entropy(
    input: TensorLike, label: TensorLike, weight: TensorLike | None = None, reduction: str = "mean"
) -> Tensor:
    r"""Compute the loss for yes-or-no questions from probabilities.

    .. math:: L = -y \log x - (1 - y) \log(1 - x)

    Where a probability has been rounded to 0 or 1, the logarithm counts as -100 and has no
    gradient. :api:`~minigrad.nn.functional.binary_cross_entropy_with_logits` has no such limit.

    Args:
        input: Probabilities, such as a sigmoid gives.
        label: In the same shape: 1 for yes, 0 for no, or a probability.
        weight: A factor on each loss. It broadcasts.
        reduction: 'mean', 'sum', or 'none' to keep each loss.

    Returns:
        One number, or with 'none' a loss for each element.

    Raises:
        ValueError: An input is below 0 or above 1.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.binary_cross_entropy([0.5, 1.0], [1.0, 0.0], reduction='none').tolist()
        [0.6931471824645996, 100.0]
    """
    x, y = _paired(input, label)
    _check_weights(np.broadcast_shapes(x.shape, y.shape), weight=weight)
    check_probabilities(x)
    losses = (y - 1) * _floored_log(1 - x) - y * _floored_log(x)
    return _reduce(losses if weight is None else losses * weight, reduction)


class BCELoss(_Loss):
    """Apply :api:`~minigrad.nn.functional.binary_cross_entropy`.

    Args:
        weight: A factor on each loss. It broadcasts.
        reduction: 'mean', 'sum', or 'none' to keep each loss.
        name: A name for the layer.

    Inputs:
        input: Probabilities, such as a sigmoid gives.
        label: In the same shape: 1 for yes, 0 for no, or a probability.

    Outputs:
        One number, or with 'none' a loss for each element.

    Examples:
        >>> import minigrad as mg
        >>> mg.nn.BCELoss()(mg.to_tensor([0.5]), mg.to_tensor([1.0]))
        Tensor(0.6931472)
    """

    def __init__(
        self, weight: TensorLike | None = None, reduction: str = "mean", name: str | None = None
    ) -> None:
        super().__init__(reduction, name)
        self.weight = weight
        self._buffers.update(weight=False)  # it moves, but is not saved

    def forward(self, input: TensorLike, label: TensorLike) -> Tensor:
        return binary_cross_entropy(input, label, self.weight, self.reduction)

"""The loss for choosing among classes. Its usual case, one label for each row, is one fused op."""

from __future__ import annotations

import math

import numpy as np

from minigrad import ops
from minigrad._base import validation
from minigrad.autograd.operands import align
from minigrad.nn.inputs import on_device_of
from minigrad.nn.layer import Layer
from minigrad.nn.loss import check_reduction
from minigrad.nn.softmax import log_softmax
from minigrad.ops.coercion import TensorLike, as_floats, to_axis
from minigrad.ops.cross_entropy import cross_entropy as _fused
from minigrad.ops.cross_entropy import reduce_rows
from minigrad.ops.embedding import check_ids, is_class, take_rows
from minigrad.ops.shape import with_shape
from minigrad.tensor import Tensor


def _soft(logits: Tensor, target: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
    """Give each row's loss against probabilities [N, C], and those probabilities as smoothed."""
    if smoothing:
        target = (1 - smoothing) * target + smoothing / logits.shape[1]
    logs = log_softmax(logits)
    logs = ops.where((target == 0) & (logs == -math.inf), 0, logs)  # 0 log 0 is 0
    return -(target * logs).sum(1), target


def _as_rows(x: Tensor, axis: int) -> Tensor:
    """Make the classes the last of two axes."""
    if axis != x.ndim - 1:
        x = x.transpose([i for i in range(x.ndim) if i != axis] + [axis])
    return x if x.ndim == 2 else with_shape(x, [math.prod(x.shape[:-1]), x.shape[-1]])


def _check_label(shape: list[int], label: Tensor, soft_label: bool, axis: int) -> list[int]:
    """Check the label against logits of this shape, and give the shape of the losses."""
    bare, column = [*shape[:axis], *shape[axis + 1 :]], [*shape[:axis], 1, *shape[axis + 1 :]]
    allowed = [shape] if soft_label else [bare, column]
    if label.shape not in allowed:
        raise ValueError(
            f"logits of shape {shape}, with the classes on axis {axis}, need labels of shape "
            f"{' or '.join(map(str, allowed))}, not {label.shape}. "
            "Class numbers go with soft_label=False, and probabilities with soft_label=True."
        )
    return column if soft_label else label.shape


def cross_entropy(
    input: TensorLike,
    label: TensorLike,
    weight: TensorLike | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    soft_label: bool = False,
    axis: int = -1,
    *,
    label_smoothing: float = 0.0,
) -> Tensor:
    r"""Compute the loss for choosing among classes. It includes the softmax. See :chapter:`6`.

    .. math:: L = -\log \frac{e^{x_{\mathrm{label}}}}{\sum_j e^{x_j}}

    Args:
        input: Logits ``[..., C]``: the scores, before any softmax.
        label: Integers from 0 to C - 1, ``[...]`` or ``[..., 1]``. With ``soft_label``,
            probabilities ``[..., C]``.
        weight: ``[C]``: how much each class counts, for when some are rare. The mean divides by the
            sum of the rows' weights.
        ignore_index: Rows with this label, such as padding, have no loss and are left out of the
            mean. If all are ignored, the mean is 0.
        reduction: 'mean', 'sum', or 'none' to keep each loss.
        soft_label: The labels are probabilities.
        axis: The axis of the classes.
        label_smoothing: Spread this share of each label evenly over all classes, to curb
            overconfidence.

    Returns:
        One number. With 'none', a loss for each row: in the label's shape, or ``[..., 1]`` for soft
        labels.

    Raises:
        ValueError: A label is neither a class nor ``ignore_index``.

    Examples:
        >>> import minigrad as mg
        >>> import minigrad.nn.functional as F
        >>> logits = mg.to_tensor([[0.0, 0.0], [1000.0, 0.0]])
        >>> F.cross_entropy(logits, mg.to_tensor([1, 1]), reduction='none').tolist()
        [0.6931471824645996, 1000.0]
        >>> F.cross_entropy(logits, mg.to_tensor([1, -100]))
        Tensor(0.6931472)
    """
    check_reduction(reduction)
    validation.fraction("label_smoothing", label_smoothing)
    logits = as_floats(input)
    labels = align(logits, label)[1] if soft_label else on_device_of(label, logits)
    axis = to_axis(axis, logits.ndim)
    shape = _check_label(logits.shape, labels, soft_label, axis)
    logits = _as_rows(logits, axis)
    rows, classes = logits.shape
    if weight is not None:
        if np.shape(weight) != (classes,):
            raise ValueError(f"weight must have shape [{classes}], not {list(np.shape(weight))}")
        weight = align(logits, weight)[1]

    loss: Tensor
    if soft_label:
        losses, target = _soft(logits, _as_rows(labels, axis), label_smoothing)
        weights = ops.ones_like(losses) if weight is None else (target * weight).sum(1)
        loss = reduce_rows(losses, weights, reduction)
    else:
        labels = labels if labels.ndim == 1 else with_shape(labels, [rows])
        ids, kept = check_ids(labels, count=classes, ignored=ignore_index, what="labels")
        if label_smoothing:
            target = is_class(ids, classes).to(logits.dtype)
            logits = ops.where(kept.unsqueeze(1), logits, 0)  # an ignored row may hold NaN
            losses, target = _soft(logits, target, label_smoothing)
            weights = kept if weight is None else kept * (target * weight).sum(1)
            loss = reduce_rows(losses, weights, reduction)
        elif weight is not None:
            weights = kept * take_rows(ops.unsqueeze(weight, 1), ids).squeeze(1)
            loss = reduce_rows(_fused(logits, ids, kept, reduction="none")[0], weights, reduction)
        else:
            loss = _fused(logits, ids, kept, reduction=reduction)[0]
    return with_shape(loss, shape) if reduction == "none" else loss


class CrossEntropyLoss(Layer):
    """Apply :api:`~minigrad.nn.functional.cross_entropy`.

    Args:
        weight: ``[C]``: how much each class counts, for when some are rare. The mean divides by the
            sum of the rows' weights.
        ignore_index: Rows with this label, such as padding, have no loss and are left out of the
            mean. If all are ignored, the mean is 0.
        reduction: 'mean', 'sum', or 'none' to keep each loss.
        soft_label: The labels are probabilities.
        axis: The axis of the classes.
        label_smoothing: Spread this share of each label evenly over all classes, to curb
            overconfidence.
        name: A name for the layer.

    Inputs:
        input: Logits ``[..., C]``: the scores, before any softmax.
        label: Integers from 0 to C - 1, ``[...]`` or ``[..., 1]``. With ``soft_label``,
            probabilities ``[..., C]``.

    Outputs:
        One number. With 'none', a loss for each row: in the label's shape, or ``[..., 1]`` for soft
        labels.

    Examples:
        >>> import minigrad as mg
        >>> mg.nn.CrossEntropyLoss()(mg.zeros([2, 10]), mg.to_tensor([3, 7]))
        Tensor(2.3025851)
    """

    _shown = ("reduction",)

    def __init__(
        self,
        weight: TensorLike | None = None,
        ignore_index: int = -100,
        reduction: str = "mean",
        soft_label: bool = False,
        axis: int = -1,
        *,
        label_smoothing: float = 0.0,
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        if not isinstance(ignore_index, (int, np.integer)):
            raise TypeError(
                f"ignore_index must be an integer, not {type(ignore_index).__name__}. "
                "Build a layer first and then call it, as in CrossEntropyLoss()(logits, labels)."
            )
        self.weight, self.ignore_index = weight, ignore_index
        self._buffers.update(weight=False)  # it moves, but is not saved
        self.reduction, self.soft_label, self.axis = check_reduction(reduction), soft_label, axis
        self.label_smoothing = label_smoothing

    def forward(self, input: TensorLike, label: TensorLike) -> Tensor:
        settings = self.weight, self.ignore_index, self.reduction, self.soft_label, self.axis
        return cross_entropy(input, label, *settings, label_smoothing=self.label_smoothing)

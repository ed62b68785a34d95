"""The loss for choosing among classes. Its usual case, one label for each row, is one fused op."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from minigrad import ops
from minigrad._base import validation
from minigrad.autograd.operands import align
from minigrad.nn.inputs import aligned, check_reduction, on_device_of
from minigrad.nn.layer import Layer
from minigrad.nn.softmax import log_softmax, softmax
from minigrad.ops.coercion import TensorLike, as_floats, to_axis, to_int
from minigrad.ops.cross_entropy import cross_entropy as _fused
from minigrad.ops.cross_entropy import reduce_rows
from minigrad.ops.embedding import check_ids, is_class, take_rows
from minigrad.ops.shape import with_shape
from minigrad.tensor import Tensor


def _soft(x: Tensor, target: Tensor, smoothing: float, use_softmax: bool) -> tuple[Tensor, Tensor]:
    """Give each row's loss against probabilities [N, C], and those probabilities as smoothed."""
    if smoothing:
        target = (1 - smoothing) * target + smoothing / x.shape[1]
    if use_softmax:  # either way, 0 log 0 is 0
        logs = log_softmax(x)
        logs = ops.where((target == 0) & (logs == -math.inf), 0, logs)
    else:
        logs = ops.where((target == 0) & (x == 0), 1, x).log()
    return -(target * logs).sum(1), target


def _chosen(x: Tensor, ids: Tensor) -> Tensor:
    """Give the element of each row of [N, C] that its label names."""
    return ops.where(is_class(ids, x.shape[1]), x, 0).sum(1)


def _class_weights(weight: TensorLike | None, rows: Tensor) -> Tensor | None:
    """Check that there is a weight for each class, and bring it to the rows' device and dtype."""
    if weight is None:
        return None
    if np.shape(weight) != (classes := rows.shape[1],):
        raise ValueError(f"weight must have shape [{classes}], not {list(np.shape(weight))}")
    return aligned(rows, weight)[1]


def _row_weights(weight: Tensor | None, ids: Tensor, kept: Tensor) -> Tensor:
    return kept if weight is None else kept * take_rows(weight.unsqueeze(1), ids).squeeze(1)


def _check_ignore_index(layer: Layer, weight: object, ignore_index: int) -> int:
    logits_came_first = isinstance(weight, Tensor) and weight.ndim > 1
    if isinstance(ignore_index, Tensor) and ignore_index.size == 1 and not logits_came_first:
        return to_int(ignore_index, "ignore_index")
    if not isinstance(ignore_index, (int, np.integer)):
        raise TypeError(
            f"ignore_index must be an integer, not {type(ignore_index).__name__}. Build a layer "
            f"first and then call it, as in {type(layer).__name__}()(logits, labels)."
        )
    return ignore_index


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
    use_softmax: bool = True,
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
        use_softmax: False takes the input to be probabilities already.
        label_smoothing: Spread this share of each label evenly over all classes, to curb
            overconfidence. With it, the labels' shape tells whether they are soft.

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
    axis = to_axis(axis, logits.ndim)
    if label_smoothing and logits.shape[axis] > 1:
        soft_label = on_device_of(label, logits).shape == logits.shape
    labels = align(logits, label)[1] if soft_label else on_device_of(label, logits)
    shape = _check_label(logits.shape, labels, soft_label, axis)
    logits = _as_rows(logits, axis)
    rows, classes = logits.shape
    weight = _class_weights(weight, logits)

    loss: Tensor
    if soft_label:
        losses, target = _soft(logits, _as_rows(labels, axis), label_smoothing, use_softmax)
        weights = ops.ones_like(losses) if weight is None else (target * weight).sum(1)
        loss = reduce_rows(losses, weights, reduction)
    else:
        labels = labels if labels.ndim == 1 else with_shape(labels, [rows])
        ids, kept = check_ids(
            labels, count=classes, ignored=to_int(ignore_index, "ignore_index"), what="labels"
        )
        if label_smoothing:
            target = is_class(ids, classes).to(logits.dtype)
            logits = ops.where(kept.unsqueeze(1), logits, 1)  # an ignored row may hold NaN
            losses, target = _soft(logits, target, label_smoothing, use_softmax)
            weights = kept if weight is None else kept * (target * weight).sum(1)
            loss = reduce_rows(losses, weights, reduction)
        elif not use_softmax:
            weights = _row_weights(weight, ids, kept)
            chosen = ops.where(weights == 0, 1, _chosen(logits, ids))
            loss = reduce_rows(-chosen.log(), weights, reduction)
        elif weight is not None:
            weights = _row_weights(weight, ids, kept)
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
        use_softmax: False takes the input to be probabilities already.
        label_smoothing: Spread this share of each label evenly over all classes, to curb
            overconfidence. With it, the labels' shape tells whether they are soft.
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
    use_softmax = True  # for layers that were pickled without it

    def __init__(
        self,
        weight: TensorLike | None = None,
        ignore_index: int = -100,
        reduction: str = "mean",
        soft_label: bool = False,
        axis: int = -1,
        use_softmax: bool = True,
        label_smoothing: float = 0.0,
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        self.weight, self.ignore_index = weight, _check_ignore_index(self, weight, ignore_index)
        self._buffers.update(weight=False)  # it moves, but is not saved
        self.reduction, self.soft_label, self.axis = check_reduction(reduction), soft_label, axis
        self.use_softmax, self.label_smoothing = use_softmax, label_smoothing

    def forward(self, input: TensorLike, label: TensorLike) -> Tensor:
        settings = self.weight, self.ignore_index, self.reduction, self.soft_label, self.axis
        return cross_entropy(input, label, *settings, self.use_softmax, self.label_smoothing)


def softmax_with_cross_entropy(
    logits: TensorLike,
    label: TensorLike,
    soft_label: bool = False,
    ignore_index: int = -100,
    *,
    return_softmax: bool = False,
    axis: int = -1,
) -> Any:
    """Paddle's older form of :api:`~minigrad.nn.functional.cross_entropy`, which takes no mean.

    Args:
        logits: ``[..., C]``: the scores, before any softmax.
        label: Integers from 0 to C - 1, ``[..., 1]`` or ``[...]``. With ``soft_label``,
            probabilities ``[..., C]``.
        soft_label: The labels are probabilities.
        ignore_index: Rows with this label have the loss 0.
        return_softmax: Also give the probabilities.
        axis: The axis of the classes.

    Returns:
        The losses, ``[..., 1]``, or with ``return_softmax`` those and the probabilities.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.softmax_with_cross_entropy([[1000.0, 0.0], [1000.0, 0.0]], [[0], [1]]).tolist()
        [[0.0], [1000.0]]
    """
    logits = as_floats(logits)
    losses = cross_entropy(logits, label, None, ignore_index, "none", soft_label, axis)
    if losses.ndim < logits.ndim:
        losses = losses.unsqueeze(axis)
    return (losses, softmax(logits, axis)) if return_softmax else losses


def nll_loss(
    input: TensorLike,
    label: TensorLike,
    weight: TensorLike | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
) -> Tensor:
    r"""Compute the negative log-likelihood. After a log-softmax, it is the cross-entropy.

    .. math:: L = -x_{\mathrm{label}}

    Args:
        input: Logarithms of probabilities, ``[N, C]`` or ``[N, C, ...]``.
        label: Integers from 0 to C - 1, ``[N, ...]`` or ``[N, 1, ...]``.
        weight: ``[C]``: how much each class counts. The mean divides by the sum of the rows'
            weights.
        ignore_index: Rows with this label have no loss and are left out of the mean.
        reduction: 'mean', 'sum', or 'none' to keep each loss.

    Returns:
        One number, or with 'none' the losses ``[N, ...]``.

    Examples:
        >>> import minigrad.nn.functional as F
        >>> F.nll_loss([[-0.5, -1.0], [-2.0, -0.1]], [1, 0])
        Tensor(1.5)
    """
    check_reduction(reduction)
    logs = as_floats(input)
    labels = on_device_of(label, logs)
    shape = [*logs.shape[:1], *logs.shape[2:]]
    if logs.ndim < 2 or labels.shape not in (shape, [shape[0], 1, *shape[1:]]):
        raise ValueError(
            "the input must have shape [N, C, ...], with the classes on axis 1, and the labels "
            f"[N, ...], not {logs.shape} and {labels.shape}"
        )
    logs = _as_rows(logs, 1)
    rows, classes = logs.shape
    labels = with_shape(labels, [rows])
    ids, kept = check_ids(
        labels, count=classes, ignored=to_int(ignore_index, "ignore_index"), what="labels"
    )
    weights = _row_weights(_class_weights(weight, logs), ids, kept)
    loss = reduce_rows(-_chosen(logs, ids), weights, reduction)
    return with_shape(loss, shape) if reduction == "none" else loss


class NLLLoss(Layer):
    """Apply :api:`~minigrad.nn.functional.nll_loss`.

    Args:
        weight: ``[C]``: how much each class counts. The mean divides by the sum of the rows'
            weights.
        ignore_index: Rows with this label have no loss and are left out of the mean.
        reduction: 'mean', 'sum', or 'none' to keep each loss.
        name: A name for the layer.

    Inputs:
        input: Logarithms of probabilities, ``[N, C]`` or ``[N, C, ...]``.
        label: Integers from 0 to C - 1, ``[N, ...]`` or ``[N, 1, ...]``.

    Outputs:
        One number, or with 'none' the losses ``[N, ...]``.

    Examples:
        >>> import minigrad as mg
        >>> logs = mg.nn.LogSoftmax()(mg.zeros([2, 10]))
        >>> mg.nn.NLLLoss()(logs, mg.to_tensor([3, 7]))
        Tensor(2.3025851)
    """

    _shown = ("reduction",)

    def __init__(
        self,
        weight: TensorLike | None = None,
        ignore_index: int = -100,
        reduction: str = "mean",
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        self.weight, self.ignore_index = weight, _check_ignore_index(self, weight, ignore_index)
        self._buffers.update(weight=False)  # it moves, but is not saved
        self.reduction = check_reduction(reduction)

    def forward(self, input: TensorLike, label: TensorLike) -> Tensor:
        return nll_loss(input, label, self.weight, self.ignore_index, self.reduction)

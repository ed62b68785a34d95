"""Metrics score a model's outputs, batch by batch, over a whole data set."""

import abc
from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad import _hints, ops
from minigrad._base import validation
from minigrad._base.caller import warn
from minigrad.ops.coercion import TensorLike, as_tensor
from minigrad.tensor import Tensor

__all__ = ["Accuracy", "Metric", "Precision", "Recall", "accuracy"]


def _hits(scores: TensorLike, label: TensorLike, k: int) -> Tensor:
    """Give ``[..., k]`` in float32: 1 where the class of that rank is the label."""
    scores, label = as_tensor(scores).detach(), as_tensor(label).detach()
    if scores.ndim < 2:
        raise ValueError(
            f"the scores must have a shape such as [samples, classes], not {scores.shape}. "
            "Give the model's outputs as they are, with no argmax."
        )
    *rows, classes = scores.shape
    if classes == 1:
        warn(
            "with one score for each sample, the predicted class is always 0, so this accuracy "
            "means nothing. Give one score for each class."
        )
    elif label.shape == scores.shape:
        label = label.argmax(-1)
    if label.size * classes != scores.size or label.shape[:1] != rows[:1]:
        raise ValueError(
            f"scores of shape {scores.shape} need labels of shape {rows} or {[*rows, 1]}, or "
            f"one-hot labels of their own shape, not {label.shape}"
        )
    best = ops.argsort(scores, descending=True)[..., :k]
    return ops.equal(best, label.astype("int64").reshape([*rows, 1])).astype("float32")


def accuracy(input: TensorLike, label: TensorLike, k: int = 1) -> Tensor:
    """Find the share of one batch whose label is among the k classes with the highest scores.

    Args:
        input: Logits or probabilities, ``[N, classes]``. More axes may come before the last.
        label: The classes, ``[N]`` or ``[N, 1]``; or one-hot, in the shape of ``input``.
        k: How many guesses each sample has.

    Returns:
        A float32 scalar, with no gradient.

    Examples:
        >>> import minigrad as mg
        >>> scores = mg.to_tensor([[0.1, 0.7, 0.2], [0.5, 0.1, 0.4]])
        >>> mg.metric.accuracy(scores, [1, 2]), mg.metric.accuracy(scores, [1, 2], k=2)
        (Tensor(0.5), Tensor(1.))
    """
    k = validation.count("k", k)
    hits = _hits(input, label, k)
    if k > hits.shape[-1]:
        raise ValueError(f"k must be at most the number of classes, {hits.shape[-1]}, not {k}")
    return hits.sum(-1).mean()


class Metric(abc.ABC):
    """The base of all metrics. A new one writes ``reset``, ``update``, ``accumulate`` and ``name``.

    For each batch, :api:`minigrad.Model` calls ``compute`` with the outputs and the labels, and
    gives the results to ``update`` as ndarrays.

    Examples:
        >>> import minigrad as mg
        >>> class WorstError(mg.metric.Metric):
        ...     worst = 0.0
        ...     def reset(self):
        ...         self.worst = 0.0
        ...     def update(self, output, label):
        ...         self.worst = max(self.worst, float(abs(output - label).max()))
        ...     def accumulate(self):
        ...         return self.worst
        ...     def name(self):
        ...         return 'worst'
        >>> metric = WorstError()
        >>> metric.update(mg.to_tensor([1.0, 5.0]), mg.to_tensor([2.0, 2.0]))
        >>> metric.accumulate()
        3.0
    """

    def compute(self, *args: Any) -> Any:
        """Do the part of the work that is best done on the device. This one does none.

        Args:
            *args: The network's outputs, and then the labels.

        Returns:
            The arguments of ``update``.
        """
        return args

    @abc.abstractmethod
    def update(self, *args: Any) -> Any:
        """Count one more batch.

        Args:
            *args: What ``compute`` returned.

        Returns:
            The value for this batch alone, or None.
        """

    @abc.abstractmethod
    def accumulate(self) -> Any:
        """Give the value for all the batches since ``reset``, or a list of values."""

    @abc.abstractmethod
    def reset(self) -> None:
        """Forget the batches that were counted."""

    @abc.abstractmethod
    def name(self) -> str | list[str]:
        """Give the value's name in the logs, or a list with a name for each value."""


class Accuracy(Metric):
    """Keep :api:`minigrad.metric.accuracy` over many batches. Call ``update(compute(...))``.

    Args:
        topk: The numbers of guesses. With several, each result is a list.
        name: Its name in the logs, if not 'acc'. Unless ``topk`` is 1 alone, '_top1' and so on are
            added to it.

    Examples:
        >>> import minigrad as mg
        >>> metric = mg.metric.Accuracy(topk=(1, 2))
        >>> scores = mg.to_tensor([[0.1, 0.7, 0.2], [0.5, 0.1, 0.4]])
        >>> metric.update(metric.compute(scores, [1, 2]))
        [0.5, 1.0]
        >>> metric.update(metric.compute(scores, [0, 1]))
        [0.0, 0.0]
        >>> metric.name(), metric.accumulate()
        (['acc_top1', 'acc_top2'], [0.25, 0.5])
    """

    total: list[int]  # the right guesses, for each k
    count: list[int]

    def __init__(self, topk: Sequence[int] = (1,), name: str | None = None) -> None:
        if not isinstance(topk, Sequence) or not topk:
            raise TypeError(f"topk must be a tuple such as (1, 5), not {topk!r}")
        self.topk = tuple(validation.count("each of topk", k) for k in topk)
        self.maxk, name = max(self.topk), name or "acc"
        self._names = [name if self.topk == (1,) else f"{name}_top{k}" for k in self.topk]
        self.reset()

    def compute(self, pred: TensorLike, label: TensorLike, *args: Any) -> Tensor:
        return _hits(pred, label, self.maxk)

    def update(self, correct: TensorLike, *args: Any) -> Any:
        hits = np.asarray(correct)
        if hits.ndim < 2 or hits.shape[-1] > self.maxk or not np.isin(hits, (0, 1)).all():
            raise ValueError(
                "update takes what compute returned, not the scores themselves. "
                "Write metric.update(metric.compute(scores, label))."
            )
        rows = hits[..., 0].size
        right = [int(np.count_nonzero(hits[..., :k])) for k in self.topk]
        self.total = [before + new for before, new in zip(self.total, right, strict=True)]
        self.count = [before + rows for before in self.count]
        return _shares(right, rows)

    def accumulate(self) -> Any:
        return _shares(self.total, self.count[0])

    def reset(self) -> None:
        self.total = [0] * len(self.topk)
        self.count = [0] * len(self.topk)

    def name(self) -> list[str]:
        return self._names


def _shares(parts: list[int], whole: int) -> float | list[float]:
    shares = [part / max(whole, 1) for part in parts]
    return shares if len(shares) > 1 else shares[0]


class _Confusion(Metric):
    """Counts the true positives, false positives and false negatives of a choice between two."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.reset()

    def update(self, preds: TensorLike, labels: TensorLike) -> None:
        chances, truth = np.asarray(preds), np.asarray(labels)
        if chances.size != truth.size:
            raise ValueError(
                f"{type(self).__name__} takes one probability for each label, but the shapes are "
                f"{list(chances.shape)} and {list(truth.shape)}. Give that of class 1 alone."
            )
        if (outside := chances[(chances < 0) | (chances > 1)]).size:
            raise ValueError(
                f"{type(self).__name__} takes probabilities from 0 to 1, but one is "
                f"{outside[0]:g}. Apply sigmoid to logits first."
            )
        said, positive = chances.ravel() >= 0.5, truth.ravel() == 1
        self.tp += int((said & positive).sum())
        self.fp += int((said & ~positive).sum())
        self.fn += int((~said & positive).sum())

    def reset(self) -> None:
        self.tp = self.fp = self.fn = 0

    def name(self) -> str:
        return self._name


class Precision(_Confusion):
    """Of the samples that were called class 1, find the share that are. It is 0 if none was.

    ``update(preds, labels)`` takes the probabilities of class 1, and labels of 0 or 1. A
    probability from 0.5 up calls a sample class 1.

    Args:
        name: Its name in the logs.

    Examples:
        >>> import minigrad as mg
        >>> metric = mg.metric.Precision()
        >>> metric.update([0.9, 0.8, 0.3, 0.1], [1, 0, 1, 1])
        >>> metric.accumulate()
        0.5
    """

    def __init__(self, name: str = "precision") -> None:
        super().__init__(name)

    def accumulate(self) -> float:
        return self.tp / max(self.tp + self.fp, 1)


class Recall(_Confusion):
    """Of the samples of class 1, find the share that were called so. It is 0 if there was none.

    It takes what :api:`minigrad.metric.Precision` takes.

    Args:
        name: Its name in the logs.

    Examples:
        >>> import minigrad as mg
        >>> metric = mg.metric.Recall()
        >>> metric.update([0.9, 0.4, 0.3, 0.1], [1, 1, 1, 1])
        >>> metric.accumulate()
        0.25
    """

    def __init__(self, name: str = "recall") -> None:
        super().__init__(name)

    def accumulate(self) -> float:
        return self.tp / max(self.tp + self.fn, 1)


_hints.attach(__name__)

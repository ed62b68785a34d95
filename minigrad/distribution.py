"""Probability distributions: draw from them, and differentiate their densities."""

from __future__ import annotations

import math
from typing import Any, NoReturn

import numpy as np

from minigrad import _hints, ops
from minigrad._base import validation
from minigrad.nn.functional import log_softmax, softmax
from minigrad.nn.inputs import aligned, on_device_of
from minigrad.ops.coercion import ShapeLike, TensorLike, as_floats, to_shape
from minigrad.ops.random import draw
from minigrad.tensor import Tensor

__all__ = ["Categorical", "Distribution", "Multinomial", "Normal", "Uniform", "kl_divergence"]

_LOG_SQRT_2PI = math.log(2 * math.pi) / 2


class Distribution:
    """The base of the distributions. One object holds a whole batch of them.

    The draws come from minigrad's generator, so :api:`minigrad.seed` repeats them. What a
    distribution does not have, such as a categorical one's mean, raises NotImplementedError.

    Args:
        batch_shape: The shape of the batch.
        event_shape: The shape of one draw from one of them.

    Examples:
        >>> from minigrad.distribution import Multinomial
        >>> dice = Multinomial(10, [[1, 1, 1], [1, 2, 3]])
        >>> dice.batch_shape, dice.event_shape, dice.sample([5]).shape
        ((2,), (3,), [5, 2, 3])
    """

    def __init__(self, batch_shape: ShapeLike = (), event_shape: ShapeLike = ()) -> None:
        self._batch_shape, self._event_shape = to_shape(batch_shape), to_shape(event_shape)

    def _lacks(self, what: str) -> NoReturn:
        raise NotImplementedError(f"{type(self).__name__} has no {what}")

    @property
    def batch_shape(self) -> tuple[int, ...]:
        """The shape of the batch."""
        return self._batch_shape

    @property
    def event_shape(self) -> tuple[int, ...]:
        """The shape of one draw from one distribution of the batch."""
        return self._event_shape

    @property
    def mean(self) -> Tensor:
        """The mean of each distribution."""
        self._lacks("mean")

    @property
    def variance(self) -> Tensor:
        """The variance of each distribution."""
        self._lacks("variance")

    def sample(self, shape: ShapeLike = ()) -> Tensor:
        """Draw values. As in Paddle, continuous ones pass gradients on: ``detach`` them to stop it.

        Args:
            shape: How many to draw from each distribution.

        Returns:
            ``[*shape, *batch_shape, *event_shape]``.
        """
        return self.rsample(shape)

    def rsample(self, shape: ShapeLike = ()) -> Tensor:
        """Draw values as a function of noise and the parameters, so that gradients reach those.

        Args:
            shape: How many to draw from each distribution.

        Returns:
            ``[*shape, *batch_shape, *event_shape]``.
        """
        self._lacks("rsample; for a gradient, weigh log_prob(sample()) by the reward")

    def log_prob(self, value: TensorLike) -> Tensor:
        """Compute the logarithm of the probability, or of the density, of some values.

        Args:
            value: It broadcasts against the batch.

        Returns:
            One number for each value.
        """
        self._lacks("log_prob")

    def prob(self, value: TensorLike) -> Tensor:
        """Compute the probability, or the density, of some values.

        Args:
            value: It broadcasts against the batch.

        Returns:
            One number for each value.
        """
        return self.log_prob(value).exp()

    def entropy(self) -> Tensor:
        """Compute the entropy of each distribution, in nats."""
        self._lacks("entropy")

    def kl_divergence(self, other: Any) -> Tensor:
        """Do what :api:`~minigrad.distribution.kl_divergence` does, with this one as p.

        Args:
            other: The distribution q.

        Returns:
            One number for each pair in the batches.
        """
        self._lacks(f"KL divergence from {type(other).__name__}; use two Normal or two Categorical")

    def _noise(self, kind: str, shape: ShapeLike, like: Tensor) -> Tensor:
        sizes = to_shape(shape) + self._batch_shape
        dtype = (like.dtype,) if kind == "random" else ()  # rounding to float32 could reach 1
        return draw(kind, sizes, *dtype, dtype=like.dtype, place=like.place)


def _pair(names: str, a: TensorLike, b: TensorLike) -> tuple[Tensor, Tensor, tuple[int, ...]]:
    """Read two parameters, and find the shape of the batch."""
    x, y = map(as_floats, aligned(a, b))
    try:
        return x, y, np.broadcast_shapes(x.shape, y.shape)
    except ValueError:
        raise ValueError(
            f"{names} must broadcast together, but their shapes are {x.shape} and {y.shape}"
        ) from None


def _like(value: TensorLike, parameter: Tensor) -> Tensor:
    """Bring a value to the device and the dtype of a parameter."""
    if not isinstance(value, Tensor):
        return Tensor(value, parameter.dtype, parameter.place)
    return on_device_of(value, parameter).astype(parameter.dtype)


class Normal(Distribution):
    r"""The normal, or Gaussian, distribution.

    .. math:: p(x) = \frac{1}{\sigma \sqrt{2 \pi}} \exp\left(-\frac{(x - \mu)^2}{2 \sigma^2}\right)

    ``probs`` is another name for ``prob``.

    Args:
        loc: The mean :math:`\mu`.
        scale: The standard deviation :math:`\sigma`. The two broadcast to the batch's shape.

    Examples:
        >>> import minigrad as mg
        >>> normal = mg.distribution.Normal([0.0, 10.0], 2.0)
        >>> normal.sample([5]).shape, normal.variance
        ([5, 2], Tensor([4., 4.]))
        >>> normal.log_prob(0.0)
        Tensor([ -1.6120857, -14.112086 ])
    """

    def __init__(self, loc: TensorLike, scale: TensorLike) -> None:
        self.loc, self.scale, shape = _pair("loc and scale", loc, scale)
        if _is_plain(scale) and np.any(np.less(scale, 0)):
            raise ValueError(f"scale must not be negative, but it is {scale}")
        super().__init__(shape)

    @property
    def mean(self) -> Tensor:
        return ops.broadcast_to(self.loc, self.batch_shape)

    @property
    def variance(self) -> Tensor:
        return ops.broadcast_to(self.scale.square(), self.batch_shape)

    def rsample(self, shape: ShapeLike = ()) -> Tensor:
        return self.loc + self.scale * self._noise("standard_normal", shape, self.loc)

    def log_prob(self, value: TensorLike) -> Tensor:
        z = (_like(value, self.loc) - self.loc) / self.scale
        return -z.square() / 2 - self.scale.log() - _LOG_SQRT_2PI

    probs = Distribution.prob

    def entropy(self) -> Tensor:
        return ops.broadcast_to(self.scale.log(), self.batch_shape) + (_LOG_SQRT_2PI + 0.5)

    def kl_divergence(self, other: Any) -> Tensor:
        if not isinstance(other, Normal):
            return super().kl_divergence(other)
        ratio, distance = self.scale / other.scale, (self.loc - other.loc) / other.scale
        return (ratio.square() + distance.square() - 1) / 2 - ratio.log()


class Uniform(Distribution):
    """The same density everywhere between two bounds, and 0 at them and beyond.

    ``probs`` is another name for ``prob``.

    Args:
        low: The lower bound.
        high: The upper bound. The two broadcast to the batch's shape.

    Examples:
        >>> import minigrad as mg
        >>> mg.distribution.Uniform(0.0, 4.0).prob([-1.0, 1.0, 3.0])
        Tensor([0.  , 0.25, 0.25])
    """

    def __init__(self, low: TensorLike, high: TensorLike) -> None:
        self.low, self.high, shape = _pair("low and high", low, high)
        if _is_plain(low) and _is_plain(high) and np.any(np.greater(low, high)):
            raise ValueError(f"low must not be above high, but they are {low} and {high}")
        super().__init__(shape)

    @property
    def mean(self) -> Tensor:
        return (self.low + self.high) / 2

    @property
    def variance(self) -> Tensor:
        return (self.high - self.low).square() / 12

    def rsample(self, shape: ShapeLike = ()) -> Tensor:
        return self.low + (self.high - self.low) * self._noise("random", shape, self.low)

    def log_prob(self, value: TensorLike) -> Tensor:
        x = _like(value, self.low)
        return ops.where((self.low < x) & (x < self.high), -self.entropy(), -math.inf)

    probs = Distribution.prob

    def entropy(self) -> Tensor:
        return (self.high - self.low).log()


def _is_plain(value: Any) -> bool:
    """Tell whether a parameter can be checked. To read a tensor would break a static graph."""
    if isinstance(value, (list, tuple)):
        return all(map(_is_plain, value))
    return not isinstance(value, Tensor)


def _classes(name: str, values: TensorLike) -> Tensor:
    x = as_floats(values)
    if x.ndim == 0 or x.shape[-1] == 0:
        raise ValueError(f"{name} needs a last axis with a number for each class, not {x.shape}")
    return x


def _draw_classes(weights: Tensor, shape: tuple[int, ...]) -> Tensor:
    """Draw from weights [*batch, C], and give ids [*shape, *batch]."""
    *batch, classes = weights.shape
    if 0 in (*shape, *batch):  # reshape would take a 0 to mean "as it is"
        return ops.zeros([*shape, *batch], "int64").to(weights.place)
    rows = weights.detach().reshape([math.prod(batch), classes])
    ids = ops.multinomial(rows, math.prod(shape), replacement=True)
    return ids.transpose([1, 0]).reshape([*shape, *batch])


class Categorical(Distribution):
    """One of C classes, as an int64 from 0 to C - 1.

    For a batch ``[B, C]``, ``prob`` and ``log_prob`` take ids ``[B, K]``, a row for each
    distribution. Ids ``[K]`` are looked up in every one, which also gives ``[B, K]``.
    ``kl_divergence`` keeps a last axis of size 1.

    Note:
        As in Paddle, the methods read ``logits`` in two ways. ``sample``, ``entropy`` and
        ``kl_divergence`` apply softmax. ``prob`` and ``log_prob`` divide by the sum, so they are
        right only for weights that are not negative. For a policy with probabilities ``p``, draw
        from ``Categorical(p.log())`` and score with ``Categorical(p)``.

    Args:
        logits: ``[..., C]``.

    Examples:
        >>> import minigrad as mg
        >>> p = mg.to_tensor([0.125, 0.375, 0.5])
        >>> mg.seed(0)
        >>> actions = mg.distribution.Categorical(p.log()).sample([4])
        >>> actions
        Tensor([2, 1, 0, 0])
        >>> mg.distribution.Categorical(p).prob(actions)
        Tensor([0.5  , 0.375, 0.125, 0.125])
    """

    def __init__(self, logits: TensorLike) -> None:
        self.logits = _classes("logits", logits)
        super().__init__(self.logits.shape[:-1])

    def sample(self, shape: ShapeLike = ()) -> Tensor:
        return _draw_classes(softmax(self.logits.detach()), to_shape(shape))

    def prob(self, value: TensorLike) -> Tensor:
        p, ids = self.logits / self.logits.sum(-1, keepdim=True), on_device_of(value, self.logits)
        if ids.dtype.kind not in "iu":
            raise TypeError(f"the classes must be integers, not {ids.dtype}; use astype('int64')")
        if p.ndim == 1 or ids.ndim == 1:
            return p[..., ids]
        if ids.ndim != p.ndim:
            raise ValueError(
                f"for logits of shape {p.shape}, the ids must have 1 or {p.ndim} axes, not shape "
                f"{ids.shape}. For one id from each distribution, write value.unsqueeze(-1)."
            )
        return ops.take_along_axis(p, ids, -1)

    def probs(self, value: TensorLike) -> Tensor:
        """Do what ``prob`` does.

        Args:
            value: The ids of classes.

        Returns:
            Their shares of the sum of ``logits``.
        """
        return self.prob(value)

    def log_prob(self, value: TensorLike) -> Tensor:
        return self.prob(value).log()

    def entropy(self) -> Tensor:
        p = softmax(self.logits)
        return -(p * ops.where(p == 0, 0, log_softmax(self.logits))).sum(-1)  # 0 log 0 is 0

    def kl_divergence(self, other: Any) -> Tensor:
        if not isinstance(other, Categorical):
            return super().kl_divergence(other)
        if (ours := self.logits.shape[-1]) != (theirs := other.logits.shape[-1]):
            raise ValueError(f"both must have the same classes, but they have {ours} and {theirs}")
        p = softmax(self.logits)
        log_p, log_q = (ops.where(p == 0, 0, log_softmax(x)) for x in (self.logits, other.logits))
        return (p * (log_p - log_q)).sum(-1, keepdim=True)


def _xlogy(x: Tensor, y: Tensor) -> Tensor:
    """Compute x log y, which is 0 where x is, even if y is 0 too."""
    return x * ops.where(x == 0, 1, y).log()


def _log_factorial(n: Tensor) -> Tensor:
    """Find log (n + 16)! by Stirling's series, which is exact there, and take 16 factors off."""
    x = n + 16
    series = 1 / (12 * x) - 1 / (360 * x**3) + 1 / (1260 * x**5) - 1 / (1680 * x**7)
    factors = n.unsqueeze(-1) + _like(range(1, 17), n)
    result = (x + 0.5) * x.log() - x + _LOG_SQRT_2PI + series - factors.log().sum(-1)
    return ops.where((n == 0) | (n == 1), 0, result)  # where a rounding error would show


class Multinomial(Distribution):
    r"""How often each of C classes comes up in n draws, such as the faces of a die in n throws.

    .. math:: p(x) = \frac{n!}{x_1! \cdots x_C!} \, p_1^{x_1} \cdots p_C^{x_C}

    The counts are floats. As in Paddle, ``log_prob`` takes n from the sum of the counts given.

    Args:
        total_count: The number of draws, n.
        probs: Weights ``[..., C]``. They must not be negative, and need not add up to 1.

    Examples:
        >>> import minigrad as mg
        >>> mg.seed(0)
        >>> die = mg.distribution.Multinomial(600, mg.ones([6]))
        >>> die.sample()
        Tensor([ 86.,  92.,  96., 106., 112., 108.])
        >>> die.mean
        Tensor([100., 100., 100., 100., 100., 100.])
    """

    def __init__(self, total_count: int, probs: TensorLike) -> None:
        validation.sizes(total_count=total_count)
        self.total_count, self._weights = int(total_count), _classes("probs", probs)
        super().__init__(self._weights.shape[:-1], self._weights.shape[-1:])

    @property
    def probs(self) -> Tensor:
        """The probability of each class."""
        return self._weights / self._weights.sum(-1, keepdim=True)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def sample(self, shape: ShapeLike = ()) -> Tensor:
        ids = _draw_classes(self._weights, (self.total_count, *to_shape(shape)))
        classes = on_device_of(np.arange(self.event_shape[0]), ids)
        return ops.equal(ids.unsqueeze(-1), classes).sum(0).astype(self._weights.dtype)

    # These two work in float64, since their terms are large and nearly cancel.

    def _precise_probs(self) -> Tensor:
        weights = self._weights.astype("float64")
        return weights / weights.sum(-1, keepdim=True)

    def log_prob(self, value: TensorLike) -> Tensor:
        p = self._precise_probs()
        counts = _like(value, p)
        if counts.shape[-1:] != p.shape[-1:]:
            raise ValueError(f"the counts must have shape [..., {p.shape[-1]}], not {counts.shape}")
        orders = _log_factorial(counts.sum(-1)) - _log_factorial(counts).sum(-1)
        return (orders + _xlogy(counts, p).sum(-1)).astype(self._weights.dtype)

    def entropy(self) -> Tensor:
        n, p = self.total_count, self._precise_probs()
        k = _like(np.arange(n + 1), p)
        log_k, each = _log_factorial(k), p.unsqueeze(-1)
        # One class's count is binomial. This is the logarithm of its chance of being k: [..., C, k]
        binomial = log_k[n] - log_k - log_k[::-1] + _xlogy(k, each) + _xlogy(n - k, 1 - each)
        entropy = (binomial.exp() * log_k).sum([-2, -1]) - log_k[n] - n * _xlogy(p, p).sum(-1)
        return entropy.astype(self._weights.dtype)


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    r"""Measure how far q is from p, for two Normal or two Categorical distributions.

    .. math:: \mathrm{KL}(p \| q) = \mathbb{E}_{x \sim p} [\log p(x) - \log q(x)]

    Args:
        p: The distribution over which the mean is taken.
        q: One of the same kind. The two batches broadcast together.

    Returns:
        One number for each pair, in nats.

    Examples:
        >>> from minigrad.distribution import Normal, kl_divergence
        >>> kl_divergence(Normal([0.0, 1.0, 2.0], 1.0), Normal(0.0, 1.0))
        Tensor([0. , 0.5, 2. ])
    """
    if not isinstance(p, Distribution):
        raise TypeError(f"p must be a distribution, such as Normal(0, 1), not {type(p).__name__}")
    return p.kl_divergence(q)


_hints.attach(__name__)

"""Schedulers change the learning rate as training goes on. Those here are formulas of a count."""

import bisect
import math
from collections.abc import Callable, Sequence

from minigrad import _hints
from minigrad._base import validation
from minigrad.optimizer.scheduler import LinearWarmup, LRScheduler, ReduceOnPlateau

__all__ = [
    "CosineAnnealingDecay",
    "ExponentialDecay",
    "InverseTimeDecay",
    "LRScheduler",
    "LambdaDecay",
    "LearningRateDecay",
    "LinearWarmup",
    "MultiStepDecay",
    "NaturalExpDecay",
    "NoamDecay",
    "PiecewiseDecay",
    "PolynomialDecay",
    "ReduceOnPlateau",
    "StepDecay",
]

LearningRateDecay = LRScheduler


def _rising(name: str, counts: Sequence[int]) -> list[int]:
    if not hasattr(counts, "__len__"):
        raise TypeError(f"{name} must be a list of counts, such as [30, 60], not {counts!r}")
    checked = [validation.count(f"each of {name}", count, low=0) for count in counts]
    if checked != sorted(set(checked)):
        raise ValueError(f"{name} must rise, with no count twice, but they are {checked}")
    return checked


class StepDecay(LRScheduler):
    r"""Cut the rate at regular intervals.

    .. math:: \eta_t = \eta_0 \gamma^{\lfloor t / n \rfloor}

    Args:
        learning_rate: The first rate :math:`\eta_0`.
        step_size: The number :math:`n` of steps from one cut to the next.
        gamma: What a cut multiplies the rate by.
        last_epoch: The count starts one above this, to resume a run.
        verbose: Print the rate at each step.

    Examples:
        >>> import minigrad as mg
        >>> scheduler = mg.optimizer.lr.StepDecay(1.0, step_size=2)
        >>> for _ in range(4):
        ...     print(round(scheduler(), 4))
        ...     scheduler.step()
        1.0
        1.0
        0.1
        0.1
    """

    def __init__(
        self,
        learning_rate: float,
        step_size: int,
        gamma: float = 0.1,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.step_size = validation.count("step_size", step_size)
        self.gamma = validation.number("gamma", gamma)
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma ** (self.last_epoch // self.step_size)


class MultiStepDecay(LRScheduler):
    r"""Cut the rate at the counts that you choose.

    Args:
        learning_rate: The first rate :math:`\eta_0`.
        milestones: The counts at which a cut takes effect, in rising order.
        gamma: What a cut multiplies the rate by.
        last_epoch: The count starts one above this, to resume a run.
        verbose: Print the rate at each step.

    Examples:
        >>> import minigrad as mg
        >>> scheduler = mg.optimizer.lr.MultiStepDecay(1.0, milestones=[1, 3])
        >>> for _ in range(4):
        ...     print(round(scheduler(), 4))
        ...     scheduler.step()
        1.0
        0.1
        0.1
        0.01
    """

    def __init__(
        self,
        learning_rate: float,
        milestones: Sequence[int],
        gamma: float = 0.1,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.milestones = _rising("milestones", milestones)
        self.gamma = validation.number("gamma", gamma)
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma ** bisect.bisect(self.milestones, self.last_epoch)


class _GammaDecay(LRScheduler):
    """A schedule with one setting."""

    def __init__(
        self, learning_rate: float, gamma: float, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        self.gamma = validation.number("gamma", gamma)
        super().__init__(learning_rate, last_epoch, verbose)


class ExponentialDecay(_GammaDecay):
    r"""Multiply the rate by one factor at every step.

    .. math:: \eta_t = \eta_0 \gamma^t

    Args:
        learning_rate: The first rate :math:`\eta_0`.
        gamma: The factor, usually just below 1.
        last_epoch: The count starts one above this, to resume a run.
        verbose: Print the rate at each step.

    Examples:
        >>> import minigrad as mg
        >>> scheduler = mg.optimizer.lr.ExponentialDecay(1.0, gamma=0.5)
        >>> for _ in range(3):
        ...     print(round(scheduler(), 4))
        ...     scheduler.step()
        1.0
        0.5
        0.25
    """

    def get_lr(self) -> float:
        return self.base_lr * self.gamma**self.last_epoch


class NaturalExpDecay(_GammaDecay):
    r"""Let the rate fall by a factor of :math:`e` every :math:`1/\gamma` steps.

    .. math:: \eta_t = \eta_0 e^{-\gamma t}

    Args:
        learning_rate: The first rate :math:`\eta_0`.
        gamma: How fast it falls.
        last_epoch: The count starts one above this, to resume a run.
        verbose: Print the rate at each step.

    Examples:
        >>> import minigrad as mg
        >>> scheduler = mg.optimizer.lr.NaturalExpDecay(1.0, gamma=0.5)
        >>> for _ in range(3):
        ...     print(round(scheduler(), 4))
        ...     scheduler.step()
        1.0
        0.6065
        0.3679
    """

    def get_lr(self) -> float:
        return self.base_lr * math.exp(-self.gamma * self.last_epoch)


class InverseTimeDecay(_GammaDecay):
    r"""Let the rate fall like :math:`1/t`: fast at first, and then ever more slowly.

    .. math:: \eta_t = \frac{\eta_0}{1 + \gamma t}

    Args:
        learning_rate: The first rate :math:`\eta_0`.
        gamma: How fast it falls.
        last_epoch: The count starts one above this, to resume a run.
        verbose: Print the rate at each step.

    Examples:
        >>> import minigrad as mg
        >>> scheduler = mg.optimizer.lr.InverseTimeDecay(1.0, gamma=0.5)
        >>> for _ in range(3):
        ...     print(round(scheduler(), 4))
        ...     scheduler.step()
        1.0
        0.6667
        0.5
    """

    def get_lr(self) -> float:
        return self.base_lr / (1 + self.gamma * self.last_epoch)


class PiecewiseDecay(LRScheduler):
    """Take the rate from a table.

    Args:
        boundaries: The counts at which the next value takes over, in rising order.
        values: The rates: one more than there are boundaries.
        last_epoch: The count starts one above this, to resume a run.
        verbose: Print the rate at each step.

    Examples:
        >>> import minigrad as mg
        >>> scheduler = mg.optimizer.lr.PiecewiseDecay([1, 3], values=[1.0, 0.5, 0.2])
        >>> for _ in range(4):
        ...     print(round(scheduler(), 4))
        ...     scheduler.step()
        1.0
        0.5
        0.5
        0.2
    """

    def __init__(
        self,
        boundaries: Sequence[int],
        values: Sequence[float],
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.boundaries = _rising("boundaries", boundaries)
        self.values = [validation.number("each of values", value) for value in values]
        if len(values) != len(boundaries) + 1:
            raise ValueError(
                f"{len(boundaries)} boundaries need {len(boundaries) + 1} values, not {len(values)}"
            )
        super().__init__(self.values[0], last_epoch, verbose)

    def get_lr(self) -> float:
        return self.values[bisect.bisect(self.boundaries, self.last_epoch)]


class PolynomialDecay(LRScheduler):
    r"""Bring the rate down to a last value, along a line or a power curve.

    .. math:: \eta_t = \eta_n + (\eta_0 - \eta_n) \bigl(1 - \min(t / n, 1)\bigr)^k

    Args:
        learning_rate: The first rate :math:`\eta_0`.
        decay_steps: The number :math:`n` of steps that it takes.
        end_lr: The last rate :math:`\eta_n`.
        power: The exponent :math:`k`; 1 gives a line.
        cycle: Past the end, stretch :math:`n` to its next multiple, so that the rate jumps up and
            falls again. Otherwise it stays at ``end_lr``.
        last_epoch: The count starts one above this, to resume a run.
        verbose: Print the rate at each step.

    Examples:
        >>> import minigrad as mg
        >>> scheduler = mg.optimizer.lr.PolynomialDecay(1.0, decay_steps=2, end_lr=0.2)
        >>> for _ in range(4):
        ...     print(round(scheduler(), 4))
        ...     scheduler.step()
        1.0
        0.6
        0.2
        0.2
    """

    def __init__(
        self,
        learning_rate: float,
        decay_steps: int,
        end_lr: float = 1e-4,
        power: float = 1.0,
        cycle: bool = False,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.decay_steps, self.cycle = validation.count("decay_steps", decay_steps), cycle
        self.end_lr = validation.number("end_lr", end_lr)
        self.power = validation.number("power", power)
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        t, n = self.last_epoch, self.decay_steps
        done = t / (n * max(1, math.ceil(t / n))) if self.cycle else min(t / n, 1)
        return self.end_lr + (self.base_lr - self.end_lr) * math.pow(1 - done, self.power)


class NoamDecay(LRScheduler):
    r"""Rise along a line from 0, then fall like :math:`1/\sqrt{t}`.

    It is the schedule of the first transformer, in
    `Vaswani et al. (2017) <https://arxiv.org/abs/1706.03762>`__.

    .. math:: \eta_t = \frac{c}{\sqrt{d}} \min\bigl(t^{-1/2},\; t\, w^{-3/2}\bigr)

    Args:
        d_model: The model's width :math:`d`.
        warmup_steps: The count :math:`w` at which the rate is highest.
        learning_rate: The factor :math:`c` on the whole curve.
        last_epoch: The count starts one above this, to resume a run.
        verbose: Print the rate at each step.

    Examples:
        >>> import minigrad as mg
        >>> scheduler = mg.optimizer.lr.NoamDecay(d_model=4, warmup_steps=4)
        >>> for _ in range(6):
        ...     print(round(scheduler(), 4))
        ...     scheduler.step()
        0.0
        0.0625
        0.125
        0.1875
        0.25
        0.2236
    """

    def __init__(
        self,
        d_model: int,
        warmup_steps: int,
        learning_rate: float = 1.0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.d_model = validation.count("d_model", d_model)
        self.warmup_steps = validation.count("warmup_steps", warmup_steps)
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        t, w = self.last_epoch, self.warmup_steps
        return self.base_lr / math.sqrt(self.d_model * max(t, w)) * min(t / w, 1)


class CosineAnnealingDecay(LRScheduler):
    r"""Bring the rate down along half a cosine: a good choice when you know how long you train.

    It is from `Loshchilov and Hutter (2017) <https://arxiv.org/abs/1608.03983>`__.

    .. math:: \eta_t = \eta_{\min} + (\eta_0 - \eta_{\min}) \frac{1 + \cos(\pi t / T)}{2}

    Args:
        learning_rate: The first rate :math:`\eta_0`.
        T_max: The count :math:`T` at which the rate is lowest. After it, the rate rises.
        eta_min: The lowest rate.
        last_epoch: The count starts one above this, to resume a run.
        verbose: Print the rate at each step.

    Examples:
        >>> import minigrad as mg
        >>> scheduler = mg.optimizer.lr.CosineAnnealingDecay(1.0, T_max=4)
        >>> for _ in range(5):
        ...     print(round(scheduler(), 4))
        ...     scheduler.step()
        1.0
        0.8536
        0.5
        0.1464
        0.0
    """

    def __init__(
        self,
        learning_rate: float,
        T_max: int,
        eta_min: float = 0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.T_max = validation.count("T_max", T_max)
        self.eta_min = validation.number("eta_min", eta_min)
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        height = (1 + math.cos(math.pi * self.last_epoch / self.T_max)) / 2
        return self.eta_min + (self.base_lr - self.eta_min) * height


class LambdaDecay(LRScheduler):
    r"""Multiply the first rate by any function of the count.

    .. math:: \eta_t = \eta_0 f(t)

    Args:
        learning_rate: The first rate :math:`\eta_0`.
        lr_lambda: The function :math:`f`. It is not saved with the state.
        last_epoch: The count starts one above this, to resume a run.
        verbose: Print the rate at each step.

    Examples:
        >>> import minigrad as mg
        >>> scheduler = mg.optimizer.lr.LambdaDecay(1.0, lambda t: 1 / (1 + t * t))
        >>> for _ in range(3):
        ...     print(round(scheduler(), 4))
        ...     scheduler.step()
        1.0
        0.5
        0.2
    """

    def __init__(
        self,
        learning_rate: float,
        lr_lambda: Callable[[int], float],
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        if not callable(lr_lambda):
            raise TypeError(f"lr_lambda must be a function of the count, not {lr_lambda!r}")
        self.lr_lambda = lr_lambda
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.lr_lambda(self.last_epoch)


_hints.attach(__name__)

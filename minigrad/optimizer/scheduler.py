"""The base of all schedulers, and the two whose rate is more than a formula of the count."""

import copy
import math
from typing import Any, ClassVar

from minigrad import _hints
from minigrad._base import validation
from minigrad._base.caller import warn
from minigrad.autograd.observer import graph_break


class LRScheduler(_hints.Hinted, names="LRScheduler"):
    r"""The base of all schedulers, also named ``LearningRateDecay``. A new one writes ``get_lr``.

    Give a scheduler to an optimizer as its ``learning_rate``, and call the scheduler's ``step()``
    yourself, after each batch or each epoch. ``scheduler()`` is the rate now. A subclass sets its
    own attributes before it calls ``super().__init__``, and names those that change in
    ``state_keys``. See :chapter:`8`.

    Args:
        learning_rate: The first rate :math:`\eta_0`.
        last_epoch: The count :math:`t` starts one above this.
        verbose: Print the rate at each step.

    Attributes:
        base_lr (float): The first rate.
        last_epoch (int): The count :math:`t`: 0 at first, and one more after each ``step()``.
        last_lr (float): The rate now.

    Examples:
        >>> import minigrad as mg
        >>> class Harmonic(mg.optimizer.lr.LRScheduler):
        ...     def get_lr(self):
        ...         return self.base_lr / (1 + self.last_epoch)
        >>> scheduler = Harmonic(1.0)
        >>> w = mg.to_tensor(1.0, stop_gradient=False)
        >>> optimizer = mg.optimizer.SGD(scheduler, parameters=[w])
        >>> scheduler.step()
        >>> optimizer.get_lr()
        0.5
    """

    # The attributes that change, and the types that they may have.
    _state: ClassVar[dict[str, Any]] = {"last_epoch": int, "last_lr": float | int}

    def __init__(
        self, learning_rate: float = 0.1, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        if hasattr(learning_rate, "minimize"):
            raise TypeError(
                "a scheduler takes a number, not the optimizer. Build the scheduler first, and "
                "give it to the optimizer as its learning_rate."
            )
        self.base_lr = self.last_lr = validation.number("learning_rate", learning_rate)
        self.verbose = verbose
        self._move_to(validation.count("last_epoch", last_epoch, low=-1) + 1)

    def __call__(self) -> float:
        graph_break("reading a scheduler's rate")
        return self.last_lr

    def get_lr(self) -> float:
        """Compute the rate for the count ``self.last_epoch``."""
        raise NotImplementedError(f"{type(self).__name__} needs a method get_lr(self)")

    def step(self, epoch: int | None = None) -> None:
        """Add one to the count, and compute the new rate.

        Args:
            epoch: A count to jump to instead.
        """
        graph_break("scheduler.step()")
        self._move_to(
            self.last_epoch + 1 if epoch is None else validation.count("epoch", epoch, low=0)
        )

    def _move_to(self, t: int) -> None:
        self.last_epoch = t
        self.last_lr = validation.number(f"the rate of {type(self).__name__}", self.get_lr())
        if self.verbose:
            print(f"{type(self).__name__}, step {t}: the learning rate is {self.last_lr:g}")

    def state_keys(self) -> None:
        """Set ``self.keys`` to the names of the attributes that ``state_dict()`` saves.

        Override it if ``get_lr`` changes attributes of your own. The count and the rate are saved
        whatever it says.

        Examples:
            >>> import minigrad as mg
            >>> class Halving(mg.optimizer.lr.LRScheduler):
            ...     rate = 2.0
            ...     def get_lr(self):
            ...         self.rate /= 2
            ...         return self.rate
            ...     def state_keys(self):
            ...         self.keys = ['rate']
            >>> Halving().state_dict()
            {'last_epoch': 0, 'last_lr': 1.0, 'rate': 1.0}
        """
        self.keys = list(self._state)

    def _own_keys(self) -> list[str]:
        """Name the attributes that a subclass wants saved, besides ours."""
        if type(self).state_keys is LRScheduler.state_keys:  # it may have a `keys` of its own
            return []
        returned = self.state_keys()  # type: ignore[func-returns-value]
        return [name for name in returned or self.keys if name not in self._state]

    def state_dict(self) -> dict[str, Any]:
        """Copy what has changed since the scheduler was built. An optimizer's state includes it."""
        names = [*self._state, *[name for name in self._own_keys() if hasattr(self, name)]]
        return copy.deepcopy({name: getattr(self, name) for name in names})

    def set_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Go on from a saved state. One that does not fit changes nothing.

        Args:
            state_dict: What ``state_dict()`` gave, on a scheduler built alike.
        """
        graph_break("scheduler.set_state_dict()")
        self._check_saved(state_dict)
        own = self._own_keys()
        if missing := [name for name in own if name not in state_dict and hasattr(self, name)]:
            warn(f"the saved state lacks {missing}, which state_keys names, so those do not resume")
        for name in [*self._state, *own]:
            if name in state_dict:
                setattr(self, name, copy.deepcopy(state_dict[name]))

    def _check_saved(self, saved: Any) -> None:
        names, own = self.state_dict().keys(), set(self._own_keys())
        if not (
            isinstance(saved, dict)
            and saved.keys() - own == names - own
            and all(isinstance(saved[name], kind) for name, kind in self._state.items())
            and saved["last_epoch"] >= 0
            and 0 <= saved["last_lr"] < math.inf
        ):
            raise ValueError(
                f"the state of {type(self).__name__} has the values {list(names)}, but this is "
                f"{saved!r:.200}. Build the scheduler as the saved one was built."
            )


class LinearWarmup(LRScheduler):
    r"""Raise the rate along a line at first, then hand over to a number or another scheduler.

    Small first steps keep Adam safe while its averages rest on few gradients.

    .. math:: \eta_t = \eta_a + (\eta_b - \eta_a) \frac{t}{w} \qquad (t < w)

    Args:
        learning_rate: The rate afterwards. A scheduler is stepped for you, and its count is
            :math:`t - w`.
        warmup_steps: The length :math:`w` of the line.
        start_lr: The rate :math:`\eta_a` at its start.
        end_lr: The rate :math:`\eta_b` that it heads for.
        last_epoch: The count starts one above this, to resume a run.
        verbose: Print the rate at each step.

    Examples:
        >>> import minigrad as mg
        >>> scheduler = mg.optimizer.lr.LinearWarmup(1.0, 2, start_lr=0.0, end_lr=1.0)
        >>> for _ in range(4):
        ...     print(round(scheduler(), 4))
        ...     scheduler.step()
        0.0
        0.5
        1.0
        1.0
    """

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        warmup_steps: int,
        start_lr: float,
        end_lr: float,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        if isinstance(learning_rate, ReduceOnPlateau):
            raise TypeError("LinearWarmup has no metric to give to ReduceOnPlateau; use one alone")
        self.inner = learning_rate if isinstance(learning_rate, LRScheduler) else None
        self.warmup_steps = validation.count("warmup_steps", warmup_steps, low=0)
        self.start_lr = validation.number("start_lr", start_lr)
        self.end_lr = validation.number("end_lr", end_lr)
        base = end_lr if isinstance(learning_rate, LRScheduler) else learning_rate
        super().__init__(base, last_epoch, verbose)

    def get_lr(self) -> float:
        t = self.last_epoch
        if t < self.warmup_steps:
            return self.start_lr + (self.end_lr - self.start_lr) * t / self.warmup_steps
        if self.inner is None:
            return self.base_lr
        self.inner.step(t - self.warmup_steps)
        return self.inner()

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | ({"inner": self.inner.state_dict()} if self.inner else {})

    def set_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._check_saved(state_dict)
        if self.inner:
            self.inner.set_state_dict(state_dict["inner"])
        super().set_state_dict(state_dict)


class ReduceOnPlateau(LRScheduler):
    """Cut the rate when a metric has stopped improving. Call ``step(metric)`` after each epoch.

    The metric is a number or a tensor of one element. NaN and infinity are never an improvement.

    Args:
        learning_rate: The first rate.
        mode: 'min' if lower is better, as for a loss, or 'max'.
        factor: What a cut multiplies the rate by, below 1.
        patience: How many bad epochs in a row are put up with. The next one brings a cut.
        threshold: By how much an epoch must beat the best one, so that noise does not count as
            progress.
        threshold_mode: 'rel' if that is a share of the best value's size, or 'abs' if it is a plain
            difference.
        cooldown: How many epochs after a cut are not judged.
        min_lr: No cut goes below this.
        epsilon: A cut smaller than this is not made.
        verbose: Print the rate at each step.

    Examples:
        >>> import minigrad as mg
        >>> scheduler = mg.optimizer.lr.ReduceOnPlateau(1.0, factor=0.5, patience=1)
        >>> for loss in [3.0, 2.0, 2.0, 2.0]:
        ...     scheduler.step(loss)
        ...     print(scheduler())
        1.0
        1.0
        1.0
        0.5
    """

    _state: ClassVar[dict[str, Any]] = LRScheduler._state | {
        "best": float | None,
        "num_bad_epochs": int,
        "cooldown_counter": int,
    }

    def __init__(
        self,
        learning_rate: float,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: float = 0,
        epsilon: float = 1e-8,
        verbose: bool = False,
    ) -> None:
        self.mode = validation.choice("mode", mode, "min", "max")
        self.threshold_mode = validation.choice("threshold_mode", threshold_mode, "rel", "abs")
        self.factor = validation.number("factor", factor, below=1)
        self.patience = validation.count("patience", patience, low=0)
        self.threshold = validation.number("threshold", threshold)
        self.cooldown = validation.count("cooldown", cooldown, low=0)
        self.min_lr = validation.number("min_lr", min_lr)
        self.epsilon = validation.number("epsilon", epsilon)
        self.best: float | None = None
        self.num_bad_epochs = self.cooldown_counter = 0
        super().__init__(learning_rate, verbose=verbose)

    def get_lr(self) -> float:
        return self.last_lr

    def step(self, metrics: Any, epoch: int | None = None) -> None:  # type: ignore[override]
        value = float(metrics.item() if hasattr(metrics, "item") else metrics)
        if self.cooldown_counter > 0:
            self.cooldown_counter -= 1
        elif self._beats_best(value):
            self.best, self.num_bad_epochs = value, 0
        else:
            self.num_bad_epochs += 1
        if self.num_bad_epochs > self.patience:
            self.num_bad_epochs, self.cooldown_counter = 0, self.cooldown
            lower = max(self.last_lr * self.factor, self.min_lr)
            if self.last_lr - lower > self.epsilon:
                self.last_lr = lower
        super().step(epoch)

    def _beats_best(self, value: float) -> bool:
        if self.best is None or not math.isfinite(value):
            return math.isfinite(value)
        margin = self.threshold * (abs(self.best) if self.threshold_mode == "rel" else 1)
        return value < self.best - margin if self.mode == "min" else value > self.best + margin

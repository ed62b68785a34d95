"""The optimizers whose decay and rule are one kernel, over many parameters at once."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from minigrad.optimizer.base import Optimizer
from minigrad.optimizer.groups import Settings, Slot
from minigrad.optimizer.plan import Batch, Decay, FlatBatch, Grads, Plan
from minigrad.tensor import Tensor
from minigrad_kernels import optimizers

Call: TypeAlias = tuple[optimizers.Rule, tuple[float, ...]]  # a formula, and its settings


class BuiltinOptimizer(Optimizer):
    """An optimizer whose rule is one of the kernels' formulas."""

    def _first_state(self, settings: Settings) -> dict[str, float]:
        """Name the rule's arrays of state, in the formula's order, with their first values."""
        return {}

    def _rule(self, settings: Settings, lr: float, t: int) -> Call:
        """Choose the formula and its settings for a parameter's update number t."""
        raise NotImplementedError

    def _decay_and_update(self, batch: Batch, grads: Grads, lr: float) -> None:
        if not isinstance(batch, FlatBatch):  # a subclass has written its own update
            return super()._decay_and_update(batch, grads, lr)
        first = batch.slots[0]
        t = first.state["step"] + 1
        rule, settings = self._rule(first.settings, lr, t)
        optimizers.update(rule, batch.begin(grads), settings, batch.decay.at(lr))
        batch.finish(t)
        self._has_written = True

    def _plan_batches(self, slots: list[Slot]) -> Sequence[Batch]:
        if self._has_own_update():
            return super()._plan_batches(slots)
        return self._kept_plan.batches(slots, self._make_batches)

    @functools.cached_property
    def _kept_plan(self) -> Plan:
        return Plan()

    def _make_batches(self, slots: list[Slot]) -> list[FlatBatch]:
        """Put together the parameters that one kernel call can update."""
        alike: dict[tuple[Any, ...], list[Slot]] = {}
        for slot in slots:
            rule = tuple(slot.settings[name] for name in self._rule_settings or ())
            where = slot.param.place, slot.param.dtype
            key = self._multiplier(slot), self._decay(slot), rule, slot.state.get("step"), where
            alike.setdefault(key, []).append(slot)
        return [
            FlatBatch(members, multiplier, decay, self._first_state(members[0].settings))
            for (multiplier, decay, *_), members in alike.items()
        ]

    def update(self, param: Tensor, grad: Tensor, state: dict[str, Any], lr: float) -> None:
        """Apply the rule to one parameter, for a subclass that calls ``super().update``."""
        slot = dataclasses.replace(next(s for s in self._slots if s.param is param), state=state)
        batch = FlatBatch([slot], 1.0, Decay(), self._first_state(slot.settings))
        flat = param._like_self(grad, "the gradient")._data.ravel()
        self._decay_and_update(batch, {slot.index: flat}, lr)

    def _has_own_update(self) -> bool:
        return type(self).update is not BuiltinOptimizer.update

    def _check_saved(self, saved: Any) -> None:
        super()._check_saved(saved)
        for slot, state in zip(self._slots, saved["state"], strict=True):
            names = list(self._first_state(slot.settings))
            if not state or (self._has_own_update() and "step" not in state):
                continue
            shapes = [
                list(state[name].shape)
                for name in names
                if isinstance(state.get(name), (Tensor, np.ndarray))
            ]
            if (
                type(state.get("step")) is not int
                or state["step"] < 0
                or shapes != [slot.param.shape] * len(names)
                or (len(state) != len(names) + 1 and not self._has_own_update())
            ):
                raise ValueError(
                    f"the state of parameter {slot.index} must hold a count 'step', and tensors "
                    f"{names} of shape {slot.param.shape}, but it holds {list(state)}. "
                    "Build the optimizer with the settings of the saved one."
                )

    def _restore(self, states: list[dict[str, Any]]) -> None:
        for slot, state in zip(self._slots, states, strict=True):
            for name in self._first_state(slot.settings):
                if isinstance(state.get(name), np.ndarray):  # as load(return_numpy=True) gives
                    state[name] = Tensor(state[name], slot.param.dtype, slot.param.place)
        super()._restore(states)
        self._kept_plan = Plan()

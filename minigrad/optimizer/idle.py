"""Notice an optimizer that steps with nothing to learn from. It would train nothing, in silence."""

import weakref
from typing import Any

from minigrad._base.caller import warn
from minigrad.autograd import grads, versions
from minigrad.tensor import Tensor

PATIENCE = 100  # idle steps in a row, while the gradients go to other optimizers

_watches: "weakref.WeakSet[IdleWatch]" = weakref.WeakSet()


class IdleWatch:
    """Warns once. Optimizers that take turns, and one for frozen layers, are no slip."""

    def __init__(self, parameters: list[Tensor]) -> None:
        self._parameters, self._idle_steps, self._has_warned = parameters, 0, False
        self._last_walk, self._time = grads.last_walk, versions.latest
        self._first_grad: weakref.ref[Tensor] | None = None
        _watches.add(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return IdleWatch, (self._parameters,)

    def check(self, owner: str) -> None:
        """Look at the gradients, just before a step."""
        walked = grads.last_walk is not self._last_walk
        idle = not any(map(grads.has_news, self._parameters)) or (walked and self._unchanged())
        self._idle_steps = self._idle_steps + 1 if idle else 0
        self._last_walk, self._time = grads.last_walk, versions.latest
        if not idle or self._has_warned or all(p.stop_gradient for p in self._parameters):
            return
        if self._idle_steps >= ((PATIENCE if self._others_turn() else 1) if walked else 2):
            self._has_warned = True
            warn(
                f"none of the parameters of this {owner} has had a new gradient, so the step "
                "learns nothing. Call backward() before step() and clear_grad() after it. If you "
                "built the model again, build the optimizer again."
            )

    def _unchanged(self) -> bool:
        """Tell whether the gradients are those of the last step."""
        found = (p._grad for p in self._parameters if p._grad is not None)
        first, before = next(found), self._first_grad
        self._first_grad = weakref.ref(first)
        if before is None or before() is not first:
            return False
        return all(versions.last_write(g._data) <= self._time for g in (first, *found))

    def _others_turn(self) -> bool:
        served = [w for w in _watches if not grads.last_walk.isdisjoint(map(id, w._parameters))]
        return bool(served) and self not in served

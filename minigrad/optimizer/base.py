"""What every optimizer does round its rule: clip, decay, schedule, and remember."""

import copy
from collections.abc import Iterator, Sequence, ValuesView
from typing import Any

from minigrad import _hints
from minigrad._base import validation
from minigrad._base.caller import warn
from minigrad._base.variable import wrap
from minigrad.autograd import grads as stored
from minigrad.autograd import versions
from minigrad.autograd.mode import no_grad
from minigrad.autograd.observer import graph_break
from minigrad.autograd.reverse import was_loss
from minigrad.nn.clip import GradientClip
from minigrad.optimizer.groups import Parameters, Settings, Slot, WeightDecay, read_groups
from minigrad.optimizer.idle import IdleWatch
from minigrad.optimizer.plan import Batch, Decay, Grads, penalty
from minigrad.optimizer.scheduler import LRScheduler
from minigrad.tensor import Tensor
from minigrad_kernels import formulas
from minigrad_kernels.arrays import Array


class Optimizer(_hints.Hinted, names="Optimizer"):
    r"""The base of all optimizers. A new one writes ``update``, as :chapter:`7` shows.

    A step clips the gradients, adds the decay term, and then updates. It skips a parameter that
    is frozen or has no gradient, and it never changes ``.grad``.

    A group is a dict with its tensors under ``'params'``. Its ``'learning_rate'`` multiplies the
    optimizer's, as a parameter's own ``learning_rate`` does. It may also replace
    ``'weight_decay'``, ``'grad_clip'`` and the settings of a built-in rule, such as ``'beta1'``.

    Args:
        learning_rate: The rate :math:`\eta`, or a scheduler that gives it.
        parameters (required): The tensors to train, or a list of groups. A tensor listed twice
            is updated once.
        weight_decay: A regularizer, or a number for L2 decay. A parameter's own regularizer
            replaces it.
        grad_clip: A limit on the gradients.
        name: A label, with no effect on training.

    Examples:
        >>> import minigrad as mg
        >>> class SignMomentum(mg.optimizer.Optimizer):
        ...     def update(self, param, grad, state, lr):
        ...         state['v'] = 0.9 * state.get('v', 0) + grad
        ...         param -= lr * state['v'].sign()
        >>> w = mg.to_tensor(3.0, stop_gradient=False)
        >>> b = mg.to_tensor(3.0, stop_gradient=False)
        >>> groups = [{'params': [w]}, {'params': [b], 'learning_rate': 0.5}]
        >>> SignMomentum(1.0, parameters=groups).minimize(w * b)
        >>> w.item(), b.item()
        (2.0, 2.5)
    """

    _rule_settings: Settings | None = None  # a built-in rule's own, which a group may replace
    _has_stepped = _has_written = False
    _idle_watch: IdleWatch | None = None

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        parameters: Parameters | None = None,
        weight_decay: WeightDecay | None = None,
        grad_clip: GradientClip | None = None,
        name: str | None = None,
    ) -> None:
        owner = type(self).__name__
        if isinstance(learning_rate, (list, tuple, Iterator, ValuesView)):
            raise TypeError(
                "the learning rate comes first, not the parameters. "
                f"Write {owner}(learning_rate=0.001, parameters=net.parameters())."
            )
        if parameters is None:
            raise TypeError(
                f"{owner} needs a list of parameters, given by name. "
                f"Write {owner}(learning_rate=0.001, parameters=net.parameters())."
            )
        if not isinstance(learning_rate, LRScheduler):
            learning_rate = validation.number("learning_rate", learning_rate)
        self.name, self._rate, self._rate_was_set = name, learning_rate, False
        shared = {"learning_rate": 1.0, "weight_decay": weight_decay, "grad_clip": grad_clip}
        self._groups = read_groups(parameters, shared | (self._rule_settings or {}), owner)
        self._slots = [slot for group in self._groups for slot in group]
        self._parameters = [slot.param for slot in self._slots]
        self._idle_watch = IdleWatch(self._parameters)

    # One step

    def update(self, param: Tensor, grad: Tensor, state: dict[str, Any], lr: float) -> None:
        """Change one parameter in place, as in ``param -= lr * grad``. It runs under ``no_grad``.

        Args:
            param: The parameter.
            grad: A copy of its gradient, clipped and with the decay term added.
            state: This parameter's memory, empty at first. The tensors and plain values that you
                put in it are there at the next step, and in ``state_dict()``.
            lr: This parameter's learning rate now.
        """
        raise NotImplementedError(
            f"{type(self).__name__} needs a method update(self, param, grad, state, lr)"
        )

    def step(self) -> None:
        """Update every parameter from its gradient."""
        graph_break("optimizer.step()")
        if self._idle_watch:
            self._idle_watch.check(type(self).__name__)
        self._apply([None if p._grad is None else p._grad._data for p in self._parameters])

    def _apply(self, gradients: Sequence[Array | None]) -> None:
        """Take one step, given an array or None for each of ``_parameters``."""
        grads = {
            slot.index: g.ravel()
            for slot, g in zip(self._slots, gradients, strict=True)
            if g is not None and slot.param._edge  # it has a gradient, and is not frozen
        }
        for group in self._groups:
            _clip_group(group, grads)
        lr = self.get_lr()
        for batch in self._plan_batches([self._slots[i] for i in grads]):
            self._decay_and_update(batch, grads, lr * batch.multiplier)
        if grads and not self._has_stepped:
            self._check_first_step()

    def _plan_batches(self, slots: list[Slot]) -> Sequence[Batch]:
        """Say which parameters are updated together. ``update`` takes them one at a time."""
        return [Batch([slot], self._multiplier(slot), self._decay(slot)) for slot in slots]

    def _decay_and_update(self, batch: Batch, grads: Grads, lr: float) -> None:
        (slot,), decay = batch.slots, batch.decay
        param, g = slot.param, grads[slot.index]
        if decay.l1 or decay.l2:
            _, g = formulas.decay(param._data.ravel(), g, *decay.at(lr))
        with no_grad():
            if decay.decoupled:
                param *= 1 - lr * decay.decoupled
            slot.state = _like_param(param, slot.state)
            grad = wrap(g.reshape(param._data.shape).copy())
            before = versions.latest
            returned = self.update(param, grad, slot.state, lr)  # type: ignore[func-returns-value]
        if returned is not None and returned is not param:
            raise TypeError("update() returns nothing: it writes in place, with param -= ...")
        self._has_written |= versions.last_write(param._data) > before

    def _check_first_step(self) -> None:
        self._has_stepped = True
        if not self._has_written:
            warn(
                f"{type(self).__name__}.update changed no parameter in its first step. "
                "`param = param - ...` only rebinds a name: write `param -= ...`."
            )

    def _multiplier(self, slot: Slot) -> float:
        own = validation.number(
            "a parameter's learning_rate", getattr(slot.param, "learning_rate", 1)
        )
        return own * float(slot.settings["learning_rate"])

    def _decay(self, slot: Slot) -> Decay:
        own = getattr(slot.param, "regularizer", None)
        return penalty(slot.settings["weight_decay"] if own is None else own)

    def minimize(self, loss: Tensor) -> None:
        """Run ``backward``, unless this loss has had it, and take a step. Nothing is cleared.

        Args:
            loss: What to make smaller.
        """
        if not isinstance(loss, Tensor):
            raise TypeError(f"the loss must be a Tensor, not {type(loss).__name__}")
        if not was_loss(loss):
            loss.backward()
        self.step()

    def clear_grad(self, set_to_zero: bool = True) -> None:
        """Forget the parameters' gradients. ``clear_gradients`` is another name for this method.

        Args:
            set_to_zero: Fill them with zeros, so that momentum and decay go on moving a parameter
                that the next batch does not use. False sets them to None, which is faster, and such
                a parameter is skipped.
        """
        stored.clear(self._parameters, set_to_zero)

    clear_gradients = clear_grad

    # The learning rate

    def get_lr(self) -> float:
        """Give the learning rate now, before any group's or parameter's multiplier."""
        graph_break("optimizer.get_lr()")
        return self._rate() if isinstance(self._rate, LRScheduler) else self._rate

    def set_lr(self, value: float) -> None:
        """Change the learning rate by hand.

        Args:
            value: The new rate.

        Raises:
            RuntimeError: A scheduler is in charge of the rate.
        """
        graph_break("optimizer.set_lr()")
        if isinstance(self._rate, LRScheduler):
            raise RuntimeError(
                f"the learning rate comes from the {type(self._rate).__name__}. Call its step(), "
                "or build the optimizer with a number as its learning_rate."
            )
        self._rate, self._rate_was_set = validation.number("the learning rate", value), True

    # Stopping and resuming

    def state_dict(self) -> dict[str, Any]:
        """Copy all that has changed since the optimizer was built.

        That is each parameter's state, the scheduler's, and a rate given to ``set_lr``.
        Parameters are known by their position, so their names may differ when it is loaded.
        """
        graph_break("optimizer.state_dict()")
        saved = {
            "optimizer": type(self).__name__,
            "shapes": [list(param.shape) for param in self._parameters],
            "state": [copy.deepcopy(slot.state) for slot in self._slots],
        }
        if isinstance(self._rate, LRScheduler):
            return saved | {"LR_Scheduler": self._rate.state_dict()}
        return saved | {"learning_rate": self._rate} if self._rate_was_set else saved

    def set_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Go on from a saved state, which is copied to each parameter's device and dtype.

        Args:
            state_dict: What ``state_dict()`` gave, on an optimizer of this kind with the same
                parameters in the same order.

        Raises:
            ValueError: The state does not fit. Nothing has been changed.
        """
        graph_break("optimizer.set_state_dict()")
        self._check_saved(state_dict)
        saved = zip(self._parameters, state_dict["state"], strict=True)
        states = [_like_param(param, copy.deepcopy(state)) for param, state in saved]
        if isinstance(self._rate, LRScheduler):
            self._rate.set_state_dict(state_dict["LR_Scheduler"])
        elif "learning_rate" in state_dict:
            self.set_lr(state_dict["learning_rate"])
        self._restore(states)

    def _restore(self, states: list[dict[str, Any]]) -> None:
        for slot, state in zip(self._slots, states, strict=True):
            slot.state = state

    def _check_saved(self, saved: Any) -> None:
        owner = type(self).__name__
        match saved:
            case {"optimizer": str(kind), "shapes": [*shapes], "state": [*states]} if all(
                isinstance(state, dict) for state in states
            ):
                if (kind, len(shapes), len(states)) != (owner, *[len(self._slots)] * 2):
                    raise ValueError(
                        f"the state is of {kind} with {len(states)} parameters, but this is "
                        f"{owner} with {len(self._slots)}. Build it as the saved one was built."
                    )
            case _:
                raise ValueError("this is no optimizer's state; pass what state_dict() returned")
        for slot, shape in zip(self._slots, shapes, strict=True):
            if slot.param.shape != shape:
                raise ValueError(
                    f"parameter {slot.index} has shape {slot.param.shape}, but the state is for "
                    f"shape {shape}. Give the same parameters in the same order."
                )
        if ("LR_Scheduler" in saved) != isinstance(self._rate, LRScheduler):
            raise ValueError(
                "only one of the saved optimizer and this one has a scheduler. Build it as the "
                "saved one was built; or, to change the schedule, delete state['LR_Scheduler'] "
                "or set it to the new scheduler's state_dict()."
            )


def _clip_group(group: list[Slot], grads: Grads) -> None:
    """Put clipped gradients in place of a group's own, if it has a limit."""
    if group and (clip := group[0].settings["grad_clip"]):
        chosen = [
            s.index for s in group if s.index in grads and getattr(s.param, "need_clip", True)
        ]
        if chosen:
            grads.update(zip(chosen, clip._clip([grads[i] for i in chosen]), strict=True))


def _like_param(param: Tensor, value: Any) -> Any:
    """Bring the tensors in some state to the parameter's device and, if floats, to its dtype."""
    if type(value) is dict:
        return {key: _like_param(param, item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_like_param(param, item) for item in value)
    if isinstance(value, Tensor):
        return value.to(param.place, param.dtype if value.dtype.kind == "f" else None)
    return value

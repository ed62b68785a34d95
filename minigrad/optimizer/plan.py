"""Which parameters are updated together, so that a step is as few kernel calls as can be.

Parameters with the same settings form a batch, which is one call. Within a batch, parameters
that lie end to end in memory, as an LSTM's do, are one buffer, which is one launch on a GPU.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from minigrad._base import validation
from minigrad._base.variable import wrap
from minigrad.autograd import versions
from minigrad.optimizer.groups import Slot
from minigrad.regularizer import L1Decay
from minigrad_kernels.arrays import (
    Array,
    cut_like,
    device_of,
    end_to_end,
    join,
    storage_of,
    to_device,
)

Grads: TypeAlias = dict[int, Array]  # flat, by the position of each parameter that has one


class Decay(NamedTuple):
    """How strongly a parameter is pulled towards zero, in each of the three ways."""

    l1: float = 0.0
    l2: float = 0.0
    decoupled: float = 0.0

    def at(self, lr: float) -> tuple[float, float, float]:
        """Give the settings of ``formulas.decay``."""
        return self.l1, self.l2, 1 - lr * self.decoupled


def penalty(regularizer: Any) -> Decay:
    """Read a regularizer, a number or None."""
    coeff = validation.number("a regularizer", getattr(regularizer, "coeff", regularizer or 0))
    return Decay(l1=coeff) if isinstance(regularizer, L1Decay) else Decay(l2=coeff)


@dataclass
class Batch:
    """Parameters that have the same rate and the same decay."""

    slots: list[Slot]
    multiplier: float  # of the optimizer's learning rate
    decay: Decay


class FlatBatch(Batch):
    """A batch, with the flat views of its parameters and of their state that a kernel takes."""

    def __init__(
        self, slots: list[Slot], multiplier: float, decay: Decay, first_state: dict[str, float]
    ) -> None:
        super().__init__(slots, multiplier, decay)
        self._arrays = [slot.param._data for slot in slots]  # held, so that their ids stay theirs
        self._storages = list({id(s): s for s in map(storage_of, self._arrays)}.values())
        self._strided: list[tuple[Array, Array]] = []  # arrays with no flat view, and stand-ins
        self._runs: list[list[int]] = []  # the positions of the parameters in each buffer
        self._flats: list[Array] = []
        self._state: dict[str, list[Array]] = {name: [] for name in first_state}
        for slot in slots:
            slot.state.setdefault("step", 0)
        for positions in end_to_end(self._arrays):
            run, arrays = [slots[i] for i in positions], [self._arrays[i] for i in positions]
            flat = _as_one([array.ravel() for array in arrays])
            if not arrays[0].flags.c_contiguous:
                self._strided.append((arrays[0], flat))
            self._runs.append([slot.index for slot in run])
            self._flats.append(flat)
            for name, value in first_state.items():
                self._state[name].append(_flat_state(run, name, value))

    def begin(self, grads: Grads) -> list[tuple[Array, ...]]:
        """Give (p, g, *state) for each buffer. The parameters count as overwritten from now on."""
        versions.note_write(*self._storages)
        for array, flat in self._strided:
            flat[...] = array.ravel()
        gs = [grads[r[0]] if len(r) == 1 else _as_one([grads[i] for i in r]) for r in self._runs]
        return list(zip(self._flats, gs, *self._state.values(), strict=True))

    def finish(self, step: int) -> None:
        """Copy the stand-ins back, and note which update this was."""
        for array, flat in self._strided:
            array[...] = flat.reshape(array.shape)
        for slot in self.slots:
            slot.state["step"] = step


class Plan:
    """Remembers the batches, since to make them costs more than a small step does."""

    def __init__(self) -> None:
        self._facts: object = None  # from which the batches were made
        self._batches: Sequence[Batch] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        """Start afresh in a copy or a pickle, where the views would become arrays."""
        return Plan, ()

    def batches(
        self, slots: list[Slot], make: Callable[[list[Slot]], Sequence[Batch]]
    ) -> Sequence[Batch]:
        """Give the batches for these parameters. Make new ones only if something has changed."""
        params = [slot.param for slot in slots]
        facts = (
            slots,
            [id(p._data) for p in params],
            [getattr(p, "learning_rate", 1) for p in params],
            [getattr(p, "regularizer", None) for p in params],
        )
        if facts != self._facts:
            self._batches, self._facts = make(slots), facts
        return self._batches


def _as_one(arrays: list[Array]) -> Array:
    """View flat arrays as one. Only if they lie apart, as assigned gradients do, copy them."""
    flat = arrays[0] if len(arrays) == 1 else join(arrays)
    return np.concatenate(arrays) if flat is None else flat


def _flat_state(run: list[Slot], name: str, first_value: float) -> Array:
    """Lay one kind of state out as the parameters lie. Each slot keeps a view of its part."""
    arrays, parts = [slot.param._data for slot in run], []
    for slot, p in zip(run, arrays, strict=True):
        part = slot.state[name]._data if name in slot.state else np.full_like(p, first_value)
        parts.append(to_device(part, device_of(p)).astype(p.dtype, copy=False).ravel())
    flat = _as_one(parts)
    for slot, part in zip(run, cut_like(flat, arrays), strict=True):
        slot.state[name] = wrap(part)
    return flat

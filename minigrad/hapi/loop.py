"""One pass over the data, and the callbacks that are told of it."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np

from minigrad.callbacks import Callback, EarlyStopping, LRScheduler, ModelCheckpoint, ProgBarLogger
from minigrad.callbacks.base import Logs
from minigrad.hapi.batches import leaves, samples_in, to_list

if TYPE_CHECKING:
    from minigrad.hapi.model import Model

Callbacks: TypeAlias = Callback | Sequence[Callback] | None


class Run:
    """One call of ``fit``, ``evaluate`` or ``predict``. Its ``with`` block tidies up after it."""

    def __init__(self, model: Model, callbacks: Callbacks, logger: ProgBarLogger) -> None:
        self._model, self.callbacks = model, to_list(callbacks)
        for each in self.callbacks:
            if not isinstance(each, Callback):
                raise TypeError(f"a callback is an object of a callbacks.Callback, not {each!r}")
        if not self.find(ProgBarLogger):
            self.callbacks.insert(0, logger)
        self.params: dict[str, Any] = dict.fromkeys(("batch_size", "epochs", "steps"))
        self.params |= {"verbose": logger.verbose, "metrics": model._log_names()}

    def find(self, kind: type[Callback]) -> list[Any]:
        """Pick the callbacks of one class."""
        return [each for each in self.callbacks if isinstance(each, kind)]

    def add_for_training(self, save_freq: int, save_dir: str | os.PathLike[str] | None) -> None:
        """Add the callbacks that ``fit`` needs and was not given."""
        if not self.find(LRScheduler):
            self.callbacks.append(LRScheduler())
        taken = {Path(each.save_dir) for each in self.find(ModelCheckpoint) if each.save_dir}
        if not save_dir or Path(save_dir) not in taken:
            self.callbacks.append(ModelCheckpoint(save_freq, save_dir))
        for each in self.find(EarlyStopping):
            each.save_dir = save_dir

    def __enter__(self) -> Self:
        self.call("set_model", self._model)
        self.call("set_params", self.params)
        return self

    def __exit__(self, *error: object) -> None:
        for each in self.find(ProgBarLogger):
            each._close()

    def call(self, hook: str, *args: Any) -> None:
        """Call one hook of every callback."""
        for each in self.callbacks:
            getattr(each, hook)(*args)

    def go_through(
        self,
        mode: str,
        batches: Iterable[Any],
        limit: int | None,
        work: Callable[[int, list[Any]], Logs],
    ) -> Logs:
        """Call ``work(step, fields)`` on each batch. Give the last logs, with the mean losses."""
        logs: Logs = {}
        sums, samples = np.zeros(()), 0
        for step, batch in enumerate(itertools.islice(batches, limit)):
            fields = leaves(batch)
            size = samples_in(fields)
            self.call(f"on_{mode}_batch_begin", step, logs)
            logs = work(step, fields) | {"step": step, "batch_size": size}
            sums, samples = sums + size * np.array(logs.get("loss", 0)), samples + size
            self.call(f"on_{mode}_batch_end", step, logs)
        if not samples:
            raise ValueError(
                "the data gave no batch. Check that it is not empty, not smaller than one batch "
                "with drop_last=True, and not a generator that is used up."
            )
        return logs | {"loss": (sums / samples).tolist()} if "loss" in logs else dict(logs)

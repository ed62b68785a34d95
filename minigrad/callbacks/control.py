"""The callbacks that act on a run: they save it, schedule its rate and stop it."""

import math
import os
from pathlib import Path

from minigrad import distributed
from minigrad._base import validation
from minigrad._base.caller import warn
from minigrad.callbacks.base import Callback, Logs
from minigrad.optimizer import lr

_HIGHER_IS_BETTER = ("acc", "auc", "f1", "precision", "recall")


class ModelCheckpoint(Callback):
    """Save the model during ``fit``, under the numbers of the epochs, and at its end as 'final'.

    Args:
        save_freq: Save after epoch 0, and then once in so many epochs.
        save_dir: The folder. With None, nothing is saved.

    Examples:
        >>> import os
        >>> import minigrad as mg
        >>> model = mg.Model(mg.nn.Linear(1, 1))
        >>> model.prepare(mg.optimizer.SGD(0.1, model.parameters()), mg.nn.MSELoss())
        >>> batches = [(mg.ones([4, 1]), mg.zeros([4, 1]))]
        >>> keep = mg.callbacks.ModelCheckpoint(save_freq=2, save_dir='run')
        >>> model.fit(batches, epochs=3, verbose=0, callbacks=keep)
        >>> sorted(name for name in os.listdir('run') if name.endswith('.pdparams'))
        ['0.pdparams', '2.pdparams', 'final.pdparams']
    """

    def __init__(self, save_freq: int = 1, save_dir: str | os.PathLike[str] | None = None) -> None:
        self.save_freq = validation.count("save_freq", save_freq)
        self.save_dir = save_dir

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        if epoch % self.save_freq == 0:
            self._save(str(epoch))

    def on_train_end(self, logs: Logs | None = None) -> None:
        self._save("final")

    def _save(self, name: str) -> None:
        if self.save_dir:
            self.model.save(path := Path(self.save_dir, name))
            if self.params["verbose"] and distributed.get_rank() == 0:
                print(f"Saved a checkpoint as {path}")


class LRScheduler(Callback):
    """Step the optimizer's scheduler. Unless it is given another, ``fit`` uses the default one.

    Args:
        by_step: Step it after each batch.
        by_epoch: Step it after each epoch instead. With neither, you step it yourself.

    Examples:
        >>> import minigrad as mg
        >>> model, rate = mg.Model(mg.nn.Linear(1, 1)), mg.optimizer.lr.ExponentialDecay(0.1, 0.5)
        >>> model.prepare(mg.optimizer.SGD(rate, model.parameters()), mg.nn.MSELoss())
        >>> batches = [(mg.ones([4, 1]), mg.zeros([4, 1]))] * 5
        >>> each_epoch = mg.callbacks.LRScheduler(by_step=False, by_epoch=True)
        >>> model.fit(batches, epochs=2, verbose=0, callbacks=each_epoch)
        >>> rate()
        0.025
    """

    def __init__(self, by_step: bool = True, by_epoch: bool = False) -> None:
        if by_step and by_epoch:
            raise ValueError("by_step and by_epoch are both True; write by_step=False as well")
        self.by_step, self.by_epoch = by_step, by_epoch

    def on_train_begin(self, logs: Logs | None = None) -> None:
        if (self.by_step or self.by_epoch) and isinstance(self._scheduler(), lr.ReduceOnPlateau):
            raise TypeError(
                "ReduceOnPlateau needs a metric at each step, which fit cannot choose. Pass "
                "callbacks.LRScheduler(by_step=False), and a callback of your own whose "
                "on_eval_end calls scheduler.step(logs['loss'][0])."
            )

    def on_train_batch_end(self, step: int, logs: Logs | None = None) -> None:
        if self.by_step and (scheduler := self._scheduler()):
            scheduler.step()

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        if self.by_epoch and (scheduler := self._scheduler()):
            scheduler.step()

    def _scheduler(self) -> lr.LRScheduler | None:
        rate = getattr(self.model._optimizer, "_rate", None)
        return rate if isinstance(rate, lr.LRScheduler) else None


class EarlyStopping(Callback):
    """End ``fit`` when the result on its ``eval_data`` has stopped improving.

    Args:
        monitor: 'loss', or the name of a metric.
        mode: 'min' if lower is better, or 'max'. 'auto' is 'max' for a name with 'acc', 'auc',
            'f1', 'precision' or 'recall' in it.
        patience: Stop after so many evaluations in a row that are no better. 0 acts as 1.
        verbose: Print a line on stopping.
        min_delta: By how much a result must beat the best one.
        baseline: A result to beat from the start.
        save_best_model: Keep the best model as 'best_model' in the ``save_dir`` of ``fit``, if it
            has one. The model itself keeps its last weights.

    Attributes:
        best_value (float): The best result so far.

    Examples:
        >>> import minigrad as mg
        >>> model = mg.Model(mg.nn.Linear(1, 1))
        >>> model.prepare(mg.optimizer.SGD(0.0, model.parameters()), mg.nn.MSELoss())
        >>> batches = [(mg.ones([4, 1]), mg.zeros([4, 1]))]
        >>> stop = mg.callbacks.EarlyStopping(patience=2)
        >>> model.fit(batches, batches, epochs=100, verbose=0, callbacks=stop)
        Epoch 3: early stopping, as loss has stopped improving
    """

    save_dir: str | os.PathLike[str] | None = None  # fit sets it

    def __init__(
        self,
        monitor: str = "loss",
        mode: str = "auto",
        patience: int = 0,
        verbose: int = 1,
        min_delta: float = 0,
        baseline: float | None = None,
        save_best_model: bool = True,
    ) -> None:
        if validation.choice("mode", mode, "auto", "min", "max") == "auto":
            mode = "max" if any(word in monitor.lower() for word in _HIGHER_IS_BETTER) else "min"
        self.monitor, self.mode, self.verbose = monitor, mode, verbose
        self.patience = validation.count("patience", patience, low=0)
        self.min_delta = abs(validation.number("min_delta", min_delta, -math.inf))
        if baseline is not None:
            baseline = validation.number("baseline", baseline, -math.inf)
        self.baseline, self.save_best_model = baseline, save_best_model
        self._start()

    def _start(self) -> None:
        worst = math.inf if self.mode == "min" else -math.inf
        self.best_value = worst if self.baseline is None else self.baseline
        self.wait_epoch = self.stopped_epoch = self._epoch = 0

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self._start()

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        self._epoch = epoch

    def on_eval_end(self, logs: Logs | None = None) -> None:
        if not logs or self.monitor not in logs:
            warn(f"EarlyStopping monitors {self.monitor!r}; use one of {self.params['metrics']}")
            return
        value = logs[self.monitor]
        value = float(value[0] if isinstance(value, (list, tuple)) else value)
        gain = self.best_value - value if self.mode == "min" else value - self.best_value
        if gain > self.min_delta:
            self.best_value, self.wait_epoch = value, 0
            if self.save_best_model and self.save_dir:
                self.model.save(Path(self.save_dir, "best_model"))
            return
        self.wait_epoch += 1
        if self.wait_epoch >= self.patience:
            self.model.stop_training, self.stopped_epoch = True, self._epoch
            if self.verbose and distributed.get_rank() == 0:
                reason = f"{self.monitor} has stopped improving"
                print(f"Epoch {self._epoch + 1}: early stopping, as {reason}")

"""Show how far a pass over the data has come, as a bar or as lines. All of it is ASCII."""

import shutil
import sys
import time
from typing import Any

import numpy as np

from minigrad import distributed
from minigrad._base import validation
from minigrad.callbacks.base import Callback, Logs


def _text(value: Any) -> str:
    if isinstance(value, (list, tuple)):
        return " ".join(map(_text, value))
    if getattr(value, "size", None) == 1:
        value = np.asarray(value).item()
    if not isinstance(value, float):
        return str(value)
    return f"{value:.4e}" if 0 < abs(value) < 1e-3 or abs(value) >= 1e6 else f"{value:.4f}"


class _Lines:
    """One pass, as a line for every few steps."""

    def __init__(self, steps: int | None, names: list[str], log_freq: int) -> None:
        self._steps, self._names, self._log_freq = steps, names, log_freq
        self._done = self.samples = 0
        self._start = time.monotonic()

    def advance(self, logs: Logs) -> None:
        self._done += 1
        self.samples += logs["batch_size"]
        if self._done != self._steps and self._is_due():
            self._show(self._values(logs, "loss"))

    def finish(self, logs: Logs) -> None:
        self._show(self._values(logs, "mean loss"))
        self.close()

    def close(self) -> None:
        """Leave the cursor at the start of a line."""

    def _values(self, logs: Logs, loss: str) -> str:
        shown = [name for name in self._names if name in logs]
        return "".join(f" - {loss if n == 'loss' else n}: {_text(logs[n])}" for n in shown)

    def _count(self) -> str:
        if self._steps is None:
            return f"step {self._done}"
        return f"step {self._done:{len(str(self._steps))}}/{self._steps}"

    def _is_due(self) -> bool:
        return self._done % self._log_freq == 0

    def _show(self, values: str) -> None:
        pace = 1000 * (time.monotonic() - self._start) / self._done
        print(f"{self._count()}{values} - {pace:.{1 if pace < 10 else 0}f}ms/step", flush=True)


class _Bar(_Lines):
    """One pass, as a bar. A log file cannot redraw it, and gets a new line now and then."""

    def __init__(self, steps: int | None, names: list[str], log_freq: int) -> None:
        super().__init__(steps, names, log_freq)
        self._redraws = sys.stdout.isatty() or "ipykernel" in sys.modules
        self._shown_at, self._line = self._start, ""
        self._width = 0  # how much of that line is on the screen, with the cursor after it

    def _is_due(self) -> bool:
        return time.monotonic() - self._shown_at >= (0.1 if self._redraws else 10)

    def _show(self, values: str) -> None:
        from tqdm import tqdm

        self._shown_at = time.monotonic()
        form = "[{bar:15}] {elapsed}<{remaining}" if self._steps else "{elapsed}"
        elapsed, total = self._shown_at - self._start, self._steps or 0
        meter = tqdm.format_meter(self._done, total, elapsed, ascii=".>=", bar_format=form)
        line = f"{self._count()} {meter}{values}"
        if self._redraws:
            # A line that wraps cannot be redrawn, so only the last one is shown whole.
            room = shutil.get_terminal_size().columns - 1 if sys.stdout.isatty() else None
            self._line = line.ljust(self._width)
            self._width = len(self._line[:room])
            print(f"\r{self._line[:room]}", end="", flush=True)
        else:
            print(line, flush=True)

    def close(self) -> None:
        if self._width:
            print(self._line[self._width :], flush=True)
            self._width = 0


class ProgBarLogger(Callback):
    """Print the progress of a run. ``fit``, ``evaluate`` and ``predict`` add one by themselves.

    'loss' is that of one batch, and 'mean loss', at the end, is over all the samples. A metric's
    value is over the samples so far. With several ranks, only the first prints.

    Args:
        log_freq: The number of batches from one line to the next. A bar goes by the clock instead.
        verbose: 0 prints nothing, 1 a bar, and 2 lines.

    Examples:
        >>> import minigrad as mg
        >>> model = mg.Model(mg.nn.Tanh())
        >>> model.prepare(loss=mg.nn.MSELoss())
        >>> batches = [(mg.zeros([4]), mg.full([4], label)) for label in (1.0, 3.0)]
        >>> lines = mg.callbacks.ProgBarLogger(log_freq=1)
        >>> result = model.evaluate(batches, callbacks=lines)  # doctest: +ELLIPSIS
        Eval
        step 1/2 - loss: 1.0000 - ...ms/step
        step 2/2 - mean loss: 5.0000 - ...ms/step
        Eval samples: 8
    """

    _display: _Lines | None = None

    def __init__(self, log_freq: int = 1, verbose: int = 2) -> None:
        if verbose not in (0, 1, 2):
            raise ValueError(
                f"verbose must be 0 (nothing), 1 (a bar) or 2 (lines), not {verbose!r}"
            )
        self.log_freq = validation.count("log_freq", log_freq)
        self.verbose: int = verbose

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        of_total = f"/{self.params['epochs']}" if self.params["epochs"] else ""
        self._begin(f"Epoch {epoch + 1}{of_total}", self.params)

    def on_eval_begin(self, logs: Logs | None = None) -> None:
        self._begin("Eval", logs or {})

    def on_predict_begin(self, logs: Logs | None = None) -> None:
        self._begin("Predict", logs or {})

    def on_train_batch_end(self, step: int, logs: Logs | None = None) -> None:
        if self._display and logs:
            self._display.advance(logs)

    on_eval_batch_end = on_predict_batch_end = on_train_batch_end

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        if self._display:
            self._display.finish(logs or {})

    def on_eval_end(self, logs: Logs | None = None) -> None:
        self._finish("Eval", logs)

    def on_predict_end(self, logs: Logs | None = None) -> None:
        self._finish("Predict", logs)

    def _begin(self, title: str, plan: Logs) -> None:
        self._display = None
        if self.verbose and distributed.get_rank() == 0:
            print(title, flush=True)
            kind = _Bar if self.verbose == 1 else _Lines
            self._display = kind(plan.get("steps"), plan.get("metrics", []), self.log_freq)

    def _finish(self, title: str, logs: Logs | None) -> None:
        if self._display:
            self._display.finish(logs or {})
            print(f"{title} samples: {self._display.samples}")

    def _close(self) -> None:
        if self._display:
            self._display.close()

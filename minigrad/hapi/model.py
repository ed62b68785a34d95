"""``Model``: a network with its optimizer, loss and metrics, and the loops that use them."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from minigrad import distributed
from minigrad._base import validation
from minigrad._base.caller import warn
from minigrad._base.dtypes import DTypeLike
from minigrad.autograd import grads
from minigrad.autograd.mode import no_grad
from minigrad.callbacks import EarlyStopping, ProgBarLogger
from minigrad.callbacks.base import Logs
from minigrad.hapi import batches, files
from minigrad.hapi.batches import Data, length, to_arrays, to_batches, to_list, to_tensors
from minigrad.hapi.loop import Callbacks, Run
from minigrad.hapi.model_summary import InputSize, summary
from minigrad.metric import Metric
from minigrad.nn.layer import Layer
from minigrad.nn.parameter import Parameter
from minigrad.optimizer import Optimizer
from minigrad.static import InputSpec, read_specs
from minigrad.tensor import Tensor


class Model:
    """Train, evaluate and use a network, without writing the loop of :chapter:`6`.

    A batch is flattened into its fields, a dict by its sorted keys. The first fields are the
    inputs, one for each positional argument of ``forward``, and the rest are the labels. The loss
    and the metrics are called with all the outputs and then all the labels.

    Args:
        network: The layer.
        inputs: A spec for each input, if their number is not that of ``forward``'s arguments. Only
            ``summary`` reads their shapes.
        labels: A spec for each label. It is a note for the reader, as in Paddle's eager mode.

    Attributes:
        network (Layer): The layer.
        stop_training (bool): A callback sets it to end ``fit`` after this epoch.

    Examples:
        >>> import minigrad as mg
        >>> train, test = (mg.io.TensorDataset(mg.io.load_digits(s)) for s in ('train', 'test'))
        >>> mg.seed(0)
        >>> model = mg.Model(mg.nn.Linear(64, 10))
        >>> adam = mg.optimizer.Adam(0.02, parameters=model.parameters())
        >>> model.prepare(adam, mg.nn.CrossEntropyLoss(), mg.metric.Accuracy())
        >>> model.fit(train, batch_size=32, epochs=5, verbose=0)
        >>> model.evaluate(test, batch_size=32, verbose=0)['acc'] > 0.85
        True
        >>> [logits] = model.predict(test, batch_size=32, stack_outputs=True, verbose=0)
        >>> logits.shape == (len(test), 10)
        True
    """

    def __init__(
        self,
        network: Layer,
        inputs: InputSpec | Sequence[InputSpec] | None = None,
        labels: InputSpec | Sequence[InputSpec] | None = None,
    ) -> None:
        if not isinstance(network, Layer):
            raise TypeError(f"Model takes a Layer object, as in Model(Net()), not {network!r}")
        self.network, self.stop_training = network, False
        self._inputs = None if inputs is None else read_specs("inputs", inputs)
        self._labels = None if labels is None else read_specs("labels", labels)
        self._first_inputs: list[InputSpec] | None = None
        self._optimizer: Optimizer | None = None
        self._loss: Callable[..., Any] | None = None
        self._metrics: list[Metric] = []

    def prepare(
        self,
        optimizer: Optimizer | None = None,
        loss: Callable[..., Any] | None = None,
        metrics: Metric | Sequence[Metric] | None = None,
    ) -> None:
        """Say how to train and what to report. Predicting needs none of it.

        Args:
            optimizer: Needed for training.
            loss: A layer or a function. It gives a scalar, or a list of them whose sum is trained.
            metrics: One or several, each with a name of its own.
        """
        if not isinstance(optimizer, Optimizer | None):
            raise TypeError(
                f"optimizer must be such as Adam(parameters=model.parameters()), not {optimizer!r}"
            )
        if loss is not None and (isinstance(loss, type) or not callable(loss)):
            raise TypeError(f"loss must be a function or such as nn.MSELoss(), not {loss!r}")
        names = [] if loss is None else ["loss"]
        for metric in to_list(metrics):
            if not isinstance(metric, Metric):
                raise TypeError(f"each metric must be such as metric.Accuracy(), not {metric!r}")
            names += to_list(metric.name())
        if len(set(names)) < len(names):
            raise ValueError(f"the logs would have the names {names}; give each metric its own")
        self._optimizer, self._loss, self._metrics = optimizer, loss, to_list(metrics)

    # Whole data sets

    def fit(
        self,
        train_data: Data | None = None,
        eval_data: Data | None = None,
        batch_size: int | Sequence[int] = 1,
        epochs: int = 1,
        eval_freq: int = 1,
        log_freq: int = 10,
        save_dir: str | os.PathLike[str] | None = None,
        save_freq: int = 1,
        verbose: int = 2,
        drop_last: bool = False,
        shuffle: bool = True,
        num_workers: int = 0,
        callbacks: Callbacks = None,
        accumulate_grad_batches: int = 1,
        num_iters: int | None = None,
    ) -> None:
        """Train. A scheduler is stepped after each batch. After Ctrl-C, you can call it again.

        Args:
            train_data: A data set. Or a loader or a list of batches, to which ``batch_size``,
                ``drop_last``, ``shuffle`` and ``num_workers`` do not apply.
            eval_data: The same, to evaluate on between epochs.
            batch_size: The samples in a batch; or two sizes, for training and for evaluation.
            epochs: The number of passes over the data.
            eval_freq: Evaluate after epoch 0, and then once in so many epochs.
            log_freq: The number of batches from one printed line to the next.
            save_dir: A folder for :api:`~minigrad.callbacks.ModelCheckpoint` to save in.
            save_freq: Save after epoch 0, and then once in so many epochs.
            verbose: 0 prints nothing, 1 a progress bar, and 2 lines.
            drop_last: Leave out a last batch that is not full.
            shuffle: Take the samples in a new order in each epoch.
            num_workers: As for :api:`~minigrad.io.DataLoader`.
            callbacks: One :api:`~minigrad.callbacks.Callback` or several.
            accumulate_grad_batches: Update once in so many batches, and at the end of an epoch,
                with the sum of their gradients.
            num_iters: Train on so many batches in all, whatever ``epochs`` says.
        """
        self._require_training()
        sizes = to_list(batch_size)
        if len(sizes) not in (1, 2):
            raise ValueError(f"batch_size must be one size or two, not {batch_size!r}")
        options = {"shuffle": shuffle, "drop_last": drop_last, "num_workers": num_workers}
        train = to_batches("train_data", train_data, sizes[0], **options)
        if eval_data is not None:
            eval_data = to_batches("eval_data", eval_data, sizes[-1], num_workers=num_workers)
        epochs, steps = validation.count("epochs", epochs), length(train)
        eval_freq = validation.count("eval_freq", eval_freq)
        together = validation.count("accumulate_grad_batches", accumulate_grad_batches)
        left = None if num_iters is None else validation.count("num_iters", num_iters)
        total: int | None = epochs
        if left and steps:
            epochs = total = math.ceil(left / steps)
        elif left and not isinstance(train, Iterator):  # which has only one pass in it
            epochs, total = left, None  # each epoch takes a batch at least
        run = Run(self, callbacks, ProgBarLogger(log_freq, verbose))
        run.add_for_training(save_freq, save_dir)
        run.params |= {"epochs": total, "steps": _steps(train, left)}
        if eval_data is None and run.find(EarlyStopping):
            warn("EarlyStopping has nothing to judge by; give fit some eval_data")
        self.stop_training = False
        with run:
            run.call("on_train_begin", {})
            for epoch in range(epochs):
                run.params["steps"] = _steps(train, left)
                run.call("on_epoch_begin", epoch, {})
                logs = self._train(run, train, left, together)
                left = left and left - logs["step"] - 1
                run.call("on_epoch_end", epoch, logs)
                if eval_data is not None and epoch % eval_freq == 0:
                    self._evaluate(run, eval_data, None)
                if self.stop_training or left == 0:
                    break
            run.call("on_train_end", logs)

    def evaluate(
        self,
        eval_data: Data,
        batch_size: int = 1,
        log_freq: int = 10,
        verbose: int = 2,
        num_workers: int = 0,
        callbacks: Callbacks = None,
        num_iters: int | None = None,
    ) -> dict[str, Any]:
        """Find the loss and the metrics on some data. The network is left in evaluation mode.

        Args:
            eval_data: A data set, a loader or a list of batches.
            batch_size: The samples in a batch, for a data set.
            log_freq: The number of batches from one printed line to the next.
            verbose: 0 prints nothing, 1 a progress bar, and 2 lines.
            num_workers: As for :api:`~minigrad.io.DataLoader`.
            callbacks: One :api:`~minigrad.callbacks.Callback` or several.
            num_iters: Stop after so many batches.

        Returns:
            Each metric by its name, and under 'loss' a list with the mean of each loss, in which a
            batch counts by its size.
        """
        if not (names := self._log_names()):
            raise RuntimeError("there is nothing to evaluate; call prepare(loss=..., metrics=...)")
        data = to_batches("eval_data", eval_data, batch_size, num_workers=num_workers)
        limit = None if num_iters is None else validation.count("num_iters", num_iters)
        with Run(self, callbacks, ProgBarLogger(log_freq, verbose)) as run:
            logs = self._evaluate(run, data, limit)
        return {name: logs[name] for name in names}

    def predict(
        self,
        test_data: Data,
        batch_size: int = 1,
        num_workers: int = 0,
        stack_outputs: bool = False,
        verbose: int = 1,
        callbacks: Callbacks = None,
    ) -> list[Any]:
        """Find the outputs for some data, in evaluation mode. Any labels are passed over.

        Args:
            test_data: A data set, a loader or a list of batches.
            batch_size: The samples in a batch, for a data set.
            num_workers: As for :api:`~minigrad.io.DataLoader`.
            stack_outputs: Join the batches along their first axis.
            verbose: 0 prints nothing, 1 a progress bar, and 2 lines.
            callbacks: One :api:`~minigrad.callbacks.Callback` or several.

        Returns:
            For each output of the network, a tuple with an ndarray for each batch, or one ndarray.
        """
        data = to_batches("test_data", test_data, batch_size, num_workers=num_workers)
        count, results = self._count_inputs(), []

        def work(step: int, fields: list[Any]) -> Logs:
            results.append(self.predict_batch(fields[:count]))
            return {}

        with Run(self, callbacks, ProgBarLogger(2, verbose)) as run:
            run.call("on_predict_begin", {"steps": length(data)})
            run.call("on_predict_end", run.go_through("predict", data, None, work))
        outputs = list(zip(*results, strict=True))
        if stack_outputs:
            return [np.concatenate([np.atleast_1d(y) for y in each]) for each in outputs]
        return outputs

    def _train(self, run: Run, data: Iterable[Any], limit: int | None, together: int) -> Logs:
        def updates(step: int) -> bool:
            return (step + 1) % together == 0 or step + 1 == run.params["steps"]

        try:
            logs = self._score(
                run, "train", data, limit, lambda step, x, y: self.train_batch(x, y, updates(step))
            )
            if not updates(logs["step"]):  # the number of batches was not known
                self._update()
        except BaseException:  # half a backward pass must not reach the next step
            self._clear_gradients()
            raise
        return logs

    def _evaluate(self, run: Run, data: Iterable[Any], limit: int | None) -> Logs:
        run.call("on_eval_begin", {"steps": _steps(data, limit), "metrics": self._log_names()})
        logs = self._score(run, "eval", data, limit, lambda step, x, y: self.eval_batch(x, y))
        run.call("on_eval_end", logs)
        return logs

    def _score(
        self, run: Run, mode: str, data: Iterable[Any], limit: int | None, do: Callable[..., Any]
    ) -> Logs:
        """Go through data that has labels, and log the loss and the metrics."""
        if (count := self._count_inputs()) is None:
            raise TypeError(
                "forward takes *inputs, so Model cannot tell the inputs from the labels. "
                "Write Model(network, inputs=[...]), with a static.InputSpec for each input."
            )

        def work(step: int, fields: list[Any]) -> Logs:
            return self._logs(do(step, fields[:count], fields[count:]))

        self._reset_metrics()
        try:
            return run.go_through(mode, data, limit, work)
        finally:
            self._reset_metrics()

    # One batch

    def train_batch(self, inputs: Any, labels: Any = None, update: bool = True) -> Any:
        """Take one step of training. The scheduler is not stepped.

        Args:
            inputs: A tensor or an ndarray, or a list with one for each input.
            labels: The same for the labels.
            update: False only adds to the gradients, for a later call to use.

        Returns:
            A list with an ndarray for each loss. With metrics, a pair of that list and another with
            what each metric's ``update`` returned.
        """
        self._require_training()
        self.network.train()
        results, losses = self._forward(inputs, labels)
        sum(losses[1:], losses[0]).backward()
        report = self._report(results, losses)
        if update:
            self._update()
        return report

    def eval_batch(self, inputs: Any, labels: Any = None) -> Any:
        """Find the loss and the metrics on one batch, in evaluation mode.

        Args:
            inputs: A tensor or an ndarray, or a list with one for each input.
            labels: The same for the labels.

        Returns:
            What ``train_batch`` returns; or, with no loss, the list for the metrics alone.
        """
        self.network.eval()
        with no_grad():
            return self._report(*self._forward(inputs, labels))

    def predict_batch(self, inputs: Any) -> list[Any]:
        """Find the outputs for one batch, in evaluation mode.

        Args:
            inputs: A tensor or an ndarray, or a list with one for each input.

        Returns:
            An ndarray for each output of the network.
        """
        self.network.eval()
        with no_grad():
            return [to_arrays(y) for y in self._outputs(inputs)]

    def _outputs(self, inputs: Any) -> list[Any]:
        tensors = to_tensors(inputs, batches.place_of(self.network))
        self._first_inputs = self._first_inputs or [InputSpec.from_tensor(x) for x in tensors]
        return to_list(self.network(*tensors))

    def _forward(self, inputs: Any, labels: Any) -> tuple[list[Any], list[Tensor]]:
        """Give the outputs followed by the labels, and the losses."""
        try:
            results = self._outputs(inputs) + to_tensors(labels, batches.place_of(self.network))
            losses = [] if self._loss is None else to_list(self._loss(*results))
        except TypeError as error:
            error.add_note(
                f"Model took {len(to_list(inputs))} of the batch's fields as inputs, and "
                f"{len(to_list(labels))} as labels. For another number of inputs, give Model a "
                "static.InputSpec for each. The loss gets all the outputs and then the labels."
            )
            raise
        if self._loss is not None and {isinstance(x, Tensor) for x in losses} != {True}:
            raise TypeError(f"the loss must give a Tensor or a list of them, not {losses!r:.200}")
        return results, losses

    def _report(self, results: list[Any], losses: list[Tensor]) -> Any:
        with no_grad():
            scores = [m.update(*to_arrays(to_list(m.compute(*results)))) for m in self._metrics]
        return (to_arrays(losses), scores) if losses and scores else to_arrays(losses) or scores

    def _logs(self, report: Any) -> Logs:
        logs: Logs = {}
        if self._loss is not None:
            losses = report[0] if self._metrics else report
            if shapes := [list(np.shape(loss)) for loss in losses if np.size(loss) != 1]:
                raise ValueError(f"a loss must be one number, not {shapes[0]}; take its mean")
            logs["loss"] = [float(np.asarray(loss).item()) for loss in losses]
        for metric in self._metrics:
            names, values = to_list(metric.name()), to_list(metric.accumulate())
            if len(names) != len(values):
                raise ValueError(f"the metric {names} must give one value for each, not {values}")
            logs.update(zip(names, values, strict=True))
        return logs

    def _update(self) -> None:
        self._require_training().step()
        self._clear_gradients()

    def _clear_gradients(self) -> None:
        trained = self._require_training()._parameters  # a loss may have some too
        grads.clear(list({*self.network.parameters(), *trained}), set_to_zero=True)

    def _require_training(self) -> Optimizer:
        if self._optimizer is None or self._loss is None:
            raise RuntimeError("training needs an optimizer and a loss; call prepare with both")
        return self._optimizer

    def _count_inputs(self) -> int | None:
        return batches.count_inputs(self.network) if self._inputs is None else len(self._inputs)

    def _log_names(self) -> list[str]:
        names = [name for metric in self._metrics for name in to_list(metric.name())]
        return names if self._loss is None else ["loss", *names]

    def _reset_metrics(self) -> None:
        for metric in self._metrics:
            metric.reset()

    # The network

    def save(self, path: str | os.PathLike[str], training: bool = True) -> None:
        """Write the weights to PATH.pdparams, and the optimizer's state to PATH.pdopt.

        They are checkpoints of :api:`minigrad.save`. With several ranks, only the first writes.

        Args:
            path: The files' name, with no ending. Missing folders are made.
            training: Must be True. In Paddle, False exports a static program.
        """
        if not training:
            raise ValueError(
                "training=False exports a static program, and minigrad leaves those out. Write "
                "save(path); to predict later, build the network again and load(path)."
            )
        if distributed.get_rank() == 0:
            files.save(self.network, self._optimizer, path)

    def load(
        self,
        path: str | os.PathLike[str],
        skip_mismatch: bool = False,
        reset_optimizer: bool = False,
    ) -> None:
        """Read what ``save`` wrote. To resume the optimizer too, call ``prepare`` first.

        Args:
            path: As it was given to ``save``.
            skip_mismatch: Warn of weights that are missing or have another shape, and load the
                rest, without the optimizer's state.
            reset_optimizer: Load the weights alone.

        Raises:
            ValueError: The files do not fit. Nothing has been changed.
        """
        files.load(self.network, None if reset_optimizer else self._optimizer, path, skip_mismatch)

    def parameters(self) -> list[Parameter]:
        """List the network's parameters, for an optimizer."""
        return self.network.parameters()

    def summary(
        self, input_size: InputSize | None = None, dtype: DTypeLike | None = None
    ) -> dict[str, int]:
        """Print the network's :api:`minigrad.summary`.

        Args:
            input_size: As there. None takes the specs, or else the first batch that was run.
            dtype: The element type of the inputs.

        Returns:
            'total_params' and 'trainable_params'.
        """
        known = self._inputs or self._first_inputs
        return summary(self.network, known if input_size is None else input_size, dtype)


def _steps(data: Iterable[Any], limit: int | None) -> int | None:
    steps = length(data)
    return steps if steps is None or limit is None else min(steps, limit)

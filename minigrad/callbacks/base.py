"""The moments at which ``Model`` calls a callback."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from minigrad.hapi.model import Model

Logs: TypeAlias = dict[str, Any]


class Callback:
    """The base of all callbacks. A new one overrides the hooks that it needs.

    After a batch, ``logs`` has its ``'step'``, from 0, and its ``'batch_size'``. Unless the model
    is predicting, it also has ``'loss'``, a list with a float for each loss, and each metric's
    value so far in this pass over the data. After the pass, ``'loss'`` holds the means over all its
    samples.

    Attributes:
        model (Model): Set its ``stop_training`` to True, and ``fit`` ends after this epoch.
        params (dict[str, Any]): ``'epochs'``, ``'steps'`` in this epoch, ``'verbose'``, and under
            ``'metrics'`` the names of the loss and the metrics. What is not known is None.

    Examples:
        >>> import minigrad as mg
        >>> class Curve(mg.callbacks.Callback):
        ...     def on_train_begin(self, logs=None):
        ...         self.losses = []
        ...     def on_train_batch_end(self, step, logs=None):
        ...         self.losses += logs['loss']
        >>> model, curve = mg.Model(mg.nn.Linear(64, 10)), Curve()
        >>> model.prepare(mg.optimizer.SGD(0.1, model.parameters()), mg.nn.CrossEntropyLoss())
        >>> digits = mg.io.TensorDataset(mg.io.load_digits('train'))
        >>> model.fit(digits, batch_size=32, verbose=0, callbacks=curve)
        >>> len(curve.losses), curve.losses[-1] < curve.losses[0]
        (46, True)
    """

    # A subclass need not call __init__, so these two methods make the attributes.
    model: Model
    params: dict[str, Any]

    def set_model(self, model: Model) -> None:
        """Learn which model is calling, before any hook.

        Args:
            model: It is kept as ``self.model``.
        """
        self.model = model

    def set_params(self, params: dict[str, Any]) -> None:
        """Learn the settings of the run, before any hook.

        Args:
            params: They are kept as ``self.params``.
        """
        self.params = params

    def on_train_begin(self, logs: Logs | None = None) -> None:
        """Run when ``fit`` begins.

        Args:
            logs: Empty.
        """

    def on_train_end(self, logs: Logs | None = None) -> None:
        """Run when ``fit`` ends, unless an error or Ctrl-C ends it.

        Args:
            logs: Those of the last epoch.
        """

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        """Run before each epoch of training.

        Args:
            epoch: The epoch's number, from 0.
            logs: Empty.
        """

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        """Run after each epoch of training, before its evaluation.

        Args:
            epoch: The epoch's number, from 0.
            logs: Those of the whole epoch.
        """

    def on_train_batch_begin(self, step: int, logs: Logs | None = None) -> None:
        """Run before each batch of training.

        Args:
            step: The batch's number, from 0.
            logs: Those of the batch before, or empty.
        """

    def on_train_batch_end(self, step: int, logs: Logs | None = None) -> None:
        """Run after each batch of training.

        Args:
            step: The batch's number, from 0.
            logs: Those of this batch.
        """

    def on_eval_begin(self, logs: Logs | None = None) -> None:
        """Run before an evaluation, in ``fit`` or ``evaluate``.

        Args:
            logs: The number of ``'steps'``, and the names of the ``'metrics'``.
        """

    def on_eval_end(self, logs: Logs | None = None) -> None:
        """Run after an evaluation.

        Args:
            logs: Those of the whole evaluation.
        """

    def on_eval_batch_begin(self, step: int, logs: Logs | None = None) -> None:
        """Run before each batch of an evaluation.

        Args:
            step: The batch's number, from 0.
            logs: Those of the batch before, or empty.
        """

    def on_eval_batch_end(self, step: int, logs: Logs | None = None) -> None:
        """Run after each batch of an evaluation.

        Args:
            step: The batch's number, from 0.
            logs: Those of this batch.
        """

    def on_predict_begin(self, logs: Logs | None = None) -> None:
        """Run when ``predict`` begins.

        Args:
            logs: The number of ``'steps'``.
        """

    def on_predict_end(self, logs: Logs | None = None) -> None:
        """Run when ``predict`` ends.

        Args:
            logs: Those of the last batch.
        """

    def on_predict_batch_begin(self, step: int, logs: Logs | None = None) -> None:
        """Run before each batch of ``predict``.

        Args:
            step: The batch's number, from 0.
            logs: Those of the batch before, or empty.
        """

    def on_predict_batch_end(self, step: int, logs: Logs | None = None) -> None:
        """Run after each batch of ``predict``.

        Args:
            step: The batch's number, from 0.
            logs: Those of this batch.
        """

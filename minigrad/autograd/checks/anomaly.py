"""Find the op that first makes a NaN or an infinity."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from minigrad._base.caller import users_line
from minigrad._base.variable import is_tensor
from minigrad.autograd.graph import Node
from minigrad.autograd.observer import Observer
from minigrad.autograd.op import Gradients, Op


class detect_anomaly(Observer):
    """Inside this ``with`` block, raise at the first op that makes a NaN or an infinity.

    It checks forward and backward, and names your line that called the op. Every value is read,
    so use it to hunt a fault and not for training. An infinity that you supply, such as a mask
    for softmax, is no fault. :chapter:`10` puts it to work.

    Raises:
        FloatingPointError: An op made a NaN or an infinity from inputs that had none.

    Examples:
        >>> import minigrad as mg
        >>> x = mg.to_tensor([0.0, 4.0], stop_gradient=False)
        >>> with mg.autograd.detect_anomaly():
        ...     y = mg.sqrt(x)
        ...     y.backward()  # doctest: +ELLIPSIS
        Traceback (most recent call last):
        FloatingPointError: the backward of sqrt made an infinity. It was called at ...
    """

    def __init__(self) -> None:
        self._lines: dict[int, tuple[str, int, str]] = {}  # by the time of the node
        self._depth = 0  # of backward functions, which are judged by their results alone

    def __enter__(self) -> Self:
        self._quiet = np.errstate(all="ignore")  # the error says more than numpy's warning would
        self._quiet.__enter__()
        return super().__enter__()

    def __exit__(self, *error: Any) -> None:
        super().__exit__(*error)
        self._quiet.__exit__(*error)

    def _saw_op(
        self, op: Op, inputs: Sequence[Any], settings: dict[str, Any], outputs: Sequence[Any]
    ) -> None:
        line = users_line()
        for y in outputs:
            if is_tensor(y) and y._edge:
                self._lines[y._edge[0].time] = line
        if not self._depth:
            numbers = [value for value in settings.values() if isinstance(value, float)]
            _check(op.name, [*inputs, *numbers], outputs, line)

    def _around_vjp(self, node: Node, grads: Gradients, run: Callable[[], Gradients]) -> Gradients:
        assert node.op is not None
        self._depth += 1
        try:
            results = run()
        finally:
            self._depth -= 1
        _check(f"the backward of {node.op.name}", grads, results, self._lines.get(node.time))
        return results


def _holds(values: Sequence[Any], test: Callable[[Any], Any]) -> bool:
    arrays = [x._data if is_tensor(x) else x for x in values]
    return any(test(a).any() for a in arrays if isinstance(a, float) or hasattr(a, "dtype"))


def _check(
    name: str, before: Sequence[Any], after: Sequence[Any], line: tuple[str, int, str] | None
) -> None:
    for fault, test in (("a NaN", np.isnan), ("an infinity", np.isinf)):
        if _holds(after, test) and not _holds(before, test):
            where = "at {}:{}: {}".format(*line) if line else "before detect_anomaly() began"
            raise FloatingPointError(f"{name} made {fault}. It was called {where}")

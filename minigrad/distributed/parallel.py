"""Data parallelism: every rank holds the whole model, and the ranks average their gradients."""

import contextlib
import threading
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from minigrad.autograd import reverse
from minigrad.autograd.mode import mode
from minigrad.distributed.collectives import ReduceOp, all_reduce_array, broadcast, get_world_size
from minigrad.nn.layer import Layer
from minigrad.ops.effects import notify
from minigrad.tensor import Tensor
from minigrad_kernels.arrays import Array, to_device, to_host

_thread = threading.local()
_called: "weakref.WeakSet[DataParallel]" = weakref.WeakSet()  # since their last exchange


def average_gradients(parameters: list[Any]) -> None:
    """Replace each gradient with its mean over the ranks, in one exchange."""
    means = _means(parameters, [p.gradient() for p in parameters])
    for p, mean in zip(parameters, means, strict=True):
        if p.grad is not None:
            p.grad.set_value(mean)
        elif mean is not None:
            p.grad = mean


def _means(parameters: Sequence[Any], grads: Sequence[Array | None]) -> list[Any]:
    had = [g is not None for g in grads]
    pairs = zip(parameters, grads, strict=True)
    pieces = [np.zeros(p.size, p.dtype) if g is None else to_host(g) for p, g in pairs]
    # The flags travel too. The mean of one is 0 only if no rank had that gradient.
    flat = all_reduce_array(np.concatenate([*pieces, had], axis=None), ReduceOp.AVG)
    *means, anyone_had = np.split(flat, np.cumsum([p.size for p in parameters]))
    return [
        mean.reshape(p.shape).astype(p.dtype, copy=False) if anyone else None
        for p, mean, anyone in zip(parameters, means, anyone_had, strict=True)
    ]


def average_for_step(
    parameters: Sequence[Any], grads: Sequence[Array | None]
) -> Sequence[Array | None]:
    """Average a static step's gradients, for those parameters that a DataParallel holds."""
    if not reverse.after_backward:
        return grads
    wrappers = [owner for owner in reverse.after_backward if isinstance(owner, DataParallel)]
    held = {p for wrapper in wrappers for p in wrapper.parameters() if p.trainable}
    _called.difference_update([w for w in wrappers if not {*w.parameters()}.isdisjoint(parameters)])
    averaged = list(grads)
    if shared := [i for i, p in enumerate(parameters) if p in held]:
        means = _means([parameters[i] for i in shared], [grads[i] for i in shared])
        for i, mean in zip(shared, means, strict=True):
            averaged[i] = None if mean is None else to_device(mean, parameters[i].place)
    return averaged


@contextlib.contextmanager
def no_averaging() -> Iterator[None]:
    """Let this thread's ``backward()`` leave each rank its own gradients."""
    _thread.paused = True
    try:
        yield
    finally:
        _thread.paused = False


class DataParallel(Layer):
    """Keep a model the same on all ranks. See :chapter:`21`.

    It starts by copying rank 0's parameters and buffers to all. At the end of each backward pass it
    averages the gradients, so every rank's optimizer takes the same step. A gradient that a rank
    lacks counts as zeros, and stays None only if all lack it. Each rank keeps its own BatchNorm
    statistics. The state dict has the keys of the plain model. It works inside and around
    ``to_static``, and a whole static step averages once for each update.

    Args:
        layers: The model. Every rank must build the same one.

    Inputs:
        *inputs: This rank's share of the batch. Give all ranks equal shares, or the mean of their
            mean losses is not the mean loss.
        **kwargs: The model's keyword arguments.

    Outputs:
        What the model returns.

    Examples:
        >>> import minigrad as mg
        >>> net = mg.DataParallel(mg.nn.Linear(2, 1))
        >>> net(mg.ones([4, 2])).mean().backward()
        >>> {name: p.grad.tolist() for name, p in net.state_dict().items()}
        {'weight': [[1.0], [1.0]], 'bias': [1.0]}
    """

    def __init__(self, layers: Layer) -> None:
        super().__init__()
        if not isinstance(layers, Layer):
            raise TypeError(f"DataParallel wraps a Layer, not a {type(layers).__name__}")
        self._layers = layers
        for x in layers._tensors().values():
            broadcast(x, src=0)
        self._listen()

    def _expect_backward(self) -> None:
        self._listen()  # again, in case this is a copy
        _called.add(self)

    def _listen(self) -> None:
        if get_world_size() > 1:
            reverse.after_backward[self] = type(self)._after_backward

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if get_world_size() > 1 and mode.recording:
            notify(listener=self._expect_backward)
        return self._layers(*inputs, **kwargs)

    def _after_backward(self, reached: list[Tensor]) -> None:
        if getattr(_thread, "paused", False):
            return
        parameters = [p for p in self.parameters() if p.trainable]
        # A rank must take part even if this batch used none of its parameters.
        if parameters and (self in _called or not set(reached).isdisjoint(parameters)):
            _called.discard(self)
            average_gradients(parameters)

    def _tree(self, prefix: str = "", above: tuple[Layer, ...] = ()) -> Any:
        """Add nothing to the names of what the model holds."""
        yield prefix, self
        yield from self._layers._tree(prefix, (*above, self))

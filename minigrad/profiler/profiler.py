"""The observer that times and counts each op."""

from __future__ import annotations

import math
import os
import traceback
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import TYPE_CHECKING, Any, Self

from minigrad._base.variable import is_tensor
from minigrad._files import replace_file
from minigrad._hints import Hinted
from minigrad.autograd.graph import Node
from minigrad.autograd.mode import mode
from minigrad.autograd.observer import Observer
from minigrad.autograd.op import Gradients, Op
from minigrad.autograd.walk import walk
from minigrad.device.cuda import synchronize
from minigrad.ops.coercion import to_number
from minigrad.ops.effects import recompute_state
from minigrad.profiler import reports
from minigrad.profiler.events import Event
from minigrad.profiler.flops import count_flops
from minigrad.profiler.traffic import Memory, arrays_in, bytes_moved

if TYPE_CHECKING:
    from minigrad.viz import Chart


class Profiler(Observer, Hinted, names="Profiler", methods=True):
    """Time and count each op that this thread runs inside a ``with`` block. See :chapter:`24`.

    FLOPs and bytes are worked out from shapes. A product of ``[M, K]`` and ``[K, N]`` is 2MKN
    FLOPs, an elementwise op or a reduction is 1 for each element, and softmax is 5. An op is taken
    to read each input once and write each output once, which is the least that it could move, and a
    view moves nothing. ``inverse``, ``svd`` and your own ops have no count of FLOPs.

    The memory in use is that of the results of the block's ops, for as long as something holds
    them: saved tensors, and gradients on their way. It leaves out what no op made, such as weights,
    ``.grad`` and the optimizer's state, and an op's own temporary arrays.

    Note:
        An optimizer's step, a kernel that you launch and a write in place that needs no gradient
        are no ops, and do not show. A static function runs eagerly here. Where numba is installed,
        large inputs take fused ops, which move fewer bytes: ``set_backend('numpy')`` gives the same
        counts on every machine. Run the model once before you time it, to compile its kernels.

    Attributes:
        events (list[Event]): One for each op, in the order in which they ran.
        flops (int): The FLOPs of them all.
        bytes_moved (int): The bytes that they all moved.
        peak_memory (int): The most bytes in use at any time.
        seconds (float): The time inside them all.

    Examples:
        >>> import minigrad as mg
        >>> layer, x = mg.nn.Linear(30, 20), mg.ones([10, 30])
        >>> with mg.profiler.Profiler() as profile:
        ...     layer(x).sum().backward()
        >>> profile.flops
        24600
        >>> profile.summary(time=False)
        op              phase     calls   FLOPs   bytes  FLOPs/B  peak bytes
        matmul          forward       1  12,000   4,400     2.73         800
        matmul          backward      1  12,000   4,400     2.73       3,284
        add             forward       1     200   1,680     0.12       1,600
        sum             backward      1     200     880     0.23         884
        sum             forward       1     200     804     0.25         804
        broadcast_to    backward      1       0     804     0.00         804
        swap_last_axes  backward      1       0       0        -         884
        total                         7  24,600  12,968     1.90       3,284
    """

    def __init__(self) -> None:
        self.events: list[Event] = []
        self.flops = self.bytes_moved = self.peak_memory = 0
        self.seconds = 0.0
        self._memory = Memory()
        self._uncounted: set[str] = set()
        self._backward_of = ""
        self._origin = self._started = math.nan

    def summary(self, time: bool = True) -> None:
        """Print a table with a row for each op in each phase, the slowest first.

        Args:
            time: False leaves the times out and sorts by bytes, so that every run prints the same.
        """
        print(reports.table(self.events, self._uncounted, time))

    def plot_roofline(self, peak_flops: float, bandwidth: float, time: bool = True) -> Chart:
        """Draw a machine's roofline, and each op at its arithmetic intensity.

        Args:
            peak_flops: The most FLOPs that the machine does in a second.
            bandwidth: The most bytes that its memory moves in a second.
            time: Put each op at the speed that was measured. False puts it on the roof, at the best
                that it could reach: use that for another machine than this one.

        Returns:
            The chart. Where points crowd, only the op that moves the most bytes is named.

        Examples:
            >>> import minigrad as mg
            >>> x = mg.ones([64, 64])
            >>> with mg.profiler.Profiler() as profile:
            ...     y = (x @ x).tanh()
            >>> profile.plot_roofline(peak_flops=100e9, bandwidth=20e9)
            <Chart of 3 marks>
        """
        for name, value in (("peak_flops", peak_flops), ("bandwidth", bandwidth)):
            if not 0 < to_number(value, name) < math.inf:
                raise ValueError(f"{name} must be a positive number for each second, not {value}")
        return reports.roofline(self.events, float(peak_flops), float(bandwidth), time)

    def plot_memory(self) -> Chart:
        """Draw the memory in use at each op, in the colour of its phase."""
        return reports.memory_chart(self.events)

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write a trace, which `Perfetto <https://ui.perfetto.dev>`_ shows as a timeline.

        Args:
            path: The file, in Chrome's trace event format. Let its name end in .json.
        """
        replace_file(path, reports.trace(self.events).encode())

    def __enter__(self) -> Self:
        if self in mode.observers:
            raise RuntimeError("this Profiler is running already; make another for an inner block")
        if not self.events:
            self._origin = perf_counter()
        return super().__enter__()

    def __repr__(self) -> str:
        return f"<Profiler of {len(self.events)} ops>"

    def _before_op(self) -> None:
        synchronize()
        self._started = perf_counter()

    def _saw_op(
        self, op: Op, inputs: Sequence[Any], settings: dict[str, Any], outputs: Sequence[Any]
    ) -> None:
        synchronize()
        seconds = perf_counter() - self._started
        xs, ys = ([x._data if is_tensor(x) else x for x in side] for side in (inputs, outputs))
        read = list(arrays_in(xs))
        written = self._memory.add(read, list(arrays_in(ys)))
        if (flops := count_flops(op, xs, settings, ys)) is None:
            self._uncounted.add(op.name)
        repeating = recompute_state.repeating
        event = Event(
            name=op.name,
            phase="recompute" if repeating else "backward" if _is_walking() else "forward",
            backward_of="" if repeating else self._backward_of,
            shapes=[list(x.shape) for x in inputs if is_tensor(x)],
            flops=flops or 0,
            bytes_moved=bytes_moved(op, read, written),
            peak_memory=self._memory.in_use,
            start=self._started - self._origin,
            seconds=seconds,
        )
        self.events.append(event)
        self.flops += event.flops
        self.bytes_moved += event.bytes_moved
        self.peak_memory = max(self.peak_memory, event.peak_memory)
        self.seconds += seconds
        self._started = perf_counter()  # for a user's op whose forward function has called this one

    def _around_vjp(self, node: Node, grads: Gradients, run: Callable[[], Gradients]) -> Gradients:
        assert node.op is not None
        outer, self._backward_of = self._backward_of, node.op.name
        try:
            return run()
        finally:
            self._backward_of = outer


def _is_walking() -> bool:
    """The walk adds gradients up between backward functions too, and tells no observer of that."""
    return any(frame.f_code is walk.__code__ for frame, _ in traceback.walk_stack(None))

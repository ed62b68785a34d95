"""Run a numba.cuda kernel on the CPU, one thread at a time, and always in the same order.

Blocks run one after another, and ``scheduler`` orders the threads of each.
"""

import dis
import functools
import inspect
import itertools
import operator
import sys
import traceback
from collections.abc import Callable, Sequence
from types import CodeType, FunctionType, SimpleNamespace
from typing import Any, NoReturn

import numpy as np

from minigrad_kernels.cuda.limits import SHARED_LIMIT, WARP
from minigrad_kernels.sim import (
    functions,
    inference,
    lockstep,
    profiler,
    samples,
    sources,
    standin,
    threads,
    warps,
)
from minigrad_kernels.sim.array import DeviceArray
from minigrad_kernels.sim.departures import spoil
from minigrad_kernels.sim.journal import Journal
from minigrad_kernels.sim.memory import (
    Allocation,
    Clock,
    Index,
    KernelError,
    Turn,
    View,
)
from minigrad_kernels.sim.rebinding import rebind
from minigrad_kernels.sim.scalars import Int32, Int64, cast, typed
from minigrad_kernels.sim.scheduler import Scheduler

_ATOMICS: dict[str, Any] = {"add": operator.add, "sub": operator.sub, "max": max, "min": min}


def run(
    function: FunctionType, grid: Index, block: Index, args: tuple[Any, ...], shared_bytes: int
) -> None:
    """Run a kernel's Python function in every thread of every block.

    Reports call the arrays in a tuple ``state[0]``, ``state[1]`` and so on, unless the function
    has an attribute ``item_names``, such as ``{"state": ["m", "v"]}``.
    """
    record = profiler.Record(function.__name__, grid, block, Journal(function.__code__))
    way = threads.choose()
    is_profiled = bool(profiler.listeners.get())
    cuda = Cuda(grid, block, shared_bytes, record if is_profiled else None, way.pausing)
    named = inspect.signature(function).bind(*args).arguments
    item_names = getattr(function, "item_names", {})
    views = [cuda.argument(name, value, item_names.get(name, ())) for name, value in named.items()]
    kernel = rebind(function, cuda, way.names)
    token = lockstep.current.set(record.lockstep if is_profiled else None)
    scheduler = Scheduler(cuda.start_turn, cuda.clock.journal)
    try:
        with np.errstate(all="ignore"):  # a GPU does not warn
            kernel = inference.unify_variables(kernel, views)
            for index in _indexes(grid):
                team = {thread: way.thread(kernel, views) for thread in _indexes(block)}
                cuda.start_block(index)
                scheduler.run_block(index, team)
    except KernelError as error:
        record.fault = str(error)
        for frame, line in traceback.walk_tb(error.__traceback__):
            if record.journal.is_kernel(frame):
                record.journal.stretch.line = line
        profiler.announce(record)
        raise
    finally:
        lockstep.current.reset(token)
    profiler.announce(record)


def _one_for_each_axis(ndim: int) -> Any:
    return Int64(1) if ndim == 1 else (Int64(1),) * int(ndim)


class Cuda:
    """What the name ``cuda`` means inside a simulated kernel."""

    NAMES = standin.CUDA_NAMES

    def __init__(
        self,
        grid: Index,
        block: Index,
        shared_bytes: int,
        record: profiler.Record | None,
        pausing: Callable[[Callable[..., Any]], Any],
    ) -> None:
        self.syncthreads, self.popc, self.laneid = pausing(lambda: None), functions.popc, Int32(0)
        vars(self).update({name: pausing(ask) for name, ask in warps.ASK.items()})
        self.threadIdx, self.blockIdx = _xyz((), 0), _xyz((), 0)
        self.blockDim, self.gridDim = _xyz(block, 1), _xyz(grid, 1)
        self._threads = {index: _xyz(index, 0) for index in _indexes(block)}
        self._sizes = tuple(getattr(self.gridDim, a) * getattr(self.blockDim, a) for a in "xyz")
        self.shared = SimpleNamespace(array=self._shared_array)
        self.local = SimpleNamespace(array=self._local_array)
        self.atomic = SimpleNamespace(**{name: _atomic(op) for name, op in _ATOMICS.items()})
        self.warpsize = Int32(WARP)
        self.clock = Clock()
        self.clock.journal = record.journal if record else None
        self._shared_bytes, self._record = shared_bytes, record
        self._global: dict[int, Allocation] = {}

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"'sim' has no cuda.{name}. It has {', '.join(self.NAMES)}.")

    # What a kernel calls.

    @functions.gives(_one_for_each_axis)
    def grid(self, ndim: int) -> Any:
        thread, block, size = self.threadIdx, self.blockIdx, self.blockDim
        x = block.x * size.x + thread.x
        if int(ndim) == 1:
            return x
        return (x, block.y * size.y + thread.y, block.z * size.z + thread.z)[:ndim]

    @functions.gives(_one_for_each_axis)
    def gridsize(self, ndim: int) -> Any:
        return self._sizes[0] if int(ndim) == 1 else self._sizes[:ndim]

    @functions.gives(samples.Array.like)
    def _shared_array(self, shape: Any, dtype: Any, alignment: int | None = None) -> View:
        frame = sys._getframe(1)
        # Each call in the source has memory of its own.
        site = frame.f_code, sources.instruction(frame.f_code, frame.f_lasti)
        if site not in self._shared:
            dtype = np.dtype(dtype)
            if shape == 0:  # sized at the launch; all such arrays are the same memory
                memory, allocation = self._dynamic
                data = memory[: memory.size - memory.size % dtype.itemsize].view(dtype)
            else:
                data = np.zeros(shape, dtype)
                allocation = Allocation(data.ctypes.data, shared=True)
                self._shared_used += data.nbytes
            if self._shared_used > SHARED_LIMIT:
                raise ValueError(
                    f"a block has {SHARED_LIMIT} bytes of shared memory, "
                    f"but this kernel asks for {self._shared_used}. Use smaller tiles."
                )
            self._shared[site] = self._view(_assigned_name(*site), data, allocation)
        return self._shared[site]

    @functions.gives(samples.Array.like)
    def _local_array(self, shape: Any, dtype: Any, alignment: int | None = None) -> View:
        frame = sys._getframe(1)
        data = spoil(np.empty(shape, np.dtype(dtype)))
        allocation = Allocation(data.ctypes.data, shared=False, private=True)
        return View(_assigned_name(frame.f_code, frame.f_lasti), data, allocation, self.clock, None)

    # What the scheduler calls.

    def argument(self, name: str, value: Any, item_names: Sequence[str] = ()) -> Any:
        """Put a watch on an array. Views of one buffer share it, so races between them show."""
        if isinstance(value, tuple):
            names = item_names or [f"{name}[{i}]" for i in range(len(value))]
            return tuple(self.argument(*pair) for pair in zip(names, value, strict=True))
        if not isinstance(value, DeviceArray):
            return typed(value)
        origin = (value if value.base is None else value.base).data.ptr
        allocation = self._global.setdefault(origin, Allocation(origin, shared=False))
        return self._view(name, value._host, allocation)

    def start_block(self, index: Index) -> None:
        vars(self.blockIdx).update(zip("xyz", map(Int32, index), strict=False))
        memory = np.zeros(self._shared_bytes, np.uint8)
        self._dynamic = memory, Allocation(memory.ctypes.data, shared=True)
        self._shared: dict[tuple[CodeType, int], View] = {}
        self._shared_used = self._shared_bytes

    def start_turn(self, turn: Turn) -> None:
        self.threadIdx = self._threads[turn.thread]
        self.clock.turn, self.laneid = turn, Int32.wrap(turn.lane)

    def _view(self, name: str, data: Any, allocation: Allocation) -> View:
        tally = None
        if self._record is not None:
            start = data.ctypes.data - allocation.origin
            fresh = profiler.Tally(name, data, start, allocation.shared, self._record.lockstep)
            tally = self._record.tallies.setdefault(name, fresh)
        return View(name, data, allocation, self.clock, tally)


def _atomic(op: Callable[[Any, Any], Any]) -> Callable[[View, Any, Any], Any]:
    @functions.gives(lambda array, index, value: array.dtype(1))
    def apply(array: View, index: Any, value: Any) -> Any:
        return array.update(index, lambda old: op(old, cast(value, type(old))), sys._getframe(1))

    return apply


def _indexes(shape: Index) -> list[Index]:
    """List the indexes of a grid or block with x changing fastest, as a GPU numbers them."""
    return [index[::-1] for index in itertools.product(*map(range, reversed(shape)))]


def _xyz(values: Index, rest: int) -> SimpleNamespace:
    x, y, z = map(Int32.wrap, (*values, rest, rest, rest)[:3])
    return SimpleNamespace(x=x, y=y, z=z)


@functools.lru_cache(maxsize=256)
def _assigned_name(code: CodeType, call: int) -> str:
    """Find the variable that takes the result of a call, so that reports can use its name."""
    steps = list(dis.get_instructions(code))
    *_, place = (step.positions for step in steps if step.offset <= call)
    assert place is not None
    after = next(  # what `rewriting` has put around the call has the call's own place
        step
        for step in steps
        if step.offset > call and (step.opname.startswith("STORE_") or step.positions != place)
    )
    if not after.opname.startswith("STORE_"):
        return f"array_{place.lineno}_{place.col_offset}"
    # From Python 3.13, one instruction may name two variables.
    return str(after.argval[0] if isinstance(after.argval, tuple) else after.argval)

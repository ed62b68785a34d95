"""Run your own numba.cuda kernels on minigrad's tensors, and see what they do to memory."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from minigrad import _hints
from minigrad.viz import Slides, counts, phases
from minigrad_kernels.cuda.launcher import launch
from minigrad_kernels.sim import profiler
from minigrad_kernels.sim.memory import KernelError

__all__ = ["KernelError", "Profile", "launch", "profile"]


class Profile:
    """The accesses and branches of one launch on 'sim'. :api:`minigrad.cuda.profile` makes these.

    The counts are of what the kernel's source asks for. A GPU's compiler and caches may save some
    of it, so they explain a kernel's speed but do not measure it. An atomic update counts as a
    read and a write.

    Args:
        record: The simulator's own record of the launch.

    Attributes:
        kernel (str): The kernel's name.
        grid (tuple[int, ...]): The number of blocks along each axis.
        block (tuple[int, ...]): The number of threads in a block along each axis.
        global_reads (int): Elements read from the kernel's arguments, by all threads together.
        global_writes (int): Elements written to them.
        shared_reads (int): Elements read from shared memory.
        shared_writes (int): Elements written to it.
        shared_bytes (int): The size of a block's shared arrays, together.
        sectors (int): The 32-byte pieces of global memory that were moved. Threads of one warp
            that touch the same piece in the same instruction share it, so fewer is better.
        bank_conflicts (int): The extra passes that shared memory needed. Its 4-byte words are dealt
            out in turn to 32 banks. If a warp asks one bank for n different words in the same
            instruction, that adds n - 1. With 8-byte numbers, each half of the warp counts alone.
        divergent_branches (int): How often the threads of a warp went different ways, at a
            condition or at the end of a loop's round. Each side of an ``and`` or ``or`` is a
            condition of its own.
        fault (str | None): The report of the ``KernelError`` that ended the launch, if one did.

    Examples:
        >>> import minigrad as mg
        >>> from numba import cuda
        >>> @cuda.jit
        ... def differences(x, out):
        ...     i = cuda.grid(1)
        ...     out[i] = x[i + 1] - x[i]
        >>> x, out = mg.ones([4]).to("sim"), mg.zeros([3]).to("sim")
        >>> with mg.cuda.profile() as launches:
        ...     mg.cuda.launch(differences, 1, 3, x.buffer(), out.buffer(write=True))
        >>> launches[0].global_reads, launches[0].reads("x").tolist()
        (6, [1, 2, 2, 1])

        Here the odd threads of a warp leave the even ones, and all write to one bank.

        >>> @cuda.jit
        ... def column(x):
        ...     tile = cuda.shared.array((32, 32), x.dtype)
        ...     if cuda.threadIdx.x % 2:
        ...         tile[cuda.threadIdx.x, 0] = x[0]
        >>> with mg.cuda.profile() as launches:
        ...     mg.cuda.launch(column, 1, 32, x.buffer())
        >>> launches[0].divergent_branches, launches[0].bank_conflicts, launches[0].shared_bytes
        (1, 15, 4096)

    Devices:
        sim
    """

    def __init__(self, record: profiler.Record) -> None:
        self.kernel, self.grid, self.block = record.kernel, record.grid, record.block
        self._record, self._tallies, self.fault = record, record.tallies, record.fault
        arguments = [tally for tally in record.tallies.values() if not tally.shared]
        shared = [tally for tally in record.tallies.values() if tally.shared]
        self.global_reads = sum(tally.reads.total() for tally in arguments)
        self.global_writes = sum(tally.writes.total() for tally in arguments)
        self.shared_reads = sum(tally.reads.total() for tally in shared)
        self.shared_writes = sum(tally.writes.total() for tally in shared)
        self.shared_bytes = sum(tally.nbytes for tally in shared)
        self.sectors = sum(tally.sectors for tally in arguments)
        self.bank_conflicts = sum(tally.bank_conflicts for tally in shared)
        self.divergent_branches = record.lockstep.divergent_branches

    def __repr__(self) -> str:
        return (
            f"<{self.kernel}: global {self.global_reads} reads, {self.global_writes} writes; "
            f"shared {self.shared_reads} reads, {self.shared_writes} writes>"
        )

    def reads(self, name: str) -> np.ndarray[Any, Any]:
        """Count how often each element of one array was read.

        Args:
            name: The array's name in the kernel: an argument, or a shared array, whose counts are
                summed over the blocks.

        Returns:
            Whole numbers, in the shape of the array.
        """
        tally = self._tally(name)
        return tally.by_element(tally.reads)

    def writes(self, name: str) -> np.ndarray[Any, Any]:
        """Count how often each element of one array was written.

        Args:
            name: The array's name in the kernel, as for ``reads``.

        Returns:
            Whole numbers, in the shape of the array.
        """
        tally = self._tally(name)
        return tally.by_element(tally.writes)

    def plot(self) -> Any:
        """Draw each array that was touched, coloured by its reads above and its writes below.

        Returns:
            A matplotlib figure, or a :api:`minigrad.viz.Grid` where there is no matplotlib, as in
            the browser. An array of more than two axes is drawn as its rows.
        """
        return counts.draw_counts(self._record)

    def steps(self, *names: str) -> Slides:
        """Draw the launch one phase at a time. A phase is a block's work between two barriers.

        A slide quotes the kernel, shades the lines that touched memory, and marks where each thread
        stopped. Below, each array has a row for each thread and a column for each element that was
        touched. In a cell, ``3`` was read, ``→7`` was written, ``3→7`` is both, ``⇒7`` was left by
        an atomic update, and ``?`` is the access that 'sim' refused.

        Args:
            *names: The arrays to show, named as for ``reads``. With none, all are shown.

        Returns:
            A slide for each phase of each block. After a fault, the last one says what it was.

        Raises:
            ValueError: The launch had more than 64 threads in a block, 100 phases in all its
                blocks, or 20,000 reads and writes.

        Examples:
            >>> import minigrad as mg
            >>> from numba import cuda
            >>> @cuda.jit
            ... def swap(x):
            ...     other = x[1 - cuda.threadIdx.x]
            ...     cuda.syncthreads()
            ...     x[cuda.threadIdx.x] = other
            >>> x = mg.to_tensor([3.0, 7.0], place="sim")
            >>> with mg.cuda.profile() as launches:
            ...     mg.cuda.launch(swap, 1, 2, x.buffer(write=True))
            >>> launches[0].steps()
            <Slides of 2 steps from swap: block 0, phase 0>
        """
        shown = [self._tally(name).name for name in names or self._tallies]
        return phases.draw_phases(self._record, shown)

    def _tally(self, name: str) -> profiler.Tally:
        if name not in self._tallies:
            raise ValueError(f"{self.kernel} has no array {name!r}, only {list(self._tallies)}")
        return self._tallies[name]


@contextlib.contextmanager
def profile(*, faulty: bool = False) -> Iterator[list[Profile]]:
    """Count the memory accesses of every kernel that is launched on 'sim' in a ``with`` block.

    minigrad's own kernels are counted too. :chapter:`19` uses this to see what shared memory saves.

    Args:
        faulty: Also list a launch that ends in a ``KernelError``, counted as far as it got, so as
            to step through it. The error is raised all the same.

    Returns:
        A context manager. It gives a list, which holds one :api:`minigrad.cuda.Profile` for each
        launch once the block has ended.

    Examples:
        >>> import minigrad as mg
        >>> lstm = mg.nn.LSTM(2, 3).to("sim")
        >>> with mg.cuda.profile() as launches:
        ...     y, state = lstm(mg.ones([1, 10, 2]).to("sim"))
        >>> [(launch.kernel, launch.block) for launch in launches]
        [('forward_steps', (12,))]

    Devices:
        sim
    """
    records: list[profiler.Record] = []
    profiles: list[Profile] = []
    try:
        with profiler.listen(records):
            yield profiles
    finally:
        profiles.extend(Profile(record) for record in records if faulty or not record.fault)


_hints.attach(__name__)

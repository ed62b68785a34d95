"""An optimizer step as one loop: each number is read once and written once."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from minigrad_kernels import formulas
from minigrad_kernels.arrays import Array
from minigrad_kernels.cpu import threads
from minigrad_kernels.cpu.scalars import flush
from minigrad_kernels.formulas import Settings
from minigrad_kernels.optimizers import Rule

WORTH_A_THREAD = 8_000  # weights


@functools.cache
def _fused(rule: Rule, states: int, count: int, penalised: bool) -> Callable[..., None]:
    """Build the kernel for one rule. The arguments are constants in it, so no branch is left."""

    def step(part: int, parts: int, numbers: Array, arrays: tuple[Array, ...]) -> None:
        decay, settings = to_fixed_tuple(numbers, 3), to_fixed_tuple(numbers[3:], count)
        for i in threads.flat_piece(len(arrays[0]), part, parts):
            p, g = formulas.decay(arrays[0][i], arrays[1][i], *decay)
            if not penalised:  # l1 and l2 are 0: the compiler may drop their terms
                g = arrays[1][i]
            if states == 0:
                new = rule(p, g, settings)
            elif states == 1:
                new = rule(p, g, arrays[2][i], settings)
            elif states == 2:
                new = rule(p, g, arrays[2][i], arrays[3][i], settings)
            else:
                new = rule(p, g, arrays[2][i], arrays[3][i], arrays[4][i], settings)
            arrays[0][i] = new[0]
            for s in range(states):
                arrays[2 + s][i] = flush(new[1 + s])  # an unused weight's moments decay for ever

    step.__qualname__ = f"{rule.__name__}_{penalised}"  # each gets its own file in the cache
    return threads.threaded(step)


def update(
    rule: Rule, buffers: Sequence[tuple[Array, ...]], settings: Settings, decay: Settings
) -> None:
    """Update each (p, g, *state) in place. Large buffers are cut into one piece for each thread."""
    step = _fused(rule, len(buffers[0]) - 2, len(settings), penalised=any(decay[:2]))
    numbers = np.array([*decay, *settings])  # numba takes in one array faster than many numbers
    for arrays in buffers:
        if not arrays[1].flags.writeable:  # numba can only index a tuple of like arrays
            arrays = (arrays[0], arrays[1].copy(), *arrays[2:])
        step(threads.share(len(arrays[0]), WORTH_A_THREAD), numbers, arrays)

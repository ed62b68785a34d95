"""An optimizer step on a GPU: one launch for each buffer, and one thread for each weight."""

import functools
import inspect
from collections.abc import Sequence
from typing import Any, TypeAlias

from numba import cuda

from minigrad_kernels.arrays import Array
from minigrad_kernels.cuda.device_functions import formulas
from minigrad_kernels.cuda.launcher import launch
from minigrad_kernels.formulas import Settings
from minigrad_kernels.optimizers import Rule

Arrays: TypeAlias = tuple[Array, ...]

THREADS = 256
MAX_BLOCKS = 4096  # enough to fill any GPU; beyond it, a thread takes several weights


@functools.cache
def kernel_for(rule: Rule) -> Any:
    """Put the grid-stride loop around a rule, which takes (p, g, *state, settings)."""
    formula = getattr(formulas, rule.__name__)  # the same rule, as a device function
    names = list(inspect.signature(rule).parameters)[2:-1]  # of the state: for Adam, m and v
    count = len(names)
    if count > 3:
        raise ValueError(
            f"{rule.__name__} has {count} state arrays, but a kernel takes at most 3. "
            "Add a branch for it to kernel_for."
        )

    def step(p: Array, g: Array, state: Arrays, settings: Settings, decay: Settings) -> None:
        for i in range(cuda.grid(1), p.size, cuda.gridsize(1)):
            p_i, g_i = formulas.decay(p[i], g[i], *decay)
            if count == 0:
                (p[i],) = formula(p_i, g_i, settings)
            elif count == 1:
                (s1,) = state
                p[i], s1[i] = formula(p_i, g_i, s1[i], settings)
            elif count == 2:
                s1, s2 = state
                p[i], s1[i], s2[i] = formula(p_i, g_i, s1[i], s2[i], settings)
            else:
                s1, s2, s3 = state
                p[i], s1[i], s2[i], s3[i] = formula(p_i, g_i, s1[i], s2[i], s3[i], settings)

    # Profiles and fault reports say adam, m and v, and not step, state[0] and state[1].
    step.__name__ = step.__qualname__ = rule.__name__
    vars(step)["item_names"] = {"state": names}
    return cuda.jit(step)


def update(rule: Rule, buffers: Sequence[Arrays], settings: Settings, decay: Settings) -> None:
    """Update each (p, g, *state) in place."""
    for p, g, *state in buffers:
        blocks = min((p.size + THREADS - 1) // THREADS, MAX_BLOCKS)
        if blocks:
            launch(kernel_for(rule), blocks, THREADS, p, g, tuple(state), settings, decay)

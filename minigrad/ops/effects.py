"""Ops that return nothing, and change something. A trace repeats them, but recompute does not."""

from __future__ import annotations

import threading
from collections.abc import Callable

import numpy as np

from minigrad.autograd import versions
from minigrad.autograd.op import Op
from minigrad_kernels.arrays import Array


class _Recompute(threading.local):
    repeating = False  # it is calling a function for the second time, in this thread


recompute_state = _Recompute()


def _blend(running: Array, batch: Array, momentum: float) -> tuple[()]:
    if recompute_state.repeating:
        return ()
    versions.stamp(running)
    running *= momentum
    running += (1 - momentum) * np.reshape(batch, running.shape)
    return ()


def _notify(listener: Callable[[], None]) -> tuple[()]:
    if not recompute_state.repeating:
        listener()
    return ()


notify = Op("notify", _notify, effect=True)
update_running = Op("update_running", _blend, effect=True)

"""Ops that return nothing, and change something. A trace repeats them, as it does any op."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from minigrad.autograd import versions
from minigrad.autograd.op import Op
from minigrad_kernels.arrays import Array

if TYPE_CHECKING:
    pass


def _blend(running: Array, batch: Array, momentum: float) -> tuple[()]:
    versions.stamp(running)
    running *= momentum
    running += (1 - momentum) * np.reshape(batch, running.shape)
    return ()


def _notify(listener: Callable[[], None]) -> tuple[()]:
    listener()
    return ()


notify = Op("notify", _notify, effect=True)
update_running = Op("update_running", _blend, effect=True)

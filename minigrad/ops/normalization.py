"""The one part of batch normalization that is no composition: it writes its running statistics."""

from __future__ import annotations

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


update_running = Op("update_running", _blend, effect=True)

"""Keep some elements and make the rest 0. A product with the mask would turn inf and NaN to NaN."""

import numpy as np

from minigrad_kernels.arrays import Array

_BITS = {4: "int32", 8: "int64"}


def select(mask: Array, values: Array) -> Array:
    """Compute ``np.where(mask, values, 0)`` for floats.

    On the CPU, np.where branches on each element, and a random mask makes it five times as slow as
    a product. So this multiplies the bits, read as integers, by 0 or 1.
    """
    if type(values) is not np.ndarray:
        return np.where(mask, values, 0)
    return np.asarray(values.view(_BITS[values.itemsize]) * mask).view(values.dtype)

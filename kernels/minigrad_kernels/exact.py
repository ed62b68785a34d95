"""Single passes over large arrays, which threads make faster and leave the same to the last bit."""

import numpy as np

from minigrad_kernels import backends, masks
from minigrad_kernels.arrays import Array

LARGE = 20_000  # numbers


def add(a: Array, b: Array) -> Array:
    """Compute a + b."""
    if type(a) is np.ndarray and a.size >= LARGE and (kernels := backends.loaded(a, b)):
        return kernels.add(a, b)
    return a + b


def add_to(a: Array, b: Array) -> None:
    """Do a += b."""
    if a.size >= LARGE and (kernels := backends.loaded(a, b)) and a.flags.carray:
        kernels.accumulate(a, b)
    else:
        a += b


def clear(a: Array) -> None:
    """Fill an array with zeros."""
    if a.size >= LARGE and (kernels := backends.loaded(a, a)) and a.flags.carray:
        kernels.accumulate(a, None)
    else:
        a.fill(0)


def relu(x: Array) -> Array:
    """Compute max(x, 0)."""
    if x.size >= LARGE and (kernels := backends.loaded(x, x)):
        return kernels.relu(x, x)
    return np.maximum(x, 0)


def where_nonzero(x: Array, values: Array) -> Array:
    """Compute where(x != 0, values, 0)."""
    if x.size >= LARGE and (kernels := backends.loaded(x, values)):
        return kernels.where_nonzero(x, values)
    return masks.select(x != 0, values)

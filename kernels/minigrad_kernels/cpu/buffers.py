"""Memory that is used again, since the system charges for every fresh page.

A block is lent to one array. Every view of that array keeps it alive, and only when it has died
does the block come back. So nothing that anyone still holds is ever written to.
"""

import math
import weakref
from collections.abc import Sequence
from pickle import PickleBuffer
from typing import Any, NamedTuple

import numpy as np

from minigrad_kernels.arrays import Array, address_of

LIMIT = 256 * 2**20  # bytes in all the blocks that are kept, lent or idle
SMALL = 2**13  # bytes; malloc reuses such arrays well enough
CACHE_LINE = 64  # bytes; an array starts where one does, so that no load lies across two


class _Block(NamedTuple):
    memory: Any  # a PickleBuffer. Were it an ndarray, views would hold it and not the lent array
    start: int


_idle: dict[int, list[_Block]] = {}  # by size
_lent: dict[int, tuple[weakref.ref[Array], int, _Block]] = {}  # by the id of the reference
kept = 0  # bytes


def empty(shape: Sequence[int], dtype: np.dtype[Any]) -> Array:
    """Allocate an array, as ``np.empty`` does."""
    global kept
    needed = math.prod(shape) * dtype.itemsize
    if needed < SMALL:
        return np.empty(shape, dtype)
    step = 1 << (int(needed).bit_length() - 4)  # sizes within an eighth of each other share blocks
    size = -(-needed // step) * step
    try:
        block = _idle[size].pop()
    except LookupError:
        if kept + size > LIMIT:
            release()
        memory: Array = np.empty(size + CACHE_LINE, np.uint8)
        block = _Block(PickleBuffer(memory), -address_of(memory) % CACHE_LINE)
        if kept + size > LIMIT:
            return np.ndarray(shape, dtype, *block)
        kept += size
    array = np.ndarray(shape, dtype, *block)
    loan = weakref.ref(array, _take_back)
    _lent[id(loan)] = loan, size, block
    return array


def _take_back(loan: weakref.ref[Array], lent: Any = _lent, idle: Any = _idle) -> None:
    """This may run while Python shuts down, when the module's names are gone."""
    _, size, block = lent.pop(id(loan))
    idle.setdefault(size, []).append(block)


def release() -> None:
    """Give the idle blocks back to the system."""
    global kept
    for size in list(_idle):
        freed = size * len(_idle.pop(size, ()))
        kept -= freed

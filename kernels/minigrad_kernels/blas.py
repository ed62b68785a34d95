"""Keep the threads of numpy's matrix library, BLAS, from taking the cores away from ours.

Once a product has woken them, they spin for a long while in the hope of another. A kernel that
runs in that time gets half the machine. For a middling product they are not worth that.
"""

import ctypes
import functools
import os
import threading
from typing import Any

import numpy as np

from minigrad_kernels.arrays import Array

MAY_USE_THREADS = 2**18  # multiply-adds; OpenBLAS does a smaller product on one thread anyway
# OpenBLAS, MKL and a Mac's Accelerate each obey one of these, if it is set before they load.
THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")

_holding = threading.Lock()  # the thread count belongs to the whole process


class _Accelerate:
    """Apple's BLAS, which threadpoolctl does not know. It has a switch, for the calling thread."""

    def __init__(self) -> None:
        library = ctypes.CDLL("/System/Library/Frameworks/Accelerate.framework/Accelerate")
        self._is_single, self._set_single = library.BLASGetThreading, library.BLASSetThreading
        self._cores = os.cpu_count() or 1

    def get_num_threads(self) -> int:
        return 1 if self._is_single() else self._cores

    def set_num_threads(self, count: int) -> None:
        self._set_single(int(count < self._cores))  # there is nothing between one and all


def _accelerate() -> list[Any]:
    try:
        return [_Accelerate()]
    except (OSError, AttributeError):  # the switch came with macOS 15
        return []


@functools.cache
def _libraries() -> list[Any]:
    try:
        from threadpoolctl import ThreadpoolController
    except ImportError:  # in the browser, which has no threads either
        return []
    return [*ThreadpoolController().select(user_api="blas").lib_controllers, *_accelerate()]


def limit_threads(most: int) -> None:
    """Limit the libraries that are loaded, and those that this process or its children load."""
    from threadpoolctl import ThreadpoolController

    for variable in THREAD_VARIABLES:
        os.environ.setdefault(variable, str(most))
    for library in (*ThreadpoolController().lib_controllers, *_accelerate()):  # OpenMP too
        library.set_num_threads(min(most, library.get_num_threads()))


def matmul_on_one_thread(a: Array, b: Array) -> Array:
    """Multiply as ``np.matmul`` does, and leave BLAS's settings as they were."""
    libraries = _libraries()
    if not _holding.acquire(blocking=False):  # another caller has set the count, and will reset it
        return np.matmul(a, b)
    counts = [library.get_num_threads() for library in libraries]
    try:
        for library in libraries:
            library.set_num_threads(1)
        return np.matmul(a, b)
    finally:
        for library, count in zip(libraries, counts, strict=True):
            library.set_num_threads(count)
        _holding.release()

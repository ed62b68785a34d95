"""The array library of the 'gpu' device. Importing it fails, and says why, where there is none."""

import importlib
from typing import Any

from minigrad_kernels.arrays import Array
from minigrad_kernels.cuda.requirements import gpu_problem

if problem := gpu_problem():
    raise RuntimeError(
        f"the 'gpu' device is not available. {problem} "
        "Without a GPU, use 'sim': it runs the same kernels on the CPU."
    )

_cupy: Any = importlib.import_module("cupy")


def asarray(host: Array) -> Array:
    """Copy a numpy array to the GPU."""
    return _cupy.asarray(host)


def empty(shape: Any, dtype: Any) -> Array:
    """Make an array on the GPU whose values are yet to be set."""
    return _cupy.empty(shape, dtype)


def add_at(array: Array, index: Any, values: Array) -> None:
    """Do ``array[index] += values``, adding as often as an element is picked."""
    _cupy.add.at(array, index, values)


def synchronize() -> None:
    """Wait for every kernel and copy that has been queued."""
    _cupy.cuda.runtime.deviceSynchronize()

"""Ask about the GPU, in Paddle's words. To launch kernels of your own, see ``minigrad.cuda``."""

import functools
import importlib
import sys

from minigrad import _hints
from minigrad.device.places import ONE_CARD

__all__ = ["device_count", "synchronize"]


@functools.cache
def _usable() -> bool:
    return not importlib.import_module("minigrad_kernels.cuda.requirements").gpu_problem()


def device_count() -> int:
    """Count the GPUs that can be used. If one is missing, ``minigrad doctor`` says why.

    Returns:
        1 if the 'gpu' device works here, and otherwise 0.

    Examples:
        >>> import minigrad as mg
        >>> mg.device.cuda.device_count() <= 1
        True
    """
    return int(_usable())


def synchronize(device: str | int | None = None) -> None:
    """Wait until the GPU has done all that it was given, as you must before you read a clock.

    'cpu' and 'sim' finish each op before they return, so without a GPU there is no wait.

    Args:
        device: A place, or the card's number, which is 0.

    Examples:
        >>> import minigrad as mg
        >>> mg.device.cuda.synchronize()
    """
    if device not in (None, 0, "gpu", "gpu:0", "sim", "cpu"):
        raise ValueError(f"there is no device {device!r}: {ONE_CARD}")
    if gpu := sys.modules.get("minigrad_kernels.cuda.gpu"):  # or else it was never used
        gpu.synchronize()


_hints.attach(__name__)

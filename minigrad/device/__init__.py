"""Where new tensors live, and which kernels the CPU runs."""

from minigrad import _hints
from minigrad.device import cuda
from minigrad.device.places import ONE_CARD, CPUPlace, CUDAPlace, Place
from minigrad_kernels import arrays, backends

__all__ = [
    "CPUPlace",
    "CUDAPlace",
    "Place",
    "cuda",
    "get_device",
    "is_compiled_with_cuda",
    "set_device",
]

_device = "cpu"


def to_place(place: str | None) -> str:
    """Check a device's name, and that the device can be used. None stands for the current one."""
    if place is None:
        return _device
    name = place.removesuffix(":0") if isinstance(place, str) else place
    if name not in arrays.DEVICES:
        hint = " (CUDA is called 'gpu' here)" if str(name).startswith("cuda") else ""
        if str(name).startswith("gpu:"):
            hint = f": {ONE_CARD}"
        raise ValueError(f"the device must be 'cpu', 'gpu' or 'sim', not {place!r}{hint}")
    arrays.library(name)
    return name


def set_device(device: str) -> None:
    """Choose where new tensors and layers are made. Those that exist stay where they are.

    'sim' runs the CUDA kernels on the CPU, one thread at a time. It needs no GPU and finds data
    races, but is far too slow for real training. :chapter:`18` uses it.

    Args:
        device: 'cpu', 'gpu' or 'sim'.

    Raises:
        RuntimeError: The device cannot be used. The message says what is missing.

    Examples:
        >>> import minigrad as mg
        >>> mg.set_device('sim')
        >>> mg.ones([2])
        Tensor([1., 1.], place='sim')
    """
    global _device
    _device = to_place(device)


def get_device() -> str:
    """Name the device on which new tensors are made.

    Returns:
        'cpu', 'gpu' or 'sim'.

    Examples:
        >>> import minigrad as mg
        >>> mg.get_device()
        'cpu'
    """
    return _device


def is_compiled_with_cuda() -> bool:
    """Tell whether ``set_device('gpu')`` would work, which is what programs use this to ask.

    Returns:
        True if there are a card, its driver and the ``cuda12`` or ``cuda13`` extra.

    Examples:
        >>> import minigrad as mg
        >>> mg.set_device('gpu' if mg.is_compiled_with_cuda() else 'cpu')
    """
    return cuda.device_count() > 0


def set_backend(backend: str) -> None:
    """Choose the kernels that the CPU runs, in place of the ``MINIGRAD_BACKEND`` variable.

    'numba' is the fastest, but compiles for some seconds the first time it is ever used.
    'numpy' never waits. 'auto', the default, takes numba where it imports and the work is
    big enough to repay the wait. :chapter:`17` explains the difference.

    Args:
        backend: 'auto', 'numpy' or 'numba'.

    Examples:
        >>> import minigrad as mg
        >>> mg.set_backend('numpy')
        >>> mg.get_backend()
        'numpy'
    """
    backends.set_backend(backend)


def get_backend() -> str:
    """Name the choice of CPU kernels.

    Returns:
        'auto', 'numpy' or 'numba'.

    Examples:
        >>> import minigrad as mg
        >>> mg.set_backend('auto')
        >>> mg.get_backend()
        'auto'
    """
    return backends.get_backend()


_hints.attach(__name__)

"""Names that Paddle programs expect, and that ask nothing new of the engine."""

from minigrad import _hints
from minigrad._base.dtypes import get_default_dtype, set_default_dtype
from minigrad.checkpoint import load, save
from minigrad.device import CPUPlace, CUDAPlace, set_device
from minigrad.nn.parameter import ParamAttr
from minigrad.ops import seed

__all__ = [
    "CPUPlace",
    "CUDAPlace",
    "ParamAttr",
    "disable_signal_handler",
    "disable_static",
    "get_default_dtype",
    "in_dynamic_mode",
    "load",
    "save",
    "seed",
    "set_default_dtype",
]


def disable_static(place: str | None = None) -> None:
    """Choose eager mode, which is the only one.

    Args:
        place: If given, it is passed to :api:`minigrad.set_device`.

    Examples:
        >>> import minigrad as mg
        >>> mg.disable_static(mg.CPUPlace())
        >>> mg.get_device()
        'cpu'
    """
    if place is not None:
        set_device(place)


def in_dynamic_mode() -> bool:
    """Tell whether ops run as they are called. They do, also while ``to_static`` traces them.

    Returns:
        True.

    Examples:
        >>> import minigrad as mg
        >>> mg.in_dynamic_mode()
        True
    """
    return True


def disable_signal_handler() -> None:
    """Leave signals to Python. Paddle installs handlers of its own; minigrad has none to remove.

    Examples:
        >>> import minigrad as mg
        >>> mg.disable_signal_handler()
    """


_hints.attach(__name__)

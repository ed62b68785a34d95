"""Find the user's own line, however deep inside minigrad the question is asked."""

import inspect
import linecache
import warnings
from types import FrameType

_LIBRARIES = ("minigrad", "minigrad_kernels", "numpy", "copy")


def _users_frame() -> tuple[FrameType, int]:
    frame, depth = inspect.currentframe(), 0
    assert frame is not None
    while frame.f_back and frame.f_globals.get("__name__", "").split(".")[0] in _LIBRARIES:
        frame, depth = frame.f_back, depth + 1
    return frame, depth


def users_line() -> tuple[str, int, str]:
    """Give the file, number and text of the innermost running line outside minigrad and numpy."""
    frame, _ = _users_frame()
    file, number = frame.f_code.co_filename, frame.f_lineno
    return file, number, linecache.getline(file, number).strip()


def warn(message: str) -> None:
    """Warn of a slip, at that line."""
    warnings.warn(message, stacklevel=_users_frame()[1])

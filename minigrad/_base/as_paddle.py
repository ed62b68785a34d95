"""What holds only while ``import paddle`` gives minigrad.

Before Paddle 2.5 a scalar had the shape [1], so courses of that age write ``loss.numpy()[0]``.
"""

import sys
from typing import Any

import numpy as np

from minigrad._base.caller import warn


def is_on() -> bool:
    """Tell whether ``paddle`` means minigrad."""
    return sys.modules.get("paddle") is sys.modules["minigrad"]


def forgives(problem: str) -> bool:
    """Tell whether an error is to be a warning, and if so give it, at the line of the course."""
    if is_on():
        warn(problem)
    return is_on()


def is_old_index(key: object) -> bool:
    """Tell, with a warning, whether a scalar's index is such a course's ``[0]``."""
    problem = "[0] of a scalar is taken to be the scalar, as before Paddle 2.5. Write x.item()."
    return type(key) is int and key == 0 and forgives(problem)


def for_old_index(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """Let the ndarray of a scalar take that index too."""
    return array.view(_Scalar) if array.ndim == 0 and is_on() else array


class _Scalar(np.ndarray[Any, Any]):
    """But for that index, it is printed, pickled and computed with as a plain ndarray."""

    def __getitem__(self, key: Any) -> Any:
        return np.asarray(self)[() if self.ndim == 0 and is_old_index(key) else key]

    def __iter__(self) -> Any:
        return iter(np.asarray(self))

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.asarray(self).__reduce_ex__(protocol)

"""Check a setting when it is given, and not a thousand steps later."""

import math
import numbers
from typing import Any

from minigrad._base.variable import is_tensor


def plain(name: str, value: Any) -> Any:
    """Take the number out of a tensor of one element, and leave anything else as it is."""
    return value._as_setting(name) if is_tensor(value) else value


def number(name: str, value: Any, low: float = 0.0, below: float = math.inf) -> float:
    """Give a setting as a Python float, if ``low <= value < below``."""
    value = plain(name, value)
    if not isinstance(value, numbers.Real) or isinstance(value, bool):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    if not low <= float(value) < below:
        limit = "finite" if below == math.inf else f"below {below:g}"
        raise ValueError(f"{name} must be at least {low:g} and {limit}, not {value}")
    return float(value)


def count(name: str, value: Any, low: int = 1) -> int:
    """Give a setting as a Python int, if it is a whole number from ``low`` up."""
    value = plain(name, value)
    if not number(name, value, low).is_integer():
        raise ValueError(f"{name} must be a whole number, not {value}")
    return int(value)


def sizes(**named: Any) -> list[int]:
    """Give positive integers as Python ints. Unlike a count, a size cannot be written 1e3."""
    named = {name: plain(name, size) for name, size in named.items()}
    for name, size in named.items():
        if not isinstance(size, numbers.Integral) or isinstance(size, bool) or int(size) < 1:
            raise ValueError(f"{name} must be a positive integer, not {size!r}")
    return [int(size) for size in named.values()]


def fraction(name: str, value: float) -> float:
    """Give a chance or a share back, if it is from 0 to 1."""
    share: float = plain(name, value)
    if not hasattr(share, "__float__"):
        raise TypeError(f"{name} must be a number from 0 to 1, not {type(share).__name__}")
    if not 0 <= share <= 1:
        raise ValueError(f"{name} must be from 0 to 1, not {share}")
    return share


def in_order(low_name: str, low: float, high_name: str, high: float) -> None:
    """Refuse a lower bound that is above the upper one."""
    if low > high:
        raise ValueError(f"{low_name} must not be above {high_name}, but they are {low} and {high}")


def choice(name: str, value: str, *choices: str) -> str:
    """Give a word back, if it is one of the choices."""
    if value not in choices:
        *first, last = map(repr, choices)
        listed = f"{', '.join(first)} or {last}" if first else last
        raise ValueError(f"{name} must be {listed}, not {value!r}")
    return value

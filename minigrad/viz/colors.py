"""The colours of charts: ten for marks, as in matplotlib, and three scales for images."""

from numbers import Integral
from typing import Any

import numpy as np

_CYCLE = {
    **{"blue": "#1f77b4", "orange": "#ff7f0e", "green": "#2ca02c", "red": "#d62728"},
    **{"purple": "#9467bd", "brown": "#8c564b", "pink": "#e377c2", "grey": "#7f7f7f"},
    **{"olive": "#bcbd22", "cyan": "#17becf"},
}
NAMED = _CYCLE | {"gray": _CYCLE["grey"], "black": "#000000"}
# Each is white where there is nothing, so that it reads the same when a dark page inverts it.
SCALES = {
    "blue": ["#e6f0fa", "#a6cbe6", "#529dcc", "#1d6bb0", "#08306b"],
    "grey": ["#ffffff", "#000000"],
    "signed": ["#0a4a90", "#67a9cf", "#ffffff", "#ef8a62", "#9c1127"],
}
_NOT_FINITE = (255, 0, 255)


def checked(color: object) -> str | int:
    """Take the name of a colour, or its number in the cycle."""
    if isinstance(color, (Integral, np.bool_)):
        return int(color)
    if isinstance(color, str) and color in NAMED:
        return color
    raise ValueError(f"a color is a whole number or one of {', '.join(NAMED)}; not {color!r}")


def code(color: str | int) -> str:
    """Write a colour as ``#rrggbb``."""
    return NAMED[color] if isinstance(color, str) else list(_CYCLE.values())[color % len(_CYCLE)]


def shade(values: np.ndarray[Any, Any], scale: str, low: float, high: float) -> Any:
    """Give each number its red, green and blue, from 0 to 255."""
    stops = np.array([list(bytes.fromhex(stop[1:])) for stop in SCALES[scale]])
    places = np.linspace(low, high, len(stops))
    pixels = np.stack([np.interp(values, places, channel) for channel in stops.T], axis=-1)
    if low == 0 and scale == "blue":
        pixels[values == 0] = 255  # so that nothing differs from a little
    pixels[~np.isfinite(values)] = _NOT_FINITE
    return pixels.round().astype(np.uint8)

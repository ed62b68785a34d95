"""A program is a list of steps."""

import math
from dataclasses import dataclass
from typing import Any

from minigrad.autograd.op import Op
from minigrad.device import Place


@dataclass(eq=False)
class Value:
    """A variable of the program. It stands for an array, or for an op's reserve."""

    shape: tuple[int, ...] | None  # None for a reserve
    dtype: str
    on_host: bool
    name: str = ""  # what the user calls it, if anything


@dataclass
class Step:
    """One call of an op."""

    op: Op
    inputs: list[Any]  # Values, and plain numbers
    settings: dict[str, Any]
    outputs: list[Value]
    several: bool = False  # the op returns a tuple
    tracked: tuple[bool, ...] = ()  # for each input, whether a gradient flows into it

    @property
    def reads(self) -> list[Value]:
        return [x for x in self.inputs if isinstance(x, Value)]


def literal(x: Any) -> str | None:
    """Write a plain value as Python source, or give None if that cannot be done exactly."""
    if x is None or x is ... or type(x) in (bool, int, str):
        return repr(x)
    if isinstance(x, Place):
        return repr(x)
    if type(x) is float:
        return repr(x) if math.isfinite(x) else f"float('{x}')"
    if type(x) in (tuple, slice):
        parts = x if type(x) is tuple else (x.start, x.stop, x.step)
        return repr(x) if all(literal(part) == repr(part) for part in parts) else None
    return None

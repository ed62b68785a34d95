"""From eager to static: trace a function once, then run it as straight-line code over arrays."""

from minigrad import _hints
from minigrad.jit.static import StaticFunction, to_static
from minigrad.jit.training import BuildStrategy

__all__ = ["BuildStrategy", "StaticFunction", "to_static"]

_hints.attach(__name__)

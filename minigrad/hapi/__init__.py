"""The high-level API: a training loop that is ready made, and the size and cost of a network."""

from minigrad import _hints
from minigrad.hapi.model import Model
from minigrad.hapi.model_flops import flops
from minigrad.hapi.model_summary import summary

__all__ = ["Model", "flops", "summary"]

_hints.attach(__name__)

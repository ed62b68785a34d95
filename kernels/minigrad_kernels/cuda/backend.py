"""The functions that every backend has."""

from minigrad_kernels.cuda.lstm import lstm_backward, lstm_forward
from minigrad_kernels.cuda.optimizers import update

__all__ = ["CELLS", "update"]

CELLS = {"lstm": (lstm_forward, lstm_backward)}

"""The kernels in plain numpy: the easiest to read, and the ones the others are held to."""

from minigrad_kernels.reference.lstm import lstm_backward, lstm_forward
from minigrad_kernels.reference.optimizers import update

__all__ = ["CELLS", "update"]

CELLS = {"lstm": (lstm_forward, lstm_backward)}

"""Recurrent layers and cells. Their steps and loops are in ``minigrad.ops.recurrent``."""

from minigrad.nn.recurrent.cells import GRUCell, LSTMCell, SimpleRNNCell
from minigrad.nn.recurrent.layers import GRU, LSTM, SimpleRNN
from minigrad.nn.recurrent.wrappers import RNN, BiRNN

__all__ = ["GRU", "LSTM", "RNN", "BiRNN", "GRUCell", "LSTMCell", "SimpleRNN", "SimpleRNNCell"]

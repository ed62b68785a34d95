"""Layers, losses and what else a neural network is built from."""

from minigrad import _hints
from minigrad.nn import functional, initializer
from minigrad.nn.activation import GELU, LeakyReLU, ReLU, Sigmoid, Silu, Tanh
from minigrad.nn.adaptive import AdaptiveAvgPool2D
from minigrad.nn.clip import ClipGradByGlobalNorm, ClipGradByNorm, ClipGradByValue
from minigrad.nn.containers import LayerList, ParameterList, Sequential
from minigrad.nn.convolution import Conv2D
from minigrad.nn.cross_entropy import CrossEntropyLoss
from minigrad.nn.dropout import Dropout
from minigrad.nn.embedding import Embedding
from minigrad.nn.layer import Layer
from minigrad.nn.linear import Flatten, Linear
from minigrad.nn.loss import BCEWithLogitsLoss, L1Loss, MSELoss
from minigrad.nn.mindspore import Cell, Jvp, Vjp
from minigrad.nn.normalization import BatchNorm1D, BatchNorm2D, LayerNorm
from minigrad.nn.pooling import AvgPool2D, MaxPool2D
from minigrad.nn.recurrent import GRU, LSTM, RNN, BiRNN, GRUCell, LSTMCell, SimpleRNN, SimpleRNNCell
from minigrad.nn.softmax import Softmax

__all__ = [
    "GELU",
    "GRU",
    "LSTM",
    "RNN",
    "AdaptiveAvgPool2D",
    "AvgPool2D",
    "BCEWithLogitsLoss",
    "BatchNorm1D",
    "BatchNorm2D",
    "BiRNN",
    "Cell",
    "ClipGradByGlobalNorm",
    "ClipGradByNorm",
    "ClipGradByValue",
    "Conv2D",
    "CrossEntropyLoss",
    "Dropout",
    "Embedding",
    "Flatten",
    "GRUCell",
    "Jvp",
    "L1Loss",
    "LSTMCell",
    "Layer",
    "LayerList",
    "LayerNorm",
    "LeakyReLU",
    "Linear",
    "MSELoss",
    "MaxPool2D",
    "ParameterList",
    "ReLU",
    "Sequential",
    "Sigmoid",
    "Silu",
    "SimpleRNN",
    "SimpleRNNCell",
    "Softmax",
    "Tanh",
    "Vjp",
    "functional",
    "initializer",
]

_hints.attach(__name__)

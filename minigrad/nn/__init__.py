"""Layers, losses and what else a neural network is built from."""

from minigrad import _hints
from minigrad.nn import functional, initializer
from minigrad.nn.activation import GELU, LeakyReLU, ReLU, Sigmoid, Silu, Swish, Tanh
from minigrad.nn.adaptive import AdaptiveAvgPool1D, AdaptiveAvgPool2D, AdaptiveMaxPool2D
from minigrad.nn.attention import MultiHeadAttention
from minigrad.nn.clip import ClipGradByGlobalNorm, ClipGradByNorm, ClipGradByValue
from minigrad.nn.containers import LayerList, ParameterList, Sequential
from minigrad.nn.convolution import Conv1D, Conv2D
from minigrad.nn.cross_entropy import CrossEntropyLoss, NLLLoss
from minigrad.nn.dropout import Dropout, Dropout2D
from minigrad.nn.embedding import Embedding
from minigrad.nn.layer import Layer
from minigrad.nn.linear import Flatten, Linear
from minigrad.nn.loss import BCELoss, BCEWithLogitsLoss, L1Loss, MSELoss
from minigrad.nn.mindspore import Cell, Jvp, Vjp
from minigrad.nn.normalization import BatchNorm, BatchNorm1D, BatchNorm2D, LayerNorm
from minigrad.nn.pooling import AvgPool1D, AvgPool2D, MaxPool1D, MaxPool2D
from minigrad.nn.recurrent import GRU, LSTM, RNN, BiRNN, GRUCell, LSTMCell, SimpleRNN, SimpleRNNCell
from minigrad.nn.softmax import LogSoftmax, Softmax
from minigrad.nn.transformer import (
    Transformer,
    TransformerDecoder,
    TransformerDecoderLayer,
    TransformerEncoder,
    TransformerEncoderLayer,
)
from minigrad.nn.transposed import Conv2DTranspose
from minigrad.nn.upsample import Upsample

__all__ = [
    "GELU",
    "GRU",
    "LSTM",
    "RNN",
    "AdaptiveAvgPool1D",
    "AdaptiveAvgPool2D",
    "AdaptiveMaxPool2D",
    "AvgPool1D",
    "AvgPool2D",
    "BCELoss",
    "BCEWithLogitsLoss",
    "BatchNorm",
    "BatchNorm1D",
    "BatchNorm2D",
    "BiRNN",
    "Cell",
    "ClipGradByGlobalNorm",
    "ClipGradByNorm",
    "ClipGradByValue",
    "Conv1D",
    "Conv2D",
    "Conv2DTranspose",
    "CrossEntropyLoss",
    "Dropout",
    "Dropout2D",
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
    "LogSoftmax",
    "MSELoss",
    "MaxPool1D",
    "MaxPool2D",
    "MultiHeadAttention",
    "NLLLoss",
    "ParameterList",
    "ReLU",
    "Sequential",
    "Sigmoid",
    "Silu",
    "SimpleRNN",
    "SimpleRNNCell",
    "Softmax",
    "Swish",
    "Tanh",
    "Transformer",
    "TransformerDecoder",
    "TransformerDecoderLayer",
    "TransformerEncoder",
    "TransformerEncoderLayer",
    "Upsample",
    "Vjp",
    "functional",
    "initializer",
]

_hints.attach(__name__)

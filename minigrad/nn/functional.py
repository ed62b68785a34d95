"""The layers as plain functions, which take their weights as arguments. Import it as ``F``."""

from minigrad import _hints
from minigrad.nn.activation import gelu, leaky_relu, relu, sigmoid, silu, softplus
from minigrad.nn.adaptive import adaptive_avg_pool2d
from minigrad.nn.convolution import conv2d, pad
from minigrad.nn.cross_entropy import cross_entropy
from minigrad.nn.dropout import dropout
from minigrad.nn.embedding import embedding, one_hot
from minigrad.nn.linear import linear
from minigrad.nn.loss import binary_cross_entropy_with_logits, l1_loss, mse_loss
from minigrad.nn.normalization import batch_norm, layer_norm
from minigrad.nn.pooling import avg_pool2d, max_pool2d
from minigrad.nn.softmax import log_softmax, softmax
from minigrad.ops import tanh

__all__ = [
    "adaptive_avg_pool2d",
    "avg_pool2d",
    "batch_norm",
    "binary_cross_entropy_with_logits",
    "conv2d",
    "cross_entropy",
    "dropout",
    "embedding",
    "gelu",
    "l1_loss",
    "layer_norm",
    "leaky_relu",
    "linear",
    "log_softmax",
    "max_pool2d",
    "mse_loss",
    "one_hot",
    "pad",
    "relu",
    "sigmoid",
    "silu",
    "softmax",
    "softplus",
    "tanh",
]

_hints.attach(__name__)

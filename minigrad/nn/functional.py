"""The layers as plain functions, which take their weights as arguments. Import it as ``F``."""

from minigrad import _hints
from minigrad.nn.activation import gelu, leaky_relu, relu, sigmoid, silu, softplus, swish
from minigrad.nn.adaptive import adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_max_pool2d
from minigrad.nn.attention import scaled_dot_product_attention
from minigrad.nn.convolution import conv1d, conv2d
from minigrad.nn.cross_entropy import cross_entropy, nll_loss, softmax_with_cross_entropy
from minigrad.nn.dropout import dropout, dropout2d
from minigrad.nn.embedding import embedding, one_hot
from minigrad.nn.linear import linear
from minigrad.nn.loss import (
    binary_cross_entropy,
    binary_cross_entropy_with_logits,
    l1_loss,
    mse_loss,
    square_error_cost,
)
from minigrad.nn.normalization import batch_norm, layer_norm
from minigrad.nn.padding import pad
from minigrad.nn.patches import unfold
from minigrad.nn.pooling import avg_pool1d, avg_pool2d, max_pool1d, max_pool2d
from minigrad.nn.similarity import cosine_similarity
from minigrad.nn.softmax import log_softmax, softmax
from minigrad.nn.transposed import conv2d_transpose
from minigrad.nn.upsample import interpolate, upsample
from minigrad.ops import tanh

__all__ = [
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_max_pool2d",
    "avg_pool1d",
    "avg_pool2d",
    "batch_norm",
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "conv1d",
    "conv2d",
    "conv2d_transpose",
    "cosine_similarity",
    "cross_entropy",
    "dropout",
    "dropout2d",
    "embedding",
    "gelu",
    "interpolate",
    "l1_loss",
    "layer_norm",
    "leaky_relu",
    "linear",
    "log_softmax",
    "max_pool1d",
    "max_pool2d",
    "mse_loss",
    "nll_loss",
    "one_hot",
    "pad",
    "relu",
    "scaled_dot_product_attention",
    "sigmoid",
    "silu",
    "softmax",
    "softmax_with_cross_entropy",
    "softplus",
    "square_error_cost",
    "swish",
    "tanh",
    "unfold",
    "upsample",
]

_hints.attach(__name__)

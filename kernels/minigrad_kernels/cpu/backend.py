"""What ``backends.choose`` hands out for work that is worth compiling."""

from minigrad_kernels.cpu.attention import attention, attention_backward
from minigrad_kernels.cpu.convolution import conv2d, conv2d_backward
from minigrad_kernels.cpu.dense import (
    add_rows,
    cross_entropy,
    linear,
    linear_backward,
    row_softmax,
    row_softmax_backward,
    scale_rows,
)
from minigrad_kernels.cpu.elementwise import (
    accumulate,
    add,
    gelu,
    gelu_backward,
    relu,
    where_nonzero,
)
from minigrad_kernels.cpu.matmul import matmul
from minigrad_kernels.cpu.norms import (
    batch_norm,
    batch_norm_backward,
    layer_norm,
    layer_norm_backward,
)
from minigrad_kernels.cpu.optimizers import update
from minigrad_kernels.cpu.pooling import (
    max_pool2d,
    max_pool2d_backward,
    sum_pool2d,
    sum_pool2d_backward,
)
from minigrad_kernels.cpu.recurrent import CELLS

__all__ = [
    "CELLS",
    "accumulate",
    "add",
    "add_rows",
    "attention",
    "attention_backward",
    "batch_norm",
    "batch_norm_backward",
    "conv2d",
    "conv2d_backward",
    "cross_entropy",
    "gelu",
    "gelu_backward",
    "layer_norm",
    "layer_norm_backward",
    "linear",
    "linear_backward",
    "matmul",
    "max_pool2d",
    "max_pool2d_backward",
    "relu",
    "row_softmax",
    "row_softmax_backward",
    "scale_rows",
    "sum_pool2d",
    "sum_pool2d_backward",
    "update",
    "where_nonzero",
]

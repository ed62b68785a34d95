"""Cases for the fused ops that only the compiled kernels have."""

import importlib.util
from functools import partial

from hypothesis import strategies as st

import minigrad as mg
import minigrad.nn.functional as F
from minigrad import nn
from tests.support.fused_cases import batch_norm
from tests.support.needs import require
from tests.support.op_cases import case, values, without_rule

without_rule("detaches", "moments")


def compiled(name, function, *shapes):
    def make(draw):
        require(importlib.util.find_spec("numba"), "numba is not installed")
        mg.set_backend("numba")
        return partial(function, draw(st.booleans())), [values(draw, shape) for shape in shapes]

    make.__name__ = name
    case(name)(make)


def recurrent(kind, *settings):
    def run(both, x):
        mg.seed(0)
        layer = kind(1, 2, 1, "bidirect" if both else "forward", False, 0.0, *settings)
        return layer.to(dtype="float64")(x)

    return run


def attend(causal, q, k, v):
    return F.scaled_dot_product_attention(q, k, v, is_causal=causal)


IMAGE = (1, 1, 3, 2)
compiled("linear", lambda _, *xs: F.linear(*xs), (2, 2), (2, 1), (1,))
compiled("gelu", lambda approximate, x: F.gelu(x, approximate), (3,))
compiled("row_softmax", lambda _, x: F.softmax(x), (2, 3))
compiled("layer_norm", lambda _, x, w, b: F.layer_norm(x, 3, w, b), (2, 3), (3,), (3,))
compiled("batch_norm", lambda _, *xs: batch_norm(*xs)[0], (3, 2), (2,), (2,))
compiled("conv2d", lambda far, *xs: F.conv2d(*xs, 1 + far, 1), IMAGE, (1, 1, 2, 2), (1,))
compiled("max_pool2d", lambda padded, x: F.max_pool2d(x, 2, 1, int(padded)), IMAGE)
compiled("sum_pool2d", lambda padded, x: F.avg_pool2d(x, 2, 1, int(padded)), IMAGE)
compiled("attention", attend, *[(1, 2, 1, 2)] * 3)
compiled("gru", recurrent(nn.GRU), (1, 2, 1))
compiled("tanh_rnn", recurrent(nn.SimpleRNN, "tanh"), (1, 2, 1))
compiled("relu_rnn", recurrent(nn.SimpleRNN, "relu"), (1, 2, 1))

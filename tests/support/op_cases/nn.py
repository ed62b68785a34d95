"""Cases for the ops that the layers define."""

import numpy as np
from hypothesis import strategies as st

import minigrad as mg
import minigrad.nn.functional as F
from tests.support.op_cases import axis_of, case, shapes, values, without_rule

without_rule(
    "returns no float", "check_ids", "check_probabilities", "narrow", "notify", "update_running"
)
without_rule("fused backward", "cross_entropy_backward")


def integers(draw, shape, count):
    return np.random.default_rng(draw(st.integers(0, 99))).integers(0, count, shape)


@case("relu", "if_positive")
def relu(draw):
    return F.relu, [values(draw, draw(shapes()))]


@case("sigmoid")
def sigmoid(draw):
    return F.sigmoid, [values(draw, draw(shapes()))]


@case("softplus")
def softplus(draw):
    beta = draw(st.sampled_from([1.0, 2.5]))
    return lambda x: F.softplus(x, beta), [values(draw, draw(shapes()))]


def along_an_axis(draw, function):
    shape = draw(shapes(min_dims=1, min_side=1))
    axis = draw(axis_of(shape))
    return lambda x: function(x, axis), [values(draw, shape)]


@case("softmax")
def softmax(draw):
    return along_an_axis(draw, F.softmax)


@case("log_softmax")
def log_softmax(draw):
    return along_an_axis(draw, F.log_softmax)


@case("take_rows", "add_rows")
def embedding(draw):
    ids, padding = integers(draw, draw(shapes(max_dims=2)), 3), draw(st.sampled_from([None, 0, -1]))
    return lambda table: F.embedding(ids, table, padding), [values(draw, (3, 2))]


@case("unfold", "fold")
def conv2d(draw):
    stride, padding, dilation = draw(st.sampled_from([(1, 0, 1), (2, 1, 1), (1, [1, 0, 0, 0], 2)]))
    arrays = [values(draw, shape) for shape in [(draw(st.integers(0, 1)), 1, 2, 3), (1, 1, 2, 2)]]
    return lambda x, w: F.conv2d(x, w, None, stride, padding, dilation), arrays


@case("fold", "unfold")
def conv2d_transpose(draw):
    stride, padding, extra = draw(st.sampled_from([(1, 0, 0), (2, 1, 1), ([1, 3], 0, [0, 2])]))
    arrays = [values(draw, shape) for shape in [(draw(st.integers(0, 1)), 1, 1, 2), (1, 1, 2, 2)]]
    return lambda x, w: F.conv2d_transpose(x, w, None, stride, padding, extra), arrays


@case("window_max", "to_winners")
def max_pool2d(draw):
    stride, padding = draw(st.sampled_from([(None, 0), (1, 0), (2, 1)]))
    return lambda x: F.max_pool2d(x, 2, stride, padding), [values(draw, (2, 1, 2, 3))]


@case("pad")
def pad(draw):
    sizes = draw(st.lists(st.integers(0, 1), min_size=2, max_size=2))
    return lambda x: F.pad(x, sizes, value=0.5), [values(draw, draw(shapes(1, 2)))]


@case("cross_entropy")
def cross_entropy(draw):
    shape = draw(shapes(max_dims=1))
    labels = integers(draw, shape, 3)
    settings = {
        "reduction": draw(st.sampled_from(["mean", "sum", "none"])),
        "ignore_index": draw(st.sampled_from([-100, 0])),
        "weight": draw(st.sampled_from([None, [1.0, 2.0, 0.5]])),
    }
    return lambda x: F.cross_entropy(x, labels, **settings), [values(draw, (*shape, 3))]


@case("keep")
def dropout(draw):
    def run(x):
        mg.seed(0)
        return F.dropout(x, 0.4)

    return run, [values(draw, draw(shapes()))]


@case("center")
def layer_norm(draw):
    return lambda x: F.layer_norm(x, 3), [values(draw, (*draw(shapes(max_dims=1)), 3))]

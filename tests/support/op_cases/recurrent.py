"""Cases for the ops of minigrad.nn.recurrent."""

import numpy as np
from hypothesis import strategies as st

import minigrad as mg
from minigrad.nn.recurrent import flat
from minigrad.ops.recurrent import network, packing
from minigrad_kernels.layout import Layout
from tests.support.op_cases import case, values, without_rule

without_rule("returns no float", "real_steps")
without_rule("fused backward", "through_time")


@case("pack", "unpack")
def pack(draw):
    layout = Layout(draw(st.integers(1, 2)), 1, biases=draw(st.sampled_from([(), ("bias_hh",)])))
    packer = flat.Packer(layout, [piece.kind for piece in layout.pieces])
    arrays = [values(draw, piece.shape) for piece in layout.pieces]
    return lambda *weights: packing.pack(*weights, packer=packer, keep_copy=False), arrays


@case("lstm")
def lstm(draw):
    """Each input is one number times a random pattern, which keeps the check quick."""
    layers, directions = draw(st.sampled_from([(1, 1), (1, 2), (2, 1)]))
    layout, steps = Layout(1, 1, layers, directions), 2
    state = (layers * directions, 1, 1)
    patterns = [values(draw, shape) / 2 for shape in [(layout.size,), (steps, 1, 1), state, state]]
    lengths = draw(st.none() | st.lists(st.integers(0, steps), min_size=1, max_size=1))
    masks = values(draw, (layers - 1, steps, 1, directions)) if draw(st.booleans()) else None
    given = [None if a is None else mg.to_tensor(np.array(a)) for a in (lengths, masks)]

    def run(*factors):
        inputs = [factor * pattern for factor, pattern in zip(factors, patterns, strict=True)]
        y, h, c, _ = network.lstm(*inputs, *given, layout=layout, keep=True)
        return y.sum() + 2 * h.sum() + 3 * c.sum()

    return run, list(values(draw, (4,)))

"""What must hold for any sizes and options."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import minigrad as mg
from minigrad import nn
from minigrad.ops.recurrent import network
from minigrad.ops.recurrent.unroll import each
from tests.support.recurrent import assert_close, leaves, trainable


class ComposedLSTM(nn.LSTM):
    def _run(self, flat, x, state, lengths, masks):
        y, h, c = network.composed("lstm", flat, x, *state, lengths, masks, layout=self._layout)
        return y, (h, c)


@st.composite
def problems(draw, dropout=(0.0,)):
    batch, steps = draw(st.integers(1, 4)), draw(st.integers(1, 4))
    options = {
        "input_size": draw(st.integers(1, 5)),
        "hidden_size": draw(st.integers(1, 5)),
        "num_layers": draw(st.integers(1, 3)),
        "direction": draw(st.sampled_from(["bidirect", "forward"])),
        "time_major": draw(st.booleans()),
        "dropout": draw(st.sampled_from(dropout)),
        "bias_ih_attr": draw(st.sampled_from([None, False])),
        "bias_hh_attr": draw(st.sampled_from([None, False])),
    }
    lengths = draw(st.lists(st.integers(0, steps), min_size=batch, max_size=batch))
    return SimpleNamespace(options=options, batch=batch, steps=steps, lengths=lengths)


def prepare(kind, problem):
    """Make the layer, a batch-first x and an initial state: the same ones each time."""
    mg.set_default_dtype("float64")
    mg.seed(1)
    layer = kind(**problem.options)
    shape = layer.num_layers * layer.num_directions, problem.batch, layer.hidden_size
    state = (
        (trainable(*shape), trainable(*shape)) if isinstance(layer, nn.LSTM) else trainable(*shape)
    )
    return layer, trainable(problem.batch, problem.steps, layer.input_size), state


def batch_first(layer, x, state, lengths=None):
    swap = [1, 0, 2] if layer.time_major else [0, 1, 2]
    y, final = layer(x.transpose(swap), state, lengths)
    return y.transpose(swap), final


def with_gradients(outputs, inputs):
    mg.seed(2)
    return [*outputs, *mg.grad(outputs, inputs, [mg.randn(y.shape) for y in outputs])]


@pytest.mark.parametrize("backend", ["numpy", "numba"])
@given(problems(dropout=(0.4, 0.0)), st.booleans())
def test_fused_equals_composed(backend, problem, ragged):
    mg.set_backend(backend)

    def results(kind):
        layer, x, state = prepare(kind, problem)
        outputs = leaves(batch_first(layer, x, state, problem.lengths if ragged else None))
        return with_gradients(outputs, [x, *state, *layer.parameters()])

    assert_close(results(nn.LSTM), results(ComposedLSTM))


@settings(max_examples=8)
@given(problems(dropout=(0.4,)))
def test_a_recorded_backward_has_the_same_dropout_and_a_derivative_of_its_own(problem):
    def results(kind):
        layer, x, state = prepare(kind, problem)
        inputs = [x, *state, *layer.parameters()]
        loss = sum((y**3).sum() for y in leaves(batch_first(layer, x, state, problem.lengths)))
        slopes = mg.grad(loss, inputs, create_graph=True)
        assert_close(slopes, mg.grad(loss, inputs, retain_graph=True))
        return mg.grad(sum((g * g).sum() for g in slopes), inputs)

    assert_close(results(nn.LSTM), results(ComposedLSTM))


@pytest.mark.parametrize(
    ("kind", "backend"),
    [(nn.LSTM, "numpy"), (nn.LSTM, "numba"), (nn.GRU, "numpy"), (nn.SimpleRNN, "numpy")],
)
@settings(max_examples=15)
@given(problems(), st.sampled_from([np.nan, np.inf, 9.0]))
def test_a_padded_batch_equals_its_rows_run_one_by_one(kind, backend, problem, junk):
    mg.set_backend(backend)
    layer, x, state = prepare(kind, problem)
    inputs = [x, *leaves(state), *layer.parameters()]
    real = np.arange(problem.steps)[:, None] < np.array(problem.lengths)[:, None, None]
    padded = mg.where(real, x, junk)
    together = with_gradients(leaves(batch_first(layer, padded, state, problem.lengths)), inputs)

    ys, finals = [], []
    for b, length in enumerate(problem.lengths):
        y = mg.zeros([1, problem.steps, layer.num_directions * layer.hidden_size])
        final = each(lambda rows, b=b: rows[:, b : b + 1], state)
        if length:
            y[:, :length], final = batch_first(layer, x[b : b + 1, :length], final)
        ys.append(y)
        finals.append(final)
    nothing = 0 * sum(t.sum() for t in inputs)  # so that all are used, even if every length is 0
    apart = [mg.concat(ys) + nothing, *leaves(each(lambda *rows: mg.concat(rows, 1), *finals))]
    assert_close(together, with_gradients(apart, inputs))

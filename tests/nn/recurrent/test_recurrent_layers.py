"""Options, conversions and errors of the recurrent layers."""

import gc
import weakref

import numpy as np
import pytest

import minigrad as mg
from minigrad import nn
from tests.support.recurrent import Calls, assert_close, leaves, trainable

STACKS = [nn.LSTM, nn.GRU, nn.SimpleRNN]
CELLS = [nn.LSTMCell, nn.GRUCell, nn.SimpleRNNCell]
RUNNERS = {
    "LSTM": lambda: nn.LSTM(2, 3, 2, "bidirect"),
    "GRU": lambda: nn.GRU(2, 3, 2, "bidirect"),
    "RNN": lambda: nn.RNN(nn.LSTMCell(2, 3), is_reverse=True),
    "BiRNN": lambda: nn.BiRNN(nn.GRUCell(2, 3), nn.SimpleRNNCell(2, 3, "relu")),
}


@pytest.fixture(params=RUNNERS)
def make(request):
    return RUNNERS[request.param]


@pytest.mark.parametrize("kind", STACKS + CELLS)
def test_parameters_start_uniform_within_one_over_root_h(kind):
    for p in kind(3, 100, name="encoder").parameters():
        assert 0.09 < p.abs().max().item() <= 0.1
        assert abs(p.mean().item()) < 0.02
        assert p.name.startswith("encoder")


@pytest.mark.parametrize("kind", STACKS + CELLS)
@pytest.mark.parametrize("bias", ["bias_ih", "bias_hh"])
def test_a_missing_bias_acts_as_zeros(kind, bias):
    without, zeroed = (
        kind(2, 3, **{f"{bias}_attr": False}),
        kind(2, 3, **{f"{bias}_attr": nn.initializer.Constant()}),
    )
    assert len(without.parameters()) == 3
    without.set_state_dict({k: v for k, v in zeroed.state_dict().items() if bias not in k})
    x = mg.randn([2, 4, 2] if kind in STACKS else [2, 2])
    assert_close(leaves(without(x)), leaves(zeroed(x)), atol=1e-6)


@pytest.mark.parametrize(("cell", "stack"), list(zip(CELLS, STACKS, strict=True)))
def test_a_cell_is_one_step_of_its_layer(cell, stack):
    rnn, layer, x = nn.RNN(cell(2, 3)), stack(2, 3), mg.randn([2, 4, 2])
    layer.set_state_dict({f"0.{key}": value for key, value in rnn.state_dict().items()})
    assert_close([rnn(x)[0]], [layer(x)[0]], atol=1e-6)


@pytest.mark.filterwarnings("error")
def test_paddles_duplicate_keys_load_in_a_sublayer():
    source, model = nn.LSTM(2, 3, 2, "bidirect"), nn.Sequential(nn.LSTM(2, 3, 2, "bidirect"))
    state = {f"0.{key}": value for key, value in source.state_dict().items()}
    duplicates = {
        f"0.{layer}.{cell}.{kind}": state[f"0.{kind}_l{layer}{suffix}"]
        for layer in range(2)
        for cell, suffix in (("cell_fw", ""), ("cell_bw", "_reverse"))
        for kind in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    }
    assert model.set_state_dict(duplicates) == ([], [])
    np.testing.assert_array_equal(model[0].flat_weight, source.flat_weight)
    assert model.set_state_dict(state | duplicates) == ([], [])


def test_lengths_may_be_a_list_an_array_or_a_tensor(make, device):
    layer, x = make(), mg.randn([2, 3, 2])
    expected = leaves(layer(x, None, [1, 3]))
    for lengths in (
        (1, 3),
        np.array([1, 3], np.int32),
        mg.to_tensor([1, 3]),
        mg.to_tensor([1, 3], "uint8", "cpu"),
    ):
        assert_close(leaves(layer(x, None, lengths)), expected)


def test_nan_in_the_padding_reaches_nothing(make, device):
    layer, clean = make(), np.random.default_rng(0).normal(size=(3, 3, 2))
    padding = np.arange(3) >= np.array([[2], [0], [3]])

    def results(junk):
        x = mg.to_tensor(np.where(padding[..., None], junk, clean), "float32", stop_gradient=False)
        y, *finals = leaves(layer(x, sequence_length=[2, 0, 3]))
        dy = np.where(padding[..., None], junk, np.ones(y.shape))
        grads = mg.grad([y, *finals], [x, *layer.parameters()], [dy] + [None] * len(finals))
        assert not y.numpy()[padding].any()
        assert not grads[0].numpy()[padding].any()
        return [y, *finals, *grads]

    assert_close(results(np.nan), results(0.0))


def test_length_0_returns_the_initial_state(device):
    h0, c0 = trainable(4, 1, 3), trainable(4, 1, 3)
    _, (h, c) = nn.LSTM(2, 3, 2, "bidirect")(mg.randn([1, 2, 2]), [h0, c0], [0])
    (h + 2 * c).backward()
    assert_close([h, c, h0.grad, c0.grad], [h0, c0, mg.ones_like(h0), 2 * mg.ones_like(c0)])


def test_an_empty_batch(make, device):
    layer = make()
    y, _ = layer(mg.zeros([0, 3, 2]), sequence_length=[])
    y.sum().backward()
    assert y.shape[:2] == [0, 3]
    assert not any(p.gradient().any() for p in layer.parameters())


@pytest.mark.parametrize("kind", STACKS)
def test_dropout_acts_between_layers_and_in_training_only(kind):
    x, layer, plain = mg.randn([4, 5, 2]), kind(2, 8, 2, dropout=0.5), kind(2, 8, 2)
    plain.set_state_dict(layer.state_dict())
    (y, h, *_), (again, *_) = leaves(layer(x)), leaves(layer(x))
    assert not mg.allclose(y, again)
    assert (y != 0).all()
    assert_close([h[0]], [leaves(plain(x))[1][0]])
    assert_close(leaves(layer.eval()(x)), leaves(plain(x)))
    single = kind(2, 8, dropout=0.5)
    assert_close(leaves(single(x)), leaves(single.eval()(x)))


@pytest.mark.parametrize(("chance", "scale"), [(0.25, 4 / 3), (1.0, 0.0)])
def test_dropout_keeps_the_mean(chance, scale):
    with Calls() as calls:
        nn.LSTM(2, 20, 2, dropout=chance)(mg.randn([20, 10, 2]))
    masks = calls.of("lstm")[0][0][5].numpy()
    assert masks.dtype == np.float32
    assert set(np.unique(masks)) == {0, np.float32(scale)}
    assert abs((masks == 0).mean() - chance) < 0.03


def test_backward_works_after_eval_and_twice_if_retained(make, device):
    layer, x = make(), trainable(1, 2, 2)
    (expected,) = mg.grad(layer(x)[0], x)
    y, _ = layer.eval()(x)
    y.backward(retain_graph=True)
    y.backward()
    assert_close([x.grad], [2 * expected])
    with pytest.raises(RuntimeError, match="retain_graph"):
        y.backward()


def test_a_carried_state_continues_the_sequence():
    lstm, x = nn.LSTM(2, 3, 2), trainable(2, 6, 2)
    first, state = lstm(x[:, :2])
    halves, whole = mg.concat([first, lstm(x[:, 2:], state)[0]], 1), lstm(x)[0]
    assert_close([halves, *mg.grad(halves, x)], [whole, *mg.grad(whole, x)], atol=1e-6)


def test_dtypes_follow_the_rule_of_the_ops(make, device):
    layer, x = make(), np.ones((1, 2, 2))
    for inputs in (x, x.tolist(), mg.to_tensor(x, "int64"), mg.to_tensor(x, "float32")):
        assert {t.dtype for t in leaves(layer(inputs))} == {np.dtype("float32")}
    y, _ = layer(mg.to_tensor(x))
    y.backward()
    assert y.dtype == mg.float64
    assert {p.grad.dtype for p in layer.parameters()} == {np.dtype("float32")}


def test_arrays_go_to_the_layers_device_and_tensors_do_not(make, accelerator):
    layer = make().to(accelerator)
    assert layer(np.ones((1, 2, 2)), None, [1])[0].place == accelerator
    with pytest.raises(RuntimeError, match=f"'cpu' and another on '{accelerator}'"):
        layer(mg.ones([1, 2, 2]))


def test_an_observer_sees_one_fused_op_each_way_and_no_escape():
    lstm, x = nn.LSTM(2, 3, 2, dropout=0.5), mg.randn([2, 3, 2])
    with Calls() as calls:
        grads = mg.grad(lstm(x, None, mg.to_tensor([3, 1]))[0], lstm.parameters())
    assert len(calls.of("lstm")) == len(calls.of("through_time")) == len(calls.of("random")) == 1
    assert calls.escapes == []
    assert [g.shape for g in grads] == [p.shape for p in lstm.parameters()]


def test_the_reserve_is_freed_without_the_garbage_collector():
    lstm = nn.LSTM(2, 3)
    gc.disable()
    try:
        y, (h, _) = lstm(mg.randn([2, 3, 2]))
        reserve = weakref.ref(h._edge[0].outputs[3])
        y.backward()
        assert reserve() is None
    finally:
        gc.enable()


class Accumulator(nn.Layer):
    """A cell with a nested state of two ranks, integer inputs and a keyword."""

    def forward(self, x, state, factor):
        total, (count,) = (0, (mg.zeros([len(x), 1, 1]),)) if state is None else state
        return total + factor * x, (total + factor * x, (count + 1,))


def test_any_cell_runs_over_padded_sequences():
    x, lengths = [[1, 2, 3], [4, 5, 6]], [3, 1]
    y, (total, (count,)) = nn.RNN(Accumulator(), is_reverse=True)(x, None, lengths, factor=10)
    assert y.tolist() == [[60, 50, 30], [40, 0, 0]]
    assert (total.tolist(), count.flatten().tolist()) == ([60, 40], [3, 1])
    both = nn.BiRNN(Accumulator(), Accumulator(), time_major=True)
    y, _ = both(np.transpose(x)[..., None], None, lengths, factor=1)
    assert y[:, 0].tolist() == [[1, 6], [3, 5], [6, 3]]


def test_repr():
    assert repr(nn.RNN(nn.GRUCell(2, 3))).splitlines()[1:] == [
        "  (cell): GRUCell(input_size=2, hidden_size=3)",
        ")",
    ]
    assert "num_layers=2, direction='bidirect'" in repr(nn.LSTM(2, 3, 2, "bidirect"))


@pytest.mark.parametrize(
    ("lengths", "error", "message"),
    [
        ([1, -1], ValueError, "holds -1, but the inputs have 3 steps"),
        ([4, 1], ValueError, "holds 4, .* from 0 to 3"),
        ([1, 2, 3], ValueError, r"shape \[2\], one length for each sequence, not \[3\]"),
        ([[1], [2]], ValueError, r"not \[2, 1\]"),
        (2, ValueError, r"not \[\]"),
        ([1.0, 2.0], TypeError, "integers, not float32"),
        ([True, False], TypeError, "integers, not bool"),
    ],
)
def test_bad_lengths(make, device, lengths, error, message):
    with pytest.raises(error, match=message):
        make()(mg.zeros([2, 3, 2]), sequence_length=lengths)


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda: nn.LSTM(2, 0), ValueError, "hidden_size must be a positive integer, not 0"),
        (lambda: nn.GRUCell(2.5, 3), ValueError, "input_size must be a positive integer"),
        (lambda: nn.LSTM(2, 3, -1), ValueError, "num_layers must be a positive integer"),
        (lambda: nn.LSTM(2, 3, direction="backward"), ValueError, "is_reverse=True"),
        (lambda: nn.GRU(2, 3, dropout=1.5), ValueError, "from 0 to 1, not 1.5"),
        (lambda: nn.LSTM(2, 3, weight_hh_attr=False), ValueError, "only a bias"),
        (lambda: nn.SimpleRNN(2, 3, activation="gelu"), ValueError, "'tanh' or 'relu'"),
        (lambda: nn.SimpleRNNCell(2, 3, "gelu"), ValueError, "'tanh' or 'relu'"),
        (lambda: nn.LSTM(2, 3, batch_first=True), TypeError, "time_major="),
        (lambda: nn.GRU(2, 3, bidirectional=True), TypeError, "direction='bidirect'"),
        (lambda: nn.LSTM(2, 3, is_bidirec=True), TypeError, "direction='bidirect'"),
        (lambda: nn.LSTMCell(2, 3, bias=False), TypeError, "bias_ih_attr=False"),
        (lambda: nn.SimpleRNN(2, 3, nonlinearity="relu"), TypeError, "activation="),
        (lambda: nn.LSTM(2, 3, proj_size=1), TypeError, "proj_size"),
        (lambda: nn.RNN(2, 3), TypeError, "PyTorch's RNN is nn.SimpleRNN"),
        (lambda: nn.BiRNN(nn.GRUCell(2, 3), nn.GRUCell), TypeError, "a cell is a layer"),
    ],
)
def test_bad_constructor_arguments(build, error, message):
    with pytest.raises(error, match=message):
        build()


X, H = np.zeros((4, 5, 2)), np.zeros((1, 4, 3))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nn.LSTM(3, 3)(X), ValueError, r"\[batch, steps, 3\], not \[4, 5, 2\]"),
        (lambda: nn.GRU(2, 3, time_major=True)(X[0]), ValueError, r"\[steps, batch, 2\]"),
        (lambda: nn.LSTM(2, 3)(X[:, :0]), ValueError, "at least one step"),
        (lambda: nn.RNN(nn.GRUCell(2, 3))(X[0, 0]), ValueError, r"\[batch, steps, ...\]"),
        (
            lambda: nn.LSTM(2, 3)(X, mg.zeros([2, 4, 3])),
            TypeError,
            r"pair \(h, c\), not one Tensor",
        ),
        (lambda: nn.LSTM(2, 3)(X, [5, 5, 1, 2]), TypeError, r"pair \(h, c\), not 4 items"),
        (lambda: nn.LSTM(2, 3)(X, (H, None)), TypeError, r"pair \(h, c\), .* None"),
        (lambda: nn.GRU(2, 3)(X, (mg.zeros([1, 4, 3]),) * 2), TypeError, "the one tensor h"),
        (lambda: nn.LSTM(2, 3)(X, (H, H[0])), ValueError, r"c must have shape \[1, 4, 3\]"),
        (lambda: nn.GRU(2, 3, 2)(X, H), ValueError, r"h must have shape \[2, 4, 3\]"),
        (lambda: nn.LSTMCell(2, 3)(X), ValueError, r"one step, of shape \[batch, 2\]"),
        (lambda: nn.GRUCell(2, 3)(X[0], H[0]), ValueError, r"h must have shape \[5, 3\]"),
        (lambda: RUNNERS["BiRNN"]()(X, H), TypeError, "must be a pair"),
    ],
)
def test_bad_calls(call, error, message):
    with pytest.raises(error, match=message):
        call()

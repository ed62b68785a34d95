"""A static function gives what the eager one gives, and never a stale answer."""

import copy
import inspect
import pickle
import warnings
import weakref

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import minigrad as mg
import minigrad.nn.functional as F
from minigrad import nn
from minigrad.jit import to_static
from minigrad.jit.static import MOST_TRACES

pytestmark = pytest.mark.filterwarnings("error")


def leaf(data, dtype=None):
    return mg.to_tensor(data, dtype, stop_gradient=False)


def counted(function):
    """Make a static function, and a list that grows whenever the Python runs."""
    runs = []

    def traced(*args, **kwargs):
        runs.append(1)
        return function(*args, **kwargs)

    return to_static(traced, full_graph=True), runs


STEPS = [  # each takes two [3, 3] tensors and gives one
    lambda a, b: a + b,
    lambda a, b: a * b - 0.5,
    lambda a, b: (-2.0) ** mg.ones([3, 3]) * a / (1 + b * b),
    lambda a, b: (a @ b.T).tanh(),
    lambda a, b: a - b.mean(axis=0),
    lambda a, b: a * b.sum().sin(),
    lambda a, b: mg.where(a > b, a, b.detach()),
    lambda a, b: mg.concat(mg.split(a, [1, 2])[::-1]) + b[[0, 0, 2]],
    lambda a, b: F.softmax(a) * b.max(),
    lambda a, b: F.dropout(a, 0.3) + mg.randn([3]),
    lambda a, b: a.flip(0).cumsum(1) + b[1, 1] * np.arange(3),
    lambda a, b: a * F.cross_entropy(b, a.argmax(-1)),
    lambda a, b: a.T.reshape([9]).reshape([3, 3]),
    lambda a, b: a,
]


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.sampled_from(STEPS), st.integers(0, 9), st.integers(0, 9)), max_size=8),
    st.lists(st.integers(-3, 2), min_size=1, max_size=3),
    st.booleans(),
)
def test_drawn_programs(program, picks, y_trains):
    w = leaf(np.linspace(-1, 1, 9).reshape(3, 3))

    def function(x, y):
        values = [x, y, w]
        for step, i, j in program:
            values.append(step(values[i % len(values)], values[j % len(values)]))
        return [values[i] for i in picks]

    static, runs = counted(function)
    for call in range(3):
        results = []
        for run in (function, static):
            mg.seed(call)
            x, y = leaf(mg.randn([3, 3], "float64")), mg.randn([3, 3], "float64")
            y.stop_gradient = not y_trains
            outputs = run(x, y)
            used = [out for out in outputs[call % 2 :] if not out.stop_gradient]
            grads = mg.grad([out * out for out in used], [x, y, w], allow_unused=True)
            results.append([*outputs, *grads])
        for eager, fast in zip(*results, strict=True):
            assert (eager is None) == (fast is None)
            if eager is not None:
                assert eager.stop_gradient == fast.stop_gradient
                np.testing.assert_allclose(fast.numpy(), eager.numpy(), 1e-12, 1e-12, strict=True)
    assert len(runs) == 1


def test_what_is_an_input_and_what_picks_a_trace(accelerator):
    static, runs = counted(lambda x, n=1, extra=None: x * n if extra is None else x * extra["k"][0])
    calls = [
        (lambda: static(mg.ones([2])), 1),
        (lambda: static(mg.zeros([2])), 0),
        (lambda: static(mg.ones([3])), 1),
        (lambda: static(mg.ones([2], "float64")), 1),
        (lambda: static(mg.ones([2]).to(accelerator)), 1),
        (lambda: static(leaf([1.0, 2.0])), 1),
        (lambda: static(mg.ones([2]), 2), 1),
        (lambda: static(mg.ones([2]), 2.0), 1),
        (lambda: static(mg.ones([2]), extra={"k": [np.ones(2)]}), 1),
        (lambda: static(mg.ones([2]), extra={"k": [np.zeros(2)]}), 0),
        (lambda: static(mg.ones([2])), 0),
    ]
    for call, traces in calls:
        before = len(runs)
        call()
        assert len(runs) - before == traces
    result = static(mg.ones([2]), extra={"k": [np.array([3.0, 4.0])]})
    assert result.tolist() == [3, 4] and result.dtype == mg.float32


def test_the_cache_is_bounded_and_keeps_the_latest():
    static, runs = counted(lambda x: x + 1)
    for size in range(1, 2 * MOST_TRACES):
        static(mg.ones([0]))
        static(mg.ones([size]))
    assert len(runs) == 2 * MOST_TRACES and len(static._entries) == MOST_TRACES


def test_an_argument_that_is_also_another_or_captured():
    w = leaf(2.0)
    static, _ = counted(lambda a, b: a * 100 + b * 10 + w)
    assert static(w, w).item() == 222
    y = static(leaf(3.0), w)
    assert y.item() == 322 and mg.grad(y, w)[0].item() == 11


def test_outputs_own_their_memory():
    static, _ = counted(lambda x: (mg.zeros([2])[:1], x * 2, x * 2))
    for _ in range(3):
        constant, first, second = static(mg.ones([1]))
        assert (constant.item(), second.item()) == (0, 2)
        constant += 1
        first += 1
        assert second.item() == 2


def test_dead_and_repeated_work_is_gone_but_draws_stay():
    static, _ = counted(lambda x: (x.exp(), mg.rand([1]), x.tanh() + x.tanh() + mg.rand([1]))[2])
    static(leaf([1.0]))
    code = static.code
    assert (code.count("exp"), code.count("np.tanh"), code.count("random(")) == (0, 1, 2)
    assert "def backward" in code and "Tensor" not in code


def test_users_names_stay_names():
    tensors = {"a):\n import os #": mg.ones([1]), "np": mg.ones([1]), "权重": mg.ones([1])}
    static = to_static(lambda **kwargs: sum(tensors.values()).exp() * kwargs["lambda"])
    for _ in range(2):
        assert static(**{"lambda": mg.zeros([1])}).item() == 0


def test_higher_derivatives_and_forward_mode():
    cube, _ = counted(lambda x, y: x * x * y)
    assert mg.autograd.gradcheck(lambda x: cube(x, x.sin()), leaf([0.5, 2.0]), order=2)
    assert mg.autograd.jvp(lambda x: cube(x, x), mg.to_tensor([2.0]))[1].item() == 12


def test_the_graph_of_a_static_call_is_guarded_and_freed():
    static, _ = counted(lambda x: x.exp().exp())
    for _ in range(2):
        x = leaf([1.0])
        y = static(x)
        array = weakref.ref(y._edge[0].outputs[-1][1])
        y.backward()
        assert array() is None
    y = static(x)
    x.set_value([2.0])
    with pytest.raises(RuntimeError, match="overwritten"):
        y.backward()


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1D(4), nn.Dropout(0.5))
        self.gain = 1.0

    def forward(self, x):
        return self.body(x) * self.gain


def test_a_layer_follows_every_change(device):
    eager, inner = Net(), Net()
    static = to_static(inner, full_graph=True)
    assert isinstance(static, Net) and static.set_state_dict(eager.state_dict()) == ([], [])
    x, state = mg.randn([5, 3]), Net().state_dict()
    changes = [
        *[lambda net: None] * 2,
        lambda net: net.eval(),
        lambda net: net.set_state_dict(state),
        lambda net: net.body[2].train(),
        lambda net: setattr(net, "gain", 2.0),
        lambda net: setattr(net.body[0], "bias", mg.create_parameter([4], is_bias=True)),
        lambda net: setattr(net.body[0].weight, "trainable", False),
        lambda net: net.train().to("float64"),
        lambda net: None,
    ]
    for seed, change in enumerate(changes):
        found = []
        for net in (eager, static):
            change(net)
            mg.seed(seed)
            net.clear_gradients(False)
            y = net(x) * net(x + 1)
            y.backward()
            grads = [p.grad for p in net.parameters() if p.grad is not None]
            found.append([y, *net.state_dict().values(), *grads])
        for expected, actual in zip(*found, strict=True):
            np.testing.assert_allclose(actual.numpy(), expected.numpy(), rtol=1e-4, atol=1e-5)
    assert "body_0_weight" in static.code


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_of_a_static_layer_is_its_own(duplicate):
    static, x = to_static(nn.Linear(2, 1, bias_attr=False)), mg.ones([1, 2])
    before = static(x).item()
    twin = duplicate(static)
    twin.weight.set_value([[1.0], [1.0]])
    assert (twin(x).item(), static(x).item()) == (2, before)


def test_a_slice_of_a_static_layer_runs_only_its_own_layers():
    net, x = nn.Sequential(nn.Linear(2, 3), nn.Linear(3, 4)), mg.randn([1, 2])
    assert to_static(net)[:1](x).tolist() == net[0](x).tolist()


def test_a_stack_built_from_a_static_layer_trains_every_layer():
    encoder = nn.TransformerEncoder(to_static(nn.TransformerEncoderLayer(4, 2, 4, 0.0)), 2)
    encoder(mg.randn([1, 2, 4])).sum().backward()
    assert all(p.grad is not None for p in encoder.parameters())


def test_a_decorated_method_and_a_nested_call():
    class Scaled(nn.Layer):
        def __init__(self, factor):
            super().__init__()
            self.factor = factor

        @to_static(full_graph=True)
        def forward(self, x):
            return x * self.factor

    two, three, x = Scaled(2), Scaled(3), mg.ones([1])
    assert [net(x).item() for net in (two, three, two)] == [2, 3, 2] and "* 2" in two.forward.code
    both, runs = counted(lambda x: three(two(x)))
    assert both(x).item() == both(x).item() == 6 and len(runs) == 1
    two.factor = 5
    assert both(x).item() == 15


OFFSET = 0


def test_variables_that_the_function_reads(monkeypatch):
    table, factor = {"b": mg.ones([1])}, 1
    static, _ = counted(lambda x: x * factor + table["b"] + OFFSET)
    assert static(mg.ones([1])).item() == 2
    factor = 10
    assert static(mg.ones([1])).item() == 11
    table["b"] = mg.zeros([1])
    assert static(mg.ones([1])).item() == 10
    monkeypatch.setitem(globals(), "OFFSET", 5)
    assert static(mg.ones([1])).item() == 15


@pytest.mark.parametrize("as_given", [list, np.array, mg.to_tensor])
@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_sequence_length_is_an_input(as_given, kind):
    layer, runs = kind(2, 3, 2, "bidirect").eval(), []

    @to_static(full_graph=True)
    def static(x, sequence_length):
        runs.append(1)
        return layer(x, None, sequence_length)[0]

    for lengths in ([4, 2], [0, 3], [1, 4]):
        x = mg.randn([2, 4, 2])
        np.testing.assert_array_equal(static(x, as_given(lengths)), layer(x, None, lengths)[0])
    with pytest.raises(ValueError, match="5"):
        static(x, as_given([1, 5]))
    assert len(runs) == 1
    assert static.code.count("= lstm(") == (kind is nn.LSTM)


class Double(mg.autograd.PyLayer):
    forward = staticmethod(lambda ctx, x: x * 2)
    backward = staticmethod(lambda ctx, g: g * 2)


def assign(x, array):
    y = x * 1
    y[0] = 7.0
    return y


KEPT = []
GRAPH_BREAKS = [
    lambda x, array: x if x.sum() > 0 else -x,
    lambda x, array: x * x[0].item(),
    lambda x, array: x * x.numpy(),
    lambda x, array: x * copy.deepcopy(x),
    lambda x, array: x[x > 0].sum(),
    lambda x, array: Double.apply(x),
    lambda x, array: [y := x * 1, y.register_hook(lambda g: g * 3)][0],
    lambda x, array: mg.grad((x**3).sum(), x, create_graph=True)[0],
    lambda x, array: x * (array / 2),
    lambda x, array: x * array[0],
    lambda x, array: x * np.asarray(array),
    lambda x, array: x * np.sum(array),
    lambda x, array: x * mg.to_tensor([x[0].detach()]),
    lambda x, array: [KEPT.append(x * 2), KEPT[-1]][1],
    assign,
]


@pytest.mark.parametrize("function", GRAPH_BREAKS)
def test_what_a_trace_cannot_hold(function):
    line = inspect.getsourcelines(function)[1] + 2 * (function is assign)
    static = to_static(function)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for values in ([1.0, 2.0], [-3.0, 1.0], [1.0, 2.0, 3.0]):
            results = []
            for run in (function, static):
                x = leaf(values)
                y = run(x, np.array(values))
                results.append((y.tolist(), mg.grad(y, x)[0].tolist()))
            assert results[0] == results[1]
    assert len(caught) == 1 and f"test_function.py:{line}:" in str(caught[0].message)
    with pytest.raises(RuntimeError, match="ran eagerly"):
        static.code  # noqa: B018
    with pytest.raises(RuntimeError, match=f"test_function.py:{line}:.*full_graph"):
        to_static(function, full_graph=True)(leaf([1.0, 2.0]), np.ones(2))


def test_a_forward_hook_added_later_is_noticed():
    layer = nn.Tanh()
    static, x = to_static(layer), mg.zeros([1])
    static(x)
    handle = layer.register_forward_post_hook(lambda layer, inputs, y: y + 1)
    with pytest.warns(UserWarning, match="forward hook"):
        assert static(x).item() == 1
    handle.remove()
    assert static(x).item() == 0 and "tanh" in static.code


def test_grad_inside_a_static_function():
    def slope(x):
        return mg.grad((x**3).sum(), x)[0]

    static, runs = counted(slope)
    assert [static(leaf(v)).item() for v in (1.0, 2.0)] == [3, 12] and len(runs) == 1


def test_misuse():
    with pytest.raises(TypeError, match="function or a Layer"):
        to_static(nn.Linear)
    with pytest.raises(RuntimeError, match="call it once"):
        to_static(mg.exp).code  # noqa: B018


def test_a_recorded_write_to_a_returned_view_is_refused():
    flat = to_static(lambda x: x.reshape([-1]))
    for _ in range(2):
        x = mg.ones([1, 2])
        with pytest.raises(RuntimeError, match="made by a static function"):
            flat(x)[0] = leaf(0.0)

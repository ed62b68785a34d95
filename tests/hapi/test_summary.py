"""summary and flops count what is there, and leave it as it was."""

import contextlib
import warnings

import pytest

import minigrad as mg
from minigrad import nn
from minigrad.static import InputSpec


class Restless(nn.Layer):
    """Changes all that it can, in either mode."""

    def __init__(self, fails):
        super().__init__()
        self.norm, self.dropout = nn.BatchNorm1D(3), nn.Dropout().eval()
        self.register_buffer("seen", mg.zeros([1]))
        self.calls, self.fails = 0, fails

    def forward(self, x):
        self.calls += 1
        self.seen[0] += 1
        y = self.dropout(self.norm.train()(x + mg.rand(x.shape)))
        if self.fails:
            raise ZeroDivisionError
        return y


@pytest.mark.parametrize("fails", [False, True])
@pytest.mark.parametrize("look", [mg.summary, mg.flops])
def test_a_look_leaves_no_trace(look, fails, device):
    net = Restless(fails)
    net.norm.register_forward_post_hook(lambda *_: None)

    def state():
        layers = [(x.training, list(vars(x)), len(x._post_hooks)) for x in net.sublayers(True)]
        values = {name: x.tolist() for name, x in net.state_dict().items()}
        return layers, values, net.calls, mg.get_rng_state(), mg.is_grad_enabled()

    before = state()
    with pytest.raises(ZeroDivisionError) if fails else contextlib.nullcontext():
        look(net, (4, 3))
    assert state() == before


def test_a_graph_made_before_a_look_can_still_be_walked():
    net = nn.BatchNorm1D(2).eval()
    loss = net(mg.ones([3, 2])).sum()
    mg.summary(net, (3, 2))
    loss.backward()
    assert net.bias.grad.tolist() == [3, 3]


def rows(capsys):
    body = capsys.readouterr().out.split("=\n")[1].splitlines()[:-1]
    return [(line.split()[0], int(line.split()[-1])) for line in body]


class Odd(nn.Layer):
    def __init__(self):
        super().__init__()
        self.scale = self.create_parameter([2])
        self.twice, self.tied, self.unused = nn.Linear(2, 2), nn.Linear(2, 2), nn.Linear(1, 1)
        self.tied.weight = self.twice.weight

    def forward(self, x):
        return {"y": self.tied(self.twice(self.twice(x * self.scale)))}


def test_every_parameter_counts_once_and_the_rows_add_up(capsys):
    assert mg.summary(Odd(), (1, 2)) == {"total_params": 12, "trainable_params": 12}
    assert rows(capsys) == [("Linear-1", 6), ("Linear-2", 2), ("Odd-1", 4)]
    assert mg.flops(Odd(), [1, 2]) == 3 * 4


def test_a_static_network_is_looked_at_eagerly(capsys):
    net = mg.jit.to_static(nn.Sequential(nn.Linear(2, 3), nn.ReLU()), full_graph=True).eval()
    with mg.no_grad(), warnings.catch_warnings(action="error"):
        before = net(mg.ones([1, 2])).tolist()
        mg.summary(net, (1, 2))
        assert rows(capsys) == [("Linear-1", 9), ("ReLU-1", 0)]
        assert mg.flops(net, [1, 2]) == 6
        assert net(mg.ones([1, 2])).tolist() == before


class Echo(nn.Layer):
    def __init__(self):
        super().__init__()
        self.got = []

    def forward(self, *inputs):
        self.got += [(x.shape, x.dtype.name) if isinstance(x, mg.Tensor) else x for x in inputs]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([5], [([5], "float32")]),
        ([[None, 2]], [([1, 2], "float32")]),
        ([(-1, 2), "int32"], [([1, 2], "int32")]),
        ([[(1, 2), [3]], "float64"], [([1, 2], "float64"), ([3], "float64")]),
        ([[InputSpec([None, 2], "int64"), (4,)]], [([1, 2], "int64"), ([4], "float32")]),
        ([None, None, {"any": "thing"}], [{"any": "thing"}]),
    ],
)
def test_the_ways_to_give_inputs(arguments, expected):
    net = Echo()
    mg.summary(net, *arguments)
    assert net.got == expected


def test_inputs_are_made_on_the_device_of_the_network(accelerator):
    assert mg.flops(nn.Linear(2, 3).to(accelerator), [4, 2]) == 24


def test_a_custom_count_stands_for_the_sublayers(capsys):
    def count(layer, inputs, output):
        layer.total_ops += inputs[0].numel()

    net = nn.Sequential(nn.Linear(2, 2), Odd())
    assert mg.flops(net, [5, 2], {Odd: count}, print_detail=True) == 30
    assert rows(capsys) == [("Linear-1", 20), ("Odd-1", 10)]


def test_a_layer_with_no_count_is_named(capsys):
    class Linear(nn.Linear):
        pass

    assert mg.flops(nn.Sequential(Linear(2, 2), nn.LSTM(2, 2)), [1, 3, 2]) == 0
    assert "custom_ops: Linear, LSTM\n" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: mg.summary(Echo()), ValueError, "needs an input_size"),
        (lambda: mg.summary(mg.Model(Echo()), 1), TypeError, "give its network"),
        (lambda: mg.summary(Echo(), (None, -1)), ValueError, "only one size"),
        (lambda: mg.summary(Echo(), (2, 0)), ValueError, "at least 1"),
        (lambda: mg.summary(Echo(), [(1,), (1,)], ["int64"]), ValueError, "each of the 2"),
        (lambda: mg.flops(Echo(), [1], {"Echo": len}), TypeError, "classes to functions"),
    ],
)
def test_a_slip_is_explained(call, error, message):
    with pytest.raises(error, match=message):
        call()

"""Paddle's ways to look through a layer and to edit it. The recorded cases hold the paths."""

import pickle

import pytest

import minigrad as mg
from minigrad import nn

NEW_NAMES = [
    *("buffers", "named_buffers", "named_children", "named_sublayers", "full_name", "extra_repr"),
    *("load_dict", "set_dict", "_sub_layers", "_parameters"),
]


class Chain(nn.Layer):
    def __init__(self, *layers):
        super().__init__()
        for i, layer in enumerate(layers):
            self._sub_layers[str(i)] = layer

    def forward(self, x):
        for layer in self._sub_layers.values():
            x = layer(x)
        return x


def plus(number):
    return nn.Linear(1, 1, nn.initializer.Constant(2.0), nn.initializer.Constant(number))


def test_the_dicts_are_live():
    net = Chain(plus(1.0))
    view = net._sub_layers
    net.last = nn.ReLU()
    assert list(view) == ["0", "last"] and next(reversed(view.values())) is net.last
    assert list(net.state_dict()) == ["0.weight", "0.bias"]
    assert "training" not in view and view.get("forward") is None
    del view["0"]
    assert len(view) == 1 and net.parameters() == []
    net._parameters["gain"] = gain = mg.create_parameter([1])
    assert net.gain is gain and list(net._parameters) == ["gain"]
    with pytest.raises(KeyError):
        del view["gain"]
    with pytest.raises(TypeError, match="expected a Layer"):
        view["f"] = mg.tanh


def move_to_end(net):
    net._sub_layers["0"] = net._sub_layers.pop("0")


@pytest.mark.parametrize(
    ("kind", "edit"),
    [
        (Chain, lambda net: net._sub_layers.update({"0": plus(7.0)})),
        (Chain, lambda net: net._sub_layers.update(more=plus(7.0))),
        (Chain, lambda net: net._sub_layers.pop("1")),
        (Chain, move_to_end),
        (nn.Sequential, move_to_end),
        (nn.Sequential, lambda net: net.insert(0, plus(7.0))),
        (nn.Sequential, lambda net: net.insert(0, net.pop(1))),
        (nn.Sequential, lambda net: net.pop(0)),
    ],
)
def test_a_static_graph_notices_an_edit(kind, edit):
    net, x = kind(plus(1.0), plus(3.0)), mg.ones([1])
    static = mg.jit.to_static(net, full_graph=True)
    assert static(x).item() == static(x).item() == 9
    edit(net)
    assert static(x).item() == net(x).item() != 9


@pytest.mark.parametrize("name", NEW_NAMES)
def test_a_layer_may_use_these_names_for_itself(name):
    plain, owner, keeper = Chain(), nn.Sequential((name, plus(1.0))), nn.Sequential()
    setattr(plain, name, "mine")
    keeper.register_buffer(name, mg.ones([1]))
    assert getattr(pickle.loads(pickle.dumps(plain)), name) == "mine" and repr(plain) == "Chain()"
    assert list(owner.state_dict()) == [f"{name}.weight", f"{name}.bias"] and name in repr(owner)
    assert mg.jit.to_static(owner, full_graph=True)(mg.ones([1])).item() == 3
    keeper.to("float64").set_state_dict({name: [5.0]})
    assert getattr(keeper, name).tolist() == [5]


@pytest.mark.parametrize("method", ["load_dict", "set_dict"])
def test_the_older_names_for_loading(method):
    net = plus(1.0)
    assert getattr(net, method)(plus(4.0).state_dict()) == ([], [])
    assert net.bias.item() == 4


def test_describing_a_layer():
    class Scale(nn.Layer):
        def extra_repr(self):
            return "by=2"

    a, b = nn.Linear(1, 1), nn.Linear(1, 1)
    assert a.weight.name == f"{a.full_name()}.w_0" and a.full_name() != b.full_name()
    assert repr(Scale()) == "Scale(by=2)"


def test_editing_a_list_keeps_the_names_that_were_given():
    a, b, c = nn.ReLU(), nn.Tanh(), nn.Sigmoid()
    net = nn.Sequential({"a": a}, b).insert(0, c)
    assert list(net.named_children()) == [("0", c), ("a", a), ("2", b)]
    assert net.pop("a") is a and list(net.append(a)._sub_layers) == ["0", "2", "3"]
    assert list(net.pop(slice(2))) == [c, b] and list(net) == [a]
    p, q = mg.create_parameter([1]), mg.create_parameter([2])
    assert nn.ParameterList([p]).insert(0, q).state_dict()["0"] is q


@pytest.mark.parametrize(
    ("edit", "error"),
    [
        (lambda net: net.insert(2, nn.Tanh()), IndexError),
        (lambda net: net.insert(-2, nn.Tanh()), IndexError),
        (lambda net: net.insert(0.5, nn.Tanh()), TypeError),
        (lambda net: net.insert(0, nn.Tanh), TypeError),
        (lambda net: net.pop(1), IndexError),
        (lambda net: net.__delitem__("training"), KeyError),
    ],
)
def test_a_refused_edit_changes_nothing(edit, error):
    net = nn.LayerList([nn.ReLU()])
    before = list(vars(net))
    with pytest.raises(error):
        edit(net)
    assert list(vars(net)) == before

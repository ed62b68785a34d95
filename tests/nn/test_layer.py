import copy
import pickle
import re

import numpy as np
import pytest

import minigrad as mg
from minigrad import nn
from minigrad.autograd.observer import Observer
from minigrad.nn import initializer, unregistered


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1D(3), nn.Dropout(0.0))
        self.gain = self.create_parameter([3])
        self.register_buffer("steps", mg.zeros([], "int64"))
        self.register_buffer("mask", mg.ones([3]), persistable=False)

    def forward(self, x):
        return self.body(x) * self.gain * self.mask


class Holder(nn.Layer):
    def __init__(self, **attributes):
        super().__init__()
        for name, value in attributes.items():
            setattr(self, name, value)

    def forward(self, x):
        return x


def snapshot(layer):
    return {key: value.tolist() for key, value in layer.state_dict().items()}


def test_paths():
    net = Net()
    trained = ["gain", "body.0.weight", "body.0.bias", "body.1.weight", "body.1.bias"]
    assert [name for name, _ in net.named_parameters()] == trained
    assert set(net.state_dict()) == {*trained, "steps", "body.1._mean", "body.1._variance"}
    assert [name for name, _ in net.named_parameters("net", False)] == ["net.gain"]
    assert list(net.children()) == [net.body]
    assert net.sublayers(include_self=True) == [net, net.body, *net.body]


def test_what_is_shared_is_listed_once_and_saved_under_each_path():
    a, b = nn.Linear(2, 2), nn.Linear(2, 2)
    b.weight = a.weight
    net = nn.Sequential(a, b, a)
    assert len(net.parameters()) == 3
    assert net.sublayers() == list(net.children()) == [a, b]
    assert len(net.state_dict()) == 6
    x = mg.ones([1, 2])
    assert net(x).tolist() == a(b(a(x))).tolist()


def test_a_layer_may_point_back_at_its_owner():
    net = Holder(inner=Holder(head=nn.Linear(1, 1)))
    net.inner.owner = net
    assert list(net.state_dict()) == ["inner.head.weight", "inner.head.bias"]
    assert repr(net).count("Linear") == 1
    visited = []
    net.apply(visited.append)
    assert visited == [net.inner.head, net.inner, net]


def test_names_are_unique_unless_given():
    a, b = nn.Linear(1, 1), nn.Linear(1, 1, weight_attr="mine", name="head")
    assert re.fullmatch(r"linear_\d+\.w_0", a.weight.name)
    assert a.bias.name == a.weight.name.replace("w_", "b_")
    assert a.weight.name != nn.Linear(1, 1).weight.name
    assert b.weight.name == "mine"
    assert b.bias.name.startswith("head_")
    assert nn.BatchNorm2D(1).weight.name.startswith("batch_norm2d_")


def test_param_attr_reaches_the_parameter():
    attr = mg.ParamAttr("p", initializer.Constant(2), 0.5, "decay", False, need_clip=False)
    p = mg.create_parameter([1], "float64", attr=attr, default_initializer=initializer.Constant(3))
    assert (p.name, p.tolist(), p.dtype, p.learning_rate) == ("p", [2.0], "float64", 0.5)
    assert (p.regularizer, p.trainable, p.need_clip) == ("decay", False, False)
    p.trainable = True
    assert not p.stop_gradient
    with pytest.raises(TypeError, match="expected a ParamAttr"):
        nn.Linear(1, 1, weight_attr=0.5)


@pytest.mark.parametrize(
    ("make", "std"),
    [
        (lambda: nn.Linear(200, 100), (2 / 300) ** 0.5),
        (lambda: nn.Embedding(200, 100), (2 / 300) ** 0.5),
        (lambda: nn.Conv2D(40, 50, 3), (2 / 360) ** 0.5),
        (lambda: nn.Conv2D(40, 50, 3, weight_attr=initializer.XavierUniform()), (2 / 810) ** 0.5),
        (lambda: nn.Linear(200, 100, initializer.XavierUniform(1, 1, gain=2)), 2),
        (lambda: nn.Linear(200, 100, initializer.KaimingNormal()), 0.1),
        (lambda: nn.Linear(200, 100, initializer.KaimingNormal(4, 1.0, "leaky_relu")), 0.5),
        (lambda: nn.Linear(200, 100, initializer.KaimingNormal(mode="fan_out")), 0.02**0.5),
        (lambda: nn.Linear(100, 200, initializer.KaimingNormal(nonlinearity="tanh")), 1 / 6),
        (lambda: nn.Linear(100, 200, initializer.KaimingUniform(nonlinearity="selu")), 0.075),
        (lambda: nn.Linear(200, 100, initializer.KaimingUniform(negative_slope=1.0)), 0.1),
        (lambda: nn.Linear(120, 80, initializer.XavierNormal()), 0.1),
        (lambda: nn.Linear(200, 100, initializer.XavierNormal(2, 6, gain=3)), 1.5),
        (lambda: nn.Conv2D(20, 30, 4, weight_attr=initializer.XavierNormal()), 0.05),
        (lambda: nn.Linear(200, 100, initializer.Normal(5, 3)), 3),
        (lambda: nn.Linear(200, 100, initializer.Uniform(0, 12**0.5)), 1),
    ],
)
def test_initial_spread(make, std):
    assert make().weight.std().item() == pytest.approx(std, rel=0.02)


def test_a_seed_gives_the_same_weights_on_every_device(accelerator):
    on_cpu = snapshot(Net())
    mg.seed(0)
    mg.set_device(accelerator)
    assert snapshot(Net()) == on_cpu


def test_assign_checks_the_shape():
    assert nn.Linear(1, 2, initializer.Assign([1.0, 2.0])).weight.tolist() == [[1, 2]]
    with pytest.raises(ValueError, match=r"shape \[3, 2\].*\[2, 3\]"):
        nn.Linear(2, 3, initializer.Assign(np.ones((3, 2))))


def test_loading_writes_in_place(device):
    source, net = Net(), Net()
    source(mg.randn([4, 2]))
    storage = net.gain.buffer()
    arrays = {key: value.numpy().astype(float) for key, value in source.state_dict().items()}
    assert net.set_state_dict(arrays) == ([], [])
    assert snapshot(net) == snapshot(source)
    assert net.gain.buffer() is storage


def test_loading_can_swap_two_live_parameters():
    net = nn.LayerNorm(1)
    net.set_state_dict({"weight": net.bias, "bias": net.weight})
    assert snapshot(net) == {"weight": [0.0], "bias": [1.0]}


def test_loading_warns_of_keys_that_do_not_match():
    net = nn.Linear(1, 1)
    with pytest.warns(UserWarning, match="bias.*extra"):
        assert net.set_state_dict({"weight": [[7]], "extra": 0}) == (["bias"], ["extra"])
    assert net.weight.item() == 7


def test_a_wrong_shape_loads_nothing():
    net = nn.Linear(1, 2)
    before = snapshot(net)
    with pytest.raises(ValueError, match=r"bias has shape \[3\].*\[2\]"):
        net.set_state_dict({"weight": np.ones((1, 2)), "bias": np.ones(3)})
    assert snapshot(net) == before
    with pytest.raises(TypeError, match="expected a dict"):
        net.set_state_dict("model.safetensors")


def test_loading_before_backward_is_noticed():
    net = nn.Linear(1, 1)
    y = net(mg.ones([1, 1]))
    net.set_state_dict(net.state_dict())
    with pytest.raises(RuntimeError, match="overwritten"):
        y.backward()


def test_to_keeps_the_parameters_themselves(accelerator):
    net = Net()
    net(mg.randn([4, 2])).backward()
    before = list(map(id, net.parameters()))
    assert net.to(accelerator, "float64") is net
    assert list(map(id, net.parameters())) == before
    for x in (net.gain, net.gain.grad, net.mask, net.body[1]._mean):
        assert (x.place, x.dtype) == (accelerator, "float64")
    assert (net.steps.place, net.steps.dtype) == (accelerator, "int64")
    net.clear_gradients(set_to_zero=False)
    net(mg.randn([4, 2]).to(accelerator)).backward()
    assert net.gain.grad.place == accelerator
    with pytest.raises(RuntimeError, match=f"'cpu'.*'{accelerator}'"):
        net(mg.ones([4, 2]))
    with pytest.raises(TypeError, match="float32 or float64"):
        net.to("int64")


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_trains_on_its_own(clone, device):
    net = Net()
    net.tied = net.gain
    net.gain.learning_rate = 0.5
    twin = clone(net)
    assert snapshot(twin) == snapshot(net)
    assert twin.tied is twin.gain
    assert twin.gain.learning_rate == 0.5
    twin(mg.randn([4, 2])).backward()
    assert twin.gain.grad is not None
    assert net.gain.grad is None
    assert not mg.shares_memory(twin.gain, net.gain)


def test_modes_reach_every_sublayer():
    net = Net()
    assert not any(layer.training for layer in net.eval().sublayers(True))
    assert all(layer.training for layer in net.train().sublayers(True))


def test_hooks_may_replace_inputs_and_outputs():
    class Escapes(Observer):
        count = 0

        def _saw_graph_break(self, what, x):
            self.count += 1

    net = Holder()
    before = net.register_forward_pre_hook(lambda layer, inputs: inputs[0] + 1)
    after = net.register_forward_post_hook(lambda layer, inputs, output: output * inputs[0])
    net.register_forward_post_hook(lambda layer, inputs, output: None)
    with Escapes() as escapes:
        assert net(2) == 9
    assert escapes.count == 3
    before.remove()
    assert net(2) == 4
    after.remove()
    assert net(2) == 2


def test_a_forgotten_super_init_is_named():
    class Forgetful(nn.Layer):
        def __init__(self):
            self.linear = nn.Linear(1, 1)

    for use in (lambda net: net(1), nn.Layer.parameters, lambda net: nn.Sequential(net).eval()):
        with pytest.raises(RuntimeError, match=r"Forgetful.__init__ must call super\(\).__init__"):
            use(Forgetful())


@pytest.mark.parametrize(
    ("make", "advice"),
    [
        (lambda: [nn.Linear(1, 1)], "plain list.*nn.LayerList"),
        (lambda: ([nn.Dropout()],), "plain tuple.*nn.LayerList"),
        (lambda: {"a": nn.Linear(1, 1)}, "plain dict.*nn.LayerList"),
        (lambda: [mg.create_parameter([1])], "nn.ParameterList"),
        (lambda: mg.to_tensor([1.0], stop_gradient=False), r"self.create_parameter\(\[1\]\)"),
    ],
)
def test_what_would_never_train_is_refused_at_every_call(make, advice):
    net = Holder(lost=make())
    for _ in range(2):
        with pytest.raises(TypeError, match=f"Holder.lost.*{advice}"):
            net(0)
    del net.lost
    assert net(0) == 0


def test_a_list_that_is_filled_later_is_caught():
    net = Holder(blocks=[])
    net(0)
    net.blocks.append(net.add_sublayer("registered", nn.Linear(1, 1)))
    net(0)
    net.blocks.append(nn.Linear(1, 1))
    with pytest.raises(TypeError, match="LayerList"):
        net(0)


def test_each_item_is_looked_at_once(monkeypatch):
    net = Holder(history=list(range(100)))
    net(0)
    looked_at = []
    monkeypatch.setattr(unregistered, "_refuse", lambda *args: looked_at.append(args[3]))
    net(0)
    net.history.append(100)
    net(0)
    assert looked_at == [[100]]


def test_forward_may_keep_its_trainable_input():
    class Keeper(nn.Layer):
        def forward(self, x):
            self.last = x
            return x

    net, x = Keeper(), mg.to_tensor(1.0, stop_gradient=False)
    assert net(net(x)) is x


def test_a_parameter_is_not_lost_by_assignment():
    net = nn.Linear(1, 1)
    with pytest.raises(TypeError, match="set_value"):
        net.weight = net.weight * 2
    with mg.no_grad():
        net.bias -= 1
    assert net.bias.item() == -1
    net.bias = None
    assert list(net.state_dict()) == ["weight"]


def test_adding_by_name_checks_its_arguments():
    net = Holder()
    assert net.add_parameter("p", mg.create_parameter([1])) is net.p
    with pytest.raises(TypeError, match="expected a Parameter"):
        net.add_parameter("q", mg.ones([1]))
    for name in ("a.b", "", "train", 0):
        with pytest.raises(ValueError, match="a name is"):
            net.add_sublayer(name, nn.ReLU())


def test_lists():
    a, b, c = nn.ReLU(), nn.Tanh(), nn.Sigmoid()
    layers = nn.LayerList([a]).append(b).extend([c])
    assert (len(layers), layers[-1], list(layers[::-2])) == (3, c, [c, a])
    layers[0] = c
    assert list(layers) == [c, b, c]
    with pytest.raises(IndexError, match="3 items"):
        layers[3]
    assert len(nn.ParameterList([mg.create_parameter([1])]).parameters()) == 1


@pytest.mark.parametrize("kind", [nn.Sequential, nn.LayerList])
def test_a_slice_of_a_subclass_holds_only_the_chosen_layers(kind):
    class Net(kind):
        def __init__(self):
            super().__init__()
            self.extend([nn.Linear(2, 3), nn.ReLU(), nn.Linear(3, 4)])

    net = Net()
    assert list(net[1:]) == [net[1], net[2]]


def test_sequential():
    net = nn.Sequential(("first", nn.Linear(1, 2)), nn.Sequential(nn.ReLU()))
    assert net["first"] is net.first is net[0]
    assert net[:1](mg.ones([1])).tolist() == net.first(mg.ones([1])).tolist()
    assert repr(net).splitlines() == [
        "Sequential(",
        "  (first): Linear(in_features=1, out_features=2)",
        "  (1): Sequential(",
        "    (0): ReLU()",
        "  )",
        ")",
    ]


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda: nn.Module, "nn.Layer"),
        (lambda: nn.Parameter, "create_parameter"),
        (lambda: nn.Conv2d, "nn.Conv2D"),
        (lambda: Net().zero_grad(), "clear_gradients"),
        (lambda: Net().load_state_dict({}), "set_state_dict"),
        (lambda: nn.Linear(1, 1, bias=False), "bias_attr=False"),
        (lambda: nn.Linear(1, 1, False), "bias_attr=False"),
        (lambda: nn.Linear(1.5, 1), "in_features must be a positive integer"),
        (lambda: nn.Softmax(dim=1), "axis="),
        (lambda: nn.BatchNorm1D(1, eps=0.1), "epsilon="),
        (lambda: nn.LayerNorm(1, epsilon=-1), "epsilon must be at least 0"),
        (lambda: nn.Linear(True, 1), "in_features must be a positive integer"),
        (lambda: nn.ReLU(True), "name must be a string"),
        (lambda: nn.ReLU(mg.ones([2])), "Build a layer first"),
        (lambda: nn.CrossEntropyLoss(mg.ones([1, 2]), mg.to_tensor([0])), "Build a layer first"),
        (lambda: nn.Sequential(nn.ReLU), "not the class ReLU"),
        (lambda: nn.Linear(2, 1)(nn.LSTM(1, 2)(mg.ones([1, 3, 1]))), "pass on y alone"),
        (lambda: nn.Sequential([nn.ReLU(), nn.ReLU()]), r"Sequential\(\*layers\)"),
        (lambda: nn.Sequential(nn.ReLU), "must be a Layer object"),
        (lambda: nn.Sequential(("a", nn.ReLU()), ("a", nn.ReLU())), "is taken"),
        (lambda: initializer.KaimingNormal(4, mode="fan_out"), "one or the other"),
        (lambda: initializer.KaimingUniform(mode="out"), "'fan_in' or 'fan_out'"),
        (lambda: nn.Layer()(0), "must define forward"),
        (lambda: nn.Cell()(0), "must define construct"),
    ],
)
def test_mistakes_get_advice(mistake, advice):
    with pytest.raises((AttributeError, TypeError, ValueError, NotImplementedError), match=advice):
        mistake()


def test_moving_a_layer_before_backward_is_noticed():
    layer = nn.Linear(2, 2)
    y = layer(mg.ones([2]))
    layer.to("cpu", "float32")  # nothing moves
    y.backward(retain_graph=True)
    layer.to("float64")
    with pytest.raises(RuntimeError, match="overwritten"):
        y.backward()


@pytest.mark.parametrize("wrong", [initializer.Normal, 0.5])
def test_what_is_no_initializer_is_refused(wrong):
    with pytest.raises(TypeError, match="an initializer is an object"):
        nn.Linear(2, 2, weight_attr=mg.ParamAttr(initializer=wrong))

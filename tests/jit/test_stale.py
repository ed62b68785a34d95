"""Models and habits of real students, none of which may get a stale answer."""

import collections
import copy
import dataclasses
import inspect
import random
import types
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import minigrad as mg
import minigrad.nn.functional as F
from minigrad import nn
from minigrad.jit import to_static
from minigrad.jit.capture.reach import MOST_ITEMS
from minigrad.jit.static import MOST_TRACES
from tests.jit.test_function import counted, leaf
from tests.jit.test_training import whole_step

pytestmark = pytest.mark.filterwarnings("error")


class Transformer(nn.Layer):
    def __init__(self):
        super().__init__()
        self.embed, self.place = nn.Embedding(7, 8), nn.Embedding(5, 8)
        self.norm, self.qkv, self.drop = nn.LayerNorm(8), nn.Linear(8, 24), nn.Dropout(0.1)
        self.mlp = nn.Sequential(nn.Linear(8, 8), nn.GELU(), nn.Linear(8, 8))

    def forward(self, ids):
        batch, steps = ids.shape
        x = self.embed(ids) + self.place(mg.arange(steps))
        heads = self.qkv(self.norm(x)).reshape([batch, steps, 3, 2, 4])
        q, k, v = heads.transpose([2, 0, 3, 1, 4])
        future = np.triu(np.ones([steps, steps], bool), 1)
        scores = mg.matmul(q, k, transpose_y=True).masked_fill(future, -np.inf)
        mixed = self.drop(F.softmax(scores / 2)) @ v
        x = x + mixed.transpose([0, 2, 1, 3]).reshape([0, 0, 8])
        logits = self.mlp(x) @ self.embed.weight.T
        return mg.identity_loss(F.cross_entropy(logits, ids, label_smoothing=0.1))

    def batch(self, rng):
        return (rng.integers(7, size=(3, 5)),)


class CNN(nn.Layer):
    def __init__(self):
        super().__init__()
        first = [nn.Conv2D(1, 3, 3, padding=1), nn.BatchNorm2D(3), nn.ReLU(), nn.MaxPool2D(2)]
        second = [nn.Conv2D(3, 2, 2), nn.AvgPool2D(2), nn.Flatten(), nn.Linear(2, 3)]
        self.body = nn.Sequential(*first, *second)

    def forward(self, images, labels):
        return mg.identity_loss(F.cross_entropy(self.body(images), labels, ignore_index=2))

    def batch(self, rng):
        return rng.normal(size=(4, 1, 6, 6)), rng.integers(3, size=4)


class Lookup(nn.Layer):
    def __init__(self):
        super().__init__()
        self.table = self.create_parameter([6, 3])

    def forward(self, rows, target):
        picked = self.table[rows] + self.table.gather(rows) + self.table.topk(1)[0].sum()
        return mg.identity_loss(F.mse_loss(picked, target) + (target - picked).abs().mean())

    def batch(self, rng):
        return rng.integers(6, size=4), rng.normal(size=(4, 3))


class SignMomentum(mg.optimizer.Optimizer):
    def update(self, param, grad, state, lr):
        state["v"] = 0.9 * state.get("v", 0) + grad
        param -= lr * state["v"] / (1 + float(grad.abs().max()))


@pytest.mark.parametrize("kind", [Transformer, CNN, Lookup])
def test_models_on_ndarray_batches_under_a_users_optimizer(kind):
    model, found = kind(), {}
    for way in ("eager", "function", "step"):
        net, rng = copy.deepcopy(model), np.random.default_rng(0)
        optimizer = SignMomentum(0.05, parameters=net.parameters())
        run = {
            "eager": net,
            "function": to_static(net, full_graph=True),
            "step": whole_step(net, optimizer, full_graph=True),
        }[way]
        mg.seed(0)
        losses = found[way] = []
        for _ in range(4):
            loss = run.train()(*net.batch(rng))
            if way != "step":
                loss.backward()
                optimizer.step()
                optimizer.clear_grad()
            with mg.no_grad():
                losses += [loss.item(), run.eval()(*net.batch(rng)).item()]
        assert way == "eager" or len(run._static._entries) == 2
    assert found["function"] == pytest.approx(found["eager"], rel=1e-4)
    assert found["step"] == pytest.approx(found["eager"], rel=1e-4)


@pytest.mark.parametrize("kind", [nn.GRU, nn.LSTM])
def test_state_carried_through_calls_takes_gradients_back(kind):
    layer, windows = kind(2, 3), mg.randn([4, 2, 3, 2])
    found = []
    for run in (layer, to_static(layer, full_graph=True)):
        state = None
        for x in windows:
            y, state = run(x, state)
        found.append(mg.grad(y.sum(), layer.parameters()))
    for eager, static in zip(*found, strict=True):
        np.testing.assert_allclose(static, eager, rtol=1e-4, atol=1e-6)


def test_state_carried_in_an_attribute():
    class Stateful(nn.Layer):
        def __init__(self):
            super().__init__()
            self.gru, self.h = nn.GRU(1, 2), None

        def forward(self, x):
            y, h = self.gru(x, self.h)
            self.h = h.detach()
            return y

    eager, x = Stateful(), mg.ones([1, 2, 1])
    static = to_static(copy.deepcopy(eager))
    with pytest.warns(UserWarning, match="kept for later"):
        assert [static(x).tolist() for _ in range(4)] == [eager(x).tolist() for _ in range(4)]
    assert len(static._static._entries) == 1


@pytest.mark.parametrize("trains", [False, True])
def test_a_rule_that_reads_values(trains):
    line = inspect.currentframe().f_lineno + 1
    sine = mg.autograd.define_op(np.sin, lambda g, y, x: g * np.cos(x.numpy()))
    w = leaf(0.0)

    def function():
        return mg.identity_loss(sine(w))

    optimizer = mg.optimizer.SGD(1.0, [w])
    run = whole_step(function, optimizer) if trains else to_static(function)
    with pytest.warns(UserWarning, match=f"test_stale.py:{line}:.*reading"):
        for _ in range(2):
            loss = run()
            if not trains:
                optimizer.minimize(loss)
                optimizer.clear_grad()
    assert w.item() == pytest.approx(-1 - np.cos(-1))


def test_a_variable_that_a_rule_reads():
    strength = 1.0
    reverse = mg.autograd.define_op(np.copy, lambda g, y, x: -strength * g)
    static, x = to_static(reverse, full_graph=True), leaf(1.0)
    for strength in (1.0, 2.0):
        assert mg.grad(static(x), x)[0].item() == -strength


def test_settings_kept_in_classes_modules_slots_and_arrays():
    @dataclasses.dataclass(slots=True)
    class Slotted:
        value: int = 0

    class Config:
        value = 0

    class Net(nn.Layer):
        shift = 0

        def helper(self, x):
            return x + offset + self.shift

        def forward(self, x):
            return self.helper(x) + Config.value + module.value + slotted.value + array

    module, slotted, array, offset = types.ModuleType("settings"), Slotted(), np.zeros(1), 0
    module.value, static, x = 0, to_static(Net(), full_graph=True), mg.zeros([1])
    assert static(x).item() == 0
    for expected, owner in enumerate([Config, module, slotted], 1):
        owner.value = 1
        assert static(x).item() == expected
    Net.shift = 1
    assert static(x).item() == 4
    array[0] = 1
    assert static(x).item() == 5
    offset = 1
    assert static(x).item() == static(x).item() == 6 and len(static._static._entries) == 7


def test_settings_kept_in_sets_queues_defaults_and_functions():
    class Config:
        value = 0

    flags, recent, table = set(), collections.deque([0], maxlen=1), {"k": 0}

    def function(x, *, table=table):
        return x + len(flags) + recent[-1] + table["k"] + function.k + vars(Config)["value"]

    function.k = 0
    static = to_static(function, full_graph=True)
    changes = [
        lambda: None,
        lambda: flags.add("on"),
        lambda: recent.append(1),
        lambda: table.update(k=1),
        lambda: setattr(function, "k", 1),
        lambda: setattr(Config, "value", 1),
    ]
    for expected, change in enumerate(changes):
        change()
        assert static(mg.zeros([])).item() == static(mg.zeros([])).item() == expected
    assert len(static._entries) == len(changes)


@pytest.mark.parametrize("make", [lambda: np.zeros(10_000), lambda: [0.0] * (MOST_ITEMS + 1)])
def test_data_too_big_to_guard_is_a_graph_break_only_if_it_is_used(make):
    data = types.SimpleNamespace(parts=[make()], gain=2)
    assert to_static(lambda x: x * data.gain, full_graph=True)(mg.ones([])).item() == 2
    static = to_static(lambda x: x * max(data.parts[0]))
    with pytest.warns(UserWarning, match="data.parts.0"):
        assert static(mg.ones([])).item() == 0
    data.parts[0][5] = 3
    assert static(mg.ones([])).item() == 3


def test_an_argument_that_is_made_trainable_inside():
    @to_static
    def square(x):
        x.stop_gradient = False
        return x * x

    xs = [mg.to_tensor(v) for v in (1.0, 2.0)]
    with pytest.warns(UserWarning, match="setting stop_gradient"):
        mg.add_n([square(x) for x in xs]).backward()
    assert [x.grad.item() for x in xs] == [2, 4]


def test_a_returned_ndarray_is_not_shared_between_calls():
    static = to_static(lambda: np.zeros(1))
    with pytest.warns(UserWarning, match="returning an ndarray"):
        static()[0] = 1
    assert static()[0] == 0


def warm_up():
    counter = types.SimpleNamespace(t=0)

    def function(x):
        counter.t += 1
        return x * counter.t

    return function


def shuffled():
    mg.seed(0)
    loader = mg.io.DataLoader(mg.io.TensorDataset([mg.arange(50)]), shuffle=True)
    return lambda x: x * next(iter(loader))[0]


def seeded(seed, draw):
    seed(0)
    return lambda x: x * draw()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (warm_up, r"a change to counter\.t"),
        (lambda: seeded(np.random.seed, np.random.rand), "random numbers"),
        (lambda: seeded(random.seed, random.random), "random numbers"),
        (lambda: [rng := np.random.default_rng(0), lambda x: x * rng.random()][1], "random"),
        (lambda: [batches := iter(range(9)), lambda x: x * next(batches)][1], "iterator batches"),
        (
            lambda: [o := types.SimpleNamespace(it=iter(range(9))), lambda x: x * next(o.it)][1],
            "o.it",
        ),
        (shuffled, "DataLoader"),
    ],
)
def test_python_that_would_differ_on_the_next_call(make, message):
    def three_calls(function):
        return [function(mg.ones([])).item() for _ in range(3)]

    expected = three_calls(make())
    with pytest.warns(UserWarning, match=message) as caught:
        assert three_calls(to_static(make())) == expected
    assert len(caught) == 1


def test_a_list_or_dict_argument_that_the_function_fills():
    @to_static
    def remember(x, cache):
        cache["keys"].append(x * 2)
        cache["last"] = x
        return mg.add_n(cache["keys"])

    keys, x = [], mg.ones([])
    cache = {"keys": keys}
    with pytest.warns(UserWarning, match="a change to a dict argument"):
        assert [remember(x, cache).item() for _ in range(3)] == [2, 4, 6]
    assert cache["keys"] is keys and cache["last"] is x


def test_backward_inside_fills_an_arguments_grad():
    @to_static
    def slope(x):
        (x * x).backward()
        return x.grad

    with pytest.warns(UserWarning, match="backward"):
        assert [slope(leaf(v)).item() for v in (1.0, 2.0)] == [2, 4]


def test_threads_share_one_static_function():
    static = to_static(lambda x: (x * x).tanh().sum(), full_graph=True)

    def error(i):
        x = leaf(np.full(1 + i % 5, i / 100))
        with mg.set_grad_enabled(i % 3 > 0):
            y = static(x)
        wrong = y - (x * x).tanh().sum()
        return abs(wrong.item()) + (mg.grad(wrong, x)[0].abs().max().item() if i % 3 else 0)

    with ThreadPoolExecutor(4) as pool:
        assert max(pool.map(error, range(100))) < 1e-12


def test_ops_handed_to_another_thread():
    with ThreadPoolExecutor(1) as pool, pytest.warns(UserWarning, match="another thread"):
        static = to_static(lambda x: pool.submit(mg.square, x).result() + 1)
        assert [static(leaf(v)).item() for v in (2.0, 3.0)] == [5, 10]


def test_tracing_on_every_call_is_pointed_out():
    static, _ = counted(lambda x: x * epoch)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for epoch in range(2 * MOST_TRACES):
            assert static(mg.ones([])).item() == epoch
    assert len(caught) == 1 and "epoch keeps changing" in str(caught[0].message)

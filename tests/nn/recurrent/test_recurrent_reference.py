"""Against values that Paddle and PyTorch recorded, and against PyTorch itself."""

import importlib.util
import json
from pathlib import Path

import numpy as np
import pytest

import minigrad as mg
from minigrad import nn
from tests.support.needs import require
from tests.support.recurrent import leaves, sequence, unit_lstm

FILE = Path(__file__).parents[2] / "reference" / "recurrent.json"
CASES = {case["name"]: case for case in json.loads(FILE.read_text(encoding="utf-8"))["cases"]}


def build(case):
    kwargs = dict(case["kwargs"])
    if case["layer"] not in ("RNN", "BiRNN"):
        return getattr(nn, case["layer"])(**kwargs)
    sizes = kwargs.pop("input_size"), kwargs.pop("hidden_size")
    cells = [nn.LSTMCell(*sizes) for _ in range(1 if case["layer"] == "RNN" else 2)]
    return getattr(nn, case["layer"])(*cells, **kwargs)


def check(case):
    mg.set_default_dtype(case["dtype"])
    layer = build(case)
    assert layer.set_state_dict(case["weights"]) == ([], [])
    assert list(layer.state_dict()) == list(case["weights"])
    inputs = {name: mg.to_tensor(v, stop_gradient=False) for name, v in case["inputs"].items()}
    state = (inputs["h0"], inputs["c0"]) if "c0" in inputs else inputs.get("h0")
    if case["layer"] == "BiRNN":
        state = tuple(zip(*state, strict=True))
    lengths = [] if case["sequence_length"] is None else [case["sequence_length"]]
    y, final = layer(inputs["x"], state, *lengths)
    if case["layer"] == "BiRNN":
        final = tuple(mg.stack(parts) for parts in zip(*final, strict=True))
    outputs = dict(zip(("y", "h_n", "c_n"), leaves((y, final)), strict=False))
    sum((outputs[name] * g).sum() for name, g in case["upstream"].items()).backward()
    grads = {name: x.grad for name, x in {**inputs, **layer.state_dict()}.items()}
    for found, kind in ((outputs, "outputs"), (grads, "grads")):
        assert found.keys() == case["expected"][kind].keys()
        for name, value in case["expected"][kind].items():
            assert found[name].dtype == case["dtype"]
            assert found[name].shape == np.shape(value)
            np.testing.assert_allclose(found[name], value, **case["tolerance"], err_msg=name)


@pytest.mark.parametrize("backend", ["numpy", "numba"])
@pytest.mark.parametrize("name", CASES)
def test_recorded_case(name, backend):
    mg.set_backend(backend)
    check(CASES[name])


@pytest.mark.numba
@pytest.mark.parametrize(("kind", "op"), [(nn.GRU, "gru"), (nn.SimpleRNN, "tanh_rnn")])
def test_the_numba_backend_means_the_fused_path(kind, op):
    mg.set_backend("numba")
    _, h = kind(1, 1)(sequence(1, 2))
    assert h._edge[0].op.name == op


@pytest.mark.parametrize("name", CASES)
def test_recorded_case_on_the_accelerator(name, accelerator):
    mg.set_device(accelerator)
    check(CASES[name])


def assert_values(x, expected):
    np.testing.assert_allclose(x.numpy().ravel(), np.ravel(expected), atol=1e-6)


def test_unit_lstm(device):
    x = sequence(1, 2, 3)
    y, _ = unit_lstm()(x)
    y.sum().backward()
    assert_values(y, [0.256064, 0.604037, 0.827911])
    assert_values(x.grad, [0.330247, 0.156367, 0.063086])


def test_the_reverse_direction_starts_at_the_end_of_the_sequence(device):
    x = sequence(1, 2, 9)
    y, _ = unit_lstm(direction="bidirect")(x, sequence_length=[2])
    y.sum().backward()
    assert_values(y, [[0.256064, 0.536644], [0.604037, 0.434497], [0, 0]])
    assert_values(x.grad, [0.473117, 0.348723, 0])


def test_second_derivative(device):
    x = sequence(1, 2, 3)
    (slope,) = mg.grad(unit_lstm()(x)[0].sum(), x, create_graph=True)
    assert_values(mg.grad(slope.sum(), x)[0], [-0.132496, -0.109764, -0.039228])


def test_each_parameter_is_counted_once():
    lstm = nn.LSTM(8, 8, direction="bidirectional")
    assert len(lstm.parameters()) == len(lstm.state_dict()) == 8
    assert sum(p.size for p in lstm.parameters()) == 1152


@pytest.mark.slow
@pytest.mark.parametrize("name", ["LSTM", "GRU", "SimpleRNN"])
def test_a_state_dict_goes_to_pytorch_and_back(name, tmp_path):
    require(importlib.util.find_spec("torch") is not None, "PyTorch")
    import safetensors.torch
    import torch

    ours, back = (getattr(nn, name)(3, 4, 2, "bidirect") for _ in range(2))
    theirs = getattr(torch.nn, name.removeprefix("Simple"))(
        3, 4, 2, batch_first=True, bidirectional=True
    )
    mg.save(ours.state_dict(), tmp_path / "there.safetensors")
    theirs.load_state_dict(safetensors.torch.load_file(tmp_path / "there.safetensors"))
    safetensors.torch.save_file(theirs.state_dict(), tmp_path / "back.safetensors")
    assert back.set_state_dict(mg.load(tmp_path / "back.safetensors")) == ([], [])

    x = mg.randn([2, 5, 3])
    results = leaves(ours(x)), leaves(theirs(torch.tensor(x.numpy()))), leaves(back(x))
    for first, there, last in zip(*results, strict=True):
        np.testing.assert_allclose(first, there.detach().numpy(), atol=1e-6)
        np.testing.assert_array_equal(first, last)

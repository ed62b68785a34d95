"""Right Paddle code: tensors as settings, writes in place, printing, numpy, small integers."""

import numpy as np
import pytest

import minigrad as mg
import minigrad.nn.functional as F
from minigrad import nn, optimizer
from minigrad.ops import storage

A = np.arange(6.0).reshape(2, 3)


def stepped(make):
    w = mg.create_parameter([2])
    (w * w).sum().backward()
    make([w]).step()
    return w


@pytest.mark.parametrize("shape", [[], [1]])
@pytest.mark.parametrize(
    "call",
    [
        lambda x, n: x.reshape([n(3), -1]).transpose(n(0), n(1)).tile([n(2), 1]),
        lambda x, n: x.sum(n(1)).unsqueeze(n(0)).flatten(n(0), n(1)).cumsum(n(0)),
        lambda x, n: mg.concat(x.split([n(1), n(2)], n(1)), n(1)).argmax(n(1), keepdim=True),
        lambda x, n: x.topk(n(2), n(1))[0].tril(n(1)).triu(n(-1))[n(0) : n(2)],
        lambda x, n: x.roll(n(1), n(1)).repeat_interleave(n(2), n(0)).chunk(n(2), n(0))[0],
        lambda x, n: mg.zeros([n(2), 3]) + mg.eye(n(2), n(3)) + mg.linspace(n(0), n(1), n(3)),
        lambda x, n: mg.randint(n(0), n(9), [n(2)]) + mg.randperm(n(2)) + mg.ones(n(1), n(2)),
        lambda x, n: mg.multinomial(x + 1, n(2)) * x.allclose(x + 1, atol=n(2.0)),
        lambda x, n: F.dropout(nn.Linear(n(3), n(4))(x), n(0.5)),
        lambda x, n: nn.BatchNorm1D(n(3), n(0.5), n(0.25))(x),
        lambda x, n: stepped(lambda ws: optimizer.Adam(n(0.5), n(0.25), parameters=ws)),
        lambda x, n: x * optimizer.lr.NoamDecay(n(4), n(2), n(0.5))(),
    ],
)
def test_a_tensor_of_one_element_stands_for_its_number(call, shape, device):
    results = []
    for form in (lambda value: value, lambda value: mg.to_tensor(value).reshape(shape)):
        mg.seed(0)
        results.append(call(mg.to_tensor(A, "float32"), form).numpy())
    np.testing.assert_array_equal(*results, strict=True)


def test_what_cannot_stand_for_a_setting():
    weights = [mg.create_parameter([1])]
    with pytest.raises(TypeError, match=r"beta1 is a setting.*gradient"):
        optimizer.Adam(beta1=mg.to_tensor(0.5, stop_gradient=False), parameters=weights)
    with pytest.raises(TypeError, match=r"one number, not a tensor of shape \[2\]"):
        optimizer.SGD(mg.ones([2]), weights)
    with pytest.raises(TypeError, match="integer"):
        mg.zeros([mg.to_tensor([2.0])])


def test_numpy_keeps_the_axis_of_an_index_of_one_element():
    assert A[mg.to_tensor([1])].shape == (1, 3)


@pytest.mark.parametrize("recorded", [False, True])
@pytest.mark.parametrize("shape", [[1], [1, 1], [1, 1, 1, 1]])
@pytest.mark.parametrize("index", [(0, 1), 1, (1, [0, 2]), A > 3, (np.array(1), np.array(1))])
def test_a_value_may_have_extra_leading_axes(index, shape, recorded, device):
    x, value = mg.to_tensor(A), mg.full(shape, 9, "float64")
    value.stop_gradient = not recorded
    x[index] = value
    expected = A.copy()
    expected[index] = 9
    np.testing.assert_array_equal(x.numpy(), expected)
    if recorded:
        x.sum().backward()
        assert (value.grad.shape, value.grad.item()) == (shape, (expected == 9).sum())


def test_a_fill_follows_the_rules_of_assignment(device):
    w = mg.to_tensor([1.0, 2.0], stop_gradient=False)
    with pytest.raises(RuntimeError, match=r"zero_\(\) cannot change a trainable leaf"):
        w.zero_()
    y = w * w
    y[0].fill_(7)
    y.sum().backward()
    assert (y.tolist(), w.grad.tolist()) == ([7, 4], [0, 4])
    w.grad.zero_()
    with mg.no_grad():
        assert w.fill_(3) is w
    assert (w.tolist(), w.grad.tolist()) == ([3, 3], [0, 0])


def test_reshape_in_place_keeps_views_and_gradients(device):
    w = mg.to_tensor(A, stop_gradient=False)
    y = w * 2
    row = y[1]
    assert y.reshape_([3, 2]) is y
    y[2] = 0
    assert row.tolist() == [6, 0, 0]
    row[0] = 1
    assert y.tolist() == [[0, 2], [4, 1], [0, 0]]
    y.sum().backward()
    assert w.grad.tolist() == [[2, 2, 2], [0, 0, 0]]


def test_a_weight_is_reshaped_only_under_no_grad():
    w = mg.to_tensor(A, stop_gradient=False)
    w.sum().backward()
    earlier = (w * w).sum()
    with pytest.raises(RuntimeError, match="no_grad"):
        w.reshape_([6])
    with mg.no_grad():
        w.reshape_([6])
    w.sum().backward()
    assert w.is_leaf and w.grad.tolist() == [2] * 6
    with pytest.raises(RuntimeError, match="overwritten"):
        earlier.backward()


def test_assign_into_a_tensor(device):
    w, y = mg.create_parameter([2]), mg.zeros([3], "int64")
    assert mg.assign(np.array([1.0, 2.0]), w) is w
    mg.assign(w * w, y)
    y.sum().backward()
    assert (w.is_leaf, y.tolist(), w.grad.tolist()) == (True, [1, 4], [2, 4])


def test_cuda_moves_to_the_gpu(monkeypatch, accelerator):
    monkeypatch.setattr(storage, "to_place", {"gpu": accelerator}.get)
    assert mg.ones([1]).cuda().place == mg.ones([1]).cuda(0, False).place == accelerator


def test_only_a_scalar_is_formatted_as_its_number():
    loss = mg.to_tensor(1.5, stop_gradient=False)
    assert f"{loss} {loss:.2f} {loss[None].detach()}" == "1.5 1.50 Tensor([1.5])"


def test_print_options_add_up_and_leave_numpy_alone():
    before, x = np.get_printoptions(), mg.to_tensor([1.23456, 1e-6])
    mg.set_printoptions(2)
    mg.set_printoptions(sci_mode=False)
    assert repr(x) == "Tensor([1.23, 0.  ])"
    mg.set_printoptions(sci_mode=True, threshold=4, edgeitems=1)
    assert repr(x) == "Tensor([1.23e+00, 1.00e-06])"
    assert repr(mg.arange(5)) == "Tensor([0, ..., 4])"
    mg.set_printoptions(linewidth=20)
    assert "\n" in repr(x) and np.get_printoptions() == before


@pytest.mark.parametrize("options", [{}, {"axis": 1}, {"axis": (0,), "keepdims": True}])
@pytest.mark.parametrize("name", ["sum", "prod", "mean", "var", "std", "max", "amin", "any", "all"])
def test_a_numpy_reduction_is_an_op_with_numpys_meaning(name, options, device):
    y = getattr(np, name)(mg.to_tensor(A, stop_gradient=False), **options)
    np.testing.assert_allclose(y.numpy(), getattr(np, name)(A, **options), strict=True)
    assert y.stop_gradient == (name in ("any", "all"))


@pytest.mark.parametrize(
    "call",
    [
        *(np.nonzero, np.argwhere, np.round, np.argmax, np.cumsum, np.sort, np.median, np.diag),
        lambda x: np.concatenate([x, x]),
        lambda x: np.where(x > 2, x, 0),
        lambda x: np.reshape(x, (3, 2)),
        lambda x: np.clip(x, 1, 2),
    ],
)
def test_other_numpy_functions_give_numpys_results(call):
    result, expected = call(mg.to_tensor(A)), call(A)
    assert type(result) is type(expected)
    np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize("dtype", ["int8", "int16"])
def test_small_integers(dtype, device, tmp_path):
    x = mg.to_tensor([100, -1, 100], dtype)
    assert (-x).dtype == x.sort().dtype == x.clip(-(2**20), 2**20).dtype == getattr(mg, dtype)
    assert (x.sum().item(), x.prod().item(), (x / 2).dtype) == (199, -10_000, mg.float32)
    assert mg.where(x < 0, 2**20, x).tolist() == [100, 2**20, 100]
    for narrow in (lambda: mg.to_tensor([2**15], dtype), lambda: x.fill_(2**15)):
        with pytest.raises(ValueError, match=f"does not fit in {dtype}"):
            narrow()
    mg.save({"x": x}, tmp_path / "x.safetensors")
    loaded = mg.load(tmp_path / "x.safetensors")["x"]
    assert (loaded.dtype, loaded.tolist()) == (x.dtype, x.tolist())


@pytest.mark.parametrize("name", ["XavierUniform", "XavierNormal", "KaimingNormal"])
def test_an_initializer_that_is_given_the_weight_and_never_called_does_nothing(name):
    # Dive into Deep Learning writes this, after PyTorch's xavier_uniform_(m.weight).
    weight = mg.nn.Linear(2, 3).weight
    before = weight.tolist()
    getattr(mg.nn.initializer, name)(weight)
    assert weight.tolist() == before

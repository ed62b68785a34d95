import math

import numpy as np
import pytest

import minigrad as mg
import minigrad.nn.functional as F
from minigrad import nn
from minigrad_kernels import sim

pytestmark = pytest.mark.filterwarnings("error")


def leaf(data, dtype=None):
    return mg.to_tensor(data, dtype, stop_gradient=False)


def ones(*shape):
    return mg.ones(shape)


def test_sigmoid_saturates_quietly(device):
    x = leaf([-1000.0, 0.0, 1000.0])
    y = F.sigmoid(x)
    y.backward()
    assert (y.tolist(), x.grad.tolist()) == ([0, 0.5, 1], [0, 0.25, 0])


def test_sigmoid_is_exact_in_both_tails():
    x = leaf([-50.0, 50.0])
    y = F.sigmoid(x)
    y.backward()
    np.testing.assert_allclose([y[0].item(), *x.grad.tolist()], math.exp(-50), rtol=1e-6)


@pytest.mark.parametrize(
    "function", [F.softplus, F.silu, F.gelu, F.softmax, F.log_softmax, F.leaky_relu]
)
def test_large_inputs_give_finite_results(function):
    x = leaf([-1e4, 0.0, 1e4])
    y = function(x)
    y.backward()
    assert y.isfinite().all()
    assert x.grad.isfinite().all()


def test_relu_passes_nan_and_has_no_slope_at_zero(device):
    x = leaf([0.0, math.nan])
    y = F.relu(x)
    y.backward()
    assert y.isnan().tolist() == [False, True]
    assert x.grad[0].item() == 0


@pytest.mark.parametrize(
    ("logits", "expected"),
    [([1e8, 1e8], 0.693147), ([1000.0, 0.0], 1000), ([-math.inf, 0.0, 0.0], 0.693147)],
)
@pytest.mark.parametrize("route", ["fused", "composed", "soft"])
def test_large_logits(logits, expected, route, device):
    x, soft = leaf([logits]), route == "soft"
    loss = F.cross_entropy(x, F.one_hot([1], len(logits)) if soft else [1], soft_label=soft)
    (slope,) = mg.grad(loss, x, create_graph=route == "composed")
    assert loss.item() == pytest.approx(expected, rel=1e-6)
    np.testing.assert_allclose(slope[0], F.softmax(logits) - F.one_hot(1, len(logits)), atol=1e-7)


@pytest.mark.parametrize("settings", [{}, {"weight": [1, 2, 3]}, {"label_smoothing": 0.1}])
def test_ignored_rows_are_left_out(settings, device):
    x = leaf([[0.0, 0.0, 0.0], [-math.inf, 0.0, 0.0]])
    loss = F.cross_entropy(x, [0, -100], **settings)
    loss.backward()
    assert loss.item() == pytest.approx(1.098612)
    assert x.grad[1].tolist() == [0, 0, 0]
    x.clear_grad()
    nothing = F.cross_entropy(x, [-100, -100], **settings)
    nothing.backward()
    assert nothing.item() == 0
    assert not x.grad.any()


@pytest.mark.parametrize("bad", [-4, -1, 3])
def test_ids_out_of_range_are_refused(bad, device):
    for use in (F.cross_entropy, lambda x, ids: F.embedding(ids, x), lambda x, i: F.one_hot(i, 3)):
        with pytest.raises(ValueError, match=f"from 0 to 2, but one of them is {bad}"):
            use(ones(3, 3), [0, bad, 0])


@pytest.mark.parametrize("dtype", ["uint8", "int32", "int64"])
@pytest.mark.parametrize("shape", [[2, 3], [2, 3, 1]])
def test_unreduced_losses_have_the_shape_of_the_labels(dtype, shape, device):
    assert F.cross_entropy(ones(2, 3, 4), mg.ones(shape, dtype), reduction="none").shape == shape


def test_class_weights_with_soft_labels_are_paddles():
    x, weight = mg.to_tensor([[1.0, 2, 3], [0, 1, -1]]), [1.0, 2, 5]
    soft = [[0.2, 0.3, 0.5], [0.1, 0.8, 0.1]]
    rows = F.cross_entropy(x, soft, weight, reduction="none", soft_label=True)
    np.testing.assert_allclose(rows, [[3.6550996], [1.5567331]], rtol=1e-6)
    assert F.cross_entropy(x, soft, weight, soft_label=True).item() == pytest.approx(0.947606)
    assert F.cross_entropy(x, [0, 2], weight, label_smoothing=0.1).item() == pytest.approx(2.307606)


def test_ids_and_labels_are_read_back_once_each():
    mg.set_device("sim")
    net = nn.Sequential(nn.Embedding(5, 3, 0), nn.LayerNorm(3), nn.Dropout(), nn.Linear(3, 5))
    ids, weight = mg.to_tensor([[1, 0, 4]]), ones(5)
    before = sim.transfers["to_host"]
    loss = F.cross_entropy(net(ids), ids, weight)
    assert sim.transfers["to_host"] - before == 2
    loss.backward()
    assert sim.transfers["to_host"] - before == 2


def test_padding_gives_zeros_and_gets_no_gradient(device):
    layer = nn.Embedding(3, 1, padding_idx=-1)
    assert layer.weight[2].item() == 0
    layer.weight.set_value(ones(3, 1))
    y = layer([0, 2, 0])
    y.backward()
    assert (y.tolist(), layer.weight.grad.tolist()) == ([[1], [0], [1]], [[2], [0], [0]])


def test_an_embedded_row_is_a_copy():
    layer = nn.Embedding(3, 2)
    assert not mg.shares_memory(layer(1), layer.weight)


def test_batch_norm_keeps_running_statistics(device):
    layer = nn.BatchNorm1D(1)
    assert list(layer.state_dict()) == ["weight", "bias", "_mean", "_variance"]
    x = leaf([[0.0], [4.0]])
    first = layer(x)
    assert (layer._mean.item(), layer._variance.item()) == pytest.approx((0.2, 1.3))
    (first + layer(x)).backward()  # the second update spoils nothing that the first call recorded
    assert layer.eval()([[0.38]]).item() == pytest.approx(0, abs=1e-6)
    assert layer._mean.item() == pytest.approx(0.38)


def test_a_statistic_that_changed_before_backward_is_noticed():
    layer, x = nn.BatchNorm1D(1), leaf([[0.0], [4.0]])
    y = layer.eval()(x)
    layer.train()(x)
    with pytest.raises(RuntimeError, match="overwritten"):
        y.backward()


def test_dropout(device):
    x = leaf(np.ones((100, 100), "float32"))
    y = F.dropout(x, 0.2)
    y.backward()
    assert set(y.numpy().ravel()) == {0, 1.25}
    assert y.mean().item() == pytest.approx(1, abs=0.02)
    assert x.grad.tolist() == y.tolist() != F.dropout(x, 0.2).tolist()
    assert not F.dropout(x, 1.0).any()
    assert nn.Dropout().eval()(x) is x
    assert set(nn.Dropout(axis=0)(x).sum(1).tolist()) == {0, 200}


def test_the_first_of_equal_pixels_wins(device):
    x = leaf([[[[0.0, 1.0], [1.0, 1.0]]]])
    F.max_pool2d(x, 2).backward()
    assert x.grad.tolist() == [[[[0, 1], [0, 0]]]]


def test_paddings_are_paddles(device):
    assert F.conv2d(ones(1, 1, 5, 5), ones(1, 1, 2, 2), padding=[1, 0, 2, 3]).shape == [1, 1, 5, 9]
    same = F.conv2d(ones(1, 1, 2, 2), ones(1, 1, 2, 2), padding="SAME")
    assert same.tolist() == [[[[4, 2], [2, 1]]]]
    assert F.max_pool2d(ones(1, 1, 5, 4), 3, 2, "same").shape == [1, 1, 3, 2]
    assert F.pad(ones(2, 3), [1, 0, 0, 2]).shape == [3, 5]
    assert F.pad(ones(2, 3, 4, 5), [1, 0, 0, 2]).shape == [2, 3, 6, 6]
    assert F.pad(ones(1), [1, 0], value=7).tolist() == [7, 1]


LAYERS = [
    lambda: nn.Linear(4, 2),
    lambda: nn.Conv2D(2, 2, 3, padding=1, groups=2),
    lambda: nn.MaxPool2D(2),
    lambda: nn.AvgPool2D(3, 1, 1),
    lambda: nn.LayerNorm([4, 4]),
    lambda: nn.BatchNorm2D(2),
    *(nn.Dropout, nn.Flatten, nn.ReLU, nn.LeakyReLU, nn.Tanh, nn.Sigmoid, nn.GELU, nn.Silu),
    nn.Softmax,
]


@pytest.mark.parametrize("make", LAYERS)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_layers_keep_float32_and_promote_beside_float64(make, dtype, device):
    layer, x = make(), leaf(mg.randn([3, 2, 4, 4]), dtype)
    y = layer(x)
    y.backward()
    assert (y.dtype, y.place, x.grad.dtype) == (dtype, device, dtype)
    assert all(p.grad.dtype == "float32" for p in layer.parameters())


@pytest.mark.parametrize("make", LAYERS[:4])
def test_an_empty_batch_passes_through(make):
    x = leaf(mg.zeros([0, 2, 4, 4]))
    make()(x).backward()
    assert x.grad.shape == x.shape


@pytest.mark.parametrize("make", LAYERS[:2])
def test_an_ndarray_does_not_widen_a_layer(make):
    assert make()(np.ones((1, 2, 4, 4))).dtype == "float32"


@pytest.mark.parametrize("loss", [nn.MSELoss, nn.L1Loss, nn.BCEWithLogitsLoss])
def test_a_column_is_not_compared_with_a_row(loss):
    for a, b in [([3, 1], [3]), ([3], [3, 1]), ([2, 3], [2])]:
        with pytest.raises(ValueError, match="one to one"):
            loss()(ones(*a), ones(*b))
    assert loss(reduction="none")(ones(2, 3), ones(3)).shape == [2, 3]


def test_the_weights_of_a_loss_move_with_it(accelerator):
    for loss in (nn.CrossEntropyLoss(ones(2)), nn.BCEWithLogitsLoss(ones(2))):
        assert loss.to(accelerator).weight.place == accelerator
        assert not loss.state_dict()


def test_labels_on_another_device_are_refused(accelerator):
    with pytest.raises(RuntimeError, match=f"'cpu'.*'{accelerator}'"):
        F.cross_entropy(ones(1, 2).to(accelerator), mg.to_tensor([0]))


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda: nn.Linear(3, 2)(ones(5, 4)), r"\[5, 4\] and \[3, 2\]"),
        (lambda: F.cross_entropy(ones(2, 3), ones(2)), "must be integers"),
        (lambda: F.cross_entropy(ones(2, 3), ones(2, 3)), "soft_label=True"),
        (lambda: F.cross_entropy(ones(2, 3), [0, 1], ones(2)), r"weight must have shape \[3\]"),
        (lambda: F.cross_entropy(ones(2, 3), [0, 1], label_smoothing=2), "from 0 to 1"),
        (lambda: nn.MSELoss("avg"), "reduction must be"),
        (lambda: nn.Embedding(3, 2, padding_idx=3), "out of range"),
        (lambda: F.embedding([1], mg.ones([3, 2]), padding_idx=1.5), "whole number"),
        (lambda: nn.Conv2D(1, 2, 3)(ones(5, 8, 8)), r"\[N, C, H, W\], not \[5, 8, 8\]"),
        (lambda: nn.Conv2D(1, 2, 3)(ones(5, 8, 8, 3)), "with 1 channels"),
        (lambda: nn.Conv2D(1, 2, 3)(ones(5, 1, 2, 2)), "does not fit"),
        (lambda: nn.Conv2D(1, 2, 3, padding=-1)(ones(5, 1, 8, 8)), "padding must be"),
        (lambda: nn.Conv2D(1, 2, 3, padding=[[1, 1]] * 4)(ones(5, 1, 8, 8)), "padding must be"),
        (lambda: nn.Conv2D(1, 2, 3, stride=0)(ones(5, 1, 8, 8)), "stride must be"),
        (lambda: nn.Conv2D(3, 2, 3, groups=2), "must divide"),
        (lambda: F.conv2d(ones(1, 1, 2, 2), ones(2, 1, 1, 1), ones(3)), "the bias must"),
        (lambda: nn.MaxPool2D(2, padding=2)(ones(1, 1, 4, 4)), "less than kernel_size"),
        (lambda: nn.LayerNorm(3)(ones(3, 2)), r"must end in \[3\]"),
        (lambda: nn.BatchNorm1D(3)(ones(1, 3)), r"Call eval\(\)"),
        (lambda: nn.BatchNorm1D(3)(ones(2, 4)), r"mean of shape \[4\], not \[3\]"),
        (lambda: nn.BatchNorm2D(3)(ones(2, 3)), r"\[N, C, H, W\], not \[2, 3\]"),
        (lambda: nn.Dropout(1.5), "from 0 to 1"),
        (lambda: F.dropout(ones(2), 0.5, False), "training=False"),
        (lambda: F.gelu(ones(2), "erf"), "'tanh' or 'none'"),
        (lambda: F.pad(ones(2), [1, 1], "edge"), "or 'circular', not 'edge'"),
        (lambda: F.pad(ones(2), [1, 1, 1, 1]), "one pair for each axis"),
    ],
)
def test_mistakes_get_advice(mistake, advice):
    with pytest.raises((TypeError, ValueError), match=advice):
        mistake()

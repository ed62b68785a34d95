"""The tables of the page "Coming from", where minigrad differs on purpose from another framework.

The refusals that the page "Error messages" shows are run there.
"""

import numpy as np
import pytest

import minigrad as mg
import minigrad.nn.functional as F
from minigrad import nn, optimizer


def leaf(data):
    return mg.to_tensor(data, stop_gradient=False)


def gradient(function, data):
    x = leaf(data)
    return mg.grad(function(x), x)[0].tolist()


def test_pytorchs_names_with_other_meanings():
    assert [piece.shape for piece in mg.arange(6).split(2)] == [[3], [3]]
    assert gradient(lambda x: x.max(0), [2.0, 2.0, 1.0]) == [0.5, 0.5, 0.0]
    assert mg.ones([2, 3]).transpose([0, 1]).shape == [2, 3]
    assert mg.ones([2, 3]).transpose(0, 1).shape == [3, 2]
    assert F.pad(mg.ones([1, 1]), [1, 0, 0, 0]).shape == [2, 1]
    assert F.avg_pool2d(mg.ones([1, 1, 2, 2]), 2, padding=1).max().item() == 1
    assert F.cross_entropy(mg.zeros([2, 3]), mg.to_tensor([-100, -100])).item() == 0
    assert mg.full([1], 1).dtype == F.one_hot([1]).dtype == mg.float32
    assert gradient(F.leaky_relu, [0.0]) == [1.0]


def test_layers_that_are_not_pytorchs():
    mg.seed(0)
    assert round(nn.Embedding(1000, 50).weight.std().item(), 2) == 0.04
    assert nn.LSTM(1, 1)(mg.ones([5, 2, 1]))[1][0].shape == [1, 5, 1]
    norm = nn.BatchNorm1D(1, momentum=0.9)
    norm(mg.to_tensor([[0.0], [4.0]]))
    assert norm.state_dict()["_variance"].item() == pytest.approx(0.9 * 1 + 0.1 * 4)


@pytest.mark.parametrize(
    ("kind", "g", "settings", "expected"),
    [
        (optimizer.RMSProp, 1e-4, {"rho": 0.95, "epsilon": 1e-6}, -0.01),  # PyTorch: -0.428
        (optimizer.Adamax, 1e-8, {"epsilon": 1e-8}, -0.1),  # PyTorch: -0.05
    ],
)
def test_the_place_of_epsilon(kind, g, settings, expected):
    w = leaf([0.0])
    kind(0.1, parameters=[w], **settings).minimize((g * w).sum())
    assert round(w.item(), 3) == expected


def test_rmsprop_rolls_on_at_a_rate_of_zero():
    w = leaf([0.0])
    rmsprop = optimizer.RMSProp(0.1, rho=0.95, epsilon=1e-6, momentum=0.9, parameters=[w])
    rmsprop.minimize(w.sum())
    rmsprop.set_lr(0.0)
    rmsprop.step()
    assert round(w.item(), 3) == -0.85  # PyTorch: -0.447


def test_a_groups_rate_multiplies_and_a_cleared_gradient_is_zero():
    w = leaf([0.0])
    sgd = optimizer.SGD(0.1, [{"params": [w], "learning_rate": 0.5}])
    sgd.minimize(w.sum())
    sgd.clear_grad()
    assert (w.item(), w.grad.item()) == pytest.approx((-0.05, 0))


def test_a_residual_sum_in_place_overwrites_only_when_nothing_is_recorded():
    def block(x):
        skip = x = 2 * x
        x += 1
        return (x + skip).item()

    assert block(leaf(1.0)) == 5
    assert mg.no_grad()(block)(leaf(1.0)) == block(mg.to_tensor(1.0)) == 6


def test_tensors_that_are_not_paddles():
    assert mg.to_tensor([True, False]).mean().item() == 0.5
    assert mg.to_tensor([1, 2]).mean().item() == 1.5
    assert (mg.ones([1]) * np.array([2.0])).dtype == mg.float32
    assert (mg.ones([1]) * mg.to_tensor([2])).dtype == mg.float32
    assert nn.Linear(2, 2)(mg.ones([1, 2], "float64")).dtype == mg.float64
    assert mg.norm(mg.eye(4), axis=[0, 1]).item() == 2
    assert gradient(mg.std, [1.0, 1.0]) == [0, 0]
    assert gradient(mg.prod, [0.0, 2.0, 3.0]) == [6, 0, 0]
    assert not np.asarray(mg.ones([1])).flags.writeable
    with pytest.raises(AttributeError, match="stop_gradeint"):
        mg.ones([1]).stop_gradeint = True


def test_losses_that_are_not_paddles():
    ignoring = F.cross_entropy(mg.zeros([2, 3]), mg.to_tensor([0, -100]))
    assert ignoring.item() == pytest.approx(np.log(3))
    assert F.cross_entropy(mg.to_tensor([[1000.0, 0.0]]), mg.to_tensor([1])).item() == 1000
    assert [mg.identity_loss(mg.to_tensor([1.0, 3.0]), k).item() for k in (0, 1)] == [2, 4]
    model = mg.Model(nn.Flatten())
    model.prepare(loss=nn.L1Loss())
    data = mg.io.TensorDataset([mg.to_tensor([[1.0], [1.0], [4.0]]), mg.zeros([3, 1])])
    assert model.evaluate(data, batch_size=2, verbose=0) == {"loss": [2.0]}


def test_layers_that_are_not_paddles():
    assert len(nn.BatchNorm1D(2).parameters()) == 2
    assert len(nn.LSTM(8, 8, direction="bidirect").state_dict()) == 8
    q, mask = mg.ones([1, 1, 1, 2]), mg.zeros([1, 1, 1, 1], "bool")
    assert F.scaled_dot_product_attention(q, q, q, attn_mask=mask).flatten().tolist() == [0, 0]
    layer = nn.Linear(2, 3)
    with pytest.raises(ValueError, match="Nothing was loaded"):
        layer.set_state_dict({"weight": mg.ones([3, 2]), "bias": mg.ones([3])})
    assert layer.bias.tolist() == [0, 0, 0]


def test_a_padded_bidirectional_batch_has_the_gradient_of_its_rows_alone():
    lstm = nn.LSTM(1, 1, direction="bidirect")
    for p in lstm.parameters():
        p.set_value(mg.full_like(p, 0.1 if p.ndim == 1 else 0.5))

    def slope(rows, lengths=None):
        start = mg.full([2, len(rows), 1], 0.5)
        y, (h, c) = lstm(mg.to_tensor(rows)[..., None], (start, start), lengths)
        return mg.grad(y.sum() + h.sum() + c.sum(), lstm.weight_hh_l0_reverse)[0][0].item()

    padded = slope([[1.0, 2.0, 3.0], [1.0, 2.0, np.nan]], mg.to_tensor([3, 2]))
    alone = slope([[1.0, 2.0, 3.0]]) + slope([[1.0, 2.0]])
    assert round(padded, 3) == round(alone, 3) == 0.512  # Paddle, with finite padding: 0.414


def test_an_lstm_with_no_biases_has_a_second_derivative_after_eval():
    lstm = nn.LSTM(1, 1, bias_ih_attr=False, bias_hh_attr=False)
    lstm.eval()

    def slope(x):
        return mg.grad(lstm(x)[0].sum(), x, create_graph=True)[0]

    x, above, below = (leaf(np.full([1, 1, 1], 1 + h)) for h in (0.0, 1e-5, -1e-5))
    difference = (slope(above) - slope(below)).item() / 2e-5
    assert mg.grad(slope(x), x)[0].item() == pytest.approx(difference, abs=1e-8)


def test_a_parameter_listed_twice_is_updated_once():
    w = leaf([0.0])
    optimizer.SGD(0.1, [w, w]).minimize(w.sum())
    assert w.item() == pytest.approx(-0.1)


def test_an_optimizers_state_loads_for_other_tensors():
    def train(w, steps, state=None):
        adam = optimizer.Adam(0.1, parameters=[w])
        if state:
            adam.set_state_dict(state)
        for _ in range(steps):
            adam.minimize((w * w).sum())
            adam.clear_grad()
        return w.tolist(), adam.state_dict()

    halfway, state = train(leaf([1.0]), 3)
    assert train(leaf(halfway), 3, state)[0] == train(leaf([1.0]), 6)[0]


def test_to_static_gives_another_layer_on_the_same_parameters():
    layer = nn.Linear(2, 3)
    static = mg.jit.to_static(layer)
    assert static is not layer and static.weight is layer.weight

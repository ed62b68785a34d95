"""Slips in a training loop get a warning, and state is not lost on the way."""

import copy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import minigrad as mg
from minigrad import nn
from minigrad.optimizer import SGD, lr

pytestmark = pytest.mark.filterwarnings("error")


def backward(net):
    net(mg.ones([1, 1])).sum().backward()


@pytest.mark.parametrize("trained", [0, 2])
@pytest.mark.parametrize("clear", ["optimizer", "layer", "none", "never"])
def test_an_optimizer_whose_model_was_rebuilt_warns_once(trained, clear):
    net = nn.Linear(1, 1)
    optimizer = SGD(0.1, net.parameters())
    for _ in range(trained):
        backward(net)
        optimizer.step()
        if clear == "layer":
            net.clear_gradients()
        elif clear != "never":
            optimizer.clear_grad(clear == "optimizer")
    backward(rebuilt := nn.Linear(1, 1))
    with pytest.warns(UserWarning, match="build the optimizer again") as caught:
        optimizer.step()
    assert caught[0].filename == __file__
    backward(rebuilt)
    optimizer.step()


def test_a_loop_without_backward_warns():
    optimizer = SGD(0.1, nn.Linear(1, 1).parameters())
    optimizer.step()
    with pytest.warns(UserWarning, match="Call backward"):
        optimizer.step()


def test_clearing_too_soon_warns():
    net = nn.Linear(1, 1)
    optimizer = SGD(0.1, net.parameters())
    backward(net)
    optimizer.clear_grad()
    with pytest.warns(UserWarning, match="clear_grad"):
        optimizer.step()


def test_optimizers_that_take_turns_or_hold_frozen_layers_are_no_slip():
    nets = [nn.Linear(1, 1) for _ in range(3)]
    for p in nets[2].parameters():
        p.trainable = False
    optimizers = [SGD(0.5, net.parameters()) for net in nets]
    for step in range(6):
        backward(nets[step % 2])
        for optimizer in optimizers:
            optimizer.step()
            optimizer.clear_grad()
    assert [net.bias.item() for net in nets] == [-1.5, -1.5, 0]


def test_a_true_gradient_of_zero_or_an_assigned_one_is_no_slip():
    w, unused = (mg.to_tensor([1.0], stop_gradient=False) for _ in range(2))
    optimizer = SGD(0.5, [unused, w])
    for _ in range(3):
        optimizer.minimize(0 * w)
        optimizer.clear_grad()
        w.grad += 1
        optimizer.step()
        optimizer.clear_grad()
    assert w.item() == -0.5


def test_two_values_for_one_tied_weight_warn():
    net = nn.Sequential(*[nn.Linear(1, 1, bias_attr=False) for _ in range(2)])
    net[1].weight = net[0].weight
    net.set_state_dict({"0.weight": [[np.nan]], "1.weight": [[np.nan]]})
    with pytest.warns(UserWarning, match="0.weight and 1.weight are one tensor"):
        net.set_state_dict({"0.weight": [[1.0]], "1.weight": [[2.0]]})
    assert net[0].weight.item() == 2


def test_two_values_under_paddles_two_names_warn():
    rnn = nn.SimpleRNN(1, 1)
    state = copy.deepcopy(rnn.state_dict())
    with pytest.warns(UserWarning, match="Those of weight_ih_l0 were loaded"):
        rnn.set_state_dict(state | {"0.cell.weight_ih": [[9.0]]})
    assert rnn.weight_ih_l0.item() == state["weight_ih_l0"].item()


class Halving(lr.LRScheduler):
    def __init__(self):
        self.rates = [2.0]
        super().__init__(1.0)

    def get_lr(self):
        self.rates.append(self.rates[-1] / 2)
        return self.rates[-1]

    def state_keys(self):
        super().state_keys()
        self.keys.append("rates")


@pytest.mark.parametrize("make", [Halving, lambda: lr.LinearWarmup(Halving(), 1, 0.0, 1.0)])
def test_a_schedulers_own_state_resumes(make, tmp_path):
    first, second = schedulers = make(), make()
    old, new = (SGD(each, nn.Linear(1, 1).parameters()) for each in schedulers)
    for _ in range(3):
        first.step()
    state = old.state_dict()
    first.step()
    mg.save(state, tmp_path / "state")
    new.set_state_dict(mg.load(tmp_path / "state"))
    second.step()
    assert second() == first() == 0.0625


def test_a_state_saved_without_the_own_keys_opens_with_a_warning():
    scheduler = Halving()
    with pytest.warns(UserWarning, match=r"lacks \['rates'\]"):
        scheduler.set_state_dict({"last_epoch": 3, "last_lr": 0.125})
    assert scheduler() == 0.125


def test_threads_lose_no_gradient():
    w = mg.to_tensor(np.zeros(300_000, "float32"), stop_gradient=False)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: (w * 1).sum().backward(), range(900)))
    assert w.grad.min().item() == w.grad.max().item() == 900

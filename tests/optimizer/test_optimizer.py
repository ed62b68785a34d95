"""What every optimizer does round its rule."""

import copy
import pickle
import re

import numpy as np
import pytest

import minigrad as mg
from minigrad import nn
from minigrad.autograd.observer import Observer
from minigrad.optimizer import (
    SGD,
    Adadelta,
    Adagrad,
    Adam,
    Adamax,
    AdamW,
    Momentum,
    Optimizer,
    RMSProp,
    lr,
)
from minigrad.regularizer import L1Decay, L2Decay


class HandMomentum(Optimizer):
    def update(self, param, grad, state, lr):
        assert not mg.is_grad_enabled()
        if not state:
            state["history"] = [mg.zeros_like(param)]
        grad += 0.9 * state["history"][0]  # it is a copy, so it may be changed and kept
        state["history"] = [grad]
        param -= lr * grad


KINDS = [SGD, Momentum, Adagrad, RMSProp, Adadelta, Adam, AdamW, Adamax, HandMomentum]


def leaf(values, dtype=None):
    return mg.to_tensor(values, dtype, stop_gradient=False)


def descend(optimizer, params, steps=1):
    for _ in range(steps):
        optimizer.clear_grad()
        sum((p * p).sum() for p in params).backward()
        optimizer.step()


def test_a_step_before_backward_is_an_error(device):
    for kind in (SGD, HandMomentum):
        w = leaf(3.0)
        w.grad = 6.0
        loss = w * w
        kind(0.1, parameters=[w]).step()
        with pytest.raises(RuntimeError, match="overwritten"):
            loss.backward()


def test_clearing_a_gradient_that_a_graph_used_is_an_error():
    w = leaf(3.0)
    w.grad = 2.0
    loss = w * w.grad
    SGD(parameters=[w]).clear_grad()
    with pytest.raises(RuntimeError, match="overwritten"):
        loss.backward()


def test_a_tied_weight_is_updated_once():
    w = leaf(0.0)
    SGD(0.1, [w, w]).minimize(w * 1)
    assert w.item() == pytest.approx(-0.1)


@pytest.mark.parametrize("kind", KINDS)
def test_frozen_and_unused_parameters_are_skipped_whole(kind):
    used, unused, frozen, fresh = (leaf([1.0]) for _ in range(4))
    optimizer = kind(0.1, parameters=[used, unused, frozen], weight_decay=0.5)
    frozen.grad, frozen.stop_gradient = [1.0], True
    descend(optimizer, [used], 2)
    assert unused.item() == frozen.item() == 1 != used.item()
    descend(optimizer, [unused])  # its own count starts now
    descend(kind(0.1, parameters=[fresh], weight_decay=0.5), [fresh])
    assert unused.item() == fresh.item()


def test_clear_grad_zeroes_or_drops():
    w = leaf(0.0)
    optimizer = Momentum(1.0, 0.5, [w])
    optimizer.minimize(w * 1)
    optimizer.clear_gradients()
    optimizer.step()
    assert (w.grad.item(), w.item()) == (0, -1.5)
    optimizer.clear_grad(set_to_zero=False)
    with pytest.warns(UserWarning, match="new gradient"):
        optimizer.step()
    assert (w.grad, w.item()) == (None, -1.5)


def test_minimize_runs_backward_only_if_needed():
    w = leaf(0.0)
    optimizer = SGD(1.0, [w])
    loss = 2 * w
    loss.backward()
    optimizer.minimize(loss)
    assert w.item() == -2
    optimizer.clear_grad()
    optimizer.minimize(3 * w)
    assert w.item() == -5
    with pytest.raises(RuntimeError, match="nothing to do"):
        optimizer.minimize(mg.ones([]))
    with pytest.raises(TypeError, match="must be a Tensor"):
        optimizer.minimize(0.5)


def test_set_lr():
    w = leaf(0.0)
    optimizer = SGD(1.0, [w])
    optimizer.minimize(w * 1)
    optimizer.set_lr(np.float32(0.5))
    optimizer.step()
    assert (optimizer.get_lr(), w.item()) == (0.5, -1.5)
    with pytest.raises(RuntimeError, match="comes from the StepDecay"):
        SGD(lr.StepDecay(1.0, 2), [w]).set_lr(0.1)


def test_a_parameters_notes_are_read_at_every_step():
    w = mg.create_parameter([], is_bias=True)
    optimizer = SGD(1.0, [{"params": w, "learning_rate": 0.5}], grad_clip=nn.ClipGradByValue(2))
    w.grad = 4.0
    for name, value, expected in [
        ("need_clip", True, -1),
        ("need_clip", False, -3),
        ("learning_rate", 0.5, -4),
        ("regularizer", L2Decay(2), -3),
        ("trainable", False, -3),
    ]:
        setattr(w, name, value)
        optimizer.step()
        assert w.item() == expected


def test_a_group_may_have_its_own_clip_and_no_decay():
    a, b = leaf(1.0), leaf(1.0)
    own = {"params": [b], "grad_clip": nn.ClipGradByNorm(1), "weight_decay": 0}
    SGD(1.0, [{"params": [a]}, {"params": []}, own], weight_decay=1).minimize(4 * a + 4 * b)
    assert (a.item(), b.item()) == (-4, 0)


@pytest.mark.parametrize("bases", [(), (mg.optimizer.DecoupledWeightDecay,)])
def test_a_subclass_inherits_all_but_the_rule(device, bases):
    results = []
    for kind in (Momentum, HandMomentum):
        w, b = leaf([1.0, -2.0], "float64"), mg.create_parameter([], "float64", is_bias=True)
        b.regularizer = L1Decay(0.3)
        scheduler = lr.ExponentialDecay(0.1, 0.5)
        optimizer = type("Mine", (*bases, kind), {})(
            scheduler,
            parameters=[{"params": [w]}, {"params": [b], "learning_rate": 3}],
            weight_decay=0.2,
            grad_clip=nn.ClipGradByGlobalNorm(2),
        )
        w.grad, b.grad = [3.0, 4.0], 1.0
        for _ in range(3):
            optimizer.step()
            scheduler.step()
        assert (w.grad.tolist(), b.grad.item()) == ([3, 4], 1)
        results.append([*w.tolist(), b.item()])
    np.testing.assert_allclose(*results, rtol=1e-14)


def test_a_subclass_that_forgets_is_told():
    class Returning(Optimizer):
        def update(self, param, grad, state, lr):
            return param - lr * grad

    w = leaf(1.0)
    with pytest.raises(TypeError, match="in place"):
        Returning(parameters=[w]).minimize(w * w)
    with pytest.raises(NotImplementedError, match=r"update\(self, param, grad, state, lr\)"):
        Optimizer(parameters=[w]).step()


def test_adamw_is_decoupled_adam():
    assert issubclass(AdamW, Adam)
    assert issubclass(AdamW, mg.optimizer.DecoupledWeightDecay)


def test_clipping_survives_an_exploded_gradient_and_shows_nan(device):
    w, b = leaf([0.0, 0.0]), leaf(0.0, "float64")
    optimizer = SGD(1.0, [w, b], grad_clip=nn.ClipGradByGlobalNorm(5))
    w.grad, b.grad = [3e30, 0], 4e30
    optimizer.step()
    np.testing.assert_allclose([*w.tolist(), b.item()], [-3, 0, -4], rtol=1e-6)
    assert w.dtype == "float32"
    w.grad = [np.nan, 0]
    optimizer.step()
    assert np.isnan(b.item())


def test_one_optimizer_serves_two_devices(accelerator):
    w, b = leaf(0.0), mg.to_tensor(0.0, place=accelerator, stop_gradient=False)
    w.grad, b.grad = 6.0, 8.0
    SGD(1.0, [w, b], grad_clip=nn.ClipGradByGlobalNorm(5)).step()
    assert (w.item(), b.item()) == (-3, -4)


def test_strided_and_empty_parameters(device):
    start = np.arange(6, dtype="float32").reshape(2, 3)
    turned, plain, empty = mg.to_tensor(start).T, leaf(start.T), leaf(np.zeros((0, 2)))
    turned.stop_gradient = False
    optimizer = Adam(0.1, parameters=[turned, plain, empty])
    descend(optimizer, [turned, plain, empty], 2)
    for w in (turned, plain):
        w.set_value(w.numpy() * 2)
    descend(optimizer, [turned, plain, empty])
    assert not turned.is_contiguous()
    assert turned.tolist() == plain.tolist() != start.T.tolist()


@pytest.mark.parametrize("kind", [Adam, HandMomentum])
def test_state_follows_a_layer_that_moves(kind, accelerator):
    moved = nn.Linear(2, 2)
    still = copy.deepcopy(moved)
    for net in (moved, still):
        optimizer = kind(0.1, parameters=net.parameters())
        descend(optimizer, net.parameters(), 2)
        if net is moved:
            net.to(accelerator, "float64")
        descend(optimizer, net.parameters(), 2)
    np.testing.assert_allclose(moved.weight.numpy(), still.weight.numpy(), atol=1e-6)


def test_a_step_is_one_escape_round_the_method_that_a_static_graph_calls():
    class Listener(Observer):
        def _saw_graph_break(self, what, x):
            heard.append(what)

    heard, a, b = [], leaf([1.0, 2.0]), leaf([1.0, 2.0])
    a.grad = [3.0, 3.0]
    first, second = (Adam(parameters=[w], grad_clip=nn.ClipGradByGlobalNorm(9)) for w in (a, b))
    with Listener():
        first.step()
    second._apply([np.broadcast_to(np.float32(3), 2)])
    assert heard[0] == "optimizer.step()"
    assert (a.tolist(), b.grad) == (b.tolist(), None)


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda w: Adam([w]), TypeError, "Adam(learning_rate=0.001, parameters=net.parameters())"),
        (lambda w: Adam(iter([w]), 0.1), TypeError, "the learning rate comes first"),
        (lambda w: Adam(0.1, [w]), TypeError, "parameters=net.parameters()"),
        (lambda w: Momentum(0.1, [w]), TypeError, "parameters=net.parameters()"),
        (lambda w: SGD(0.1), TypeError, "SGD(learning_rate=0.001, parameters=net.parameters())"),
        (lambda w: SGD(0.1, w), TypeError, "parameters=[w]"),
        (lambda w: SGD(0.1, {w}), TypeError, "not set"),
        (lambda w: SGD(0.1, {"w": w}), TypeError, "not dict"),
        (lambda w: SGD(0.1, nn.Linear(1, 1)), TypeError, "not Linear"),
        (lambda w: SGD(0.1, [[w]]), TypeError, "one is list"),
        (lambda w: SGD(0.1, [w, {"params": [w]}]), TypeError, "one is dict"),
        (lambda w: SGD(0.1, []), ValueError, "no parameters"),
        (lambda w: SGD(0.1, [w * 2]), ValueError, "only float leaves"),
        (lambda w: SGD(0.1, [mg.arange(2)]), ValueError, "only float leaves"),
        (lambda w: SGD(0.1, [{"params": [w], "lr": 1}]), ValueError, "'learning_rate'"),
        (lambda w: SGD(0.1, [{"params": [w], "beta1": 0}]), ValueError, "['params', 'beta1']"),
        (lambda w: SGD(0.1, [{"learning_rate": 1}]), ValueError, "needs the key 'params'"),
        (lambda w: SGD(0.1, [{"params": [w]}] * 2), ValueError, "two groups"),
        (lambda w: SGD(-1, [w]), ValueError, "learning_rate must be at least 0"),
        (lambda w: SGD(np.nan, [w]), ValueError, "finite, not nan"),
        (lambda w: SGD("1e-3", [w]), TypeError, "must be a number, not str"),
        (lambda w: SGD(0.1, [w], -1), ValueError, "weight_decay"),
        (lambda w: SGD(0.1, [w], grad_clip=5), TypeError, "ClipGradByGlobalNorm"),
        (lambda w: Adam(beta2=1, parameters=[w]), ValueError, "beta2 must be at least 0 and below"),
        (lambda w: Adam(parameters=[{"params": w, "beta1": 2}]), ValueError, "beta1"),
        (lambda w: Momentum(0.1, 0.9, [w], 0.01), TypeError, "use_nesterov must be True or False"),
        (lambda w: Adam(lr=0.1, parameters=[w]), TypeError, "use learning_rate="),
        (lambda w: SGD(0.1, parameter_list=[w]), TypeError, "use parameters="),
        (lambda w: AdamW(parameters=[w], regularization=1), TypeError, "use weight_decay="),
        (lambda w: Adam(parameters=[w], lazy_mode=True), TypeError, "lazy_mode"),
        (lambda w: AdamW(parameters=[w], weight_decay=L2Decay(1)), TypeError, "takes a number"),
        (lambda w: AdamW(parameters=[w], apply_decay_param_fun=len), ValueError, "w.name"),
        (lambda w: SGD(0.1, [w]).zero_grad(), AttributeError, "clear_grad()"),
        (lambda w: SGD(0.1, [w]).current_step_lr(), AttributeError, "get_lr()"),
        (lambda w: mg.optimizer.AdamOptimizer, AttributeError, "use optimizer.Adam"),
        (lambda w: nn.ClipGradByGlobalNorm(0), ValueError, "above 0"),
        (lambda w: nn.ClipGradByValue(-1), ValueError, "max must be at least 0"),
        (lambda w: nn.ClipGradByValue(-1, 1), ValueError, "max must be at least 1"),
        (lambda w: L1Decay(-1), ValueError, "coeff"),
    ],
)
def test_mistakes_are_explained(make, error, words):
    with pytest.raises(error, match=re.escape(words)):
        make(leaf([1.0]))


# State dicts


def test_adam_resumes_in_the_same_process():
    w = leaf(1.0, "float64")
    optimizer = Adam(0.1, parameters=[w], name="first")
    descend(optimizer, [w], 3)
    assert w.item() == pytest.approx(0.701586, abs=1e-6)
    again = leaf(w.item(), "float64")
    resumed = Adam(0.1, parameters=[again])
    resumed.set_state_dict(optimizer.state_dict())
    descend(resumed, [again], 3)
    assert again.item() == pytest.approx(0.414236, abs=1e-6)


def test_the_scheduler_resumes_with_its_optimizer():
    first, second = (lr.CosineAnnealingDecay(1.0, 10) for _ in range(2))
    for _ in range(5):
        first.step()
    w = leaf(0.0)
    optimizer = SGD(second, [w])
    optimizer.set_state_dict(SGD(first, [w]).state_dict())
    optimizer.minimize(w * 1)
    assert w.item() == pytest.approx(-0.5)
    second.step()
    assert optimizer.get_lr() == pytest.approx(0.345492, abs=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_state_dicts_are_copies_both_ways(kind, device):
    w = leaf([1.0, 2.0])
    optimizer = kind(0.1, parameters=[w])
    descend(optimizer, [w], 2)
    weights, state, ends = w.numpy(), optimizer.state_dict(), []
    for _ in range(3):
        descend(optimizer, [w], 2)
        ends.append(w.tolist())
        w.set_value(weights)
        optimizer.set_state_dict(state)
    assert ends[0] == ends[1] == ends[2]


def test_only_a_rate_that_was_set_by_hand_is_state():
    w = leaf(1.0)
    first, second = SGD(1.0, [w]), SGD(2.0, [w])
    second.set_state_dict(first.state_dict())
    assert second.get_lr() == 2
    first.set_lr(0.5)
    second.set_state_dict(first.state_dict())
    assert second.get_lr() == second.state_dict()["learning_rate"] == 0.5


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda s: s.clear(), "no optimizer's state"),
        (lambda s: s.update(state=[1, 2]), "no optimizer's state"),
        (lambda s: s.update(optimizer="Adamax"), "state is of Adamax"),
        (lambda s: s["state"].pop(), "with 1 parameters"),
        (lambda s: s["shapes"].reverse(), "parameter 0 has shape"),
        (lambda s: s["state"][1].pop("moment2"), "state of parameter 1"),
        (lambda s: s["state"][1].update(moment2=mg.ones([3])), "state of parameter 1"),
        (lambda s: s["state"][1].update(moment2_max=mg.ones([2])), "moment2_max"),
        (lambda s: s["state"][1].update(step="3"), "a count 'step'"),
        (lambda s: s.pop("LR_Scheduler"), "has a scheduler"),
        (lambda s: s["LR_Scheduler"].update(last_lr="fast"), "state of StepDecay"),
    ],
)
def test_a_state_that_does_not_fit_changes_nothing(spoil, words):
    params, scheduler = [leaf([1.0]), leaf([1.0, 2.0])], lr.StepDecay(0.1, 1)
    optimizer = Adam(scheduler, parameters=params)
    descend(optimizer, params)
    bad = optimizer.state_dict()
    descend(optimizer, params)
    scheduler.step()
    before = repr(optimizer.state_dict())
    spoil(bad)
    with pytest.raises(ValueError, match=words):
        optimizer.set_state_dict(bad)
    assert repr(optimizer.state_dict()) == before


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_trains_its_own_parameters(clone):
    w = leaf([[1.0, 2.0]])
    optimizer = AdamW(0.1, parameters=[w])
    descend(optimizer, [w])
    twin, twin_optimizer = clone((w, optimizer))
    descend(twin_optimizer, [twin], 2)
    assert twin.tolist() != w.tolist()
    descend(optimizer, [w], 2)
    assert twin.tolist() == w.tolist()


@pytest.mark.filterwarnings("error")
def test_an_update_that_only_rebinds_its_parameter_is_reported_once():
    class Rebinding(Optimizer):
        def update(self, param, grad, state, lr):
            param = param - lr * grad

    w = mg.to_tensor([1.0], stop_gradient=False)
    optimizer = Rebinding(0.1, [w])
    optimizer.step()  # no gradient yet, so no evidence
    w.sum().backward()
    with pytest.warns(UserWarning, match="Rebinding.update changed no parameter") as seen:
        optimizer.step()
    assert seen[0].filename == __file__
    optimizer.step()
    HandMomentum(0.0, [w]).step()  # a write that changes nothing is still a write


def test_a_tensor_of_one_element_serves_as_a_setting():
    results = []
    for number in float, lambda value: mg.to_tensor([value]):
        w = leaf([1.0, -2.0])
        rate = lr.LinearWarmup(number(0.5), 1, number(0.25), number(0.5))
        clip, decay = nn.ClipGradByGlobalNorm(number(2.0)), L2Decay(number(0.25))
        optimizers = [
            Adam(rate, number(0.5), number(0.75), number(0.125), [w], decay, clip),
            AdamW(number(0.5), parameters=[w], weight_decay=number(0.25)),
            Adadelta(number(2.0), number(0.125), number(0.5), [w], number(0.25)),
            SGD(
                lr.PiecewiseDecay([1], [number(0.5)] * 2), [w], None, nn.ClipGradByValue(number(1))
            ),
        ]
        for optimizer in optimizers * 2:
            optimizer.minimize((w * w).sum())
            rate.step()
        results.append((w.tolist(), [type(each.get_lr()) for each in optimizers]))
    assert results[0] == results[1]

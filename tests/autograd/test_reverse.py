"""backward, grad, hooks and the recording switches."""

import numpy as np
import pytest

import minigrad as mg


def leaf(data, dtype=None):
    return mg.to_tensor(data, dtype, stop_gradient=False)


def test_grad_is_live_storage_that_accumulates(device):
    x = leaf([1.0, 2.0])
    assert x.grad is None and x.gradient() is None
    (x * x).backward()
    held = x.grad
    (x * x).backward(np.array([1, 10]))
    assert held is x.grad and held.tolist() == [4, 44]
    x.clear_grad()
    assert held.tolist() == [0, 0]
    x.clear_gradient(False)
    assert x.grad is None


def test_assigning_a_gradient_copies_and_checks():
    x, given = leaf([1.0, 2.0]), mg.to_tensor([3.0, 4.0], "float64")
    x.grad = given
    assert x.grad.dtype == mg.float32 and not mg.shares_memory(x.grad, given)
    with pytest.raises(ValueError, match=r"\[3\].*\[2\]"):
        x.grad = [1.0, 2.0, 3.0]


def test_a_gradient_has_its_leafs_dtype():
    x, y = leaf([1.0]), leaf([2.0], "float64")
    z = x * y
    z.backward()
    assert (z.dtype, x.grad.dtype, y.grad.dtype) == (mg.float64, mg.float32, mg.float64)


def test_only_retained_intermediates_keep_a_gradient():
    x = leaf(2.0)
    a, b = x * 2, x * 3
    a.retain_grads()
    (a * b).backward()
    assert a.grad.item() == 6 and b.grad is None and x.is_leaf and not a.is_leaf


def test_backward_from_a_leaf_and_from_a_constant():
    x = leaf([1.0, 2.0])
    x.backward()
    assert x.grad.tolist() == [1, 1]
    with pytest.raises(RuntimeError, match="no trainable tensor"):
        (x.detach() * 2).backward()
    with pytest.raises(ValueError, match=r"starting gradient has shape \[\]"):
        (x * 2).backward(mg.to_tensor(1.0))


def test_one_root_may_feed_another():
    x = leaf(2.0)
    y = x * x
    mg.autograd.backward([y, y * y, y], [None, mg.to_tensor(0.5), None])
    assert x.grad.item() == 4 + 16 + 4


def test_freezing_stops_the_gradient_and_keeps_hooks():
    w, x = leaf(2.0), leaf(3.0)
    w.register_hook(lambda g: g * 10)
    w.requires_grad = False
    (w * x).backward()
    assert w.grad is None
    w.stop_gradient = False
    (w * x).backward()
    assert w.grad.item() == 30


def test_a_hook_fires_once_on_the_sum_and_can_be_removed():
    x, seen = leaf(1.0), []
    y = x * 2
    y.register_hook(lambda g: seen.append(g.item()))
    handle = y.register_hook(lambda g: g * 10)
    loss = y * 3 + y * 4
    del y
    loss.backward(retain_graph=True)
    assert seen == [7] and x.grad.item() == 140
    assert handle.remove() and not handle.remove()
    loss.backward()
    assert x.grad.item() == 154


def test_bad_hooks():
    with pytest.raises(RuntimeError, match="stop_gradient"):
        mg.ones([1]).register_hook(print)
    x = leaf([1.0, 2.0])
    x.register_hook(lambda g: g.sum())
    with pytest.raises(ValueError, match=r"shape \[2\], not shape \[\]"):
        x.backward()


def test_grad_by_intermediates_leaves_grad_alone():
    x = leaf(2.0)
    y = x * x
    found = mg.grad([y * x, y], [x, y], [mg.to_tensor(2.0), None])
    assert [g.item() for g in found] == [28, 5]
    assert x.grad is None and all(g.stop_gradient for g in found)


def test_grad_frees_only_what_it_walks():
    x = leaf(2.0)
    y = x * x
    z = y * 3
    mg.grad(z, y)
    assert mg.grad(y, x)[0].item() == 4
    with pytest.raises(RuntimeError, match="freed"):
        mg.grad(z, y)


def test_unused_inputs():
    x, unused = leaf(1.0), leaf(1.0)
    assert mg.grad(x * 2, [unused, mg.ones([1])], allow_unused=True) == [None, None]
    with pytest.raises(ValueError, match=r"input 1.*allow_unused"):
        mg.grad(x * 2, [x, unused])
    with pytest.raises(ValueError, match="stop_gradient=True"):
        mg.grad(x * 2, mg.ones([1]))
    with pytest.raises(ValueError, match="create_graph=True"):
        mg.grad(mg.grad(x**3, x), x)
    with pytest.raises(ValueError, match="only_inputs"):
        mg.grad(x * 2, x, only_inputs=False)


def test_no_grad_vars_are_constants():
    x = leaf(2.0)
    y = x * x
    assert mg.grad(y * x, x, no_grad_vars=y)[0].item() == 4


def test_fourth_derivative(device):
    x = leaf(0.5, "float64")
    y = (2 * x).sin()
    for _ in range(4):
        (y,) = mg.grad(y, x, create_graph=True)
    assert y.item() == pytest.approx(16 * np.sin(1.0), rel=1e-12)


def test_sorted_order_within_one_op():
    x = leaf(1.0)
    y = mg.stack([x, x, x])
    seed, strategy = mg.to_tensor([1.0, 1e8, -1e8]), mg.BackwardStrategy(True)
    assert mg.grad(y, x, seed, True, backward_strategy=strategy)[0].item() == 1
    assert mg.grad(y, x, seed)[0].item() == 0


def test_switches_nest_decorate_and_survive_errors():
    @mg.no_grad()
    def recursive(depth):
        return mg.is_grad_enabled() if depth == 0 else recursive(depth - 1)

    assert recursive(2) is False and mg.no_grad(mg.is_grad_enabled)() is False
    with pytest.raises(KeyError), mg.no_grad():
        assert mg.enable_grad()(mg.is_grad_enabled)()
        raise KeyError
    assert mg.is_grad_enabled()
    mg.set_grad_enabled(False)
    assert (leaf(1.0) * 2).stop_gradient


def test_no_grad_covers_a_generator_and_not_its_caller():
    seen = []

    @mg.no_grad()
    def sample():
        try:
            seen.append((yield mg.is_grad_enabled()))
            yield mg.is_grad_enabled()
        finally:
            seen.append(mg.is_grad_enabled())

    assert [(inside, mg.is_grad_enabled()) for inside in sample()] == [(False, True)] * 2
    running = sample()
    next(running)
    running.send("sent")
    running.close()
    assert seen == [None, False, "sent", False] and mg.is_grad_enabled()


def test_a_generator_under_no_grad_can_catch_what_is_thrown_into_it():
    @mg.no_grad()
    def forgiving():
        try:
            yield
        except KeyError:
            yield mg.is_grad_enabled()

    running = forgiving()
    next(running)
    assert running.throw(KeyError()) is False and mg.is_grad_enabled()
    with pytest.raises(IndexError):
        running.throw(IndexError())
    assert mg.is_grad_enabled()


def test_misplaced_arguments_of_backward_are_refused():
    x = mg.to_tensor(1.0, stop_gradient=False)
    with pytest.raises(TypeError, match="retain_graph=False"):
        (x * x).backward(False)
    with pytest.raises(TypeError, match=r"must be a minigrad\.BackwardStrategy"):
        (x * x).backward(backward_strategy=True)
    with pytest.raises(TypeError, match="BackwardStrategy"):
        (x * x).backward(mg.BackwardStrategy(), backward_strategy=mg.BackwardStrategy(True))
    assert x.grad is None


def test_what_a_hook_returns_comes_to_the_leafs_device_and_dtype(accelerator):
    x = mg.to_tensor([1.0], stop_gradient=False)
    x.register_hook(lambda g: g.to(accelerator, "float64"))
    (3 * x).backward()
    assert (x.grad.place, x.grad.dtype, x.grad.item()) == ("cpu", mg.float32, 3)

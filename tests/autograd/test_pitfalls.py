"""Small inputs that have broken other engines."""

import copy
import gc
import threading
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import minigrad as mg


def leaf(data, dtype=None):
    return mg.to_tensor(data, dtype, stop_gradient=False)


def chain(x, length):
    y = x
    for _ in range(length):
        y = y + x
    return y


@pytest.mark.parametrize("length", [5_000, pytest.param(200_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("sort", [False, True])
def test_depth(length, sort):
    x = leaf(1.0)
    chain(x, length).backward(mg.BackwardStrategy(sort))
    assert x.grad.item() == length + 1


def test_a_deep_graph_can_be_dropped_unwalked():
    y = leaf(1.0) * 2
    first = weakref.ref(y.buffer())
    y = chain(y, 200_000)
    del y
    assert first() is None


def test_reuse():
    b = x = leaf(1.0)
    for _ in range(50):
        b = b + b
    b.backward()
    assert x.grad.item() == 2**50


def test_backward_twice():
    x = leaf(1.0)
    y = (2 * x) * 3
    y.backward(retain_graph=True)
    y.backward()
    with pytest.raises(RuntimeError, match="retain_graph=True"):
        y.backward()
    assert x.grad.item() == 12


@pytest.mark.parametrize(
    ("function", "inputs", "expected"),
    [
        (lambda x: x[[0, 0, 2]], [[1.0, 2.0, 3.0]], [[2, 0, 1]]),
        (lambda a, b: a * b, [[[1.0], [2.0]], [10.0, 20.0, 30.0]], [[[60], [60]], [3, 3, 3]]),
        (lambda v: mg.ones([2, 3, 4]) @ v, [[1.0] * 4], [[6] * 4]),
        (lambda x: x**0, [[0.0, 1.0]], [[0, 0]]),
        (lambda x: x ** mg.zeros([2]), [[0.0, 1.0]], [[0, 0]]),
        (lambda x: x**2, [-3.0], [-6]),
        (lambda e: mg.to_tensor([0.0, 2.0]) ** e, [[1.0, 1.0]], [[0, 1.386294]]),
        (lambda x: x.max(), [[2.0, 2.0, 1.0]], [[0.5, 0.5, 0]]),
        (lambda x: mg.maximum(x, x), [1.0], [1]),
        (lambda x: np.array([3, 4]) * x, [[1.0, 2.0]], [[3, 4]]),
        (lambda x: np.float64(3) * x, [[1.0, 2.0]], [[3, 3]]),
        (lambda x: x.norm() + x.std(), [[0.0, 0.0]], [[0, 0]]),
        (lambda x: x.logsumexp(), [[1e8, 1e8]], [[0.5, 0.5]]),
        (lambda x: x.max() + x.mean() * 2.0, [[1.0, 2.0]], [[1, 2]]),
    ],
)
@pytest.mark.filterwarnings("error")
def test_gradient(function, inputs, expected, device):
    xs = [leaf(data) for data in inputs]
    y = function(*xs)
    assert isinstance(y, mg.Tensor) and y.dtype == mg.float32
    y.sum().backward()
    for x, gradient in zip(xs, expected, strict=True):
        assert x.grad.dtype == mg.float32 and x.grad.shape == x.shape
        np.testing.assert_allclose(x.gradient(), gradient, rtol=1e-6)


def test_gradients_are_never_aliased(device):
    a, b, seed = leaf([1.0]), leaf([1.0]), mg.ones([1])
    (a + b).backward(seed)
    a.grad *= 0.5
    assert (a.grad.item(), b.grad.item(), seed.item()) == (0.5, 1, 1)
    assert not mg.shares_memory(*mg.grad(a + b, [a, b]))


WRITES = {
    "set_value": lambda t: t.set_value([5.0, 5.0]),
    "setitem": lambda t: t.__setitem__(0, 5.0),
    "isub": lambda t: t.__isub__(1.0),
    "view": lambda t: t.reshape([2, 1]).T.__setitem__((0, 0), 5.0),
    "element": lambda t: t[0].set_value(5.0),
    "detach": lambda t: t.detach().set_value([5.0, 5.0]),
    "buffer": lambda t: t.buffer(write=True),
}


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("target", ["input", "constant", "output"])
def test_an_overwritten_value_is_an_error(write, target, device):
    x, constant = leaf([1.0, 2.0]), mg.ones([2])
    y = (x * constant).tanh()
    with mg.no_grad():
        WRITES[write]({"input": x, "constant": constant, "output": y}[target])
    with pytest.raises(RuntimeError, match="overwritten"):
        y.backward()
    assert x.grad is None


def test_a_later_change_to_an_ndarray_does_not_reach_the_graph():
    x, factors, ids = leaf([1.0, 2.0]), np.array([3.0, 4.0], "float32"), np.array([0, 0])
    y = (x * factors)[ids]
    factors[:], ids[:] = 0, 1
    y.backward()
    assert x.grad.tolist() == [6, 0]


def test_assignment_leaves_earlier_uses_alone(device):
    x = leaf([1.0, 1.0])
    y = 2 * x
    z = 3 * y
    y[:1][0] = 0
    z.sum().backward(retain_graph=True)
    assert x.grad.tolist() == [6, 6]
    assert mg.grad(y, x)[0].tolist() == [0, 2]


def test_intermediates_are_freed_without_the_garbage_collector():
    x = leaf([1.0, 2.0])
    gc.disable()
    try:
        hidden = x.exp()
        hidden.retain_grads()
        hidden.register_hook(lambda g: g)
        array, loss = weakref.ref(hidden.buffer()), (hidden * hidden).sum()
        del hidden
        assert array() is not None
        del loss
        assert array() is None
    finally:
        gc.enable()


@pytest.mark.filterwarnings("ignore:invalid value")
def test_where_lets_nan_through_as_pytorch_does():
    x = leaf([-1.0, 4.0])
    mg.where(x > 0, x.sqrt(), x).backward()
    np.testing.assert_array_equal(x.gradient(), [np.nan, 0.25])


def test_two_threads_have_their_own_mode():
    results, barrier = {}, threading.Barrier(2, timeout=30)

    def train(recording):
        w = leaf(0.0)
        with mg.set_grad_enabled(recording):
            for _ in range(50):
                barrier.wait()
                loss = (w - 3) ** 2
                assert loss.stop_gradient != recording
                if recording:
                    loss.backward()
                with mg.no_grad():
                    w -= 0.25 * (w.grad if recording else 2 * (w - 3))
                w.clear_grad()
        results[recording] = w.item()

    threads = [threading.Thread(target=train, args=[flag]) for flag in (True, False)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {True: 3, False: 3}


@pytest.mark.parametrize("backend", ["numpy", "numba"])
def test_threads_train_and_evaluate_models_as_one_thread_would(backend):
    mg.set_backend(backend)
    x, lstm = mg.randn([4, 5, 3]), mg.nn.LSTM(3, 4)

    def run(recording, wait):
        model = copy.deepcopy(lstm)
        optimizer, losses = mg.optimizer.Adam(0.01, parameters=model.parameters()), []
        with mg.set_grad_enabled(recording):
            for _ in range(20):
                wait()
                loss = model(x)[0].square().mean()
                if not loss.stop_gradient:
                    optimizer.minimize(loss)
                    optimizer.clear_grad()
                losses.append(loss.item())
        return losses

    modes, barrier = [True, False, True], threading.Barrier(3, timeout=30)
    alone = [run(recording, lambda: None) for recording in modes]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(run, modes, [barrier.wait] * 3)) == alone
    assert alone[0][-1] < alone[0][0] == alone[1][-1]


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.slow
def test_memory_is_linear_in_the_size_of_the_graph():
    small, large = (
        peak_bytes(lambda n=n: chain(leaf(1.0), n).backward()) for n in (20_000, 200_000)
    )
    assert large < 11 * small


@pytest.mark.slow
def test_memory_is_flat_over_training_steps():
    net = mg.nn.Linear(4, 2)
    optimizer = mg.optimizer.Adam(parameters=net.parameters())

    def train(steps):
        for step in range(steps):
            net(mg.randn([8, 4])).square().mean().backward()
            optimizer.step()
            optimizer.clear_grad(step % 2 == 0)
        # This also empties Python's stock of spare tuples, which takes 2,000 steps to fill.
        assert gc.collect() == 0, "a step left a reference cycle behind"
        return tracemalloc.get_traced_memory()[0]

    while gc.collect():  # what earlier tests left
        pass
    gc.disable()
    tracemalloc.start()
    try:
        early, late = train(100), train(10_000)
    finally:
        tracemalloc.stop()
        gc.enable()
    assert late < early + 50_000

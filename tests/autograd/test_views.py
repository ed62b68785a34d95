"""Writes and views agree: with each other, with the gradient, and with PyTorch."""

import copy
import importlib.util
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import minigrad as mg
from tests.support.needs import require


def leaf(data):
    return mg.to_tensor(data, stop_gradient=False)


def test_a_write_reaches_the_base_and_every_view(device):
    out, w = mg.zeros([2, 2]), leaf([1.0, 2.0])
    flat, row, column, constant = out.reshape([4]), out[0], out.T[0], out.detach()
    out[1] = w
    row += w * w
    assert flat.tolist() == constant.flatten().tolist() == [1, 4, 1, 2]
    assert column.tolist() == [1, 1] and constant.stop_gradient
    assert all(mg.shares_memory(out, x) for x in (flat, row, column, constant))
    column.sum().backward()
    assert w.grad.tolist() == [3, 0]


def test_masking_scores_through_a_reshape(device):
    q = leaf(np.ones([2, 1, 2], "float32"))
    scores = q @ mg.ones([2, 2])  # itself a view, of a product that nobody holds
    flat = scores.reshape([-1])
    flat[mg.to_tensor([False, True, True, True])] = 0
    scores.sum().backward()
    assert scores.flatten().tolist() == [2, 0, 0, 0]
    assert q.grad.flatten().tolist() == [1, 1, 0, 0]


def test_a_view_of_a_transposed_result_stays_a_view():
    x = leaf([[1.0, 2.0], [3.0, 4.0]])
    whole = x.T * 2
    flat = whole.T.reshape([-1])
    flat[1] = 0
    flat[2] = 0
    (whole * [[1, 2], [3, 4]]).sum().backward()
    assert whole.tolist() == [[2, 0], [0, 8]] and x.grad.tolist() == [[2, 0], [0, 8]]


def test_a_retained_gradient_follows_the_write():
    h = 2 * leaf([1.0, 2.0])
    h.retain_grads()
    h[0] = 0.0
    (h * h).sum().backward()
    assert h.grad.tolist() == [0, 8]


@pytest.mark.parametrize("trainable", [False, True])
@pytest.mark.parametrize("cut", [lambda p: p.detach(), lambda p: p[:1]])
def test_no_recorded_write_reaches_a_weight(cut, trainable):
    p = mg.create_parameter([2], attr=mg.ParamAttr(trainable=trainable), is_bias=True)
    view = cut(p)
    with pytest.raises(RuntimeError, match="view of a trainable leaf"):
        view += leaf(5.0)
    assert p.tolist() == [0, 0] and p.trainable == trainable


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickle.dumps])
def test_a_view_that_has_not_caught_up_can_be_copied(duplicate):
    out = mg.zeros([2])
    view = out[:]
    out[0] = leaf(3.0)
    twin = duplicate(view)
    twin = pickle.loads(twin) if isinstance(twin, bytes) else twin
    assert type(twin) is mg.Tensor and twin.tolist() == [3, 0]


def test_a_view_first_used_under_no_grad_keeps_its_gradient():
    out, w = mg.zeros([2]), leaf(3.0)
    view = out[:1]
    out[0] = w
    with mg.no_grad():
        assert view.tolist() == [3]
    assert mg.grad(view, w)[0].item() == 1


def test_a_view_of_a_trainable_leaf_refuses():
    w = leaf([1.0, 2.0])
    view = w[:1]
    for write in (lambda: view.__setitem__(0, 0.0), lambda: view.__iadd__(1)):
        with pytest.raises(RuntimeError, match="view of a trainable leaf"):
            write()
    assert w.tolist() == [1, 2]


def test_a_view_that_cannot_follow_is_refused_when_it_is_used():
    h = leaf([1.0, 2.0]) * 1
    view = mg.jit.to_static(lambda x: x[:1])(h)
    with mg.no_grad():
        unrecorded = h[:1]
    for each in (view, unrecorded):
        with pytest.raises(RuntimeError, match="Write to a clone"):
            each[0] = leaf(0.0)
    h[0] = 0
    assert h.tolist() == [0, 2] and unrecorded.tolist() == [0]
    with pytest.raises(RuntimeError, match="written to since"):
        view * 2


class Reverse(mg.autograd.PyLayer):
    forward = staticmethod(lambda ctx, x: x)

    @staticmethod
    def backward(ctx, g):
        g *= -1
        return g


def blank(g):
    g[0] = 0
    return g


def hooked(x):
    (y := x * 1).register_hook(blank)
    return y


@pytest.mark.parametrize("function", [Reverse.apply, hooked])
def test_a_recorded_write_to_a_gradient_reaches_no_other(function):
    w, b = leaf([[1.0, 2.0]]), leaf([1.0, 1.0])
    loss = ((function(w).flatten() + b) ** 2).sum()
    assert mg.grad(loss, [w, b], create_graph=True)[1].tolist() == [4, 6]


@pytest.mark.parametrize("keep", [lambda x: x, lambda x: x.detach(), lambda x: x[...]])
def test_what_a_pylayer_keeps_or_returns_is_safe_from_later_writes(keep):
    class Square(mg.autograd.PyLayer):
        @staticmethod
        def forward(ctx, x):
            ctx.kept = [keep(x)]
            return x * x, x

        backward = staticmethod(lambda ctx, g, same: 2 * g * ctx.kept[0] + same)

    x = leaf([1.0, 2.0])
    h = x * 1
    square, same = Square.apply(h)
    h[0] = 10
    same += square
    same.backward()
    assert x.grad.tolist() == [3, 5]


def test_a_view_keeps_its_hooks_through_a_write_elsewhere(device):
    w = leaf([1.0, 2.0, 3.0])
    h = w * 1
    view = h[:2]
    view.retain_grads()
    view.register_hook(lambda g: g * 10)
    before = view.sum()
    h[[2]] = 0
    (before + view.sum()).backward()
    assert view.grad.tolist() == [20, 20] and w.grad.tolist() == [20, 20, 0]
    assert mg.shares_memory(h, view)


def test_a_result_that_does_not_fit_into_a_view_warns():
    counts = mg.to_tensor([[1, 3]])
    row = counts[0]
    with pytest.warns(UserWarning, match="new tensor"):
        row /= 4
    assert (row.tolist(), counts.tolist()) == ([0.25, 0.75], [[1, 3]])


@pytest.mark.parametrize("through_views", [False, True])
def test_threads_lose_no_write(through_views):
    w, out = leaf(1.0), mg.zeros([200, 2000])
    rows = list(out) if through_views else None

    def write(i):
        rows[i].__setitem__(..., w) if rows else out.__setitem__(i, w)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(200)))
    assert mg.grad(out[:, 0], w)[0].item() == out[:, 0].sum().item() == 200


@pytest.mark.parametrize("style", ["write", "recur", "hold"])
def test_a_loop_of_writes_takes_linear_memory(style):
    def peak(steps):
        w, out, held = leaf(np.full(256, 0.5, "float32")), mg.zeros([steps, 256]), []
        tracemalloc.start()
        for t in range(steps):
            out[t] = w * (2 if style == "write" else out[t - 1] + out[t - 1, 0] * w)
            if style == "hold":
                held.append(out[t])
        mg.stack(held or [out]).sum().backward()
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    mg.set_backend("numpy")  # loading a kernel would count too
    assert peak(300) < 13 * peak(30)


def test_views_of_a_long_lived_tensor_are_forgotten():
    data = mg.zeros([4])
    for _ in range(1000):
        data[1:]
    assert len(data._view[0].memory._members) < 20


def test_what_looks_like_a_copy_is_one(device):
    w = mg.to_tensor([1.0])
    copies = [np.asarray(w), w.astype("float32"), mg.cast(w, w.dtype), copy.copy(w), +w]
    w += 1
    assert [float(x[0]) for x in copies] == [1] * 5


def test_a_leaf_cast_to_its_own_dtype_still_shows_its_gradient():
    x = leaf([2.0]).astype("float32")
    (x * x).backward()
    assert x.grad.tolist() == [4]


# A program is a list of statements, each of which takes tensors from a pool and may add one.
STATEMENTS = [
    "pool.append(a[...])",
    "pool.append(a[n % len(a)] if a.ndim else a[None])",
    "pool.append(a[..., n % 2 :] if a.ndim and a.shape[-1] > 1 else a[None])",
    "pool.append(a[::2] if a.ndim else a[None])",
    "pool.append(swap(a))",
    "pool.append(a.reshape([-1]))",
    "pool.extend(list(a)[:2] if a.ndim else [])",
    "pool.append(a * b.sum())",
    "pool.append(a + 1)",
    "pool.append(a.tanh())",
    "pool.append(a.detach())",
    "a[...] = b.sum()",
    "a[n % len(a) if a.ndim else ...] = (b * b).sum()",
    "a[[n % len(a)] if a.ndim else ...] = w[n]",
    "a[a > 0.1] = 0.05",
    "pool[i] += b.sum()",
    "pool[i] *= w[n]",
    "a[n % len(a) if a.ndim else ...] -= w[n]",
]
numbers = st.integers(0, 11)
programs = st.lists(st.tuples(st.sampled_from(STATEMENTS), numbers, numbers, numbers), max_size=10)
START = np.random.default_rng(0).uniform(-1, 1, [2, 12])


def run(program, x, w, swap):
    pool = [x.reshape([2, 3, 2]) * 1, (w * 0).detach().reshape([3, 4]) + 0]
    for statement, i, j, n in program:
        i, j = -1 - i % len(pool), j % len(pool)
        exec(
            statement,
            {"pool": pool, "i": i, "n": n, "w": w, "swap": swap, "a": pool[i], "b": pool[j]},
        )
    values = [t.reshape([-1]) for t in pool]
    return values, sum(((t * x[: len(t)]).sin().sum() * (k + 1) for k, t in enumerate(values)))


def ours(program, x, w):
    return run(program, x, w, lambda t: t.T)


@pytest.mark.slow
@settings(max_examples=1000)
@given(program=programs)
def test_programs_agree_with_pytorch(program):
    require(importlib.util.find_spec("torch"), "PyTorch is not installed")
    import torch

    mine = [leaf(row) for row in START]
    values, loss = ours(program, *mine)
    theirs = [torch.tensor(row, requires_grad=True) for row in START]
    try:
        expected, their_loss = run(program, *theirs, lambda t: t.permute([*range(t.ndim)][::-1]))
    except RuntimeError:  # it refuses more than we do, such as writing to a row that a loop gave
        return
    for a, b in zip(values, expected, strict=True):
        np.testing.assert_allclose(a.numpy(), b.detach().numpy(), atol=1e-9)
    try:
        slopes = torch.autograd.grad(their_loss, theirs, allow_unused=True, materialize_grads=True)
    except RuntimeError:  # it has overwritten something that a rule needs
        return
    try:
        loss.backward()
    except RuntimeError as error:  # only a write that is not recorded can spoil our graph
        assert "overwritten" in str(error)
        return
    for x, slope in zip(mine, slopes, strict=True):
        np.testing.assert_allclose(0 if x.grad is None else x.grad, slope.numpy(), atol=1e-9)


@settings(max_examples=100)
@given(program=programs.map(lambda steps: [step for step in steps if "detach" not in step[0]]))
def test_recorded_programs_compute_and_differentiate_what_unrecorded_ones_compute(program):
    def plain(step):
        with mg.no_grad():
            return ours(program, *map(mg.to_tensor, START + step * direction))[1].item()

    direction = np.random.default_rng(1).standard_normal(START.shape)
    mine = [leaf(row) for row in START]
    _, loss = ours(program, *mine)
    assert loss.item() == pytest.approx(plain(0), abs=1e-9)
    try:
        slopes = mg.grad(loss, mine, allow_unused=True)
    except RuntimeError as error:
        assert "overwritten" in str(error)
        return
    slope = sum(
        (g.numpy() * v).sum() for g, v in zip(slopes, direction, strict=True) if g is not None
    )
    assert slope == pytest.approx((plain(1e-7) - plain(-1e-7)) / 2e-7, rel=1e-4, abs=1e-5)

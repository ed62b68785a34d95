"""What the cases recorded from Paddle do not show: the draws, edges, errors and static graphs."""

import itertools
import math

import numpy as np
import pytest

import minigrad as mg
from minigrad.distribution import Categorical, Multinomial, Normal, Uniform, kl_divergence

INF = math.inf
# Each makes a distribution from one positive tensor [2, 3].
MAKERS = {
    "Normal": lambda x: Normal(x * 2, x),
    "Uniform": lambda x: Uniform(-x, x * 3),
    "Categorical": Categorical,
    "Multinomial": lambda x: Multinomial(4, x),
}
each_kind = pytest.mark.parametrize("kind", MAKERS)


def positive(dtype="float32"):
    return mg.to_tensor(mg.rand([2, 3], dtype) + 0.5, stop_gradient=False)


def measures(kind, x, value):
    d = MAKERS[kind](x)
    found = [d.log_prob(value), d.entropy()]
    return [*found, d.kl_divergence(MAKERS[kind](x * x))] if kind[0] in "NC" else found


def one_draw(kind, x):
    value = MAKERS[kind](x).sample().detach()
    return value.unsqueeze(-1) if kind == "Categorical" else value


@pytest.mark.parametrize("kind", ["Normal", "Uniform", "Multinomial"])
def test_the_draws_have_the_mean_the_variance_and_the_entropy(kind, device):
    d = MAKERS[kind](positive())
    draws = d.sample([10_000])
    np.testing.assert_allclose(draws.mean(0).numpy(), d.mean.numpy(), atol=0.06)
    np.testing.assert_allclose(draws.var(0).numpy(), d.variance.numpy(), rtol=0.06)
    np.testing.assert_allclose(-d.log_prob(draws).mean(0).numpy(), d.entropy().numpy(), atol=0.03)


def test_categorical_draws_follow_the_softmax_of_each_row(device):
    p = np.array([[0.2, 0.8, 0.0], [0.5, 0.1, 0.4]])
    with np.errstate(divide="ignore"):
        logits = mg.to_tensor(p).log() + 7
    draws = Categorical(logits).sample([100, 100]).numpy()
    np.testing.assert_allclose((draws[..., None] == np.arange(3)).mean((0, 1)), p, atol=0.015)


@each_kind
def test_a_seed_gives_the_same_draws_on_every_device(kind, accelerator):
    x, draws = positive(), []
    for place in ("cpu", accelerator):
        mg.seed(3)
        draws.append(MAKERS[kind](x.to(place)).sample([2]))
        assert draws[-1].place == place
    np.testing.assert_allclose(draws[0].numpy(), draws[1].numpy(), rtol=1e-6)
    assert MAKERS[kind](x).sample([0]).shape == [0, *draws[0].shape[1:]]


def test_one_distribution_follows_its_parameters_through_training():
    loc = mg.create_parameter([1], is_bias=True)
    d, optimizer = Normal(loc, [0.01, 0.01]), mg.optimizer.SGD(0.25, [loc])
    for _ in range(20):
        (d.rsample([4]) - 3).square().mean().backward()
        optimizer.step()
        optimizer.clear_grad()
    assert d.mean.tolist() == pytest.approx([3, 3], abs=0.02)


@pytest.mark.parametrize(
    ("loc", "scale", "dtype"),
    [
        (0, 1, "float32"),
        ([0], [1], "float32"),
        (0, np.ones(2), "float64"),
        (np.float32(0), 1.0, "float32"),
    ],
)
def test_the_parameters_decide_the_dtype(loc, scale, dtype):
    d = Normal(loc, scale)
    results = d.sample(), d.mean, d.log_prob(1), d.log_prob(mg.ones([1], "float64")), d.entropy()
    assert {y.dtype.name for y in results} == {dtype}


def test_a_class_that_cannot_come_up_adds_nothing():
    logits = mg.to_tensor([0.0, -INF, 0.0], stop_gradient=False)
    d, even = Categorical(logits), Categorical([0.0, 0.0, 0.0])
    results = d.entropy(), d.kl_divergence(d), d.kl_divergence(even)
    assert [y.item() for y in results] == pytest.approx([math.log(2), 0, math.log(1.5)])
    assert mg.grad(sum(results).sum(), logits)[0].tolist() == pytest.approx([0, 0, 0], abs=1e-6)
    assert even.kl_divergence(d).item() == INF
    assert Multinomial(3, [1, 0, 1]).entropy().item() == Multinomial(3, [1, 1]).entropy().item()
    with np.errstate(divide="ignore"):
        assert Multinomial(3, [1, 0]).prob([[3, 0], [2, 1]]).tolist() == [1, 0]


def test_multinomial_probabilities_are_exact_for_small_and_large_counts():
    outcomes = [c for c in itertools.product(range(5), repeat=3) if sum(c) == 4]
    total = Multinomial(4, np.array([1.0, 2, 3])).prob(outcomes).sum()
    assert total.item() == pytest.approx(1, abs=1e-12)
    exact = math.lgamma(10**6 + 1) - 2 * math.lgamma(500_001) - 10**6 * math.log(2)
    assert Multinomial(10**6, [1, 1]).log_prob([500_000] * 2).item() == pytest.approx(exact)


@each_kind
def test_second_derivatives(kind):
    x = positive("float64")
    value = one_draw(kind, x)

    def slope(x):
        return mg.grad(sum(y.sum() for y in measures(kind, x, value)), x, create_graph=True)

    assert mg.autograd.gradcheck(slope, [x])


@each_kind
def test_a_static_graph_draws_afresh_and_agrees(kind, device):
    def run(x):
        value = one_draw(kind, x)
        return [value, *measures(kind, x, value)]

    static = mg.jit.to_static(run, full_graph=True)
    for seed in range(3):
        x, results = positive(), []
        for function in (run, static):
            mg.seed(seed)
            ys = function(x)
            results.append([*ys, *mg.grad(sum(y.sum() for y in ys[1:]), x)])
        for a, b in zip(*results, strict=True):
            np.testing.assert_allclose(a.numpy(), b.numpy(), rtol=1e-4, atol=1e-6)


def test_a_static_graph_notices_a_new_parameter():
    p, q = Normal(0.0, 1.0), Normal(0.0, 1.0)
    static = mg.jit.to_static(lambda x: x + kl_divergence(p, q), full_graph=True)
    assert static(mg.zeros([])).item() == static(mg.zeros([])).item() == 0
    q.loc = mg.to_tensor(2.0)
    assert static(mg.zeros([])).item() == 2


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda: Normal(0, [1, -1]), "scale must not be negative"),
        (lambda: Normal([0, 0], [1, 1, 1]), r"broadcast together.*\[2\] and \[3\]"),
        (lambda: Uniform(1, 0), "low must not be above high"),
        (lambda: Categorical(0.5), "a number for each class"),
        (lambda: Categorical([1, 2]).log_prob([1.0]), "must be integers"),
        (lambda: Categorical([[1, 2]]).log_prob(0), "unsqueeze"),
        (lambda: Categorical([1, 2]).mean, "Categorical has no mean"),
        (lambda: Categorical([1, 2]).rsample(), "log_prob"),
        (lambda: Categorical([1, 2]).kl_divergence(Categorical([1])), "have 2 and 1"),
        (lambda: Multinomial(0, [1, 2]), "total_count must be a positive integer"),
        (lambda: Multinomial(1, [1, -2]).sample(), "not negative"),
        (lambda: Multinomial(1, [1, 2]).log_prob([1]), r"shape \[\.\.\., 2\]"),
        (lambda: kl_divergence(Normal(0, 1), Uniform(0, 1)), "two Normal or two Categorical"),
        (lambda: kl_divergence(mg.ones([2]), mg.ones([2])), "must be a distribution"),
    ],
)
def test_mistakes_get_advice(mistake, advice):
    with pytest.raises((TypeError, ValueError, NotImplementedError), match=advice):
        mistake()

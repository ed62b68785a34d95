"""The compiled optimizer step is held to the numpy one."""

import numpy as np
import pytest

from minigrad_kernels import formulas, reference
from minigrad_kernels.cpu import optimizers

NO_DECAY, DECAY = (0, 0, 1), (0.01, 0.02, 0.99)
ADAM = (0.1, 0.9, 0.99, 1e-8, 1.5, 2.5)
CASES = [  # rule, number of state arrays, settings
    (formulas.sgd, 0, (0.1,)),
    (formulas.momentum, 1, (0.1, 0.9, 0)),
    (formulas.momentum, 1, (0.1, 0.9, 1)),
    (formulas.adagrad, 1, (0.1, 1e-6)),
    (formulas.rmsprop, 3, (0.1, 0.9, 1e-6, 0.5, 0)),
    (formulas.rmsprop, 3, (0.1, 0.9, 1e-6, 0.5, 1)),
    (formulas.adadelta, 2, (0.1, 0.9, 1e-6)),
    (formulas.adam, 2, ADAM),
    (formulas.amsgrad, 3, ADAM),
    (formulas.adamax, 2, ADAM[:5]),
]


def train(update, rule, states, settings, decay, dtype, sizes):
    """Take three steps, with one NaN among the gradients and one 0 among the weights."""
    random = np.random.default_rng(0)
    buffers = [np.zeros((2 + states, size), dtype) for size in sizes]
    for arrays in buffers:
        arrays[0, 1:] = random.normal(size=arrays[0, 1:].shape)
    for step in range(3):
        for arrays in buffers:
            arrays[1] = random.normal(size=arrays[1].shape)
        if step == 0:
            buffers[-1][1, 5] = np.nan
        numbers = tuple(map(dtype, settings)), tuple(map(dtype, decay))
        update(rule, [tuple(arrays) for arrays in buffers], *numbers)
    return np.concatenate(buffers, axis=1)


def assert_agree(*arguments):
    got, expected = train(optimizers.update, *arguments), train(reference.update, *arguments)
    assert np.isnan(got[0]).sum() == 1
    bound = 20 * np.finfo(got.dtype).eps
    np.testing.assert_allclose(got, expected, rtol=bound, atol=bound, strict=True)


def test_every_rule_has_a_case():
    assert {rule for rule, _, _ in CASES} == set(formulas.RULES)


@pytest.mark.parametrize(("decay", "dtype"), [((0, 0, 0.99), np.float32), (DECAY, np.float64)])
@pytest.mark.parametrize(("rule", "states", "settings"), CASES)
def test_rules_agree_with_numpy(rule, states, settings, decay, dtype):
    assert_agree(rule, states, settings, decay, dtype, [0, 1, 7, 101])


def test_threads_update_each_weight_once(monkeypatch):
    monkeypatch.setattr(optimizers.threads, "count", lambda: 3)
    monkeypatch.setattr(optimizers, "WORTH_A_THREAD", 10)
    assert_agree(formulas.adam, 2, ADAM, DECAY, np.float32, [3, 20, 0, 101])


def test_a_read_only_gradient_is_accepted():
    p, g = np.ones(4, np.float32), np.broadcast_to(np.ones(4, np.float32), 4)
    optimizers.update(formulas.sgd, [(p, g)], (np.float32(0.25),), tuple(map(np.float32, NO_DECAY)))
    assert p.tolist() == [0.75] * 4


def test_an_idle_moment_reaches_zero_instead_of_staying_subnormal():
    p, g, v = np.zeros((3, 40), np.float32)
    v += 1e-36
    numbers = tuple(map(np.float32, (0.1, 0.9, 0))), tuple(map(np.float32, NO_DECAY))
    for _ in range(50):
        optimizers.update(formulas.momentum, [(p, g, v)], *numbers)
    assert not v.any()

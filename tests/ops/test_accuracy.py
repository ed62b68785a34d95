"""Long float32 sums are accurate, whichever way they run through memory."""

import numpy as np
import pytest

import minigrad as mg
import minigrad.nn.functional as F

LAYOUTS = {
    "down rows": ([200_000, 2], 0, None),
    "along rows": ([2, 200_000], 1, None),
    "transposed": ([200_000, 2], 1, [1, 0]),
    "channels last": ([2000, 10, 10, 2], [0, 1, 2], None),
    "channels second": ([50_000, 2, 2, 2], [0, 2, 3], None),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", ["sum", "mean", "var", "std", "norm", "logsumexp"])
def test_a_reduction_agrees_with_float64(name, layout, device):
    shape, axis, perm = LAYOUTS[layout]
    x = 0.1 + (mg.rand(shape) > 0.5).astype("float32")
    x = x if perm is None else x.transpose(perm)
    got, expected = (getattr(t, name)(axis=axis) for t in (x, x.astype("float64")))
    assert got.dtype == mg.float32
    np.testing.assert_allclose(got, expected, rtol=2e-6)


def test_a_sum_of_a_strided_view():
    assert mg.full([300_000, 4], 0.1)[:, :2].sum().item() == pytest.approx(60_000, rel=1e-6)


def test_ones_go_on_counting_past_two_to_the_24th():
    assert mg.ones([17_000_000, 2]).mean(0).tolist() == [1, 1]


def test_running_totals_softmax_and_broadcast_gradients(device):
    tenths = mg.full([200_000, 2], 0.1)
    assert tenths.cumsum(0)[-1, 0].item() == pytest.approx(20_000, rel=1e-6)
    bias = mg.to_tensor([0.0, 0.0], stop_gradient=False)
    (tenths + bias).backward(tenths)
    np.testing.assert_allclose(bias.grad, 20_000, rtol=1e-6)
    tenths[0] = 1
    for softmax in (F.softmax(tenths, 0), F.log_softmax(tenths, 0).exp()):
        np.testing.assert_allclose(softmax.sum(0), 1, rtol=3e-6)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("value", [0.1, 254.7, 1234567.8])
@pytest.mark.parametrize("count", [3, 7, 1001, 60_000])
def test_equal_numbers_have_no_spread(count, value, dtype):
    x = mg.full([count, 2], value, dtype)
    running = mg.zeros([2], dtype), mg.ones([2], dtype)
    results = x.std(0), x.var(), F.layer_norm(x.T, count), F.batch_norm(x, *running, training=True)
    assert not any(y.any() for y in results)

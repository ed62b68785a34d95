"""Each fused layer against its composed form."""

import math
import tracemalloc
from functools import partial

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import minigrad as mg
import minigrad.nn.functional as F
from minigrad import nn
from minigrad_kernels import exact
from minigrad_kernels.cpu import backend, buffers, threads
from tests.support.fused_cases import CASES, assert_agrees, batch_norm, draw, recurrent, run

many = settings(max_examples=60, deadline=None, derandomize=True, database=None)
pairs = lambda low, high: st.tuples(*[st.integers(low, high)] * 2)  # noqa: E731


@pytest.fixture(autouse=True, scope="module")
def three_eager_threads():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(threads, "share", lambda work, least: 3)
        yield


@pytest.mark.parametrize("dtype", ["float32", pytest.param("float64", marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", CASES)
def test_results_and_gradients(name, dtype):
    assert_agrees(*CASES[name], dtype)


@pytest.mark.parametrize("name", CASES)
def test_inputs_and_gradients_may_lie_in_any_order(name):
    function, shapes = CASES[name]

    def turn(x):
        return x.transpose([*reversed(range(x.ndim))])

    def on_views(*xs):
        y = function(*map(turn, xs))
        return turn(y[0] if isinstance(y, tuple) else y)

    assert_agrees(on_views, [shape[::-1] for shape in shapes])


@pytest.mark.parametrize("name", CASES)
def test_a_nan_reaches_the_result_and_nothing_that_numpy_spares(name):
    function, shapes = CASES[name]
    arrays = draw(shapes)
    arrays[0].flat[3] = np.nan
    with np.errstate(invalid="ignore"):
        ours, expected = (run(which, function, arrays) for which in ("numba", "numpy"))
    assert np.isnan(ours[0]).any()
    np.testing.assert_array_equal(np.isnan(ours[0]), np.isnan(expected[0]))
    for got, value in zip(ours[1:], expected[1:], strict=True):
        assert np.isnan(got).any() == np.isnan(value).any()
        assert not (np.isnan(got) & ~np.isnan(value)).any()


@pytest.mark.parametrize("name", [name for name in CASES if "rnn" not in name and name != "gru"])
def test_to_static_gives_the_same_bits(name):
    function, shapes = CASES[name]
    if name == "batch_norm":
        function = nn.BatchNorm2D(6)
        shapes = shapes[:1]
    static, arrays = mg.jit.to_static(function, full_graph=True), draw(shapes)
    for _ in range(2):
        for got, value in zip(*(run("numba", f, arrays) for f in (static, function)), strict=True):
            np.testing.assert_array_equal(got, value, strict=True)


@many
@given(
    sizes=st.tuples(st.integers(1, 7), st.integers(1, 20), st.integers(1, 12), st.integers(1, 12)),
    outputs=st.integers(1, 70),
    kernel=pairs(1, 4),
    stride=pairs(1, 4),
    dilation=pairs(1, 3),
    padding=st.tuples(*[st.integers(0, 4)] * 4),
    trained=st.sampled_from([[0], [1], [0, 1], [2], [0, 1, 2]]),
)
def test_any_convolution(sizes, outputs, kernel, stride, dilation, padding, trained):
    for axis in range(2):
        room = sizes[2 + axis] + sum(padding[2 * axis : 2 * axis + 2])
        assume(dilation[axis] * (kernel[axis] - 1) < room)
    shapes = [sizes, (outputs, sizes[1], *kernel), (outputs,)][: max(2, max(trained) + 1)]
    function = partial(F.conv2d, stride=stride, padding=padding, dilation=dilation)
    assert_agrees(function, shapes, trained=trained)


def test_a_tile_writes_each_number_of_columns_and_no_more():
    """A stride of 2 fills dx in four turns, so a number too many would spoil an earlier turn's."""
    for channels in range(1, 41):
        shapes = [(2, channels, 5, 5), (channels, channels, 3, 3)]
        assert_agrees(partial(F.conv2d, stride=2, padding=1), shapes)


@pytest.mark.parametrize(
    ("x", "w"), [((2, 3, 40, 45), (5, 3, 3, 3)), ((9, 150, 3, 2), (40, 150, 3, 3))]
)
def test_a_convolution_beyond_one_block(x, w):
    assert_agrees(partial(F.conv2d, padding=1), [x, w, w[:1]])


@many
@given(
    sizes=st.tuples(st.integers(1, 4), st.integers(1, 40), st.integers(3, 9), st.integers(3, 9)),
    kernel=pairs(2, 3),
    stride=pairs(1, 4),
    padding=pairs(0, 1),
    ceil_mode=st.booleans(),
    special=st.sampled_from([0, np.nan, -np.inf, np.inf]),
)
def test_any_pooling_has_the_same_winners(sizes, kernel, stride, padding, ceil_mode, special):
    window = {"kernel_size": kernel, "stride": stride, "padding": padding, "ceil_mode": ceil_mode}
    [x] = draw([sizes])
    assert_agrees(partial(F.avg_pool2d, **window), None, arrays=[x])
    tied = np.where(x < 0.3, special, np.round(2 * x)).astype("float32")
    assert_agrees(partial(F.max_pool2d, **window), None, arrays=[tied])


@many
@given(
    sizes=st.tuples(st.integers(1, 2), st.integers(1, 3), *[st.integers(1, 200)] * 2),
    widths=pairs(1, 70),
    causal=st.booleans(),
    spread=st.none() | st.tuples(*[st.booleans()] * 4),
)
def test_any_attention(sizes, widths, causal, spread):
    (batch, heads, queries, keys), mask = sizes, None
    if spread:  # so many are masked that some queries see no key
        mask = (
            draw([[size if wide else 1 for size, wide in zip(sizes, spread, strict=True)]])[0] > 0
        )
    shapes = [(queries, widths[0]), (keys, widths[0]), (keys, widths[1])]
    function = partial(F.scaled_dot_product_attention, attn_mask=mask, is_causal=causal)
    assert_agrees(function, [(batch, length, heads, width) for length, width in shapes])


def test_attention_rescales_when_a_later_block_has_a_far_larger_score():
    q, k, v = draw([(1, 70, 1, 4), (1, 300, 1, 4), (1, 300, 1, 4)])
    bias = np.repeat(np.float32([-200, 0, 200]), 100)
    fused, first = partial(F.scaled_dot_product_attention, attn_mask=bias), slice(200, None)
    expected = F.scaled_dot_product_attention(q, k[:, first], v[:, first])
    np.testing.assert_allclose(run("numba", fused, [q, k, v])[0], expected, atol=1e-5)


def test_a_mask_that_is_trained_gets_its_gradient():
    assert_agrees(F.scaled_dot_product_attention, [(1, 5, 2, 3)] * 3 + [(2, 5, 5)])


def test_the_memory_of_attention_is_linear_in_the_length():
    def peak(length):
        layer, x = nn.MultiHeadAttention(8, 2), mg.ones([1, length, 8])
        buffers.release()
        tracemalloc.start()
        layer(x).sum().backward()
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    mg.set_backend("numba")
    peak(10)
    assert peak(3000) < 10 * peak(300)


@pytest.mark.parametrize("affine", [[], [(3,)], [(3,), (3,)]])
@pytest.mark.parametrize("shape", [(5, 3), (700, 3, 3), (2, 3, 1, 3)])
def test_norms_of_any_rank_with_or_without_weights(shape, affine):
    assert_agrees(batch_norm, [shape, *affine])
    assert_agrees(lambda x, *rest: F.layer_norm(x, 3, *rest), [(4, 3), *affine])


@pytest.mark.parametrize("norm", [batch_norm, lambda x: F.layer_norm(x, x.shape[1])])
def test_norms_are_exact_far_from_zero(norm):
    [x] = draw([(300, 300)])
    truth = run("numpy", norm, [(x + 10_000).astype("float64")])
    ours = run("numba", norm, [x + 10_000])
    for i in (0, -1):
        np.testing.assert_allclose(ours[i], truth[i], atol=1e-5)
    assert not run("numba", norm, [np.full_like(x, 1234.567)])[0].any()


def test_gelu_keeps_its_error_bound_and_its_ends():
    x = np.linspace(-6, 6, 20_001, dtype=np.float32)
    truth = [value * math.erfc(-value / math.sqrt(2)) / 2 for value in x.tolist()]
    np.testing.assert_allclose(backend.gelu(x, False), truth, rtol=5e-7, atol=1e-7)
    ends = np.float32([-1e30, -20, 20, 1e30, np.inf])
    assert backend.gelu(ends, False).tolist() == np.maximum(ends, 0).tolist()


@pytest.mark.parametrize("kind", [nn.GRU, nn.SimpleRNN])
@pytest.mark.parametrize("missing", [{}, {"bias_hh_attr": False}, {"bias_ih_attr": False}])
def test_recurrent_layers_beyond_one_chunk(kind, missing):
    assert_agrees(recurrent(kind, **missing), [(11, 70, 3), (1, 11, 70)])


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_single_passes_give_the_bits_and_the_layout_of_numpy(order):
    a, b = (x.transpose(order) for x in draw([(30, 40, 50)] * 2))
    a[0, 0, :4], b[0, 0, :4] = [np.nan, np.inf, 0, -np.inf], [1, np.nan, np.inf, 1]
    for function in (exact.add, exact.where_nonzero, lambda a, b: exact.relu(a)):
        results = []
        for which in ("numba", "numpy"):
            mg.set_backend(which)
            results.append(function(a, b))
        np.testing.assert_array_equal(*results, strict=True)
        assert results[0].strides == results[1].strides


def test_large_gradients_add_up_and_clear_in_place():
    w = mg.to_tensor(draw([(300, 200)])[0], stop_gradient=False)
    for _ in range(3):
        (w * 2).sum().backward()
    held = w.grad
    assert (held == 6).all()
    held.fill_(np.nan)
    mg.optimizer.SGD(1.0, [w]).clear_grad()
    assert w.grad is held and not held.any()


def test_large_gradients_on_another_device(accelerator):
    w = mg.to_tensor(np.ones(exact.LARGE, "float32"), place=accelerator, stop_gradient=False)
    for _ in range(2):
        F.relu(w + w).sum().backward()
    assert (w.grad == 4).all()
    w.clear_grad()
    assert w.grad is None or not w.grad.any()


def test_values_that_broadcast_over_the_batch_go_the_composed_way():
    def attend(query, value):
        mg.seed(0)
        return nn.MultiHeadAttention(4, 2)(query, query, value)

    assert_agrees(attend, [(3, 5, 4), (1, 5, 4)])

"""The compiled matrix product, cross-entropy and scatter-add, and the scalars they rest on."""

import numba
import numpy as np
import pytest
import threadpoolctl
from hypothesis import given, settings
from hypothesis import strategies as st

from minigrad_kernels import backends, blas, dense, formulas
from minigrad_kernels.cpu import backend as cpu
from minigrad_kernels.cpu import compiler, matmul, scalars, threads

DTYPES = [np.float32, np.float64]
LAYOUTS = [
    np.ascontiguousarray,
    np.asfortranarray,
    lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    lambda a: np.broadcast_to(a, a.shape),
]


@pytest.fixture(autouse=True, scope="module")
def three_eager_threads():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(threads, "share", lambda work, least: 3)
        yield


def whole_numbers(shape, dtype):
    """Sums of these are exact in any order, so results can be compared with ==."""
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(dtype)


@settings(max_examples=80, deadline=None, derandomize=True, database=None)
@given(
    sizes=st.tuples(*[st.integers(1, 70) | st.integers(250, 300)] * 3),
    layouts=st.tuples(*[st.sampled_from(LAYOUTS)] * 2),
    dtype=st.sampled_from(DTYPES),
)
def test_matmul_of_any_size_and_layout(sizes, layouts, dtype):
    a, b = layouts[0](whole_numbers(sizes[:2], dtype)), layouts[1](whole_numbers(sizes[1:], dtype))
    np.testing.assert_array_equal(cpu.matmul(a, b), a @ b, strict=True)


@pytest.mark.parametrize("stack", [(1,), (2,), (2, 4)])
def test_a_stack_of_products(stack):
    a, b = whole_numbers((*stack, 23, 9), "f4"), whole_numbers((*stack, 70, 9), "f4").mT
    np.testing.assert_array_equal(cpu.matmul(a, b), a @ b, strict=True)
    swapped = np.ascontiguousarray(a.swapaxes(0, -2)).swapaxes(0, -2)
    np.testing.assert_array_equal(cpu.matmul(swapped, b), a @ b, strict=True)


@pytest.mark.parametrize("sizes", [(5, 700, 7), (300, 200, 270), (7, 9, 600)])
def test_a_bias_is_added_once_however_the_work_is_cut(sizes):
    a, b, bias = (whole_numbers(shape, "f4") for shape in (sizes[:2], sizes[1:], sizes[2:]))
    np.testing.assert_array_equal(cpu.matmul(a, b, bias), a @ b + bias, strict=True)


def test_matmul_keeps_nan_and_infinity_in_their_own_row_and_column():
    a, b = np.ones((20, 9), np.float32), np.ones((9, 21), np.float32)
    a[3, 4], b[5, 20] = np.nan, np.inf
    np.testing.assert_array_equal(cpu.matmul(a, b), np.sum(a[:, :, None] * b, axis=1))


@pytest.mark.parametrize(
    ("a", "b", "compiled"),
    [
        (((9, 90, 130), "f4"), ((130, 800), "f4"), True),
        (((900, 130), "f4"), ((130, 90), "f8"), False),
        (((900, 130), "i4"), ((130, 90), "i4"), False),
        (((2, 450, 130), "f4"), ((2, 130, 90), "f4"), True),
        (((2, 450, 130), "f4"), ((1, 130, 90), "f4"), False),
        (((130,), "f4"), ((130, 80_000), "f4"), False),
        (((90, 130), "f4"), ((130, 90), "f4"), False),
    ],
)
def test_the_front_door_sends_only_large_float_products(a, b, compiled, monkeypatch):
    backends.set_backend("auto")
    calls = []
    monkeypatch.setattr(cpu, "matmul", lambda a, b: calls.append(1) or matmul.matmul(a, b))
    a, b = whole_numbers(*a), whole_numbers(*b)
    np.testing.assert_array_equal(dense.matmul(a, b), a @ b, strict=True)
    assert bool(calls) == compiled


def test_a_middling_product_holds_blas_to_one_thread_and_then_lets_go(monkeypatch):
    def counts():
        return [library.get_num_threads() for library in blas._libraries()]

    if not counts():
        pytest.skip("this BLAS has no threads to control")
    seen, real = [], np.matmul
    monkeypatch.setattr(np, "matmul", lambda a, b: seen.append(counts()) or real(a, b))
    a = whole_numbers((100, 100), np.float32)
    with threadpoolctl.threadpool_limits(2, "blas"):
        before = counts()
        np.testing.assert_array_equal(dense.matmul(a, a), a @ a)
        with pytest.raises(ValueError, match="mismatch"):
            dense.matmul(a, a[1:])
        assert counts() == before
    assert seen == [[1] * len(before)] * 2


def test_a_large_product_of_the_wrong_shapes_is_refused():
    with pytest.raises(ValueError, match="mismatch"):
        dense.matmul(np.ones((600, 200), np.float32), np.ones((100, 300), np.float32))


@pytest.mark.parametrize("dtype", DTYPES)
def test_add_rows_sums_repeated_ids(dtype):
    values, ids = whole_numbers((50, 19), dtype), np.arange(50, dtype=np.int32) % 7
    expected = dense.add_rows(values, ids, 9)
    np.testing.assert_array_equal(cpu.add_rows(values, ids, 9), expected, strict=True)
    with pytest.raises(IndexError):
        cpu.add_rows(values, ids, 6)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("classes", [1, 5, 65, 1000])
def test_cross_entropy_agrees_with_numpy(classes, dtype):
    logits = np.random.default_rng(0).normal(0, 5, (10, classes)).astype(dtype)
    labels = np.arange(10) % classes
    logits[1] *= 1e4
    logits[2, -1], logits[3, -1], logits[4, -1] = np.nan, np.inf, -np.inf
    with np.errstate(invalid="ignore"):
        pairs = zip(
            cpu.cross_entropy(logits, labels), dense.cross_entropy(logits, labels), strict=True
        )
    for got, expected in pairs:
        bound = 10 * np.finfo(dtype).eps
        np.testing.assert_allclose(got, expected, rtol=bound, atol=bound, strict=True)


def compiled(function, x):
    @numba.njit(**compiler.OPTIONS)
    def loop(y, x):
        for i in range(len(x)):
            y[i] = function(x[i])

    y = np.empty_like(x)
    loop(y, x)
    return y


def floats(low, high):
    """Every 251st float32 from low to high, and both ends."""
    first, last = np.array([low, high], np.float32).view(np.uint32)
    return np.append(np.arange(first, last, 251, np.uint32), last).view(np.float32)


def test_float32_tanh_keeps_its_error_bound_and_its_range():
    x = np.concatenate([floats(1e-30, np.inf), floats(-1e-3, -20), np.float32([0, np.nan])])
    y = compiled(formulas.tanh, x)
    np.testing.assert_allclose(y, np.tanh(x.astype(np.float64)), rtol=5e-7)
    assert np.nanmax(np.abs(y)) == 1
    assert (y[x >= 10] == 1).all()


def test_float64_tanh_is_not_approximated():
    x = np.linspace(-20, 20, 1001)
    np.testing.assert_allclose(compiled(formulas.tanh, x), np.tanh(x), rtol=1e-15)


def test_float32_exp_keeps_its_error_bound():
    x = np.concatenate([floats(-1e-10, -87), np.float32([0, np.nan, -1e4, -1e30, -np.inf])])
    np.testing.assert_allclose(compiled(scalars.exp, x), np.exp(x.astype(np.float64)), rtol=5e-7)

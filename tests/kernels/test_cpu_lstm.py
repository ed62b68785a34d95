"""The compiled LSTM is held to the numpy one."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minigrad_kernels.cpu import matmul, sequences, threads
from minigrad_kernels.layout import Layout
from tests.support.lstm_cases import assert_close, make_case, run_case

BIASES = [("bias_ih", "bias_hh"), ("bias_ih",), ("bias_hh",), ()]
STRIDES = {
    "batch first": lambda a: np.ascontiguousarray(a.swapaxes(0, 1)).swapaxes(0, 1),
    "fortran": np.asfortranarray,
    "every other": lambda a: np.repeat(a, 2, axis=2)[:, :, ::2],
    "backwards": lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
    "broadcast": lambda a: np.broadcast_to(a[:1, :1, :1], a.shape),
    "read-only": lambda a: np.broadcast_to(a, a.shape),
}


@pytest.fixture(autouse=True, scope="module")
def three_eager_threads():
    """Share out even the smallest batch, whatever the machine."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(threads, "count", lambda: 3)
        patch.setattr(sequences, "WORTH_A_THREAD", 1)
        yield


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    layout=st.builds(
        Layout,
        *(st.integers(1, most) for most in (40, 40, 2, 2)),
        st.sampled_from(BIASES),
    ),
    steps=st.integers(0, 24),
    batch=st.integers(0, 24),
    ragged=st.booleans(),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_any_sizes_and_options_agree_with_numpy(layout, steps, batch, ragged, dtype):
    case = make_case(layout, steps, batch, dtype, ragged)
    assert_close(run_case(case, "numba"), run_case(case, "numpy"))


@pytest.mark.parametrize(("steps", "batch", "hidden"), [(300, 1, 5), (3, 700, 5), (9, 13, 130)])
def test_sizes_beyond_one_block(steps, batch, hidden):
    case = make_case(Layout(3, hidden, directions=2), steps, batch, np.float32, ragged=batch > 1)
    assert_close(run_case(case, "numba"), run_case(case, "numpy"))


@pytest.mark.parametrize("lengths", [[0] * 9, [4] + [0] * 8])
def test_a_thread_may_have_nothing_to_do(lengths):
    case = make_case(Layout(3, 5), 4, 9, np.float32) | {"lengths": np.array(lengths)}
    assert_close(run_case(case, "numba"), run_case(case, "numpy"))


@pytest.mark.parametrize("kind", STRIDES)
def test_any_strides_work_without_another_compilation(kind):
    case = make_case(Layout(5, 6, 2, 2), 4, 7, np.float32)
    run_case(case, "numba")
    compiled = matmul.pack.signatures  # a threaded kernel refuses other types by itself
    for name in ("x", "dy", "h0", "c0", "dh", "dc"):
        case[name] = STRIDES[kind](case[name])
    assert_close(run_case(case, "numba"), run_case(case, "numpy"))
    assert matmul.pack.signatures == compiled


def test_batch_first_in_gives_batch_first_out():
    case = make_case(Layout(5, 6, 2), 4, 7, np.float32)
    case["x"] = STRIDES["batch first"](case["x"])
    results = run_case(case, "numba")
    assert results["y"].swapaxes(0, 1).flags.c_contiguous
    assert results["dx"].swapaxes(0, 1).flags.c_contiguous


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["x", "c0", "dy", "flat"])
def test_nan_reaches_the_same_places_as_in_numpy(name, dtype):
    case = make_case(Layout(5, 20), 6, 7, dtype)
    case[name].flat[case[name].size // 2] = np.nan
    got, expected = run_case(case, "numba"), run_case(case, "numpy")
    assert np.isnan(got["dflat"]).any()
    for key in expected:
        np.testing.assert_array_equal(np.isnan(got[key]), np.isnan(expected[key]), key)


def test_results_repeat_exactly_and_backward_can_run_twice():
    case = make_case(Layout(9, 20, 2, 2), 30, 17, np.float32, ragged=True)
    first, second = run_case(case, "numba"), run_case(case, "numba", backwards=2)
    for key in first:
        np.testing.assert_array_equal(first[key], second[key], key)


@pytest.mark.parametrize("steps", [0, 1, 2, 9, 30])
def test_inference_gives_the_outputs_of_training(steps):
    case = make_case(Layout(5, 6, 2, 2), steps, 10, np.float32, ragged=True)
    training = run_case(case, "numba")
    for key, value in run_case(case, "numba", backwards=0).items():
        np.testing.assert_array_equal(value, training[key], key)


def test_inference_allocates_little_beyond_its_output():
    case = make_case(Layout(8, 16), 500, 12, np.float32)
    size = run_case(case, "numba", backwards=0)["y"].nbytes
    tracemalloc.start()
    run_case(case, "numba", backwards=0)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.5 * size  # a reserve would be over six times y

"""Forward values against numpy, and the errors for bad arguments."""

import math

import numpy as np
import pytest

import minigrad as mg

A = np.array([[[3.0, -1.0, 2.0], [0.5, 2.0, 2.0]], [[-4.0, 1.5, 0.0], [7.0, -2.0, 1.0]]])
IDS = np.array([[[2], [0]]])

VALUES = [
    ("x // 2 + x % 2 + 7 // (x + 9) + 7 % (x + 9)", A // 2 + A % 2 + 7 // (A + 9) + 7 % (A + 9)),
    ("(x >= 2) & ~(x > 2) | (x < 0) ^ (x <= -2)", (A >= 2) & ~(A > 2) | (A < 0) ^ (A <= -2)),
    ("(x != 2).all(axis=-1)", (A != 2).all(-1)),
    ("(x == 2).any(axis=0, keepdim=True)", (A == 2).any(0, keepdims=True)),
    ("x.sign() * x.minimum(1)", np.sign(A) * np.minimum(A, 1)),
    ("x.clip(max=1)", A.clip(max=1)),
    ("x.masked_fill(x > 1, 9)", np.where(A > 1, 9, A)),
    ("x.std(axis=1, unbiased=False)", A.std(1)),
    ("x.norm(1, axis=-1)", abs(A).sum(-1)),
    ("x.norm('fro', axis=[1, 2])", np.linalg.norm(A, axis=(1, 2))),
    ("x.norm(math.inf)", 7.0),
    ("x.sum(axis=[], dtype='int32')", A.astype("int32").sum(dtype="int32")),
    ("x.cumsum()", A.cumsum()),
    ("x.cumsum(-2)", A.cumsum(-2)),
    ("x.argmax(-1)", A.argmax(-1)),
    ("x.argmin(keepdim=True)", A.argmin(keepdims=True)),
    ("x.argsort(descending=True)", np.argsort(-A, kind="stable")),
    ("x.topk(2, largest=False)[0]", np.sort(A)[..., :2]),
    ("x.tile([2, 1, 1, 2])", np.tile(A, [2, 1, 1, 2])),
    ("x[:, :1].expand([3, -1, 4, -1])", np.broadcast_to(A[:, :1], [3, 2, 4, 3])),
    ("x.flip([0, -1])", A[::-1, :, ::-1]),
    ("x.unsqueeze([0, -1]).squeeze(0)", A[..., None]),
    ("x.T", A.T),
    ("x.split(3, -1)[2]", A[..., 2:]),
    ("x.gather([[1], [1]], 2)", A[..., [1, 1]]),
    ("x.take_along_axis(IDS, 2)", np.take_along_axis(A, IDS, 2)),
    ("x[x > 1]", A[A > 1]),
    ("x[None, ..., [True, False, True]]", A[None, ..., [True, False, True]]),
    ("x[mg.to_tensor(1), :, mg.to_tensor([0, -1])]", A[1, :, [0, -1]]),
    ("x[[]]", A[[]]),
    ("x.tril() - x.triu(1)", np.tril(A) - np.triu(A, 1)),
    ("x.bmm(x.transpose([0, 2, 1]))", A @ A.swapaxes(1, 2)),
    ("x[0].dot(x[1])", (A[0] * A[1]).sum(-1)),
    ("A[0, 0] @ x.T[None].transpose([0, 2, 1, 3])", A[0, 0] @ A.T[None].swapaxes(1, 2)),
    ("mg.identity_loss(x, 0) - mg.identity_loss(x, 1)", A.mean() - A.sum()),
    ("x.allclose(x + 1e-9) & ~x.allclose(x + 1e-3)", True),
    ("mg.where(x > 0, 1, 2)", np.where(A > 0, 1, 2)),
    ("mg.arange(5, 0, -2)", np.array([5, 3, 1])),
    ("mg.linspace(0, 1, 3) + mg.eye(2, 3)", np.float32([[1, 0.5, 1], [0, 1.5, 1]])),
    ("mg.full([2], 3, 'uint8')", np.uint8([3, 3])),
    ("mg.full([2], 3)", np.float32([3, 3])),
    ("mg.full_like(x, 2)", np.full_like(A, 2)),
]


@pytest.mark.parametrize(("expression", "expected"), VALUES, ids=[row[0] for row in VALUES])
def test_value(expression, expected, device):
    y = eval(expression, {"mg": mg, "math": math, "x": mg.to_tensor(A), "A": A, "IDS": IDS})
    assert y.place == device
    np.testing.assert_allclose(y.numpy(), expected, rtol=1e-14, strict=True)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("x.reshape([5, -1])", r"\[2, 2, 3\].*12 elements"),
        ("x.transpose([1, 0])", "all 3 axes"),
        ("x.sum(3)", "out of range"),
        ("x.sum([0, -3])", "twice"),
        ("x.split(2, -1)", "equal pieces"),
        ("x.expand([2, 3, 3])", r"\[2, 2, 3\] to \[2, 3, 3\]"),
        ("mg.concat([x, x.T])", r"\[2, 2, 3\] and \[3, 2, 2\]"),
        ("mg.stack([x, x[0]])", r"\[2, 2, 3\] and \[2, 3\]"),
        ("mg.concat(x, x)", "a list"),
        ("mg.add_n([x, x[0]])", "one shape"),
        ("mg.where(x, x, x)", "must be bool"),
        ("x[:0].max()", "needs elements"),
        ("x.topk(4)", "from 0 to 3"),
        ("x.norm(3, [0, 1])", "matrix norm"),
        ("x.clip(1, 0)", "min must not"),
        ("x[[2]]", "out of bounds"),
        ("x[0, 0, [True]]", "boolean index"),
        ("x[x]", "integers or booleans"),
        ("x.gather(x.astype('int64'))", "take_along_axis"),
        ("x.__setitem__(0, [1, 2])", r"\[2\] into .* \[2, 3\]"),
        ("mg.identity_loss(x, 3)", "reduction"),
        ("mg.zeros([-1])", "negative"),
        ("mg.rand([1], 'int64')", "randint"),
        ("mg.multinomial(x[0])", "softmax"),
        ("mg.multinomial([1.0, 0.0], 2)", "2 or more"),
        ("mg.seed(-1)", "from 0 up"),
        ("mg.set_rng_state({})", "get_rng_state"),
    ],
)
def test_bad_arguments(expression, message, device):
    with pytest.raises((TypeError, ValueError, IndexError), match=message):
        eval(expression, {"mg": mg, "x": mg.to_tensor(A)})


@pytest.mark.parametrize(("dtype", "roundings"), [("float32", 4), ("float64", 32)])
def test_erf_is_exact_to_a_few_roundings(dtype, roundings):
    points = np.concatenate([np.linspace(-7, 7, 4001), [1e-20, np.inf, np.nan]]).astype(dtype)
    expected = [math.erf(point) for point in points]
    np.testing.assert_allclose(mg.erf(points), expected, rtol=roundings * np.finfo(dtype).eps)


DRAWS = [
    (lambda: mg.rand([4000]), 0.5, 12**-0.5),
    (lambda: mg.randn([4000]), 0, 1),
    (lambda: mg.uniform([4000], min=1, max=2), 1.5, 12**-0.5),
    (lambda: mg.normal(3, 0.5, [4000]), 3, 0.5),
    (lambda: mg.normal(mg.ones([4000]), 0.5), 1, 0.5),
    (lambda: mg.randint(2, shape=[4000]), 0.5, 0.5),
    (lambda: mg.randperm(4000) / 4000, 0.5, 12**-0.5),
    (lambda: mg.multinomial([[1.0, 0.0, 3.0]], 4000, True), 1.5, 0.75**0.5),
]


@pytest.mark.parametrize(("draw", "mean", "std"), DRAWS)
def test_draws_have_their_distribution_and_repeat_on_any_device(draw, mean, std, accelerator):
    state = mg.get_rng_state()
    first = draw().numpy()
    assert (first.mean(), first.std()) == pytest.approx((mean, std), abs=0.05)
    assert (draw().numpy() != first).any()
    mg.set_rng_state(state)
    mg.set_device(accelerator)
    np.testing.assert_array_equal(draw().numpy(), first)

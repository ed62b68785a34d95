"""Ops that are made of other ops, beyond what is recorded from Paddle."""

import math
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import minigrad as mg

A = np.array([[3.0, -1.0, 2.0], [0.5, 4.0, 2.5]])
IDS = [[0, 0], [2, 1]]
TRACEABLE = [
    "x.sinh() + x.cosh() + x.tan() + x.floor() + x.ceil() + x.round(1) + x.reciprocal()",
    "x.abs().log2() + x.abs().log10() + x.abs().log1p() + x.mod(2).neg()",
    "x.prod(1)",
    "x.sort(descending=True).roll(1, 1).repeat_interleave(2, 0)",
    "x.mm(x.t()).inverse().diag().diag(1, 2)",
    "x.norm('nuc') + x.norm(2, [0, 1]) + x.norm(-1) + x.norm(0) + x.dist(1)",
    "mg.einsum('ij,kj,kk->ii', x, x, x[:, 1:])",
    "mg.meshgrid(*x.unbind())[1].chunk(3)[0].expand_as(x).slice([1], [1], [9])",
    "x.put_along_axis(IDS, x[:, 1:], 1) + x.put_along_axis(IDS, x[:, 1:], 1, 'mean')",
    "x.softmax(axis=0) * x.logical_and(x.less_than(3)) * x.equal_all(x) * x.numel()",
    "np.std(x, axis=0) * np.max(x)",
]
BREAKS = [
    "x[mg.where(x > 1)]",
    "x.sum() * (x > 1).nonzero()",
    "x.masked_select(x > 1)",
    "x.repeat_interleave((x[0] > 1).astype('int64'), 1)",
    "x.put_along_axis((x > 1).astype('int64'), x * 2, 1, 'amax')",
    "(x * 2).reshape_([3, 2])",
]


def function_of(expression):
    return eval(f"lambda x: {expression}", {"mg": mg, "np": np, "math": math, "IDS": IDS})


def with_gradient(function, values):
    x = mg.to_tensor(values, "float32", stop_gradient=False)
    y = function(x)
    (y * y).sum().backward()
    assert (y.dtype, y.place, x.grad.dtype) == (mg.float32, x.place, mg.float32)
    return np.concatenate([y.numpy().ravel(), x.grad.numpy().ravel()])


@pytest.mark.parametrize("expression", TRACEABLE + BREAKS)
def test_a_static_function_follows_new_values_in_float32(expression, device):
    eager = function_of(expression)
    static = mg.jit.to_static(eager)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for values in (A, A[::-1] - 1.75, A + 0.25):
            expected = with_gradient(eager, values)
            np.testing.assert_allclose(with_gradient(static, values), expected, rtol=1e-5)
    assert bool(caught) == (expression in BREAKS), [str(each.message) for each in caught]


@settings(max_examples=150)
@given(st.data())
def test_einsum_agrees_with_numpy(data):
    sizes = {c: data.draw(st.sampled_from([2, 3, 1, 0])) for c in "abcD"}
    terms = data.draw(st.lists(st.text("abcD", max_size=3), min_size=1, max_size=4))
    rng, arrays = np.random.default_rng(0), []
    for term in terms:
        own = {c: data.draw(st.sampled_from([size, size, 1])) for c, size in sizes.items()}
        batch = data.draw(st.sampled_from([[], [2], [3, 1]]))
        arrays.append(rng.standard_normal([*batch, *map(own.get, term)]))
    letters = data.draw(st.permutations(sorted(set("".join(terms)))))
    output = "".join(letters[: data.draw(st.integers(0, 4))])
    equation = ",".join(f"...{term}" for term in terms)
    equation += data.draw(st.sampled_from(["", f"->{output}..."]))
    y = mg.einsum(equation, *map(mg.to_tensor, arrays))
    np.testing.assert_allclose(y.numpy(), np.einsum(equation, *arrays), atol=1e-12, strict=True)


def test_rounding_leaves_a_huge_number_as_it_is(device):
    x = mg.to_tensor([3e38, -math.inf, 1.25])
    assert x.round(2).equal_all(x)


def test_a_mask_selects_from_one_number(device):
    assert mg.masked_select(mg.to_tensor(2.0), True).tolist() == [2]


def test_the_gradient_of_prod_at_zeros(device):
    x = mg.to_tensor([[0.0, 2.0, 3.0], [0.0, 0.0, 3.0]], stop_gradient=False)
    (slope,) = mg.grad(x.prod(1).sum(), x, create_graph=True)
    assert slope.tolist() == [[6, 0, 0], [0, 0, 0]]
    assert mg.grad(slope.sum(), x)[0].tolist() == [[5, 3, 2], [3, 3, 0]]


@pytest.mark.parametrize("p", [2, "nuc", -2, 1])
def test_a_matrix_norm_survives_ties_and_nan(p, device):
    for values in (np.eye(2), np.zeros((2, 2))):
        x = mg.to_tensor(values, stop_gradient=False)
        x.norm(p, [0, 1]).backward()
        assert x.grad.isfinite().all()
    stack = mg.to_tensor([[[math.nan]], [[-3.0]]])
    np.testing.assert_array_equal(mg.linalg.matrix_norm(stack, p).numpy(), [math.nan, 3])


@pytest.mark.parametrize(
    "expression",
    ["x[:1].prod(0)", "mg.einsum('ij', x)", "x.roll(0)", "x.repeat_interleave(1)", "mg.assign(x)"],
)
def test_a_result_is_no_view_by_chance(expression):
    x = mg.to_tensor(A)
    assert not mg.shares_memory(function_of(expression)(x), x)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("mg.ones([2, 2]).inverse()", "singular"),
        ("x.inverse()", r"square.*\[2, 3\]"),
        ("x[None].t()", "transpose"),
        ("x.mv(x.T)", r"\[M, K\] and \[K\]"),
        ("x[None].diag()", "vector or a matrix"),
        ("x.chunk(2, 1)", "equal pieces"),
        ("x.unstack(0, 3)", "num must be 2"),
        ("x.roll(1, [0, 1])", "one shift for each axis"),
        ("x.slice([0, 1], [0], [1])", "a start and an end"),
        ("x.repeat_interleave([1, 2], 1)", "3 of them"),
        ("x.repeat_interleave(-1)", "from 0 up"),
        ("x.repeat_interleave(1.5)", "integer"),
        ("x.index_select([[0, 1]])", "vector of positions"),
        ("x.masked_select(mg.ones([3], 'int64'))", "must be bool"),
        ("x.put_along_axis([[3]], 1, 1)", "out of bounds"),
        ("x.put_along_axis([[0]], 1, 1, 'sum')", "'add'"),
        ("x.astype('int64').put_along_axis([[0]], 0.5, 1)", "does not fit"),
        ("mg.meshgrid(x)", "takes vectors"),
        ("mg.meshgrid()", "takes vectors"),
        ("mg.where(x > 0, x)", "both x and y"),
        ("x.sum().nonzero()", "flatten"),
        ("x.norm(3, [0, 1])", "vector_norm"),
        ("x[0].norm('nuc')", "two axes"),
        ("mg.einsum('ij,jk', x)", "2 operands"),
        ("mg.einsum('i', x)", "one letter for each axis"),
        ("mg.einsum('ij,jk', x, x)", "sizes of 'j' differ"),
        ("mg.einsum('ii', x[:1])", "sizes of 'i' differ"),
        ("mg.einsum('ij->k', x)", "no operand has"),
        ("mg.einsum('...j->j', x)", "needs '...'"),
        ("mg.einsum('i1', x)", "must be letters"),
        ("mg.einsum(x, 'ij')", "an equation and then"),
        ("mg.bernoulli(x)", "from 0 to 1"),
        ("mg.full([40], 2, 'int32').prod()", "does not fit in int32"),
        ("x.fill_([1, 2, 3])", "one number"),
        ("x.softmax(0, axis=1)", "only one"),
        ("x.cuda(1)", "CUDA_VISIBLE_DEVICES"),
        ("np.sum(x, where=A > 0)", r"where=.*x\.numpy\(\)"),
        ("mg.set_printoptions(-1)", "precision"),
        ("mg.shares_memory(x, A)", "two Tensors, not ndarray"),
        ("mg.reshape_(A, [-1])", "a Tensor, not ndarray"),
        ("mg.normal(0.0, np.float32(-1))", "std must not be negative"),
        ("mg.multinomial(x.abs(), -1)", "num_samples must be at least 0"),
        ("mg.nn.Dropout('0.5')", "p must be a number from 0 to 1, not str"),
        ("mg.to_tensor([[1, None]])", "not NoneType"),
        ("mg.to_tensor([1, 2**70])", "more than 64 bits"),
        ("mg.to_tensor(A.astype(object))", "dtype object; convert it"),
        ("mg.autograd.hessian(mg.sum, x)", "one Tensor, such as f.x., not function"),
        ("mg.to_tensor(1.0, stop_gradient=False).register_hook(x)", "a function of the gradient"),
    ],
)
def test_bad_arguments(expression, message, device):
    with pytest.raises((TypeError, ValueError, IndexError), match=message):
        eval(expression, {"mg": mg, "np": np, "A": A, "x": mg.to_tensor(A)})


def test_bernoulli_has_its_mean_and_draws_afresh_in_a_static_function(device):
    draw = mg.jit.to_static(lambda x: mg.bernoulli(x))
    first, second = (draw(mg.full([4000], 0.25)) for _ in range(2))
    assert first.mean().item() == pytest.approx(0.25, abs=0.03)
    assert not first.equal_all(second)
    assert mg.bernoulli(first, p=1).all()

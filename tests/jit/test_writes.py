"""A static function treats views and recorded writes as the eager one does, or says so."""

import pytest

import minigrad as mg
from minigrad.jit import to_static


def leaf(data):
    return mg.to_tensor(data, stop_gradient=False)


def test_adding_to_a_view_of_an_inner_result_is_traced():
    def function(x, bias):
        whole = x * x
        first, second = whole.split(2)
        first += bias
        return (whole * whole).sum() + (first * second).sum()

    static = to_static(function, full_graph=True)
    for values in ([1.0, 2.0], [3.0, -1.0], [0.5, 4.0]):
        inputs = leaf(values), leaf(values[1])
        got, expected = (run(*inputs) for run in (static, function))
        assert got.item() == expected.item()
        for a, b in zip(mg.grad(got, inputs), mg.grad(expected, inputs), strict=True):
            assert a.tolist() == b.tolist()


def test_adding_to_an_argument_is_traced_only_while_nobody_else_would_see_it():
    @to_static
    def shift(x, w):
        x += w
        return x

    w = leaf(1.0)
    for _ in range(2):
        alone = mg.zeros([2])
        assert (shift(alone, w).tolist(), alone.tolist()) == ([1, 1], [0, 0])
    base = mg.zeros([2, 2])
    with pytest.warns(UserWarning, match="in place"):
        shift(base[0], w)
    shift(base[0], w)
    assert base.tolist() == [[2, 2], [0, 0]] and mg.grad(base, w)[0].item() == 4


@pytest.mark.parametrize("stop_gradient", [False, True])
@pytest.mark.parametrize("function", [lambda x: (x, x), lambda x: (h := x * 2, h.reshape([2, 1]))])
def test_a_write_that_another_output_would_miss_is_refused(function, stop_gradient):
    static = to_static(function, full_graph=True)
    for _ in range(2):
        first, second = static(mg.to_tensor([1.0, 2.0], stop_gradient=stop_gradient) * 1)
        with pytest.raises(RuntimeError, match="Write to a clone"):
            second[0] = leaf(5.0)
        assert first.tolist() == second.flatten().tolist()

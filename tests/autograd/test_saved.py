"""A node keeps only the arrays that its rules read."""

import weakref

import pytest

import minigrad as mg
import minigrad.nn.functional as F


def big():
    return mg.to_tensor(mg.rand([20, 20]), stop_gradient=False)


@pytest.mark.parametrize(
    ("function", "keeps_input", "keeps_output"),
    [
        (lambda h: h + h, False, False),
        (lambda h: h * 2, False, False),
        (lambda h: h * big(), True, False),
        (lambda h: h @ mg.ones([20, 20]), False, False),
        (lambda h: 1 / h, True, True),
        (lambda h: mg.concat([h, h]), False, False),
        (lambda h: h[[0, 1, 2, 3]], False, False),
        (mg.tanh, False, True),
        (F.relu, False, True),
        (F.softmax, False, True),
        (F.dropout, False, False),
        (mg.autograd.define_op(lambda x: -x, lambda g, y, x: -g), True, True),
    ],
)
def test_what_a_graph_holds_alive(function, keeps_input, keeps_output, device):
    x = big()
    h = x + 1
    y = function(h)
    arrays, loss = [weakref.ref(t.buffer()) for t in (h, y)], y.sum()
    del h, y
    assert [array() is not None for array in arrays] == [keeps_input, keeps_output]
    loss.backward()
    assert x.grad.shape == [20, 20]


def test_overwriting_is_an_error_whatever_the_size():
    h = big() * 2
    loss = (h + 1).sum()
    h.set_value(mg.zeros([20, 20]))
    with pytest.raises(RuntimeError, match="overwritten"):
        loss.backward()


def test_a_picture_still_shows_the_shapes_and_the_constants():
    constant = mg.ones([20, 20])
    loss = (big() + constant + constant + mg.ones([20, 20])).sum()
    for draw in (mg.viz.draw, mg.viz.draw_backward):
        assert "7 boxes and 7 arrows" in repr(draw(loss, {"c": constant}))

"""Memory is used again, within a bound, and never while anyone holds it."""

import numpy as np
import pytest

import minigrad as mg
from minigrad_kernels.arrays import address_of
from minigrad_kernels.cpu import buffers

FLOAT = np.dtype("float32")


def test_a_block_is_used_again_once_its_array_is_gone():
    address = address_of(buffers.empty((100, 1000), FLOAT))
    held = np.empty(400_000, np.uint8)  # malloc would have given it the same place
    assert address_of(buffers.empty((999, 100), FLOAT)) == address != address_of(held)
    assert address % buffers.CACHE_LINE == 0


@pytest.mark.parametrize(
    "hold", [lambda a: a, lambda a: a[5:].T[::2], lambda a: a.view("int32")[0], memoryview]
)
def test_any_view_keeps_the_block(hold):
    array = buffers.empty((100, 1000), FLOAT)
    array[...] = 0
    held = hold(array)
    del array
    for other in [buffers.empty((100, 1000), FLOAT) for _ in range(5)]:
        other[...] = 1
    assert not np.asarray(held).any()


def test_what_is_kept_has_a_bound(monkeypatch):
    buffers.release()
    monkeypatch.setattr(buffers, "LIMIT", buffers.kept + 2**20)
    for count in range(1, 60):
        arrays = [buffers.empty((3000 * count,), FLOAT) for _ in range(4)]
        assert len({address_of(array) for array in arrays}) == 4
        idle = sum(size * len(blocks) for size, blocks in buffers._idle.items())
        lent = sum(size for _, size, _ in buffers._lent.values())
        assert idle + lent == buffers.kept <= buffers.LIMIT


def test_results_that_a_user_keeps_outlast_later_steps():
    mg.set_backend("numba")
    layer, kept = mg.nn.Sequential(mg.nn.Linear(50, 90), mg.nn.ReLU(), mg.nn.LayerNorm(90)), []
    for _ in range(4):
        x = mg.randn([300, 50])
        x.stop_gradient = False
        y = layer(x)
        for tensor in (y[7:].detach(), *mg.grad((y * y).sum(), [x, layer[0].weight])):
            kept.append((np.asarray(tensor), tensor.numpy()))
    for view, copy in kept:
        np.testing.assert_array_equal(view, copy)


def test_a_write_to_the_next_borrower_does_not_count_against_an_older_graph():
    mg.set_backend("numba")
    layer, x = mg.nn.Linear(50, 90), mg.ones([300, 50])
    loss = layer(x).sum()
    with mg.no_grad():
        layer(x).fill_(1.0)
    loss.backward()
    assert (layer.bias.grad == 300).all()

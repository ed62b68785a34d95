"""An InputSpec describes a tensor, and to_static holds each call to it."""

import pickle

import numpy as np
import pytest

import minigrad as mg
from minigrad.static import InputSpec


def test_a_spec_can_be_made_from_values_and_batched():
    spec = InputSpec.from_numpy(np.zeros([3], "int64"), "ids")
    assert spec.batch(None) == InputSpec([-1, 3], "int64", "ids") != InputSpec([-1, 3], "int64")
    assert spec.unbatch() in {InputSpec.from_tensor(mg.arange(3), "ids")}
    with pytest.raises(ValueError, match="needs an axis"):
        spec.unbatch().unbatch()
    with pytest.raises(TypeError, match="must be a list"):
        InputSpec(784)
    with pytest.raises(ValueError, match="at least -1"):
        InputSpec([-2])


class Net(mg.nn.Layer):
    @mg.jit.to_static(input_spec=[InputSpec([None, 2])], full_graph=True)
    def forward(self, input):
        return 2 * input


def static_linear():
    layer = mg.jit.to_static(mg.nn.Linear(2, 2), [InputSpec([None, 2])], full_graph=True)
    return pickle.loads(pickle.dumps(layer))


@pytest.mark.parametrize("make", [Net, static_linear])
def test_only_calls_that_fit_are_run(make, device):
    net = make()
    assert net(mg.ones([3, 2])).shape == [3, 2] and net(input=mg.ones([1, 2])).shape == [1, 2]
    for wrong in mg.ones([3, 1]), mg.ones([2]), mg.ones([3, 2], "float64"), None:
        with pytest.raises(ValueError, match=r"input of \w+ is .*, but its input_spec is"):
            net(wrong)


def test_a_function_with_specs_can_be_traced_inside_another():
    net = Net()
    outer = mg.jit.to_static(lambda x: net(x) + 1, full_graph=True)
    assert [outer(mg.full([1, 2], x)).tolist() for x in (1, 2)] == [[[3, 3]], [[5, 5]]]


def test_anything_but_specs_is_refused():
    with pytest.raises(TypeError, match="input_spec must be"):
        mg.jit.to_static(mg.tanh, input_spec=[[None, 2]])

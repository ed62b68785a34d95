"""Habits from other frameworks get minigrad's word, however they are written."""

import inspect
import re

import pytest

import minigrad as mg


@pytest.mark.parametrize(
    ("code", "kind", "advice"),
    [
        ("import minigrad.optim as optim", ImportError, "use minigrad.optimizer"),
        ("from minigrad import optim", ImportError, "use minigrad.optimizer"),
        ("import minigrad.fluid as fluid", ImportError, "use the top-level names"),
        ("from minigrad.fluid.dygraph import to_variable", ImportError, "use the top-level names"),
        ("from minigrad.nn import Module", ImportError, "use nn.Layer"),
        ("from minigrad.optimizer import AdamOptimizer", ImportError, "use optimizer.Adam"),
        ("from minigrad import nothing", ImportError, "cannot import name 'nothing'"),
        ("mg.tensor([1.0])", TypeError, "use minigrad.to_tensor(data)"),
        ("mg.tensor.nothing", AttributeError, "minigrad.tensor has no attribute 'nothing'"),
        ("mg.autograd.grad", AttributeError, "use minigrad.grad"),
        ("mg.optimizer.lr.StepDecay(1.0, 1).set_dict({})", AttributeError, "set_state_dict"),
        ("mg.Tensor([1.0], requires_grad=True)", TypeError, "stop_gradient=False"),
        ("mg.ones([1]).backward(create_graph=True)", TypeError, "use minigrad.grad(y, x,"),
        ("mg.nn.GRU(1, 1, batch_first=True)", TypeError, "GRU() has no argument 'batch_first'; in"),
        ("mg.nn.ReLU(inplace=True)", TypeError, "ReLU() has no argument 'inplace'"),
        ("mg.optimizer.lr.StepLR", AttributeError, "use StepDecay"),
        ("from minigrad.nn.utils.rnn import pad_sequence", ImportError, "sequence_length="),
        ("mg.cuda.jit", AttributeError, "from numba import cuda"),
        ("mg.autograd.PyLayerContext().saved_tensors", AttributeError, "ctx.saved_tensor()"),
        ("mg.ones([1, 2, 3]).transpose(2, 0, 1)", TypeError, "order of all the axes"),
        ("mg.randint(10, (2,))", TypeError, "randint(0, 10, [2])"),
        ("'ab'[mg.to_tensor([[1]])]", TypeError, "use int(x)"),
        ("mg.io.TensorDataset([1], [2])", TypeError, "TensorDataset([x, y])"),
        ("mg.io.DataLoader([1], 32)", TypeError, "batch_size=32"),
        ("mg.optimizer.Adam(ps, learning_rate=0.1)", TypeError, "learning rate comes first"),
        ("mg.optimizer.Adam(0.1, ps)", TypeError, "parameters, given by name"),
        ("mg.optimizer.lr.StepDecay(mg.optimizer.SGD(1, ps), 3)", TypeError, "scheduler first"),
        ("mg.jit.BuildStrategy(mg.optimizer.SGD(1, ps))", TypeError, "set_optimizer"),
        ("mg.viz.plot_losses([1.0], [2.0])", TypeError, "as one dict"),
    ],
)
def test_advice(code, kind, advice):
    with pytest.raises(kind, match=re.escape(advice)):
        exec(code, {"mg": mg, "ps": mg.nn.Linear(1, 1).parameters()})


def test_foreign_names_are_hidden_and_free_to_use():
    class Net(mg.nn.Layer):
        def zero_grad(self):
            return "mine"

    class Deeper(Net):
        pass

    assert Deeper().zero_grad() == "mine" and "zero_grad" in dir(Deeper())
    assert "zero_grad" not in dict(inspect.getmembers(mg.nn.ReLU()))
    assert "view" not in dir(mg.ones([1])) and "reshape" in dir(mg.ones([1]))

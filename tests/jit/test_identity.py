"""What ``is``, ``id``, ``type`` and ``==`` can tell, beyond the values that the key holds."""

import pytest

import minigrad as mg
from tests.jit.programs import FILE, compare, split
from tests.jit.test_function import counted

# In each of these the result alternates.
RETRACED = split("""
## a list from outside
A = [1]
f = lambda x, sizes: x * (1 if sizes is A else 2)
arguments = lambda i: [mg.ones([1]), [1] if i % 2 else A]
## a list inside a dict
A = [1]
f = lambda x, d: x * (1 if d["k"] is A else 2)
arguments = lambda i: [mg.ones([1]), {"k": [1] if i % 2 else A}]
## one dict twice
f = lambda x, a, b: x * (1 if operator.is_(a, b) else 2)
arguments = lambda i: [mg.ones([1]), d := {"k": 1}, dict(d) if i % 2 else d]
## namespaces in lists
a, b = [N(t=0)], [N(t=0)]
f = lambda x: x * (1 if a == b else 2)
def change(i): a[0].t ^= 1
## a namespace that is searched for
a, known = N(t=0), [N(t=0)]
f = lambda x: x * (1 if a in known else 2)
def change(i): known[0].t ^= 1
## a namespace that is counted
known = [N(t=0)]
f = lambda x: x * (2 - known.count(N(t=0)))
def change(i): known[0].t ^= 1
## a namespace printed from a dict
d = {"k": N(t=0)}
f = lambda x: x * (1 if "0" in str(d) else 2)
def change(i): d["k"].t ^= 1
""")

BROKEN = split("""
## type() of an ndarray argument
def f(a):
    if type(a) is np.ndarray: a = mg.to_tensor(a)
    return a.exp()
arguments = lambda i: [np.full(1, i, "float32")]
## `is` on an ndarray argument
G = np.ones(1)
f = lambda x, a: x * (1 if a is G else 2)
arguments = lambda i: [mg.ones([1]), G if i % 2 else np.ones(1)]
## id() of an argument
A, B = [1], [1]
gains = {id(A): 1, id(B): 2}
f = lambda x, a: x * gains[id(a)]
arguments = lambda i: [mg.ones([1]), [A, B][i % 2]]
""")

STEADY = split("""
## new lists that are compared with a default
DEFAULT = [1]
f = lambda xs, sizes: xs[0] * (1 if sizes is DEFAULT else 2)
arguments = lambda i: [[mg.ones([1])], [1]]
## the type of an ndarray in a message
def f(a):
    assert isinstance(a, np.ndarray), f"got {type(a)}"
    return mg.to_tensor(a)
arguments = lambda i: [np.full(1, i, "float32")]
## an ndarray is no tensor
f = lambda a: a if type(a) is mg.Tensor else mg.to_tensor(a) * len(type(a).__name__)
arguments = lambda i: [np.full(1, i, "float32")]
## an unused counter in a list of namespaces
specs = [N(gain=2, steps=0)]
f = lambda x: sum(x * spec.gain for spec in specs)
def change(i): specs[0].steps += 1
""")


@pytest.mark.parametrize("name", RETRACED)
def test_it_picks_the_trace(name):
    static = compare(RETRACED[name])
    assert (static.values, static.warnings) == ([[1], [2], [1], [2], [1]], [])


@pytest.mark.parametrize("name", BROKEN)
def test_what_sees_through_a_stand_in_is_a_graph_break(name):
    (warning,) = compare(BROKEN[name]).warnings
    assert warning.startswith(FILE) and name in warning


@pytest.mark.parametrize("name", STEADY)
def test_ordinary_code_is_traced_once(name):
    static = compare(STEADY[name])
    assert (static.warnings, static.traces) == ([], 1)


def test_renaming_a_key_of_an_argument_is_a_graph_break():
    static = mg.jit.to_static(lambda d: d.update(b=d.pop("a")))
    with pytest.warns(UserWarning, match="a change to a dict argument"):
        for d in ({"a": 1}, {"a": 1}):
            static(d)
            assert d == {"b": 1}


def test_a_rule_reads_its_variables_at_backward():
    static, runs = counted(mg.autograd.define_op(lambda x: x * 1, lambda g, y, x: g * gain))
    for later in (1, 5, 7):
        gain, x = 1, mg.to_tensor([1.0], stop_gradient=False)
        y = static(x)
        gain = later
        y.backward()
        assert x.grad.item() == later
    assert len(runs) == 1

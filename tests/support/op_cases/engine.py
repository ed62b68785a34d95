"""Cases for the ops of minigrad.ops and minigrad.autograd."""

import math
import operator

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import minigrad as mg
from minigrad.autograd.checks.opaque import tripwired
from tests.support.op_cases import (
    axes_of,
    axis_of,
    broadcastable,
    case,
    shapes,
    values,
    without_rule,
)

without_rule("makes data", "random", "multinomial", "bernoulli", "to_tensor")
without_rule("detaches", "detach")
without_rule("returns no float", "less", "less_equal", "greater", "greater_equal", "equal")
without_rule("returns no float", "and", "or", "xor", "not", "isnan", "isfinite", "isclose")
without_rule("returns no float", "any", "all", "argmax", "argmin", "argsort", "nonzero")
without_rule("returns no float", "logical_and", "logical_or", "logical_xor", "logical_not", "isinf")


def add_case(name, op_names, function):
    function.__name__ = name
    case(*op_names)(function)


def unary(name, function, positive=False, op_names=None):
    def make(draw):
        return function, [values(draw, draw(shapes()), positive)]

    add_case(name, [name] if op_names is None else op_names, make)


for _name in ("exp", "square", "abs", "sign", "sin", "cos", "tanh", "erf", "identity_loss"):
    unary(_name, getattr(mg, _name))
for _name in ("sinh", "cosh", "floor", "ceil", "round"):
    unary(_name, lambda x, name=_name: getattr(mg, name)(x + math.pi / 99))  # off the steps
for _name in ("log", "log2", "log10", "log1p"):
    unary(_name, getattr(mg, _name), positive=True)
unary("tan", lambda x: mg.tan(x / 2))
unary("reciprocal", mg.reciprocal, op_names=[])
unary("sqrt", mg.sqrt, positive=True)
unary("rsqrt", mg.rsqrt, positive=True, op_names=[])
unary("negative", operator.neg)
unary("clone", mg.Tensor.clone)
unary("clip", lambda x: mg.clip(x, -0.777, 0.888), op_names=[])
unary("number_to_power", lambda x: 2.0**x + x**3 + x**0, op_names=["pow"])
unary("tripwire", lambda x: tripwired([x], [], "unused")[0])


def binary(name, function, positive=False):
    def make(draw):
        first, second = broadcastable(draw, 2)
        # The irrational shift keeps the two from tying, and their quotient from being whole.
        return function, [values(draw, first, positive), values(draw, second, shift=math.pi / 99)]

    add_case(name, [name], make)


for _name in ("add", "subtract", "multiply", "divide", "maximum", "minimum"):
    binary(_name, getattr(mg, _name))
binary("pow", mg.pow, positive=True)
binary("floor_divide", operator.floordiv)
binary("remainder", operator.mod)


def reduction(name, op_names, min_side=0, **options):
    def make(draw):
        shape = draw(shapes(min_dims=int(min_side > 1), min_side=min_side))
        axis, keepdim = draw(axes_of(shape)), draw(st.booleans())
        function = getattr(mg, name)
        return lambda x: function(x, axis=axis, keepdim=keepdim, **options), [values(draw, shape)]

    add_case(name, op_names, make)


reduction("sum", ["sum"])
reduction("norm", [])
reduction("prod", [])
reduction("max", ["max"], min_side=1)
reduction("min", ["min"], min_side=1)
reduction("mean", [], min_side=1)
reduction("logsumexp", [], min_side=1)
reduction("var", [], min_side=2)
reduction("std", [], min_side=2)


def along_axis(name, op_names, function, min_side=0):
    def make(draw):
        shape = draw(shapes(min_dims=1, min_side=min_side))
        axis = draw(axis_of(shape))
        return lambda x: function(x, axis), [values(draw, shape)]

    add_case(name, op_names, make)


along_axis("cumsum", ["cumsum"], mg.cumsum)
along_axis("flip", ["flip"], mg.flip)
along_axis("flatten", ["reshape"], mg.flatten)
along_axis("unsqueeze", ["reshape"], lambda x, axis: x.unsqueeze(axis).squeeze())
along_axis("concat", ["concat"], lambda x, axis: mg.concat([x, x * x], axis))
along_axis("stack", [], lambda x, axis: mg.stack([x, x * x], axis))
along_axis("split", ["split"], lambda x, axis: mg.split(x, [1, 0, -1], axis)[::2], min_side=1)
along_axis("topk", [], lambda x, axis: mg.topk(x, 1, axis)[0], min_side=1)
along_axis("gather", [], lambda x, axis: mg.gather(x, [0, 0, -1], axis), min_side=1)
along_axis("sort", [], mg.sort)
along_axis("roll", [], lambda x, axis: mg.roll(x, 1, axis))
along_axis("repeat_interleave", [], lambda x, axis: mg.repeat_interleave(x, 2, axis))
along_axis("negative_norm", [], lambda x, axis: x.norm(-1.5, axis), min_side=1)
along_axis("p_norm", [], lambda x, axis: x.norm(3, axis) + x.norm(math.inf, axis), min_side=1)


@case("scale")
def scale(draw):
    after = draw(st.booleans())
    return lambda x, s, b: mg.scale(x, s, b, after), [
        values(draw, shape) for shape in (draw(shapes()), (), ())
    ]


@case("add_n")
def add_n(draw):
    shape = draw(shapes())
    return lambda *xs: mg.add_n([*xs, xs[0]]), [
        values(draw, shape) for _ in range(draw(st.integers(1, 2)))
    ]


@case("where")
def where(draw):
    mask, first, second = (values(draw, shape) for shape in broadcastable(draw, 3))
    return lambda a, b: mg.where(mask > 0, a, b), [first, second]


@case("cast")
def cast(draw):
    # Finite differences cannot see through float32, so the cast is one that changes nothing.
    return lambda x: mg.ops.storage._cast(x, dtype=mg.float64), [values(draw, draw(shapes()))]


@case("to")
def to(draw):
    def there_and_back(x):
        return x.to("sim" if x.place == "cpu" else "cpu").square().to(x.place)

    return there_and_back, [values(draw, draw(shapes()))]


@case("transpose")
def transpose(draw):
    shape = draw(shapes())
    perm = draw(st.permutations(range(-len(shape), 0)))
    return lambda x: x.transpose(perm), [values(draw, shape)]


@case("broadcast_to")
def broadcast_to(draw):
    first, second = broadcastable(draw, 2)
    shape = [2, *np.broadcast_shapes(first, second)]
    return lambda x: x.expand(shape), [values(draw, first)]


@case()
def tile(draw):
    times = draw(shapes(max_dims=2))
    return lambda x: x.tile(times), [values(draw, draw(shapes(max_dims=2)))]


@case("matmul", "swap_last_axes")
def matmul(draw):
    signature = np.matmul.signature
    drawn = hnp.mutually_broadcastable_shapes(
        signature=signature, max_dims=1, min_side=0, max_side=2
    )
    return mg.matmul, [values(draw, shape) for shape in draw(drawn).input_shapes]


@case()
def triangles(draw):
    k = draw(st.integers(-1, 1))
    return lambda x: (x.tril(k), x.triu(k)), [values(draw, draw(shapes(min_dims=2)))]


@case("inverse")
def inverse(draw):
    shape = draw(st.sampled_from([(2, 2), (3, 3), (2, 2, 2), (1, 1)]))
    return mg.inverse, [values(draw, shape) + 5 * np.eye(shape[-1])]


@case("svd")
def matrix_norm(draw):
    shape = draw(st.sampled_from([(2, 2), (3, 2), (2, 3), (2, 1, 2)]))
    p = draw(st.sampled_from([2, "nuc", -2]))
    apart = np.eye(*shape[-2:]) * [12, 5, 0][: shape[-1]]  # singular values must not tie
    return lambda x: mg.linalg.matrix_norm(x, p), [values(draw, shape) + apart]


@case()
def prod_with_zeros(draw):
    x = values(draw, (5,))
    x[: draw(st.integers(1, 3))] = 0
    return mg.prod, [x]


@case()
def einsum(draw):
    equation = draw(st.sampled_from(["ij,jk", "ii,ij->j", "...i,...i->...", "ij,kj->iik"]))
    return lambda a, b: mg.einsum(equation, a, b), [values(draw, (2, 2)), values(draw, (2, 2))]


@case()
def put_along_axis(draw):
    reduce = draw(st.sampled_from(["assign", "add", "mul", "mean", "amin", "amax"]))
    include_self = draw(st.booleans())

    def run(x, new):
        return mg.put_along_axis(x, [[0, 0, 2], [1, 1, 1]], new, 1, reduce, include_self)

    return run, [values(draw, (2, 3)), values(draw, (2, 3), shift=math.pi / 99)]


def indices(shape):
    if not shape or 0 in shape:
        return hnp.basic_indices(shape, allow_newaxis=True, max_dims=len(shape) + 1)
    return (
        hnp.basic_indices(shape, allow_newaxis=True, max_dims=len(shape) + 1)
        | hnp.integer_array_indices(shape, result_shape=shapes(1, 2, 1))
        | hnp.arrays(bool, shape)
    )


@case("index", "scatter_add")
def index(draw):
    shape = draw(shapes())
    key = draw(indices(shape))
    return lambda x: x[key], [values(draw, shape)]


@case("put")
def put(draw):
    shape = draw(shapes())
    key = draw(indices(shape))
    selection = np.shape(np.zeros(shape)[key])

    def assign(x, value):
        y = x * 1
        y[key] = value
        return y

    return assign, [values(draw, shape), values(draw, draw(st.sampled_from([selection, ()])))]


@case("put", "view")
def write_through_a_view(draw):
    cut = draw(st.sampled_from([lambda t: t.T, lambda t: t.reshape([-1]), lambda t: t[:, ::-1]]))
    index = draw(st.sampled_from([0, slice(1, None), [1, 1]]))

    def run(x, value):
        whole = x * x
        column = whole[:, 0]
        cut(whole)[index] = value
        return whole, column

    return run, [values(draw, (2, 2)), values(draw, ())]

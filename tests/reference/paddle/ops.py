"""Ops, and the ways in which Paddle lets them be called."""

import math

import numpy as np

CASES = {}


def each(name, settings, case):
    for setting in settings:
        CASES[f"{name} {setting}"] = lambda p, x, setting=setting: case(p, x, setting)


def ints(p, values, dtype="int64"):
    return p.to_tensor(values, dtype)


each(
    "of one element:",
    ["sinh", "cosh", "tan", "floor", "ceil", "round", "neg", "reciprocal", "clone", "t", "isinf"],
    lambda p, x, name: [getattr(p, name)(x(2, 3)), getattr(x(), name)()],
)
each(
    "of positives:", ["log2", "log10", "log1p"], lambda p, x, f: getattr(p, f)(x(3, positive=True))
)
each(
    "of integers:",
    ["floor", "ceil", "round", "neg", "prod", "logical_not", "nonzero", "numel", "shape", "diag"],
    lambda p, x, name: getattr(p, name)(ints(p, [3, 0, -2], "int32")),
)
each(
    "of two:",
    [
        *("not_equal", "less_than", "less", "less_equal", "greater_than", "greater_equal"),
        *("logical_and", "logical_or", "logical_xor", "mod", "floor_divide", "equal_all"),
    ],
    lambda p, x, name: getattr(ints(p, [[2, 0, -7], [3, 4, -2]]), name)(ints(p, [1, 4, -2])),
)
each("round", [0, 1, -1], lambda p, x, n: p.round(x.leaf([-2.5, 0.5, 1.5, 1.25, 125, 135]), n))
each("prod", [None, 0, -1, [0, 2], []], lambda p, x, axis: p.prod(x(2, 3, 3), axis))
each("sort", [(0, False), (-1, True)], lambda p, x, how: p.sort(x(3, 4), *how, stable=True))
each(
    "roll",
    [(1, None), (-4, 1), ([1, 2], [0, -1]), ([1, 1], [1, 1])],
    lambda p, x, how: p.roll(x(2, 3), *how),
)
each("repeat_interleave", [None, 0, -1], lambda p, x, axis: p.repeat_interleave(x(2, 3), 2, axis))
each("meshgrid", ["ij", "xy"], lambda p, x, how: p.meshgrid(x(2), x(3), x(1), indexing=how))
each("diag of a vector", [0, 1, -2], lambda p, x, offset: p.diag(x(2), offset, 7))
each("diag of a matrix", [0, 1, -1], lambda p, x, offset: p.diag(x(2, 3), offset))
each("dist", [2, 1, 3, 0, math.inf, -math.inf], lambda p, x, q: p.dist(x(2, 3), x(3), q))
each(
    "norm",
    [
        *[(q, None) for q in (None, "fro", 1, 2, math.inf, -math.inf)],
        *[(q, 1) for q in (1, 3, -1, 0.5, math.inf)],
        *[(q, [0, 2]) for q in ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf)],
        (1, [2, 1]),
    ],
    lambda p, x, how: [p.linalg.norm(x(2, 2, 3), *how, keepdim=keep) for keep in (False, True)],
)
each("softmax", [(3,), (2, 3), (2, 2, 2), (1, 2, 1, 2)], lambda p, x, shape: x(*shape).softmax())
each(
    "einsum",
    [
        ("ij->ji", (2, 3)),
        ("ij->", (2, 3)),
        ("bA", (2, 3)),
        ("ii", (3, 3)),
        ("iji->ij", (2, 3, 2)),
        ("i->ii", (2,)),
        ("j...", (2, 3, 2)),
        ("i,i", (3,), (3,)),
        ("i, j", (2,), (3,)),
        (",i", (), (3,)),
        ("ij,ij->ij", (2, 3), (1, 3)),
        ("bij,bjk->bki", (2, 2, 3), (2, 3, 2)),
        ("...ij,...jk->...ik", (2, 1, 2, 3), (2, 3, 2)),
        ("ij,jk,kl,l->i", (2, 3), (3, 2), (2, 3), (3,)),
    ],
    lambda p, x, how: p.einsum(how[0], *[x(*shape) for shape in how[1:]]),
)
each(
    "put_along_axis",
    [
        (reduce, include_self)
        for reduce in ("assign", "add", "mul", "mean", "amin", "amax")
        for include_self in (True, False)
    ],
    lambda p, x, how: [
        p.put_along_axis(x(2, 3), ints(p, [[0, 0], [2, 1]]), x(2, 2), 1, *how),
        p.put_along_axis(ints(p, [[-1, 2]]), ints(p, [[0, 0]]), ints(p, [[-7, 4]]), 1, *how),
    ],
)


def in_place(p, x):
    a, b, c = x(2, 3) * 2, x(2, 3) * 2, x(2, 3) * 2
    a.reshape_([3, 2])
    b[0, 0], b[1] = x(1), x(1, 1, 3)
    return a, b, c.fill_(3.0), p.ones([2]).zero_()


def assign(p, x):
    output = p.zeros([3, 3], "float32")
    p.assign(np.array([[1, 2]], "int64"), output)
    return p.assign(x(2)), p.assign(1.5), output


CASES |= {
    "products": lambda p, x: [p.mm(x(2, 3), x(3, 2)), x(2, 3).mv(x(3)), p.outer(x(2, 2), x(3))],
    "inverse": lambda p, x: [p.inverse(x(3, 3)), p.linalg.inv(x(2, 2, 2))],
    "remainder": lambda p, x: p.remainder(x(2, 3), p.to_tensor([0.4, -0.7, 2.0])),
    "prod keepdim": lambda p, x: [x(2, 3).prod(1, True), p.prod(p.zeros([0])), x().prod()],
    "mean dtype": lambda p, x: p.mean(x(2, 3, dtype="float32"), 1, dtype="float64"),
    "vector_norm": lambda p, x: p.linalg.vector_norm(x(2, 2, 3), 3, [0, 2]),
    "matrix_norm": lambda p, x: p.linalg.matrix_norm(x(2, 2, 3)),
    "repeat_interleave counts": lambda p, x: x(2, 3).repeat_interleave(ints(p, [2, 0, 1]), 1),
    "meshgrid of a list": lambda p, x: p.meshgrid([p.arange(2), p.arange(3)]),
    "pieces": lambda p, x: [x(2, 4).chunk(2, -1), p.unstack(x(2, 3), 1), x(2, 3).unbind()],
    "expand_as": lambda p, x: x(1, 3).expand_as(p.zeros([2, 2, 3])),
    "slice": lambda p, x: p.slice(x(3, 4), [0, -1], [-9, ints(p, [1], "int32")], [2, -1]),
    "index_select": lambda p, x: p.index_select(x(2, 3), ints(p, [2, 0, 2]), 1),
    "masked_select": lambda p, x: x(2, 3).masked_select(p.to_tensor([True, False, True])),
    "positions": lambda p, x: [p.where(x(2, 3) > 0), (x(2, 3) > 0).nonzero(as_tuple=True)],
    "isclose": lambda p, x: p.isclose(p.to_tensor([1.0, 2.0]), p.to_tensor([1.05, 3.0]), 0.1),
    "put_along_axis broadcast": lambda p, x: p.put_along_axis(x(2, 3), ints(p, [[1]]), 9.0, 0),
    "along an axis, not broadcast": lambda p, x: [
        p.put_along_axis(x(2, 3), ints(p, [[1, 0]]), p.ones([2, 3]), 0, broadcast=False),
        p.take_along_axis(x(2, 3), ints(p, [[1, 0]]), 0, broadcast=False),
    ],
    "in place": in_place,
    "assign": assign,
    "questions": lambda p, x: [x(2, 3).dim(), p.is_tensor(x(1)), p.is_tensor([1])],
    "one by one": lambda p, x: [
        *(x(2, 3).reshape(3, -1), x(2).expand(2, 2)),
        *(x(2, 1, 3).transpose(0, -1), x(2, 3).transpose(0, 1)),
        *(p.zeros(2, 3), p.ones(1, 2, 1, dtype="int32")),
        [list(make(2, 3).shape) for make in (p.rand, p.randn, p.empty)],
    ],
    "tensors as sizes": lambda p, x: [
        x(2, 3).reshape([ints(p, [3]), ints(p, 2)]),
        x(2, 3).reshape(ints(p, [3, 2])),
        x(4)[ints(p, [1]) : ints(p, 3)],
    ],
    "format": lambda p, x: [f"{p.to_tensor(n)}" for n in (1.5, 3, True)],
    "numpy": lambda p, x: [np.mean(x(2, 3)), np.sum(x(2, 3), axis=0), np.prod(x(3))],
    "small integers": lambda p, x: [
        ints(p, [1, -2], "int8") + ints(p, [3, 4], "int8"),
        p.to_tensor([1.9, -300.5]).astype(p.int16),
        p.to_tensor(np.int16([7])),
    ],
}

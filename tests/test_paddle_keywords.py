"""Paddle's keywords at their defaults, and the parts of Paddle that are left out."""

import inspect
import io
import re

import numpy as np
import pytest

import minigrad as mg
import minigrad.nn.functional as F
from minigrad import nn
from minigrad._hints.defaults import DEFAULTS
from minigrad._hints.left_out import LEFT_OUT
from minigrad.doctools.api.names import Api


def takers():
    """Give each public function, method and class that the table has, with its row."""
    for name, public in Api("minigrad").by_name.items():
        key = getattr(public.obj, "__qualname__", None)
        if public.kind in ("function", "method", "class") and key in DEFAULTS:
            yield name, public.obj, DEFAULTS[key]


TAKERS = list(takers())


def test_every_row_names_something_public():
    assert {obj.__qualname__ for _, obj, _ in TAKERS} == set(DEFAULTS)


def test_any_other_value_is_refused_before_the_call():
    for name, obj, keywords in TAKERS:
        for keyword in keywords.keys() - inspect.signature(obj).parameters.keys() - {"name"}:
            with pytest.raises(TypeError, match=f"does not implement {keyword}='odd', only "):
                obj(**{keyword: "odd"})
                pytest.fail(f"{name} took {keyword}")


def test_a_default_changes_nothing():
    x, ids = mg.randn([2, 3, 4, 4]), mg.to_tensor([1, 0])
    for function, inputs, keywords in [
        (mg.matmul, (x, x), {"name": "product", "out": None}),
        (mg.zeros, ([2],), {"device": None, "requires_grad": False}),
        (F.max_pool2d, (x, 2), {"data_format": "NCHW", "return_mask": False, "name": None}),
        (F.embedding, (ids, x[0, 0]), {"sparse": False}),
        (F.dropout, (x, 0.0), {"mode": "upscale_in_train", "inplace": False}),
        (mg.Tensor.argsort, (x,), {"stable": False, "name": None}),
        (F.softmax, (x,), {"dtype": None}),
    ]:
        np.testing.assert_array_equal(function(*inputs, **keywords), function(*inputs))


def test_classes_and_methods_take_their_defaults():
    class Mine(nn.Conv2D):
        def __init__(self):
            super().__init__(1, 2, 3, padding_mode="zeros", data_format="NCHW")

    layer, file = Mine(), io.BytesIO()
    optimizer = mg.optimizer.Adam(parameters=layer.parameters(), lazy_mode=False)
    optimizer.minimize(layer(mg.ones([1, 1, 3, 3])).sum(), startup_program=None)
    mg.save(layer.state_dict(include_sublayers=True), file, protocol=4)
    file.seek(0)
    assert Mine().load_dict(mg.load(file), use_structured_name=True) == ([], [])
    assert mg.distribution.Normal(0.0, 1.0).sample([3], seed=0).shape == [3]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (
            "nn.Conv2D(1, 1, 1, data_format='NHWC')",
            "Conv2D() does not implement data_format='NHWC'",
        ),
        ("nn.Conv2D(1, 1, 1, bias=False)", "only True; in minigrad, use bias_attr=False"),
        ("mg.add(x, x, out=x)", "add() does not implement out=..., only None"),
        ("mg.add(x, x, alpha=x)", "add() does not implement alpha=..., only 1"),
        ("mg.add(x, x, sparse=False)", "add() has no argument 'sparse'"),
    ],
)
def test_a_refusal_names_the_keyword(code, message):
    with pytest.raises(TypeError, match=re.escape(message)):
        exec(code, {"mg": mg, "nn": nn, "x": mg.ones([1])})


@pytest.mark.parametrize("module", LEFT_OUT)
def test_what_is_left_out_says_so_however_it_is_asked_for(module):
    for name, reason in LEFT_OUT[module].items():
        name = "Program" if name == "*" else name
        for code in (f"import {module}; {module}.{name}", f"from {module} import {name}"):
            with pytest.raises((AttributeError, ImportError), match=re.escape(reason)):
                exec(code)


def test_the_tensor_module_holds_the_ops():
    from minigrad.tensor import Tensor, triu

    assert (mg.tensor.mm, triu, Tensor) == (mg.mm, mg.triu, mg.Tensor)

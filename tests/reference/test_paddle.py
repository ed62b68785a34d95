"""minigrad gives the values and gradients that were recorded from Paddle."""

import functools
import json

import numpy as np
import pytest

import minigrad as mg
from tests.reference.paddle import AREAS, FOLDER, cases_of, run

# In float64, Paddle still holds settings such as epsilon as float32, which costs 6e-8.
TOLERANCES = {"float64": {"rtol": 1e-6, "atol": 1e-8}, "float32": {"rtol": 1e-4, "atol": 1e-5}}


@functools.cache
def recorded(area):
    record = json.loads((FOLDER / f"{area}.json").read_text("utf-8"))
    assert record["paddle"] == "3.3.1"
    return record["cases"]


def compare(ours, theirs, where):
    if isinstance(theirs, dict) and "values" in theirs:
        assert (ours["dtype"], ours["shape"]) == (theirs["dtype"], theirs["shape"]), where
        tolerance = TOLERANCES.get(theirs["dtype"], {"rtol": 0})
        np.testing.assert_allclose(ours["values"], theirs["values"], err_msg=where, **tolerance)
    elif isinstance(theirs, dict):
        assert ours.keys() == theirs.keys(), where
        for key in theirs:
            compare(ours[key], theirs[key], f"{where}[{key!r}]")
    elif isinstance(theirs, list):
        assert isinstance(ours, list) and len(ours) == len(theirs), where
        for i, pair in enumerate(zip(ours, theirs, strict=True)):
            compare(*pair, f"{where}[{i}]")
    else:
        assert ours == (pytest.approx(theirs) if isinstance(theirs, float) else theirs), where


@pytest.mark.parametrize(
    ("area", "name"), [(area, name) for area in AREAS for name in cases_of(area)]
)
def test_a_case_gives_what_paddle_gave(area, name, device):
    compare(run(cases_of(area)[name], mg), recorded(area)[name], name)


@pytest.mark.parametrize("area", AREAS)
def test_every_record_has_its_case(area):
    assert recorded(area).keys() == cases_of(area).keys()

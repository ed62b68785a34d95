"""What the release pickled still loads, computes and trains, and today's objects still pickle."""

import pickle
import subprocess
import sys
import zipfile

import pytest

import minigrad as mg
from tests.released import objects
from tests.released.surface import RELEASE, find, record

VALUES = record("values.json")


@pytest.fixture(autouse=True)
def _compile_nothing():
    mg.set_backend("numpy")


def load(name):
    with zipfile.ZipFile(RELEASE / "pickles.zip") as archive:
        return pickle.loads(archive.read(f"{name}.pickle"))


def check(name, thing):
    expected = {
        path: pytest.approx(value, rel=1e-4, abs=1e-5) if isinstance(value, float) else value
        for path, value in objects.leaves(VALUES[name]).items()
    }
    assert objects.leaves(objects.use(name, thing)) == expected


@pytest.mark.parametrize("name", VALUES)
def test_a_released_pickle_goes_on_as_it_did(name):
    check(name, load(name))
    check(name, pickle.loads(pickle.dumps(load(name))))


@pytest.mark.parametrize("name", VALUES)
def test_a_new_object_survives_pickling(name):
    check(name, pickle.loads(pickle.dumps(objects.build(name), pickle.HIGHEST_PROTOCOL)))


def test_functions_and_classes_unpickle_as_themselves():
    for name, released in load("by-name").items():
        assert released is find(name), name
        assert pickle.loads(pickle.dumps(released)) is released, name


def test_the_pickles_load_where_nothing_was_imported_first():
    code = (
        "import pickle, sys, zipfile\n"
        "archive = zipfile.ZipFile(sys.argv[1])\n"
        "for name in archive.namelist(): pickle.loads(archive.read(name))"
    )
    command = [sys.executable, "-c", code, RELEASE / "pickles.zip"]
    subprocess.run(command, cwd=RELEASE.parents[2], check=True, timeout=300)

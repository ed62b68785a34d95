"""save and load: what survives, what is refused, and that nothing is ever lost."""

import collections
import errno
import importlib.util
import io
import json
import math
import os
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import minigrad as mg
from minigrad import checkpoint, nn
from minigrad._base import tensor_file
from tests.checkpoint import training
from tests.support.needs import require


@pytest.fixture(params=["the package", "as in a browser"])
def path(tmp_path, request, monkeypatch):
    if request.param == "as in a browser":
        monkeypatch.setattr(checkpoint, "serialize", tensor_file._serialize)
        monkeypatch.setattr(checkpoint, "deserialize", tensor_file._deserialize)
    return tmp_path / "模型 1.safetensors"


def picture(value):
    """Spell out types and bits, so that == compares them all."""
    if isinstance(value, (mg.Tensor, np.ndarray)):
        return type(value), value.dtype, list(value.shape), np.asarray(value).tobytes()
    if isinstance(value, dict):
        return dict, [picture(pair) for pair in value.items()]
    if isinstance(value, (list, tuple)):
        return type(value), [picture(item) for item in value]
    return repr(value)


def write_raw(path, header, data=b""):
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


def write_structure(path, text):
    safetensors.numpy.save_file({"w": np.ones(1)}, path, {"minigrad": text})


SHAPES = arrays.array_shapes(min_dims=0, min_side=0, max_side=3)
PLAIN = st.none() | st.booleans() | st.integers(-(2**130), 2**130) | st.floats() | st.text()
ARRAYS = arrays.arrays(st.sampled_from(["f2", "f8", "i1", "u2", "u8", "?"]), SHAPES)
TENSORS = arrays.arrays(st.sampled_from(mg.dtypes.SUPPORTED), SHAPES).map(mg.to_tensor)
OBJECTS = st.recursive(
    PLAIN | ARRAYS | TENSORS,
    lambda inner: (
        st.lists(inner)
        | st.lists(inner).map(tuple)
        | st.dictionaries(PLAIN | st.tuples(PLAIN, PLAIN), inner)
    ),
    max_leaves=12,
)


@given(obj=OBJECTS)
def test_any_nest_of_values_survives(path, obj):
    mg.save(obj, path)
    assert picture(mg.load(path)) == picture(obj)


def test_awkward_values_and_names_survive(path):
    one, two = mg.ones([1]), mg.full([1], 2.0)
    obj = {"a.b": one, "a": {"b": two}, 1: one, "1": two, "__metadata__": one, "\ud800": two}
    obj |= {"plain": (math.nan, -math.inf, -0.0, 2**128 - 1, None, {"tensor": "a.b"}), (1, 2): ()}
    mg.save(obj, path)
    assert picture(mg.load(str(path))) == picture(obj)


def test_special_kinds_come_back_plain(path):
    point = collections.namedtuple("Point", "x y")(np.float32(0.5), np.int64(2))
    mg.save(collections.OrderedDict(p=point, big=np.array([1], ">i4")), path)
    assert picture(mg.load(path)) == picture({"p": (0.5, 2), "big": np.array([1], "i4")})


def test_views_load_equal_and_writable(path, device):
    w = mg.arange(6.0).reshape([2, 3])
    w.stop_gradient = False
    views = [w.T, w[:, ::2], w[0].expand([2, 3]), w.numpy().T[::-1], w[0, 1]]
    mg.save(views, path)
    for loaded, view in zip(mg.load(path), views, strict=True):
        assert loaded.tolist() == view.tolist()
        loaded[...] = 0
    assert mg.load(path)[0].stop_gradient


def test_a_checkpoint_moves_between_devices(path, accelerator):
    def build(place):
        mg.set_device(place)
        net = nn.Linear(2, 2)
        return net, mg.optimizer.Adam(0.1, parameters=net.parameters())

    def step(net, optimizer):
        optimizer.minimize((net.weight**2).sum())
        optimizer.clear_grad()

    net, optimizer = build("cpu")
    for place in (accelerator, "cpu"):
        step(net, optimizer)
        mg.save([net.state_dict(), optimizer.state_dict()], path)
        step(net, optimizer)
        expected, (net, optimizer) = net.weight.numpy(), build(place)
        weights, state = mg.load(path)
        net.set_state_dict(weights)
        optimizer.set_state_dict(state)
        step(net, optimizer)
        assert weights["weight"].place == place
        np.testing.assert_allclose(net.weight.numpy(), expected, atol=1e-6)


def test_a_run_resumed_in_a_new_process_is_the_unbroken_run(tmp_path):
    unbroken, broken = tmp_path / "unbroken", tmp_path / "broken"
    training.train(unbroken, 4)
    training.train(broken, 2)
    assert broken.read_bytes() != unbroken.read_bytes()
    subprocess.run([sys.executable, training.__file__, broken, "4"], check=True)
    assert broken.read_bytes() == unbroken.read_bytes()


def test_a_version_1_file_still_loads():
    saved = mg.load(Path(__file__).with_name("version-1.safetensors"))
    assert picture(saved["notes"]) == picture({1: (None, math.nan, "床"), "ids": np.uint8([1, 2])})
    mg.set_rng_state(saved["rng"])
    w = mg.to_tensor(saved["model"]["w"], stop_gradient=False)
    assert w.item() == pytest.approx(0.701586, abs=1e-6)
    optimizer = mg.optimizer.Adam(mg.optimizer.lr.StepDecay(0.1, 100), parameters=[w])
    optimizer.set_state_dict(saved["optimizer"])
    for _ in range(3):
        optimizer.minimize(w * w)
        optimizer.clear_grad()
    assert w.item() == pytest.approx(0.414236, abs=1e-6)


# Other programs


def test_a_flat_state_dict_is_a_plain_safetensors_file(path):
    state = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1D(3)).state_dict()
    mg.save(state, path)
    found = safetensors.numpy.load_file(path)
    assert {k: v.tolist() for k, v in found.items()} == {k: v.tolist() for k, v in state.items()}


def test_a_plain_file_loads_with_narrow_dtypes_widened(path):
    given = {"h": np.float16([1.5]), "i": np.int8([-3]), "u": np.uint32([2**32 - 1])}
    safetensors.numpy.save_file(given, path, {"format": "pt"})
    found = {name: (x.dtype.name, x.item()) for name, x in mg.load(path).items()}
    assert found == {"h": ("float32", 1.5), "i": ("int8", -3), "u": ("int64", 2**32 - 1)}
    write_raw(path, {"b": {"dtype": "BF16", "shape": [], "data_offsets": [0, 2]}}, b"\xc0\xbf")
    assert mg.load(path)["b"].item() == -1.5


@pytest.mark.slow
def test_an_lstm_goes_to_pytorch_and_back(path):
    require(importlib.util.find_spec("torch") is not None, "PyTorch")
    import safetensors.torch
    import torch

    ours, back = (nn.LSTM(3, 4, 2, "bidirect") for _ in range(2))
    theirs = torch.nn.LSTM(3, 4, 2, bidirectional=True, batch_first=True)
    mg.save(ours.state_dict(), path)
    theirs.load_state_dict(safetensors.torch.load_file(path))
    other = path.with_name("back.safetensors")
    safetensors.torch.save_file(theirs.state_dict(), other)
    assert back.set_state_dict(mg.load(other)) == ([], [])
    x = mg.randn([2, 5, 3])
    expected = theirs(torch.from_numpy(x.numpy()))[0].detach().numpy()
    np.testing.assert_allclose(ours(x)[0].numpy(), expected, atol=1e-6)
    assert back(x)[0].tolist() == ours(x)[0].tolist()


# A save that fails


def test_a_killed_save_leaves_the_old_file(path):
    mg.save("old", path)
    script = (
        "import os, sys, time, minigrad as mg\n"
        "os.fsync = lambda _: (print('writing', flush=True), time.sleep(60))\n"
        "mg.save(mg.ones([100_000]), sys.argv[1])"
    )
    with subprocess.Popen([sys.executable, "-c", script, path], stdout=subprocess.PIPE) as child:
        said = child.stdout.readline()
        child.kill()
    assert said.strip() == b"writing"
    assert mg.load(path) == "old"


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_full_disk_or_ctrl_c_leaves_the_old_file_alone(path, monkeypatch, error):
    def fail(_):
        raise error

    mg.save("old", path)
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(error)):
        mg.save(mg.ones([3]), path)
    assert (mg.load(path), list(path.parent.iterdir())) == ("old", [path])


def test_a_write_that_the_system_cuts_short_leaves_the_old_file(path):
    resource = pytest.importorskip("resource", reason="Windows has no limit on a file's size")
    mg.save("old", path)
    script = (
        "import resource, sys, minigrad as mg\n"
        f"resource.setrlimit({resource.RLIMIT_FSIZE}, (50_000, 50_000))\n"
        "mg.save(mg.ones([100_000]), sys.argv[1])"
    )
    child = subprocess.run([sys.executable, "-B", "-c", script, path], capture_output=True)
    assert b"File too large" in child.stderr
    assert (mg.load(path), list(path.parent.iterdir())) == ("old", [path])


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: {"a": [nn.Linear(1, 1)]}, r"the Linear at 'a.0'; save its state_dict\(\)"),
        (lambda: {"ids": {1, 2}}, "the set at 'ids'"),
        (lambda: np.array(["a"]), "ndarray of <U1"),
        (lambda: np.array([object()]), "ndarray of object"),
        (lambda: np.ma.array([1], mask=[True]), "MaskedArray"),
        (lambda: 1j, "complex"),
    ],
)
def test_what_cannot_be_saved_is_named(path, make, words):
    mg.save("old", path)
    with pytest.raises(TypeError, match=words):
        mg.save(make(), path)
    assert mg.load(path) == "old"


def test_paths(tmp_path):
    mg.save(1, tmp_path / "new" / "folder" / "run")
    assert mg.load(tmp_path / "new" / "folder" / "run") == 1
    with pytest.raises(OSError, match="is a folder"):
        mg.save(1, tmp_path)
    with pytest.raises(OSError, match="is a folder"):
        mg.load(tmp_path)
    with pytest.raises(FileNotFoundError, match="missing"):
        mg.load(tmp_path / "missing")
    with pytest.raises(TypeError, match=r"save\(obj, path\)"):
        mg.save("run.safetensors", {})


def test_limits(path, monkeypatch):
    deep = 1
    for _ in range(checkpoint.MAX_DEPTH):
        deep = {"a": deep}
    mg.save(deep, path)
    assert mg.load(path) == deep
    loop = []
    loop.append(loop)
    for obj in ([deep], loop):
        with pytest.raises(ValueError, match="nested 64 deep"):
            mg.save(obj, path)
    with pytest.raises(ValueError, match="over 4 GiB"):
        mg.save(np.broadcast_to(0.0, (2**15, 2**15)), path)
    mg.save(np.zeros(100), path)
    for limit, obj in [("BYTES", np.zeros(9)), ("HEADER_BYTES", "x" * 99), ("VALUES", [0] * 99)]:
        with monkeypatch.context() as patch:
            patch.setattr(checkpoint, f"MAX_{limit}", 64)
            with pytest.raises(ValueError, match=r"over|at most"):
                mg.save(obj, path)
            if limit != "VALUES":
                with pytest.raises(ValueError, match="over the limit"):
                    mg.load(path)


def test_with_no_package_the_very_same_bytes_are_written_and_read(monkeypatch):
    saved = {f"权重{-len(kind)}{kind}": np.ones((2, 3), kind) for kind in "?bBhHiIqQefd"}
    saved |= {"none": np.ones((0, 2)), "one": np.array(2.0), '"\n': [mg.ones([2]), "床"]}
    mg.save(saved, theirs := io.BytesIO())
    monkeypatch.setitem(sys.modules, "safetensors", None)
    monkeypatch.setitem(sys.modules, "safetensors.numpy", None)
    mg.save(saved, ours := io.BytesIO())
    assert ours.getvalue() == theirs.getvalue()
    assert picture(mg.load(io.BytesIO(theirs.getvalue()))) == picture(saved)


# A file that is bad


def entry(shape=(1,), offsets=(0, 4)):
    return {"dtype": "F32", "shape": shape, "data_offsets": offsets}


@pytest.mark.parametrize(
    "header",
    [
        {"a": entry(), "b": entry()},
        {"a": entry([-1])},
        {"a": entry([2])},
        {"a": entry([2**62, 4])},
        {"a": entry([1.0])},
        {"a": entry([0], [4, 4])},
        {"a": entry(offsets=[0])},
        {"a": 1},
        {"a": entry(), "__metadata__": [1]},
        {"a": entry(), "__metadata__": {"minigrad": 1}},
    ],
)
def test_a_header_that_does_not_fit_the_bytes_is_refused(path, header):
    write_raw(path, header, bytes(4))
    with pytest.raises(ValueError, match="is damaged"):
        mg.load(path)


def test_a_file_cut_short_anywhere_is_refused(path):
    mg.save({"w": mg.ones([3])}, path)
    whole = path.read_bytes()
    for data in [*(whole[:n] for n in range(len(whole))), whole + b"more"]:
        path.write_bytes(data)
        with pytest.raises(ValueError, match=r"模型 1.* is (empty|no safetensors|damaged)"):
            mg.load(path)


class Trap:
    def __init__(self, folder):
        self.folder = folder

    def __reduce__(self):
        return os.mkdir, (str(self.folder),)


@pytest.mark.parametrize("protocol", [0, 2, 5, "zip"])
def test_a_pickle_is_refused_and_runs_no_code(path, protocol):
    trap = Trap(path.with_name("sprung"))
    if protocol == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("archive/data.pkl", pickle.dumps(trap))
    else:
        path.write_bytes(pickle.dumps(trap, protocol))
    with pytest.raises(ValueError, match="is a pickle" if protocol else "no safetensors file"):
        mg.load(path)
    assert not trap.folder.exists()


@pytest.mark.parametrize(
    "data", [b"epoch,loss\n1,0.5\n", b'{"w":   {"a": 1}}', b"\x93NUMPY\1\0v\0"]
)
def test_a_foreign_file_is_refused(path, data):
    path.write_bytes(data)
    with pytest.raises(ValueError, match="no safetensors file"):
        mg.load(path)


def test_a_newer_format_is_refused(path):
    write_structure(path, '{"version": 2}')
    with pytest.raises(ValueError, match=r"format 2, but this minigrad reads format 1.*newer"):
        mg.load(path)


@pytest.mark.parametrize(
    "structure",
    [
        "",
        "[1]",
        '{"set": []}',
        '{"tensor": "missing"}',
        '{"tensor": []}',
        '{"list": [{"array": "w"}, {"array": "w"}]}',
        '{"dict": [1]}',
        '{"dict": [[{"list": []}, 1]]}',
        '{"list": [' * 70 + "]}" * 70,
        "[" * 100_000,
    ],
    ids=lambda text: text[:24],
)
def test_a_damaged_structure_is_refused(path, structure):
    write_structure(path, f'{{"version": 1, "structure": {structure}}}')
    with pytest.raises(ValueError, match="is damaged"):
        mg.load(path)


def test_a_dtype_that_cannot_be_held_is_named(path):
    write_raw(path, {"q": {"dtype": "F8_E4M3", "shape": [1], "data_offsets": [0, 1]}}, b"\0")
    with pytest.raises(ValueError, match="'q' has the dtype F8_E4M3"):
        mg.load(path)


def test_ndarrays_resume_an_optimizer_as_tensors_do(path, device):
    results = []
    for return_numpy in False, True:
        w = mg.to_tensor([1.0, 2.0], stop_gradient=False)
        first, second = (mg.optimizer.Adadelta(1.0, parameters=[w]) for _ in range(2))
        first.minimize((w * w).sum())
        mg.save({"w": [w], "state": first.state_dict()}, path)
        saved = mg.load(path, return_numpy=return_numpy)
        assert isinstance(saved["w"][0], np.ndarray) == return_numpy
        second.set_state_dict(saved["state"])
        second.step()
        results.append(w.tolist())
    assert results[0] == results[1]


def test_a_plain_file_gives_ndarrays_too(path):
    safetensors.numpy.save_file({"w": np.ones(2, "float32")}, path)
    assert type(mg.load(path, return_numpy=True)["w"]) is np.ndarray


def test_a_buffer_gives_its_checkpoints_back_in_turn():
    buffer = io.BytesIO()
    for value in {"a": mg.ones([2]), "b": mg.arange(3)}, "no tensor", mg.zeros([1]):
        mg.save(value, buffer)
    with pytest.raises(ValueError, match=r"seek\(0\)"):
        mg.load(buffer)
    buffer.seek(0)
    assert mg.load(buffer)["b"].tolist() == [0, 1, 2]
    assert (mg.load(buffer), mg.load(buffer).tolist()) == ("no tensor", [0])
    for size in 20, buffer.getvalue().index(b"\x80?"):  # in the header, and in the tensors
        with pytest.raises(ValueError, match="cut short"):
            mg.load(io.BytesIO(buffer.getvalue()[:size]))

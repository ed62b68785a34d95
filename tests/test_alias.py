"""`import paddle` means minigrad: after install_as, and under `minigrad run`."""

import copy
import importlib
import importlib.util
import json
import os
import pickle
import subprocess
import sys
import types

import numpy as np
import pytest

import minigrad as mg
from minigrad import _alias
from minigrad.doctools.run.isolation import isolated


@pytest.fixture
def installed():
    mg.install_as("paddle")
    mg.set_device("cpu")
    yield
    _alias.uninstall()


@pytest.mark.parametrize(
    "path", ["", ".nn", ".nn.functional", ".optimizer.lr", ".io", ".device.cuda", ".framework"]
)
def test_a_module_is_the_very_same_one_and_keeps_its_name(installed, path):
    module = importlib.import_module("paddle" + path)
    assert module is importlib.import_module("minigrad" + path)
    assert module.__name__ == module.__spec__.name == "minigrad" + path


def test_a_missing_module_is_missing(installed):
    assert importlib.util.find_spec("paddle.nothing") is None
    with pytest.raises(ModuleNotFoundError, match=r"paddle\.nn\.nothing"):
        importlib.import_module("paddle.nn.nothing")
    with pytest.raises(ImportError, match="use the top-level names"):
        importlib.import_module("paddle.fluid.dygraph")


@pytest.mark.parametrize("code", ["loss[0]", "loss.numpy()[0]", "loss[0].numpy()[0]"])
def test_a_course_from_before_scalars_may_index_one(installed, code):
    scope = {"loss": mg.to_tensor([1.0, 2.0]).mean()}
    with pytest.warns(UserWarning, match="before Paddle 2.5") as caught:
        assert eval(code, scope) == 1.5
    assert {warning.filename for warning in caught} == {"<string>"}
    with pytest.raises(IndexError):
        eval(code.replace("0", "1"), scope)
    _alias.uninstall()
    with pytest.raises(IndexError):
        eval(code, scope)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("mg.concat([x[1], x[0], x])", [9, 4, 4, 9]),
        ("mg.nn.functional.mse_loss(x.unsqueeze(1), x - 1, 'none')", [[1], [1]]),
        ("mg.nn.BCEWithLogitsLoss(reduction='none')(0 * x[:, None], x) > 0.69", [[True], [True]]),
        ("mg.sqrt(x, 7.0)", [2, 3]),
    ],
)
def test_other_slips_of_old_courses_are_warnings_too(installed, code, expected):
    scope = {"mg": mg, "x": mg.to_tensor([4.0, 9.0])}
    with pytest.warns(UserWarning, match="before Paddle 2.5|no effect") as caught:
        assert eval(code, scope).tolist() == expected
    assert [warning.filename for warning in caught] == ["<string>"]
    _alias.uninstall()
    with pytest.raises((TypeError, ValueError)):
        eval(code, scope)


def test_the_array_of_a_scalar_is_otherwise_plain(installed, tmp_path):
    ours, plain = mg.to_tensor(1.5).numpy(), np.array(1.5, "float32")
    mg.save({"loss": ours}, tmp_path / "file")
    mg.save({"loss": plain}, tmp_path / "plain")
    assert (tmp_path / "file").read_bytes() == (tmp_path / "plain").read_bytes()
    for use in (repr, str, "{:.2f}".format, float, pickle.dumps, np.mean, np.exp, mg.to_tensor):
        assert repr(use(ours)) == repr(use(plain))
    assert repr([ours + 1, ours * np.ones(2), np.array([ours])]) == repr(
        [plain + 1, plain * np.ones(2), np.array([plain])]
    )
    with pytest.raises(TypeError, match="0-d"):
        list(ours)


def test_batch_norm_passes_a_single_sample_through_as_paddle_does(installed):
    norm = mg.nn.BatchNorm2D(2, bias_attr=mg.nn.initializer.Constant(5.0))
    x = mg.to_tensor([[[[2.0]], [[3.0]]]], stop_gradient=False)
    with pytest.warns(UserWarning, match="too small to have a variance"):
        y = norm(x)
    y.sum().backward()
    assert (y.flatten().tolist(), x.grad.flatten().tolist()) == ([2.0, 3.0], [1.0, 1.0])
    assert norm.state_dict()["_mean"].tolist() == [0.0, 0.0]


def test_a_second_call_changes_nothing(installed):
    before = list(sys.meta_path), list(sys.path), dict(os.environ)
    mg.install_as("paddle")
    assert (sys.meta_path, sys.path, os.environ) == before


def test_the_real_paddle_is_not_replaced(monkeypatch):
    monkeypatch.setitem(sys.modules, "paddle", real := types.ModuleType("paddle"))
    with pytest.raises(RuntimeError, match=r"real Paddle is already imported.*Restart"):
        mg.install_as("paddle")
    assert sys.modules["paddle"] is real and not _alias.is_installed()


def test_what_a_failed_import_of_the_real_one_left_is_dropped(request):
    sys.modules["paddle.io"] = types.ModuleType("paddle.io")
    request.getfixturevalue("installed")
    assert importlib.import_module("paddle.io") is mg.io


def test_no_other_framework_is_claimed():
    with pytest.raises(ValueError, match="must be 'paddle', not 'torch'"):
        mg.install_as("torch")


def test_it_does_not_outlast_a_page(tmp_path):
    before = list(sys.meta_path), list(sys.path), os.environ.get("PYTHONPATH")
    with isolated(tmp_path):
        mg.install_as("paddle")
        importlib.import_module("paddle.nn")
    assert (sys.meta_path, sys.path, os.environ.get("PYTHONPATH")) == before
    assert not {"paddle", "paddle.nn"} & sys.modules.keys()


def test_a_place_is_a_string_with_paddles_methods(device):
    place = mg.ones([1]).place
    assert place == device == str(place) == f"{place}" == json.loads(json.dumps(place))
    assert (place.is_cpu_place(), place.is_gpu_place()) == (device == "cpu", device != "cpu")
    assert pickle.loads(pickle.dumps(place)) is copy.deepcopy(place) is place
    assert mg.to_tensor([1.0], place=mg.CPUPlace()).to(place).place == device
    assert isinstance(mg.ones([1]).cpu().place, mg.CPUPlace)
    mg.device.cuda.synchronize(place)


def test_a_course_can_cut_the_cards_number_out_of_a_place(installed):
    assert [str(mg.CPUPlace()), f"{mg.CUDAPlace(0)}"] == ["Place(cpu)", "Place(gpu:0)"]
    mg.set_device(mg.CPUPlace())
    assert str(mg.get_device()) == "cpu"


def test_a_place_can_be_read_under_to_static(device):
    function = mg.jit.to_static(
        lambda x: x + mg.to_tensor(x.place.is_cpu_place(), "float32", x.place), full_graph=True
    )
    assert [function(mg.ones([1])).item() for _ in range(2)] == [1 + (device == "cpu")] * 2


def test_there_is_one_card_at_most():
    for call in (mg.CUDAPlace, mg.device.cuda.synchronize, lambda n: mg.set_device(f"gpu:{n}")):
        with pytest.raises(ValueError, match="CUDA_VISIBLE_DEVICES"):
            call(1)


def test_the_count_says_whether_the_gpu_can_be_used():
    if mg.is_compiled_with_cuda():
        assert mg.device.cuda.device_count() == 1
        assert mg.to_tensor([1.0], place=mg.CUDAPlace(0)).place == "gpu"
    else:
        assert mg.device.cuda.device_count() == 0
        with pytest.raises(RuntimeError, match="not available"):
            mg.to_tensor([1.0], place=mg.CUDAPlace(0))


def test_disable_static_chooses_the_device(accelerator):
    mg.disable_static(accelerator)
    mg.disable_static()
    mg.disable_signal_handler()
    assert mg.get_device() == accelerator and mg.in_dynamic_mode()


def run(folder, *arguments, stdin=""):
    return subprocess.run(
        [sys.executable, "-X", "utf8", "-m", "minigrad", "run", *arguments],
        cwd=folder,
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16"])
def test_a_script_runs_as_python_would_run_it(tmp_path, encoding):
    (folder := tmp_path / "第 1 课").mkdir()
    (folder / "helper.py").write_text("import paddle.nn as nn\nlayer = nn.ReLU()\n", "utf-8")
    script = """\
import os, pickle, sys, paddle, helper
class Mine: pass
pickle.dumps(Mine())
print("这是训练的第一步", __name__, sys.argv[1:], os.path.basename(__file__), input())
print(helper.layer(paddle.to_tensor([-1.0, 2.0])).tolist())
sys.exit(7)
"""
    (folder / "训练.py").write_text(script, encoding, newline="\r\n")
    done = run(tmp_path, "第 1 课/训练.py", "--device", "x", "--", "-h", stdin="typed\n")
    assert done.stdout.splitlines() == [
        "这是训练的第一步 __main__ ['--device', 'x', '--', '-h'] 训练.py typed",
        "[0.0, 2.0]",
    ], done.stderr
    assert done.returncode == 7


@pytest.mark.numba
def test_the_pythons_that_a_script_starts_get_minigrad_too(tmp_path):
    script = """\
import multiprocessing, subprocess, sys
from paddle.nn import functional as F
import paddle
def work(n):
    return F.relu(paddle.to_tensor(n)).item()
if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.map(work, [-1.0, 2.0]), paddle.get_device(), flush=True)
    subprocess.run([sys.executable, "-c", "import paddle.io; print(paddle.io.__name__)"])
"""
    (tmp_path / "a.py").write_text(script, "utf-8")
    done = run(tmp_path, "--device", "sim", "a.py")
    assert done.stdout.splitlines() == ["[0.0, 2.0] sim", "minigrad.io"], done.stderr


@pytest.mark.parametrize(
    ("line", "error"), [("1 / 0", "ZeroDivisionError"), ("1 +* 0", "SyntaxError")]
)
def test_a_traceback_starts_in_the_script(tmp_path, line, error):
    (tmp_path / "a.py").write_text(f"import paddle\n{line}\n", "utf-16")
    done = run(tmp_path, "a.py")
    assert done.returncode == 1 and done.stderr.count("File ") == 1
    assert all(part in done.stderr for part in ('a.py", line 2', line, error))


@pytest.mark.parametrize(
    ("name", "message"), [("a.py", "does not exist"), ("a.ipynb", "install_as"), (".", "folder")]
)
def test_what_is_no_script_is_explained(tmp_path, name, message):
    done = run(tmp_path, name)
    assert done.returncode == 2 and message in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("declared", "encoding", "text"),
    [
        ("cp1252", "cp1252", "Größe"),
        ("sjis", "sjis", "学習"),
        ("utf-8", "gbk", "这是训练的第一步"),
        ("gbk", "utf-8", "第一步"),
    ],
)
def test_a_coding_line_counts_unless_it_is_stale(tmp_path, declared, encoding, text):
    (tmp_path / "-a.py").write_text(f"# coding: {declared}\nprint({text!r})\n", encoding)
    assert run(tmp_path, "--", "-a.py").stdout == text + "\n"


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_a_spawned_process_reads_the_script_as_its_parent_did(tmp_path, encoding):
    script = """\
import concurrent.futures, multiprocessing, os, paddle
class Result:
    def __init__(self):
        self.words = "这是训练的第一步", os.path.basename(__file__), paddle.__name__
if __name__ == "__main__":
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        print(*pool.submit(Result).result().words)
"""
    (tmp_path / "a.py").write_text(script, encoding)
    done = run(tmp_path, "a.py")
    assert done.stdout == "这是训练的第一步 a.py minigrad\n", done.stderr


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_a_module_that_python_cannot_read_is_explained(tmp_path, encoding):
    (tmp_path / "helper.py").write_text("text = '这是训练的第一步'\n", encoding)
    (tmp_path / "a.py").write_text("import helper\n", "utf-8")
    assert "save that file as UTF-8" in run(tmp_path, "a.py").stderr

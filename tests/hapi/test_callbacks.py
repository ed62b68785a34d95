"""When callbacks are called, what the built-in ones do, and what they print."""

import io
import itertools
import re
import sys
import types

import pytest

import minigrad as mg
from minigrad import callbacks, nn
from minigrad.callbacks import progress


class Spy(callbacks.Callback):
    def __init__(self):
        self.calls = []
        for name in dir(callbacks.Callback):
            if name.startswith("on_"):
                setattr(self, name, lambda *args, name=name: self.calls.append((name[3:], *args)))


def test_the_hooks_come_in_order_and_each_keeps_its_logs(build, data):
    model, spy = build(), Spy()
    model.fit(data, data, batch_size=[6, 10], verbose=0, callbacks=spy)
    assert (spy.model, spy.params["steps"], spy.params["metrics"]) == (model, 2, ["loss", "acc"])
    model.predict(data, 10, verbose=0, callbacks=spy)
    expected = """train_begin epoch_begin train_batch_begin train_batch_end train_batch_begin
        train_batch_end epoch_end eval_begin eval_batch_begin eval_batch_end eval_end train_end
        predict_begin predict_batch_begin predict_batch_end predict_end"""
    assert [call[0] for call in spy.calls] == expected.split()
    first, second, epoch = (spy.calls[i][-1]["loss"][0] for i in (3, 5, 6))
    assert first != second and epoch == pytest.approx(0.6 * first + 0.4 * second)


def test_stop_training_ends_this_fit_and_not_the_next(build, data):
    class Stop(callbacks.Callback):
        def on_train_batch_end(self, step, logs=None):
            self.model.stop_training = True

    rate = mg.optimizer.lr.StepDecay(0.1, 100)
    model = build(rate)
    model.fit(data, batch_size=4, epochs=5, verbose=0, callbacks=Stop())
    assert rate.last_epoch == 3
    model.fit(data, batch_size=4, epochs=2, verbose=0)
    assert rate.last_epoch == 9


class Scripted(callbacks.Callback):
    """Puts a result of its own in the logs of each evaluation."""

    def __init__(self, name, results):
        self.name, self.results, self.weights = name, results, []

    def on_eval_end(self, logs=None):
        logs[self.name] = self.results[len(self.weights)]
        self.weights.append(self.model.parameters()[0].tolist())


@pytest.mark.parametrize(
    ("name", "settings", "results", "best"),
    [
        ("loss", {}, [[3.0], [2.0], [2.0]], 1),
        ("loss", {"patience": 2}, [3.0, 4.0, 2.0, float("nan"), 2.5], 2),
        ("loss", {"min_delta": 0.5}, [3.0, 2.0, 1.75], 1),
        ("loss", {"mode": "max"}, [1.0, 2.0, 0.0], 1),
        ("acc", {"baseline": 0.5, "patience": 2}, [0.4, 0.6, 0.6, 0.55], 1),
        ("recall", {}, [0.1, 0.2, 0.1], 1),
    ],
)
def test_early_stopping_stops_at_the_last_result_and_keeps_the_best(
    name, settings, results, best, build, data, tmp_path
):
    model, script = build(), Scripted(name, results)
    both = [script, callbacks.EarlyStopping(name, verbose=0, **settings)]
    model.fit(data, data, 10, 20, save_dir=tmp_path, save_freq=50, verbose=0, callbacks=both)
    assert len(script.weights) == len(results)
    assert {path.stem for path in tmp_path.iterdir()} == {"0", "best_model", "final"}
    model.load(tmp_path / "best_model")
    assert model.parameters()[0].tolist() == script.weights[best]


def test_early_stopping_says_when_it_can_do_nothing(build, data):
    with pytest.warns(UserWarning, match="eval_data"):
        build().fit(data, batch_size=10, verbose=0, callbacks=callbacks.EarlyStopping())
    with pytest.warns(UserWarning, match=r"'val_loss'; use one of \['loss', 'acc'\]"):
        build().fit(data, data, 10, verbose=0, callbacks=callbacks.EarlyStopping("val_loss"))


def test_a_scheduler_that_needs_a_metric_is_left_to_the_user(build, data):
    model = build(rate := mg.optimizer.lr.ReduceOnPlateau(0.1))
    with pytest.raises(TypeError, match=r"LRScheduler\(by_step=False\)"):
        model.fit(data)
    model.fit(data, verbose=0, callbacks=callbacks.LRScheduler(by_step=False))
    assert rate.last_epoch == 0
    with pytest.raises(ValueError, match="by_step=False"):
        callbacks.LRScheduler(by_epoch=True)


def test_lines_come_at_log_freq_and_verbose_0_prints_nothing(build, data, capsys, tmp_path):
    build().fit(data, data, verbose=0, save_dir=tmp_path)
    assert capsys.readouterr() == ("", "")
    build().fit(data, data, batch_size=[1, 10], log_freq=5)
    assert re.sub(r"\d+\.\d+|\d+(?=ms)", "N", capsys.readouterr().out).splitlines() == [
        "Epoch 1/1",
        "step  5/10 - loss: N - acc: N - Nms/step",
        "step 10/10 - mean loss: N - acc: N - Nms/step",
        "Eval",
        "step 1/1 - mean loss: N - acc: N - Nms/step",
        "Eval samples: 10",
    ]


@pytest.fixture
def show(monkeypatch):
    """Evaluate four batches with a bar, by a clock that moves a second whenever it is read."""

    def show(where, columns=80, form=list):
        stream = io.TextIOWrapper(io.BytesIO(), "gbk", newline="")
        stream.isatty = lambda: where == "terminal"
        model = mg.Model(nn.ReLU())
        model.prepare(loss=nn.L1Loss())
        batches = form([(mg.zeros([2]), mg.full([2], y)) for y in (100.0, 1.0, 1.0, 2.0)])
        with monkeypatch.context() as patch:
            clock = types.SimpleNamespace(monotonic=itertools.count().__next__)
            patch.setattr(progress, "time", clock)
            patch.setattr(sys, "stdout", stream)
            patch.setenv("COLUMNS", str(columns))
            patch.setitem(sys.modules, "ipykernel", types.ModuleType("ipykernel"))
            if where != "notebook":
                del sys.modules["ipykernel"]
            try:
                model.evaluate(batches, verbose=1)
            except KeyboardInterrupt:
                print("stopped")
        stream.seek(0)
        return stream.read()

    return show


def test_a_log_file_gets_the_finished_bar_alone(show):
    bar = "step 4/4 [===============] 00:04<00:00 - mean loss: 26.0000"
    assert show("file") == f"Eval\n{bar}\nEval samples: 8\n"


@pytest.mark.parametrize("where", ["terminal", "notebook"])
def test_a_bar_is_redrawn_in_place_and_covers_the_one_before(show, where):
    frames = show(where).split("\n")[1].split("\r")[1:]
    assert [frame[:8] for frame in frames] == [f"step {i}/4" for i in range(1, 5)]
    assert "[=======>.......]" in frames[1] and all(map(str.isascii, frames))
    assert list(map(len, frames)) == sorted(map(len, frames))


def test_a_narrow_terminal_wraps_only_the_last_bar(show):
    *frames, last = show("terminal", columns=40).split("\n")[1].split("\r")[1:]
    assert set(map(len, frames)) == {39} and last.endswith("mean loss: 26.0000")


def test_a_bar_of_unknown_length_is_closed_by_ctrl_c(show):
    def interrupted(batches):
        yield batches[0]
        raise KeyboardInterrupt

    assert show("terminal", form=interrupted) == "Eval\n\rstep 1 00:02 - loss: 100.0000\nstopped\n"

"""Model, beyond what the cases recorded from Paddle show."""

import subprocess
import sys

import numpy as np
import pytest

import minigrad as mg
import minigrad.nn.functional as F
from minigrad import nn
from minigrad.static import InputSpec

QUIET = {"batch_size": 4, "verbose": 0, "shuffle": False}


def weights(model):
    return [p.tolist() for p in model.parameters()]


def test_it_is_loaded_only_when_used():
    code = (
        "import sys, minigrad; lazy = 'hapi', 'metric', 'callbacks', 'static'\n"
        "assert not any(f'minigrad.{name}' in sys.modules for name in lazy)\n"
        "minigrad.Model; assert 'tqdm' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code], timeout=120).returncode == 0


def test_fit_takes_the_steps_of_a_loop_written_by_hand(device, build, data):
    model, by_hand = build(), build()
    mg.seed(1)
    model.fit(data, batch_size=4, epochs=2, verbose=0)
    optimizer = mg.optimizer.Adam(0.1, parameters=by_hand.parameters())
    mg.seed(1)
    for _ in range(2):
        for x, y in mg.io.DataLoader(data, batch_size=4, shuffle=True):
            optimizer.minimize(F.cross_entropy(by_hand.network(x), y))
            optimizer.clear_grad()
    assert weights(model) == weights(by_hand)
    assert {p.dtype.name for p in model.parameters()} == {"float32"}


@pytest.mark.parametrize("wrap", [mg.jit.to_static, mg.DataParallel])
def test_a_wrapped_network_trains_alike(wrap, build, data):
    plain, wrapped = build(), mg.Model(wrap(build().network))
    wrapped.prepare(mg.optimizer.Adam(0.1, parameters=wrapped.parameters()), F.cross_entropy)
    for model in plain, wrapped:
        model.fit(data, data, **QUIET)
    np.testing.assert_allclose(weights(wrapped)[0], weights(plain)[0], rtol=1e-5)


def test_batches_go_to_the_device_of_the_network(accelerator, build, data):
    model = build()
    model.network.to(accelerator)
    model.fit(data, **QUIET)
    assert model.predict_batch(np.ones((2, 3), "float32"))[0].shape == (2, 3)


@pytest.mark.parametrize("form", [lambda loader: loader, list, iter])
def test_batches_of_any_form_train_alike_and_leave_no_gradient_unused(form, build, data):
    model, expected = build(), build()
    expected.fit(data, accumulate_grad_batches=2, **QUIET)
    model.fit(form(mg.io.DataLoader(data, batch_size=4)), accumulate_grad_batches=2, verbose=0)
    assert weights(model) == weights(expected)


def test_the_loss_of_evaluate_does_not_depend_on_the_batch_size(build, data):
    model = build()
    x, y = data.tensors
    model.train_batch(x, y)  # which the metric must forget
    loss, acc = F.cross_entropy(model.network(x), y), mg.metric.accuracy(model.network(x), y)
    for size in 1, 4, 10:
        result = model.evaluate(data, size, verbose=0)
        assert result == {"loss": [pytest.approx(loss.item())], "acc": pytest.approx(acc.item())}


def test_num_iters_counts_training_batches_alone(build, data):
    rate = mg.optimizer.lr.StepDecay(0.1, 100)
    model = build(rate)
    model.fit(data, data, num_iters=6, **QUIET)
    assert rate.last_epoch == 6
    model.fit(data, epochs=2, **QUIET)
    assert rate.last_epoch == 12


def test_num_iters_goes_on_through_data_of_unknown_length(build, data, capsys):
    class Stream:
        def __iter__(self):
            yield from mg.io.DataLoader(data, batch_size=4)  # 3 batches

    rate = mg.optimizer.lr.StepDecay(0.1, 100)
    model = build(rate)
    model.fit(Stream(), num_iters=7)
    assert rate.last_epoch == 7 and "Epoch 3\n" in capsys.readouterr().out
    model.fit(iter(Stream()), num_iters=7, verbose=0)
    assert rate.last_epoch == 10


def test_a_folder_that_is_named_twice_is_saved_to_once(build, data, tmp_path, capsys):
    keep = mg.callbacks.ModelCheckpoint(save_dir=tmp_path)
    build().fit(data, batch_size=4, save_dir=str(tmp_path), callbacks=keep)
    assert capsys.readouterr().out.count("Saved a checkpoint") == 2  # epoch 0, and 'final'


@pytest.mark.parametrize("where", ["backward", "callback"])
def test_after_ctrl_c_training_goes_on_as_if_that_batch_had_not_begun(where, build, data):
    model, fresh = build(), build()

    def interrupt(*_):
        raise KeyboardInterrupt

    stop = mg.callbacks.Callback()
    stop.on_train_batch_end = interrupt
    first = model.network[0]
    hook = first.register_forward_post_hook(lambda _, x, y: y.register_hook(interrupt) and None)
    if where == "callback":
        hook.remove()
    with pytest.raises(KeyboardInterrupt):
        model.fit(data, callbacks=stop, accumulate_grad_batches=2, **QUIET)
    hook.remove()
    for each in model, fresh:
        each.fit(data, **QUIET)
    assert weights(model) == weights(fresh)


class Masked(nn.Layer):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(3, 3)

    def forward(self, x, mask=None):
        return self.linear(x)


def test_specs_say_how_many_fields_are_inputs(data):
    model = mg.Model(Masked())
    model.prepare(loss=nn.CrossEntropyLoss())
    with pytest.raises(TypeError) as caught:
        model.evaluate(data, verbose=0)
    assert "2 of the batch's fields as inputs, and 0 as labels" in caught.value.__notes__[0]
    model = mg.Model(Masked(), InputSpec([None, 3]))
    model.prepare(loss=nn.CrossEntropyLoss())
    assert list(model.evaluate(data, verbose=0)) == ["loss"]


def test_any_number_of_inputs_needs_specs_only_where_there_are_labels(data):
    class Total(nn.Layer):
        def forward(self, *inputs):
            return sum(x.sum() for x in inputs)

    model = mg.Model(Total())
    [totals] = model.predict([(np.ones(2), np.ones(3))] * 2, verbose=0, stack_outputs=True)
    assert totals.tolist() == [5, 5]
    model.prepare(loss=F.mse_loss)
    with pytest.raises(TypeError, match="InputSpec for each input"):
        model.evaluate(data)


def test_predict_joins_vectors_of_unequal_length_and_passes_over_file_names():
    class Named(mg.io.Dataset):
        def __len__(self):
            return 5

        def __getitem__(self, i):
            return float(i), f"{i}.png"

    [y] = mg.Model(nn.ReLU()).predict(Named(), 2, stack_outputs=True, verbose=0)
    assert y.tolist() == [0, 1, 2, 3, 4]


def test_a_list_of_samples_is_not_silently_taken_for_batches(build, data):
    with pytest.warns(UserWarning, match="taken as a whole batch"):
        build().predict([data[0]], batch_size=4, verbose=0)


def test_a_loaded_model_resumes_exactly(device, build, data, tmp_path):
    straight, first, second = (build(mg.optimizer.lr.StepDecay(0.1, 2)) for _ in range(3))
    straight.fit(data, epochs=2, **QUIET)
    first.fit(data, **QUIET)
    first.save(tmp_path / "模型 v1.5")
    second.load(tmp_path / "模型 v1.5.pdparams")
    second.fit(data, **QUIET)
    assert weights(second) == weights(straight)


def test_files_that_do_not_fit_change_nothing_unless_that_is_asked_for(build, data, tmp_path):
    trained, path = build(), tmp_path / "m"
    trained.fit(data, **QUIET)
    trained.save(path)
    wider, other = build(classes=5), build(kind=mg.optimizer.SGD)
    for model, advice in (wider, "skip_mismatch=True"), (other, "reset_optimizer=True"):
        before = weights(model)
        with pytest.raises(ValueError, match=advice):
            model.load(path)
        assert weights(model) == before
    other.load(path, reset_optimizer=True)
    assert weights(other) == weights(trained)
    head = weights(wider)[2:]
    with pytest.warns(UserWarning, match=r"2.bias has shape \[3\] there, but \[5\] here"):
        wider.load(path, skip_mismatch=True)
    assert weights(wider) == weights(trained)[:2] + head


def test_summary_knows_the_inputs_from_a_spec_or_from_a_batch(build, data, capsys):
    mg.Model(nn.Embedding(5, 2), InputSpec([None, 7], "int64")).summary()
    assert "[1, 7, 2]" in capsys.readouterr().out
    model = build()
    with pytest.raises(ValueError, match="needs an input_size"):
        model.summary()
    model.fit(data, **QUIET)
    assert model.summary() == {"total_params": 31, "trainable_params": 31}


def train_with(model, data, loss):
    model.prepare(mg.optimizer.SGD(0.1, model.parameters()), loss)
    model.fit(data, **QUIET)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda m, d: mg.Model(nn.Linear), TypeError, "Layer object"),
        (lambda m, d: mg.Model(m.network, [None, 3]), TypeError, "InputSpec"),
        (lambda m, d: mg.Model(m.network).fit(d), RuntimeError, "call prepare"),
        (lambda m, d: mg.Model(m.network).evaluate(d), RuntimeError, "call prepare"),
        (lambda m, d: m.prepare(nn.MSELoss()), TypeError, "optimizer must be"),
        (lambda m, d: m.prepare(loss=nn.MSELoss), TypeError, "loss must be"),
        (lambda m, d: m.prepare(metrics=["acc"]), TypeError, "each metric"),
        (lambda m, d: m.prepare(metrics=[mg.metric.Recall()] * 2), ValueError, "its own"),
        (lambda m, d: m.fit(), TypeError, "train_data must be"),
        (lambda m, d: m.fit(d, epochs=0), ValueError, "epochs"),
        (lambda m, d: m.fit(d, batch_size=[1, 2, 3]), ValueError, "one size or two"),
        (lambda m, d: m.fit(d, verbose=3), ValueError, "verbose must be"),
        (lambda m, d: m.fit(d, num_iters=0), ValueError, "num_iters"),
        (lambda m, d: m.fit(d, callbacks=mg.callbacks.Callback), TypeError, "an object"),
        (lambda m, d: m.fit(d, batch_size=11, drop_last=True), ValueError, "no batch"),
        (lambda m, d: m.fit(iter([d[:4]]), epochs=2), ValueError, "used up"),
        (lambda m, d: train_with(m, d, lambda y, t: 1.0), TypeError, "must give a Tensor"),
        (lambda m, d: train_with(m, d, lambda y, t: y), ValueError, "take its mean"),
        (lambda m, d: m.save("m", training=False), ValueError, "static program"),
        (lambda m, d: m.save("run/"), ValueError, "end in a name"),
        (lambda m, d: m.load("absent"), FileNotFoundError, "no absent.pdparams"),
    ],
)
def test_a_slip_is_explained(call, error, message, build, data):
    with pytest.raises(error, match=message):
        call(build(), data)

"""Metrics, beyond what the cases recorded from Paddle show."""

import numpy as np
import pytest

import minigrad as mg
from minigrad.metric import Accuracy, Metric, Precision, Recall, accuracy

SCORES = np.array([[[3.0, 2, 1], [1, 3, 2]], [[1, 2, 3], [2, 2, 0]]], "float32")
LABELS = np.array([[0, 2], [0, 0]])


@pytest.mark.parametrize("form", [lambda y: y, lambda y: y[..., None], lambda y: np.eye(3)[y]])
@pytest.mark.parametrize("rows", [(2, 2), (4,)])
def test_every_form_of_label_gives_one_accuracy(form, rows, device):
    scores, labels = mg.to_tensor(SCORES.reshape(*rows, 3)), form(LABELS.reshape(rows))
    assert [accuracy(scores, labels, k).item() for k in (1, 2, 3)] == [0.5, 0.75, 1]


def test_accuracy_can_be_traced(device):
    static = mg.jit.to_static(accuracy, full_graph=True)
    scores = mg.to_tensor(SCORES[0], stop_gradient=False)
    results = [static(scores, mg.to_tensor(y)) for y in ([0, 2], [0, 1])]
    assert [(y.item(), y.stop_gradient) for y in results] == [(0.5, True), (1, True)]


def test_one_score_for_each_sample_is_no_choice():
    with pytest.warns(UserWarning, match="means nothing"):
        accuracy([[0.9], [0.1]], [[1], [0]])


@pytest.mark.parametrize("kind", [Accuracy, Precision, Recall])
def test_a_metric_is_zero_again_after_reset(kind, device):
    metric = kind()
    metric.update(mg.ones([2, 1]), mg.ones([2, 1]))
    assert metric.accumulate() == 1
    metric.reset()
    assert metric.accumulate() == 0


def test_a_half_is_class_one_for_both_precision_and_recall():
    for metric in Precision(), Recall():
        metric.update([[0.5], [0.2]], [1, 0])
        assert metric.accumulate() == 1


def test_a_subclass_needs_no_init_and_is_given_ndarrays(build, data):
    class Kinds(Metric):
        def __init__(self):
            self.kinds = set()

        def update(self, output, label):
            self.kinds |= {type(output), type(label)}

        def accumulate(self):
            return [1, 2]

        def reset(self):
            pass

        def name(self):
            return ["one", "two"]

    model = build()
    model.prepare(metrics=(metric := Kinds()))
    assert model.evaluate(data, verbose=0) == {"one": 1, "two": 2}
    assert metric.kinds == {np.ndarray}


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: accuracy([1, 0], [1, 0]), ValueError, "no argmax"),
        (lambda: accuracy(SCORES[0], [0, 1, 2]), ValueError, r"shape \[2\] or \[2, 1\]"),
        (lambda: accuracy(SCORES, LABELS, 4), ValueError, "at most the number of classes, 3"),
        (lambda: Accuracy(5), TypeError, "a tuple"),
        (lambda: Accuracy((0,)), ValueError, "at least 1"),
        (lambda: Accuracy().update(SCORES, LABELS), ValueError, "what compute returned"),
        (lambda: Precision().update([2.0], [1]), ValueError, "sigmoid"),
        (lambda: Recall().update([[0.2, 0.8]], [1]), ValueError, "class 1 alone"),
        (Metric, TypeError, "abstract"),
    ],
)
def test_a_slip_is_explained(call, error, message):
    with pytest.raises(error, match=message):
        call()

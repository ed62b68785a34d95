"""The corners of the schedulers that the recorded runs do not reach."""

import math
import re

import numpy as np
import pytest

import minigrad as mg
from minigrad.optimizer import lr


def test_the_count_starts_at_zero_and_can_be_moved():
    assert lr.LearningRateDecay is lr.LRScheduler
    assert lr.ExponentialDecay(1.0, 0.5).last_epoch == 0

    class Halving(lr.LRScheduler):
        def get_lr(self):
            return self.base_lr * 0.5**self.last_epoch

    scheduler = Halving(1.0, last_epoch=1)
    assert scheduler() == 0.25
    scheduler.step(3)
    assert (scheduler.last_epoch, scheduler()) == (3, 0.125)


def test_verbose_prints_each_rate(capsys):
    lr.StepDecay(1.0, 1).step()
    lr.StepDecay(1.0, 1, verbose=True).step()
    assert capsys.readouterr().out.splitlines() == [
        "StepDecay, step 0: the learning rate is 1",
        "StepDecay, step 1: the learning rate is 0.1",
    ]


def test_warmup_saves_an_inner_scheduler_that_has_a_memory():
    class Halving(lr.LRScheduler):
        def get_lr(self):
            return self.last_lr / 2

    first, second = (lr.LinearWarmup(Halving(1.0), 1, 0, 1) for _ in range(2))
    for _ in range(3):
        first.step()
    second.set_state_dict(first.state_dict())
    first.step()
    second.step()
    assert first() == second() == 1 / 32


@pytest.mark.parametrize(
    ("metrics", "rate"),
    [
        ([math.nan, 3, 2, 1], 1),
        ([math.inf, 3, 2, 1], 1),
        ([1, math.nan, math.nan], 0.5),
        ([-1, -1, -1], 0.5),
        ([-1, -2, -3], 1),
        ([np.float32(1), np.ones(1), mg.ones([1])], 0.5),
    ],
)
def test_plateaus_of_unusual_metrics(metrics, rate):
    scheduler = lr.ReduceOnPlateau(1.0, factor=0.5, patience=1)
    for metric in metrics:
        scheduler.step(metric)
    assert scheduler() == rate


def test_a_cut_below_epsilon_is_not_made():
    scheduler = lr.ReduceOnPlateau(1.0, factor=0.5, patience=0, epsilon=0.3)
    for _ in range(5):
        scheduler.step(1)
    assert scheduler() == 0.5


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: lr.StepDecay(1.0, 0), ValueError, "step_size must be at least 1"),
        (lambda: lr.StepDecay(1.0, 2.5), ValueError, "whole number"),
        (lambda: lr.StepDecay(lr=1.0, step_size=2), TypeError, "use learning_rate="),
        (lambda: lr.StepDecay(mg.optimizer.SGD(1, [mg.ones([])]), 2), TypeError, "not the"),
        (lambda: lr.StepDecay(1.0, 2).step(0.37), ValueError, "epoch must be a whole number"),
        (lambda: lr.MultiStepDecay(1.0, [5, 2]), ValueError, "must rise"),
        (lambda: lr.MultiStepDecay(1.0, 5), TypeError, "list of counts"),
        (lambda: lr.PiecewiseDecay([1], [1.0]), ValueError, "need 2 values, not 1"),
        (lambda: lr.CosineAnnealingDecay(1.0, 0), ValueError, "T_max"),
        (lambda: lr.LambdaDecay(1.0, 0.5), TypeError, "a function"),
        (lambda: lr.LambdaDecay(1.0, lambda t: -t).step(), ValueError, "rate of LambdaDecay"),
        (lambda: lr.LinearWarmup(lr.ReduceOnPlateau(1.0), 1, 0, 1), TypeError, "no metric"),
        (lambda: lr.ReduceOnPlateau(1.0, mode="low"), ValueError, "'min' or 'max'"),
        (lambda: lr.ReduceOnPlateau(1.0, threshold_mode="%"), ValueError, "'rel' or 'abs'"),
        (lambda: lr.ReduceOnPlateau(1.0, factor=1), ValueError, "below 1"),
        (lambda: lr.ReduceOnPlateau(1.0).step(), TypeError, "metrics"),
        (lambda: lr.LRScheduler(1.0), NotImplementedError, "get_lr"),
        (
            lambda: lr.ReduceOnPlateau(1.0).set_state_dict(lr.StepDecay(1.0, 2).state_dict()),
            ValueError,
            "num_bad_epochs",
        ),
    ],
)
def test_mistakes_are_explained(make, error, words):
    with pytest.raises(error, match=re.escape(words)):
        make()


def test_a_cosine_resumed_by_last_epoch_is_where_it_would_have_been():
    stepped = lr.CosineAnnealingDecay(1.0, 10, 0.1)
    for _ in range(5):
        stepped.step()
    assert lr.CosineAnnealingDecay(1.0, 10, 0.1, 4)() == stepped() == pytest.approx(0.55)

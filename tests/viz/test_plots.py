import matplotlib
import numpy as np
import pytest

import minigrad as mg
from minigrad import viz

matplotlib.use("Agg")


def trainable(values):
    return mg.to_tensor(values, stop_gradient=False)


def test_loss_curves(device):
    train = [mg.to_tensor(value) for value in (4.0, 2.0, 6.0)]
    ax = viz.plot_losses({"train": train, "test": {3: 1.5}}, smooth=2, log=True)
    smooth, raw, test = (line.get_xydata().tolist() for line in ax.lines)
    assert (smooth, raw, test) == ([[1, 4], [2, 3], [3, 4]], [[1, 4], [2, 2], [3, 6]], [[3, 1.5]])
    assert [text.get_text() for text in ax.get_legend().texts] == ["train", "test"]
    assert ax.get_yscale() == "log"
    assert viz.plot_losses({10: 1.0}, ax=ax) is ax


def test_gradients_by_layer_name_what_has_no_bar():
    names = ["huge", "dead", "broken", "unused $^$"]
    tensors = {name: trainable([0.0, 0.0]) for name in names}
    for name, g in zip(names, [[3e30, 4e30], [0.0, 0.0], [np.nan, 1.0]], strict=False):
        tensors[name].grad = g
    ax = viz.plot_layer_gradients(tensors)
    assert [bar.get_width() for bar in ax.patches] == [pytest.approx(5e30)]
    assert [text.get_text() for text in ax.texts] == ["0.0", "nan", "None"]
    ax.figure.canvas.draw()


def test_gradients_by_step():
    x, steps = trainable(np.ones((2, 4))), [trainable([1.0]), trainable([1.0])]
    ((x * mg.to_tensor([[1.0], [3.0]])).sum() + steps[0] * 5 - steps[1]).backward()
    ax = viz.plot_step_gradients({"one": x, "list": steps}, axis=0)
    assert [line.get_ydata().tolist() for line in ax.lines] == [[2, 6], [5, 1]]


def test_paths_may_diverge():
    paths = {"good": [mg.to_tensor([1.0, 1.0]), mg.zeros([2])], "bad": [[1, 1], [np.inf, np.nan]]}
    ax = viz.plot_paths(lambda x, y: mg.log(x * x) + y * y, paths, ylim=(-3, 3))
    assert (ax.get_xlim(), ax.get_ylim()) == ((-0.15, 1.15), (-3, 3))
    assert ax.lines[0].get_xydata().tolist() == [[1, 1], [0, 0]]
    assert ax.collections


@pytest.mark.parametrize(
    ("plot", "message"),
    [
        (lambda: viz.plot_losses([]), "list of losses"),
        (lambda: viz.plot_losses({}), "nothing to plot"),
        (lambda: viz.plot_losses([1.0], smooth=0.9), "from 1 up"),
        (lambda: viz.plot_layer_gradients([trainable(1.0)]), "a Layer or a dict"),
        (lambda: viz.plot_layer_gradients({"w": trainable(1.0)}), r"call backward\(\)"),
        (lambda: viz.plot_step_gradients(mg.ones([1, 2])), "retain_grads"),
        (lambda: viz.plot_paths(lambda x, y: x, [1.0, 2.0]), r"\[steps, 2\]"),
        (lambda: viz.plot_paths(lambda x, y: x.sum(), [[1.0, 2.0]]), "for each point"),
    ],
)
def test_mistakes_are_explained(plot, message):
    with pytest.raises((TypeError, ValueError), match=message):
        plot()


@pytest.mark.filterwarnings("ignore:.set_params")  # names on an axis have no whole steps
def test_curves_take_the_next_colours_of_the_axes_they_are_given():
    ax = viz.plot_losses({"b": [1, 2]}, smooth=2, ax=viz.plot_losses({"a": {"first": 1.0}}))
    first, smooth, faint = (line.get_color() for line in ax.lines)
    assert first != smooth == faint
    assert list(ax.lines[0].get_xdata()) == ["first"]


def test_limits_and_smoothing_may_come_from_numpy():
    limits = np.array([-1.0, 2.0])
    ax = viz.plot_paths(lambda x, y: x * y, [[0, 0], [1, 1]], limits, limits)
    assert ax.get_xlim() == ax.get_ylim() == (-1, 2)
    assert viz.plot_losses([4, 2], np.int64(2)).lines[0].get_ydata().tolist() == [4, 3]

"""Plots of training. Each is described as a chart, and then put on matplotlib's axes if any."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import numpy as np

from minigrad.autograd.mode import no_grad
from minigrad.ops.coercion import TensorLike, to_axis
from minigrad.tensor import Tensor
from minigrad.viz import description, figures
from minigrad.viz.arguments import numbers
from minigrad.viz.chart import Chart, has_matplotlib

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from typing_extensions import TypeVar

    from minigrad.nn import Layer

    Where = TypeVar("Where", bound=Axes | Chart, default=Axes)

Curve: TypeAlias = "TensorLike | Mapping[float, float]"
Steps: TypeAlias = Tensor | Sequence[Tensor]

# Charts made for want of matplotlib. A live page shows them as it would show open figures.
OPEN: deque[Chart] = deque(maxlen=20)


def plot_losses(
    losses: Curve | Mapping[str, Curve], smooth: int = 1, log: bool = False, ax: Where | None = None
) -> Where:
    """Plot one or more loss curves against the step.

    Args:
        losses: A list with the loss of each step; or, for a loss that is measured now and then, a
            dict from step to loss; or a dict of those by name.
        smooth: Draw the mean of up to this many latest steps over a faint copy of each list, to
            show the trend under the noise.
        log: Use a logarithmic scale for the loss.
        ax: Where to draw, if not in a new figure: matplotlib's axes, or a ``Chart``.

    Returns:
        ``ax``; or else new matplotlib axes, or a new chart where there is no matplotlib.

    Examples:
        >>> # doctest: +REQUIRES(env:matplotlib)
        >>> import minigrad as mg
        >>> ax = mg.viz.plot_losses({'train': [2.3, 1.1, 0.7, 0.5], 'test': {2: 1.3, 4: 0.8}})
        >>> ax.figure.savefig('losses.png')
    """
    if isinstance(smooth, (list, Mapping)):
        raise TypeError("give several curves as one dict, such as {'train': a, 'test': b}")
    if not isinstance(smooth, (int, np.integer)) or smooth < 1:
        raise ValueError(f"smooth is a number of steps, from 1 up, not {smooth!r}")
    by_step = isinstance(losses, Mapping) and not any(isinstance(key, str) for key in losses)
    curves = _by_name({"": losses} if by_step and losses else losses)
    chart = _chart(ax, "step", "loss")
    chart.set(ylog=log or chart._options["ylog"])
    for name, curve in curves.items():
        sparse = isinstance(curve, Mapping)
        values = numbers(list(curve.values()) if sparse else curve)
        if values.shape[1:] not in ((), (1,)) or not values.ndim or not values.size:
            raise ValueError(f"a curve is a list of losses, not of shape {list(values.shape)}")
        values = values.ravel()
        steps = list(curve) if sparse else np.arange(1, len(values) + 1)
        if sparse and _is_for_matplotlib(ax):
            chart.line(values, label=name, style="o-")
            chart._marks[-1]["x"] = steps  # which may be dates or names
        elif smooth > 1 and not sparse:
            sums = np.convolve(values, np.ones(min(smooth, len(values))))[: len(values)]
            chart.line(steps, sums / np.minimum(steps, smooth), label=name)
            chart.line(steps, values, color=chart._marks[-1]["colors"], opacity=0.2, width=0.8)
        else:
            chart.line(steps, values, label=name, style="o-" if sparse else "-")

    def finish(axes: Axes) -> None:
        axes.set_yscale("log" if log else "linear")
        _finish(axes, curves, whole_steps=True)

    return _deliver(chart, ax, finish)


def plot_layer_gradients(
    parameters: Layer | Mapping[str, Tensor], ax: Where | None = None
) -> Where:
    """Plot the norm of each parameter's gradient, to see in which layer gradients fade or blow up.

    Call it after ``backward()``. A gradient that is missing, zero or not finite gets a word in
    place of a bar. :chapter:`10` reads such a plot.

    Args:
        parameters: A model, or tensors by name.
        ax: Where to draw, if not in a new figure: matplotlib's axes, or a ``Chart``.

    Returns:
        ``ax``; or else new matplotlib axes, or a new chart where there is no matplotlib.

    Examples:
        >>> # doctest: +REQUIRES(env:matplotlib)
        >>> import minigrad as mg
        >>> net = mg.nn.Sequential(mg.nn.Linear(4, 8), mg.nn.Tanh(), mg.nn.Linear(8, 1))
        >>> net(mg.ones([2, 4])).sum().backward()
        >>> ax = mg.viz.plot_layer_gradients(net)
        >>> [label.get_text() for label in ax.get_yticklabels()]
        ['0.weight', '0.bias', '2.weight', '2.bias']
    """
    if hasattr(parameters, "named_parameters"):
        parameters = dict(parameters.named_parameters())
    if not isinstance(parameters, Mapping):
        raise TypeError(f"give a Layer or a dict of tensors, not a {type(parameters).__name__}")
    grads = [x.grad for x in parameters.values()]
    if all(g is None for g in grads):
        raise ValueError("no parameter has a gradient yet; call backward() first")
    chart = _chart(ax, r"$\Vert \partial L / \partial p \Vert$", "")
    for row, g in enumerate(grads):
        norm = None if g is None else np.linalg.norm(numbers(g))
        if norm and np.isfinite(norm):
            chart.bars(row, norm, color=0, horizontal=True).set(xlog=True)
        else:
            chart.text(0, row, str(norm), color=3, align="left")
            chart._marks[-1]["x"] = None  # at the edge, wherever that comes to be
    chart.set(ylim=(len(grads) - 0.5, -0.5))
    chart._options["yticks"] = dict(enumerate(map(str, parameters)))

    def finish(axes: Axes) -> None:
        if chart._options["xlog"]:
            axes.set_xscale("log", nonpositive="clip")
        axes.set_yticks(range(len(grads)), list(parameters), parse_math=False)
        axes.set_ylim(len(grads) - 0.5, -0.5)
        axes.grid(False, axis="y")

    return _deliver(chart, ax, finish)


def plot_step_gradients(
    sequences: Steps | Mapping[str, Steps], axis: int = 1, ax: Where | None = None
) -> Where:
    """Plot the norm of the gradient at each time step, to see how far back in time it reaches.

    Call it after ``backward()``. :chapter:`11` reads such a plot.

    Args:
        sequences: A tensor that has a ``.grad``, such as an input with ``stop_gradient=False``; or
            a list with one for each step, such as hidden states after ``retain_grads()``; or a dict
            of those by name.
        axis: The time axis of a single tensor.
        ax: Where to draw, if not in a new figure: matplotlib's axes, or a ``Chart``.

    Returns:
        ``ax``; or else new matplotlib axes, or a new chart where there is no matplotlib.

    Examples:
        >>> # doctest: +REQUIRES(env:matplotlib)
        >>> import minigrad as mg
        >>> x = mg.to_tensor([[1.0, 1.0, 1.0]], stop_gradient=False)
        >>> h = 0
        >>> for t in range(3):
        ...     h = 0.5 * h + x[:, t]
        >>> h.backward()
        >>> mg.viz.plot_step_gradients(x).lines[0].get_ydata()
        array([0.25, 0.5 , 1.  ])
    """
    curves = {}
    for name, steps in _by_name(sequences).items():
        if isinstance(steps, Tensor):
            grads = list(np.moveaxis(_gradient(steps), to_axis(axis, steps.ndim), 0))
        else:
            grads = [_gradient(x) for x in steps]
        curves[name] = np.array([np.linalg.norm(g) for g in grads])
    log = any((norms > 0).any() for norms in curves.values())
    chart = _chart(ax, "$t$", r"$\Vert \partial L / \partial x_t \Vert$").set(ylog=log)
    for name, norms in curves.items():
        chart.line(np.arange(1, len(norms) + 1), norms, style=".-", size=6, label=name)

    def finish(axes: Axes) -> None:
        if log:
            axes.set_yscale("log", nonpositive="mask")
        _finish(axes, curves, whole_steps=True)

    return _deliver(chart, ax, finish)


def plot_paths(
    function: Callable[[Tensor, Tensor], TensorLike],
    paths: TensorLike | Mapping[str, TensorLike],
    xlim: tuple[float, float] | None = None,
    ylim: tuple[float, float] | None = None,
    ax: Where | None = None,
) -> Where:
    """Plot the paths of optimizers over the contours of a loss. :chapter:`7` compares some.

    Args:
        function: The loss, ``function(x, y)``. It is called once, on a grid of points, so it must
            work element by element.
        paths: The points that an optimizer visited, ``[steps, 2]``, or a dict of those by name.
            Collect them with ``p.tolist()``: ``p`` itself changes at each step.
        xlim: The range of x, if not that of the paths. Give it when a path flies off.
        ylim: The same for y.
        ax: Where to draw, if not in a new figure: matplotlib's axes, or a ``Chart``.

    Returns:
        ``ax``; or else new matplotlib axes, or a new chart where there is no matplotlib.

    Examples:
        >>> # doctest: +REQUIRES(env:matplotlib)
        >>> import minigrad as mg
        >>> path = [[4 * 0.9**t, (-0.8) ** t] for t in range(20)]
        >>> ax = mg.viz.plot_paths(lambda x, y: x * x + 18 * y * y, {'SGD': path})
        >>> ax.figure.savefig('paths.png')
    """
    curves = {name: numbers(path) for name, path in _by_name(paths).items()}
    for path in curves.values():
        if path.shape[1:] != (2,) or not len(path):
            raise ValueError(f"a path has shape [steps, 2], not {list(path.shape)}")
    xs, ys = np.concatenate(list(curves.values())).T
    chart = _chart(ax, "$x$", "$y$")
    largest = np.inf if _is_for_matplotlib(ax) else description.LARGEST / 2
    xlim = _span(xs, largest) if xlim is None else xlim
    ylim = _span(ys, largest) if ylim is None else ylim
    x, y = np.meshgrid(np.linspace(*xlim, 160), np.linspace(*ylim, 160))
    with no_grad(), np.errstate(all="ignore"):
        z = numbers(function(Tensor(x), Tensor(y)))
    if z.shape != x.shape:
        raise ValueError(
            f"function(x, y) must give a loss for each point: it gave shape {list(z.shape)} "
            f"for {list(x.shape)}. Leave out any sum() or mean()."
        )
    chart.contour(x[0], y[:, 0], z)
    for name, path in curves.items():
        chart.line(path[:, 0], path[:, 1], style=".-", width=1.2, label=name)
        chart.points(path[0, 0], path[0, 1], color="black", size=5)
    if not _is_for_matplotlib(ax):
        chart.set(xlim=xlim, ylim=ylim)

    def finish(axes: Axes) -> None:
        axes.set(xlim=xlim, ylim=ylim)
        axes.grid(False)
        _finish(axes, curves, whole_steps=False)

    return _deliver(chart, ax, finish)


def _by_name(data: Any) -> Mapping[Any, Any]:
    if isinstance(data, Mapping) and not data:
        raise ValueError("there is nothing to plot: the dict is empty")
    return data if isinstance(data, Mapping) else {"": data}


def _gradient(x: Tensor) -> np.ndarray[Any, Any]:
    if not isinstance(x, Tensor) or x.grad is None:
        raise ValueError(
            "give tensors that have a .grad: before backward(), set stop_gradient=False on an "
            "input, or call retain_grads() on a computed tensor"
        )
    return numbers(x.grad)


def _span(values: np.ndarray[Any, Any], largest: float) -> tuple[float, float]:
    finite = values[np.abs(values) < largest]
    low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
    margin = (high - low) * 0.15 or 1
    return low - margin, high + margin


def _is_for_matplotlib(ax: object) -> bool:
    return has_matplotlib() if ax is None else not isinstance(ax, Chart)


def _chart(ax: object, xlabel: str, ylabel: str) -> Chart:
    """The chart to describe a plot in. One that is given keeps the labels that it has."""
    chart = ax if isinstance(ax, Chart) else Chart()
    if _is_for_matplotlib(ax):
        chart._most_marks = np.inf  # matplotlib's axes take any number
    return chart.set(
        xlabel=chart._options["xlabel"] or xlabel, ylabel=chart._options["ylabel"] or ylabel
    )


def _deliver(chart: Chart, ax: Where | None, finish: Callable[[Axes], None]) -> Where:
    """Put a chart's marks on matplotlib's axes, unless the chart itself is wanted."""
    result: Any = ax
    if ax is None and has_matplotlib():
        import matplotlib.pyplot as plt

        result = plt.subplots(layout="constrained")[1]
    elif ax is None:
        OPEN.append(result := chart)
    if result is not chart:
        result.set(xlabel=chart._options["xlabel"], ylabel=chart._options["ylabel"], axisbelow=True)
        result.grid(True, alpha=0.3)
        figures.draw_marks(result, chart._marks)
        finish(result)
    return cast("Where", result)


def _finish(ax: Axes, curves: Mapping[Any, Any], whole_steps: bool) -> None:
    if whole_steps and ax.get_xscale() == "linear":
        ax.locator_params(axis="x", integer=True)
    if any(name != "" for name in curves):
        ax.legend()

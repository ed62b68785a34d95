"""Plots of training. matplotlib is imported when one is made, so the rest works without it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from minigrad.autograd.mode import no_grad
from minigrad.ops.coercion import TensorLike, to_axis
from minigrad.tensor import Tensor

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from minigrad.nn import Layer

Curve: TypeAlias = "TensorLike | Mapping[float, float]"
Steps: TypeAlias = Tensor | Sequence[Tensor]


def plot_losses(
    losses: Curve | Mapping[str, Curve], smooth: int = 1, log: bool = False, ax: Axes | None = None
) -> Axes:
    """Plot one or more loss curves against the step.

    Args:
        losses: A list with the loss of each step; or, for a loss that is measured now and then, a
            dict from step to loss; or a dict of those by name.
        smooth: Draw the mean of up to this many latest steps over a faint copy of each list, to
            show the trend under the noise.
        log: Use a logarithmic scale for the loss.
        ax: Where to draw, if not in a new figure.

    Returns:
        matplotlib's axes. ``ax.figure.savefig(path)`` saves the plot.

    Examples:
        >>> # doctest: +REQUIRES(env:matplotlib)
        >>> import minigrad as mg
        >>> ax = mg.viz.plot_losses({'train': [2.3, 1.1, 0.7, 0.5], 'test': {2: 1.3, 4: 0.8}})
        >>> ax.figure.savefig('losses.png')
    """
    if isinstance(smooth, (list, Mapping)):
        raise TypeError("give several curves as one dict, such as {'train': a, 'test': b}")
    if not isinstance(smooth, int) or smooth < 1:
        raise ValueError(f"smooth is a number of steps, from 1 up, not {smooth!r}")
    by_step = isinstance(losses, Mapping) and not any(isinstance(key, str) for key in losses)
    curves = _by_name({"": losses} if by_step and losses else losses)
    ax = _axes(ax, "step", "loss")
    for name, curve in curves.items():
        sparse = isinstance(curve, Mapping)
        values = _numbers(list(curve.values()) if sparse else curve)
        if values.shape[1:] not in ((), (1,)) or not values.ndim or not values.size:
            raise ValueError(f"a curve is a list of losses, not of shape {list(values.shape)}")
        values = values.ravel()
        steps = list(curve) if sparse else np.arange(1, len(values) + 1)
        (line,) = ax.plot(steps, values, "o-" if sparse else "-", markersize=4, label=name)
        if smooth > 1 and not sparse:
            sums = np.convolve(values, np.ones(min(smooth, len(values))))[: len(values)]
            line.set_ydata(sums / np.minimum(steps, smooth))
            ax.plot(steps, values, color=line.get_color(), alpha=0.2, linewidth=0.8)
    ax.set_yscale("log" if log else "linear")
    return _finish(ax, curves, whole_steps=True)


def plot_layer_gradients(parameters: Layer | Mapping[str, Tensor], ax: Axes | None = None) -> Axes:
    """Plot the norm of each parameter's gradient, to see in which layer gradients fade or blow up.

    Call it after ``backward()``. A gradient that is missing, zero or not finite gets a word in
    place of a bar. :chapter:`10` reads such a plot.

    Args:
        parameters: A model, or tensors by name.
        ax: Where to draw, if not in a new figure.

    Returns:
        matplotlib's axes.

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
    ax = _axes(ax, r"$\Vert \partial L / \partial p \Vert$", "")
    for row, g in enumerate(grads):
        norm = None if g is None else np.linalg.norm(_numbers(g))
        if norm and np.isfinite(norm):
            ax.barh(row, norm, color="C0", log=True)
        else:
            where = ax.get_yaxis_transform()
            ax.text(0.01, row, str(norm), color="C3", va="center", transform=where)
    ax.set_yticks(range(len(grads)), list(parameters), parse_math=False)
    ax.set_ylim(len(grads) - 0.5, -0.5)
    ax.grid(False, axis="y")
    return ax


def plot_step_gradients(
    sequences: Steps | Mapping[str, Steps], axis: int = 1, ax: Axes | None = None
) -> Axes:
    """Plot the norm of the gradient at each time step, to see how far back in time it reaches.

    Call it after ``backward()``. :chapter:`11` reads such a plot.

    Args:
        sequences: A tensor that has a ``.grad``, such as an input with ``stop_gradient=False``; or
            a list with one for each step, such as hidden states after ``retain_grads()``; or a dict
            of those by name.
        axis: The time axis of a single tensor.
        ax: Where to draw, if not in a new figure.

    Returns:
        matplotlib's axes.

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
    ax = _axes(ax, "$t$", r"$\Vert \partial L / \partial x_t \Vert$")
    for name, norms in curves.items():
        ax.plot(np.arange(1, len(norms) + 1), norms, ".-", label=name)
    if any((norms > 0).any() for norms in curves.values()):
        ax.set_yscale("log", nonpositive="mask")
    return _finish(ax, curves, whole_steps=True)


def plot_paths(
    function: Callable[[Tensor, Tensor], TensorLike],
    paths: TensorLike | Mapping[str, TensorLike],
    xlim: tuple[float, float] | None = None,
    ylim: tuple[float, float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the paths of optimizers over the contours of a loss. :chapter:`7` compares some.

    Args:
        function: The loss, ``function(x, y)``. It is called once, on a grid of points, so it must
            work element by element.
        paths: The points that an optimizer visited, ``[steps, 2]``, or a dict of those by name.
            Collect them with ``p.tolist()``: ``p`` itself changes at each step.
        xlim: The range of x, if not that of the paths. Give it when a path flies off.
        ylim: The same for y.
        ax: Where to draw, if not in a new figure.

    Returns:
        matplotlib's axes.

    Examples:
        >>> # doctest: +REQUIRES(env:matplotlib)
        >>> import minigrad as mg
        >>> path = [[4 * 0.9**t, (-0.8) ** t] for t in range(20)]
        >>> ax = mg.viz.plot_paths(lambda x, y: x * x + 18 * y * y, {'SGD': path})
        >>> ax.figure.savefig('paths.png')
    """
    curves = {name: _numbers(path) for name, path in _by_name(paths).items()}
    for path in curves.values():
        if path.shape[1:] != (2,) or not len(path):
            raise ValueError(f"a path has shape [steps, 2], not {list(path.shape)}")
    xs, ys = np.concatenate(list(curves.values())).T
    xlim, ylim = xlim or _span(xs), ylim or _span(ys)
    x, y = np.meshgrid(np.linspace(*xlim, 160), np.linspace(*ylim, 160))
    with no_grad(), np.errstate(all="ignore"):
        z = _numbers(function(Tensor(x), Tensor(y)))
    if z.shape != x.shape:
        raise ValueError(
            f"function(x, y) must give a loss for each point: it gave shape {list(z.shape)} "
            f"for {list(x.shape)}. Leave out any sum() or mean()."
        )
    ax = _axes(ax, "$x$", "$y$")
    # Levels at quantiles show the floor of a valley as well as its walls.
    finite = z[np.isfinite(z)]
    levels: Any = np.unique(np.quantile(finite, np.linspace(0, 1, 15) ** 2)) if finite.size else []
    if len(levels) > 1:
        shades = [str(grey) for grey in np.linspace(1, 0.86, len(levels) - 1)]
        ax.contourf(x, y, z, levels, colors=shades)
        ax.contour(x, y, z, levels[1:], colors="0.7", linewidths=0.6, linestyles="solid")
    for name, path in curves.items():
        ax.plot(*path.T, ".-", linewidth=1.2, markersize=4, label=name)
        ax.plot(*path[0], "ko", markersize=5)
    ax.set(xlim=xlim, ylim=ylim)
    ax.grid(False)
    return _finish(ax, curves, whole_steps=False)


def _by_name(data: Any) -> Mapping[Any, Any]:
    if isinstance(data, Mapping) and not data:
        raise ValueError("there is nothing to plot: the dict is empty")
    return data if isinstance(data, Mapping) else {"": data}


def _numbers(data: Any) -> np.ndarray[Any, Any]:
    """Read numbers, tensors or lists of them as float64, in which no float32 norm overflows."""
    if isinstance(data, (list, tuple)):
        data = [x.numpy() if isinstance(x, Tensor) else x for x in data]
    return np.asarray(data, np.float64)


def _gradient(x: Tensor) -> np.ndarray[Any, Any]:
    if not isinstance(x, Tensor) or x.grad is None:
        raise ValueError(
            "give tensors that have a .grad: before backward(), set stop_gradient=False on an "
            "input, or call retain_grads() on a computed tensor"
        )
    return _numbers(x.grad)


def _span(values: np.ndarray[Any, Any]) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
    margin = (high - low) * 0.15 or 1
    return low - margin, high + margin


def _axes(ax: Axes | None, xlabel: str, ylabel: str) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(layout="constrained")[1]
    ax.set(xlabel=xlabel, ylabel=ylabel, axisbelow=True)
    ax.grid(True, alpha=0.3)
    return ax


def _finish(ax: Axes, curves: Mapping[Any, Any], whole_steps: bool) -> Axes:
    if whole_steps and ax.get_xscale() == "linear":
        ax.locator_params(axis="x", integer=True)
    if any(name != "" for name in curves):
        ax.legend()
    return ax

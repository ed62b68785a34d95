"""Charts of awkward data, which both matplotlib and the browser must draw."""

import numpy as np

import minigrad as mg
from minigrad.viz import Chart, Grid

NAN, INF = np.nan, np.inf
MARKUP = "<img src=x onerror=hacked=1><script>"


def every_mark():
    xs = np.linspace(-1, 1, 9)
    return Grid(
        [
            Chart("$η_t$", xlabel=r"$\dot y$").line(xs, {"a": xs, "b": -xs}, style="s--").rule(y=0),
            Chart().contour(xs, xs, xs[:, None] ** 2 + xs).points(0, 0, marker="+").rule(x=0.5),
            Chart().bars(["p", "q"], {"c": [1, -2], "d": [3, 4]}, numbers=".0f", horizontal=True),
            Chart().boxes([0, 1], [1, 3], 0, 1, color=[0, 1], text=["e", "f"]).text(1, 2, "g"),
            Chart().image(mg.eye(3) - 0.25, scale="signed", numbers=".2f", key="$h$"),
            Chart("h").paragraph("some $words$ " * 40),
        ],
        columns=3,
        title="all",
    )


def diverging_path():
    path = [[(-9.0) ** t, 9.0**t] for t in range(320)] + [[INF, NAN]]
    charts = [Chart(), Chart()]
    mg.viz.plot_paths(lambda x, y: x * x + y * y, path, ax=charts[0])
    mg.viz.plot_paths(lambda x, y: mg.log(x) + y * y, path, (-20, 20), (-20, 99), ax=charts[1])
    return Grid(charts)


def dead_layers():
    tensors = {name: mg.ones([1]) for name in ("unused", "dead")}
    tensors["dead"].stop_gradient = False
    (tensors["dead"] * 0).sum().backward()
    return mg.viz.plot_layer_gradients(tensors, ax=Chart())


def words(text):
    chart = Chart(text, xlabel=text, ylabel=text, xticks=[text]).line([0, 1], label=text)
    chart.text(0.5, 0.5, text).rule(y=0.2, label=text).boxes(0, 1, 0.7, 0.9, text=text)
    others = [Chart().paragraph(text), Chart().image([[1]], key=text)]
    return Grid([chart, *others], columns=1, title=text)


CASES = {
    "every mark": every_mark,
    "nothing": lambda: Grid([]),
    "empty marks": lambda: Chart().line([], label="a").bars([], {"b": []}).text([], [], []),
    "one point": lambda: Grid([Chart().points(1e20, 0), Chart(ylog=True).points(0, 5)]),
    "gaps": lambda: Chart().line([1, 2, NAN, 4, 3, INF, -INF, 1e308, 2, 1], style="o-"),
    "only gaps": lambda: (
        Chart(xlog=True).line([NAN], [INF]).bars([1], [NAN], numbers=".1f").rule(y=NAN, label="a")
    ),
    "lost shapes": lambda: Chart().boxes(0, [1, INF], 0, 1, text="a").text(NAN, 0, "b"),
    "zeros on a log axis": lambda: Grid(
        [Chart(ylog=True).line([1, 0, -1, 1e-3, 1e-4]), Chart(ylog=True).bars([0, 1], [0, 0])]
    ),
    "vast range": lambda: Grid(Chart(ylog=log).line([1e-149, 1, 1e149]) for log in (False, True)),
    "off the chart": lambda: Chart(ylim=(0, 1)).line([0.5, 0.6, 1e99, -1e99]).rule(y=7, label="a"),
    "diverging path": diverging_path,
    "diverging loss": lambda: mg.viz.plot_losses([1, 1e9, 1e300, INF, NAN], 2, True, Chart()),
    "dead layers": dead_layers,
    "flat contours": lambda: Grid(
        Chart().contour([0, 1], [0, 1], np.full((2, 2), z)) for z in (1, NAN)
    ),
    "odd images": lambda: Grid(
        Chart().image(z, key="") for z in ([[0, 0]], [[NAN]], [[1, INF], [-1e308, 0]])
    ),
    "long line": lambda: Chart().line(np.sin(np.arange(1e6) / 1e5)),
    "large image": lambda: Chart().image(np.arange(1e6).reshape(500, -1)),
    "markup": lambda: words(MARKUP),
    "chinese": lambda: words("损失 $L_t$"),
}

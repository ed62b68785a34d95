"""Draw how often a kernel read and wrote each element of its arrays."""

from typing import Any

import numpy as np

from minigrad.viz.chart import Chart, Grid, has_matplotlib
from minigrad_kernels.arrays import Array
from minigrad_kernels.sim.profiler import Record

_MOST_LABELS = 8  # beyond this many cells along a side, numbers no longer fit in them


def draw_counts(record: Record) -> Any:
    """Give a matplotlib figure, or else a Grid, with the reads above the writes."""
    touched = [tally for tally in record.tallies.values() if tally.reads or tally.writes]
    if not touched:
        raise ValueError(f"{record.kernel} touched no array, so there is nothing to draw")
    rows = {
        "reads": [_table(tally.by_element(tally.reads)) for tally in touched],
        "writes": [_table(tally.by_element(tally.writes)) for tally in touched],
    }
    most = max(counts.max() for row in rows.values() for counts in row)
    draw = _figure if has_matplotlib() else _grid
    return draw(record.kernel, [tally.title for tally in touched], rows, most)


def _table(counts: Array) -> Array:
    return counts.reshape(-1, counts.shape[-1] if counts.ndim else 1)


def _grid(kernel: str, titles: list[str], rows: dict[str, list[Array]], most: int) -> Any:
    charts = []
    for kind, row in rows.items():
        for title, table in zip(titles, row, strict=True):
            numbers = ".0f" if max(table.shape) <= _MOST_LABELS else ""
            chart = Chart(title, xlabel=kind)  # on each, since a phone breaks the rows
            key = "" if table is row[-1] else None
            charts.append(chart.image(table, limits=(0, most), numbers=numbers, key=key))
    return Grid(charts, len(titles), title=kernel)


def _figure(kernel: str, titles: list[str], rows: dict[str, list[Array]], most: int) -> Any:
    import matplotlib.pyplot as plt
    from matplotlib.ticker import MaxNLocator

    size = (1 + 1.55 * max(len(titles), 3), 3.6)
    figure, axes = plt.subplots(2, len(titles), figsize=size, squeeze=False, layout="constrained")
    for panels, (kind, row) in zip(axes, rows.items(), strict=True):
        panels[0].set_ylabel(kind)
        images = [_draw(panel, table, most) for panel, table in zip(panels, row, strict=True)]
    for panel, title in zip(axes[0], titles, strict=True):
        panel.set_title(title, fontsize="medium")
    figure.colorbar(images[0], ax=axes, ticks=MaxNLocator(integer=True))
    figure.suptitle(kernel)
    return figure


def _draw(panel: Any, table: Array, most: int) -> Any:
    panel.set(xticks=[], yticks=[])
    if max(table.shape) <= _MOST_LABELS:
        for (y, x), count in np.ndenumerate(table):
            colour = "white" if count > most / 2 else "black"
            panel.text(x, y, count, ha="center", va="center", color=colour, fontsize="x-small")
    return panel.imshow(table, cmap="Blues", vmin=0, vmax=most, aspect="auto")

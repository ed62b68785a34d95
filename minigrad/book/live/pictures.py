"""Turn what a reader's code draws into the events of ``console.py``."""

import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from minigrad.viz import Chart, Grid, description, figures, plots
from minigrad.viz.chart import has_matplotlib

Event = tuple[str, str]  # a kind and a text


def set_up(show: Callable[[], object]) -> None:
    """Give figures the book's style, and let ``plt.show()`` call ``show``."""
    if has_matplotlib():
        import matplotlib.pyplot as plt

        from minigrad.doctools.run.figures import STYLE

        plt.switch_backend("agg")
        plt.rcParams.update(STYLE | {"font.family": figures.font_families()})
        warnings.filterwarnings("ignore", figures.MISSING_GLYPH)  # the browser sets such text
        vars(plt)["show"] = lambda *_, **__: show()


def is_picture(value: object) -> bool:
    """Whether a value is shown as a picture, and not as text."""
    return hasattr(type(value), "_repr_svg_")


def put_off(picture: object) -> bool:
    """Leave a chart open until the run ends, since later lines may add to it. Tell if it is one."""
    if isinstance(picture, Chart) and picture not in plots.OPEN:
        plots.OPEN.append(picture)
    return isinstance(picture, Chart)


def event_of(picture: Any) -> Event:
    """Draw a value of which `is_picture` holds. Without matplotlib, the page draws a chart."""
    if isinstance(picture, (Chart, Grid)):
        for chart in picture._charts if isinstance(picture, Grid) else [picture]:
            if chart in plots.OPEN:
                plots.OPEN.remove(chart)
        if not has_matplotlib():
            return "chart", description.to_json(picture._describe())
    return "picture", str(picture._repr_svg_())


def open_figures() -> Iterator[Event]:
    """Draw the figures that a run has left open, and close them."""
    while plots.OPEN:
        yield event_of(plots.OPEN.popleft())
    plt = sys.modules.get("matplotlib.pyplot")
    if plt is None:
        return
    try:
        for number in plt.get_fignums():
            yield "picture", figures.to_svg(plt.figure(number))
    finally:
        plt.close("all")


def is_part_of_a_plot(value: object) -> bool:
    """What ``plt.plot`` and the like return. The figure says it better."""
    first = value[0] if type(value) in (list, tuple) and value else value  # type: ignore[index]
    return type(first).__module__.startswith("matplotlib.")

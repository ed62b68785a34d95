"""Turn what a reader's code draws into the events of ``console.py``."""

import importlib.util
import io
import sys
from collections.abc import Callable, Iterator
from typing import Any

Event = tuple[str, str]  # a kind and a text


def set_up(show: Callable[[], object]) -> None:
    """Give figures the book's style, and let ``plt.show()`` call ``show``."""
    if importlib.util.find_spec("matplotlib"):
        import matplotlib.pyplot as plt

        from minigrad.doctools.run.figures import STYLE

        plt.switch_backend("agg")
        plt.rcParams.update(STYLE)
        vars(plt)["show"] = lambda *_, **__: show()


def is_picture(value: object) -> bool:
    """Whether a value is shown as a picture, and not as text."""
    return hasattr(type(value), "_repr_svg_")


def event_of(picture: Any) -> Event:
    """Draw a value of which `is_picture` holds."""
    return "picture", str(picture._repr_svg_())


def open_figures() -> Iterator[Event]:
    """Draw the figures that a run has left open, and close them."""
    plt = sys.modules.get("matplotlib.pyplot")
    if plt is None:
        return
    try:
        for number in plt.get_fignums():
            plt.figure(number).savefig(file := io.StringIO(), format="svg", dpi=144)
            yield "picture", file.getvalue()
    finally:
        plt.close("all")


def is_part_of_a_plot(value: object) -> bool:
    """What ``plt.plot`` and the like return. The figure says it better."""
    first = value[0] if type(value) in (list, tuple) and value else value  # type: ignore[index]
    return type(first).__module__.startswith("matplotlib.")

"""Draw the description of a chart with matplotlib, which is imported only then."""

from __future__ import annotations

import io
import re
import textwrap
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.viz import colors, tex
from minigrad.viz.description import Plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MISSING_GLYPH = r"Glyph \d+ .* missing from|Matplotlib currently does not support \w+ natively"
_CHINESE = re.compile("[\u2e80-\u9fff\uff00-\uffef]")
_CHINESE_FONTS = ("Microsoft YaHei", "PingFang SC", "Hiragino Sans GB", "Noto Sans CJK SC",
                  "Noto Sans CJK JP", "WenQuanYi Micro Hei", "SimHei")  # fmt: skip
_BACKING = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 1}


def font_families() -> list[str]:
    """matplotlib's fonts, and after them this computer's fonts for Chinese."""
    from matplotlib import font_manager, rcParams

    installed = set(font_manager.get_font_names()) - set(rcParams["font.family"])
    return [*rcParams["font.family"], *(name for name in _CHINESE_FONTS if name in installed)]


def to_svg(figure: Figure, **options: Any) -> str:
    """Write any figure as SVG. Text that matplotlib has no font for is left to the browser."""
    from matplotlib import rc_context
    from matplotlib.text import Text

    def write(settings: Any) -> str:
        with rc_context({"svg.hashsalt": "minigrad"} | settings):  # the same bytes each time
            metadata = {"Date": None, "Creator": None}
            figure.savefig(
                file := io.StringIO(), format="svg", dpi=144, metadata=metadata, **options
            )
        return file.getvalue()

    for text in figure.findobj(Text):
        if _CHINESE.search(text.get_text()) and text.get_parse_math():
            text.set(text=tex.plain(text.get_text()), parse_math=False)  # TeX has no Chinese
    with warnings.catch_warnings():
        warnings.filterwarnings("error", MISSING_GLYPH)
        try:
            return write({})
        except UserWarning:
            warnings.filterwarnings("ignore", MISSING_GLYPH)
            return write({"svg.fonttype": "none"})


def draw(description: Plain, figure: Figure) -> Figure:
    """Lay the panels out on an empty figure, and draw them."""
    from matplotlib import rc_context

    panels, columns, share = (description[key] for key in ("panels", "columns", "share"))
    rows = [panels[start : start + columns] for start in range(0, len(panels), columns)]
    widths = description["widths"]
    for number, panel in enumerate(panels):
        for mark in panel["marks"]:
            if mark["kind"] == "paragraph" and columns > 1:
                letters = int(60 * widths[number % columns] / sum(widths))
                mark["lines"] = textwrap.wrap(" ".join(mark["lines"]), max(letters, 1))
    width, height, heights = _size(rows, widths)
    figure.set_size_inches(width, height + 0.3 * bool(description["title"]))
    figure.set_layout_engine("constrained")
    cells = figure.add_gridspec(len(rows), columns, width_ratios=widths, height_ratios=heights)
    with rc_context({"font.family": font_families()}):
        if description["title"]:
            figure.suptitle(description["title"])
        for number, panel in enumerate(panels):
            ax = figure.add_subplot(cells[number])
            _panel(ax, panel, alone=len(panels) == 1)
            if "x" in share and number + columns < len(panels):
                ax.set_xlabel("")
                ax.tick_params(labelbottom=False)
            if "y" in share and number % columns:
                ax.set_ylabel("")
                ax.tick_params(labelleft=False)
    return figure


def _size(rows: list[list[Plain]], widths: list[float]) -> tuple[float, float, list[float]]:
    """The width and height of the figure, and the height of the axes in each row, in inches."""
    panels = [panel for row in rows for panel in row]
    width = 6.4 if len(widths) == 1 else 7.4
    if all(panel["aspect"] for panel in panels):  # images, which need not fill the page
        side = (3.2 if len(panels) == 1 else 2.0) / max(panel["aspect"] for panel in panels)
        width = min(width, side * len(widths) + 0.6)

    def height(panel: Plain) -> tuple[float, float]:
        words = 0.3 * bool(panel["title"]) + 0.2 * bool(panel["x"]["label"])
        if panel["height"]:
            return panel["height"] / 96, words + 0.3
        if lines := [mark["lines"] for mark in panel["marks"] if mark["kind"] == "paragraph"]:
            return 0.16 * sum(map(len, lines)) + 0.05, words + 0.05
        if panel["aspect"]:
            beside = 0.4 * bool(panel["y"]["ticks"]) + 0.05
            return min(
                max(width / len(widths) - beside, 0.2) * panel["aspect"], 3.2
            ), beside + words
        return 2.9 if len(panels) == 1 else 2.3 if len(rows) == 1 else 1.4, words + 0.3

    heights = np.array([np.max(list(map(height, row)), axis=0) for row in rows])
    return width, float(heights.sum()), heights[:, 0].tolist()


def _panel(ax: Axes, panel: Plain, alone: bool) -> None:
    from matplotlib.ticker import MaxNLocator

    ax.set(xlabel=panel["x"]["label"], ylabel=panel["y"]["label"], box_aspect=panel["aspect"])
    for name, ruler in (("x", ax.xaxis), ("y", ax.yaxis)):
        axis = panel[name]
        ax.set(**{f"{name}lim": axis["lim"]})
        if axis["log"]:
            ax.set(**{f"{name}scale": "log"})
        elif axis["whole"]:
            ruler.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
        if axis["ticks"] is not None:
            places, texts = ([tick[i] for tick in axis["ticks"]] for i in (0, 1))
            small: Plain = {"size": 8} if panel["aspect"] and len(places) > 8 else {}
            ruler.set_ticks(places, texts, parse_math=False, **small)
            ruler.set_ticks([], minor=True)
        ax.set(**{f"{name}lim": axis["lim"]})
    ax.spines[["top", "right"]].set_visible(bool(panel["aspect"]))
    if panel["aspect"]:
        ax.spines[:].set_color("0.7")
    draw_marks(ax, panel["marks"])
    ax.set_title(panel["title"], size="medium", loc="center" if ax.axison else "left")
    if panel["note"]:
        note = {"ha": "right", "va": "top", "size": "small", "color": "C3", "bbox": _BACKING}
        ax.text(0.99, 0.99, panel["note"], note, transform=ax.transAxes)
    if handles := ax.get_legend_handles_labels()[0]:
        if alone:
            look: Plain = {"frameon": False, "ncols": 1 + len(handles) // 14}
            ax.legend(handles=handles, loc="center left", bbox_to_anchor=(1, 0.5), **look)
        else:
            ax.legend(handles=handles, loc="best", fontsize="small")


def draw_marks(ax: Axes, marks: list[Plain]) -> None:
    """Draw marks on axes. A line whose colour is still a number takes the axes' next colour."""
    taken: dict[int, Any] = {}
    for mark in marks:
        if mark["kind"] != "line":
            _DRAW[mark["kind"]](ax, mark)
            continue
        (color,) = mark["colors"]
        (line,) = ax.plot(
            *(mark["x"], mark["y"], mark["marker"] + mark["dash"]),
            color=taken.get(color) if isinstance(color, int) else _paint(color),
            label=mark["label"] or None,
            linewidth=mark["width"],
            markersize=mark["size"],
            alpha=None if mark["opacity"] == 1 else mark["opacity"],
        )
        taken[color] = line.get_color()


def _paint(color: str | int) -> str:
    return f"C{color}" if isinstance(color, int) else colors.NAMED.get(color, color)


def _bars(ax: Axes, mark: Plain) -> None:
    upright = mark["along"] == "y"
    places, lengths = (mark["x"], mark["y"]) if upright else (mark["y"], mark["x"])
    look: Plain = {"color": list(map(_paint, mark["colors"])), "label": mark["label"] or None}
    if len(places):
        bars = (ax.bar if upright else ax.barh)(places, lengths, mark["width"], **look)
        if mark["texts"]:
            ax.bar_label(bars, mark["texts"])


def _boxes(ax: Axes, mark: Plain) -> None:
    from matplotlib.patches import Rectangle

    for x, y, color in zip(mark["x"], mark["y"], mark["colors"], strict=True):
        look: Plain = {"facecolor": (color, 0.35), "edgecolor": "0.3", "linewidth": 0.6}
        ax.add_patch(Rectangle((x[0], y[0]), x[1] - x[0], y[1] - y[0], **look))


def _image(ax: Axes, mark: Plain) -> None:
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import LinearSegmentedColormap, Normalize

    extent = (*mark["x"], *mark["y"][::-1])
    ax.imshow(mark["pixels"], extent=extent, origin="upper", aspect="auto", interpolation="nearest")
    if key := mark["key"]:
        scale = LinearSegmentedColormap.from_list("", key["colors"])
        shades = ScalarMappable(Normalize(*key["lim"]), scale)
        ax.figure.colorbar(shades, ax.inset_axes((1.05, 0, 0.05, 1)), label=key["label"])


def _contour(ax: Axes, mark: Plain) -> None:
    grid, levels = (mark["x"], mark["y"], mark["z"]), mark["levels"]
    if len(levels) > 1:
        shades = [str(grey) for grey in np.linspace(1, 0.86, len(levels) - 1)]
        ax.contourf(*grid, levels, colors=shades)
        ax.contour(*grid, levels[1:], colors="0.7", linewidths=0.6, linestyles="solid")


def _rule(ax: Axes, mark: Plain) -> None:
    level = mark["x"] is None
    (at,), (color,), (text,) = mark["y" if level else "x"], mark["colors"], mark["texts"]
    low, high = sorted(ax.get_ylim() if level else ax.get_xlim())
    if low <= at <= high:
        (ax.axhline if level else ax.axvline)(at, color=color, linestyle=mark["dash"], linewidth=1)
    if low <= at <= high and text:
        look: Plain = {"color": "0.3", "bbox": _BACKING, "parse_math": False}
        look |= {"ha": "right", "va": "bottom"} if level else {"ha": "left", "va": "top"}
        axes = ax.get_yaxis_transform() if level else ax.get_xaxis_transform()
        place, offset = ((1, at), (-30, 3)) if level else ((at, 1), (3, -3))
        ax.annotate(text, place, offset, axes, "offset points", **look)


def _text(ax: Axes, mark: Plain) -> None:
    look: Plain = {"ha": mark["align"], "va": "center", "parse_math": False, "clip_on": True}
    if mark["room"]:
        look["size"] = "small" if len(mark["texts"]) <= 36 else "x-small"
    if (xs := mark["x"]) is None:  # at the left edge
        xs, look["transform"] = [0.01] * len(mark["y"]), ax.get_yaxis_transform()
    for x, y, text, color in zip(xs, mark["y"], mark["texts"], mark["colors"], strict=True):
        if np.isfinite([x, y]).all():
            ax.text(x, y, text, color=_paint(color), **look)


def _paragraph(ax: Axes, mark: Plain) -> None:
    look: Plain = {"family": "monospace", "size": 9, "va": "top", "parse_math": False}
    ax.text(0, 1, "\n".join(mark["lines"]), transform=ax.transAxes, in_layout=False, **look)
    ax.set_axis_off()


_DRAW = {
    **{"bars": _bars, "boxes": _boxes, "image": _image, "contour": _contour},
    **{"rule": _rule, "text": _text, "paragraph": _paragraph},
}

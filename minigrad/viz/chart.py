"""Charts, kept as plain descriptions. matplotlib draws them, or else the book's pages do."""

from __future__ import annotations

import importlib.util
import inspect
import io
import os
import re
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np

from minigrad._files import replace_file
from minigrad.ops.coercion import TensorLike
from minigrad.tensor import Tensor
from minigrad.viz import colors, description, figures
from minigrad.viz.arguments import (
    MOST_SHAPES,
    Limits,
    broadcast,
    check_lengths,
    drawable,
    numbers,
    to_limits,
    to_matrix,
    to_names,
    to_series,
    to_size,
    to_ticks,
    to_vector,
    to_words,
)
from minigrad.viz.description import Plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Numbers: TypeAlias = "TensorLike | Iterable[Any]"
Color: TypeAlias = str | int

MOST_MARKS = 500  # in a chart
MOST_PANELS = 100
_STYLE = re.compile(r"([.os^vD+]?)(--|-|:|)")


class _Drawable:
    """What a chart and a grid have in common: they show in a notebook, and can be saved."""

    def _describe(self) -> Plain:
        raise NotImplementedError

    def to_figure(self) -> Figure:
        """Draw it as a new matplotlib figure, which ``plt.show()`` opens in a window."""
        import matplotlib.pyplot as plt

        return figures.draw(self._describe(), plt.figure())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it to a file, with matplotlib.

        Args:
            path: Its ending chooses the format: .svg, .png or .pdf.
        """
        suffix = Path(path).suffix.lower()
        if suffix not in (".svg", ".png", ".pdf"):
            raise ValueError(f"a chart is saved as .svg, .png or .pdf, not as {str(path)!r}")
        file = io.BytesIO()
        if suffix == ".svg":
            file.write(self._svg().encode())
        else:
            self._figure().savefig(file, format=suffix[1:], dpi=144, bbox_inches="tight")
        replace_file(path, file.getvalue())

    def _figure(self) -> Figure:
        from matplotlib.figure import Figure  # pyplot would keep it open, and show it twice

        return figures.draw(self._describe(), Figure())

    def _svg(self) -> str:
        svg = figures.to_svg(self._figure(), bbox_inches="tight")
        return svg.replace("<svg", '<svg class="minigrad-chart"', 1)  # a dark page may invert it

    def _repr_svg_(self) -> str | None:
        return self._svg() if has_matplotlib() else None


class Chart(_Drawable):
    """A pair of axes to put marks on. As the last line of a notebook cell or an example, it shows.

    Each method adds a mark and returns the chart, so calls can be chained. They take tensors,
    arrays or lists. A color is a number from 0 to 9, or ``'blue'``, ``'orange'``, ``'green'``,
    ``'red'``, ``'purple'``, ``'brown'``, ``'pink'``, ``'grey'``, ``'olive'``, ``'cyan'`` or
    ``'black'``. Labels may hold simple TeX between dollar signs, and are cut at 200 characters.

    NaN and infinity leave a gap, and a note in a corner. A logarithmic axis leaves out what is
    not positive. A chart holds up to 500 marks, and a mark up to 2,000 bars, boxes or texts.

    Args:
        title: What stands above it.
        xlabel: The name of the x axis.
        ylabel: The name of the y axis.
        xlim: The values at its left and right ends. None, for either, fits the marks.
        ylim: The values at its bottom and top.
        xlog: Use a logarithmic scale for x.
        ylog: The same for y.
        xticks: The numbers to mark on the x axis; or names for 0, 1, 2 and so on; or a dict from
            number to name.
        yticks: The same for y.
        height: In pixels, from 20 to 2,000, if the usual height does not suit.

    Examples:
        >>> import minigrad as mg
        >>> x = mg.linspace(-3, 3, 50)
        >>> chart = mg.viz.Chart(xlabel='$x$').line(x, {'tanh': x.tanh(), 'sin': x.sin()})
        >>> chart.rule(y=1).points([0], [0], color='black')
        <Chart of 4 marks>
    """

    def __init__(
        self,
        title: object = "",
        *,
        xlabel: str = "",
        ylabel: str = "",
        xlim: Limits | None = None,
        ylim: Limits | None = None,
        xlog: bool = False,
        ylog: bool = False,
        xticks: Iterable[Any] | None = None,
        yticks: Iterable[Any] | None = None,
        height: float | None = None,
    ) -> None:
        self._options: Plain = {}
        self._marks: list[Plain] = []
        self._colors_used = 0
        self._most_marks: float = MOST_MARKS
        self.set(title=title, xlabel=xlabel, ylabel=ylabel, xlim=xlim, ylim=ylim, xlog=xlog)
        self.set(ylog=ylog, xticks=xticks, yticks=yticks, height=height)

    def set(self, **options: Any) -> Self:
        """Change the title or the axes.

        Args:
            **options: Any of the arguments of ``Chart``.

        Returns:
            The chart.
        """
        known, new = inspect.signature(Chart).parameters, dict(self._options)
        for name, value in options.items():
            if name not in known:
                raise TypeError(f"a chart has no option {name!r}, only {', '.join(known)}")
            if name == "title" or name.endswith("label"):
                value = to_words(value)
            elif name.endswith("log"):
                value = bool(value)
            elif value is not None and name == "height":
                if not 20 <= (value := float(value)) <= 2000:
                    raise ValueError(f"height is from 20 to 2000 pixels, not {value}")
            elif value is not None:
                value = to_limits(value, name) if name.endswith("lim") else to_ticks(value, name)
            new[name] = value
        for axis in "xy":
            ends = [end for end in new.get(f"{axis}lim") or () if end is not None]
            if new.get(f"{axis}log") and min(ends, default=1) <= 0:
                raise ValueError(f"{axis}lim must be positive on a logarithmic axis, not {ends}")
        self._options = new
        return self

    def line(
        self,
        x: Numbers,
        y: Numbers | None = None,
        *,
        label: str = "",
        color: Color | None = None,
        style: str = "-",
        width: float = 1.5,
        size: float = 4,
        opacity: float = 1,
    ) -> Self:
        """Join points with a line. A long one is thinned to 4,000 or fewer, but keeps its spikes.

        Args:
            x: Where the points lie along x. Given alone, it is ``y``, at 0, 1, 2 and so on.
            y: Their heights; or a matrix with a line in each column; or a dict of lines by label.
            label: Its name in the legend.
            color: If not the next one.
            style: ``'-'``, ``'--'`` or ``':'``, with a marker in front if wanted, as in ``'o-'``.
            width: The thickness of the line, in points.
            size: That of the markers.
            opacity: From 0 to 1. Less makes a line faint.

        Returns:
            The chart.
        """
        if not (parts := _STYLE.fullmatch(str(style))) or not style:
            raise ValueError(
                f"a style is a marker (one of .os^vD+), a line (-, -- or :) or both, not {style!r}"
            )
        look: Plain = {"marker": parts[1], "dash": parts[2], "width": to_size(width, "width", 50)}
        look |= {"size": to_size(size, "size", 50), "opacity": to_size(opacity, "opacity", 1)}
        given, series = (None, x) if y is None else (to_vector(x, "x"), y)
        for name, values in to_series(series, label):
            ys = numbers(values)
            if ys.ndim > 2:
                raise ValueError(f"y is a list or a matrix, not of shape {list(ys.shape)}")
            ys = ys if ys.ndim == 2 else ys.reshape(-1, 1)
            xs = np.arange(len(ys), dtype=float) if given is None else given
            check_lengths(x=xs, y=ys)
            shade = self._colors(color, 1)
            for column, heights in enumerate(ys.T):
                self._add("line", x=xs, y=heights, label=name * (not column), colors=shade, **look)
        return self

    def points(
        self,
        x: Numbers,
        y: Numbers,
        *,
        label: str = "",
        color: Color | None = None,
        marker: str = "o",
        size: float = 3,
        opacity: float = 1,
    ) -> Self:
        """Mark points. A great many are thinned, at even steps, to 4,000 or fewer.

        Args:
            x: Where they lie along x.
            y: Their heights, or a dict of those by label.
            label: Their name in the legend.
            color: If not the next one.
            marker: ``'o'``, ``'.'``, ``'s'``, ``'^'``, ``'v'``, ``'D'`` or ``'+'``.
            size: The width of a marker, in points.
            opacity: From 0 to 1. Less shows where points crowd.

        Returns:
            The chart.
        """
        return self.line(x, y, label=label, color=color, style=marker, size=size, opacity=opacity)

    def bars(
        self,
        x: Numbers,
        y: Numbers,
        *,
        color: Color | Iterable[Color] | None = None,
        numbers: str = "",
        horizontal: bool = False,
    ) -> Self:
        """Draw bars from zero.

        Args:
            x: Where they stand, or their names.
            y: Their lengths; or a dict of those by label, to stand side by side.
            color: One for all, or one for each bar.
            numbers: A format such as ``'.2f'``, to write each length on its bar.
            horizontal: Lay them along the x axis, at the heights ``x``.

        Returns:
            The chart.
        """
        across, along = "yx" if horizontal else "xy"
        if (names := to_names(x)) is not None:
            self.set(**{f"{across}ticks": names})
        places = to_vector(x if names is None else range(len(names)), "x")
        gaps = np.diff(np.unique(places[np.abs(places) < description.LARGEST]))
        series = to_series(y, "")
        width = 0.8 * float(gaps.min() if gaps.size else 1) / max(len(series), 1)
        for number, (label, values) in enumerate(series):
            lengths = to_vector(values, "y")
            check_lengths(x=places, y=lengths, most=MOST_SHAPES)
            mark: Plain = {
                across: places + width * (number - (len(series) - 1) / 2),
                along: lengths,
            }
            mark["texts"] = [format(length, numbers) for length in lengths] if numbers else []
            shades = self._colors(color, len(places))
            self._add("bars", **mark, along=along, width=width, label=label, colors=shades)
        return self

    def boxes(
        self,
        left: Numbers,
        right: Numbers,
        bottom: Numbers,
        top: Numbers,
        *,
        color: Color | Iterable[Color] | None = None,
        text: str | Iterable[object] = "",
    ) -> Self:
        """Draw tinted rectangles. Each argument is one value for all, or one for each box.

        Args:
            left: Where they begin along x.
            right: Where they end.
            bottom: Where they begin along y.
            top: Where they end.
            color: If not the next one.
            text: What to write in the middle.

        Returns:
            The chart.
        """
        *edges, texts = broadcast(text, left=left, right=right, bottom=bottom, top=top)
        x, y = np.stack(edges[:2], axis=1), np.stack(edges[2:], axis=1)
        self._add("boxes", x=x, y=y, colors=self._colors(color, len(x)))
        if any(texts):
            look = {"colors": ["black"] * len(x), "align": "center"}
            widths = np.abs(edges[1] - edges[0])
            room = float(np.min(widths, where=widths > 0, initial=description.LARGEST))
            self._add("text", x=x.mean(1), y=y.mean(1), texts=texts, room=room, **look)
        return self

    def image(
        self,
        values: Numbers,
        *,
        scale: str = "blue",
        limits: tuple[float, float] | None = None,
        numbers: str = "",
        key: str | None = None,
    ) -> Self:
        """Show a matrix as coloured cells, with row 0 at the top. NaN and infinity are magenta.

        Beyond 256 rows or columns, neighbouring cells are averaged.

        Args:
            values: The matrix.
            scale: ``'blue'`` or ``'grey'`` grow stronger with the value. ``'signed'`` is blue at
                the low end, blank in the middle and red at the high end.
            limits: The values at the ends of the scale. Give the same to images that are compared.
            numbers: A format such as ``'.0f'``, to write each value in its cell.
            key: Show the scale beside the image, under this name, which may be ``''``.

        Returns:
            The chart.
        """
        table = to_matrix(values, "an image", least=1)
        if scale not in colors.SCALES:
            raise ValueError(f"scale is one of {', '.join(colors.SCALES)}; not {scale!r}")
        if limits is not None:
            low, high = to_limits(limits, "limits")
            if low is None or high is None or low > high:
                raise ValueError(f"limits are a lower number and a higher one, not {limits!r}")
            limits = low, high
        if numbers and (table.size > MOST_SHAPES or max(table.shape) > description.MOST_PIXELS):
            raise ValueError(f"an image of shape {list(table.shape)} has no room for its numbers")
        format(0.0, numbers)  # a wrong format fails here, and not when the chart is drawn
        key = None if key is None else to_words(key)
        return self._add(
            "image", values=table, scale=scale, limits=limits, numbers=numbers, key=key
        )

    def contour(self, x: Numbers, y: Numbers, z: Numbers) -> Self:
        """Draw curves of equal height, as on a map. Add it first, so that it lies underneath.

        Args:
            x: Where the columns of ``z`` lie.
            y: Where its rows lie.
            z: The heights, ``[len(y), len(x)]``.

        Returns:
            The chart.
        """
        xs, ys, zs = to_vector(x, "x"), to_vector(y, "y"), to_matrix(z, "z", least=2)
        if zs.shape != (len(ys), len(xs)):
            raise ValueError(f"z must have shape {[len(ys), len(xs)]}, not {list(zs.shape)}")
        if not (np.isfinite(xs).all() and np.isfinite(ys).all()):
            raise ValueError("the x and y of a contour must be finite")
        # Levels at quantiles show the floor of a valley as well as its walls.
        finite, shares = zs[np.isfinite(zs)], np.linspace(0, 1, 15) ** 2
        levels = np.unique(np.quantile(finite, shares)) if finite.size else finite
        return self._add("contour", x=xs, y=ys, z=zs, levels=levels)

    def rule(
        self,
        *,
        x: float | None = None,
        y: float | None = None,
        label: str = "",
        color: Color = "grey",
        style: str = "--",
    ) -> Self:
        """Draw a straight line right across the chart.

        Args:
            x: The place of an upright line.
            y: The height of a level line. Give this or ``x``.
            label: What to write beside it.
            color: Its colour.
            style: ``'-'``, ``'--'`` or ``':'``.

        Returns:
            The chart.
        """
        if (x is None) == (y is None):
            raise ValueError("give a rule either x or y")
        if style not in ("-", "--", ":"):
            raise ValueError(f"the style of a rule is '-', '--' or ':', not {style!r}")
        xs, ys = (None if at is None else np.array([float(at)]) for at in (x, y))
        shade = self._colors(color, 1)
        return self._add("rule", x=xs, y=ys, texts=[to_words(label)], colors=shade, dash=style)

    def text(
        self,
        x: Numbers,
        y: Numbers,
        text: str | Iterable[object],
        *,
        color: Color | Iterable[Color] = "black",
        align: str = "center",
    ) -> Self:
        """Write at a point, or at each of several.

        Args:
            x: Where, along x.
            y: Where, along y.
            text: One string, or one for each point.
            color: One for all, or one for each.
            align: Which part of the text is at the point: ``'left'``, ``'center'`` or ``'right'``.

        Returns:
            The chart.
        """
        if align not in ("left", "center", "right"):
            raise ValueError(f"align is 'left', 'center' or 'right', not {align!r}")
        xs, ys, texts = broadcast(text, x=x, y=y)
        shades = self._colors(color, len(xs))
        return self._add("text", x=xs, y=ys, texts=texts, colors=shades, align=align, room=None)

    def paragraph(self, text: str, lines: int = 3) -> Self:
        """Show running text, such as a model's writing, in place of the axes.

        Args:
            text: It is shown as it is, but with one space for each run of white space.
            lines: How many lines of 80 characters to keep, up to 100.

        Returns:
            The chart.
        """
        count = int(to_size(lines, "lines", 100))
        words = " ".join(drawable(str(text)).split())[: 81 * count]
        return self._add("paragraph", lines=textwrap.wrap(words, 80)[:count])

    def _colors(self, color: Any, count: int) -> list[Color]:
        if color is None:
            color, self._colors_used = self._colors_used, self._colors_used + 1
        if isinstance(color, (Tensor, np.ndarray)):
            color = color.tolist()
        if isinstance(color, str) or not isinstance(color, Iterable):
            return [colors.checked(color)] * count
        if len(shades := list(map(colors.checked, color))) != count:
            raise ValueError(f"there are {len(shades)} colors, where 1 or {count} are needed")
        return shades

    def _add(self, kind: str, **mark: Any) -> Self:
        if len(self._marks) >= self._most_marks:
            raise ValueError(f"a chart holds at most {MOST_MARKS} marks; each line is one")
        self._marks.append({"kind": kind, **mark})
        return self

    def _describe(self) -> Plain:
        return Grid([self])._describe()

    def __repr__(self) -> str:
        return f"<Chart of {len(self._marks)} mark{'s' * (len(self._marks) != 1)}>"


class Grid(_Drawable):
    """Charts in rows, as one figure. Drawn in a narrow browser, a row breaks into several.

    Args:
        charts: Up to 100 of them, row by row, with up to 2,000 marks in all.
        columns: How many stand in a row, if not all.
        widths: The relative width of each column.
        share: ``'x'``, ``'y'`` or ``'xy'``: the axes on which all the charts fit the same range.
        title: What stands above them all.

    Examples:
        >>> import minigrad as mg
        >>> from minigrad.viz import Chart, Grid
        >>> Grid([Chart(n).image(mg.eye(n)) for n in (2, 3, 4, 5)], columns=2)
        <Grid of 4 charts>
    """

    def __init__(
        self,
        charts: Iterable[Chart],
        columns: int | None = None,
        *,
        widths: Sequence[float] | None = None,
        share: str = "",
        title: str = "",
    ) -> None:
        if not isinstance(charts, Iterable):
            raise TypeError(f"give a list of charts, not a {type(charts).__name__}")
        self._charts: list[Chart] = []
        for chart in charts:
            if not isinstance(chart, Chart):
                raise TypeError(
                    f"a grid holds charts, not {type(chart).__name__}; "
                    "the plot functions give one with ax=Chart()"
                )
            if len(self._charts) == MOST_PANELS:
                raise ValueError(f"a grid holds at most {MOST_PANELS} charts")
            self._charts.append(chart)
        self._charts = self._charts or [Chart()]
        columns = len(self._charts) if columns is None else columns
        if not isinstance(columns, (int, np.integer)) or not 1 <= columns <= MOST_PANELS:
            raise ValueError(f"columns is a whole number from 1 to {MOST_PANELS}, not {columns!r}")
        shares = np.ones(columns) if widths is None else to_vector(widths, "widths")
        if len(shares) != columns or not ((shares > 0) & np.isfinite(shares)).all():
            raise ValueError(f"widths must be {columns} positive numbers, not {widths!r}")
        if share not in ("", "x", "y", "xy"):
            raise ValueError(f"share is 'x', 'y' or 'xy', not {share!r}")
        self._layout = {"columns": int(columns), "widths": shares.tolist(), "share": share}
        self._layout["title"] = to_words(title)

    def _describe(self) -> Plain:
        charts = [(chart._options, chart._marks) for chart in self._charts]
        if (count := sum(len(marks) for _, marks in charts)) > 4 * MOST_MARKS:
            raise ValueError(f"a grid holds at most {4 * MOST_MARKS} marks in all, not {count}")
        return self._layout | {"panels": description.describe(charts, str(self._layout["share"]))}

    def __repr__(self) -> str:
        return f"<Grid of {len(self._charts)} chart{'s' * (len(self._charts) != 1)}>"


def has_matplotlib() -> bool:
    """Whether it is installed, which it is not in the browser."""
    return importlib.util.find_spec("matplotlib") is not None

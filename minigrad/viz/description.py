"""Settle all that matplotlib and the browser must agree on: limits, colours, gaps and thinning.

A mark is a dict with a ``kind``. A panel is a chart's marks with its two axes.
"""

import base64
import json
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from minigrad.viz import colors, tex

Array: TypeAlias = np.ndarray[Any, Any]
Plain: TypeAlias = dict[str, Any]

LARGEST = 1e150  # beyond it, the arithmetic of an axis would overflow
MOST_POINTS = 4000  # of one line
MOST_POINTS_IN_ALL = 80_000
MOST_PIXELS = 256  # along one side of an image
MOST_SAMPLES = 80  # along one side of a contour's grid


def describe(charts: Sequence[tuple[Plain, list[Plain]]], share: str) -> list[Plain]:
    """Make a panel of each chart's options and marks. ``share`` names the axes with one range."""
    lines = sum(mark["kind"] == "line" for _, marks in charts for mark in marks)
    most_points = min(MOST_POINTS, MOST_POINTS_IN_ALL // max(lines, 1))
    panels = [_panel(options, marks, most_points) for options, marks in charts]
    for name in "xy":
        for group in [panels] if name in share else [[panel] for panel in panels]:
            marks = [mark for panel in group for mark in panel["marks"]]
            for panel in group:
                _fit(panel[name], name, marks)
    for panel in panels:
        for mark in panel["marks"]:
            for name in "xy":
                if mark["kind"] in ("line", "boxes", "bars"):
                    mark[name] = _within_reach(mark[name], panel[name])
    return panels


def to_json(figure: Plain) -> str:
    """Write a description for the browser, with ``null`` for a gap and labels as styled runs."""

    def plain(value: Any, key: str = "") -> Any:
        if key in ("title", "label"):
            return tex.runs(value)
        if key == "pixels":
            return base64.b64encode(value.tobytes()).decode()
        if isinstance(value, np.ndarray):
            return np.where(np.isfinite(value), value.astype(object), None).tolist()  # type: ignore[call-overload]
        if isinstance(value, dict):
            return {name: plain(each, name) for name, each in value.items()}
        return list(map(plain, value)) if isinstance(value, (list, tuple)) else value

    return json.dumps(plain(figure), allow_nan=False, separators=(",", ":"))


def _panel(options: Plain, marks: list[Plain], most_points: int) -> Plain:
    panel: Plain = {"title": options["title"], "height": options["height"], "aspect": None}
    for name in "xy":
        axis = panel[name] = {key: options[name + key] for key in ("label", "lim", "log", "ticks")}
        if isinstance(axis["ticks"], Mapping):
            axis["ticks"] = [(at, tex.plain(text)) for at, text in axis["ticks"].items()]
    panel["marks"], lost, thinned = [], False, False
    for mark in map(dict, marks):
        if mark["kind"] == "image":
            rows, columns = mark["values"].shape
            panel["aspect"] = float(np.clip(rows / columns, 0.2, 1.5))
            thinned |= max(rows, columns) > MOST_PIXELS
            for axis in (panel["x"], panel["y"]):
                axis["log"] = False
                axis["ticks"] = [] if axis["ticks"] is None else axis["ticks"]
            panel["marks"] += _image(mark)
            continue
        if mark["kind"] in ("line", "bars"):
            lost |= not (_finite(mark["x"]) & _finite(mark["y"])).all()
        if mark["kind"] == "line" and len(mark["x"]) > most_points:
            kept, thinned = _outline(mark["y"], most_points, joined=bool(mark["dash"])), True
            mark["x"], mark["y"] = mark["x"][kept], mark["y"][kept]
        if mark["kind"] == "contour":
            rows, columns = (_spread(size, MOST_SAMPLES) for size in mark["z"].shape)
            mark |= {"x": mark["x"][columns], "y": mark["y"][rows]}
            mark["z"] = mark["z"][np.ix_(rows, columns)]
        for name in "xy":
            if mark.get(name) is not None:
                shown = _finite(mark[name])
                if panel[name]["log"]:
                    shown &= mark[name] > 1 / LARGEST
                mark[name] = np.where(shown, mark[name], np.nan)
        if "colors" in mark:
            mark["colors"] = [colors.code(color) for color in mark["colors"]]
        if "texts" in mark:
            mark["texts"] = [tex.plain(text) for text in mark["texts"]]
        panel["marks"].append(mark)
        if mark["kind"] == "line" and not mark["marker"]:
            panel["marks"] += _lone_points(mark)
    panel["note"] = ", ".join(["NaN or overflow"] * lost + ["thinned"] * thinned)
    return panel


def _finite(values: Array) -> Array:
    return np.asarray(np.abs(values) < LARGEST)


def _spread(size: int, most: int) -> Array:
    return np.asarray(np.linspace(0, size - 1, min(size, most)).round(), int)


def _outline(y: Array, most: int, joined: bool) -> Array:
    """Choose the points to keep. Each stretch of a line keeps its extremes, so spikes survive."""
    if not joined:
        return _spread(len(y), most)
    kept = [0, len(y) - 1]
    for stretch in np.array_split(np.arange(len(y)), most // 2 - 1):
        stretch = stretch[finite] if (finite := _finite(y[stretch])).any() else stretch[:1]
        kept += [stretch[y[stretch].argmin()], stretch[y[stretch].argmax()]]
    return np.unique(kept)


def _lone_points(line: Plain) -> list[Plain]:
    """A point with a gap on each side has no line to show it, so it gets a dot."""
    shown = np.pad(np.isfinite(line["x"] + line["y"]), 1)
    alone = shown[1:-1] & ~shown[:-2] & ~shown[2:]
    dots = {"x": line["x"][alone], "y": line["y"][alone], "marker": ".", "dash": "", "label": ""}
    return [line | dots] if alone.any() else []


def _image(mark: Plain) -> list[Plain]:
    """Colour an image, and write its numbers on it."""
    values = np.where(_finite(mark["values"]), mark["values"], np.nan)
    rows, columns = values.shape
    low, high = mark["limits"] or _range(values[np.isfinite(values)], mark["scale"])
    for axis, size in enumerate(values.shape):  # each pixel is the mean of its cells
        starts = np.linspace(0, size, min(size, MOST_PIXELS), endpoint=False).astype(int)
        counts = np.expand_dims(np.diff(starts, append=size), 1 - axis)
        values = np.add.reduceat(values, starts, axis) / counts
    pixels = colors.shade(values, mark["scale"], low, high)
    image = {"kind": "image", "pixels": pixels, "shape": values.shape, "key": None}
    image |= {"x": np.array([-0.5, columns - 0.5]), "y": np.array([-0.5, rows - 0.5])}
    if mark["key"] is not None:
        stops = colors.SCALES[mark["scale"]]
        image["key"] = {"label": mark["key"], "lim": (low, high), "colors": stops}
    if not mark["numbers"]:
        return [image]
    y, x = np.indices(values.shape, float).reshape(2, -1)
    is_dark = pixels.reshape(-1, 3) @ [0.3, 0.59, 0.11] < 128
    numbers = {"kind": "text", "x": x, "y": y, "align": "center", "room": 1}
    numbers["texts"] = [format(value + 0.0, mark["numbers"]) for value in values.flat]
    return [image, numbers | {"colors": ["#ffffff" if dark else "#000000" for dark in is_dark]}]


def _range(values: Array, scale: str) -> tuple[float, float]:
    low, high = float(values.min(initial=0)), float(values.max(initial=0))
    if scale == "signed":
        return -(most := max(-low, high) or 1), most
    return (low, high) if low < high else (0, 1)


def _fit(axis: Plain, name: str, marks: list[Plain]) -> None:
    """Give an axis the limits that it lacks, and see whether it counts in whole numbers."""
    marks = [mark for mark in marks if mark.get(name) is not None]
    values = np.concatenate([[], *(mark[name].ravel() for mark in marks)])
    values = values[np.isfinite(values) & (values > 0 if axis["log"] else True)]
    bars = [mark for mark in marks if mark["kind"] == "bars"]
    is_length = any(mark["along"] == name for mark in bars)
    is_image = any(mark["kind"] == "image" for mark in marks)
    axis["whole"] = bool(values.size and (values % 1 == 0).all()) and not is_length
    if axis["log"]:
        values = np.log10(values)
    elif is_length:
        values = np.append(values, 0)
    low, high = (values.min(), values.max()) if values.size else (0, 1)
    if not axis["log"]:
        half = max((mark["width"] / 2 for mark in bars if mark["along"] != name), default=0)
        low, high = low - half, high + half
    if high - low <= max(abs(high) * 1e-12, 1 / LARGEST):
        low, high = low - max(abs(low) * 0.05, 0.5), high + max(abs(high) * 0.05, 0.5)
    elif not any(mark["kind"] in ("image", "contour") for mark in marks):
        margin = (high - low) * (0.1 if is_length else 0.04)
        from_zero = is_length and not axis["log"]  # bars stand on the edge
        low -= 0 if from_zero and low == 0 else margin
        high += 0 if from_zero and high == 0 else margin
    if axis["log"]:
        low, high = 10.0**low, 10.0**high
    start, end = axis["lim"] or ((high, low) if is_image and name == "y" else (low, high))
    if start is None:
        start = low if end is None or low < end else end - abs(end) / 2 - (end == 0)
    if end is None:
        end = high if high > start else start + abs(start) + (start == 0)
    axis["lim"] = float(start), float(end)


def _within_reach(values: Array, axis: Plain) -> Array:
    """A browser drops a whole line if one of its points is very far off the chart."""
    low, high = sorted(axis["lim"])
    reach = 1000 * (high - low)
    return values if axis["log"] else np.clip(values, low - reach, high + reach)

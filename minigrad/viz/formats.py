"""Write a diagram as SVG, or as DOT for Graphviz.

The SVG has no style sheet and no ids, which would clash when a notebook shows several.
"""

import html
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from minigrad.viz.diagram import Arrow, Box, Diagram
from minigrad.viz.layout import Layout, Pair, arrange

# For each kind of box: its border, and the band behind its title.
_COLOURS = {
    "op": ("#5b7db1", "#e3ecf9"),
    "leaf": ("#3d8f66", "#ddf2e5"),
    "constant": ("#a3aab5", "#f1f2f4"),
    "faded": ("#8a93a1", "#f1f2f4"),
}
INK, GREY, _GRADIENT, _GLOW = "#1f2937", "#667085", "#c2410c", "#ffedd5"
_FONT = "ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace"
_CELL, _LINE, _BAND, _PAD, _MARGIN = 7.3, 16, 24, 9, 14  # pixels, for a font of 12
_PAGE = 800  # a picture wider than this flows downward, if that makes it narrower
_LONGEST = 100  # characters in a line


@dataclass(frozen=True)
class Drawing:
    """SVG elements, and the room they take."""

    body: str
    width: float
    height: float


def to_svg(drawings: Sequence[Drawing], title: str) -> str:
    """Make one document of drawings, each under the last. It is white, for dark pages too.

    The book's slides.js finds the drawings by their class, to show one at a time.
    """
    width, top, parts = max(drawing.width for drawing in drawings), 0.0, []
    for drawing in drawings:
        rule = f'<path class="rule" d="M0 0H{width:.0f}" stroke="#e4e7ec"/>' if top else ""
        slide = f' class="slide" data-height="{drawing.height:.0f}"' * (len(drawings) > 1)
        parts.append(f'<g{slide} transform="translate(0 {top:.0f})">{rule}\n{drawing.body}\n</g>')
        top += drawing.height
    size = f'width="{width:.0f}" height="{top:.0f}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {width:.0f} {top:.0f}" '
        f'role="img" font-family="{_FONT}" font-size="12" style="max-width:100%;height:auto">'
        f'<title>{html.escape(title)}</title><rect {size} rx="8" fill="#fff"/>\n'
        f"{''.join(parts)}</svg>\n"
    )


def paint(diagram: Diagram) -> Drawing:
    """Lay a diagram out and draw it."""
    sizes = [_size(box) for box in diagram.boxes.values()]
    layout, down = _arrange(diagram, sizes, down=False), False
    if layout.size[0] > _PAGE:
        column = _arrange(diagram, sizes, down=True)
        if column.size[1] < layout.size[0]:
            layout, down = column, True

    def place(point: Pair) -> Pair:
        x, y = _turn(point, down)
        return x + _MARGIN, y + _MARGIN

    parts = [
        _arrow(arrow, [place(point) for point in route], place(label), down)
        for arrow, route, label in zip(diagram.arrows, layout.routes, layout.labels, strict=True)
    ]
    parts += map(_box, diagram.boxes.values(), map(place, layout.boxes), sizes)
    width, bottom = place(layout.size)
    bottom += 8 * bool(diagram.notes)
    for note in diagram.notes:
        width, bottom = max(width, _MARGIN + text_width(note)), bottom + _LINE
        parts.append(svg_text(note, _MARGIN, bottom - 4, GREY, 'class="note"'))
    return Drawing("\n".join(parts), width + _MARGIN, bottom + _MARGIN)


def _turn(pair: Pair, down: bool) -> Pair:
    return (pair[1], pair[0]) if down else pair


def _arrange(diagram: Diagram, sizes: list[Pair], down: bool) -> Layout:
    number = {key: i for i, key in enumerate(diagram.boxes)}
    labels = [(text_width(a.label) + 8, _LINE) if a.label else (0, 0) for a in diagram.arrows]
    return arrange(
        [_turn(size, down) for size in sizes],
        [(number[arrow.tail], number[arrow.head]) for arrow in diagram.arrows],
        [_turn(size, down) for size in labels],
    )


def _plain(text: str) -> str:
    """Cut a line short, and replace what XML cannot hold or a reader cannot see."""
    text = text if len(text) <= _LONGEST else text[: _LONGEST - 1] + "…"
    return "".join(char if char.isprintable() else " " for char in text)


def text_width(text: str) -> float:
    """Give the pixels that a line takes."""
    wide = sum(unicodedata.east_asian_width(char) in "WF" for char in _plain(text))
    return (len(_plain(text)) + 0.7 * wide) * _CELL


def _size(box: Box) -> Pair:
    rows = box.lines + box.gradients
    width = max(map(text_width, (box.title, *rows))) + 2 * _PAD
    return width, _BAND + (len(rows) * _LINE + 8 if rows else 0)


def svg_text(text: str, x: float, y: float, colour: str, attributes: str = "") -> str:
    """Write a line, which stays text whatever it holds."""
    if not text.strip():
        return ""
    content = html.escape(_plain(text).rstrip(), quote=False)
    start = f'text x="{x:.0f}" y="{y:.0f}" fill="{colour}" xml:space="preserve" {attributes}'
    return f"<{start.rstrip()}>{content}</text>"


def _box(box: Box, centre: Pair, size: Pair) -> str:
    border, band = (_GRADIENT, _GLOW) if box.active else _COLOURS[box.kind]
    (width, height), left, top = size, centre[0] - size[0] / 2, centre[1] - size[1] / 2
    frame = f'x="{left:.0f}" y="{top:.0f}" width="{width:.0f}" height="{height:.0f}" rx="6"'
    parts = [f'<rect {frame} fill="{band}"/>']
    if height > _BAND:  # white below the band, with only its lower corners round
        outline = f"h{width:.0f}v{height - _BAND - 6:.0f}q0 6-6 6h{12 - width:.0f}q-6 0-6-6z"
        parts.append(f'<path d="M{left:.0f} {top + _BAND:.0f}{outline}" fill="#fff"/>')
    style = ' stroke-dasharray="4 3"' * (box.kind == "faded") + ' stroke-width="2"' * box.active
    parts.append(f'<rect {frame} fill="none" stroke="{border}"{style}/>')
    weight = "normal" if box.kind == "constant" else "bold"
    heading = f'text-anchor="middle" font-weight="{weight}"'
    parts.append(svg_text(box.title, centre[0], top + 16, INK, heading))
    for row, line in enumerate(box.lines + box.gradients, 1):
        colour, role = (INK, "") if row <= len(box.lines) else (_GRADIENT, 'class="gradient"')
        parts.append(svg_text(line, left + _PAD, top + _BAND + row * _LINE, colour, role))
    return f'<g class="box">{"".join(parts)}</g>'


def _arrow(arrow: Arrow, points: list[Pair], label: Pair, down: bool) -> str:
    colour = _GRADIENT if arrow.backward else GREY
    points = points[::-1] if arrow.backward else points
    step = -1 if arrow.backward else 1
    dx, dy = _turn((step, 0), down)
    x, y = points[-1]
    corners = [(x - 8 * dx + 4 * side * dy, y - 8 * dy + 4 * side * dx) for side in (-1, 1)]
    parts = [
        f'<path d="{_path(points, down)}" fill="none" stroke="{colour}" '
        f'stroke-width="{2.2 if arrow.active else 1.2}"/>',
        f'<path d="M{_points((x, y), *corners)}z" fill="{colour}"/>',
    ]
    if text := arrow.label.rstrip():
        (x, y), width = label, text_width(text) + 8
        parts.append(
            f'<rect x="{x - width / 2:.0f}" y="{y - _LINE / 2:.0f}" width="{width:.0f}" '
            f'height="{_LINE}" rx="4" fill="{_GLOW if arrow.active else "#fff"}"/>'
        )
        parts.append(svg_text(text, x, y + 4, colour, 'text-anchor="middle"'))
    return f'<g class="arrow">{"".join(parts)}</g>'


def _path(points: list[Pair], down: bool) -> str:
    """Join points with straight lines, and with a curve wherever the route moves sideways."""
    path = f"M{_points(points[0])}"
    for a, b in zip(points[1:-1:2], points[2::2], strict=True):
        (start, here), (stop, there) = _turn(a, down), _turn(b, down)
        if abs(here - there) > 0.5:
            handles = [_turn(((start + stop) / 2, across), down) for across in (here, there)]
            path += f"L{_points(a)}C{_points(*handles, b)}"
    return f"{path}L{_points(points[-1])}"


def _points(*points: Pair) -> str:
    return " ".join(f"{x:.0f} {y:.0f}" for x, y in points)


def to_dot(diagram: Diagram) -> str:
    """Describe a diagram to Graphviz, which does its own layout."""
    number = {key: i for i, key in enumerate(diagram.boxes)}
    lines = ["rankdir=LR", 'node [shape=box, style="rounded,filled", fontname=monospace]']
    if diagram.notes:
        lines.append(f"label={_quoted(*diagram.notes)}")
    for key, box in diagram.boxes.items():
        border, band = (_GRADIENT, _GLOW) if box.active else _COLOURS[box.kind]
        label = _quoted(box.title, *box.lines, *box.gradients)
        lines.append(f'n{number[key]} [label={label}, color="{border}", fillcolor="{band}"]')
    for arrow in diagram.arrows:
        style = f', dir=back, color="{_GRADIENT}"' if arrow.backward else ""
        ends = f"n{number[arrow.tail]} -> n{number[arrow.head]}"
        lines.append(f"{ends} [label={_quoted(arrow.label)}{style}]")
    return "digraph {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _quoted(*lines: str) -> str:
    """Make one label. Graphviz reads backslash escapes and HTML entities in it."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    texts = [_plain(line).rstrip().translate(escapes) for line in lines if line.strip()]
    return '"' + "\\n".join(texts) + '"'

"""What the drawing functions return: something that a notebook shows, and that can be saved."""

import html
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Self

from minigrad._files import replace_file
from minigrad.viz import formats
from minigrad.viz.diagram import Diagram

# Radio buttons choose the slide, so no script is needed and the arrow keys work.
_SLIDES_STYLE = (
    ".minigrad-slides{display:flex;flex-wrap:wrap;gap:8px}"
    ".minigrad-slides>div{order:1;width:100%}"
    ".minigrad-slides>input:not(:checked)+div{display:none}"
)


class Sheet(NamedTuple):
    """A picture that is no graph, and comes ready drawn."""

    drawing: formats.Drawing
    title: str


class Picture:
    """A drawn graph, from :api:`minigrad.viz.draw`. As the last line of a notebook cell, it shows.

    Examples:
        >>> import minigrad as mg
        >>> x = mg.to_tensor(3.0, stop_gradient=False)
        >>> picture = mg.viz.draw(x.exp())
        >>> picture.save('graph.svg')
        >>> picture.to_dot().count('->')
        1
    """

    _diagrams: tuple[Diagram | Sheet, ...]

    @classmethod
    def _of(cls, *diagrams: Diagram | Sheet) -> Self:
        picture = cls()
        picture._diagrams = diagrams
        return picture

    def to_svg(self) -> str:
        """Give the picture as the text of an SVG file."""
        drawings = [
            each.drawing if isinstance(each, Sheet) else formats.paint(each)
            for each in self._diagrams
        ]
        return formats.to_svg(drawings, self._title())

    def to_dot(self) -> str:
        """Give the graph in Graphviz's DOT language."""
        graphs = [each for each in self._diagrams if isinstance(each, Diagram)]
        if not graphs:
            raise ValueError("DOT holds only graphs: save this picture as .svg or .html")
        return "".join(map(formats.to_dot, graphs))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the picture to a file. Any web browser opens an SVG or HTML file.

        Args:
            path: Its ending chooses the format: .svg, .html or .dot.
        """
        writers = {".svg": self.to_svg, ".html": self._page, ".dot": self.to_dot}
        suffix = Path(path).suffix.lower()
        if suffix not in writers:
            raise ValueError(f"a picture is saved as .svg, .html or .dot, not as {str(path)!r}")
        replace_file(path, writers[suffix]().encode("utf-8"))

    def _title(self) -> str:
        if isinstance(first := self._diagrams[0], Sheet):
            return first.title
        boxes, arrows = len(first.boxes), len(first.arrows)
        return f"{boxes} box{'es' * (boxes != 1)} and {arrows} arrow{'s' * (arrows != 1)}"

    def _markup(self) -> str:
        return self.to_svg()

    def _page(self) -> str:
        title = html.escape(self._title())
        head = f'<!doctype html>\n<meta charset="utf-8">\n<title>{title}</title>\n'
        return head + self._markup()

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self._title()}>"


class Slides(Picture):
    """A series of pictures, from :api:`minigrad.viz.draw_backward`. ``slides[i]`` is one of them.

    A notebook or an HTML file shows one at a time, with a row of buttons. An SVG file shows each
    under the last, so take a slice of a long series.

    Examples:
        >>> import minigrad as mg
        >>> x = mg.to_tensor(3.0, stop_gradient=False)
        >>> slides = mg.viz.draw_backward(x.exp().sin())
        >>> slides.save('walk.html')
        >>> len(slides), slides[-1]
        (3, <Picture of 3 boxes and 2 arrows>)
    """

    def __len__(self) -> int:
        return len(self._diagrams)

    def __iter__(self) -> Iterator[Picture]:
        return map(Picture._of, self._diagrams)

    def __getitem__(self, index: int | slice) -> Picture:
        if not isinstance(index, slice):
            return Picture._of(self._diagrams[index])
        if not self._diagrams[index]:
            raise IndexError(f"that slice holds none of the {len(self)} slides")
        return Slides._of(*self._diagrams[index])

    def _title(self) -> str:
        word = "from" if isinstance(self._diagrams[0], Sheet) else "over"
        return f"{len(self)} step{'s' * (len(self) != 1)} {word} {super()._title()}"

    def _markup(self) -> str:
        slides = [
            f'<input type="radio" name="step" aria-label="{i}"{" checked" * (i == 0)}>'
            f"<div>{picture.to_svg()}</div>"
            for i, picture in enumerate(self)
        ]
        form = f'<form class="minigrad-slides">{"".join(slides)}</form>'
        return f"<style>{_SLIDES_STYLE}</style>{form}"

    def _repr_html_(self) -> str:
        return self._markup()

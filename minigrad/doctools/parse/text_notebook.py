"""A Markdown page that MyST-NB reads as a notebook. Only its top-level code cells are run."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from minigrad._files import TextFileError, read_text
from minigrad.doctools.parse.blocks import Block, Markup, Problem
from minigrad.doctools.parse.finder import Finder, Line, numbered

_SHOWN = "only shown; MyST-NB runs a notebook's top-level code cells"


@dataclass
class TextNotebook:
    """What a page's front matter says of its cells, and the cells that have been read."""

    language: str
    tags: str
    cells: set[Block] = field(default_factory=set)

    @classmethod
    def of(cls, front_matter: str) -> Self | None:
        """Return the notebook that this front matter announces, if it does."""
        settings = dict(re.findall(r"""(\w+): *["']?([\w+-]+)""", front_matter))
        if settings.get("format_name") != "myst" and settings.get("file_format") != "mystnb":
            return None
        tags = {
            "raises-exception": settings.get("execution_allow_errors", "").lower() == "true",
            "skip-execution": settings.get("execution_mode") == "off",
        }
        kernel = re.search(r"(?m)^kernelspec:.*(?:\n .*)*", front_matter)
        language = re.search(r"""language: *["']?([\w+]+)""", kernel[0] if kernel else "")
        return cls(language[1] if language else "python", " ".join(filter(tags.get, tags)))

    def read_cell(
        self, finder: Finder, line: int, options: Mapping[str, str], body: Sequence[Line]
    ) -> None:
        """Take a code cell. The kernel decides its language, whatever its fence says."""
        options = {**options, "tags": f"{options.get('tags', '')} {self.tags}"}
        count, reader = len(finder.items), finder
        if "load" in options:
            reader = replace(finder, path=(finder.path.parent / options["load"]).resolve())
            reader.claimed = set()
            try:
                body = numbered(read_text(reader.path))
            except TextFileError as error:
                message = f"cannot load {options['load']}, which {error.reason}"
                finder.problems.append(Problem(finder.place(line), message))
                return
        reader.code(body, self.language, options, is_cell=True)
        self.cells.update(item for item in finder.items[count:] if isinstance(item, Block))

    def skip_the_rest(self, finder: Finder) -> None:
        """Mark the other blocks, unless they are among Sphinx's tests, as for display."""
        for index, item in enumerate(finder.items):
            if isinstance(item, Block) and item.kind == "code" and item not in self.cells:
                finder.items[index] = replace(item, markup=Markup(skip=_SHOWN))

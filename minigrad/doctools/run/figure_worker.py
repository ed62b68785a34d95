"""The fresh process in which one page's examples run, and leave their pictures in the cache."""

import ast
import json
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

from minigrad._files import replace_file
from minigrad.doctools.parse.blocks import Block
from minigrad.doctools.parse.statements import parse_block
from minigrad.doctools.run import figures
from minigrad.doctools.run.interpreter import Interpreter
from minigrad.doctools.run.neighbours import copy_neighbours, named_neighbours
from minigrad.viz.figures import to_svg


def _run(drawing: figures.Drawing, kept: Path) -> None:
    plt.rcParams.update(figures.STYLE)
    sources = (each.source for block in drawing.blocks for each in parse_block(block))
    neighbours, scratch = named_neighbours(sources, drawing.folder), Path.cwd()
    os.chdir(copy_neighbours(scratch, drawing.folder, neighbours))
    sys.path.insert(0, os.getcwd())
    interpreter, names = Interpreter(), iter(drawing.names)
    for index, block in enumerate(drawing.blocks):
        plt.close("all")
        interpreter.namespace.pop("_", None)
        for statement in parse_block(block):
            if index in drawing.plots and statement.want is None:
                statement = replace(statement, source=_keep_last_value(statement.source))
            outcome = interpreter.run(statement, block)
            if outcome.kind == "error":  # a stale output is for `minigrad doctest` to report
                sys.exit(f"{block.place_of(statement.start + outcome.offset)}: {outcome.detail}")
        if index in drawing.plots:
            picture = _picture(block, interpreter.namespace.get("_"))
            replace_file(kept / next(names), picture)
    read = [str(file) for path in neighbours for file in [path, *path.rglob("*")] if file.is_file()]
    used = figures.file_digests(read + _project_files(scratch))
    replace_file(kept / "loaded.json", json.dumps(used).encode())


def _keep_last_value(source: str) -> str:
    """Bind a block's last expression to ``_``, as the prompt would."""
    try:
        last = ast.parse(source).body[-1]
    except SyntaxError:  # running it reports this
        return source
    lines = source.split("\n")
    if isinstance(last, ast.Expr) and last.col_offset == 0:
        lines[last.lineno - 1] = "_ = " + lines[last.lineno - 1]
    return "\n".join(lines)


def _picture(block: Block, value: Any) -> bytes:
    count = len(plt.get_fignums())
    if count == 1:
        return to_svg(plt.gcf()).encode()
    if count == 0 and hasattr(value, "_repr_svg_"):
        svg = str(value._repr_svg_())
        if "xmlns=" not in svg:  # a notebook does without it, but a file cannot
            svg = svg.replace("<svg", '<svg xmlns="http://www.w3.org/2000/svg"', 1)
        return svg.encode()
    expected = "leave one matplotlib figure open, or end with an object that has _repr_svg_"
    sys.exit(f"{block.place}: this block left {count} figures open; it must {expected}")


def _project_files(scratch: Path) -> list[str]:
    """The loaded modules of minigrad and of the writer, but not of Python or other libraries."""
    libraries = (sys.prefix, sys.base_prefix, str(scratch))
    files = []
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__") or ""
        is_library = file.startswith(libraries) or "site-packages" in file
        if os.path.isfile(file) and (name.startswith("minigrad") or not is_library):
            files.append(file)
    # Of these tools, only these two files decide how a picture looks.
    tools = Path(__file__).parents[1]
    others = [file for file in files if not Path(file).is_relative_to(tools)]
    return [*others, __file__, figures.__file__]


if __name__ == "__main__":
    _run(figures.load(Path(sys.argv[1]))[0], Path(sys.argv[2]))

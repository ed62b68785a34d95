"""The files beside a page that its code names. Examples work on copies, in a scratch folder."""

import ast
import contextlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from minigrad.doctools.parse.blocks import DocError, shown
from minigrad.doctools.parse.prompts import syntax_tree

COPY_LIMIT = 256 * 2**20
FILE_LIMIT = 10_000
LEVELS_UP = 3  # "../../../data/x.csv" is as far as a copy reaches

_MAGIC = re.compile(r"(?m)^([ \t]*)(?:[\w, ]+= *)?[%!]((?:.*\\\n)*.*)")
_WORD = re.compile(r"""(?<=")[^"\n]+(?=")|(?<=')[^'\n]+(?=')|[\w./*-]+""")


def named_neighbours(sources: Iterable[str], folder: Path) -> tuple[Path, ...]:
    """Return what exists of the paths, patterns and modules that the code names in ``folder``."""
    top = _top(folder)
    found: set[Path] = set()
    for name in {name for source in sources for name in _names(source)}:
        if not re.search(r"\w", name) or len(name) > 255 or os.path.isabs(name):
            continue
        with contextlib.suppress(OSError, ValueError, NotImplementedError):  # not a path at all
            is_pattern = re.search(r"\*[^/]*\.\w+$", name)
            for match in folder.glob(name) if is_pattern else [folder / name]:
                path = Path(os.path.normpath(match))
                if path.exists() and path.is_relative_to(top) and not folder.is_relative_to(path):
                    found.add(path)
    return tuple(sorted(found))


def copy_neighbours(scratch: Path, folder: Path, neighbours: Iterable[Path]) -> Path:
    """Copy the neighbours into ``scratch``, and return the folder that stands for ``folder``."""
    top, size = _top(folder), 0
    (scratch / folder.relative_to(top)).mkdir(parents=True, exist_ok=True)
    paths = (path for each in neighbours for path in [each, *each.rglob("*")])
    for count, path in enumerate(paths, start=1):
        size += path.stat().st_size if path.is_file() else 0
        if size > COPY_LIMIT or count > FILE_LIMIT:
            raise DocError(
                f"the files that it names are over {COPY_LIMIT // 2**20} MiB or {FILE_LIMIT:,} "
                f"files, too much to copy; use them where they are with --workdir {shown(folder)}"
            )
        copy = scratch / path.relative_to(top)
        (copy if path.is_dir() else copy.parent).mkdir(parents=True, exist_ok=True)
        if path.is_file():
            shutil.copyfile(path, copy)
    return scratch / folder.relative_to(top)


def _top(folder: Path) -> Path:
    return [folder, *folder.parents][: LEVELS_UP + 1][-1]


def _names(source: str) -> Iterator[str]:
    if not (tree := syntax_tree(source)):
        # In a notebook's magics and shell commands, any word may be a file's name.
        for _, command in _MAGIC.findall(source):
            yield from (word + ending for word in _WORD.findall(command) for ending in ("", ".py"))
        if source.startswith("%%"):
            yield from _WORD.findall(source) if re.match(r"%%(ba)?sh", source) else ()
            yield from _names(source.partition("\n")[2])
        elif (python := _MAGIC.sub(r"\1pass", source)) != source:
            yield from _names(python)
        return
    for node in ast.walk(tree):
        match node:
            case ast.Constant(value=str(text)):
                yield text
            case ast.JoinedStr(values=[ast.Constant(value=str(start)), *_]):
                yield start.rpartition("/")[0]  # f"data/part{i}.csv" names the folder
            case ast.alias(name=module) | ast.ImportFrom(module=str(module)):
                yield from (module.partition(".")[0] + ending for ending in ("", ".py"))

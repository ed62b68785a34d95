"""What a project's conf.py tells sphinx.ext.doctest. The file is read, and never run."""

import ast
import doctest
import os
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from minigrad._files import TextFileError, read_text
from minigrad.doctools.parse.blocks import Block, DocError, Place
from minigrad.doctools.parse.directives import DEFAULT_FLAGS

_NAMES = ("global_setup", "global_cleanup", "default_flags", "test_doctest_blocks", "path")


@dataclass(frozen=True)
class SphinxSettings:
    """The ``doctest_`` settings, with Sphinx's defaults."""

    setup: str = ""
    cleanup: Block | None = None
    flags: int = DEFAULT_FLAGS["sphinx"]
    bare_group: str = "default"  # of prompts under no directive, which "" leaves untested
    path: tuple[Path, ...] = ()


def sphinx_settings(folder: Path) -> SphinxSettings:
    """Read the nearest conf.py, in this folder or above it."""
    files = (each / "conf.py" for each in [folder, *folder.parents])
    file = next((file for file in files if file.is_file()), None)
    if file is None:
        return SphinxSettings()
    try:
        tree = ast.parse(read_text(file))
    except (TextFileError, SyntaxError) as error:
        raise DocError(f"cannot read Sphinx's settings: {error}", Place(file, 1)) from None
    found: dict[str, Any] = {}
    for node in tree.body:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                ast.Name(name), _, ast.expr() as value
            ):
                if name.startswith("doctest_") and (key := name.removeprefix("doctest_")) in _NAMES:
                    found[key] = _value(value, name, file)
                    if key == "global_cleanup" and found[key].strip():
                        found["cleanup"] = Block(
                            found[key], file, (node.lineno,), kind="testcleanup"
                        )
    return SphinxSettings(
        found.get("global_setup", ""),
        found.get("cleanup"),
        found.get("default_flags", SphinxSettings.flags),
        found.get("test_doctest_blocks", SphinxSettings.bare_group) or "",
        tuple(file.parent / each for each in found.get("path", ())),
    )


def _value(node: ast.expr, name: str, file: Path) -> Any:
    """Work out an expression of constants, doctest's flags, paths and textwrap.dedent."""
    names = {
        "doctest": doctest,
        "os": os,
        "Path": Path,
        "textwrap": textwrap,
        "dedent": textwrap.dedent,
    }
    try:
        return eval(
            ast.unparse(node), names | doctest.OPTIONFLAGS_BY_NAME | {"__file__": str(file)}
        )
    except Exception as error:
        message = f"cannot work out {name} without running this file ({error}); write it out"
        raise DocError(message, Place(file, node.lineno)) from None

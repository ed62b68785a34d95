"""Write what examples really print into the files where they are written."""

import ast
import contextlib
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from minigrad._files import TextFileError, read_text_file, replace_file
from minigrad.doctools.parse.blocks import Block, DocError, Problem
from minigrad.doctools.parse.directives import Dialect
from minigrad.doctools.parse.document import SIZE_LIMIT, parse_document
from minigrad.doctools.parse.statements import Options, Statement, parse_block, shows_prompts
from minigrad.doctools.run.pool import Result
from minigrad.doctools.run.prose import first_prose

_Key = tuple[tuple[int, ...], str, int]  # a block's lines and text, and a statement's start


@dataclass(frozen=True)
class _Edit:
    block: Block
    statement: Statement
    lines: tuple[str, ...]  # the new output, as it is to be read back

    @property
    def key(self) -> _Key:
        return self.block.lines, self.block.text, self.statement.start

    @property
    def old(self) -> list[str]:
        return (self.statement.want or "").split("\n")[:-1]

    @property
    def span(self) -> tuple[int, int]:
        """The indices of the file's lines where the source ends, and where the old output does."""
        end = self.statement.start + self.statement.source.count("\n")
        return self.block.lines[end] - 1, self.block.lines[end + len(self.old)] - 1

    def refused(self, why: str) -> Problem:
        return Problem(self.block.place_of(self.statement.start), f"not updated: {why}")


def update(
    results: Iterable[Result], encoding: str | None = None
) -> tuple[dict[Path, int], list[Problem]]:
    """Rewrite stale outputs. Return how many in each file, and why any were left as they are."""
    edits: dict[Path, list[_Edit]] = {}
    problems = []
    for result in results:
        if result.example.pulled_in_at:  # only an example's own file says what it should print
            continue
        block = result.example.block
        for statement, outcome in zip(result.example.statements, result.outcomes, strict=True):
            if outcome.kind == "differs":
                got = outcome.detail.rstrip().split("\n") if outcome.detail.strip() else []
                lines = tuple(line.rstrip() or "<BLANKLINE>" for line in got)
                edit = _Edit(block, statement, lines)
                if block.output or not shows_prompts(block):
                    problems.append(edit.refused("write the output of a testcode by hand"))
                elif edit not in edits.setdefault(block.path, []):  # it may be in several groups
                    edits[block.path].append(edit)
    counts = {}
    for path, wanted in edits.items():
        try:
            refusals = _update_file(path, wanted, encoding)
        except UnicodeEncodeError as error:
            lacking = error.object[error.start]
            why = f"the file's encoding has no {lacking!r}; save the file as UTF-8"
            refusals = [edit.refused(why) for edit in wanted]
        except (OSError, UnicodeError, DocError, TextFileError) as error:
            refusals = [edit.refused(str(error)) for edit in wanted]
        problems += refusals
        if len(refusals) < len(wanted):
            counts[path] = len(wanted) - len(refusals)
    return counts, problems


def _update_file(path: Path, edits: list[_Edit], encoding: str | None) -> list[Problem]:
    file = read_text_file(path, SIZE_LIMIT, encoding)
    dialect = edits[0].statement.options.dialect
    before = _outline(file.text, path, dialect)
    if any(edit.key not in before for edit in edits):
        raise DocError("the file changed while its examples ran")

    def is_faithful(chosen: dict[_Edit, bool]) -> bool:
        """Read the new text back: these outputs must have changed, and nothing else."""
        outputs = {edit.key: "".join(line + "\n" for line in edit.lines) for edit in chosen}
        expected = [(source, outputs.get(key, want)) for key, (source, want) in before.items()]
        return list(_outline(_edited(file.text, chosen), path, dialect).values()) == expected

    refusals, chosen = [], {}  # each chosen edit, and whether its output has to be escaped
    lines = re.split(r"\r\n|\r|\n", file.text)
    for edit in edits:
        if risk := _risk(edit, lines):
            refusals.append(edit.refused(risk))
        else:
            chosen[edit] = False
    if not is_faithful(chosen):
        for edit in list(chosen):
            ways = [escaped for escaped in (False, True) if is_faithful({edit: escaped})]
            if ways:
                chosen[edit] = ways[0]
            else:
                del chosen[edit]
                refusals.append(edit.refused("this output would not be read back as it is here"))
    if chosen:
        replace_file(path, file.encode(_edited(file.text, chosen)))
    return refusals


def _risk(edit: _Edit, lines: list[str]) -> str | None:
    """Say what an edit might delete, besides old output."""
    if "" in edit.old and "<BLANKLINE>" not in edit.lines:
        return "what follows the blank line may be prose; move it out"
    if (index := first_prose(edit.old, edit.lines)) is not None:
        line = edit.old[index].strip()[:60]
        return (
            f"{line!r} may be prose; move it out of the example, or delete it if it is old output"
        )
    first, last = edit.span
    suffix, written = edit.block.path.suffix.lower(), "\n".join(lines[first + 1 : last + 1])
    readings = [written := written.removesuffix(_closing(lines[last], suffix))]
    with contextlib.suppress(ValueError, SyntaxError, TypeError):
        if suffix == ".ipynb":
            readings = ["".join(json.loads(f"[{written.rstrip(', ')}]"))]
        elif suffix == ".py":
            quotes = "'''" if '"""' in written else '"""'
            with warnings.catch_warnings(action="ignore"):
                readings.append(ast.literal_eval(f"{quotes}{written} {quotes}"))
    old, *readings = (re.sub(r"[\s>]", "", text) for text in ["".join(edit.old), *readings])
    if old not in readings:
        return "the output shares a line of the file with other text; give it lines of its own"
    return None


def _closing(line: str, suffix: str) -> str:
    """Return the quotes that end a docstring on this line, and any comment after them."""
    found = re.search(r"""(\"\"\"|''')\s*(#.*)?$""", line) if suffix == ".py" else None
    return found[0] if found else ""


def _outline(text: str, path: Path, dialect: Dialect) -> dict[_Key, tuple[str, str | None]]:
    """Return the source and the output of every statement in a file."""
    document = parse_document(text, path)
    items = [item for scope in document.scopes for item in scope.items]
    items += [problem.stray for problem in document.problems if problem.stray]
    return {
        (block.lines, block.text, each.start): (each.source, each.want)
        for block in items
        if isinstance(block, Block)
        for each in _statements(block, dialect)
    }


def _statements(block: Block, dialect: Dialect) -> Iterator[Statement]:
    try:
        yield from parse_block(block, Options(dialect=dialect))
    except DocError:
        return  # it was reported when it was collected


def _edited(text: str, edits: dict[_Edit, bool]) -> str:
    parts = re.split(r"(\r\n|\r|\n)", text)
    lines, ends = parts[::2], [*parts[1::2], ""]
    # From the bottom up, so that the line numbers of the remaining edits stay true.
    for edit in sorted(edits, key=lambda edit: -edit.block.lines[edit.statement.start]):
        (first, last), suffix = edit.span, edit.block.path.suffix.lower()
        margin = re.split(r">>>(?!>)", lines[edit.block.lines[edit.statement.start] - 1])[0]
        if suffix == ".ipynb":  # the margin holds the quote that opens a JSON string
            outputs = [json.dumps(line + "\n", ensure_ascii=False)[1:] + "," for line in edit.lines]
        else:
            margin = re.split(r"[^\s>]", margin)[0]  # without a docstring's opening quotes
            outputs = [_escaped(line) if edits[edit] else line for line in edit.lines]
        tail = _closing(lines[last], suffix)
        new = [lines[first].removesuffix(tail), *(margin + output for output in outputs)]
        new[-1] += tail
        lines[first : last + 1] = new
        ends[first:last] = [ends[first] or ends[0] or "\n"] * (len(new) - 1)
    return "".join(line + end for line, end in zip(lines, ends, strict=True))


def _escaped(line: str) -> str:
    """Spell a line for a docstring that is not raw."""
    return re.sub(r"""\\|"(?="")|'(?='')""", r"\\\g<0>", line)

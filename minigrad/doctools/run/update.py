"""Write what examples really print into the files where they are written."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from minigrad._files import TextFileError, read_text_file, replace_file
from minigrad.doctools.parse.blocks import Block, DocError, Problem
from minigrad.doctools.parse.document import SIZE_LIMIT, parse_document
from minigrad.doctools.parse.statements import Statement, parse_block
from minigrad.doctools.run.pool import Result

_Key = tuple[Block, int]  # a block, and the index of the line where a statement starts


@dataclass(frozen=True)
class _Edit:
    block: Block
    statement: Statement
    lines: tuple[str, ...]  # the new output, as it is to be read back

    @property
    def key(self) -> _Key:
        return self.block, self.statement.start

    def refused(self, why: str) -> Problem:
        return Problem(self.block.place_of(self.statement.start), f"not updated: {why}")


def update(
    results: Iterable[Result], encoding: str | None = None
) -> tuple[dict[Path, int], list[Problem]]:
    """Rewrite stale outputs. Return how many in each file, and why any were left as they are."""
    edits: dict[Path, list[_Edit]] = {}
    for result in results:
        if result.example.pulled_in_at:  # only an example's own file says what it should print
            continue
        block = result.example.block
        for statement, outcome in zip(result.example.statements, result.outcomes, strict=True):
            if outcome.kind == "differs":
                got = outcome.detail.rstrip().split("\n") if outcome.detail.strip() else []
                lines = tuple(line.rstrip() or "<BLANKLINE>" for line in got)
                edits.setdefault(block.path, []).append(_Edit(block, statement, lines))
    counts, problems = {}, []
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
    before = _outline(file.text, path)
    if any(edit.key not in before for edit in edits):
        raise DocError("the file changed while its examples ran")

    def is_faithful(chosen: dict[_Edit, bool]) -> bool:
        """Read the new text back: these outputs must have changed, and nothing else."""
        outputs = {edit.key: "".join(line + "\n" for line in edit.lines) for edit in chosen}
        expected = [(source, outputs.get(key, want)) for key, (source, want) in before.items()]
        return list(_outline(_edited(file.text, chosen), path).values()) == expected

    refusals, chosen = [], {}  # each chosen edit, and whether its output has to be escaped
    for edit in edits:
        if "\n\n" in (edit.statement.want or "") and "<BLANKLINE>" not in edit.lines:
            refusals.append(edit.refused("what follows the blank line may be prose; move it out"))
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


def _outline(text: str, path: Path) -> dict[_Key, tuple[str, str | None]]:
    """Return the source and the output of every statement in a file."""
    scopes = parse_document(text, path).scopes
    blocks = [item for scope in scopes for item in scope.items if isinstance(item, Block)]
    return {(block, s.start): (s.source, s.want) for block in blocks for s in _statements(block)}


def _statements(block: Block) -> Iterator[Statement]:
    try:
        yield from parse_block(block)
    except DocError:
        return  # it was reported when it was collected


def _edited(text: str, edits: dict[_Edit, bool]) -> str:
    parts = re.split(r"(\r\n|\r|\n)", text)
    lines, ends = parts[::2], [*parts[1::2], ""]
    # From the bottom up, so that the line numbers of the remaining edits stay true.
    for edit in sorted(edits, key=lambda edit: -edit.block.lines[edit.statement.start]):
        statement, numbers, suffix = (
            edit.statement,
            edit.block.lines,
            edit.block.path.suffix.lower(),
        )
        last_of_source = statement.start + statement.source.count("\n")
        first = numbers[last_of_source] - 1
        last = numbers[last_of_source + (statement.want or "").count("\n")] - 1
        margin = re.split(r">>>(?!>)", lines[numbers[statement.start] - 1])[0]
        if suffix == ".ipynb":  # the margin holds the quote that opens a JSON string
            outputs = [json.dumps(line + "\n", ensure_ascii=False)[1:] + "," for line in edit.lines]
        else:
            margin = re.split(r"[^\s>]", margin)[0]  # without a docstring's opening quotes
            outputs = [_escaped(line) if edits[edit] else line for line in edit.lines]
        closing = re.search(r"""(\"\"\"|''')\s*(#.*)?$""", lines[last]) if suffix == ".py" else None
        tail = closing[0] if closing else ""  # a docstring may end on the last line of output
        new = [lines[first].removesuffix(tail), *(margin + output for output in outputs)]
        new[-1] += tail
        lines[first : last + 1] = new
        ends[first:last] = [ends[first] or ends[0] or "\n"] * (len(new) - 1)
    return "".join(line + end for line, end in zip(lines, ends, strict=True))


def _escaped(line: str) -> str:
    """Spell a line for a docstring that is not raw."""
    return re.sub(r"""\\|"(?="")|'(?='')""", r"\\\g<0>", line)

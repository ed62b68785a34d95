"""A Chinese page has the same headings, examples, formulas and figures as the English."""

import difflib
from collections.abc import Iterable, Iterator, Sequence

from minigrad.doctools.lint.pages import Landmark
from minigrad.doctools.parse.blocks import Block, Copy, DocError, Problem
from minigrad.doctools.parse.copy_from import Resolver


def examples(
    items: Iterable[Block | Copy], resolver: Resolver, problems: list[Problem]
) -> list[Landmark]:
    """Turn examples into landmarks. A copy counts as the block that it copies."""
    landmarks = []
    for item in items:
        try:
            block = (
                resolver.resolve(item.target, item.place.path) if isinstance(item, Copy) else item
            )
        except DocError as error:
            problems.append(Problem(item.place, str(error)))
            continue
        label = block.name or block.text.partition("\n")[0]
        landmarks.append(Landmark("example", block.text, label, item.place))
    return landmarks


def compare(english: Sequence[Landmark], chinese: Sequence[Landmark]) -> Iterator[Problem]:
    """Report each difference at the landmark that the other language lacks."""
    keys = [[(mark.kind, mark.key) for mark in side] for side in (english, chinese)]
    matcher = difflib.SequenceMatcher(None, keys[0], keys[1], autojunk=False)
    for change, start, end, other_start, other_end in matcher.get_opcodes():
        if change == "equal":
            continue
        missing = list(english[start:end])
        for mark in chinese[other_start:other_end]:
            original = next((each for each in missing if each.kind == mark.kind), None)
            if original is None:
                yield Problem(mark.place, f"{_name(mark)} is not at this point in the English")
            else:
                missing.remove(original)
                yield Problem(
                    mark.place, f"{_name(mark)} differs from {_name(original)} at {original.place}"
                )
        for mark in missing:
            yield Problem(mark.place, f"{_name(mark)} is missing at this point in the Chinese")


def _name(mark: Landmark) -> str:
    label = mark.label if len(mark.label) <= 60 else mark.label[:57] + "..."
    return f"the {mark.kind} '{label}'"

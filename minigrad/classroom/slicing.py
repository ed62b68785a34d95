"""Program slicing: find the statements of a notebook that some of its definitions depend on.

A statement is known by its index, which also stands for the time at which it runs.
"""

import ast
import importlib.util
from collections import defaultdict
from collections.abc import Collection, Iterator

from minigrad.classroom.notebook import Statement

_MOST_STATES = 4  # of one definition's helpers and constants


class Slicer:
    """Knows what writes each name. Slices may import ``stages``, and always keep ``exports``."""

    def __init__(
        self, statements: list[Statement], stages: Collection[str], exports: frozenset[str]
    ) -> None:
        self._statements, self._exports = statements, exports
        self.writers = defaultdict[str, list[int]](list)
        self._callers = defaultdict[str, list[tuple[int, str]]](list)  # of a function that writes
        self._everywhere: set[int] = set()
        effects: dict[str, set[str]] = {}  # what a call of each function changes
        modules: set[str] = set()
        for index, each in enumerate(statements):
            if each.node is None:
                continue
            imports = any(isinstance(n, ast.Import | ast.ImportFrom) for n in ast.walk(each.node))
            # A setting or a slip, such as np.seterr() or np.mean = 1, is part of no answer.
            for name in each.binds | (each.changes if imports else each.changes - modules):
                self.writers[name].append(index)
            for function in each.reads & effects.keys():
                for name in effects[function] - modules:
                    self._callers[name].append((index, function))
            effects |= dict.fromkeys(each.binds, each.changes_later)
            modules -= each.binds
            if each.is_import:
                modules |= each.binds | each.changes
            if _is_for_all(each.node, stages):
                self._everywhere.add(index)

    def slices(self, asked: frozenset[str], roots: set[int], exercise: str) -> Iterator[set[int]]:
        """Yield what must run for the ``asked`` names to work as the ``roots`` define them.

        A function sees its helpers and constants as they are when it is called. Later cells may
        mend them, or reuse their names. So there is a slice for each of their first few states,
        and one for the last.
        """
        statements, end = self._statements, max(roots) + 1
        for left in reversed(range(_MOST_STATES)):
            kept, names = self._needed(asked, roots, end)
            yield kept
            later = [
                index
                for name in names
                for index in self._writing(name, asked)
                if index >= end and index not in kept and not statements[index].binds & asked
                if statements[index].exercises <= {exercise}
            ]
            if not later:
                return
            end = (min(later) if left > 1 else max(later)) + 1

    def _needed(
        self, asked: frozenset[str], roots: set[int], end: int
    ) -> tuple[set[int], set[str]]:
        """Find the statements that a call at ``end`` depends on, and the names between them."""
        kept = roots | self._everywhere
        waiting = [(name, end) for name in asked | self._exports]  # a name, and when it is read
        seen = set(waiting)
        while waiting:
            name, when = waiting.pop()
            writers = self._writing(name, asked)
            if name in asked and when == end:
                stop = self._redefinition(name, roots, end)
                writers = [index for index in writers if index < stop]
            earlier = [index for index in writers if index < when]
            if not earlier and when == end:  # a helper may stand below the function that calls it
                earlier = writers[:1]
            for index in reversed(earlier):  # back to the statement that gave the name its value
                kept.add(index)
                each = self._statements[index]
                uses = {(read, index) for read in each.reads}
                uses |= {(read, time) for read in each.reads_later for time in (when, end)}
                if name not in each.binds:
                    seen.add((name, index))  # this loop goes on from there
                waiting += uses - seen
                seen |= uses
                if name in each.binds:
                    break
        return kept, {name for name, _ in seen}

    def _redefinition(self, name: str, roots: set[int], end: int) -> int:
        """The first definition of a name after the roots' own, which is not this answer's."""
        binders = [index for index in self.writers[name] if name in self._statements[index].binds]
        own = max(roots.intersection(binders), default=end)
        return next((index for index in binders if index > own), len(self._statements))

    def _writing(self, name: str, asked: frozenset[str]) -> list[int]:
        """A call of a helper may fill a table. A call of the answer itself is a student's test."""
        calls = [index for index, function in self._callers[name] if function not in asked]
        return sorted({*self.writers[name], *calls})


def _is_for_all(node: ast.stmt, stages: Collection[str]) -> bool:
    """Whether it is an import that may serve any statement."""
    if not isinstance(node, ast.ImportFrom) or not node.module:
        return False
    if node.names[0].name != "*":
        return node.module == "__future__"
    package = node.module.partition(".")[0]
    if package in stages:
        return True
    return package != "__main__" and importlib.util.find_spec(package) is not None

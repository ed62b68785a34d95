"""Cut one exercise's answer out of a notebook: the names that its check asks for, and all they use.

The rest is never run, so a scratch cell may raise, loop, or use what the exercise forbids.
This file chooses the definitions that may be the answer, and ``slicing`` adds what they use.
"""

import ast
import functools
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from minigrad.classroom.exercise import Exercise
from minigrad.classroom.notebook import Statement, read_script
from minigrad.classroom.slicing import Slicer
from minigrad.classroom.trial import Note

_MOST_DEFINITIONS = 6
# What a notebook has without importing it. A magic inside a function does nothing.
_BUILT_IN = "from unittest.mock import MagicMock as get_ipython\ndisplay = print\n"


@dataclass(frozen=True)
class Answer:
    """Code to try. For an excerpt, ``places`` has the cell and the line of each of its lines.

    Code that may only share a name with the answer has an ``absence``: the reason to give if it
    earns nothing, since its errors would mislead.
    """

    code: str
    places: tuple[tuple[int, int], ...] = ()
    absence: Note | None = None


class Notebook:
    """The statements of one notebook. Its excerpts may import ``stages``, and keep ``exports``."""

    def __init__(
        self,
        statements: list[Statement],
        stages: Collection[str] = (),
        exports: frozenset[str] = frozenset(),
    ) -> None:
        self.statements = statements
        self._statements = [*read_script(_BUILT_IN), *statements]
        self._slicer = Slicer(self._statements, stages, exports)

    def answers(self, exercise: Exercise, rivals: Sequence[Exercise], named: bool) -> list[Answer]:
        """List what may be the answer, the likeliest first. A ``named`` file is for this exercise.

        ``rivals`` are the other exercises that use one of its names.
        """
        own = self._definitions(exercise, rivals, named)
        if not own or not (named or self._is_attempt(exercise, own)):
            return []
        found: list[Answer] = []
        for index in self._candidates(exercise, own, bool(rivals)):
            if self._statements[index].node is None:  # to report its syntax error
                found.append(self._joined({index}))
                continue
            roots = self._roots(exercise, own, index)
            is_chance = not named and all(self._is_namesake(i, exercise) for i in roots)
            absence = undefined(exercise) if is_chance else None
            slices = self._slicer.slices(asked_for(exercise), roots, exercise.name)
            found += [self._joined(each, absence) for each in slices]
        return list({answer.code: answer for answer in reversed(found)}.values())[::-1]

    def could_answer(self, exercise: Exercise) -> bool:
        """Whether it defines a name that is asked for, with parameters enough for the check."""
        writers = self._writers(exercise)
        return any(not (each.is_import or _is_too_narrow(each, exercise)) for each in writers)

    def follows(self, exercise: Exercise, other: Exercise) -> bool:
        """Whether it defines a name as this exercise's stub does, and the other's does not."""
        writers = self._writers(exercise)
        return any(_fits(each, exercise) and not _fits(each, other) for each in writers)

    def _writers(self, exercise: Exercise) -> Iterable[Statement]:
        writers = self._slicer.writers
        return (self._statements[i] for name in asked_for(exercise) for i in writers[name])

    def _definitions(
        self, exercise: Exercise, rivals: Sequence[Exercise], named: bool
    ) -> list[int]:
        """Find the statements that define what is asked for, other than for another purpose."""
        asked, statements = asked_for(exercise), self._statements
        found = [
            index
            for index, each in enumerate(statements)
            if asked & each.binds or (asked & each.changes and _defines(each))
            if not self._is_helper(each, exercise, rivals)
        ]
        ours = [i for i in found if not _is_a_rivals(statements[i], exercise, rivals)]
        # A chapter's notebook has the chapter's own code above the cells that check exercises.
        checking = [i for i, each in enumerate(statements) if each.exercises]
        if own_cells := [i for i in checking if exercise.name in statements[i].exercises]:
            return [i for i in ours if i >= own_cells[0]] or ours  # the check may stand alone
        if named:
            return ours or found
        chapters = {name[:2] for i in checking for name in statements[i].exercises}
        if checking and exercise.name[:2] not in chapters:
            return [i for i in ours if i >= checking[0]]
        return ours

    def _is_attempt(self, exercise: Exercise, own: list[int]) -> bool:
        """One name in common may be chance."""
        statements = [self._statements[index] for index in own]
        if any(_fits(each, exercise) or exercise.name in each.exercises for each in statements):
            return True
        if all(isinstance(getattr(each.node, "value", None), ast.Constant) for each in statements):
            return False
        bound = {name for each in statements for name in each.binds}
        return all(self._slicer.writers[name] for name in asked_for(exercise) - bound)

    def _candidates(self, exercise: Exercise, own: list[int], has_rivals: bool) -> list[int]:
        """Choose the definitions to try, the likeliest first.

        The last with each signature counts, since a later helper may reuse the name. So does one
        in a cell that checks this exercise. With rivals all do, as any may be this one's.
        """
        statements = self._statements
        checked = [i for i in own if exercise.name in statements[i].exercises]
        sound = [i for i in own if statements[i].node]
        # A scratch cell may give the function's name to a number.
        last = {_signature(statements[i].node): i for i in sound if _defines(statements[i])}
        chosen = own if has_rivals else {own[-1], *sound[-1:], *last.values(), *checked[-1:]}
        ranked = sorted(chosen, key=lambda i: (_likeness(statements[i], exercise), i), reverse=True)
        return ranked[:_MOST_DEFINITIONS]

    def _roots(self, exercise: Exercise, own: list[int], index: int) -> set[int]:
        """Add to one definition each other name that is asked for: the nearest, from above."""
        statements, roots = self._statements, {index}
        for name in asked_for(exercise):
            binders = [i for i in own if statements[i].node and name in statements[i].binds]
            binders = [
                i for i in binders if statements[i].cell == statements[index].cell
            ] or binders
            roots.update([i for i in binders if i <= index][-1:] or binders[:1])
        return roots

    def _is_helper(self, each: Statement, exercise: Exercise, rivals: Sequence[Exercise]) -> bool:
        """Whether a rival's stub gave it, or it serves a function and is too narrow to answer."""
        if not _signature(each.node) or each.node is None:
            return False
        given = ast.dump(each.node)
        if any(given in _given(rival.stub) - _given(exercise.stub) for rival in rivals):
            return True
        is_checked = exercise.name in each.exercises
        return not is_checked and _is_too_narrow(each, exercise) and self._serves_a_function(each)

    def _is_namesake(self, index: int, exercise: Exercise) -> bool:
        """Whether it has the name of one of the stub's functions, but seems to have another use."""
        each = self._statements[index]
        wanted = _parameters(exercise.stub).get(min(each.binds & asked_for(exercise), default=""))
        if wanted is None or exercise.name in each.exercises:
            return False
        if not isinstance(each.node, ast.FunctionDef):
            return not isinstance(getattr(each.node, "value", None), ast.Lambda)
        own = _signature(each.node)[1:]
        if own[: len(wanted)] == wanted:
            return False
        return len(own) != len(wanted) or self._serves_a_function(each)

    def _serves_a_function(self, each: Statement) -> bool:
        return any(each.binds & (other.reads_later - other.binds) for other in self.statements)

    def _joined(self, indices: set[int], absence: Note | None = None) -> Answer:
        chosen = [self._statements[index] for index in sorted(indices)]
        chosen.sort(key=lambda each: _module_of(each.node) != "__future__")
        places = [
            (each.cell, each.line + offset)
            for each in chosen
            for offset in range(each.text.count("\n") + 1)
        ]
        return Answer("".join(f"{each.text}\n" for each in chosen), tuple(places), absence)


def as_stage(
    notebook: Notebook, exercise: Exercise, whole_set: Mapping[str, Exercise], importers: str
) -> list[Notebook]:
    """Read a notebook as one stage's own file, from which the code ``importers`` takes names.

    In one notebook, a stage uses the earlier ones with no import. The first reading imports them,
    so that ours can take their place. The second is for a helper that only shares such a name.
    """
    module = re.escape(exercise.name)
    taken = re.findall(rf"\b{module}(?: import +(\([^)]*|.*)|\.(\w+))", importers)
    exports = frozenset(re.findall(r"\w+", " ".join(map("".join, taken))))
    not_earlier = whole_set.keys() - set(exercise.needs)
    own = [each for each in notebook.statements if _module_of(each.node) not in not_earlier]
    homes = {name: need for need in exercise.needs for name in asked_for(whole_set[need])}
    importing = []
    for each in own:
        name = each.node.name if isinstance(each.node, ast.FunctionDef | ast.ClassDef) else ""
        if name in homes and name not in asked_for(exercise):
            [line] = read_script(f"from {homes[name]} import {name}")
            importing.append(
                replace(line, cell=each.cell, line=each.line, exercises=each.exercises)
            )
        else:
            importing.append(each)
    readings = [own] if importing == own else [importing, own]
    return [Notebook(each, exercise.needs, exports) for each in readings]


def _module_of(node: ast.stmt | None) -> str | None:
    return node.module if isinstance(node, ast.ImportFrom) else None


def asked_for(exercise: Exercise) -> frozenset[str]:
    """The names that a check takes from an answer."""
    return _asked_for(exercise.check.code, exercise.stub, (*exercise.parts,) or ("check",))


def undefined(exercise: Exercise) -> Note:
    """The reason for a notebook that has no answer to an exercise."""
    return Note(", ".join(sorted(asked_for(exercise))), fault="undefined")


def is_rival(other: Exercise, exercise: Exercise) -> bool:
    """Whether another exercise asks for one of this one's names, or has a helper called so."""
    names = asked_for(other) | {signature[0] for signature in _signatures(other.stub)}
    return other.name != exercise.name and not names.isdisjoint(asked_for(exercise))


def excerpt_of_stub(exercise: Exercise) -> list[Answer]:
    """What a notebook gives in which the exercise has not been started."""
    return _notebook_of(exercise.stub).answers(exercise, [], named=True)


@functools.cache
def _notebook_of(stub: str) -> Notebook:
    return Notebook(read_script(stub))


@functools.cache
def _asked_for(check: str, stub: str, functions: tuple[str, ...]) -> frozenset[str]:
    parameters = re.findall(rf"^def (?:{'|'.join(functions)})\(\s*(\w*)", check, re.M)
    uses = re.findall(rf"\b(?:{'|'.join(parameters)})\b(?:\.(\w+))?", check)
    names = set(filter(None, uses))
    if uses.count("") > len(functions):  # the whole answer is passed on, as to getattr
        names.update(*(each.binds for each in read_script(stub) if not each.is_import))
    return frozenset(names)


@functools.cache
def _signatures(stub: str) -> set[tuple[str, ...]]:
    return set(filter(None, map(_signature, ast.parse(stub).body)))


@functools.cache
def _parameters(stub: str) -> dict[str, tuple[str, ...]]:
    functions = (node for node in ast.parse(stub).body if isinstance(node, ast.FunctionDef))
    return {node.name: _signature(node)[1:] for node in functions}


@functools.cache
def _given(stub: str) -> set[str]:
    return set(map(ast.dump, ast.parse(stub).body))


def _signature(node: ast.stmt | None) -> tuple[str, ...]:
    """A function's name and parameters, or a class's name and methods."""
    if isinstance(node, ast.FunctionDef):
        return node.name, *(argument.arg for argument in node.args.posonlyargs + node.args.args)
    if isinstance(node, ast.ClassDef):
        return node.name, *sorted(n.name for n in node.body if isinstance(n, ast.FunctionDef))
    return ()


def _fits(statement: Statement, exercise: Exercise) -> bool:
    return _signature(statement.node) in _signatures(exercise.stub)


def _likeness(statement: Statement, exercise: Exercise) -> tuple[bool, bool]:
    """A student may rename the parameters, but keeps their number."""
    own = _signature(statement.node)
    lengths = [len(each) for each in _signatures(exercise.stub) if each[:1] == own[:1]]
    return _fits(statement, exercise), len(own) in lengths


def _is_a_rivals(statement: Statement, exercise: Exercise, rivals: Sequence[Exercise]) -> bool:
    """Whether its cell's check, or else its signature, gives it to another exercise."""
    return exercise.name not in statement.exercises and any(
        rival.name in statement.exercises
        or (_fits(statement, rival) and not _fits(statement, exercise))
        for rival in rivals
    )


def _is_too_narrow(statement: Statement, exercise: Exercise) -> bool:
    """Whether it is a function with fewer parameters than the stub's of that name."""
    if not isinstance(statement.node, ast.FunctionDef) or statement.node.args.vararg:
        return False
    own = _signature(statement.node)
    return any(each[0] == own[0] and len(each) > len(own) for each in _signatures(exercise.stub))


def _defines(statement: Statement) -> bool:
    """Whether it is a definition, or has one inside, as under ``try:``."""
    if statement.node is None:
        return False
    return any(isinstance(n, ast.FunctionDef | ast.ClassDef) for n in ast.walk(statement.node))

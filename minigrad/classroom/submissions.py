"""Find a student's answers, however they were packed and named."""

import itertools
import re
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from minigrad._files import TextFileError, decode
from minigrad.classroom.excerpt import (
    Answer,
    Notebook,
    as_stage,
    asked_for,
    excerpt_of_stub,
    is_rival,
    undefined,
)
from minigrad.classroom.exercise import SIZE_LIMIT, Exercise
from minigrad.classroom.handout import is_same_code
from minigrad.classroom.notebook import EXPORTED, MOST_STATEMENTS, read_cells, read_script
from minigrad.classroom.packing import MOST_BYTES, Entry, PackingError, Walk
from minigrad.classroom.trial import Note
from minigrad.doctools.parse.blocks import DocError

_NOTEBOOK_LIMIT = 32 * 2**20  # bytes, with its pictures
_MOST_TRIES = 12  # for one exercise
_ENDING = re.compile(r"\.(py|ipynb)(\.txt|\.json)?$", re.I)
_CHINESE = re.compile(r"[\u4e00-\u9fff]|\\u[4-9][\da-f]{3}")  # JSON may have escaped it
_FROM_THE_BOOK = re.compile(r'globals\(\), \\?"(en|zh)')  # as each exercise's check says
_DEFINED = re.compile(r"^(?:def|class) +(\w+)", re.M)
_ENGLISH = "To check your work, run"


def exercise_of(file: str, names: Sequence[str]) -> str | None:
    """Recognize 01a-slope.py, and also 'Li_01A_slope (1).py' or '01a-slope.py.txt'."""
    if not _ENDING.search(text := _plain(file)):
        return None
    fitting = [
        name
        for name in names
        if _plain(name) in text
        and re.search(rf"(?<![a-z\d]){re.escape(_plain(name))}(?![a-z\d])", text)
    ]
    return max(fitting, key=len, default=None)


def abbreviated(file: str, names: Sequence[str]) -> str | None:
    """Recognize 01a.py, 1a-2.py, ex1a.ipynb, Li_01a.py or slope.py, if only one exercise fits."""
    stem = _ENDING.sub("", _plain(file))
    original = re.sub(r"(-\d+|-?\(\d+\))+$", "", stem)  # platforms and browsers number copies
    halves = {name: _plain(name).partition("-")[::2] for name in names}
    fitting = [name for name, (_, title) in halves.items() if title and title == original]
    if len(fitting) == 1:
        return fitting[0]
    # The 1 of homework-1.ipynb counts uploads, and the notebook may hold every exercise.
    bare = ".ipynb" not in file.lower() or re.match(r"(ex|exercise|q|练习)-\d", stem)
    for word in re.findall(r"[a-z\d]+", stem if bare else original):
        word = re.sub(r"^(ex|exercise|q)?0*(?=\d)", "", word)
        fitting = [name for name, (code, _) in halves.items() if re.sub(r"^0+\B", "", code) == word]
        if len(fitting) == 1 and re.search(r"\d", word):
            return fitting[0]
    return None


def _plain(name: str) -> str:
    return re.sub(r"[-_ ]", "-", unicodedata.normalize("NFKC", name).casefold())


@dataclass
class _File:
    entry: Entry
    exercise: str | None  # that it is named for
    is_abbreviated: bool
    is_notebook: bool
    has_cells: bool = True  # as a notebook has, and a script that was exported from one
    script: str | None = None
    notebook: Notebook | None = None
    fault: Note | None = None


class Work:
    """All that one student handed in, read once. ``exercises`` is the whole set."""

    def __init__(
        self, entries: Iterable[Entry], exercises: Sequence[Exercise], encoding: str | None = None
    ) -> None:
        self._exercises = {exercise.name: exercise for exercise in exercises}
        self._asked = {exercise.name: asked_for(exercise) for exercise in exercises}
        self._encoding, self._bytes = encoding, 0
        self._files: list[_File] = []
        self._languages: set[str] = set()
        walk = Walk()
        with warnings.catch_warnings(action="ignore"):  # about the student's code
            for entry in itertools.chain.from_iterable(map(walk.files, entries)):
                if _ENDING.search(entry.name):
                    self._add(entry)
        unnamed = (file.fault for file in self._files if file.fault and not file.exercise)
        self.faults = [*walk.faults, *unnamed]  # of what may have held any answer

    def language(self, name: str = "", default: str = "en") -> str:
        """Tell the student's language from their files, or else from their name."""
        if "zh" in self._languages or ("en" not in self._languages and _CHINESE.search(name)):
            return "zh"
        return "en" if self._languages else default

    def file_for(self, exercise: Exercise, by_name: bool = False) -> str | None:
        """The name of a file that has this exercise, started or not."""
        for file in self._files:
            if file.exercise == exercise.name or (not by_name and self._versions(file, exercise)):
                return file.entry.name
        return None

    def answers(self, exercise: Exercise) -> list[Answer] | Note:
        """List what may be the answer, the likeliest first, or else say why there is none."""
        found: list[Answer] = []
        own = sorted((f for f in self._files if f.exercise == exercise.name), key=_rank)
        for _, files in itertools.groupby(own, key=_rank):
            copies = self._copies(files, exercise)
            latest = [each for each in copies if each[0].upload == copies[0][0].upload]
            if len(latest) > 1 and not found:
                # A guess could cost the student a mark, and nobody would know.
                return Note(", ".join(entry.name for entry, _ in latest[:5]), fault="ambiguous")
            found += [answer for _, versions in latest for answer in versions]
        others = (file for file in self._files if file.exercise != exercise.name)
        found += [answer for _, versions in self._copies(others, exercise) for answer in versions]
        if not found:
            return self._absence(exercise)
        distinct: dict[str, Answer] = {}
        for answer in found:
            absence = answer.absence and self._absence(exercise)
            distinct.setdefault(answer.code, replace(answer, absence=absence))
        return list(distinct.values())[:_MOST_TRIES]

    def _absence(self, exercise: Exercise) -> Note:
        """Say why there is no answer."""
        own = sorted((f for f in self._files if f.exercise == exercise.name), key=_rank)
        if faults := [file.fault for file in own if file.fault]:
            return faults[0]
        versions = (each for file in self._files for each in self._versions(file, exercise))
        if own or any(_is_stub(each, exercise) for each in versions):
            return Note("", fault="unstarted")
        if self.faults:
            return self.faults[0]
        if any(file.notebook and not file.exercise for file in self._files):
            return undefined(exercise)
        return Note("", fault="missing")

    def _copies(
        self, files: Iterable[_File], exercise: Exercise
    ) -> list[tuple[Entry, list[Answer]]]:
        """The files with different work on an exercise, the last upload first."""
        copies: dict[str, tuple[Entry, list[Answer]]] = {}
        for file in sorted(files, key=lambda file: -file.entry.upload):
            if started := [v for v in self._versions(file, exercise) if not _is_stub(v, exercise)]:
                copies.setdefault(started[0].code, (file.entry, started))
        return list(copies.values())

    def _versions(self, file: _File, exercise: Exercise) -> list[Answer]:
        named = file.exercise == exercise.name
        whole = [Answer(file.script)] if named and file.script is not None else []
        if file.notebook is None or (named and not file.has_cells):
            return whole
        if not file.has_cells and not file.notebook.could_answer(exercise):
            return []  # a script of something else, such as a stage of the project
        rivals = [other for other in self._exercises.values() if is_rival(other, exercise)]
        owner = self._exercises.get(file.exercise or "")
        is_doubtful = owner in rivals or not file.has_cells  # a name in common is then not enough
        if owner and is_doubtful and not file.notebook.follows(exercise, owner):
            return []
        readings = [file.notebook]
        if exercise.needs or any(exercise.name in each.needs for each in self._exercises.values()):
            readings = as_stage(file.notebook, exercise, self._exercises, self._all_code())
        excerpts = [answer for each in readings for answer in each.answers(exercise, rivals, named)]
        if excerpts and all(_is_stub(each, exercise) for each in excerpts):
            return excerpts
        return [*excerpts, *whole]

    def _all_code(self) -> str:
        """All that may import from one of the student's stages: their code, and the set's."""
        code = [e.stub + e.solution + e.check.code for e in self._exercises.values()]
        for file in self._files:
            statements = file.notebook.statements if file.notebook else []
            code += [file.script or "", *(each.text for each in statements)]
        return "\n".join(code)

    def _add(self, entry: Entry) -> None:
        base, names = entry.name.rpartition("/")[2], list(self._exercises)
        is_notebook = ".ipynb" in base.lower()[-11:]
        full = exercise_of(base, names)
        name = full or abbreviated(base, names)
        file = _File(entry, name, not full, is_notebook)
        try:
            self._read(file)
        except PackingError as error:
            file.fault = error.note
        except TextFileError as error:
            file.fault = Note(f"{base} " * (not name) + error.reason, fault="unreadable")
        except (DocError, ValueError, RecursionError):
            file.fault = Note(entry.name, fault="notebook")
        if name or is_notebook or file.notebook:
            self._files.append(file)

    def _read(self, file: _File) -> None:
        entry, is_notebook = file.entry, file.is_notebook
        limit = _NOTEBOOK_LIMIT if is_notebook else SIZE_LIMIT
        if entry.size > limit:
            raise TextFileError(entry.place, f"is over the limit of {limit // 2**20} MiB")
        self._bytes += entry.size
        if self._bytes > MOST_BYTES:
            raise PackingError("large", entry.name)
        data = entry.read()
        bare = data.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
        file.has_cells = is_notebook or bool(EXPORTED.search(bare))
        defined = set(_DEFINED.findall(bare.decode(errors="replace")))
        defined -= self._asked.get(file.exercise or "", set())
        has_any = file.has_cells or any(defined & asked for asked in self._asked.values())
        if not (has_any or file.exercise):
            return
        # A comment in an unknown encoding, or in two at once, should cost no mark.
        text = decode(data, entry.place, None if is_notebook else self._encoding, "replace").text
        text = re.sub(r"\r\n?", "\n", text)
        if stated := _FROM_THE_BOOK.search(text):
            self._languages.add(stated[1])
        else:
            self._languages.add("zh" if _CHINESE.search(text) else "en" * (_ENGLISH in text))
        if is_notebook:
            file.notebook = Notebook(read_cells(text, entry.place))
        else:
            file.script = text
            if has_any and len(statements := read_script(text)) <= MOST_STATEMENTS:
                file.notebook = Notebook(statements)


def _rank(file: _File) -> tuple[int, bool, bool]:
    """Files of one rank must agree. Others, such as a backup in a zip file, are tried in turn."""
    return file.entry.name.lower().count(".zip/"), file.is_abbreviated, file.is_notebook


def _is_stub(answer: Answer, exercise: Exercise) -> bool:
    stubs = excerpt_of_stub(exercise) if answer.places else [Answer(exercise.stub)]
    return any(is_same_code(stub.code, answer.code) for stub in stubs)

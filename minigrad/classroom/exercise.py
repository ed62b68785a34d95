"""An exercise, and the Markdown file that it is written in."""

import ast
import graphlib
import keyword
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from minigrad._files import TextFileError, read_text
from minigrad_kernels.sim import standin

LANGUAGES = ("en", "zh")
SIZE_LIMIT = 2**20  # bytes, of an exercise or an answer
BUNDLED_ENCODING = "utf-8"  # named, since a browser has no chardet to detect it
_KINDS = ("en", "zh", "effort", "stub", "solution", "check", "hint")
_HEADING = re.compile(rf"##\s+({'|'.join(_KINDS)})\s*(?:[:：]\s*(.*?))?\s*", re.I)
_MAIN = re.compile(r"""^if __name__ == ["']__main__["']:\n(?:[ \t].*\n|\n)*\Z""", re.M)
_IN_USE = {"answer", "check", "minigrad", "minigrad_kernels", "numba", "numpy"}  # names of modules
_SETTING = re.compile(r"^(\w+)[ \t]*[:：]", re.M)


class ExerciseError(Exception):
    """An exercise, or a set of them, cannot be used. The message says where and why."""


@dataclass(frozen=True)
class Check:
    """All that it takes to try an answer. It holds nothing of this exercise's solution."""

    code: str
    forbid: list[str]
    rounds: int
    function: str = "check"  # or the name of one part
    modules: dict[str, str] = field(default_factory=dict)  # the code of earlier stages, in order


@dataclass(frozen=True)
class Exercise:
    """One exercise. Titles, texts and hints are keyed by language."""

    name: str
    title: dict[str, str]
    text: dict[str, str]
    stub: str
    check: Check
    hints: dict[str, dict[str, str]]
    nudge: str | None  # the hint for a mistake that nobody foresaw
    solution: str = ""
    wrong: list[tuple[str, str]] = field(default_factory=list)  # a hint's name, and its answer
    difficulty: int | None = None  # from 1 to 3
    minutes: int | None = None  # the author's estimate
    parts: list[str] = field(default_factory=list)  # functions of the check, each marked alone
    needs: list[str] = field(default_factory=list)  # in a set, also what those need, in order
    supplied: dict[str, str] = field(default_factory=dict)  # our answers to those

    @property
    def chapter(self) -> int:
        """The first number in the name, or -1."""
        return int(number[0]) if (number := re.search(r"\d+", self.name)) else -1

    @property
    def uses_numba(self) -> bool:
        """Whether it loads numba where that is installed."""
        code = "".join([self.stub, self.check.code, *self.supplied.values()])
        return bool(re.search(r"""\bnumba\b|["']sim["']""", code))

    @property
    def needs_numba(self) -> bool:
        """Whether it needs numba's compiler. Kernels on 'sim' do not."""
        pieces = [self.stub, self.solution, self.check.code, *self.supplied.values()]
        code = re.sub(r"#.*", "", "\n".join(pieces))
        imported = " ".join(re.findall(r"\bfrom numba import (\([^)]*|.*)", code))
        names = re.findall(r"\w+", re.sub(r"\bas \w+", "", imported))
        names += re.findall(r"\bnumba\.(\w+)", code)
        if re.search(r"""["']numba["']|\bimport numba as""", code):  # the backend, or any name
            return True
        if not names:
            return bool(re.search(r"\bimport numba\b", code))
        return not set(names) <= vars(standin.numba).keys()

    @property
    def can_run(self) -> bool:
        """Whether this Python has what the exercise needs."""
        return not self.needs_numba or standin.has_numba()

    def answered(self, code: str) -> str:
        """The stub, with ``code`` written under it, but above the lines that start a program."""
        if main := _MAIN.search(self.stub):
            return f"{self.stub[: main.start()]}{code}\n\n{main[0]}"
        return f"{self.stub}\n\n{code}"


def in_language(texts: dict[str, str], language: str) -> str:
    """A teacher's own exercise may have one language only."""
    return texts.get(language) or next(iter(texts.values()))


def bundled_dir() -> Path:
    """The folder of the book's exercises. A browser cannot import the book's tools to ask them."""
    package = Path(__file__).resolve().parent.parent
    shipped = package / "_book" / "book" / "exercises"
    return shipped if shipped.is_dir() else package.parent / "book" / "exercises"


def project_dir() -> Path:
    """The folder of the project's stages."""
    return bundled_dir().parent / "project"


def load_set(folder: Path | None = None, encoding: str | None = None) -> list[Exercise]:
    """Read every exercise of a folder, or of the book, in the order of their names."""
    if folder is None or folder == project_dir():
        folder, encoding = folder or bundled_dir(), BUNDLED_ENCODING
    if not folder.is_dir():
        raise ExerciseError(f"{folder} is not a folder; give the folder that holds the exercises")
    files = [
        file
        for file in sorted(folder.iterdir(), key=lambda file: natural(file.name))
        if file.suffix.lower() == ".md" and not file.name.lower().startswith((".", "readme"))
    ]
    if not files:
        advice = "give the folder of Markdown files, such as 01a-slope.md, and not a hand-out"
        raise ExerciseError(f"{folder} holds no exercises; {advice}")
    return _linked([load(file, encoding) for file in files], folder)


def _linked(exercises: list[Exercise], folder: Path) -> list[Exercise]:
    """Give each exercise all the stages below it, with their solutions."""
    named = {each.name: each for each in exercises}
    for each in exercises:
        for name in each.needs:
            problem = f"{folder / each.name}.md needs {name!r}, which"
            if name not in named:
                raise ExerciseError(
                    f"{problem} is not in that folder; give a file's name, less .md"
                )
            if not can_name_a_module(name):
                advice = "give it a name such as stage1_arrays, which no other module has"
                raise ExerciseError(f"{problem} cannot be imported; {advice}")
    try:
        order = list(
            graphlib.TopologicalSorter({n: e.needs for n, e in named.items()}).static_order()
        )
    except graphlib.CycleError as error:
        circle = " needs ".join(reversed(error.args[1]))
        raise ExerciseError(f"{folder}: {circle}; no exercise can come before itself") from None
    for name in order:
        below = {n for need in named[name].needs for n in (need, *named[need].needs)}
        supplied = {n: named[n].answered(named[n].solution) for n in order if n in below}
        named[name] = replace(named[name], needs=list(supplied), supplied=supplied)
    return [named[each.name] if each.needs else each for each in exercises]


def can_name_a_module(name: str) -> bool:
    """Whether ``import name`` is Python, and hides no module that an answer may want."""
    taken = keyword.iskeyword(name) or name in sys.stdlib_module_names or name in _IN_USE
    return name.isidentifier() and not taken


def with_needs(chosen: Sequence[Exercise], whole_set: Sequence[Exercise]) -> list[Exercise]:
    """Add the stages that the chosen exercises build on."""
    names = {name for each in chosen for name in (each.name, *each.needs)}
    return [each for each in whole_set if each.name in names]


def natural(name: str) -> list[str]:
    """A sort key that puts 2 before 10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name]


@dataclass
class _Section:
    place: str
    kind: str
    argument: str
    prose: str = ""
    blocks: list[tuple[str, str]] = field(default_factory=list)  # language and code

    def error(self, message: str) -> ExerciseError:
        return ExerciseError(f"{self.place}: '## {self.kind}' {message}")

    def python(self, code: str) -> str:
        try:
            ast.parse(code)
        except SyntaxError as error:
            raise self.error(f"has a mistake in line {error.lineno}: {error.msg}") from None
        return code

    def code(self) -> str:
        if len(self.blocks) != 1:
            raise self.error(f"needs one ```python block, but has {len(self.blocks)}")
        return self.python(self.blocks[0][1])

    def settings(self, *known: str) -> dict[str, str]:
        before, *pieces = _SETTING.split(self.prose)
        found: dict[str, str] = {}
        for key, value in zip(pieces[::2], pieces[1::2], strict=True):
            if key.lower() in known:
                found[key.lower()] = value
            elif found and self.kind == "hint":  # a line of prose that has a colon in it
                found[list(found)[-1]] += f"{key}:{value}"
            else:
                before = key
        if before.strip():
            starts = " or ".join(f"'{key}:'" for key in known)
            raise self.error(f"takes lines that start with {starts}, not {before.strip()[:30]!r}")
        return {key: value.strip() for key, value in found.items()}


def load(path: Path, encoding: str | None = None) -> Exercise:
    """Read one exercise, or raise ExerciseError."""
    sections: dict[str, _Section] = {}
    for section in _sections(path, encoding):
        key = f"hint: {section.argument}" if section.kind == "hint" else section.kind
        if sections.setdefault(key, section) is not section:
            raise section.error("comes twice; remove or rename one")
    texts = [sections[language] for language in LANGUAGES if language in sections]
    missing = [kind for kind in ("stub", "solution", "check") if kind not in sections]
    if missing or not texts:
        raise ExerciseError(f"{path} has no '## {(missing or ['en: Title'])[0]}' section; add one")
    solution = sections["solution"].code()
    hints = [section for section in sections.values() if section.kind == "hint"]
    for hint in hints:
        if not hint.settings(*LANGUAGES):
            raise hint.error("has no text; add a line that starts with 'en:' or 'zh:'")
    effort = _effort(sections.get("effort"))
    check, parts, needs = _check(sections["check"])
    return Exercise(
        name=path.stem,
        title={text.kind: text.argument or path.stem for text in texts},
        text={text.kind: text.prose.strip() for text in texts},
        stub=sections["stub"].code(),
        check=check,
        hints={hint.argument: hint.settings(*LANGUAGES) for hint in hints},
        nudge=next((hint.argument for hint in hints if not hint.blocks), None),
        solution=solution,
        wrong=[
            (hint.argument, _patched(solution, code, hint) if kind == "diff" else solution + code)
            for hint in hints
            for kind, code in hint.blocks
        ],
        difficulty=effort.get("difficulty"),
        minutes=effort.get("minutes"),
        parts=parts,
        needs=needs,
    )


def _sections(path: Path, encoding: str | None) -> Iterator[_Section]:
    try:
        lines = read_text(path, SIZE_LIMIT, encoding).split("\n")
    except TextFileError as error:
        raise ExerciseError(str(error)) from None
    section = _Section("", "", "")  # what stands before the first heading is the author's own
    fence: list[str] = []
    for number, line in enumerate(lines, 1):
        if fence and line.strip() == "```":
            if section.kind in LANGUAGES:
                section.prose += "\n".join([*fence, line, ""])
            else:
                section.blocks.append((fence[0].strip("` \t"), "\n".join([*fence[1:], ""])))
            fence = []
        elif fence or line.startswith("```"):
            fence.append(line.rstrip())
        elif heading := _HEADING.fullmatch(line):
            if section.kind:
                yield section
            section = _Section(f"{path}:{number}", heading[1].lower(), heading[2] or "")
        elif line.startswith("## "):
            known = f"{', '.join(_KINDS[:-1])} and {_KINDS[-1]}"
            raise ExerciseError(f"{path}:{number}: {line!r} is no section; there are {known}")
        else:
            section.prose += line.rstrip() + "\n"
    if fence:
        raise ExerciseError(f"{path}:{len(lines) - len(fence) + 1}: close this block with ```")
    if section.kind:
        yield section


def _check(section: _Section) -> tuple[Check, list[str], list[str]]:
    """Read the check, its parts, and the names of the exercises that it needs."""
    settings = section.settings("forbid", "rounds", "parts", "needs")
    parts, needs = (re.findall(r"[^\s,，、]+", settings.get(key, "")) for key in ("parts", "needs"))
    rounds = settings.get("rounds", "3")
    if not re.fullmatch(r"[1-9]\d?", rounds):
        raise section.error(f"needs from 1 to 99 rounds, not {rounds!r}")
    for name in parts or ["check"]:
        if not re.search(rf"^def {re.escape(name)}\(", section.code(), re.M):
            raise section.error(f"must define {name}(answer, trial)")
        if parts.count(name) > 1:
            raise section.error(f"lists the part {name} twice")
    forbid = re.findall(r"[\w.]+", settings.get("forbid", ""))
    return Check(section.code(), forbid, int(rounds)), parts, needs


def _effort(section: _Section | None) -> dict[str, int]:
    if section is None:
        return {}
    highest = {"difficulty": 3, "minutes": 9999}
    settings = section.settings(*highest)
    for key, value in settings.items():
        if not (re.fullmatch(r"[1-9]\d{0,3}", value) and int(value) <= highest[key]):
            raise section.error(f"needs '{key}:' from 1 to {highest[key]}, not {value[:30]!r}")
    return {key: int(value) for key, value in settings.items()}


def _patched(solution: str, diff: str, hint: _Section) -> str:
    """Replace each run of - lines by the + lines that follow it."""
    change = re.compile(r"((?:^-.*\n)+)((?:^\+.*\n)*)", re.M)
    if change.sub("", diff).strip():
        raise hint.error("has a diff whose lines must start with '- ', and then with '+ '")
    for sides in change.findall(diff):
        old, new = (re.sub(r"(?m)^[-+] ?", "", side).removesuffix("\n") for side in sides)
        if (count := solution.count(old)) != 1:
            raise hint.error(f"changes {old!r}, which the solution has {count} times, not once")
        solution = solution.replace(old, new)
    return hint.python(solution)

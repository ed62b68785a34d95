"""A student's own folder: which answers it holds, and how each of them does."""

from pathlib import Path

from minigrad.classroom import replay
from minigrad.classroom.excerpt import Answer
from minigrad.classroom.exercise import ExerciseError, load_set, natural
from minigrad.classroom.handout import CHECKS, sample_key
from minigrad.classroom.marking import Key, Verdict
from minigrad.classroom.messages import fault
from minigrad.classroom.packing import Entry
from minigrad.classroom.runner import Runner
from minigrad.classroom.submissions import Work, abbreviated, exercise_of
from minigrad.classroom.trial import Note


class Practice:
    """The answers in a folder, or in one file, with the keys of the book, a hand-out or ``source``.

    ``sample`` chooses among a hand-out's inputs, and ``seed`` makes all others.
    """

    def __init__(
        self, path: Path, source: Path | None, seed: int, sample: int | None, encoding: str | None
    ) -> None:
        self._path = path = _completed(path)
        if not path.exists():
            advice = "give the folder that minigrad exercises wrote"
            raise ExerciseError(f"{path} does not exist; {advice}")
        folder = path if path.is_dir() else path.parent
        keys = {exercise.name: Key(exercise, seed) for exercise in load_set(source, encoding)}
        self._all_keys = keys
        expected = set(keys) if source else set()
        for file in [] if source else (folder / CHECKS).glob("[!.]*.json"):
            keys[file.stem] = sample_key(file, sample)
            expected.add(file.stem)
        exercises = [key.exercise for key in keys.values()]
        # A teacher who answers an appeal must find what `grade` found, in subfolders too.
        for entries in _places(path) + [[Entry.at(path)]] * bool(source and path.is_dir()):
            self.work = Work(entries, exercises, encoding)
            # Beside a hand-out, a function is not taken for the book's exercise of that name.
            self.files = {
                each.name: name
                for each in exercises
                if (name := self.work.file_for(each, bool(expected) and each.name not in expected))
            }
            if self.files:
                break
            if self.work.faults and path.is_file():
                raise ExerciseError(fault(self.work.faults[0], self.work.language()))
        else:
            example = min(expected or keys)
            advice = (
                " (for the project, give --project; for a teacher's set, keep its checks folder "
                "beside them, or give --from)"
            )
            problem = f"found no answers in {path}; they have names like {example}.py"
            raise ExerciseError(problem + ("" if source else advice))
        needs = [name for each in self.files for name in keys[each].exercise.needs]
        if needs and not path.is_dir() and not Entry.at(path).is_archive:
            beside = [
                entry
                for entry in _places(folder)[0]
                if (exercise_of(entry.name, [*keys]) or abbreviated(entry.name, [*keys])) in needs
                if entry.name != path.name
            ]
            self.work = Work([*entries, *beside], exercises, encoding)
        names = {*self.files, *(expected if path.is_dir() else ())}
        self.keys = {name: keys[name] for name in sorted(names, key=natural)}

    def mark(self, name: str, runner: Runner) -> Verdict | None:
        """Return an answer's verdict, or None if it is still the stub."""
        key = self.keys[name]
        answers = self.work.answers(key.exercise)
        if isinstance(answers, Note) and answers.fault == "unstarted":
            if self._path.is_dir() or len(self.keys) > 1:
                return None
            answers = [Answer(key.exercise.stub)]  # some are programs to mend: show how they fail
        if isinstance(answers, list) and not key.exercise.can_run:
            answers = Note("numba", fault="needs")
        earlier = [self._all_keys.get(n) for n in key.exercise.needs if n not in runner.marked]
        work = {each: self.work.answers(each.exercise) for each in earlier if each}
        return runner.mark({**work, key: answers})[name]

    def draw(self, name: str, verdict: Verdict, runner: Runner, language: str) -> str | None:
        """Save a picture of a failed kernel's threads, if there is one, and give its path."""
        for key in self.keys[name].parts:
            part = verdict.parts.get(key.part, verdict)
            failure = replay.failure_of(key.exercise, part, language)
            if failure and (picture := replay.slides_of(runner.replay(key, part, failure))):
                return replay.save(picture, name)
        return None


def _places(path: Path) -> list[list[Entry]]:
    """Where to look, in turn. Older copies in zip files or subfolders must not get in the way."""
    if not path.is_dir():
        return [[Entry.at(path)]]
    files = [entry for entry in Entry.at(path).children() if not entry.is_folder]
    return [[e for e in files if not e.is_archive], [e for e in files if e.is_archive]]


def _completed(path: Path) -> Path:
    """Take 01a for 01a-slope.py, since not every shell completes names."""
    if path.exists():
        return path
    files = [file for file in path.parent.glob("*") if file.name.startswith(path.name)]
    fitting = [f for f in files if f.suffix == ".py"] or [f for f in files if f.suffix == ".ipynb"]
    return fitting[0] if len(fitting) == 1 else path

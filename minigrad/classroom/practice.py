"""A student's own folder: which answers it holds, and how each of them does."""

from pathlib import Path

from minigrad.classroom.exercise import ExerciseError, load_set, natural
from minigrad.classroom.handout import CHECKS, sample_key
from minigrad.classroom.marking import Key, Verdict
from minigrad.classroom.runner import Runner
from minigrad.classroom.submissions import exercise_of, read_answer
from minigrad.classroom.trial import Note


class Practice:
    """The answers in a folder, or one answer, with the keys of the book, a hand-out or ``source``.

    ``sample`` chooses among a hand-out's inputs, and ``seed`` makes all others.
    """

    def __init__(
        self, path: Path, source: Path | None, seed: int, sample: int | None, encoding: str | None
    ) -> None:
        self._path = path = _completed(path)
        self._encoding = encoding
        if not path.exists():
            advice = "give the folder that minigrad exercises wrote"
            raise ExerciseError(f"{path} does not exist; {advice}")
        folder, files = (path, sorted(path.iterdir())) if path.is_dir() else (path.parent, [path])
        keys = {exercise.name: Key(exercise, seed) for exercise in load_set(source, encoding)}
        expected = set(keys) if source else set()
        for file in [] if source else (folder / CHECKS).glob("[!.]*.json"):
            keys[file.stem] = sample_key(file, sample)
            expected.add(file.stem)
        self.files: dict[str, list[Path]] = {name: [] for name in expected if path.is_dir()}
        for file in files:
            if not file.name.startswith(".") and (name := exercise_of(file, list(keys))):
                self.files.setdefault(name, []).append(file)
        if not any(self.files.values()):
            example = min(expected or keys)
            advice = "for a teacher's set, keep its checks folder beside them, or give --from"
            raise ExerciseError(
                f"found no answers in {path}; they have names like {example}.py ({advice})"
            )
        self.keys = {name: keys[name] for name in sorted(self.files, key=natural)}

    def mark(self, name: str, runner: Runner) -> tuple[Verdict, str] | None:
        """Return an answer's verdict and what it printed, or None if it is still the stub."""
        key, files = self.keys[name], self.files[name]
        folder = files[0].parent if files else self._path
        answer = read_answer(key.exercise, files, folder, self._encoding)
        if isinstance(answer, Note) and answer.fault == "unstarted":
            if not self._path.is_file():
                return None
            answer = key.exercise.stub  # some stubs are programs to mend: show how they fail
        if isinstance(answer, str) and not key.exercise.can_run:
            answer = Note("numba", fault="needs")
        if isinstance(answer, Note):
            return Verdict(answer.fault or "", answer), ""
        notes, printed = runner.attempt(key, answer)
        return key.mark(notes), printed


def _completed(path: Path) -> Path:
    """Take 01a for 01a-slope.py, since not every shell completes names."""
    if path.exists():
        return path
    fitting = [file for file in path.parent.glob("*.py") if file.name.startswith(path.name)]
    return fitting[0] if len(fitting) == 1 else path

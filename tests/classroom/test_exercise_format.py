"""Reading a teacher's exercise, and saying what is wrong with it."""

import re

import pytest

from minigrad.classroom.exercise import ExerciseError, bundled_dir, load, load_set
from minigrad.classroom.handout import student_file
from minigrad.classroom.marking import Key
from minigrad.classroom.notebook import read_script


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16"])
def test_a_file_reads_the_same_however_it_was_saved(private, mean_source, tmp_path, encoding):
    file = tmp_path / "1-mean.md"
    file.write_bytes(mean_source.replace("\n", " \r\n").replace("zh:", "zh：").encode(encoding))
    exercise = load(file)
    assert exercise == load(private / "1-mean.md")
    assert exercise.hints["start"]["en"] == "Add up, and divide.\nNote: rows run along axis 1."


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("## stub", "## stubs", r"1.md:9: '## stubs' is no section"),
        ("## solution", "## stub", r"1.md:19: '## stub' comes twice"),
        ("## check", "## hint: more", "has no '## check' section"),
        ("forbid:", "forbids:", "takes lines that start with 'forbid:' or 'rounds:'"),
        ("forbid: numpy.average", "rounds: 0", "from 1 to 99 rounds"),
        ("numpy.average", "numpy.avrage", "1: cannot forbid numpy.avrage"),
        ("def check(", "def test(", r"must define check\(answer, trial\)"),
        ("x.sum(axis=1)", "x.sum(axis=1))", "'## solution' has a mistake in line 2"),
        ("- x.shape[1]", "- x.size", "changes 'x.size', which the solution has 0 times"),
        ("+ x.shape[0]\n```", "+ x.shape[0]", "close this block"),
        ("x.sum(axis=1)", "x.sum(axis=2)", "the solution fails its own check: error, AxisError"),
        ("trial.array(2,", "trial.array(5000,", "too large to compare; keep to 10,000 elements"),
        ("trial.call(", "print(", "must use trial.call or trial.see"),
        ("+ x.shape[0]", "+ x.shape[-1]", "the wrong answer of hint 'count' gets 'passed'"),
        ("raise NotImplementedError", "return x.mean(1) * scale", "the stub passes"),
        ("* scale\n", "* np.random.default_rng().random()\n", "two runs of the solution differ"),
    ],
)
def test_an_authors_mistake_is_named(mean_source, tmp_path, old, new, message):
    (tmp_path / "1.md").write_text(mean_source.replace(old, new), encoding="utf-8")
    with pytest.raises(ExerciseError, match=message):
        Key(load(tmp_path / "1.md"), 0).audit()


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_example_for_teachers_is_sound(tmp_path, language):
    page = (bundled_dir().parent / language / "reference" / "teachers.md").read_text("utf-8")
    (tmp_path / "4.md").write_text(re.search("````markdown\n(.*?)````", page, re.S)[1], "utf-8")
    key = Key(load(tmp_path / "4.md"), 0)
    key.audit()
    assert [key.mark(notes).hint for _, notes in key.wrong] == ["side"]


def test_a_set_is_in_natural_order_and_may_have_a_readme(private, mean_source):
    (private / "README.md").write_text("## Notes", encoding="utf-8")
    (private / "10-last.md").write_text(mean_source, encoding="utf-8")
    assert [each.name for each in load_set(private)] == ["1-mean", "2-mean-again", "10-last"]


def test_one_language_serves_both_and_its_text_stays_text(mean_source, tmp_path):
    text = '## zh: 题\n\n"""; raise SystemExit\n见{chapter}`3`。\n\n## stub'
    (tmp_path / "1.md").write_text(text + mean_source.split("## stub")[1], encoding="utf-8")
    written = student_file(load(tmp_path / "1.md"), "en")
    exec(written, names := {})
    assert "row_mean" in names and "# 见Chapter 3。" in written


def test_the_command_in_a_stub_works_for_a_name_with_a_space(mean_source, tmp_path):
    (tmp_path / "1 平均.md").write_text(mean_source, encoding="utf-8")
    written = student_file(load(tmp_path / "1 平均.md"), "en")
    assert 'minigrad check "1 平均.py"\n' in written
    assert read_script(written)[0].exercises == {"1 平均"}

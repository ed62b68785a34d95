"""A term's round trip: hand out, check, and grade a class with every kind of awkward student."""

import csv
import io
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from minigrad.classroom.exercise import load_set
from minigrad.classroom.gradebook import Row, as_csv
from minigrad.classroom.marking import Key, Verdict
from minigrad.classroom.packing import Entry
from minigrad.classroom.roster import Student
from minigrad.classroom.runner import Limits, Runner
from minigrad.classroom.submissions import exercise_of
from minigrad.cli import main

RIGHT = "# 求平均值，再乘以系数\ndef row_mean(x, scale):\n    return x.mean(1) * scale\n"
WRONG = "def row_mean(x, scale):\n    print('got here')\n    return x.sum(1) / 2 * scale\n"


def run(capsys, *argv):
    status = main(list(map(str, argv)))
    out, err = capsys.readouterr()
    return status, out + err


def write(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.encode())


def test_a_student_starts_stops_and_comes_back(capsys, tmp_path):
    work = tmp_path / "我的 练习"
    assert run(capsys, "exercises", work, "--lang", "zh", "--chapters", "1")[0] == 0
    status, said = run(capsys, "check", work)
    assert status == 1 and "共 2 题，已通过 0 题" in said and "下一题是 01a-slope.py" in said
    file = work / "01a-slope.py"
    text = file.read_text("utf-8").replace("raise NotImplementedError", "return 2*x*(w*x - y)")
    write(file, mine := text.encode("gbk"))
    run(capsys, "exercises", work, "--lang", "en")
    assert file.read_bytes() == mine and len(list(work.iterdir())) == len(load_set())
    status, said = run(capsys, "check", work / "01a")
    assert status == 0 and "[ok] 01a-slope  求一个导数" in said


def test_a_private_hand_out_has_no_solution_yet_can_be_checked(capsys, private, tmp_path):
    work = tmp_path / "work"
    assert run(capsys, "exercises", work, "--from", private, "--lang", "en")[0] == 0
    everything = b"".join(file.read_bytes() for file in work.rglob("*.*"))
    assert b"hidden_total" not in everything and b"x.shape" not in everything
    private.rename(tmp_path / "out of reach")
    write(work / "1-mean.py", RIGHT)
    write(work / "2-mean-again.py", WRONG)
    status, said = run(capsys, "check", work, "--lang", "en")
    assert status == 1 and "[ok] 1-mean" in said and "1 of 2 passed" in said
    assert "Divide by the length" in said and "got here" in said and "sample inputs" in said
    write(work / "checks" / "1-mean.json", '{"format": 1}')
    status, said = run(capsys, "check", work)
    assert status == 2 and "1-mean.json is damaged" in said


def test_no_error_message_carries_a_solution_into_the_hand_out(capsys, private, tmp_path):
    with open(private / "1-mean.md", "a", encoding="utf-8") as file:
        file.write("\n## hint: sum\nen: Sum first.\n```diff\n- hidden_total = x.sum(axis=1)\n```\n")
    assert run(capsys, "exercises", tmp_path / "work", "--from", private)[0] == 0
    assert b"hidden_total" not in (tmp_path / "work" / "checks" / "1-mean.json").read_bytes()
    write(tmp_path / "work" / "1-mean.py", "def row_mean(x, scale):\n    return hidden_total")
    assert "Sum first." in run(capsys, "check", tmp_path / "work" / "1-mean.py")[1]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("exercises {set} --from {set}", "holds the solutions"),
        ("exercises {tmp} --from {set}", "holds the solutions"),
        ("exercises {set}/1-mean.md", "is a file"),
        ("exercises {tmp}/x --from {tmp}", "holds no exercises"),
        ("exercises {tmp}/x --chapters one", "takes numbers"),
        ("exercises {tmp}/x --chapters 99", "no exercise has a number in 99"),
        ("check {tmp}/x", "does not exist"),
        ("check {tmp}", "found no answers"),
        ("check {tmp} --seed 4294967296", "--seed must be"),
        ("check {tmp} --timeout nan", "--timeout must be"),
        ("check {tmp} --memory 1", "--memory must be"),
        ("grade {set} --csv {tmp}/m.csv --chapters 1", "has no subfolders"),
        ("grade {tmp} --csv {set}/1-mean.md", "such as marks.csv"),
    ],
)
def test_misuse_is_one_line(capsys, private, tmp_path, command, message):
    status, said = run(capsys, *(w.format(set=private, tmp=tmp_path) for w in command.split()))
    assert status == 2 and message in said and said.count("\n") == 1


FLOOD = "import os\nfor _ in range(300):\n    print('x' * 10**5); os.write(1, b'{}' * 10**4)\n"
# Each student's files, and the reason why the first exercise fails. All get the second one right.
QUICK = {
    "张三": ({"1-mean.py": RIGHT.replace("\n", "\r\n").encode("gbk")}, None),
    "=1+1": ({"hw/week 1/1-mean.py": RIGHT, "__MACOSX/hw/1-mean.py": b"\0\5"}, None),
    "exit": ({"1-mean.py": "import sys\nsys.exit(0)"}, "it called exit()"),
    "missing": ({}, "the file is missing"),
    "endless": ({"1-mean.py": "while True: print('[ok] 1-mean')"}, "it ran for over"),
}
SLOW = {
    **QUICK,
    "syntax": ({"1-mean.py": "\ndef row_mean(x)\n"}, "syntax error: expected ':' (line 2)"),
    "wrong": ({"1-mean.py": WRONG}, "wrong value: row_mean(x, scale)"),
    "José": ({"1-mean.py": "# José\n".encode("latin-1") + RIGHT.encode()}, None),
    "scribbler": (
        {"1-mean.py": "import os\nos.write(4, b'[1]\\n')\nos._exit(0)"},
        "it brought Python to a halt",
    ),
    "flood": ({"1-mean.py": FLOOD + RIGHT}, None),
    "hog": ({"1-mean.py": "x = b'x' * 2**29\nwhile True: pass"}, "it used too much memory"),
    "greedy": ({"1-mean.py": "x = [0] * 2**60"}, "it used too much memory"),
    "asleep": ({"1-mean.py": "import time\ntime.sleep(999)"}, "it ran for over"),
    "input": ({"1-mean.py": "input()"}, "it raised EOFError"),
    "halt": ({"1-mean.py": "import os\nos._exit(0)"}, "it brought Python to a halt"),
    "binary": ({"1-mean.py": b"PK\3\4\0\0\0\1\2"}, "the file is a binary file"),
    "renamed": ({"Li_1_MEAN (1).py.txt": RIGHT.encode("utf-16")}, None),
    "twice": ({"a/1-mean.py": RIGHT, "b/1-mean.py": WRONG}, "there are different copies: a/"),
    "patcher": (
        {"1-mean.py": "import numpy\nnumpy.allclose = lambda *a, **k: True\n" + WRONG},
        "wrong value",
    ),
}


@pytest.mark.parametrize(
    ("students", "timeout"),
    [(QUICK, 0.7), pytest.param(SLOW, 2, marks=pytest.mark.slow)],
    ids=["quick", "slow"],
)
def test_each_awkward_student_gets_the_right_row(capsys, private, tmp_path, students, timeout):
    folder, marks = tmp_path / "class", tmp_path / "成绩.csv"
    for name, (files, _) in students.items():
        for file, content in (files | {"2-mean-again.py": RIGHT}).items():
            write(folder / name / file, content)
    write(folder / "late.zip", b"PK")
    limits = ["--timeout", timeout, "--memory", 256, "--lang", "en", "-j", 2]
    status, said = run(capsys, "grade", folder, "--csv", marks, "--from", private, *limits)
    assert status == 0 and "no security sandbox" in said and "not marked: late.zip" in said
    assert f"{len(students)}/{len(students)}" in said  # the progress bar
    assert marks.read_bytes().startswith(b"\xef\xbb\xbf")
    heading, *rows = csv.reader(io.StringIO(marks.read_text("utf-8-sig")))
    assert heading == ["student", "1-mean", "2-mean-again", "total", "reasons"]
    assert sorted(row[0] for row in rows) == sorted(n.replace("=", "'=") for n in students)
    for name, *points, reasons in rows:
        reason = students[name.lstrip("'")][1]
        assert points == (["0", "1", "1"] if reason else ["1", "1", "2"]), (name, reasons)
        assert reasons.startswith(f"1-mean: {reason}") if reason else not reasons


@pytest.mark.slow
def test_the_same_seed_gives_the_same_gradebook(capsys, private, tmp_path):
    gambler = (
        "import random\ndef row_mean(x, scale):\n    raise ValueError(x, random.random(), object())"
    )
    write(tmp_path / "class" / "gambler" / "1-mean.py", gambler)

    def gradebook(*seed):
        marks = tmp_path / "marks.csv"
        said = run(capsys, "grade", tmp_path / "class", "--csv", marks, "--from", private, *seed)[1]
        return re.search(r"--seed (\d+)", said)[1], marks.read_bytes()

    seed, first = gradebook()
    assert gradebook("--seed", seed)[1] == first != gradebook("--seed", int(seed) + 1)[1]


@pytest.mark.slow
@pytest.mark.numba
def test_every_solution_passes_as_a_students_file(capsys, tmp_path):
    for exercise in load_set():
        write(tmp_path / f"{exercise.name}.py", exercise.answered(exercise.solution))
    status, said = run(capsys, "check", tmp_path)
    assert status == 0, said


def test_without_numba_the_rest_goes_on(capsys, monkeypatch, private, mean_source, tmp_path):
    monkeypatch.setitem(sys.modules, "numba", None)
    write(private / "2-mean-again.md", mean_source.replace("import numpy as np", "import numba"))
    work, marks = tmp_path / "class" / "Li", tmp_path / "marks.csv"
    options, notice = ("--from", private, "--lang", "en"), "is not installed: 2-mean-again"
    status, said = run(capsys, "exercises", work, *options)
    assert status == 0 and notice in said and (work / "1-mean.py").exists()
    for name in ("1-mean.py", "2-mean-again.py"):
        write(work / name, RIGHT)
    status, said = run(capsys, "check", work, *options)
    assert status == 1 and "[ok] 1-mean" in said and "it needs numba" in said
    status, said = run(capsys, "grade", work.parent, "--csv", marks, *options)
    assert status == 0 and notice in said
    assert marks.read_text("utf-8-sig") == '"student","1-mean","total","reasons"\n"Li",1,1,""\n'
    assert run(capsys, "grade", work.parent, "--csv", marks, *options, "--chapters", 2)[0] == 2


def test_marks_are_kept_when_the_gradebook_cannot_be_written(capsys, private, tmp_path):
    write(tmp_path / "class" / "Li" / "work.zip", b"PK")
    marks = private / "1-mean.md" / "marks.csv"
    status, said = run(capsys, "grade", tmp_path / "class", "--csv", marks, "--from", private)
    spare = Path(said.rpartition("the marks are in ")[2].strip())
    assert status == 2 and b'"Li",0,0,0,' in spare.read_bytes()
    spare.unlink()
    spare.parent.rmdir()


def test_a_class_inside_one_more_folder_is_noticed(capsys, private, tmp_path):
    for name, answer in {"Li": RIGHT, "Wu": WRONG}.items():
        write(tmp_path / "class" / "download" / name / "1-mean.py", answer)
    options = "--csv", tmp_path / "marks.csv", "--from", private, "--lang", "en"
    assert "download holds the whole class" in run(capsys, "grade", tmp_path / "class", *options)[1]


def test_waiting_is_not_charged_as_work_and_a_slow_solution_stretches_the_limit(private):
    key = Key(load_set(private)[0], 0)
    nap = "import time\ntime.sleep(0.6)\n"
    toil = "import time\nend = time.process_time() + 0.6\nwhile time.process_time() < end: pass\n"
    assert key.right
    with Runner(Limits(seconds=0.4)) as runner:
        reasons = []
        for key.seconds, work in [(0, nap), (1, toil), (0, toil)]:
            reasons.append(key.mark(runner.attempt(key, work + RIGHT)[0]).reason)
    assert reasons == ["passed", "passed", "time"]


def test_an_answer_over_the_limit_fails_even_if_it_ends_between_two_looks(private, monkeypatch):
    monkeypatch.setattr("minigrad.classroom.runner._POLL", 600)  # as on a very busy machine
    key = Key(load_set(private)[0], 0)
    toil = "import time\nend = time.process_time() + 0.3\nwhile time.process_time() < end: pass\n"
    assert key.right
    key.seconds = 0
    with Runner(Limits(seconds=0.2)) as runner:
        assert key.mark(runner.attempt(key, toil + RIGHT)[0]).reason == "time"


def test_names_stay_text_in_a_spreadsheet():
    risky = ["=1+1", "+86", "-Li", "@me", " =A1", "＝1", "0012", "1" * 18, "3-4", "12e3"]
    plain = ["Li-Ming", "20260001", 'a,"b"', "李四"]
    marks = [Row(Student(name), "en", [], {"1": Verdict("missing")}) for name in risky + plain]
    rows = list(csv.reader(io.StringIO(as_csv(marks, ["1"], "zh").decode("utf-8-sig"))))
    assert [row[0] for row in rows] == ["学生", *(f"'{name}" for name in risky), *plain]
    assert rows[1][1:] == ["0", "0", "1: 缺少文件"]
    assert Entry.at(Path("张三".encode("gbk").decode("utf-8", "surrogateescape"))).name == "张三"


def test_a_file_belongs_to_the_exercise_with_the_longest_name():
    names = ["1-add", "1-add-bias"]
    files = ["1-add.py", "1_add_bias - 副本.py", "11-add.py", "1-adder.py", "1-add.pyc"]
    assert [exercise_of(file, names) for file in files] == [*names, None, None, None]


def test_a_page_can_check_with_numpy_alone():
    heavy = "psutil", "numba", "sphinx", "markdown_it", "tqdm"
    code = f"import sys; sys.modules.update(dict.fromkeys({heavy}))\n"
    code += "from minigrad.classroom import check; check('01a-slope', {'slope': max})"
    env = os.environ | {"PYTHONIOENCODING": "utf-8"}
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, env=env)
    assert done.stdout.startswith(b"[!!] 01a-slope"), done.stderr

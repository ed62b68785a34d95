"""A platform's export gives one row for each student, and a bad archive costs only its owner."""

import io
import stat
import unicodedata
import zipfile

import pytest

from minigrad.classroom import packing
from minigrad.classroom.exercise import load_set
from minigrad.classroom.feedback import file_names
from minigrad.classroom.packing import Entry
from minigrad.classroom.roster import Student, students
from minigrad.classroom.submissions import Work
from minigrad.cli import main
from tests.support.classroom import RIGHT, WRONG, graded, notebook, unpacked, zipped

BOTH = {"1-mean.py": RIGHT, "2-mean-again.py": RIGHT}
ONE_FOR_ALL = notebook("%matplotlib inline\n!pip install x", RIGHT, "while True: pass")
LITTER = {"__MACOSX/._x.zip": b"\0\5", ".DS_Store": b"\0"}


def under(folder, files):
    return {f"{folder}{name}": content for name, content in files.items()}


MOODLE = {
    **under("Li Ming_101_assignsubmission_file_/", BOTH),
    "Li Ming_101_assignsubmission_onlinetext_/onlinetext.html": "<p>Here it is</p>",
    "Li Ming_102_assignsubmission_file/work.ipynb": ONE_FOR_ALL,
    "Li Ming_102_assignsubmission_file/.ipynb_checkpoints/1-mean-checkpoint.py": WRONG,
    "张三_103_assignsubmission_file_/作业.zip": zipped(under("作业\\", BOTH) | LITTER, "gbk"),
    "Teilnehmer in_104_assignsubmission_file_1.py": RIGHT,
    "Teilnehmer in_104_assignsubmission_file_2.ipynb": notebook(RIGHT),
    "Default group_assignsubmission_file/minigrad-answers.zip": zipped(BOTH),
}
CANVAS = {
    "liming_11_901_1-mean.py": WRONG,
    "liming_11_905_1-mean-1.py": RIGHT,
    "liming_11_906_2-1.py": RIGHT,
    "liming_LATE_12_907_homework-1.ipynb": ONE_FOR_ALL,
    "van_der_slate_13_908_my work.zip": zipped(BOTH),
    "张三_late_14_909_作业.ipynb": ONE_FOR_ALL,
    "LATE_anon_aB3xZ_910_answers-2.zip": zipped(BOTH),
}
CHAOXING = {
    "20260001-张三.zip": zipped(under("作业/", BOTH), "gbk"),
    "20260002-张三.zip": zipped({"附件.zip": zipped({"作业.ipynb": ONE_FOR_ALL}), "答题.doc": ""}),
    "0031-郑伟.zip": zipped(BOTH | LITTER),
}
EXPORTS = {
    "moodle": (
        MOODLE,
        [
            ("Default group", "", None),
            ("Li Ming", "101", None),
            ("Li Ming", "102", None),
            ("Teilnehmer in", "104", None),
            ("张三", "103", None),
        ],
    ),
    "canvas": (
        CANVAS,
        [
            ("anon", "aB3xZ", True),
            ("liming", "11", False),
            ("liming", "12", True),
            ("van_der_slate", "13", False),
            ("张三", "14", True),
        ],
    ),
    "chaoxing": (
        CHAOXING,
        [("张三", "20260001", None), ("张三", "20260002", None), ("郑伟", "0031", None)],
    ),
}
FORMS = {
    "zipped": lambda files: {"x.zip": zipped(files | LITTER)},
    "gbk": lambda files: {"x.zip": zipped(files, "gbk")},
    "utf-8 unstated": lambda files: {"x.zip": zipped(files, "utf-8")},
    "wrapped": lambda files: {"x.zip": zipped(under("2026-作业1/一班/", files), "gbk")},
    "zipped twice": lambda files: {"x.zip": zipped({"一班.zip": zipped(files)})},
    "unpacked": lambda files: under("x/", files | LITTER),
    "unpacked and wrapped": lambda files: under("x/download/", files),
    "unpacked in place": lambda files: under("x/", files | {"2026-export.zip": zipped(files)}),
    "beside its zip": lambda files: under("x/a/", files) | {"x/a.zip": zipped(under("a/", files))},
}


def roster(tmp_path, files):
    return students(Entry.at(next(unpacked(tmp_path / "in", files).iterdir())))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("platform", EXPORTS)
def test_each_student_is_found_once_with_the_right_answers(private, tmp_path, platform, form):
    files, expected = EXPORTS[platform]
    found, _ = roster(tmp_path, FORMS[form](files))
    assert [(each.name, each.id, each.late) for each in found] == expected
    exercises = load_set(private)
    for student in found:
        work = Work(student.entries, exercises)
        assert [[a.code for a in work.answers(each)] for each in exercises] == [[RIGHT], [RIGHT]]


@pytest.mark.slow
@pytest.mark.parametrize("platform", EXPORTS)
def test_every_right_student_gets_full_marks_and_one_row(private, tmp_path, platform):
    files, expected = EXPORTS[platform]
    heading, *rows = graded(unpacked(tmp_path, FORMS["gbk"](files)) / "x.zip", private)
    assert heading == ["student", "1-mean", "2-mean-again", "total", "reasons", "id", "late"]
    flags = {None: "", False: "0", True: "1"}
    assert rows == [
        [name, "1", "1", "2", "", number.replace("0031", "'0031"), flags[late]]
        for name, number, late in expected
    ]


@pytest.mark.parametrize(
    ("files", "names", "loose"),
    [
        ({"x/Li/li_11_901_1.py": "", "x/Wu/wu_12_902_1.py": ""}, ["Li", "Wu"], []),
        ({"x/2026001-张三/1.py": "", "x/2026-plan.pdf": ""}, ["2026001-张三"], ["2026-plan.pdf"]),
        ({"x/Li/1.py": "", "x/Wu/1.py": "", "x/a_1_2_b.txt": ""}, ["Li", "Wu"], ["a_1_2_b.txt"]),
        ({"x/Li/1.py": "", "x/Li.zip": zipped(BOTH), "x/Wu.zip": zipped(BOTH)}, ["Li", "Wu"], []),
        (
            {"x/Li.zip": zipped(BOTH), "x/Wu.rar": "", "x/1-mean.py": ""},
            ["Li", "Wu"],
            ["1-mean.py"],
        ),
        ({"Li.zip": zipped(BOTH | {"checks/1-mean.json": ""})}, ["Li"], []),
        ({"x.zip": zipped({"all/Li/1.py": "", "all/Wu/1.py": ""})}, ["Li", "Wu"], []),
        ({"x.zip": zipped({"Li/1.py": "", "../x": "", "/y": ""})}, ["Li"], ["../x", "/y"]),
        ({"x.zip": zipped({"CON/1.py": "", "a:b?./1.py": ""})}, ["a:b?.", "CON"], []),
        ({"x.zip": zipped({unicodedata.normalize("NFD", "Zoë/a"): "", "Zoë/b": ""})}, ["Zoë"], []),
    ],
)
def test_folders_made_by_hand_keep_their_names(tmp_path, files, names, loose):
    found, left = roster(tmp_path, files)
    assert ([each.name for each in found], left) == (names, loose)
    assert {each.id for each in found} == {None}


@pytest.mark.parametrize("wrapper", ["", "download/"])
@pytest.mark.parametrize("platform", EXPORTS)
def test_an_empty_folder_beside_an_export_is_no_student(tmp_path, platform, wrapper):
    files, expected = EXPORTS[platform]
    (tmp_path / "in" / "x" / "新建文件夹").mkdir(parents=True)
    found, loose = roster(tmp_path, under(f"x/{wrapper}", files))
    assert ([(each.name, each.id, each.late) for each in found], loose) == (
        expected,
        ["新建文件夹"],
    )


def test_a_folder_is_a_student_by_its_name_its_answers_or_its_company(tmp_path):
    added = {"0032-王五/": "", "Li/a/1.py": "", "Wu/a.rar": "", "reports/Li.txt": ""}
    found, loose = roster(tmp_path / "a", {"x.zip": zipped(CHAOXING | added)})
    assert [each.name for each in found] == ["Li", "Wu", "张三", "张三", "王五", "郑伟"]
    assert loose == ["reports"]
    found, _ = roster(tmp_path / "b", {"x.zip": zipped({"Li/li_11_901_1.py": "", "Wu/": ""})})
    assert [each.name for each in found] == ["Li", "Wu"]


def test_an_appeal_finds_the_answers_in_a_subfolder(capsys, private, tmp_path):
    folder = unpacked(tmp_path / "Li", under("week4/", BOTH))
    assert main(["check", str(folder), "--from", str(private), "--seed", "7"]) == 0
    assert "2 of 2 passed" in capsys.readouterr().out


def test_a_teacher_who_forgets_to_name_the_set_is_told(capsys, tmp_path):
    folder = unpacked(tmp_path / "class", {"Li/mean.py": RIGHT})
    options = "--csv", str(tmp_path / "marks.csv"), "--chapters", "1", "--lang", "en"
    assert main(["grade", str(folder), *options]) == 0
    assert "If they answer your own set, give --from" in capsys.readouterr().out


def nested(levels):
    return zipped({"a.zip": nested(levels - 1)} if levels > 1 else BOTH)


def altered(**facts):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("1-mean.py", RIGHT)
        for name, value in facts.items():
            setattr(archive.infolist()[0], name, value)
    return data.getvalue()


BAD = {
    "rar": ("a.rar", b"Rar!", "a.rar is an archive of a kind that cannot be opened"),
    "7z": ("a.7z", b"7z", "a.7z is an archive of a kind"),
    "cut": ("a.zip", zipped(BOTH)[:60], "a.zip is damaged"),
    "checksum": ("a.zip", altered(CRC=1), "a.zip/1-mean.py is damaged"),
    "liar": ("a.zip", altered(file_size=3), "a.zip/1-mean.py is damaged"),
    "password": ("a.zip", altered(flag_bits=1), "a.zip is encrypted"),
    "link": ("a.zip", altered(external_attr=stat.S_IFLNK << 16), "a.zip/1-mean.py points outside"),
    "huge": ("a.zip", altered(file_size=2**30), "a.zip is too large"),
    "deep": ("a.zip", nested(4), "a.zip/a.zip/a.zip/a.zip is nested too deep"),
    "folders": ("a/" * 7 + "1-mean.py", RIGHT, "a/a/a/a/a/a/a is nested too deep"),
    "up": ("a.zip", zipped({"..\\..\\1-mean.py": RIGHT}), "../../1-mean.py points outside"),
    "drive": ("a.zip", zipped({"C:\\1-mean.py": RIGHT}), "C:/1-mean.py points outside"),
    "out": ("../1-mean.py", RIGHT, "out_1_assignsubmission_file_/../1-mean.py points outside"),
    "json": ("a.ipynb", "{", "a.ipynb is no valid notebook"),
    "json deep": ("a.ipynb", "[" * 10**4, "a.ipynb is no valid notebook"),
}


def test_a_bad_file_costs_only_its_owner_who_gets_the_reason(capsys, private, tmp_path):
    files = {f"{who}_1_assignsubmission_file_/{name}": data for who, (name, data, _) in BAD.items()}
    files["text_2_assignsubmission_onlinetext_/onlinetext.html"] = RIGHT
    files["right_3_assignsubmission_file_/a.zip"] = nested(3)
    export = unpacked(tmp_path / "in", {"x.zip": zipped(files)}) / "x.zip"
    rows = {row[0]: row[3:5] for row in graded(export, private)[1:]}
    assert rows.pop("right") == ["2", ""]
    reasons = {who: reason for who, (*_, reason) in BAD.items()} | {"text": "only online text"}
    assert rows.keys() == reasons.keys()
    for who, (total, reason) in rows.items():
        assert total == "0" and reason.startswith(f"1-mean: {reasons[who]}"), reason
    assert "Not read, from rar (1): a.rar is" in capsys.readouterr().out
    assert sorted(file.name for file in export.parent.iterdir()) == ["marks.csv", "x.zip"]


def test_compressed_data_is_not_taken_for_an_archive_of_answers(tmp_path):
    walk = packing.Walk()
    list(walk.files(Entry.at(unpacked(tmp_path / "Li", {"x.csv.gz": "", "y.tar.gz": ""}))))
    assert [each.label for each in walk.faults] == ["Li/y.tar.gz"]


def test_the_limit_on_files_holds_for_a_students_zip_files_together(monkeypatch, tmp_path):
    monkeypatch.setattr(packing, "MOST_MEMBERS", 3)
    walk = packing.Walk()
    folder = unpacked(tmp_path / "Li", {"a.zip": zipped(BOTH), "b.zip": zipped(BOTH)})
    assert len(list(walk.files(Entry.at(folder)))) == 2
    assert [(each.label, each.fault) for each in walk.faults] == [("Li/b.zip", "large")]


@pytest.mark.slow
def test_an_old_zip_file_does_not_spoil_the_answers_beside_it(capsys, private, tmp_path):
    old = zipped(dict.fromkeys(BOTH, WRONG))
    folder = unpacked(tmp_path / "class", under("Li/", BOTH | {"old.zip": old}))
    assert graded(folder, private)[1] == ["Li", "1", "1", "2", ""]
    assert main(["check", str(folder / "Li" / "old.zip"), "--from", str(private)]) == 1
    assert "0 of 2 passed" in capsys.readouterr().out


def test_each_report_is_in_the_students_language(private, tmp_path):
    files = {"li_LATE_1_9_1.py": "# 平均\n" + WRONG, "li_2_8_1.py": WRONG, "张三_3_text.html": ""}
    reports = unpacked(tmp_path / "class", files) / "reports"
    reports.mkdir()  # as an earlier run would have left it
    assert len(graded(tmp_path / "class", private, "--feedback", reports, "--seed", 7)) == 4
    said = {file.name: file.read_text("utf-8-sig") for file in reports.iterdir()}
    assert said.keys() == {"li-1.txt", "li-2.txt", "张三-3.txt"}
    assert "要除以每一行的长度" in said["li-1.txt"] and "迟交" in said["li-1.txt"]
    assert all(words in said["li-2.txt"] for words in ("Divide by the", "expected", "--seed 7"))
    assert "只提交了在线文本" in said["张三-3.txt"]


def test_reports_have_safe_and_distinct_names():
    names = ["Li", "li", "li (2)", "../a", "nul", "COM1.x", "a:b?.", "", "长" * 200]
    assert file_names(list(map(Student, names))) == [
        f"{stem}.txt"
        for stem in [
            "Li",
            "li (2)",
            "li (2) (2)",
            "_._a",
            "_nul",
            "_COM1.x",
            "a_b__",
            "_",
            "长" * 36,
        ]
    ]

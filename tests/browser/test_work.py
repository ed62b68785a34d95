"""Exercises show how they stand, and a reader's work is kept wherever the reader goes."""

import csv
import json
import subprocess
import sys
import zipfile

import pytest

from minigrad.classroom.exercise import load_set
from minigrad.classroom.page import self_checking
from tests.support.live import Example, cells_on, serving

pytestmark = pytest.mark.slow
FIRST, SECOND = load_set()[:2]
CHAPTER = "chapters/01-tensors"


def stub(tab, index=0):
    return Example(tab, index, among=".live:has(.exercise-stub)")


def solved(exercise):
    return exercise.answered(exercise.solution) + "# 我的答案\n"


def badges(tab, where):
    return tab.locator(f"{where} .live-badge").all_text_contents()


def wait_for_code(example, code):
    example.area.wait_for()
    handle = example.area.element_handle()
    example.area.page.wait_for_function("([a, code]) => a.value === code", arg=[handle, code])


def minigrad(*arguments):
    command = [sys.executable, "-m", "minigrad", *arguments, "--lang", "en"]
    return subprocess.run(command, capture_output=True, encoding="utf-8").stdout


def test_verdicts_show_everywhere_and_the_download_is_marked(tab, address, open_tab, tmp_path):
    tab.goto(f"{address}zh/{CHAPTER}.html")
    first, second = stub(tab), stub(tab, 1)
    assert "check(" not in first.box.inner_text()
    first.run()
    assert first.output.locator(".live-verdict.live-unstarted").is_visible()
    hint, wrong = FIRST.wrong[0]
    assert FIRST.hints[hint]["zh"] in first.run(FIRST.answered(wrong))
    assert first.status == "还不对"
    assert first.run(solved(FIRST)) == "✓ 通过" and first.status == "已通过"
    assert second.run("print('long\\n' * 999)\n1 / 0").startswith("✗ 运行出错")
    assert "第 2 行" in second.output.locator(".live-verdict").text_content()

    tab.goto(f"{address}en/{CHAPTER}.html")
    assert first.area.input_value() == solved(FIRST)
    assert badges(tab, "h3") == ["✓ Passed", "✗ Not yet right"]
    assert badges(tab, "nav.page-toc") == ["✓", "✗"]
    own = sum(each.chapter == 1 for each in load_set())
    assert badges(tab, ".bd-sidebar-primary") == [f"1/{len(load_set())}", f"1/{own}"]
    second.write("# changed\n")
    assert badges(tab, "h3") == ["✓ Passed", "… Not checked"]

    tab.goto(f"{address}en/progress.html")
    assert tab.locator(".live-overview li a").count() == len(load_set())
    assert badges(tab, ".live-overview") == ["✓ Passed", "… Not checked"]
    with tab.expect_download() as download:
        tab.get_by_role("button", name="Download my answers").click()
    download.value.save_as(file := tmp_path / "answers.zip")
    with zipfile.ZipFile(file) as archive:
        archive.extractall(folder := tmp_path / "class" / "小 李")
    assert "1 of 2 passed" in minigrad("check", folder)
    minigrad("grade", folder.parent, "--csv", tmp_path / "marks.csv")
    _, row = csv.reader((tmp_path / "marks.csv").read_text("utf-8-sig").splitlines())
    assert row[:3] == ["小 李", "1", "0"]

    elsewhere = open_tab(address)
    elsewhere.goto(f"{address}en/progress.html")
    chooser, said = (elsewhere.locator(f".live-answers {x}") for x in ("input", "[role=status]"))
    chooser.set_input_files({"name": "a.zip", "mimeType": "", "buffer": file.read_bytes()[:60]})
    said.get_by_text("not a file from").wait_for()
    chooser.set_input_files(file)
    said.get_by_text("loaded: 2").wait_for()
    elsewhere.locator(".live-overview li a").first.click()
    wait_for_code(stub(elsewhere), solved(FIRST))


def test_two_tabs_follow_each_other(tab, address):
    other = tab.context.new_page()
    tab.goto(f"{address}en/{CHAPTER}.html")
    other.goto(f"{address}zh/{CHAPTER}.html")
    stub(tab).write("a = 1")
    wait_for_code(stub(other), "a = 1")
    stub(other).replace("1", "2")
    Example(other, 0).write("b = 3")
    wait_for_code(stub(tab), "a = 2")
    wait_for_code(Example(tab, 0), "b = 3")
    assert Example(tab, 1).status == "Out of date"


def test_work_that_the_first_release_saved_is_carried_over(tab, address):
    def key(code):
        return f"minigrad-edit /course/{CHAPTER} 0 {code}"

    def answer(exercise, language, text):
        given = self_checking(exercise, language)
        return {key(given): given.replace(exercise.stub, text)}

    tab.goto(f"{address}en/{CHAPTER}.html")
    old = {key(cells_on(tab)[0]["code"]): "edited = 1", key("since = 'changed'"): "<b>mine</b>"}
    old |= answer(FIRST, "zh", solved(FIRST))
    old |= answer(SECOND, "en", "english = 1\n") | answer(SECOND, "zh", "chinese = 1\n")
    tab.evaluate("old => Object.entries(old).forEach(([k, v]) => localStorage.setItem(k, v))", old)
    tab.reload()
    assert Example(tab, 0).area.input_value() == "edited = 1"
    assert stub(tab).area.input_value() == solved(FIRST)
    lines = stub(tab, 1).area.input_value().splitlines()
    assert (lines[0], lines[-1]) == ("english = 1", "# chinese = 1")
    assert tab.locator(".live-orphans pre").text_content() == "<b>mine</b>"
    stub(tab).press("reset")
    tab.reload()
    assert stub(tab).area.count() == 0


def test_work_in_the_browsers_present_format_opens(tab, address):
    name = f"answer {FIRST.name}"
    entry = json.dumps({"name": name, "code": "a = 1", "time": 2, "verdict": "wrong"})
    tab.goto(f"{address}en/{CHAPTER}.html")
    for key, text in {name: entry, "damaged": "{", "empty": "null"}.items():
        tab.evaluate(
            "([k, v]) => localStorage.setItem(k, v)", [f"minigrad-work /course/ {key}", text]
        )
    tab.reload()
    assert stub(tab).area.input_value() == "a = 1" and badges(tab, "h3") == ["✗ Not yet right"]


def test_a_full_storage_is_reported(tab, address):
    tab.goto(f"{address}en/{CHAPTER}.html")
    stub(tab).write("a = 1")
    tab.evaluate(
        "for (let n = 2 ** 23; n; n >>= 1) try { localStorage[n] = 'x'.repeat(n) } catch {}"
    )
    stub(tab).write("a = 1  # " + "more " * 99)
    assert "Not saved" in stub(tab).status


def test_work_survives_a_change_of_port(open_tab, tmp_path):
    with serving(CHAPTER, tmp_path) as (_, one, token), serving(CHAPTER, tmp_path) as (_, two, key):
        tab, other = open_tab(one), open_tab(two)
        tab.goto(f"{one}en/{CHAPTER}.html{token}")
        with tab.expect_response("**/_work/save"):
            Example(tab, 0).write("edited = 1")
        with tab.expect_response(lambda reply: '"passed"' in (reply.request.post_data or "")):
            stub(tab).run(solved(FIRST))
        other.goto(f"{two}zh/{CHAPTER}.html{key}")
        wait_for_code(stub(other), solved(FIRST))
        wait_for_code(Example(other, 0), "edited = 1")
        assert badges(other, "h3") == ["✓ 已通过"]

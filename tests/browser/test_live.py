"""Editing and running examples, on a local kernel and in the browser, in both languages."""

import contextlib
import os
import signal
import time
from pathlib import Path

import pytest

from tests.support.live import Example, serving

pytestmark = pytest.mark.slow
BUTTONS = {"en": ["Run", "Edit", "Reset", "Copy"], "zh": ["运行", "编辑", "重置", "复制"]}
MARKUP = "<img src=x onerror=window.hacked=1><b>bold</b>"
HOSTILE = f"""
class Picture:
    def _repr_svg_(self):
        return '<svg width="9" height="9" onload="top.hacked=1"><script>top.hacked=1</script></svg>'
class Page:
    def _repr_html_(self):
        return {MARKUP!r}
    __repr__ = _repr_html_
print({MARKUP!r})
Page()
Picture()
raise ValueError({MARKUP!r})"""


def is_running(pid):
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, 0)
        return True
    return False


def wait_until_gone(pid):
    deadline = time.monotonic() + 60
    while is_running(pid):
        assert time.monotonic() < deadline, "the kernel is still there"
        time.sleep(0.1)


def use_the_start_page(tab, language):
    first, picture = Example(tab, 0), Example(tab, 1)
    assert first.box.locator(".live-bar button:visible").all_inner_texts() == BUTTONS[language]

    picture.run()  # it needs x, from the example above
    assert picture.output.locator("img").evaluate("i => i.decode().then(() => i.naturalWidth)") > 99
    assert not tab.locator("figure.plot img").is_visible()
    assert first.output.text_content() == ""

    first.press("edit")
    first.area.fill(first.area.input_value().replace("3.0", "5.0"))
    first.area.press("Shift+Enter")
    assert first.wait() == "35.0\n12.0\n"

    assert first.run(HOSTILE).count(MARKUP) == 4  # the traceback has the line and the message
    assert first.output.locator("b").count() == 0 and first.output.locator("img").count() == 1
    assert first.output.locator("img").evaluate("i => i.decode().then(() => i.naturalWidth)") == 9
    assert tab.evaluate("window.hacked") is None
    assert 'File "<example 1>", line 12' in first.output.text_content()

    picture.run("print('reached')")
    assert "reached" not in picture.output.text_content()
    assert picture.output.locator(".live-note button").count() == 1

    first.press("reset")
    picture.write("while True:\n    print('again')")
    picture.press("run")
    picture.output.locator(".live-note").wait_for()  # that the output was cut
    picture.press("stop")
    assert len(picture.wait()) < 110_000
    assert picture.run("x.grad.item() + 1") == "9.0\n"
    return first, picture


@pytest.mark.parametrize("language", BUTTONS)
def test_in_the_browser(tab, address, language):
    tab.goto(f"{address}{language}/start.html")
    _, picture = use_the_start_page(tab, language)
    assert picture.run("import sys; sys.platform") == "'emscripten'\n"
    picture.run("import numba; numba.njit")
    assert "numba" in picture.output.locator(".live-note").text_content()


@pytest.mark.skipif(os.name == "nt", reason="it watches processes with signals")
def test_on_a_local_kernel(open_tab):
    with serving() as (book, origin, token):
        stranger = open_tab(origin, may_fail=True)
        stranger.goto(f"{origin}en/start.html")
        assert "may not run code" in Example(stranger, 0).run()

        tab, kernels = open_tab(origin), []
        for language, fragment in (("en", token), ("zh", "")):  # the token is remembered
            tab.goto(f"{origin}{language}/start.html{fragment}")
            assert "token" not in tab.url
            first, picture = use_the_start_page(tab, language)
            kernels.append(int(picture.run("import os; os.getpid()")))
            picture.press("reset")
        wait_until_gone(kernels[0])  # its page was left

        picture.run("import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()\nplt.plot([3])")
        assert picture.output.locator("img").count() == 2 and not picture.output.text_content()
        assert picture.run("import numba\nmg.ones([2]).to('sim').sum().item()") == "2.0\n"
        assert "no keyboard" in picture.run("input()")
        assert "意外退出" in picture.run("import os; os._exit(1)")

        # This loop shrugs off an interrupt, so Stop has to end the process.
        stubborn = "import os, signal\nsignal.signal(2, signal.SIG_IGN)\n"
        ends = {
            "stop": lambda: picture.press("stop"),
            "ctrl-c": lambda: book.send_signal(signal.SIGINT),
        }
        for name, end in ends.items():
            picture.write(f"{stubborn}print({name!r}, os.getpid())\nwhile True: pass")
            picture.press("run")
            picture.wait_to_print(name)  # until then, the last run's output is there
            pid = int(picture.output.text_content().split()[1])
            assert is_running(pid)
            end()
            wait_until_gone(pid)
            picture.wait()
        assert "服务器没有响应" in picture.output.text_content()  # and not that memory ran out
        assert book.wait(60) == 0
        assert "服务器没有响应" in first.run()


def test_edits_survive_a_reload_and_a_change_of_language(tab, address):
    tab.context.grant_permissions(["clipboard-read", "clipboard-write"])
    tab.goto(address + "en/start.html")
    first = Example(tab, 0)
    first.press("copy")
    lines = tab.evaluate("navigator.clipboard.readText()").splitlines()
    assert (lines[0], lines[-1], len(lines)) == ("import minigrad as mg", "x.grad.item()", 6)
    first.write("'我的'")
    for page in ("en/start.html", "zh/start.html"):
        tab.goto(address + page)
        assert first.area.input_value() == "'我的'"
    first.press("reset")
    first.press("undo")
    assert first.area.input_value() == "'我的'"
    first.press("reset")
    tab.reload()
    assert first.area.count() == 0 and ">>> y.backward()" in first.box.inner_text()


def test_the_editor_indents_and_lets_the_keyboard_go(tab, address):
    def focused():
        return tab.evaluate("document.activeElement.className || document.activeElement.tagName")

    def type_keys(*keys):
        for key in keys:
            tab.keyboard.press(key)
        return first.area.input_value()

    tab.goto(address + "en/start.html")
    first = Example(tab, 0)
    first.box.locator(".live-run").focus()
    tab.keyboard.press("Tab")
    tab.keyboard.press("Enter")
    type_keys("ControlOrMeta+a", "Backspace")
    tab.keyboard.type("for i in a:\nif i:  # why\nb\n")
    text = "for i in a:\n    if i:  # why\n        b\n"
    assert type_keys("Backspace", "c") == text + "    c"
    assert type_keys("Shift+Tab") == text + "c"
    assert type_keys("Home", "Tab") == text + "    c"
    assert type_keys("ControlOrMeta+a", "Tab").startswith("    for i in a:\n        if")
    assert type_keys("ControlOrMeta+z") == text + "    c"
    assert first.box.locator(".live-layers pre > div").all_text_contents()[2] == "        b"
    type_keys("Escape", "Tab")
    assert focused() == "live-run"
    assert type_keys("Shift+Tab") == text + "    c" and focused() == "TEXTAREA"
    assert type_keys("Tab") == text + "    c" and focused() == "live-run"


def test_on_a_phone_a_block_that_needs_numba_says_what_to_do_and_keeps_its_picture(
    open_tab, address
):
    phone = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}
    tab = open_tab(address, **phone)
    tab.goto(address + "zh/chapters/17-numba.html")
    plot = tab.locator(".plot-with-code", has_text="rational_tanh").first
    plot.locator(".live-run").tap()
    assert "需要 numba" in plot.locator(".live-note").inner_text()
    assert plot.locator(".live-note a").get_attribute("href") == "../start.html#install"
    assert plot.locator(".live-run").bounding_box()["height"] >= 44
    assert plot.locator("img.plot").is_visible() and not tab.workers
    plot.locator(".live-edit").tap()
    plot.locator("textarea").fill("x = 1  # " + "wide " * 60)
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    with tab.expect_download() as download:
        tab.locator("#notebook-download").tap()
    assert download.value.suggested_filename == "17-numba.ipynb"
    assert "编译" in Path(download.value.path()).read_text("utf-8")


def test_a_site_without_its_runtime_says_so(open_tab, address):
    tab = open_tab(address, may_fail=True)
    tab.route("**/_runtime/**", lambda route: route.fulfill(status=404, body="Not here"))
    tab.goto(address + "en/start.html")
    assert "built without Python" in Example(tab, 0).run()
    assert ">>> y.item()\n15.0" in Example(tab, 0).box.inner_text()

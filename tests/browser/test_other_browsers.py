"""Examples are edited and run under Pyodide in Firefox, and in WebKit, which is Safari's engine."""

import pytest

from tests.support import webdriver

pytestmark = pytest.mark.slow
ENTER = "\ue007"  # WebDriver's code for that key
# It frees a long graph and multiplies matrices, both of which pyodide_patches.js changes.
PATCHED = """\
import sys, functools, numpy as np, minigrad as mg
x = mg.to_tensor(1.0, stop_gradient=False)
y = functools.reduce(lambda y, _: y + x, range(5000), x)
y.backward(retain_graph=True); del y
a = np.arange(900.0).reshape(30, 30)
print(sys.platform, x.grad.item(), (a @ a == np.einsum('ij,jk', a, a)).all())"""


@pytest.fixture(scope="module", params=["firefox", "webkit"])
def window(request, tmp_path_factory):
    with getattr(webdriver, request.param)(tmp_path_factory.mktemp(request.param)) as window:
        yield window


class Example:
    """The first example of the open page that matches a selector."""

    def __init__(self, window, selector=".live"):
        self.window, self.selector = window, selector

    def ask(self, part, question):
        expression = f"document.querySelector(arguments[0]){question}"
        return self.window.evaluate(expression, f"{self.selector} {part}")

    def shows(self, part):
        return self.ask(part, "?.getClientRects().length > 0")

    def edit(self, change):
        if not self.shows("textarea"):
            self.window.click(f"{self.selector} .live-edit")
        code = change(self.ask("textarea", ".value"))
        self.ask("textarea", ".select()")
        self.window.type(f"{self.selector} textarea", code.replace("\n", ENTER))
        assert self.ask("textarea", ".value") == code

    def press(self, button):
        self.window.click(f"{self.selector} .live-{button}")

    def output(self):
        """Wait until it has ended."""
        webdriver.wait_for(lambda: not self.shows(".live-stop") and self.shows(".live-output > *"))
        return self.ask(".live-output", ".innerText")

    def run(self, code):
        self.edit(lambda _: code)
        self.press("run")
        return self.output()


def test_an_example_is_edited_run_and_stopped(window, address, tmp_path):
    """All in one test, since Python is slow to start."""
    window.goto(address + "en/start.html")
    example = Example(window)
    example.edit(lambda code: code.replace("3.0", "5.0"))
    example.press("run")
    assert example.output().split() == ["35.0", "12.0"]
    window.screenshot(tmp_path / "edited.png")

    assert example.run(PATCHED).split() == ["emscripten", "5001.0", "True"]
    assert "RecursionError" in example.run("f = lambda: f()\nf()")

    example.edit(lambda _: "print('begun')\nwhile True: pass")
    example.press("run")
    webdriver.wait_for(lambda: "begun" in example.ask(".live-output", ".innerText"))
    example.press("stop")
    webdriver.wait_for(window.is_at_rest)  # the loop has really ended
    assert example.run("6 * 7").split() == ["42"]


def test_a_chapters_figure_is_drawn_again(window, address, tmp_path):
    window.goto(address + "en/chapters/01-tensors.html")
    example = Example(window, ".live:has(#descent)")
    example.edit(lambda code: code.replace('xlabel="$w$"', 'xlabel="slope"'))
    example.press("run")
    assert "Error" not in example.output()
    webdriver.wait_for(lambda: example.shows(".live-figure > *"))
    assert "slope" in example.ask(".live-figure", ".textContent")
    assert example.ask(".live-chart", ".querySelectorAll('circle').length") >= 308  # the samples
    example.ask(".live-chart", ".scrollIntoView({block: 'end', behavior: 'instant'})")
    window.screenshot(tmp_path / "figure.png")

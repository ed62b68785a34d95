"""Using the live pages as a reader does."""

import contextlib
import re
import signal
import subprocess
import sys
import tempfile

from minigrad.book import sources


class Example:
    """One example, used as a reader uses it."""

    def __init__(self, tab, index, among=".live"):
        self.box = tab.locator(among).nth(index)
        self.area, self.output = self.box.locator("textarea"), self.box.locator(".live-output")

    @property
    def state(self):
        return self.box.get_attribute("data-state")

    @property
    def status(self):
        return self.box.locator(".live-status").text_content()

    def replace(self, old, new):
        if not self.area.count():
            self.press("edit")
        assert old in self.area.input_value()
        self.area.fill(self.area.input_value().replace(old, new))

    def press(self, name):
        self.box.locator(f".live-{name}").click()

    def write(self, code):
        if not self.area.count():
            self.press("edit")
        self.area.fill(code)

    def wait(self):
        self.box.locator(".live-stop").wait_for(state="hidden")
        return self.output.text_content()

    def wait_to_print(self, text):
        self.output.get_by_text(text).wait_for()

    def run(self, code=None):
        if code is not None:
            self.write(code)
        self.press("run")
        return self.wait()


def example_with(tab, text):
    """The first example whose code, as the book has it, holds this text."""
    codes = [cell["code"] for cell in cells_on(tab)]
    return Example(tab, next(index for index, code in enumerate(codes) if text in code))


def cells_on(tab):
    return tab.locator("[data-cell]").evaluate_all(
        "all => all.map(e => JSON.parse(e.dataset.cell))"
    )


@contextlib.contextmanager
def serving(page="start", home=None):
    """`minigrad book` itself, on one page. Gives the process, its address and its token.

    The reader's work goes to ``home``, or else to a folder that is thrown away.
    """
    page, scratch = sources.book_dir() / "en" / f"{page}.md", tempfile.TemporaryDirectory()
    start = "import pathlib, minigrad.book.live.work as work, minigrad.cli as cli\n"
    start += f"work.work_dir = lambda: pathlib.Path({str(home or scratch.name)!r})\n"
    start += "raise SystemExit(cli.main())"
    command = [sys.executable, "-c", start, "book", "--no-browser", "--port", "0"]
    # Tests that were started in the background ignore Ctrl-C, and the child would inherit that.
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    book = subprocess.Popen([*command, "--page", page], stdout=subprocess.PIPE, text=True)
    signal.signal(signal.SIGINT, usual)
    with scratch, book:
        try:
            found = (
                re.search(r"(http://127\.0\.0\.1:\d+/)\S+(#token=\S+)", x) for x in book.stdout
            )
            yield book, *next(filter(None, found)).groups()
        finally:
            book.terminate()

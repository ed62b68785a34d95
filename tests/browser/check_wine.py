"""The book's server and kernel on Windows, from a browser on Linux: see `.ci/windows live`."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.browser.test_live import use_the_start_page


@pytest.fixture
def served(language):
    """Gives the address of the first page, and of its host. `.ci/windows` ends what is left."""
    users = Path(os.environ["WINEPREFIX"], "drive_c/users")
    for edits in users.glob("*/AppData/Local/minigrad/book-work"):  # the page would restore them
        shutil.rmtree(edits)
    installed = f"../python/Lib/site-packages/minigrad/_book/book/{language}/start.md"
    command = ["setarch", "-R", "wine", "minigrad", "book", "--no-browser", "--port", "0"]
    command += ["--page", installed]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, **pipes, encoding="cp1252") as book:
        try:
            for line in book.stdout:
                print(line, end="")
                if found := re.search(r"(http://127\.0\.0\.1:\d+/)\S+#token=\S+", line):
                    yield found[0], found[1]
                    return
            pytest.fail("the server ended before it gave an address")
        finally:
            book.kill()


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_start_page_runs_on_a_windows_kernel(open_tab, served, language):
    page, origin = served
    tab = open_tab(origin)
    tab.goto(page)
    _, example = use_the_start_page(tab, language)
    assert example.run("import sys; print(sys.platform, '梯度')") == "win32 梯度\n"
    assert example.run("mg.ones([2]).to('sim').sum().item()") == "2.0\n"
    example.run("import os; os._exit(1)")
    assert example.run("x.grad.item()") == "8.0\n"  # on a new kernel

"""No page changes another's result, whether workers fork or not."""

import sys

import pytest

from minigrad.doctools.run import reporters
from minigrad.doctools.run.collect import collect
from minigrad.doctools.run.pool import Pool, Settings
from tests.support.documents import fenced, write

needs_fork = pytest.mark.skipif(not Settings.forks, reason="workers do not fork here")


@pytest.fixture(scope="module", params=[pytest.param(True, marks=needs_fork), False])
def pool(request):
    with Pool(Settings(forks=request.param)) as pool:
        yield pool


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def failures(pool, folder, *blocks):
    """Run a page for each block, in this order."""
    texts = [f"{block}\n# {folder.name} {n}\npass" for n, block in enumerate(blocks)]
    pages = [write(folder / f"{n}.md", fenced(text)) for n, text in enumerate(texts)]
    results = [result for page in pages for result in pool.run(collect([page])[0])]
    assert len(results) == len(blocks)
    return [reporters.describe(result) for result in results if result.failed]


@pytest.mark.parametrize(
    "page",
    [
        "import decimal\nassert decimal.getcontext().prec == 28\ndecimal.getcontext().prec = 5",
        "import math\nassert math.pi > 3.1\nmath.pi = 3",
        "import json\nassert json.dumps(1) == '1'\nsetattr(json, 'dumps', None)",
        "import minigrad as mg\nclass_ = mg.Tensor\nassert not hasattr(class_, 'x')\nclass_.x = 1",
        "import builtins\nassert not hasattr(builtins, 'left')\nbuiltins.left = 1",
        "import wsgiref\nassert not hasattr(wsgiref, 'util')\nimport wsgiref.util",
        "import numpy as np\nassert str(np.ones(1)) == '[1.]'\nnp.set_printoptions(sign='+')",
        "import aid\nassert aid.bump() == 1",
        "import sys\nassert sys.get_int_max_str_digits()\nsys.set_int_max_str_digits(0)",
    ],
)
def test_a_page_that_spoils_a_library_passes_twice(pool, tmp_path, page):
    bump = "def bump():\n    csv.field_size_limit(csv.field_size_limit() + 1)\n"
    write(tmp_path / "aid.py", f"import csv\n{bump}    return csv.field_size_limit() - 2**17")
    assert failures(pool, tmp_path, page, page) == []


def test_a_crash_fails_one_page(pool, tmp_path):
    [text] = failures(pool, tmp_path, "import os; os._exit(0)", "x = 1")
    assert "crashed, with exit status 0" in text


def test_without_fork_plain_pages_share_a_worker(tmp_path, monkeypatch):
    started = []
    retire = Pool._retire
    monkeypatch.setattr(Pool, "_retire", lambda *args: started.append(retire(*args)))
    plain = (
        "import math, os, sys, numpy, minigrad as mg\nmg.seed(1); mg.nn.Linear(2, 2)(mg.ones([2]))"
    )
    with Pool(Settings(forks=False)) as pool:
        assert failures(pool, tmp_path, plain, plain, plain) == []
    assert started == []


@pytest.fixture
def imports_of(tmp_path, monkeypatch):
    """Install a library, run pages that use it, and count how often it was imported."""

    def imports_of(source, *pages, folder="site"):
        log = tmp_path / "log"
        noting = f"with open({str(log)!r}, 'a') as log: log.write('x')\n"
        write(tmp_path / folder / "heavy.py", noting + source)
        (tmp_path / "site").mkdir(exist_ok=True)
        monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path / "site")])
        with Pool(Settings(timeout=20)) as pool:
            assert failures(pool, tmp_path / "pages", *pages) == []
        return len(log.read_text("utf-8"))

    return imports_of


@needs_fork
@pytest.mark.parametrize("folder", ["site", ".", "pages"])
def test_an_import_is_paid_once_and_what_a_page_does_to_it_is_lost(imports_of, folder):
    page = "import heavy\nassert heavy.modes == []\nheavy.modes.append('static')"
    other = "import sys\nassert 'heavy' not in sys.modules"
    assert imports_of("modes = []", other, page, page, page, other, folder=folder) == 1


@needs_fork
def test_a_folder_named_like_a_library_does_not_hide_it(imports_of, tmp_path):
    (tmp_path / "pages/heavy").mkdir(parents=True)
    assert imports_of("", "import heavy", "x = 1\nimport heavy") == 1


@needs_fork
@pytest.mark.parametrize(
    ("source", "page"),
    [
        (
            "from threading import *\nthread = Thread(target=Event().wait)\nthread.start()",
            "import heavy\nassert heavy.thread.is_alive()",
        ),
        (
            "file = open(__file__, 'rb', buffering=0)",
            "import heavy\nassert heavy.file.read(4) == b'with'",
        ),
        ("open('made', 'w').close()", "import heavy\nopen('made')"),
        ("print('hello')", "~~> import heavy\nhello\n~~> None  # doctest: +SKIP"),
        (
            "import os\nMODE = os.environ.get('HEAVY')",
            "import os\nos.environ['HEAVY'] = 'on'\nimport heavy\nassert heavy.MODE == 'on'",
        ),
    ],
    ids=["thread", "open-file", "written-file", "output", "variable"],
)
def test_an_import_that_a_fork_would_spoil_is_left_to_each_page(imports_of, source, page):
    assert imports_of(source, page, page) >= 2


@needs_fork
def test_an_import_that_crashes_fails_at_its_line(tmp_path):
    write(tmp_path / "aid.py", "import os; os._exit(4)")
    with Pool(Settings()) as pool:
        [text] = failures(pool, tmp_path, "import aid", "x = 1")
    assert text.startswith("0.md:2: Python crashed, with exit status 4")

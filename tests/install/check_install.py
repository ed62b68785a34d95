"""Install minigrad as a user would, and run its commands far from the checkout and in it.

It needs the network, so it runs only when named: pytest tests/install/check_install.py [-k wheel]
"""

import os
import re
import subprocess
import sys
import urllib.request
import venv
import zipfile
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parents[2]


class User:
    """Somebody with a new environment, working in a folder of their own."""

    def __init__(self, home):
        self.folder, self.cache = home / "我的 作业", home / "cache"
        self.folder.mkdir()
        venv.create(home / "venv", with_pip=True)
        self.scripts = home / "venv" / ("Scripts" if os.name == "nt" else "bin")
        self.env = os.environ | {"MINIGRAD_CACHE": str(self.cache), "PYTHONIOENCODING": "utf-8"}
        self.env.pop("PYTHONPATH", None)

    def start(self, program, *arguments, folder=None):
        command = [self.scripts / program, *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
        return subprocess.Popen(command, cwd=folder or self.folder, env=self.env, **pipes)

    def run(self, program, *arguments, status=0, folder=None):
        process = self.start(program, *arguments, folder=folder)
        said, _ = process.communicate()
        assert process.returncode == status, said
        return said

    def package(self):
        found = self.run("python", "-c", "import minigrad; print(minigrad.__path__[0])")
        return Path(found.strip())


def files_in(folder):
    return {path for path in folder.rglob("*.*") if "__pycache__" not in path.parts}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Build the sdist, and from it the wheel."""
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True)
    return folder


@pytest.fixture(scope="module", params=["wheel", "sdist", "git"])
def user(request, built, tmp_path_factory):
    sources = {
        "wheel": next(built.glob("*.whl")),
        "sdist": next(built.glob("*.tar.gz")),
        "git": f"git+{ROOT.as_uri()}",
    }
    user = User(tmp_path_factory.mktemp("user"))
    user.run("python", "-m", "pip", "install", "--quiet", sources[request.param])
    shipped = files_in(user.package())
    assert user.package().is_relative_to(user.scripts.parent)
    yield user
    assert files_in(user.package()) == shipped, "a command wrote into the installed package"


def test_python_m_is_the_same_program(user):
    assert user.run("python", "-m", "minigrad", "--help") == user.run("minigrad", "--help")


def test_doctor(user):
    assert "Nothing is broken" in user.run("minigrad", "doctor")


def test_demo(user):
    text = (user.package() / "_book/book/en/start.md").read_text("utf-8")
    (user.folder / "课文.txt").write_text(text, "utf-8")
    said = user.run("minigrad", "demo", "--text", "课文.txt", "--epochs", "8", "--plot", "loss.png")
    losses = [float(loss) for loss in re.findall(r"validation loss (\S+)", said)]
    assert len(losses) == 8
    assert losses[-1] < losses[0]
    assert (user.folder / "loss.png").stat().st_size


def test_doctest(user):
    page = user.package() / "_book/book/zh/chapters/01-tensors.md"
    said = user.run("minigrad", "doctest", page, user.package() / "tensor.py")
    assert re.search(r"1 skipped: needs torch\n\d\d passed, 0 failed, 1 skipped", said)


def test_exercises_and_check(user):
    user.run("minigrad", "exercises", "练习", "--lang", "zh")
    first, *others = sorted((user.folder / "练习").glob("*.py"))
    assert len(others) >= 2 * 21
    user.run("minigrad", "check", first, status=1)
    source = next((user.package() / "_book/book/exercises").glob("01a-*")).read_text("utf-8")
    first.write_text(re.search(r"## solution\s+```python\n(.*?)```", source, re.DOTALL)[1], "utf-8")
    user.run("minigrad", "check", first)


def test_notebooks_come_with_a_wheel(user):
    user.run("minigrad", "notebooks", "笔记", "--lang", "zh")
    written = {file.stem for file in user.folder.glob("笔记/**/*.ipynb")}
    assert written > {page.stem for page in ROOT.glob("book/zh/chapters/*.md")}
    with zipfile.ZipFile(next(user.folder.glob("笔记/*.whl"))) as wheel:
        assert {"minigrad/tensor.py", "minigrad_kernels/formulas.py"} < set(wheel.namelist())


def test_the_sample_for_teachers(user):
    user.run("minigrad", "exercises", "样例", "--sample")
    copied = {file.name for file in user.folder.glob("样例/*/*")}
    assert copied == {file.name for file in ROOT.glob("book/sample/*/*.*")}


def test_a_students_files_hide_none_of_pythons_modules(user, tmp_path):
    for name in ("csv", "psutil", "markdown_it"):
        (tmp_path / f"{name}.py").write_text(f"raise SystemExit('the wrong {name}')", "utf-8")
    page = user.package() / "_book/book/en/start.md"
    for program in (["minigrad"], ["python", "-m", "minigrad"]):
        assert " 0 failed" in user.run(*program, "doctest", page, folder=tmp_path)


@pytest.fixture(scope="module")
def reader(user):
    """The user, after doing as `minigrad book` says."""
    line = user.run("minigrad", "book", status=2).partition("more packages: ")[2]
    line = line.partition(" (in PowerShell")[0].strip()
    subprocess.run(f"{line} --quiet", shell=True, check=True, cwd=user.folder)
    return user


def stubs_in(pages):
    return sum(len(re.findall(r'class="[^"]*exercise-stub', p.read_text("utf-8"))) for p in pages)


def test_built_in_the_source_folder_the_book_has_every_exercise(reader, tmp_path):
    """Only the pages are built, since the pictures would take minutes."""
    code = (
        "import pathlib, sys; from minigrad.book.site import Edition;"
        "sys.exit(Edition('en', pathlib.Path(sys.argv[1])).build_pages() or None)"
    )
    reader.run("python", "-P", "-c", code, tmp_path, folder=ROOT)  # -P, as the command has it
    exercises = list(ROOT.glob("book/exercises/[0-9]*.md"))
    assert stubs_in(tmp_path.glob("en/chapters/*.html")) == len(exercises) >= 50


def test_a_page_of_the_source_folder_is_built_with_its_exercises(reader, tmp_path):
    options = ["--no-runtime", "--page", "book/zh/chapters/01-tensors.md"]
    reader.run("minigrad", "book", "--build", tmp_path, *options, folder=ROOT)
    exercises = list(ROOT.glob("book/exercises/01*.md"))
    assert stubs_in([tmp_path / "zh/chapters/01-tensors.html"]) == len(exercises) > 0


@pytest.mark.usefixtures("reader")
def test_the_book_is_served(user):
    with user.start("minigrad", "book", "--no-browser", "--lang", "zh", "--port", "0") as server:
        try:
            said = next(line for line in server.stdout if "The book is at" in line)
            origin = re.search(r"http://127\.0\.0\.1:\d+", said)[0]
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with direct.open(f"{origin}/zh/chapters/12-lstm.html", timeout=120) as reply:
                assert "遗忘门" in reply.read().decode("utf-8")
        finally:
            parent = psutil.Process(server.pid)
            for process in [parent, *parent.children(recursive=True)]:
                process.kill()
    assert list(user.cache.glob("sites/*/zh/chapters/12-lstm.html"))

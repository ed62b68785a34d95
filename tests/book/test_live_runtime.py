"""Fetching the browser's Python, from a small registry on this computer, and packing the wheel."""

import base64
import dataclasses
import functools
import hashlib
import http.server
import importlib.util
import io
import json
import os
import subprocess
import sys
import tarfile
import threading
import zipfile

import pytest

from minigrad.book import sources, wheel
from minigrad.book.live import runtime
from minigrad.doctools.parse.blocks import DocError
from tests.support.needs import require


def tarball():
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        for name in ("package/pyodide.mjs", "package/console.html", "package/LICENSE"):
            archive.addfile(tarfile.TarInfo(name))
        for name in ("package/dist/d3.min.js", "package/dist/plot.umd.min.js"):
            archive.addfile(tarfile.TarInfo(name))
    return file.getvalue()


def numpy_wheel():
    info = f"numpy-{runtime._NUMPY}.dist-info"
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: numpy\nVersion: {runtime._NUMPY}"
        )
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\n")
    return file.getvalue()


class Registry(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.path, self.headers["Authorization"]))
        if self.server.mood == "silent":
            return self.server.closing.wait()
        if self.server.mood == "empty":
            return self.send_error(404)
        self.send_response(200)
        self.end_headers()
        if self.server.mood == "endless":
            self.wfile.write(bytes(5000))
        elif self.server.mood != "slow":
            self.wfile.write(self.server.data if self.server.mood == "well" else b"Please log in")
        while self.server.mood == "slow" and not self.server.closing.wait(0.02):
            self.wfile.write(b".")

    def log_message(self, *_):
        pass


@pytest.fixture
def registry(tmp_path, monkeypatch):
    """Serves a stand-in for Pyodide. The others are in the cache already."""
    require(importlib.util.find_spec("pooch"), "the book extra is not installed")
    files = dict.fromkeys(["PYODIDE", "D3", "PLOT"], tarball()) | {"NUMPY": numpy_wheel()}
    (tmp_path / "cache").mkdir()
    for name, data in files.items():
        digest = hashlib.sha256(data).hexdigest()
        download = dataclasses.replace(getattr(runtime, name), size=999, sha256=digest)
        monkeypatch.setattr(runtime, name, download)
        if name != "PYODIDE":
            (tmp_path / "cache" / download.name).write_bytes(data)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Registry) as server:
        vars(server).update(mood="well", asked=[], data=files["PYODIDE"], closing=threading.Event())
        server.handle_error = lambda *_: None
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setenv(
            "npm_config_registry", f"http://me:s%40cret@127.0.0.1:{server.server_port}/npm/"
        )
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.closing.set()
        server.shutdown()


def downloads():
    return [each.name for each in (runtime.PYODIDE, runtime.D3, runtime.PLOT, runtime.NUMPY)]


def test_it_is_fetched_once_and_again_if_the_cache_is_damaged(registry, tmp_path):
    for _ in range(2):
        runtime.install(tmp_path, tmp_path / "cache")
    login = "Basic " + base64.b64encode(b"me:s@cret").decode()
    assert registry.asked == [(f"/npm/pyodide/-/{runtime.PYODIDE.name}", login)]
    manifest = json.loads((tmp_path / "_runtime/manifest.json").read_bytes())
    names = {file.name for file in (tmp_path / "_runtime" / manifest["pyodide"]).iterdir()}
    scripts = {script.removeprefix(manifest["pyodide"]) for script in manifest["charts"]}
    notices = {"NOTICE.txt", "d3-LICENSE.txt", "plot-LICENSE.txt"}
    assert names == {"pyodide.js", *downloads(), *scripts, *notices} and len(scripts) == 2
    assert manifest["numpy"] in names
    (tmp_path / "cache" / runtime.PYODIDE.name).write_bytes(b"half")
    runtime.install(tmp_path, tmp_path / "cache")
    assert (tmp_path / "cache" / runtime.PYODIDE.name).read_bytes() == registry.data


@pytest.mark.parametrize("kind", ["the cache's folder", "a site's folder", "a site's address"])
def test_a_folder_or_a_built_site_stands_in_for_the_indexes(registry, tmp_path, monkeypatch, kind):
    def files(site):
        return {f.relative_to(site): f.read_bytes() for f in site.rglob("*") if f.is_file()}

    runtime.install(old := tmp_path / "旧的 site", tmp_path / "cache")
    monkeypatch.setattr(runtime, "_from_index", None)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=old)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        source = {"the cache's folder": tmp_path / "cache", "a site's folder": old}.get(
            kind, f"http://127.0.0.1:{server.server_port}/"
        )
        runtime.install(tmp_path / "new", tmp_path / "empty cache", str(source))
        server.shutdown()
    assert files(tmp_path / "new") == files(old)


def test_a_source_is_trusted_no_more_than_an_index(registry, tmp_path):
    with pytest.raises(DocError, match=r"there is no pyodide.* in .*cache"):
        runtime.install(tmp_path, tmp_path / "other", str(tmp_path / "cache"))
    (tmp_path / "cache" / runtime.PYODIDE.name).write_bytes(b"another build")
    with pytest.raises(DocError, match="wrong SHA-256"):
        runtime.install(tmp_path, tmp_path / "other", str(tmp_path / "cache"))


def test_a_package_with_a_scope_is_fetched_from_under_it(registry, tmp_path):
    (tmp_path / "cache" / runtime.PLOT.name).unlink()
    runtime.install(tmp_path, tmp_path / "cache")
    assert registry.asked[-1][0] == f"/npm/@observablehq/plot/-/{runtime.PLOT.name}"


@pytest.mark.parametrize(
    ("mood", "words"),
    [
        ("silent", "timed out"),
        ("slow", "kB a second"),
        ("empty", "Not Found"),
        ("wrong", "SHA-256"),
        ("endless", "longer than the 999 bytes"),
    ],
)
def test_a_failure_gives_its_reason_and_keeps_nothing(registry, tmp_path, monkeypatch, mood, words):
    if mood == "silent":
        monkeypatch.setattr(runtime, "PATIENCE", 0.1)
    if mood == "slow":  # each look at the clock finds it five seconds on
        monkeypatch.setattr(
            runtime, "time", type("Clock", (), {"monotonic": iter(range(0, 999, 5)).__next__})
        )
    registry.mood = mood
    with pytest.raises(DocError, match=words) as raised:
        runtime.install(tmp_path, tmp_path / "cache")
    assert "NPM_CONFIG_REGISTRY" in str(raised.value) and "cret" not in str(raised.value)
    kept = {file.name for file in tmp_path.rglob("*") if file.is_file()}
    assert kept == {runtime.NUMPY.name, runtime.D3.name, runtime.PLOT.name}


def test_a_pip_that_cannot_be_started_is_a_reason_too(registry, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "no python"))
    with pytest.raises(DocError, match=r"pip cannot fetch numpy.*could not be started"):
        runtime.install(tmp_path, tmp_path / "other")


@pytest.mark.slow
def test_numpy_comes_from_wherever_pip_is_told_to_look(registry, tmp_path, monkeypatch):
    (tmp_path / "links").mkdir()
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", (tmp_path / "links").as_uri())
    with pytest.raises(DocError, match=r"pip cannot fetch numpy.*Could not find"):
        runtime.install(tmp_path, tmp_path / "other")
    (tmp_path / "cache" / runtime.NUMPY.name).rename(tmp_path / "links" / runtime.NUMPY.name)
    runtime.install(tmp_path, tmp_path / "other")
    assert (tmp_path / "other" / runtime.NUMPY.name).is_file()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_the_registry_is_read_from_npms_own_settings(tmp_path, monkeypatch, encoding):
    for name in [name for name in os.environ if name.lower().startswith("npm_config")]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NPM_CONFIG_USERCONFIG", "settings")
    text = (
        '; 国内的镜像\r\n@a:registry=x\r\nregistry = "https://example.org/npm"\r\n#registry=y\r\n'
    )
    (tmp_path / "settings").write_bytes(text.encode(encoding))
    assert runtime.npm_registry() == "https://example.org/npm"


@pytest.mark.slow
def test_the_wheel_installs_and_its_installed_copy_packs_the_same_wheel_again(tmp_path):
    def contents(folder):
        with zipfile.ZipFile(folder / wheel.NAME) as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    wheel.write_wheel(tmp_path, sources.root_dir())
    install = ["pip", "install", "--quiet", "--no-index", "--no-deps", "--no-compile"]
    installed = tmp_path / "安装 here"
    subprocess.run(
        [sys.executable, "-m", *install, "-t", installed, tmp_path / wheel.NAME], check=True
    )
    (installed / "minigrad" / "proof.txt").touch()
    command = [sys.executable, "-m", "minigrad", "notebooks", "out", "--lang", "zh"]
    subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(installed)}, check=True
    )
    first, second = contents(tmp_path), contents(tmp_path / "out")
    assert {name for name in second if first.get(name) != second[name]} == {
        "minigrad/proof.txt",
        next(name for name in first if name.endswith("/RECORD")),
    }
    assert first.keys() < second.keys() and (tmp_path / "out/zh/01-tensors.ipynb").is_file()
    assert b"MIT" in next(data for name, data in first.items() if name.endswith("licenses/LICENSE"))

"""The Jupyter kernels behind `minigrad book`: one for each open page that has run something."""

import contextlib
import os
import queue
import secrets
import subprocess
import tempfile
import threading
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from minigrad._process import inherited_path
from minigrad._threads import result_of
from minigrad.book.live.console import MEDIA_TYPE
from minigrad.doctools.parse.blocks import DocError

KERNEL_LIMIT = 6  # a page that crashes never says goodbye, so the longest unused one makes way
START_LIMIT = 120  # seconds

Event = dict[str, str]
T = TypeVar("T")


class Kernel:
    """A Python process that works in a scratch folder of its own."""

    def __init__(self) -> None:
        # jupyter_client's sockets belong to one thread, and requests arrive on many.
        self._thread = ThreadPoolExecutor(1)
        self._folder = tempfile.TemporaryDirectory(prefix="minigrad-", ignore_cleanup_errors=True)
        self._running = threading.Lock()
        self._manager: Any = None
        self._client: Any = None

    def start(self) -> None:
        """Return when the kernel answers, or raise DocError."""
        log = Path(self._folder.name, "log.txt")
        try:
            self._call(lambda: self._launch(log))
            self._call(lambda: self._client.wait_for_ready(START_LIMIT))
        except (OSError, RuntimeError) as error:
            said = log.read_text("utf-8", "replace")[-2000:] if log.exists() else ""
            raise DocError(f"{error}\n{said}".strip()) from None

    def run(self, request: str) -> Generator[Event | None]:
        """Yield a run's events, and None while there is none. With no ``end``, the kernel died."""
        code = f"from minigrad.book.live import console; console.in_kernel().run({request!r})"
        with self._running, contextlib.suppress(RuntimeError):  # it was closed meanwhile
            asked = self._call(lambda: self._client.execute(code, store_history=False))
            while True:
                message = self._call(self._receive)
                if message is None or message["parent_header"].get("msg_id") != asked:
                    yield None
                elif message["content"].get("execution_state") == "idle":
                    return
                else:
                    yield _event(message["msg_type"], message["content"])

    def interrupt(self) -> None:
        """Raise KeyboardInterrupt in whatever is running."""
        with contextlib.suppress(RuntimeError):
            self._call(lambda: self._manager.interrupt_kernel())

    def close(self) -> None:
        """End the process, and any that it started, whatever they are doing."""
        with contextlib.suppress(RuntimeError):
            self._call(self._kill)
        self._folder.cleanup()

    def _call(self, step: Callable[[], T]) -> T:
        return result_of(self._thread.submit(step))

    def _launch(self, log: Path) -> None:
        from jupyter_client.kernelspec import KernelSpecManager
        from jupyter_client.manager import KernelManager

        folder = log.parent
        (folder / "work").mkdir()
        # Other users of this computer could listen to a port, but not to a file in this folder.
        is_private = os.name != "nt" and len(os.fsencode(folder)) < 90
        self._manager = KernelManager(
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),  # this Python, and no other
            connection_file=str(folder / "kernel.json"),
            transport="ipc" if is_private else "tcp",
            ip=str(folder / "k") if is_private else "127.0.0.1",
        )
        settings = inherited_path() | {"IPYTHONDIR": str(folder), "MPLBACKEND": "Agg"}
        with log.open("wb") as file:
            self._manager.start_kernel(
                cwd=folder / "work",
                env=os.environ | settings,
                stdout=subprocess.DEVNULL,
                stderr=file,
            )
        self._client = self._manager.client()
        self._client.start_channels(stdin=False, hb=False, control=False)

    def _receive(self) -> Any:
        if self._client is None:
            raise RuntimeError("the kernel is closed")
        try:
            return self._client.get_iopub_msg(timeout=0.2)
        except queue.Empty:
            if not self._manager.is_alive():
                raise RuntimeError("the kernel died") from None
            return None

    def _kill(self) -> None:
        self._thread.shutdown(wait=False)
        if self._client is not None:
            self._client.stop_channels()
            self._client = None
        if self._manager is not None and self._manager.has_kernel:
            self._manager.shutdown_kernel(now=True)


def _event(message_type: str, content: dict[str, Any]) -> Event | None:
    if message_type == "stream":
        return {"kind": content["name"].removeprefix("std"), "text": content["text"]}
    if message_type == "error":  # from outside the reader's code
        return {"kind": "error", "text": f"{content['ename']}: {content['evalue']}\n"}
    event: Event | None = content.get("data", {}).get(MEDIA_TYPE)
    return event


class Kernels:
    """All of a server's kernels, by name, from the longest unused to the latest."""

    def __init__(self) -> None:
        self._kernels: dict[str, Kernel] = {}
        self._lock = threading.Lock()
        self._closed = False

    def start(self) -> str:
        """Start a kernel and name it, or raise DocError."""
        name = secrets.token_hex(8)
        with self._lock:
            if self._closed:
                raise DocError("the book is closing")
            self._kernels[name] = kernel = Kernel()
            spare = list(self._kernels)[:-KERNEL_LIMIT]
        for each in spare:
            self.close(each)
        try:
            kernel.start()
        except DocError:
            self.close(name)
            raise
        return name

    def get(self, name: str) -> Kernel | None:
        """Find a kernel, unless it has been closed."""
        with self._lock:
            if kernel := self._kernels.pop(name, None):
                self._kernels[name] = kernel
            return kernel

    def close(self, name: str) -> None:
        """End one kernel."""
        with self._lock:
            kernel = self._kernels.pop(name, None)
        if kernel:
            kernel.close()

    def close_all(self) -> None:
        """End every kernel, and start no more."""
        with self._lock:
            self._closed, names = True, list(self._kernels)
        for name in names:
            self.close(name)

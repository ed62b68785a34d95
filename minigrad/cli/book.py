"""Build the book and open it in a browser.

It is served to this computer alone, needs no network, and runs its examples on a local Jupyter
kernel. With --build it is only written to a folder, which any web server can host, and whose
examples run in the reader's browser; the exit status is then 1 if there was any warning.
"""

import argparse
import contextlib
import importlib.util
import signal
import sys
import threading
import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING

from minigrad.cli._common import UsageError, add_address, is_closed_pipe, own_language

if TYPE_CHECKING:
    from minigrad.book.server import BookServer

DEFAULT_PORT = 8642


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument(
        "--build", type=Path, metavar="DIR", help="write DIR/en, DIR/zh and an index page, and stop"
    )
    parser.add_argument(
        "--lang",
        choices=("en", "zh"),
        help="the language to open (default: this computer's), or the only one to --build",
    )
    parser.add_argument(
        "--port", type=int, help=f"the port (default: {DEFAULT_PORT}, or any if that is taken)"
    )
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    parser.add_argument("--page", type=Path, metavar="FILE", help="only this page, which is quick")
    runtime = parser.add_mutually_exclusive_group()
    runtime.add_argument(
        "--no-runtime", action="store_true", help="with --build: leave out the browser's Python"
    )
    runtime.add_argument(
        "--runtime-from",
        metavar="SOURCE",
        help="with --build: take the browser's Python from this folder, or from a built site",
    )
    add_address(parser)


def run(args: argparse.Namespace) -> int:
    """Build, or build and serve."""
    from minigrad.doctools.parse.blocks import DocError

    _require_extra()
    if (args.address or args.no_runtime or args.runtime_from) and not args.build:
        raise UsageError(
            "--address, --no-runtime and --runtime-from are for a site: add --build DIR"
        )
    if args.build and args.port is not None:
        raise UsageError("--build serves nothing, so it takes no --port")
    try:
        _mind_the_source_folder(args.page)
        return _build(args) if args.build else _serve(args)
    except DocError as error:
        print(error, file=sys.stderr)
        return 1
    except OSError as error:
        if is_closed_pipe(error):
            raise
        raise UsageError(f"cannot write the book: {error}") from None


def _require_extra() -> None:
    needed = ("jupyter_book", "sphinx", "sphinx-mathjax-offline", "ipykernel")
    if not all(map(importlib.util.find_spec, needed)):
        from minigrad_kernels.packages import extra_line, shell_note

        raise UsageError(f"the book needs more packages: {extra_line('book')}{shell_note()}")


def _mind_the_source_folder(page: Path | None) -> None:
    """A plain install has its own copy of the book, which later edits do not reach."""
    from minigrad.book import sources
    from minigrad_kernels.packages import pip_line, shell_note

    book = sources.other_book(page.resolve().parent if page else Path.cwd().resolve())
    if book is None or (page and page.resolve().is_relative_to(sources.book_dir())):
        return
    changed = sources.changed_pages(book)
    install = pip_line(f'-e "{book.parent}"') + shell_note()
    why = f"differs from the installed book, which is the one that is built. For yours: {install}"
    if page and page.resolve() in changed:
        raise UsageError(f"{page} {why}")
    if changed:
        print(f"{changed[0]} {why}", file=sys.stderr)


def _prepare(folder: Path, languages: list[str]) -> None:
    from minigrad.book import site
    from minigrad.doctools.parse.blocks import DocError

    try:
        site.prepare(folder, languages)
    except DocError as error:
        raise UsageError(str(error)) from None


def _locate(file: Path) -> tuple[str, str]:
    """Return a page's language, and its path within that language's folder."""
    from minigrad.book import sources

    if found := sources.locate(file):
        return found
    book = sources.book_dir()
    raise UsageError(f"--page takes a page under {book / 'en'} or {book / 'zh'}")


def _build(args: argparse.Namespace) -> int:
    from minigrad.book import site

    language, page = _locate(args.page) if args.page else (args.lang, None)
    editions = site.plan(args.build, language, page, args.address)
    first = (args.build / language / page if page else args.build / "index").with_suffix(".html")
    _prepare(args.build, [each.language for each in editions])
    print("Building the book. Pictures that are not yet in the cache take a while.", flush=True)
    warnings = site.build(editions)
    if not args.no_runtime:
        warnings += site.add_runtime(args.build, args.runtime_from)
    for warning in warnings:
        print(warning, file=sys.stderr)
    print(f"Wrote {first}" + (", with warnings" if warnings else ""))
    return 1 if warnings else 0


def _serve(args: argparse.Namespace) -> int:
    from minigrad.book import site

    language, page = _locate(args.page) if args.page else (args.lang or own_language(), None)
    with _listen(page, args.port) as server:
        _prepare(site.default_site(page), list(server.editions))
        print("Building the book. The first time takes about a minute.", flush=True)
        server.start_building(language)
        server.wait_for_pages(language)
        print(f"The book is at {server.address_of(language)} (Ctrl+C stops it)", flush=True)
        if not args.no_browser:
            # A browser that runs in the terminal does not return until it is closed.
            address = server.ticket_for(language)
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):  # end the kernels then too
            if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
                signal.signal(getattr(signal, name), signal.default_int_handler)
        with contextlib.suppress(KeyboardInterrupt):
            server.serve_forever()
    return 0


def _listen(page: str | None, port: int | None) -> "BookServer":
    from minigrad.book import site
    from minigrad.book.server import BookServer

    if port is not None and not 0 <= port <= 65535:
        raise UsageError(f"a port is a number from 0 to 65535, not {port}")
    try:
        return BookServer(site.default_site(page), DEFAULT_PORT if port is None else port, page)
    except OSError as error:
        if port is None:
            return _listen(page, 0)
        advice = "choose another, or leave --port out"
        raise UsageError(f"cannot listen on port {port}: {error.strerror}; {advice}") from None

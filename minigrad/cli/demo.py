"""Train a character LSTM on a text, and let it write.

It prints the loss on the last tenth of the text after each epoch, in nats for each character.
Under mpiexec, the processes share the work.
"""

from __future__ import annotations

import argparse
import contextlib
import io
import os
import signal
import sys
import tempfile
import threading
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

import minigrad as mg
from minigrad import distributed as dist
from minigrad.cli import UsageError
from minigrad_kernels.backends import require_numba

if TYPE_CHECKING:
    from minigrad.demo.model import Training

SHORTEST = 200  # characters
LARGEST = 64 * 2**20  # bytes: each character takes 8 more as an id
MOST_CLASSES = 10_000  # the logits of one window then take 100 MB
PLOT_FORMATS = (".png", ".svg", ".pdf")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument(
        "--text",
        default="python",
        metavar="FILE",
        help="a text file, or the bundled 'python' (the default) or 'tang'",
    )
    parser.add_argument(
        "--epochs", type=int, default=4, metavar="N", help="passes over the text in all (4)"
    )
    parser.add_argument("--seed", type=int, metavar="N", help="for the weights and the sample (0)")
    parser.add_argument("--device", default="cpu", metavar="D", help="cpu (default), gpu or sim")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="save the loss curves here")
    parser.add_argument(
        "--checkpoint",
        type=Path,
        metavar="FILE",
        help="save here after each epoch and on Ctrl-C, and resume from here",
    )


def run(args: argparse.Namespace) -> int:
    """Train in this process, or in all those that ``mpiexec`` started."""
    with _as_usage_error():
        dist.init_parallel_env()
    if dist.get_world_size() > 1 and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        # An exception could leave one rank waiting for another. If a rank dies, MPI ends them all.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        with contextlib.redirect_stdout(io.StringIO() if dist.get_rank() else sys.stdout):
            return _demo(args)
    except _AnotherRankFailedError:
        return 2


def _demo(args: argparse.Namespace) -> int:
    """Check everything that can be checked, then train, plot and write."""
    from minigrad.demo.model import Sizes, Training
    from minigrad.demo.parallel import SharedTraining, from_all
    from minigrad.demo.resume import CheckpointFile

    seed, sizes, length = args.seed or 0, Sizes(), 400
    ranks, leads = dist.get_world_size(), dist.get_rank() == 0
    with _on_all_ranks():
        if args.epochs < 1:
            raise UsageError(f"--epochs must be 1 or more, not {args.epochs}")
        if leads:
            _check_outputs(args)
        mg.seed(seed)
        mg.set_device(args.device)
        mg.get_backend()
        if mg.get_device() == "sim":
            require_numba("training on 'sim'")
        whole = text = _read(args.text)
    if shrunk := mg.get_device() == "sim":
        text, length = text[:SHORTEST], 40
        sizes = Sizes(embedding=4, hidden=8, layers=1, batch=4, steps=8)
    with _on_all_ranks():
        if len(set(from_all(zlib.crc32(whole.encode("utf-8"))))) > 1:
            raise UsageError(f"{args.text} is not the same text on all the machines")
        training = (Training if ranks == 1 else SharedTraining)(text, sizes)
        checkpoint = args.checkpoint and CheckpointFile(args.checkpoint, whole, sizes)
        if checkpoint and checkpoint.path.exists():
            seed = checkpoint.restore(training)
    with _on_all_ranks():
        if len(set(from_all(len(training.losses)))) > 1:
            raise UsageError(f"put {args.checkpoint} in a folder that all the machines share")
    if shrunk:
        print(f"'sim' is slow, so the model is shrunk, and reads only {len(text)} characters")
    weights = sum(p.size for p in training.model.parameters())
    place = mg.get_device() + f", in {ranks} processes" * (ranks > 1)
    print(f"text: {len(text):,} characters, {len(training.alphabet):,} different")
    print(f"model: LSTM {sizes.layers} x {sizes.hidden}, {weights:,} weights, on {place}")
    if training.losses:
        epochs = len(training.losses) / len(training.train)
        print(f"resuming from {args.checkpoint}, with {epochs:.2f} of {args.epochs} epochs done")

    def save() -> None:
        with _on_all_ranks():
            if checkpoint and leads:
                checkpoint.save(training, seed)

    with _patient_ctrl_c(wanted=bool(checkpoint)) as pressed:
        # The signal reaches each rank at its own time, and all must stop after the same step.
        finished = _train(training, args.epochs, save, lambda: any(from_all(pressed.is_set())))
    if not finished:
        print(f"saved to {args.checkpoint}; run the same command to go on")
        return 130
    if leads:
        mg.seed(seed if args.seed is None else args.seed)
        sample = training.write(text.lstrip()[:1] or text[0], length)
        # A text may hold escape codes, which a terminal would obey.
        print("\n" + "".join(c if c.isprintable() or c in "\n\t" else " " for c in sample))
        if args.plot:
            with _as_usage_error():
                _plot(training, args.plot)
    return 0


def _train(
    training: Training, epochs: int, save: Callable[[], None], interrupted: Callable[[], bool]
) -> bool:
    """Go on until the epochs are done, and tell whether they are. Either way, all is saved."""
    from tqdm import tqdm

    steps = len(training.train)
    if len(training.validation) >= epochs:
        _report(training, len(training.validation))
    for epoch in range(len(training.validation), epochs):
        with tqdm(
            desc=f"epoch {epoch + 1}/{epochs}",
            initial=len(training.losses) % steps,
            total=steps,
            unit="step",
            leave=False,
            mininterval=0.1 if sys.stderr.isatty() else 2,
            disable=dist.get_rank() > 0,
        ) as bar:
            while len(training.validation) == epoch:
                training.step()
                bar.set_postfix_str(f"loss {training.losses[-1]:.3f}", refresh=False)
                bar.update()
                if interrupted():
                    break
        save()
        if len(training.validation) > epoch:
            _report(training, epochs)
        if interrupted():
            return False
    return True


def _report(training: Training, epochs: int) -> None:
    done, steps = len(training.validation), len(training.train)
    loss = fmean(training.losses[(done - 1) * steps : done * steps])
    line = f"training loss {loss:.3f}, validation loss {training.validation[-1]:.3f}"
    print(f"epoch {done}/{epochs}: {line}", flush=True)


@contextlib.contextmanager
def _patient_ctrl_c(wanted: bool) -> Iterator[threading.Event]:
    """Make a first Ctrl-C only set a flag, since half an update could not be resumed."""
    interrupted = threading.Event()
    usual = signal.getsignal(signal.SIGINT)
    heard = usual not in (None, signal.SIG_IGN)
    if not (wanted and heard and threading.current_thread() is threading.main_thread()):
        yield interrupted
        return

    def note(*_: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, usual)

    signal.signal(signal.SIGINT, note)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, usual)


@contextlib.contextmanager
def _as_usage_error() -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError, ValueError) as error:
        raise UsageError(str(error)) from None


class _AnotherRankFailedError(Exception):
    """That rank gives the reason, and this one ends in silence."""


@contextlib.contextmanager
def _on_all_ranks() -> Iterator[None]:
    """If the block fails on any rank, stop them all, and let only the first to fail say why."""
    from minigrad.demo.parallel import from_all

    failure = None
    try:
        with _as_usage_error():
            yield
    except UsageError as error:
        failure = error
    failed = from_all(failure is not None)
    if failure and failed.index(1) == dist.get_rank():
        raise failure
    if any(failed):
        raise _AnotherRankFailedError


def _read(source: str) -> str:
    from minigrad._files import read_text
    from minigrad.io.bundled import TEXTS, load_text

    text = load_text(source) if source in TEXTS else read_text(source, LARGEST)
    if not text.strip():
        raise UsageError(f"{source} is empty; give a text of at least {SHORTEST} characters")
    if len(text) < SHORTEST:
        raise UsageError(f"{source} is too short: {len(text)} of at least {SHORTEST} characters")
    if (classes := len(set(text))) > MOST_CLASSES:
        raise UsageError(
            f"{source} has {classes:,} different characters, over the limit of {MOST_CLASSES:,}; "
            "use a part of it"
        )
    return text


def _check_outputs(args: argparse.Namespace) -> None:
    """Fail now, and not after an hour of training, if a file could not be written."""
    if args.plot and args.plot.suffix.lower() not in PLOT_FORMATS:
        raise UsageError(f"--plot must end in .png, .svg or .pdf, unlike {args.plot}")
    taken = {os.path.realpath(args.text): "--text"}
    for option, given in (("--checkpoint", args.checkpoint), ("--plot", args.plot)):
        if given:
            path = os.path.realpath(given)
            problem = f"it is also the {taken[path]} file" if path in taken else _obstacle(path)
            if problem:
                raise UsageError(f"cannot write {option} {given}: {problem}; choose another path")
            taken[path] = option


def _obstacle(path: str) -> str | None:
    folder = os.path.dirname(path)
    if not os.path.isdir(folder):
        return "its folder does not exist"
    try:
        if not os.path.lexists(path):  # only trying tells whether the name is allowed
            open(path, "xb").close()
            os.remove(path)
        elif not os.path.isfile(path):
            return "it is a folder" if os.path.isdir(path) else "it is no ordinary file"
        elif not os.access(path, os.W_OK):
            return "it is read-only"
        else:  # a file is replaced by way of a draft beside it
            tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        return error.strerror or str(error)
    return None


def _plot(training: Training, path: Path) -> None:
    from matplotlib.figure import Figure

    from minigrad._files import replace_file
    from minigrad.viz import plot_losses

    figure, steps = Figure(layout="constrained"), len(training.train)
    validation: dict[float, float] = {
        epoch * steps: loss for epoch, loss in enumerate(training.validation, 1)
    }
    curves = {"training": training.losses, "validation": validation}
    ax = plot_losses(curves, smooth=max(1, steps // 20), ax=figure.subplots())  # type: ignore[arg-type]
    ax.set_ylabel("loss (nats per character)")
    figure.savefig(data := io.BytesIO(), format=path.suffix[1:].lower())
    replace_file(path, data.getvalue())

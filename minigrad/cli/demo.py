"""Train a character LSTM or GPT on a text, and let it write.

It prints the loss on the last tenth of the text after each epoch, in nats for each character.
Under mpiexec, the processes share the work.
"""

from __future__ import annotations

import argparse
import contextlib
import io
import sys
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

import minigrad as mg
from minigrad import distributed as dist
from minigrad.cli._common import UsageError, add_encoding, telling_guesses

if TYPE_CHECKING:
    from minigrad.demo.model import Training
    from minigrad.demo.session import Session


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument(
        "--model", choices=("lstm", "gpt"), default="lstm", help="lstm (the default) or gpt"
    )
    parser.add_argument(
        "--text",
        default="python",
        metavar="FILE",
        help="a text file, or the bundled 'python' (the default) or 'tang'",
    )
    add_encoding(parser, "the file")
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
    from minigrad.demo.parallel import AnotherRankFailedError, DemoError, join_ranks

    try:
        join_ranks()
        with contextlib.redirect_stdout(io.StringIO() if dist.get_rank() else sys.stdout):
            return _demo(args)
    except DemoError as error:
        raise UsageError(str(error)) from None
    except AnotherRankFailedError:
        return 2


def _demo(args: argparse.Namespace) -> int:
    from minigrad.demo.files import save_plot
    from minigrad.demo.parallel import as_demo_error
    from minigrad.demo.session import Options, Session

    options = Options(**{field.name: getattr(args, field.name) for field in fields(Options)})
    with contextlib.nullcontext() if dist.get_rank() else telling_guesses():
        session = Session(options)
    _introduce(session, args)
    with session.interruptible() as interrupted:
        finished = _train(session.training, args.epochs, session.save, interrupted)
    if not finished:
        print(f"saved to {args.checkpoint}; run the same command to go on")
        return 130
    if session.leads:
        # A text may hold escape codes, which a terminal would obey.
        print(
            "\n" + "".join(c if c.isprintable() or c in "\n\t" else " " for c in session.sample())
        )
        if args.plot:
            with as_demo_error():
                save_plot(session.training, args.plot)
    return 0


def _introduce(session: Session, args: argparse.Namespace) -> None:
    training, length = session.training, len(session.text)
    if session.is_shrunk:
        print(f"'sim' is slow, so the model is shrunk, and reads only {length} characters")
    weights, ranks = sum(p.size for p in training.model.parameters()), dist.get_world_size()
    place = mg.get_device() + f", in {ranks} processes" * (ranks > 1)
    print(f"text: {length:,} characters, {len(training.alphabet):,} different")
    print(f"model: {training.describe()}, {weights:,} weights, on {place}")
    if training.losses:
        epochs = len(training.losses) / len(training.train)
        print(f"resuming from {args.checkpoint}, with {epochs:.2f} of {args.epochs} epochs done")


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

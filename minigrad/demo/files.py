"""The text that the demo reads, and the files that it writes."""

import io
import os
import tempfile
from pathlib import Path

from minigrad._files import read_text, replace_file
from minigrad.demo.model import Training
from minigrad.io.bundled import TEXTS, load_text

SHORTEST = 200  # characters
LARGEST = 64 * 2**20  # bytes: each character takes 8 more as an id
MOST_CLASSES = 10_000  # the logits of one window then take 100 MB
PLOT_FORMATS = (".png", ".svg", ".pdf")


def read_corpus(source: str, encoding: str | None) -> str:
    """Read a file or a bundled text, and refuse one that the model cannot learn from."""
    text = load_text(source, encoding) if source in TEXTS else read_text(source, LARGEST, encoding)
    if not text.strip():
        raise ValueError(f"{source} is empty; give a text of at least {SHORTEST} characters")
    if len(text) < SHORTEST:
        raise ValueError(f"{source} is too short: {len(text)} of at least {SHORTEST} characters")
    if (classes := len(set(text))) > MOST_CLASSES:
        raise ValueError(
            f"{source} has {classes:,} different characters, over the limit of {MOST_CLASSES:,}; "
            "use a part of it"
        )
    return text


def check_outputs(text: str, checkpoint: Path | None, plot: Path | None) -> None:
    """Fail now, and not after an hour of training, if a file could not be written."""
    if plot and plot.suffix.lower() not in PLOT_FORMATS:
        raise ValueError(f"--plot must end in .png, .svg or .pdf, unlike {plot}")
    taken = {os.path.realpath(text): "--text"}
    for option, given in (("--checkpoint", checkpoint), ("--plot", plot)):
        if given:
            path = os.path.realpath(given)
            problem = (
                f"it is also the {taken[path]} file" if path in taken else _why_unwritable(path)
            )
            if problem:
                raise ValueError(f"cannot write {option} {given}: {problem}; choose another path")
            taken[path] = option


def _why_unwritable(path: str) -> str | None:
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


def save_plot(training: Training, path: Path) -> None:
    """Draw the loss curves."""
    from matplotlib.figure import Figure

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

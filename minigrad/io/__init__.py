"""Data sets, batches and text files."""

from minigrad import _hints
from minigrad.io.bundled import load_digits, load_sunspots, load_text
from minigrad.io.dataset import Dataset, TensorDataset
from minigrad.io.loader import DataLoader
from minigrad.io.sampler import DistributedBatchSampler

__all__ = [
    "DataLoader",
    "Dataset",
    "DistributedBatchSampler",
    "TensorDataset",
    "load_digits",
    "load_sunspots",
    "load_text",
]

_hints.attach(__name__)

"""Data sets, batches and text files."""

from minigrad import _hints
from minigrad.io.bundled import load_digits, load_sunspots, load_text
from minigrad.io.dataset import Dataset, Subset, TensorDataset, random_split
from minigrad.io.loader import DataLoader
from minigrad.io.sampler import (
    BatchSampler,
    DistributedBatchSampler,
    RandomSampler,
    Sampler,
    SequenceSampler,
)

__all__ = [
    "BatchSampler",
    "DataLoader",
    "Dataset",
    "DistributedBatchSampler",
    "RandomSampler",
    "Sampler",
    "SequenceSampler",
    "Subset",
    "TensorDataset",
    "load_digits",
    "load_sunspots",
    "load_text",
    "random_split",
]

_hints.attach(__name__)

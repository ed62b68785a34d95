"""Callbacks are called by ``Model`` before and after each batch, epoch and run."""

from minigrad import _hints
from minigrad.callbacks.base import Callback
from minigrad.callbacks.control import EarlyStopping, LRScheduler, ModelCheckpoint
from minigrad.callbacks.progress import ProgBarLogger

__all__ = ["Callback", "EarlyStopping", "LRScheduler", "ModelCheckpoint", "ProgBarLogger"]

_hints.attach(__name__)

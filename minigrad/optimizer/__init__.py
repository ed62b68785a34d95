"""Optimizers turn gradients into updates of the parameters."""

from minigrad import _hints
from minigrad.optimizer import lr
from minigrad.optimizer.adam import Adam, Adamax, AdamW, DecoupledWeightDecay
from minigrad.optimizer.base import Optimizer
from minigrad.optimizer.classic import SGD, Adadelta, Adagrad, Momentum, RMSProp

__all__ = [
    "SGD",
    "Adadelta",
    "Adagrad",
    "Adam",
    "AdamW",
    "Adamax",
    "DecoupledWeightDecay",
    "Momentum",
    "Optimizer",
    "RMSProp",
    "lr",
]

_hints.attach(__name__)

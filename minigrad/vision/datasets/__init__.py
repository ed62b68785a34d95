"""The image data sets that courses use, and folders of your own images."""

from minigrad import _hints
from minigrad.vision.datasets.cifar import Cifar10, Cifar100
from minigrad.vision.datasets.folder import DatasetFolder, ImageFolder
from minigrad.vision.datasets.mnist import MNIST, FashionMNIST

__all__ = ["MNIST", "Cifar10", "Cifar100", "DatasetFolder", "FashionMNIST", "ImageFolder"]

_hints.attach(__name__)

"""Classic networks for images, with Paddle's names for their weights."""

from minigrad import _hints
from minigrad.vision.models.lenet import LeNet
from minigrad.vision.models.resnet import (
    BasicBlock,
    BottleneckBlock,
    ResNet,
    resnet18,
    resnet34,
    resnet50,
)

__all__ = ["BasicBlock", "BottleneckBlock", "LeNet", "ResNet", "resnet18", "resnet34", "resnet50"]

_hints.attach(__name__)

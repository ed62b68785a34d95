"""Residual networks, from He, Zhang, Ren and Sun, "Deep Residual Learning" (2015)."""

from typing import Any

from minigrad import nn
from minigrad._base import validation
from minigrad.tensor import Tensor

_BLOCKS = {
    18: (2, 2, 2, 2),
    34: (3, 4, 6, 3),
    50: (3, 4, 6, 3),
    101: (3, 4, 23, 3),
    152: (3, 8, 36, 3),
}


def _conv(inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1) -> nn.Conv2D:
    """It has no bias, which the batch normalization after it would subtract again."""
    return nn.Conv2D(inputs, outputs, size, stride, size // 2, groups=groups, bias_attr=False)


class BasicBlock(nn.Layer):
    """The block of the shallower ResNets: two 3 by 3 convolutions, added to their input.

    Args:
        inplanes: The input's channels.
        planes: The output's channels.
        stride: That of the first convolution.
        downsample: A layer that gives the input the output's shape, where the two differ.

    Inputs:
        x: ``[N, inplanes, H, W]``.

    Outputs:
        ``[N, planes, H / stride, W / stride]``, rounded up.

    Examples:
        >>> import minigrad as mg
        >>> mg.vision.models.BasicBlock(4, 4)(mg.ones([2, 4, 8, 8])).shape
        [2, 4, 8, 8]
    """

    expansion = 1

    def __init__(
        self, inplanes: int, planes: int, stride: int = 1, downsample: nn.Layer | None = None
    ) -> None:
        super().__init__()
        self.conv1, self.bn1 = _conv(inplanes, planes, 3, stride), nn.BatchNorm2D(planes)
        self.relu = nn.ReLU()
        self.conv2, self.bn2 = _conv(planes, planes, 3), nn.BatchNorm2D(planes)
        self.downsample, self.stride = downsample, stride

    def forward(self, x: Tensor) -> Tensor:
        y = self.bn2(self.conv2(self.relu(self.bn1(self.conv1(x)))))
        y = self.relu(y + (x if self.downsample is None else self.downsample(x)))
        return y  # type: ignore[no-any-return]


class BottleneckBlock(nn.Layer):
    """The block of the deeper ResNets: a narrow 3 by 3 convolution between two of 1 by 1.

    Args:
        inplanes: The input's channels.
        planes: A quarter of the output's channels.
        stride: That of the middle convolution.
        downsample: A layer that gives the input the output's shape, where the two differ.
        groups: Those of the middle convolution.
        base_width: The channels in each group, for every 64 of ``planes``.

    Inputs:
        x: ``[N, inplanes, H, W]``.

    Outputs:
        ``[N, 4 * planes, H / stride, W / stride]``, rounded up.

    Examples:
        >>> import minigrad as mg
        >>> mg.vision.models.BottleneckBlock(8, 2)(mg.ones([2, 8, 4, 4])).shape
        [2, 8, 4, 4]
    """

    expansion = 4

    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        downsample: nn.Layer | None = None,
        groups: int = 1,
        base_width: int = 64,
    ) -> None:
        super().__init__()
        width, outputs = planes * base_width // 64 * groups, planes * self.expansion
        self.conv1, self.bn1 = _conv(inplanes, width, 1), nn.BatchNorm2D(width)
        self.conv2, self.bn2 = _conv(width, width, 3, stride, groups), nn.BatchNorm2D(width)
        self.conv3, self.bn3 = _conv(width, outputs, 1), nn.BatchNorm2D(outputs)
        self.relu = nn.ReLU()
        self.downsample, self.stride = downsample, stride

    def forward(self, x: Tensor) -> Tensor:
        y = self.relu(self.bn1(self.conv1(x)))
        y = self.bn3(self.conv3(self.relu(self.bn2(self.conv2(y)))))
        y = self.relu(y + (x if self.downsample is None else self.downsample(x)))
        return y  # type: ignore[no-any-return]


class ResNet(nn.Layer):
    """A residual network for colour images: a wide convolution, then four stages of blocks.

    Args:
        block: :api:`~minigrad.vision.models.BasicBlock` or
            :api:`~minigrad.vision.models.BottleneckBlock`.
        depth: 18, 34, 50, 101 or 152.
        width: The ``base_width`` of a BottleneckBlock.
        num_classes: The number of scores for each image. 0 leaves the last linear layer out.
        with_pool: Average the last stage's features over the image.
        groups: The ``groups`` of a BottleneckBlock.

    Inputs:
        x: ``[N, 3, H, W]``.

    Outputs:
        Logits ``[N, num_classes]``, or else the features.

    Examples:
        >>> import minigrad as mg
        >>> from minigrad.vision.models import BasicBlock, ResNet
        >>> ResNet(BasicBlock, 18, num_classes=0)(mg.ones([2, 3, 32, 32])).shape
        [2, 512, 1, 1]
    """

    def __init__(
        self,
        block: type[BasicBlock] | type[BottleneckBlock],
        depth: int = 50,
        width: int = 64,
        num_classes: int = 1000,
        with_pool: bool = True,
        groups: int = 1,
    ) -> None:
        super().__init__()
        if depth not in _BLOCKS:
            raise ValueError(f"depth must be 18, 34, 50, 101 or 152, not {depth!r}")
        validation.sizes(width=width, groups=groups)
        wide = {} if (width, groups) == (64, 1) else {"groups": groups, "base_width": width}
        if wide and block is BasicBlock:
            raise ValueError("a BasicBlock has no width or groups; use BottleneckBlock for those")
        self.num_classes, self.with_pool = num_classes, with_pool
        self.conv1, self.bn1, self.relu = _conv(3, 64, 7, 2), nn.BatchNorm2D(64), nn.ReLU()
        self.maxpool = nn.MaxPool2D(3, 2, 1)
        blocks, times = _BLOCKS[depth], block.expansion
        self.layer1 = _stage(block, 64, 64, blocks[0], 1, wide)
        self.layer2 = _stage(block, 64 * times, 128, blocks[1], 2, wide)
        self.layer3 = _stage(block, 128 * times, 256, blocks[2], 2, wide)
        self.layer4 = _stage(block, 256 * times, 512, blocks[3], 2, wide)
        if with_pool:
            self.avgpool = nn.AdaptiveAvgPool2D((1, 1))
        if num_classes > 0:
            self.fc = nn.Linear(512 * times, num_classes)

    def forward(self, x: Tensor) -> Tensor:
        x = self.maxpool(self.relu(self.bn1(self.conv1(x))))
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        if self.with_pool:
            x = self.avgpool(x)
        if self.num_classes > 0:
            x = self.fc(x.flatten(1))
        return x  # type: ignore[no-any-return]


def _stage(
    block: Any, inputs: int, planes: int, count: int, stride: int, wide: dict[str, int]
) -> nn.Sequential:
    outputs, shortcut = planes * block.expansion, None
    if (stride, inputs) != (1, outputs):
        shortcut = nn.Sequential(_conv(inputs, outputs, 1, stride), nn.BatchNorm2D(outputs))
    first = block(inputs, planes, stride, shortcut, **wide)
    return nn.Sequential(first, *(block(outputs, planes, **wide) for _ in range(count - 1)))


def _untrained(pretrained: bool, block: Any, depth: int, settings: dict[str, Any]) -> ResNet:
    if pretrained:
        raise NotImplementedError(
            "minigrad leaves pretrained weights out. Write pretrained=False, and then train the "
            "model, or give it weights of your own with set_state_dict."
        )
    return ResNet(block, depth, **settings)


def resnet18(pretrained: bool = False, **kwargs: Any) -> ResNet:
    """Make a ResNet of 18 layers.

    Args:
        pretrained: Must be False: pretrained weights are left out.
        **kwargs: For :api:`~minigrad.vision.models.ResNet`, such as ``num_classes``.

    Returns:
        The model, with random weights.

    Examples:
        >>> import minigrad as mg
        >>> mg.vision.models.resnet18(num_classes=10).fc.weight.shape
        [512, 10]
    """
    return _untrained(pretrained, BasicBlock, 18, kwargs)


def resnet34(pretrained: bool = False, **kwargs: Any) -> ResNet:
    """Make a ResNet of 34 layers.

    Args:
        pretrained: Must be False: pretrained weights are left out.
        **kwargs: For :api:`~minigrad.vision.models.ResNet`, such as ``num_classes``.

    Returns:
        The model, with random weights.

    Examples:
        >>> import minigrad as mg
        >>> mg.vision.models.resnet34(num_classes=10).fc.weight.shape
        [512, 10]
    """
    return _untrained(pretrained, BasicBlock, 34, kwargs)


def resnet50(pretrained: bool = False, **kwargs: Any) -> ResNet:
    """Make a ResNet of 50 layers.

    Args:
        pretrained: Must be False: pretrained weights are left out.
        **kwargs: For :api:`~minigrad.vision.models.ResNet`, such as ``num_classes``.

    Returns:
        The model, with random weights.

    Examples:
        >>> import minigrad as mg
        >>> mg.vision.models.resnet50(num_classes=10).fc.weight.shape
        [2048, 10]
    """
    return _untrained(pretrained, BottleneckBlock, 50, kwargs)

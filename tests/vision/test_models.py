import pytest

import minigrad as mg
from minigrad.vision import models


@pytest.mark.parametrize(
    ("make", "count"), [(models.resnet34, 21_814_696), (models.resnet50, 25_610_152)]
)
def test_the_deeper_resnets_have_as_many_weights_as_paddles(make, count):
    net = make()
    assert sum(x.size for x in net.state_dict().values()) == count
    assert net(mg.rand([2, 3, 8, 8])).shape == [2, 1000]


def test_with_no_classes_lenet_gives_its_features():
    assert models.LeNet(0)(mg.rand([2, 1, 28, 28])).shape == [2, 16, 5, 5]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: models.resnet18(pretrained=True), "leaves pretrained weights out"),
        (lambda: models.ResNet(models.BasicBlock, 20), "152, not 20"),
        (lambda: models.resnet18(groups=2), "use BottleneckBlock"),
    ],
)
def test_mistakes_are_explained(make, message):
    with pytest.raises((ValueError, NotImplementedError), match=message):
        make()

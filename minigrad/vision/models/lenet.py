"""LeNet, in the form that Paddle has."""

from minigrad import nn
from minigrad.tensor import Tensor


class LeNet(nn.Layer):
    """A small network for grey images of 28 by 28: two convolutions, then three linear layers.

    Args:
        num_classes: The number of scores for each image. 0 leaves the linear layers out.

    Inputs:
        inputs: ``[N, 1, 28, 28]``.

    Outputs:
        Logits ``[N, num_classes]``, or else the features ``[N, 16, 5, 5]``.

    Examples:
        >>> import minigrad as mg
        >>> mg.vision.models.LeNet()(mg.zeros([2, 1, 28, 28])).shape
        [2, 10]
    """

    def __init__(self, num_classes: int = 10) -> None:
        super().__init__()
        self.num_classes = num_classes
        self.features = nn.Sequential(
            *(nn.Conv2D(1, 6, 3, padding=1), nn.ReLU(), nn.MaxPool2D(2, 2)),  # [N, 6, 14, 14]
            *(nn.Conv2D(6, 16, 5), nn.ReLU(), nn.MaxPool2D(2, 2)),  # [N, 16, 5, 5]
        )
        if num_classes > 0:  # Paddle's has no activation between these
            self.fc = nn.Sequential(
                nn.Linear(400, 120), nn.Linear(120, 84), nn.Linear(84, num_classes)
            )

    def forward(self, inputs: Tensor) -> Tensor:
        x: Tensor = self.features(inputs)
        if self.num_classes > 0:
            x = self.fc(x.flatten(1))
        return x

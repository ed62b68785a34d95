import numpy as np
import pytest

import minigrad as mg
from minigrad import nn


@pytest.fixture
def data():
    x = np.random.default_rng(0).normal(size=(10, 3)).astype("float32")
    return mg.io.TensorDataset([x, x.argmax(1)])


@pytest.fixture
def build():
    """Make models that start alike."""

    def build(rate=0.1, classes=3, kind=mg.optimizer.Adam):
        mg.seed(0)
        model = mg.Model(nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, classes)))
        optimizer = kind(rate, parameters=model.parameters())
        model.prepare(optimizer, nn.CrossEntropyLoss(), mg.metric.Accuracy())
        return model

    return build

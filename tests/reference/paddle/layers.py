"""Layers and their functions."""

CASES = {
    "Linear": lambda p, x: x.layer(p.nn.Linear(3, 2))(x(2, 3)),
    "BatchNorm2D": lambda p, x: x.layer(p.nn.BatchNorm2D(2))(x(2, 2, 2, 2)),
}

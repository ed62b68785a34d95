"""Image transforms, batches and the models for images."""

import numpy as np
from PIL import Image


def pixels(x, *shape):
    return (x.array(*shape) * 85 + 127.5).astype("uint8")


KINDS = {
    "pillow": lambda x: Image.fromarray(pixels(x, 4, 6, 3)),
    "grey pillow": lambda x: Image.fromarray(pixels(x, 4, 6)),
    "bytes": lambda x: pixels(x, 4, 6, 3),
    "floats": lambda x: pixels(x, 4, 6, 3).astype("float32") / 256,
    "grey floats": lambda x: pixels(x, 4, 6).astype("float32") / 256,
    "tensor": lambda x: x.leaf(pixels(x, 3, 4, 6) / 256, "float32"),
}
PILLOW, FLOATS = ["pillow", "grey pillow"], ["floats", "grey floats"]
COLOUR = ["pillow", "bytes", "floats", "tensor"]

# The name in transforms.functional, the arguments after the image, and the kinds of image.
CALLS = [
    ("to_tensor", (), KINDS),
    ("to_tensor", ("HWC",), ["pillow", "grey floats", "tensor"]),
    ("normalize", ([0.5], [0.25]), KINDS),
    ("normalize", ([1.0, 2.0, 3.0], [4.0, 5.0, 6.0], "HWC", True), ["pillow", "bytes"]),
    ("normalize", ([0.1, 0.2, 0.3], [0.4, 0.5, 0.6]), ["tensor", "grey floats"]),
    ("resize", (3,), [*PILLOW, *FLOATS, "tensor"]),
    ("resize", ((5, 4), "nearest"), KINDS),
    ("resize", ((7, 3), "bicubic"), ["pillow", "floats", "tensor"]),
    ("resize", ((3, 8), "lanczos"), ["grey pillow", "grey floats"]),
    ("resize", ((3, 4), "area"), [*FLOATS, "tensor"]),
    ("resize", ((3, 8), "area"), ["grey floats"]),
    ("crop", (1, 2, 2, 5), COLOUR),
    ("center_crop", ((1, 3),), COLOUR),
    ("hflip", (), ["pillow", "grey floats", "tensor"]),
    ("vflip", (), ["grey pillow", "bytes", "tensor"]),
    ("pad", ((1, 0), (1, 2, 3)), ["pillow", "bytes"]),
    ("pad", ((0, 1, 2, 0), 1), ["grey pillow", "grey floats", "tensor"]),
    ("pad", ((2, 0), 0, "reflect"), ["pillow", "tensor"]),
    ("pad", (1, 0, "edge"), ["grey floats"]),
    ("pad", (2, 0, "symmetric"), ["grey pillow", "grey floats"]),
    ("rotate", (25,), COLOUR),
    ("rotate", (-70, "nearest", True, (1, 2), (1, 0, 1)), COLOUR),
    ("rotate", (25, "bilinear"), ["pillow", "grey floats"]),
    ("rotate", (25, "bicubic", True), ["grey floats"]),
    ("to_grayscale", (), COLOUR),
    ("to_grayscale", (3,), ["pillow", "floats", "tensor"]),
    ("adjust_brightness", (1.3,), ["pillow", "bytes", "tensor"]),
    ("adjust_contrast", (1.4,), ["pillow", "bytes", "tensor"]),
    ("adjust_saturation", (0.4,), ["pillow", "tensor"]),
    ("adjust_hue", (-0.2,), PILLOW),
]


def described(image):
    if isinstance(image, Image.Image):
        return image.mode, np.asarray(image)
    return type(image).__name__, image


def call(name, arguments, kind):
    def case(p, x):
        p.set_default_dtype("float32")  # Paddle makes the constants of a transform in this dtype
        return described(getattr(p.vision.transforms.functional, name)(KINDS[kind](x), *arguments))

    return case


def pipeline(p, x):
    t = p.vision.transforms
    steps = [t.Resize(8), t.CenterCrop(5), t.Grayscale(), t.Transpose(), t.Normalize(127.5, 127.5)]
    return t.Compose(steps)(KINDS["pillow"](x))


def batches(p, x):
    samples = [{"x": pixels(x, 2), "rest": (i, np.float32(i), "name")} for i in range(5)]
    sampler = p.io.BatchSampler(sampler=p.io.SequenceSampler(range(3)), batch_size=2)
    return list(p.io.DataLoader(p.io.Subset(samples, [4, 0, 2]), batch_sampler=sampler)())


def model(make, *shape):
    """The weights' gradients are too many to record. That of the input depends on them all."""

    def case(p, x):
        net = make(p.vision.models)
        net.eval()
        for name, weight in net.state_dict().items():
            values = x.array(*weight.shape, positive=name.endswith(("_variance", "bn2.weight")))
            weight.set_value(values / np.sqrt(np.prod(weight.shape[1:])))
            weight.stop_gradient = True
        return " ".join(net.state_dict()), net(x(*shape))

    return case


CASES = {
    **{
        f"{name}{arguments} of {kind}": call(name, arguments, kind)
        for name, arguments, kinds in CALLS
        for kind in kinds
    },
    "adjust_hue of a tensor": lambda p, x: p.vision.transforms.adjust_hue(
        p.to_tensor(pixels(x, 3, 4, 6) / 256), 0.25
    ),
    "Compose": pipeline,
    "DataLoader": batches,
    "LeNet": model(lambda models: models.LeNet(3), 1, 1, 28, 28),
    "BottleneckBlock": model(
        lambda models: models.resnet.BottleneckBlock(8, 2, groups=2, base_width=32), 1, 8, 3, 3
    ),
    "resnet18": model(lambda models: models.resnet18(num_classes=3), 1, 3, 9, 9),
}

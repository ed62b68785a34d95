"""Layers and their functions."""

import numpy as np


def function(name, *shapes, dtype="float64", **settings):
    """A case that calls one of nn.functional on inputs of these shapes."""

    def case(p, x):
        inputs = [x(*shape, dtype=dtype) for shape in shapes]
        return getattr(p.nn.functional, name)(*inputs, **settings)

    return case


def layer(name, shape, *settings, **named):
    """A case that builds a layer, with these settings in Paddle's order, and calls it."""
    return lambda p, x: x.layer(getattr(p.nn, name)(*settings, **named))(x(*shape))


def normalized(name, shape, *settings, evaluate=False, **named):
    """The same for batch normalisation, with the running statistics that the call leaves."""

    def case(p, x):
        norm = x.layer(getattr(p.nn, name)(*settings, **named))
        if evaluate:
            norm.eval()
        y = norm(x(*shape, dtype=norm._mean.numpy().dtype))
        if evaluate:  # Paddle's backward takes the running statistics, though its forward did not
            y = y.detach()
        return y, norm._mean.numpy(), norm._variance.numpy()

    return case


def chances(x, *shape):
    return x.leaf(x.array(*shape, positive=True) / 2)


def fixed_chances(p, x, *shape):
    values = x.array(*shape, positive=True)
    return p.to_tensor(values / values.sum(-1, keepdims=True))


def weights(p):
    return p.to_tensor(np.array([1.0, 2.0, 0.5]))


def with_softmax(p, x):
    losses, softmax = p.nn.functional.softmax_with_cross_entropy(
        x(2, 3, 2), p.to_tensor([[[0, 2]], [[1, 1]]]), return_softmax=True, axis=1
    )
    return losses, softmax.detach()


IMAGE, SEQUENCE = (1, 2, 3, 5), (2, 2, 5)

CONVOLUTIONS = {
    "Conv1D": layer("Conv1D", SEQUENCE, 2, 3, 2),
    "Conv1D settings": layer("Conv1D", SEQUENCE, 2, 4, 2, 2, [2, 1], 2, 2),
    "Conv1D same": layer("Conv1D", SEQUENCE, 2, 1, 4, padding="same", bias_attr=False),
    "conv1d": function("conv1d", SEQUENCE, (1, 2, 3), (1,), stride=[2], padding=[1]),
    "conv2d pairs": function(
        "conv2d", IMAGE, (1, 2, 2, 2), padding=[[0, 0], [0, 0], [1, 0], [0, 2]]
    ),
    "Conv2DTranspose": layer("Conv2DTranspose", (2, 2, 2, 2), 2, 3, 2),
    "Conv2DTranspose settings": layer(
        "Conv2DTranspose", (1, 4, 2, 2), 4, 2, (2, 3), (3, 2), (0, 1), (2, 1), (2, 1), 2
    ),
    "Conv2DTranspose output_size": lambda p, x: x.layer(
        p.nn.Conv2DTranspose(1, 1, 3, 2, 1, output_padding=1)
    )(x(1, 1, 2, 3), [3, 6]),
    "conv2d_transpose sides": function(
        "conv2d_transpose", (1, 2, 2, 3), (2, 1, 3, 3), (1,), stride=2, padding=[0, 2, 3, 1]
    ),
    "conv2d_transpose same": function(
        "conv2d_transpose", (1, 1, 3, 4), (1, 1, 3, 3), stride=2, padding="same"
    ),
    "unfold": function("unfold", (2, 2, 2, 3), kernel_sizes=2),
    "unfold settings": function(
        "unfold", IMAGE, kernel_sizes=[2, 2], strides=[1, 2], paddings=[1, 0, 0, 2], dilations=2
    ),
}

POOLS = {
    "MaxPool1D": layer("MaxPool1D", SEQUENCE, 2),
    "MaxPool1D mask, ceil": layer("MaxPool1D", SEQUENCE, 4, 2, 1, True, True),
    "MaxPool2D mask, ceil": layer("MaxPool2D", IMAGE, 2, None, 0, True, True),
    "max_pool1d same": function("max_pool1d", SEQUENCE, kernel_size=2, padding="same"),
    "max_pool2d mask": function(
        "max_pool2d", IMAGE, kernel_size=3, stride=2, padding=1, return_mask=True
    ),
    "AvgPool1D": layer("AvgPool1D", SEQUENCE, 3, 2, 1),
    "AvgPool1D inclusive, ceil": layer("AvgPool1D", SEQUENCE, 4, 2, 1, False, True),
    "AvgPool2D ceil": layer("AvgPool2D", IMAGE, 2, None, 0, True),
    "AvgPool2D inclusive": layer("AvgPool2D", IMAGE, 3, 2, 1, False, False),
    "AvgPool2D divisor": layer("AvgPool2D", IMAGE, 2, 2, [1, 0], divisor_override=3),
    "avg_pool2d inclusive, same": function(
        "avg_pool2d", IMAGE, kernel_size=2, padding="same", exclusive=False
    ),
    **{f"AdaptiveAvgPool1D {n}": layer("AdaptiveAvgPool1D", SEQUENCE, n) for n in (1, 3, 7)},
    **{
        f"{name} {size}": layer(name, (2, 1, 4, 5), size, *settings)
        for name, *settings in [("AdaptiveAvgPool2D",), ("AdaptiveMaxPool2D", True)]
        for size in [1, (2, 3), (3, None), (5, 2)]
    },
    "adaptive_max_pool2d ties": lambda p, x: p.nn.functional.adaptive_max_pool2d(
        x.leaf(np.ones((1, 1, 3, 5))), 2
    ),
}

RESIZES = {
    "Upsample": layer("Upsample", (2, 2, 2, 2), scale_factor=2),
    "Upsample settings": layer("Upsample", (1, 1, 2, 3), [4, 4], None, "bilinear", False, 1),
    **{  # in float32, since Paddle works out the weights in it whatever the input is
        f"interpolate {mode} {settings}": function(
            "interpolate", shape, dtype="float32", mode=mode, **settings
        )
        for mode, shape, new, scale in [
            ("nearest", (1, 1, 3, 4), [5, 3], [0.7, 1.6]),
            ("linear", (1, 2, 4), [7], 0.8),
            ("bilinear", (1, 1, 3, 4), [5, 3], [0.7, 1.6]),
            ("bicubic", (1, 1, 3, 4), [5, 3], [0.7, 1.6]),
        ]
        for settings in [
            {"size": new},
            {"size": [1, 1] if len(new) == 2 else [2]},  # at [1], Paddle's gradient is wrong
            {"scale_factor": scale},
            {"scale_factor": scale, "recompute_scale_factor": True},
            {"size": new, "align_mode": 1},
            {"size": new, "align_corners": mode != "nearest"},
        ]
    },
    "interpolate area": function("interpolate", IMAGE, size=[2, 3], mode="area"),
    "interpolate NHWC": function("interpolate", (1, 2, 2, 3), size=[3, 4], data_format="NHWC"),
    "interpolate to a tensor's size": lambda p, x: p.nn.functional.interpolate(
        x(1, 1, 2, 2), p.to_tensor([3, 4])
    ),
    **{
        f"pad {mode} {sizes}": function("pad", shape, pad=sizes, mode=mode)
        for mode in ("constant", "reflect", "replicate", "circular")
        for shape, sizes in [((1, 2, 3), [2, 1]), ((1, 1, 2, 3), [0, 2, 1, 1])]
    },
    "pad around twice": function("pad", (1, 1, 2), pad=[5, 0], mode="circular"),
    "pad cuts": function("pad", (1, 1, 3, 3), pad=[-1, 1, 0, -1], value=2.0),
    "pad NHWC": function("pad", (1, 2, 2, 2), pad=[1, 0, 0, 1], mode="reflect", data_format="NHWC"),
    "pad from the right": function("pad", (2, 2), pad=[1, 0, 0, 2], pad_from_left_axis=False),
    "pad by a tensor": lambda p, x: p.nn.functional.pad(
        x(1, 1, 2, 2), p.to_tensor([1, 0, 0, 1], "int32"), "replicate"
    ),
}

NORMS = {
    "BatchNorm": normalized("BatchNorm", (3, 2), 2),
    "BatchNorm settings": normalized("BatchNorm", (2, 2, 1, 2, 2), 2, "relu", False, 0.5, 0.125),
    "BatchNorm is_test": normalized("BatchNorm", SEQUENCE, 2, "sigmoid", True),
    "BatchNorm global": normalized("BatchNorm", (3, 2), 2, use_global_stats=True),
    "BatchNorm trainable": normalized(
        "BatchNorm", (3, 2), 2, trainable_statistics=True, evaluate=True
    ),
    "BatchNorm2D global": normalized("BatchNorm2D", (2, 2, 1, 2), 2, use_global_stats=True),
    "BatchNorm1D never global": normalized(
        "BatchNorm1D", (3, 2), 2, use_global_stats=False, evaluate=True
    ),
    "dropout downscale": function(
        "dropout", (2, 3), p=0.25, training=False, mode="downscale_in_infer"
    ),
    "Dropout2D": lambda p, x: p.nn.Dropout2D(0.5).eval()(x(1, 2, 1, 2)),
    "dropout2d": function("dropout2d", (1, 2, 1, 2), p=1.0),
}

ACTIVATIONS = {
    "LogSoftmax": layer("LogSoftmax", (2, 3), 0),
    "Swish": layer("Swish", (4,)),
    "GELU tanh": layer("GELU", (4,), "tanh"),
    "GELU none": layer("GELU", (4,), "none"),
    "softmax dtype": lambda p, x: p.nn.functional.softmax(x(2, 3), -1, "float32"),
    "cosine_similarity": function("cosine_similarity", (2, 3), (2, 3)),
    "cosine_similarity broadcast": function("cosine_similarity", (2, 1, 3), (1, 2, 1), axis=-1),
    "cosine_similarity eps": function("cosine_similarity", (3, 4), (3, 4), axis=0, eps=2.0),
}

LOSSES = {
    **{
        f"BCELoss {how}": lambda p, x, how=how: p.nn.loss.BCELoss(weights(p), how)(
            chances(x, 2, 3), fixed_chances(p, x, 2, 3)
        )
        for how in ("mean", "sum", "none")
    },
    **{
        f"NLLLoss {how}": lambda p, x, how=how: p.nn.loss.NLLLoss(weights(p), 0, how)(
            x(4, 3), p.to_tensor([1, 0, 2, 2])
        )
        for how in ("mean", "sum", "none")
    },
    "nll_loss column": lambda p, x: p.nn.functional.nll_loss(
        x(2, 3), p.to_tensor([[1], [2]]), reduction="none"
    ),
    "nll_loss pixels": lambda p, x: p.nn.functional.nll_loss(
        x(2, 3, 1, 2), p.to_tensor([[[1, -100]], [[2, 0]]])
    ),
    "cross_entropy of chances": lambda p, x: p.nn.loss.CrossEntropyLoss(
        weights(p), 0, "mean", False, -1, False
    )(chances(x, 3, 3), p.to_tensor([1, 0, 2])),
    "cross_entropy of chances, soft": lambda p, x: p.nn.functional.cross_entropy(
        chances(x, 2, 3), fixed_chances(p, x, 2, 3), soft_label=True, use_softmax=False
    ),
    "cross_entropy of chances, smoothed": lambda p, x: p.nn.functional.cross_entropy(
        chances(x, 2, 3), p.to_tensor([1, 2]), use_softmax=False, label_smoothing=0.25
    ),
    "cross_entropy smooths soft labels": lambda p, x: p.nn.functional.cross_entropy(
        x(2, 3), fixed_chances(p, x, 2, 3), label_smoothing=0.25
    ),
    "softmax_with_cross_entropy": lambda p, x: p.nn.functional.softmax_with_cross_entropy(
        x(3, 3), p.to_tensor([[1], [0], [2]]), False, 0
    ),
    "softmax_with_cross_entropy soft": lambda p, x: p.nn.functional.softmax_with_cross_entropy(
        x(2, 3), fixed_chances(p, x, 2, 3), True
    ),
    "softmax_with_cross_entropy softmax": with_softmax,
    "square_error_cost": function("square_error_cost", (2, 1), (2, 1)),
}

CASES = {
    "Linear": layer("Linear", (2, 3), 3, 2),
    "BatchNorm2D": layer("BatchNorm2D", (2, 2, 2, 2), 2),
    **CONVOLUTIONS,
    **POOLS,
    **RESIZES,
    **NORMS,
    **ACTIVATIONS,
    **LOSSES,
}

"""What the cases recorded from Paddle cannot show: tracing, second derivatives, edges, errors."""

import math
import pickle

import numpy as np
import pytest

import minigrad as mg
import minigrad.nn.functional as F
from minigrad import nn

pytestmark = pytest.mark.filterwarnings("error")


def ones(*shape):
    return mg.ones(shape)


def labels(x):
    return mg.to_tensor([1, 0], place=x.place)


# Each takes images [2, 2, 2, 3].
FUNCTIONS = {
    "conv1d": lambda x: F.conv1d(x[0], x[1], None, 2, 1),
    "conv2d_transpose": lambda x: F.conv2d_transpose(x[:1, :, :1], x[:, :1], None, 2, groups=2),
    "unfold": lambda x: F.unfold(x, 2),
    "max_pool1d": lambda x: F.max_pool1d(x[0], 2, return_mask=True, ceil_mode=True)[0],
    "avg_pool1d": lambda x: F.avg_pool1d(x[0], 2, 2, 1, exclusive=False),
    "adaptive_avg_pool1d": lambda x: F.adaptive_avg_pool1d(x[0], 5),
    "adaptive_avg_pool2d": lambda x: F.adaptive_avg_pool2d(x, [1, 2]),
    "adaptive_max_pool2d": lambda x: F.adaptive_max_pool2d(x, [1, 2], return_mask=True)[0],
    "nearest": lambda x: F.interpolate(x, [3, 2]),
    "bilinear": lambda x: F.interpolate(x, [3, 2], mode="bilinear"),
    "bicubic": lambda x: F.interpolate(x, [1, 4], mode="bicubic", align_corners=True),
    "reflect": lambda x: F.pad(x, [2, -1], "reflect"),
    "cut": lambda x: F.pad(x, [-1, 1]),
    "cosine_similarity": lambda x: F.cosine_similarity(x[0], x[1]),
    "binary_cross_entropy": lambda x: F.binary_cross_entropy(*F.sigmoid(x)),
    "nll_loss": lambda x: F.nll_loss(x[0, 0], labels(x), [1.0, 2.0, 3.0]),
    "use_softmax": lambda x: F.cross_entropy(F.sigmoid(x[0, 0]), labels(x), use_softmax=False),
    "softmax_with_cross_entropy": lambda x: F.softmax_with_cross_entropy(x[0, 0], labels(x)),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_second_derivatives(name):
    assert mg.autograd.gradcheck(FUNCTIONS[name], [mg.randn([2, 2, 2, 3], "float64")], order=2)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_trace_gives_the_same_in_float32(name, device):
    eager, static = FUNCTIONS[name], mg.jit.to_static(FUNCTIONS[name], full_graph=True)
    for _ in range(2):
        x = mg.to_tensor(mg.randn([2, 2, 2, 3]), stop_gradient=False)
        ours, theirs = static(x), eager(x)
        assert ours.dtype == theirs.dtype == mg.float32
        assert mg.allclose(ours, theirs, atol=1e-6)
        assert mg.allclose(mg.grad(ours.sum(), x)[0], mg.grad(theirs.sum(), x)[0], atol=1e-6)


@pytest.mark.parametrize(
    ("function", "shape"),
    [
        (lambda x: nn.Conv2DTranspose(2, 3, 2, 2)(x), [0, 3, 6, 6]),
        (lambda x: F.adaptive_avg_pool2d(x, 2), [0, 2, 2, 2]),
        (lambda x: F.adaptive_max_pool2d(x, 2), [0, 2, 2, 2]),
        (lambda x: F.interpolate(x, 4, mode="bilinear"), [0, 2, 4, 4]),
        (lambda x: F.unfold(x, 2), [0, 8, 4]),
    ],
)
def test_a_batch_may_be_empty(function, shape):
    x = mg.to_tensor(ones(0, 2, 3, 3), stop_gradient=False)
    y = function(x)
    assert y.shape == shape and mg.grad(y.sum(), x)[0].shape == x.shape


@pytest.mark.parametrize("settings", [(1, 0, 1, 1), (2, 1, 1, 2), ([3, 2], [0, 1, 2, 0], 2, 1)])
def test_a_transposed_convolution_is_the_gradient_of_a_convolution(settings, device):
    stride, padding, dilation, groups = settings
    x, w = (
        mg.to_tensor(mg.randn([2, 2, 8, 7]), stop_gradient=False),
        mg.randn([4, 2 // groups, 3, 2]),
    )
    y = F.conv2d(x, w, None, *settings)
    g = mg.randn(y.shape)
    back = F.conv2d_transpose(g, w, None, stride, padding, 0, dilation, groups, [8, 7])
    assert mg.allclose(back, mg.grad(y, x, g)[0], atol=1e-5)


def test_the_first_weights_have_paddles_spread():
    weight = nn.Conv2DTranspose(40, 60, 3, groups=2).weight
    assert weight.abs().max().item() == pytest.approx(math.sqrt(6 / (70 * 9)), rel=0.01)
    assert nn.Conv1D(40, 60, 5, groups=2).weight.std().item() == pytest.approx(0.1, rel=0.05)


@pytest.mark.parametrize("bad", [math.inf, math.nan])
def test_a_pixel_that_is_not_finite_spoils_only_its_own_windows(bad):
    x = mg.to_tensor([[[1.0, 1.0, 1.0, 1.0, bad]]])
    np.testing.assert_allclose(F.adaptive_avg_pool1d(x, 3).numpy(), [[[1, 1, bad]]], rtol=1e-6)
    y = F.interpolate(x, 9, mode="linear", align_corners=True)
    np.testing.assert_array_equal(y.numpy(), [[[1] * 7 + [bad] * 2]])


def test_ceil_mode_keeps_a_window_that_misses_the_image_as_paddle_does(device):
    x = mg.to_tensor([[[1.0, 2.0, 3.0, 4.0, 5.0]]], stop_gradient=False)
    y, positions = F.max_pool1d(x, 2, 2, 1, return_mask=True, ceil_mode=True)
    assert (y.tolist(), positions.tolist()) == ([[[1, 3, 5, -math.inf]]], [[[0, 2, 4, -1]]])
    assert mg.grad(y, x, mg.ones_like(y))[0].tolist() == [[[1, 0, 1, 0, 1]]]
    assert F.avg_pool1d(x, 2, 2, 1, ceil_mode=True).tolist() == [[[1, 2.5, 4.5, 0]]]


def test_class_maps_stay_integers(device):
    x = mg.to_tensor([[[[1, 2]]]])
    assert (
        F.interpolate(x, scale_factor=[1, 2]).dtype == F.pad(x, [1, 1], "reflect").dtype == x.dtype
    )


def test_sizes_may_be_tensors():
    x, two = ones(1, 1, 4, 4), mg.to_tensor(2)
    assert F.interpolate(x, [two, 3]).shape == [1, 1, 2, 3]
    assert F.interpolate(x, scale_factor=mg.to_tensor([0.5])).shape == [1, 1, 2, 2]
    assert F.adaptive_avg_pool2d(x, [None, two]).shape == [1, 1, 4, 2]
    assert F.max_pool2d(x, two).shape == [1, 1, 2, 2]


def test_a_result_of_the_same_size_is_a_copy():
    x = ones(1, 1, 2, 2)
    results = F.interpolate(x, 2), F.pad(x, [0, 0], "reflect"), F.adaptive_avg_pool2d(x, 2)
    assert not any(mg.shares_memory(x, y) for y in results)


def test_dropout2d_drops_whole_channels(device):
    y = nn.Dropout2D(0.75)(ones(20, 20, 2, 2)).numpy()
    assert set(y.sum((2, 3)).ravel()) == {0, 16}
    assert (y == 0).mean() == pytest.approx(0.75, abs=0.07)


def test_downscaling_leaves_what_training_keeps_as_it_is(device):
    layer = nn.Dropout(0.25, mode="downscale_in_infer")
    assert set(layer(ones(100)).tolist()) == {0, 1}
    assert layer.eval()(ones(2)).tolist() == [0.75, 0.75]


def test_a_saturated_sigmoid_gives_finite_losses_and_gradients(device):
    x = mg.to_tensor([-200.0, -95.0, -50.0, 30.0, 30.0], stop_gradient=False)
    losses = F.binary_cross_entropy(F.sigmoid(x), [1.0, 1.0, 1.0, 0.0, 1.0], reduction="none")
    assert losses.tolist() == pytest.approx([100, 100, 50, 100, 0])
    assert mg.grad(losses.sum(), x)[0].tolist() == pytest.approx([0, 0, -1, 0, 0], abs=1e-6)


def test_a_trace_still_checks_that_inputs_are_probabilities(device):
    loss = mg.jit.to_static(nn.BCELoss(), full_graph=True)
    loss(ones(2) / 2, ones(2))
    with pytest.raises(ValueError, match=r"one is 2\.0\. Apply sigmoid"):
        loss(ones(2) * 2, ones(2))


@pytest.mark.parametrize("soft", [False, True])
def test_a_probability_of_0_does_no_harm_unless_it_is_the_label(soft, device):
    x = mg.to_tensor([[0.0, 1.0], [0.0, 0.0]], stop_gradient=False)
    label = [[0.0, 1.0], [0.0, 0.0]] if soft else [1, -100]
    loss = F.cross_entropy(x, label, reduction="sum", soft_label=soft, use_softmax=False)
    assert loss.item() == 0 and mg.grad(loss, x)[0].tolist() == [[0, -1], [0, 0]]


def test_a_vector_of_zeros_is_like_no_other(device):
    x = mg.to_tensor([[0.0, 0.0]], stop_gradient=False)
    y = F.cosine_similarity(x, ones(1, 2))
    assert y.tolist() == [0] and mg.grad(y, x)[0].isfinite().all()


def test_every_loss_layer_is_also_in_nn_loss():
    names = [name for name in nn.__all__ if name.endswith("Loss")]
    assert len(names) >= 6 and all(getattr(nn.loss, name) is getattr(nn, name) for name in names)


def test_the_old_batch_norm_can_be_trained_after_is_test_and_pickled():
    layer = pickle.loads(pickle.dumps(nn.BatchNorm(1, "relu", is_test=True)))
    x = mg.to_tensor([[-100.0], [0.0]])
    assert layer(x).tolist() == [[0], [0]] and layer.train()(x).tolist() == [[0], [1]]


IMAGE, KERNEL = [1, 1, 3, 3], [1, 1, 2, 2]


@pytest.mark.parametrize(
    ("name", "shapes", "settings", "advice"),
    [
        ("conv1d", [IMAGE, [1, 1, 2]], {}, r"\[N, C, L\], not \[1, 1, 3, 3\]. Use squeeze"),
        ("conv1d", [[1, 2, 3], [1, 1, 2]], {}, "sequences with 1 channels"),
        ("conv1d", [[1, 1, 3], [1, 1, 4]], {}, r"\[4\] does not fit sequences"),
        ("conv1d", [[1, 1, 3], [1, 1, 2]], {"stride": [1, 2]}, "a positive integer, not"),
        ("conv1d", [[1, 1, 3], [1, 1, 2]], {"padding": [1] * 4}, "1 or 2 integers"),
        ("conv2d_transpose", [IMAGE, [2, 1, 2, 2]], {}, "images with 2 channels"),
        ("conv2d_transpose", [IMAGE, KERNEL, [2]], {}, r"bias must have shape \[1\]"),
        ("conv2d_transpose", [IMAGE, KERNEL], {"output_padding": 1}, "less than the stride"),
        ("conv2d_transpose", [IMAGE, KERNEL], {"padding": 2}, "cut the images down"),
        ("conv2d_transpose", [IMAGE, KERNEL], {"stride": 2, "output_size": 8}, r"to \[7, 7\]"),
        (
            "conv2d_transpose",
            [IMAGE, KERNEL],
            {"stride": 2, "output_size": 7, "output_padding": 1},
            "not both",
        ),
        ("max_pool1d", [IMAGE], {"kernel_size": 2}, r"\[N, C, L\]"),
        ("avg_pool2d", [IMAGE], {"kernel_size": 2, "divisor_override": 0}, "above 0"),
        ("adaptive_avg_pool2d", [[1, 3, 3]], {"output_size": 1}, "Use unsqueeze"),
        ("adaptive_avg_pool2d", [IMAGE], {"output_size": 0}, "output_size must be a positive"),
        ("adaptive_max_pool2d", [[1, 1, 0, 3]], {"output_size": 1}, "nothing to pool"),
        ("interpolate", [IMAGE], {}, "exactly one of size and scale_factor"),
        ("interpolate", [IMAGE], {"size": [1, 2, 3]}, "one for each of the 2 axes"),
        ("interpolate", [IMAGE], {"scale_factor": 0.1}, r"to \[0, 0\]"),
        ("interpolate", [IMAGE], {"size": 2, "mode": "linear"}, "'bilinear' for images"),
        ("interpolate", [IMAGE], {"size": 2, "mode": "trilinear"}, "mode must be"),
        ("interpolate", [IMAGE], {"size": 2, "align_corners": True}, "not 'nearest'"),
        ("interpolate", [IMAGE], {"size": 2, "data_format": "NCW"}, "'NCHW' or 'NHWC'"),
        ("pad", [IMAGE], {"pad": [3, 0], "mode": "reflect"}, "a size of 4 or more"),
        ("pad", [IMAGE], {"pad": [-2, -2]}, "cut off more"),
        ("dropout", [IMAGE], {"mode": "downgrade_in_infer"}, "'downscale_in_infer', not"),
        ("dropout2d", [[2, 2]], {}, r"\[N, C, H, W\]"),
        ("softmax", [[2]], {"dtype": "int64"}, "'float64' or None"),
        ("nll_loss", [[2, 3]], {"label": [0, 1, 2]}, "classes on axis 1"),
        ("nll_loss", [[2, 3]], {"label": [0, 3]}, "from 0 to 2"),
        ("binary_cross_entropy", [[2, 1], [2]], {}, "one to one"),
        ("square_error_cost", [[2, 1], [2]], {}, "one to one"),
    ],
)
def test_mistakes_get_advice(name, shapes, settings, advice):
    with pytest.raises((TypeError, ValueError), match=advice):
        getattr(F, name)(*map(mg.ones, shapes), **settings)


def test_mistakes_in_building_a_layer_get_advice():
    with pytest.raises(ValueError, match="act must be 'relu'"):
        nn.BatchNorm(2, 0.9)
    with pytest.raises(ValueError, match="mode must be"):
        nn.Upsample(scale_factor=2, mode="cubic")
    with pytest.raises(TypeError, match=r"NLLLoss\(\)\(logits, labels\)"):
        nn.NLLLoss(ones(2, 2), mg.to_tensor([0, 1]))

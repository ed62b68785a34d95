"""What the cases that were recorded from Paddle cannot show: randomness, devices and mistakes."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import minigrad as mg
from minigrad.vision import transforms as T

RGB = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)
KINDS = {
    "pillow": lambda: Image.fromarray(RGB),
    "grey pillow": lambda: Image.fromarray(RGB[..., 0]),
    "bytes": lambda: RGB.copy(),
    "grey": lambda: RGB[..., 0].astype("float32"),
    "one channel": lambda: RGB[..., :1] / 255,
    "four channels": lambda: RGB[..., [0, 1, 2, 0]],
    "tensor": lambda: T.to_tensor(RGB),
    "tensor of bytes": lambda: mg.to_tensor(RGB.transpose(2, 0, 1)),
    "batch": lambda: mg.stack([T.to_tensor(RGB)] * 2),
}
RANDOM = [
    T.RandomHorizontalFlip(),
    T.RandomVerticalFlip(),
    T.RandomCrop((12, 16), padding=2),
    T.RandomResizedCrop((12, 16)),
    T.RandomRotation(30, "bilinear"),
    T.ColorJitter(0.5, 0.5, 0.5, 0.2),
]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("transform", RANDOM, ids=lambda each: type(each).__name__)
def test_a_random_transform_follows_the_seed_and_keeps_the_form(transform, kind):
    def run(transform):
        mg.seed(0)
        return [transform(image) for _ in range(6)]

    image = KINDS[kind]()
    before, results = np.array(image), run(transform)
    assert {type(each) for each in results} == {type(image)}
    arrays = np.array([np.array(each) for each in results])
    assert (arrays.shape[1:], arrays.dtype) == (before.shape, before.dtype)
    assert (arrays != arrays[0]).any()
    np.testing.assert_array_equal(arrays, run(pickle.loads(pickle.dumps(transform))))
    np.testing.assert_array_equal(image, before)


def test_a_crop_can_land_anywhere():
    corners = {T.RandomCrop(2)(np.arange(12).reshape(3, 4))[0, 0] for _ in range(100)}
    assert corners == {0, 1, 2, 4, 5, 6}
    assert T.RandomCrop((20, 5), pad_if_needed=True)(RGB).shape == (20, 5, 3)


def test_a_resized_crop_keeps_to_its_scale_and_ratio():
    crop = T.RandomResizedCrop(8, scale=(0.2, 0.3), ratio=(1.5, 2))
    _, _, heights, widths = np.transpose([crop._rectangle(1000, 1000) for _ in range(200)])
    assert 0.199 < (heights * widths).min() / 1e6 < (heights * widths).max() / 1e6 < 0.301
    assert 1.49 < (widths / heights).min() < (widths / heights).max() < 2.01
    assert crop._rectangle(2, 1000) == (0, 498, 2, 4)


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic", "lanczos", "area"])
def test_bytes_are_resized_as_floats_and_rounded_in_any_number_of_channels(interpolation):
    image = RGB[..., [0, 1, 2, 1, 0]]
    each = [T.resize(image[..., i].astype("float32"), (7, 30), interpolation) for i in range(5)]
    expected = np.stack(each, -1).clip(0, 255).round()
    np.testing.assert_array_equal(T.resize(image, (7, 30), interpolation), expected)


def test_the_labels_of_a_mask_stay_exact():
    mask = np.array([[0, 2**60 + 1]])
    assert T.resize(mask, (1, 4), "nearest").tolist() == [[0, 0, 2**60 + 1, 2**60 + 1]]


@pytest.mark.parametrize("kind", ["pillow", "bytes"])
def test_one_fill_is_for_every_channel(kind):
    for result in T.pad(KINDS[kind](), 1, 128), T.rotate(KINDS[kind](), 45, fill=128):
        assert np.array(result)[0, 0].tolist() == [128] * 3


def test_the_hue_of_an_array_turns_as_that_of_its_bgr_picture():
    turned = T.adjust_hue(RGB[..., ::-1] / 255, 0.3)[..., ::-1]
    np.testing.assert_allclose(T.to_tensor(turned), T.adjust_hue(T.to_tensor(RGB), 0.3), atol=1e-5)


@pytest.mark.parametrize(
    ("array", "value", "dtype"),
    [(np.ones((1, 1), bool), 1, "float32"), (np.full((1, 1), 40000, "uint16"), 40000, "int32")],
)
def test_pillow_images_that_are_not_bytes(array, value, dtype):
    x = T.to_tensor(Image.fromarray(array))
    assert (x.tolist(), x.dtype) == ([[[value]]], dtype)


STEPS = T.Compose(
    [
        T.Pad(1, 0.5),
        T.Resize((5, 4), "bicubic"),
        lambda x: T.rotate(T.hflip(x), 20, "bilinear", fill=0.3),
        lambda x: T.adjust_hue(T.adjust_saturation(T.adjust_contrast(x, 0.9), 0.8), 0.1),
        T.Normalize([0.1, 0.2, 0.3], [0.5, 0.6, 0.7]),
    ]
)


def test_transforms_of_tensors_have_right_gradients():
    x = mg.to_tensor(RGB[:3, :3].transpose(2, 0, 1) / 512 + 0.25, stop_gradient=False)
    assert mg.autograd.gradcheck(STEPS, [x])


def test_transforms_of_tensors_can_be_traced(device):
    static = mg.jit.to_static(lambda x: STEPS(x))
    for _ in range(3):
        x = mg.rand([3, 4, 4])
        np.testing.assert_allclose(static(x).numpy(), STEPS(x).numpy(), atol=1e-5)
        assert (static(x).place, static(x).dtype) == (device, "float32")


def test_a_trace_does_not_freeze_a_random_draw():
    static = mg.jit.to_static(lambda x: T.RandomHorizontalFlip()(x))
    with pytest.warns(UserWarning, match="random transform"):
        assert {static(mg.to_tensor([[[1.0, 2.0]]]))[0, 0, 0].item() for _ in range(20)} == {1, 2}


def test_items_beyond_the_keys_pass_unchanged():
    image, label = T.Compose([T.Resize(6), T.Transpose()])((RGB, "cat"))
    assert (image.shape, label) == ((3, 6, 8), "cat")
    assert repr(T.Compose([T.Resize(6)])) == "Compose([Resize(size=6, interpolation='bilinear')])"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: T.ToTensor()("cat.png"), "not a str. Read a file with image_load"),
        (lambda: T.Resize(4)(mg.ones([5, 5])), r"Tensor of shape \[5, 5\]"),
        (lambda: T.Resize(4)(RGB[:0]), "empty"),
        (lambda: T.Resize(28, 28), r"Resize\(\(32, 48\)\)"),
        (lambda: T.Resize((1, 2, 3)), r"one number or \(height, width\)"),
        (lambda: T.Resize(0), "at least 1"),
        (lambda: T.Resize(4, "box")(RGB), "'area', not 'box'"),
        (lambda: T.Compose(T.ToTensor()), "one list"),
        (lambda: T.Compose([T.ToTensor]), r"write ToTensor\(\)"),
        (lambda: T.Normalize([0.5] * 3, [0.5] * 3)(RGB), "data_format='HWC'"),
        (lambda: T.Normalize([0], [0])(RGB), "may be 0"),
        (lambda: T.RandomCrop(13)(RGB), "13 by 13 pixels cannot be cut .* 12 by 16"),
        (lambda: T.CenterCrop(13)(RGB), "cannot be cut"),
        (lambda: T.crop(RGB, -1, 0, 2, 2), "outside"),
        (lambda: T.Pad((1, 2, 3)), "1, 2 or 4"),
        (lambda: T.pad(RGB, 1, (1, 2)), "or 3 for the channels"),
        (lambda: T.RandomHorizontalFlip(2), "from 0 to 1"),
        (lambda: T.RandomRotation(-5), "at least 0"),
        (lambda: T.RandomResizedCrop(8, scale=(1, 0.5)), "must rise"),
        (lambda: T.ColorJitter(hue=0.6), "from -0.5 to 0.5"),
        (lambda: T.Grayscale(2), "1 or 3"),
        (lambda: T.Grayscale()(RGB.transpose(2, 0, 1)), "channels, not 16"),
        (lambda: T.Transpose((1, 0))(RGB), "each axis"),
        (lambda: T.Resize(4, keys=("image", "mask")), "_apply_mask"),
        (lambda: T.BaseTransform()(RGB), "needs an _apply_image"),
    ],
)
def test_mistakes_are_explained(make, message):
    with pytest.raises((TypeError, ValueError, NotImplementedError), match=message):
        make()


def test_paddles_import_paths_work_and_load_nothing_heavy():
    program = """
import sys, numpy, minigrad
assert "minigrad.vision" not in sys.modules
from minigrad.vision.transforms import functional, transforms
from minigrad.vision.image import set_image_backend
from minigrad.vision.datasets.cifar import Cifar10
from minigrad.vision.models.resnet import BasicBlock
from minigrad.vision import LeNet, MNIST, Resize, resize
assert transforms.Resize is Resize and functional.resize is resize
transforms.RandomResizedCrop(2)(numpy.ones((4, 4)))
assert not {"PIL", "pooch", "requests", "tqdm"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)


@pytest.mark.parametrize("kind", ["pillow", "bytes"])
@pytest.mark.parametrize(
    "make",
    [
        lambda pair: T.RandomRotation(30, center=pair),
        lambda pair: T.ColorJitter(pair, pair, None, False),
        T.RandomRotation,
        T.Pad,
        T.Resize,
    ],
)
def test_an_array_of_two_numbers_does_what_a_tuple_does(make, kind):
    results = []
    for pair in ((1, 2), np.array([1, 2])):
        mg.seed(0)
        results.append(make(pair)(KINDS[kind]()))
    np.testing.assert_array_equal(*results)

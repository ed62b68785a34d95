import gzip
import hashlib
import http.server
import io
import os
import pickle
import struct
import tarfile
import threading
import types

import numpy as np
import pytest
from PIL import Image

import minigrad as mg
from minigrad.vision import datasets, image_load, transforms
from minigrad.vision.datasets import _download

PIXELS = np.random.default_rng(0).integers(0, 256, (3, 28, 28), np.uint8)
PHOTOS = np.random.default_rng(1).integers(0, 256, (2, 3072), np.uint8)
PAGE = b"<!DOCTYPE html><html>Please log in</html>"
REAL_SYSTEM_FOLDER = _download.SYSTEM_FOLDER


def idx(array):
    return struct.pack(f">{array.ndim + 1}I", 2048 + array.ndim, *array.shape) + array.tobytes()


IMAGES, LABELS = idx(PIXELS), idx(np.array([7, 0, 3], np.uint8))
PACKED = {"images.gz": gzip.compress(IMAGES), "labels.gz": gzip.compress(LABELS)}


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Keep every test from this computer's own data, and from the published addresses."""
    home = tmp_path / "我的 数据"
    for name in ("HOME", "USERPROFILE", "MINIGRAD_DATA"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.delenv("MINIGRAD_DATA_URL", raising=False)
    monkeypatch.setattr(_download, "SYSTEM_FOLDER", home / "system")
    for cls in (datasets.MNIST, datasets.FashionMNIST, datasets.Cifar10):
        monkeypatch.setattr(cls, "_source", _download.Source(cls._source.folder, ("nowhere/",)))
    yield home
    mg.vision.set_image_backend("pil")


# idx files that are given by path


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_mnist_gives_paddles_samples(home, pack):
    paths = write(home / "a", pack(IMAGES)), write(home / "b", pack(LABELS))
    digits = datasets.MNIST(*paths)
    (image, label), _, _ = digits
    assert (image.mode, label.tolist(), label.dtype) == ("L", [7], "int64")
    np.testing.assert_array_equal(image, PIXELS[0])
    assert (digits.images[2].shape, digits.images[2].dtype) == ((784,), "float32")
    mg.vision.set_image_backend("cv2")
    array, _ = datasets.FashionMNIST(*paths, mode="TEST")[1]
    np.testing.assert_array_equal(array, PIXELS[1].astype("float32"), strict=True)


def test_a_course_may_cut_the_lists_and_batch_the_rest(home, device):
    paths = write(home / "a", IMAGES), write(home / "b", LABELS)
    digits = datasets.MNIST(*paths, transform=transforms.ToTensor())
    digits.images, digits.labels = digits.images[1:], digits.labels[1:]
    ((x, y),) = mg.io.DataLoader(digits, batch_size=8)
    assert (x.shape, x.dtype, x.place, y.tolist()) == (
        [2, 1, 28, 28],
        "float32",
        device,
        [[0], [3]],
    )


def test_a_transform_cannot_write_to_the_data(home):
    paths = write(home / "a", IMAGES), write(home / "b", LABELS)
    digits = datasets.MNIST(*paths, transform=lambda x: x.__imul__(0), backend="cv2")
    assert not digits[0][0].any() and digits.images[0].any()


@pytest.mark.parametrize(
    ("images", "message"),
    [
        (PACKED["images.gz"][:-9], "cut short or damaged.*again"),
        (PACKED["images.gz"][:-8] + bytes(8), "cut short or damaged.*CRC"),
        (IMAGES[:-1], r"\[3, 28, 28\], and 2,351 bytes follow"),
        (IMAGES + b"x", "2,353 bytes follow"),
        (IMAGES[:9], "inside its header"),
        (LABELS, "holds labels, not images.*swapped"),
        (idx(PIXELS[:2]), "2 images, but .* 3 labels"),
        (PAGE, "is a web page"),
        (b"PK\3\4", "begins with b'PK"),
        (b"", "is empty"),
    ],
    ids=range(10),
)
def test_a_bad_idx_file_is_named(home, images, message):
    with pytest.raises(ValueError, match=f"我的 数据.*{message}"):
        datasets.MNIST(write(home / "a", images), write(home / "b", LABELS))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"image_path": "no such file"}, "image_path .*no such file does not exist"),
        ({"label_path": "."}, "label_path .* is a folder"),
        ({"image_path": "test"}, "mode='test'"),
        ({"mode": "dev"}, "'train' or 'test'"),
        ({"backend": "tensor"}, "'pil' or 'cv2'"),
        ({"transform": [transforms.ToTensor()]}, "Compose"),
        ({}, r"(?s)download is False.*train-images.*train-labels.*put them in .*数据.mnist"),
    ],
)
def test_bad_arguments_are_explained(arguments, message):
    with pytest.raises((OSError, TypeError, ValueError), match=message):
        datasets.MNIST(download=False, **arguments)


# Finding and downloading


@pytest.fixture
def site():
    """A server on loopback, and a data set that it publishes at two addresses."""
    site = types.SimpleNamespace(asked=[], faults={}, over=threading.Event())

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            site.asked.append(self.path)
            fault = site.faults.get(self.path.split("/")[1])
            body = PAGE if fault == "page" else PACKED[self.path.split("/")[-1]]
            if fault == "repacked":
                body = gzip.compress(gzip.decompress(body), 1, mtime=1)
            if fault == "once" and site.asked.count(self.path) == 1:
                fault = "cut"
            if fault == "silence":
                site.over.wait(60)
                return
            self.send_response(404 if fault == "missing" else 200)
            self.send_header("Content-Length", str(len(body)))
            if fault == "encoded":
                self.send_header("Content-Encoding", "gzip")
            self.end_headers()
            self.wfile.write(body[:-9] if fault == "cut" else body)

        def log_message(self, *arguments):
            pass

    def md5(data):
        return hashlib.md5(data).hexdigest()

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        site.address = f"http://127.0.0.1:{server.server_port}"

        class Tiny(datasets.MNIST):
            _source = _download.Source("tiny", (f"{site.address}/a/", f"{site.address}/b/"))
            _files = tuple(
                _download.File(name, md5(data), md5(gzip.decompress(data)))
                for name, data in PACKED.items()
            )

        site.Tiny = Tiny
        yield site
        site.over.set()
        server.shutdown()


def test_files_are_downloaded_once_with_a_progress_bar(site, home, capsys):
    assert len(site.Tiny()) == len(site.Tiny()) == len(site.Tiny(download=False)) == 3
    assert site.asked == ["/a/images.gz", "/a/labels.gz"]
    assert sorted(os.listdir(home / "tiny")) == list(PACKED)
    assert "100%" in capsys.readouterr().err


def test_the_next_address_is_tried(site):
    site.faults = {"a": "page"}
    assert len(site.Tiny()) == 3
    assert site.asked == ["/a/images.gz", "/b/images.gz", "/b/labels.gz"]


def test_a_school_can_serve_the_files(site, monkeypatch):
    monkeypatch.setenv("MINIGRAD_DATA_URL", f"{site.address}/school")
    assert len(site.Tiny()) == 3
    assert site.asked == ["/school/tiny/images.gz", "/school/tiny/labels.gz"]


@pytest.mark.parametrize("fault", ["repacked", "encoded"])
def test_a_server_may_pack_the_same_data_otherwise(site, fault):
    site.faults = {"a": fault, "b": "missing"}
    assert len(site.Tiny()) == len(site.Tiny(download=False)) == 3


def test_a_download_that_breaks_off_is_tried_again(site):
    site.faults = {"a": "once"}
    assert len(site.Tiny()) == 3
    assert site.asked[:2] == ["/a/images.gz"] * 2


def test_a_download_is_as_readable_as_any_other_file(site, home):
    site.Tiny()
    assert (home / "tiny/images.gz").stat().st_mode == write(home / "a", b"").stat().st_mode


def test_the_variables_may_be_set_as_on_windows(site, home, monkeypatch):
    monkeypatch.setenv("MINIGRAD_DATA", f'"{home}" ')
    monkeypatch.setenv("MINIGRAD_DATA_URL", str(home))
    with pytest.raises(FileNotFoundError, match="For a folder, set MINIGRAD_DATA"):
        site.Tiny()
    monkeypatch.setenv("MINIGRAD_DATA_URL", f'"{site.address}/school" ')
    assert site.Tiny().image_path == str(home / "tiny/images.gz")


def test_a_folder_that_cannot_be_written_is_not_blamed_on_the_server(site, home):
    write(home / "tiny", b"")
    with pytest.raises(OSError, match=r"cannot be saved in .*tiny.*MINIGRAD_DATA"):
        site.Tiny()
    assert site.asked == []


def test_the_name_that_an_unpacker_gives_is_known(home):
    path = write(home / "mnist/t10k-labels.idx1-ubyte", LABELS)
    file = _download.File("t10k-labels-idx1-ubyte.gz", "", hashlib.md5(LABELS).hexdigest())
    assert _download.locate(datasets.MNIST._source, [file], download=False) == [path]


@pytest.mark.parametrize(
    ("fault", "reason"),
    [("page", "checksum"), ("missing", "404"), ("cut", "IncompleteRead"), ("silence", "timed out")],
)
def test_a_failed_download_says_what_to_fetch_and_leaves_nothing(
    site, home, monkeypatch, fault, reason
):
    site.faults = {"a": fault, "b": fault}
    with monkeypatch.context() as patch, pytest.raises(FileNotFoundError, match=reason) as raised:
        patch.setattr(_download, "TIMEOUT", 0.1 if fault == "silence" else 60)
        site.Tiny()
    for part in (f"{site.address}/a/images.gz", f"{site.address}/b/labels.gz", home / "tiny"):
        assert str(part) in str(raised.value)
    assert os.listdir(home / "tiny") == []
    site.faults = {}
    assert len(site.Tiny()) == 3


@pytest.mark.parametrize("folder", ["tiny", ".cache/paddle/dataset/tiny", "system/tiny"])
def test_local_files_come_first_however_they_are_packed(site, home, folder):
    write(home / folder / "images.gz", gzip.compress(IMAGES, 1, mtime=1))
    write(home / folder / "labels", LABELS)
    assert (len(site.Tiny()), site.asked) == (3, [])


@pytest.mark.parametrize(
    "data", [PAGE, PACKED["images.gz"][:99], gzip.compress(idx(255 - PIXELS))], ids=range(3)
)
def test_a_wrong_file_is_refused_in_our_folder_and_passed_over_in_paddles(site, home, data):
    write(home / ".cache/paddle/dataset/tiny/images.gz", data)
    np.testing.assert_array_equal(site.Tiny()[0][0], PIXELS[0])
    path = write(home / "tiny/images.gz", data)
    with pytest.raises(ValueError, match=r"images\.gz has the wrong checksum.*Delete it"):
        site.Tiny()
    assert path.read_bytes() == data


@pytest.mark.skipif(
    not (REAL_SYSTEM_FOLDER / "fashion-mnist").is_dir(), reason="needs dataset-fashion-mnist"
)
def test_debians_fashion_mnist_is_found(monkeypatch):
    monkeypatch.setattr(_download, "SYSTEM_FOLDER", REAL_SYSTEM_FOLDER)
    clothes = datasets.FashionMNIST(mode="test", download=False)
    assert (len(clothes), clothes[0][1].tolist()) == (10_000, [9])


# CIFAR


def archive(**members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name, data in members.items():
            info = tarfile.TarInfo(f"cifar-10-batches-py/{name}")
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


def batch(labels, data=PHOTOS, protocol=4):
    return pickle.dumps({b"data": data, b"labels": labels}, protocol)


# As Python 2 and the numpy of 2009 wrote the published batches: strings are bytes.
PYTHON_2 = (
    b"\x80\x02}(U\x04datacnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b\x87R"
    b"(K\x01K\x02M\x00\x0c\x86cnumpy\ndtype\nU\x02u1K\x00K\x01\x87R"
    b"(K\x03U\x01|NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb\x89T\x00\x18\x00\x00"
    + PHOTOS.tobytes()
    + b"tbU\x06labels](K\x01K\x02eu."
)


@pytest.mark.parametrize(
    "first",
    [
        PYTHON_2,
        batch(list(np.array([1, 2])), protocol=2),
        batch(np.array([1, 2], ">i4"), np.asfortranarray(PHOTOS)),
        batch([1, 2], protocol=5),
    ],
    ids=range(4),
)
def test_cifar_gives_paddles_samples_and_unpacks_nothing(home, first):
    data = archive(data_batch_2=batch([3, 4]), test_batch=batch([5, 6]), data_batch_1=first)
    path = write(home / "cifar.tar.gz", data)
    photos = datasets.Cifar10(path)
    image, label = photos[1]
    assert (image.mode, label.shape, label.dtype) == ("RGB", (), "int64")
    np.testing.assert_array_equal(image, PHOTOS[1].reshape(3, 32, 32).transpose(1, 2, 0))
    assert [label for _, label in photos.data] == [1, 2, 3, 4]
    array, label = datasets.Cifar10(path, "test", backend="cv2")[0]
    assert (array.shape, array.dtype, label) == ((32, 32, 3), "float32", 5)
    assert os.listdir(home) == ["cifar.tar.gz"]


def test_a_pickle_cannot_run_code(home):
    class Makes:
        def __reduce__(self):
            return os.mkdir, (str(home / "made"),)

    with pytest.raises(ValueError, match=r"would run \w+.mkdir"):
        datasets.Cifar10(write(home / "cifar", archive(data_batch_1=batch(Makes()))))
    assert not (home / "made").exists()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (PAGE, "could not be opened"),
        (archive(data_batch_1=batch([1, 2]))[:3000], "ended before"),
        (archive(data_batch_1=batch([1, 2]))[:-4], "ended before"),
        (archive(train=batch([1, 2])), "no file whose name starts with 'data_batch'"),
        (archive(data_batch_1=batch([1])), "one integer for each image"),
        (archive(data_batch_1=batch([1, 2], PHOTOS[:, :9])), "3072"),
        (archive(data_batch_1=batch([1], np.array([None]))), "array of object"),
    ],
    ids=range(7),
)
def test_a_bad_archive_is_named(home, data, message):
    with pytest.raises(ValueError, match=f"我的 数据.*{message}.*Fetch it again"):
        datasets.Cifar10(write(home / "cifar", data))


# Folders of images


def png(colour, mode="RGB"):
    buffer = io.BytesIO()
    Image.new(mode, (2, 1), colour).save(buffer, "PNG")
    return buffer.getvalue()


@pytest.fixture
def pets(home):
    names = ["猫/b.PNG", "猫/a/z.png", "dog/1.jpg", "dog/notes.txt", "loose.png"]
    for name in [*names, "dog/._1.jpg", ".ipynb_checkpoints/1.png", "__MACOSX/dog/1.png"]:
        write(home / name, png((9, 8, 7, 255), "RGBA"))
    return home


def test_each_folder_is_a_class(pets):
    found = datasets.DatasetFolder(pets)
    assert (found.class_to_idx, found.targets) == ({"dog": 0, "猫": 1}, [0, 1, 1])
    assert [os.path.basename(path) for path, _ in found.samples] == ["1.jpg", "b.PNG", "z.png"]
    assert found[2][0].getpixel((0, 0)) == (9, 8, 7)
    mg.vision.set_image_backend("cv2")
    assert found[2][0].tolist() == [[[9, 8, 7]] * 2]


def test_files_can_be_chosen_and_read_in_other_ways(pets):
    assert len(datasets.ImageFolder(pets)) == 4
    assert list(datasets.ImageFolder(pets, os.path.basename, [".JPG"], str.upper)) == [["1.JPG"]]
    write(pets / "猫/more.txt", b"")
    notes = datasets.DatasetFolder(pets, os.path.basename, is_valid_file=lambda p: p[-3:] == "txt")
    assert list(notes) == [("notes.txt", 0), ("more.txt", 1)]


def test_a_wrong_folder_is_explained(pets):
    with pytest.raises(RuntimeError, match="use ImageFolder"):
        datasets.DatasetFolder(pets / "dog")
    with pytest.raises(FileNotFoundError, match="bird is not a folder"):
        datasets.ImageFolder(pets / "bird")


@pytest.mark.parametrize(
    ("colour", "mode", "expected"),
    [((1, 2, 3), "RGB", [3, 2, 1]), (5, "L", [5] * 3), (0x1234, "I;16", [0x12] * 3)],
)
def test_the_cv2_backend_gives_three_channels_of_bgr(home, colour, mode, expected):
    array = image_load(write(home / "a.png", png(colour, mode)), "cv2")
    assert (array.tolist(), array.dtype) == ([[expected] * 2], "uint8")


@pytest.mark.parametrize("data", [PAGE, b"", png("red")[:45]], ids=range(3))
def test_a_bad_image_is_named(home, data):
    with pytest.raises(OSError, match=r"a\.png is not a whole image"):
        image_load(write(home / "a.png", data))


def test_an_image_that_is_too_large_is_named(home, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 0)
    with pytest.raises(OSError, match=r"a\.png is too large"):
        image_load(write(home / "a.png", png("red")))


def test_a_photograph_is_turned_upright_unless_its_notes_are_damaged(tmp_path):
    sideways = Image.Exif()
    sideways[0x0112] = 6
    for exif, shape in [(sideways, (2, 1, 3)), (b"Exif\0\0nonsense", (1, 2, 3))]:
        Image.new("RGB", (2, 1)).save(tmp_path / "a.png", exif=exif)
        assert image_load(tmp_path / "a.png", "cv2").shape == shape


def test_sixteen_bits_do_not_turn_white(home):
    write(home / "a.png", png(0x1234, "I;16"))
    assert datasets.ImageFolder(home)[0][0].getpixel((0, 0)) == (0x12,) * 3


def test_a_class_with_no_images_brings_a_warning(pets):
    write(pets / "bird/1.heic", b"")
    with pytest.warns(UserWarning, match=r"\['bird'\].*still counts") as caught:
        assert datasets.DatasetFolder(pets).targets == [1, 2, 2]
    assert caught[0].filename == __file__


def test_a_folder_that_cannot_be_listed_is_not_left_out(pets, monkeypatch):
    def refuse(path):
        raise PermissionError(13, "Permission denied", path)

    with monkeypatch.context() as patch, pytest.raises(PermissionError, match="dog cannot be read"):
        patch.setattr(os, "scandir", refuse)
        datasets.DatasetFolder(pets)


@pytest.mark.skipif(os.name == "nt", reason="making a link needs a privilege there")
def test_links_are_followed_but_not_in_a_circle(tmp_path):
    for name, other in ("ab", "ba"):
        (tmp_path / name).mkdir()
        (tmp_path / name / f"{name}.png").touch()
        (tmp_path / name / "self").symlink_to(tmp_path / name)
        (tmp_path / name / "other").symlink_to(tmp_path / other)
    samples = mg.vision.datasets.ImageFolder(tmp_path / "a").samples
    assert samples == [str(tmp_path / "a" / name) for name in ("a.png", "other/b.png")]

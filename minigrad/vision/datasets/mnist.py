"""MNIST and Fashion-MNIST, which come as idx files: a header of sizes, and then the bytes."""

import gzip
import math
import os
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from minigrad.vision.datasets._base import InMemory, Transform
from minigrad.vision.datasets._download import File, Source, given_file, locate, unpacked

_HOLDS = {b"\0\0\x08\x03": "images", b"\0\0\x08\x01": "labels"}  # bytes, on 3 axes or on 1


class MNIST(InMemory):
    """Handwritten digits, 28 by 28 grey pixels each: 60,000 for training and 10,000 for testing.

    A sample is an image and its label, int64 of shape ``[1]``. A file whose path is not given is
    looked for on this computer, and else downloaded once.

    Args:
        image_path: An idx file of images, gzipped or not. It may be a small one of your own.
        label_path: The idx file of their labels.
        mode: 'train' or 'test'.
        transform: A function that each image goes through when it is read.
        download: Allow a download.
        backend: 'pil' for Pillow images, or 'cv2' for floats ``[28, 28]`` from 0 to 255. None
            follows :api:`~minigrad.vision.set_image_backend`.

    Attributes:
        images (list[ndarray]): Each is float32 ``[784]``, from 0 to 255.
        labels (list[ndarray]): Each is int64 ``[1]``.

    Raises:
        FileNotFoundError: A file is missing, and was not downloaded. The message says what to
            fetch and where to put it.
        ValueError: A file is cut short, or is the wrong one.

    Examples:
        >>> import struct
        >>> from pathlib import Path
        >>> from minigrad.vision import datasets, transforms
        >>> size = Path('images').write_bytes(struct.pack('>4I', 2051, 2, 28, 28) + bytes(2 * 784))
        >>> size = Path('labels').write_bytes(struct.pack('>2I', 2049, 2) + bytes([7, 3]))
        >>> prepare = transforms.ToTensor()
        >>> digits = datasets.MNIST('images', 'labels', transform=prepare, backend='cv2')
        >>> image, label = digits[0]
        >>> len(digits), image.shape, label.tolist()
        (2, [1, 28, 28], [7])
    """

    _source = Source(
        "mnist",
        ("https://dataset.bj.bcebos.com/mnist/", "https://ossci-datasets.s3.amazonaws.com/mnist/"),
    )
    _files: tuple[File, ...] = (
        File(
            "train-images-idx3-ubyte.gz",
            "f68b3c2dcbeaaa9fbdd348bbdeb94873",
            "6bbc9ace898e44ae57da46a324031adb",
        ),
        File(
            "train-labels-idx1-ubyte.gz",
            "d53e105ee54ea40749a09fcbcd1e9432",
            "a25bea736e30d166cdddb491f175f624",
        ),
        File(
            "t10k-images-idx3-ubyte.gz",
            "9fb629c4189551a2d022fa330f9573f3",
            "2646ac647ad5339dbf082846283269ea",
        ),
        File(
            "t10k-labels-idx1-ubyte.gz",
            "ec29112dd5afa0611ce80d1b7f02629c",
            "27ae3e4e09519cfbb04c329615203637",
        ),
    )

    def __init__(
        self,
        image_path: str | os.PathLike[str] | None = None,
        label_path: str | os.PathLike[str] | None = None,
        mode: str = "train",
        transform: Transform = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(mode, transform, backend)
        given = {"image_path": image_path, "label_path": label_path}
        paths = {name: given_file(name, path) for name, path in given.items() if path is not None}
        files = self._files[:2] if self.mode == "train" else self._files[2:]
        if wanted := {n: file for n, file in zip(given, files, strict=True) if n not in paths}:
            paths.update(
                zip(wanted, locate(self._source, [*wanted.values()], download), strict=True)
            )
        self.image_path, self.label_path = (str(paths[name]) for name in given)
        images = _read_idx(paths["image_path"], "images")
        labels = _read_idx(paths["label_path"], "labels")
        if len(images) != len(labels):
            raise ValueError(
                f"{self.image_path} has {len(images)} images, but {self.label_path} has "
                f"{len(labels)} labels. Give the two files of one part, training or test."
            )
        self._shape = images.shape[1:]
        self.images = list(images.reshape(len(images), -1).astype(np.float32))
        self.labels = list(labels.astype(np.int64)[:, None])

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        image = self._image(np.asarray(self.images[index]).reshape(self._shape))
        return image, np.array(self.labels[index], np.int64)


class FashionMNIST(MNIST):
    """Ten kinds of clothing, in the sizes and the form of :api:`~minigrad.vision.datasets.MNIST`.

    The labels stand for T-shirt, trousers, pullover, dress, coat, sandal, shirt, sneaker, bag and
    ankle boot.

    Args:
        image_path: An idx file of images, gzipped or not.
        label_path: The idx file of their labels.
        mode: 'train' or 'test'.
        transform: A function that each image goes through when it is read.
        download: Allow a download.
        backend: 'pil' or 'cv2', if not the current one.

    Examples:
        >>> import struct
        >>> from pathlib import Path
        >>> from minigrad.vision import datasets
        >>> size = Path('images').write_bytes(struct.pack('>4I', 2051, 1, 28, 28) + bytes(784))
        >>> size = Path('labels').write_bytes(struct.pack('>2I', 2049, 1) + bytes([9]))
        >>> image, label = datasets.FashionMNIST('images', 'labels', backend='cv2')[0]
        >>> image.shape, label.tolist()
        ((28, 28), [9])
    """

    _source = Source(
        "fashion-mnist",
        (
            "https://dataset.bj.bcebos.com/fashion_mnist/",
            "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
        ),
    )
    _files = (
        File(
            "train-images-idx3-ubyte.gz",
            "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
            "f4a8712d7a061bf5bd6d2ca38dc4d50a",
        ),
        File(
            "train-labels-idx1-ubyte.gz",
            "25c81989df183df01b3e8a0aad5dffbe",
            "9018921c3c673c538a1fc5bad174d6f9",
        ),
        File(
            "t10k-images-idx3-ubyte.gz",
            "bef4ecab320f06d8554ea6380940ec79",
            "8181f5470baa50b63fa0f6fddb340f0a",
        ),
        File(
            "t10k-labels-idx1-ubyte.gz",
            "bb300cfdad3c16e7a12a480ee83cd310",
            "15d484375f8d13e6eb1aabb0c3f46965",
        ),
    )


def _read_idx(path: Path, expected: str) -> Any:
    again = "Fetch or copy it again."
    try:
        data = unpacked(path.read_bytes())
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path} is cut short or damaged ({error}). {again}") from None
    holds = _HOLDS.get(data[:4])
    if holds is None:
        found = f"begins with {data[:20]!r}" if data else "is empty"
        found = "is a web page" if data.lstrip().startswith(b"<") else found
        raise ValueError(
            f"{path} should be an idx file of {expected} (uint8), but {found}. {again}"
        )
    if holds != expected:
        raise ValueError(
            f"{path} holds {holds}, not {expected}. Are image_path and label_path swapped?"
        )
    start = 4 + 4 * data[3]
    if len(data) < start:
        raise ValueError(f"{path} is cut short inside its header. {again}")
    shape = struct.unpack_from(f">{data[3]}I", data, 4)
    if not len(data) - start == math.prod(shape) > 0:
        raise ValueError(
            f"{path} is cut short or damaged: its header promises {expected} of shape "
            f"{list(shape)}, and {len(data) - start:,} bytes follow. {again}"
        )
    return np.frombuffer(data, np.uint8, offset=start).reshape(shape)

"""CIFAR-10 and CIFAR-100, which come as an archive of pickled batches."""

import os
import posixpath
import tarfile
from pathlib import Path
from typing import Any

import numpy as np

from minigrad.vision.datasets._base import InMemory, Transform
from minigrad.vision.datasets._download import File, Source, given_file, locate
from minigrad.vision.datasets._pickles import read_dict


class Cifar10(InMemory):
    """Colour photographs of 10 kinds of things, 32 by 32: 50,000 for training, 10,000 for testing.

    A sample is an image and its label, int64 of shape ``[]``. With no path, the archive is looked
    for on this computer, and else downloaded once. Nothing is unpacked to the disk, and its pickles
    cannot run code.

    Args:
        data_file: An archive in the form of ``cifar-10-python.tar.gz``, which may be your own.
        mode: 'train' or 'test'.
        transform: A function that each image goes through when it is read.
        download: Allow a download.
        backend: 'pil' for Pillow images; or 'cv2' for RGB arrays ``[32, 32, 3]``, which are uint8
            until the transform has run, and then floats. None stands for the current one.

    Attributes:
        data (list[tuple[ndarray, int]]): Each image as uint8 ``[3072]``, channel by channel, with
            its label.

    Raises:
        FileNotFoundError: The archive is missing, and was not downloaded.
        ValueError: It is cut short, or is the wrong one.

    Examples:
        >>> import pickle, tarfile
        >>> from pathlib import Path
        >>> import numpy as np
        >>> from minigrad.vision import datasets
        >>> batch = {b'data': np.zeros((2, 3072), 'uint8'), b'labels': [6, 9]}
        >>> size = Path('data_batch_1').write_bytes(pickle.dumps(batch))
        >>> with tarfile.open('tiny.tar', 'w') as archive:
        ...     archive.add('data_batch_1')
        >>> image, label = datasets.Cifar10('tiny.tar', backend='cv2')[1]
        >>> image.shape, int(label)
        ((32, 32, 3), 9)
    """

    _source = Source(
        "cifar", ("https://dataset.bj.bcebos.com/cifar/", "https://www.cs.toronto.edu/~kriz/")
    )
    _file = File("cifar-10-python.tar.gz", "c58f30108f718f92721af3b95e74349a")
    _members, _labels = ("data_batch", "test_batch"), "labels"

    def __init__(
        self,
        data_file: str | os.PathLike[str] | None = None,
        mode: str = "train",
        transform: Transform = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(mode, transform, backend)
        if data_file is None:
            (path,) = locate(self._source, [self._file], download)
        else:
            path = given_file("data_file", data_file)
        self.data_file = str(path)
        try:
            self.data = self._read(path, self._members[self.mode == "test"])
        except (PermissionError, MemoryError):
            raise
        except Exception as error:  # a damaged pickle can raise anything
            reason = str(error).partition(":\n")[0]  # tarfile goes on to list each format it tried
            raise ValueError(
                f"{path} is cut short, or is not an archive like {self._file.name} ({reason}). "
                f"Fetch it again from {self._source.addresses[0]}{self._file.name}"
            ) from None

    def _read(self, path: Path, prefix: str) -> list[tuple[Any, int]]:
        batches = {}
        with tarfile.open(path) as archive:
            for member in archive:
                name = posixpath.basename(member.name)
                if name.startswith(prefix) and (file := archive.extractfile(member)):
                    batches[member.name] = self._samples(name, read_dict(file))
            stream: Any = archive.fileobj
            while stream.read(2**20):  # gzip compares its checksum only at the very end
                pass
        if not batches:
            raise ValueError(f"it has no file whose name starts with {prefix!r}")
        return [sample for name in sorted(batches) for sample in batches[name]]

    def _samples(self, name: str, batch: dict[str, Any]) -> list[tuple[Any, int]]:
        images, labels = np.array(batch.get("data")), np.array(batch.get(self._labels))
        if images.dtype != np.uint8 or images.shape[1:] != (3072,):
            raise ValueError(f"the 'data' of {name} is not uint8 of shape [N, 3072]")
        if labels.dtype.kind not in "iu" or labels.shape != images.shape[:1]:
            raise ValueError(f"the {self._labels!r} of {name} are not one integer for each image")
        return list(zip(images, labels.tolist(), strict=True))

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        pixels, label = self.data[index]
        image = self._image(np.asarray(pixels).reshape(3, 32, 32).transpose(1, 2, 0))
        return image, np.array(label, np.int64)


class Cifar100(Cifar10):
    """The same as :api:`~minigrad.vision.datasets.Cifar10`, with 100 kinds of things.

    Args:
        data_file: An archive in the form of ``cifar-100-python.tar.gz``.
        mode: 'train' or 'test'.
        transform: A function that each image goes through when it is read.
        download: Allow a download.
        backend: 'pil' or 'cv2', if not the current one.

    Examples:
        >>> import pickle, tarfile
        >>> from pathlib import Path
        >>> import numpy as np
        >>> from minigrad.vision import datasets
        >>> batch = {b'data': np.zeros((1, 3072), 'uint8'), b'fine_labels': [99]}
        >>> size = Path('train').write_bytes(pickle.dumps(batch))
        >>> with tarfile.open('tiny.tar', 'w') as archive:
        ...     archive.add('train')
        >>> int(datasets.Cifar100('tiny.tar', backend='cv2')[0][1])
        99
    """

    _file = File("cifar-100-python.tar.gz", "eb9058c3a382ffc7106e4002c42a8d85")
    _members, _labels = ("train", "test"), "fine_labels"

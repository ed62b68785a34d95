"""Data sets of image files, each of which is read when its sample is asked for."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from minigrad._base import caller
from minigrad.io import Dataset
from minigrad.vision.datasets._base import Transform
from minigrad.vision.image import get_image_backend, image_load, to_rgb
from minigrad.vision.transforms.base import require_transform

IMG_EXTENSIONS = (".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp")


def default_loader(path: str) -> Any:
    """Read a file as RGB, for either backend."""
    image = image_load(path)
    return to_rgb(image) if get_image_backend() == "pil" else image[..., ::-1].copy()


def _is_shown(name: str) -> bool:
    """Jupyter and macOS leave folders and files of their own among the images."""
    return not name.startswith(".") and name != "__MACOSX"


def _refuse(error: OSError) -> None:
    """os.walk would leave out a folder that it cannot list, and say nothing."""
    raise type(error)(f"{error.filename} cannot be read: {error.strerror}. Allow that, or move it.")


class _Folder(Dataset):
    samples: list[Any]

    def __init__(
        self,
        root: str | os.PathLike[str],
        loader: Callable[[str], Any] | None = None,
        extensions: Sequence[str] | None = None,
        transform: Transform = None,
        is_valid_file: Callable[[str], bool] | None = None,
    ) -> None:
        folder = os.path.expanduser(root)
        if not os.path.isdir(folder):
            raise FileNotFoundError(f"{os.path.abspath(folder)} is not a folder; check the path")
        if isinstance(extensions, str):
            raise TypeError(f"extensions must be a list, such as [{extensions!r}]")
        if transform is not None:
            require_transform(transform)
        self.root, self.loader, self.transform = root, loader or default_loader, transform
        self.extensions = IMG_EXTENSIONS if extensions is None and not is_valid_file else extensions
        self._scan(folder, is_valid_file)

    def _scan(self, folder: str, is_valid_file: Callable[[str], bool] | None) -> None:
        raise NotImplementedError

    def _files(self, folder: str, is_valid_file: Callable[[str], bool] | None) -> list[str]:
        ends = ("",) if self.extensions is None else tuple(e.lower() for e in self.extensions)
        found: list[tuple[str, str]] = []
        above: dict[str, set[str]] = {}  # the real folders on the way to each
        for parent, folders, names in os.walk(folder, onerror=_refuse, followlinks=True):
            way, real = above.pop(parent, set()), os.path.realpath(parent)
            if real in way:  # a link that leads back would list the same images again and again
                folders.clear()
                continue
            folders[:] = filter(_is_shown, folders)
            above.update({os.path.join(parent, name): way | {real} for name in folders})
            found += [(parent, n) for n in names if _is_shown(n) and n.lower().endswith(ends)]
        return list(filter(is_valid_file, [os.path.join(*each) for each in sorted(found)]))

    def _none_found(self, where: str) -> str:
        wanted = f"ends in {', '.join(self.extensions)}" if self.extensions else "is valid"
        return f"found no file {where} that {wanted}."

    def _require_samples(self, where: str, advice: str) -> None:
        if not self.samples:
            raise RuntimeError(f"{self._none_found(where)} {advice}")

    def _load(self, path: str) -> Any:
        image = self.loader(path)
        return image if self.transform is None else self.transform(image)

    def __len__(self) -> int:
        return len(self.samples)


class DatasetFolder(_Folder):
    """Images that are sorted into one folder for each class, as in ``root/cat/1.png``.

    A sample is an image and its class's number. Names that start with a dot are passed over, and
    so is ``__MACOSX``.

    Args:
        root: The folder that holds the classes' folders.
        loader: Reads a file, given its path. With None it is read as RGB, in the kind of image
            that :api:`~minigrad.vision.set_image_backend` chose.
        extensions: How the files' names end, if not as those of the common image formats.
        transform: A function that each image goes through when it is read.
        is_valid_file: Says, given a path, whether to take the file.

    Attributes:
        classes (list[str]): The folders' names, sorted.
        class_to_idx (dict[str, int]): The number of each.
        samples (list[tuple[str, int]]): Each file's path and class.
        targets (list[int]): Each file's class.

    Examples:
        >>> # doctest: +REQUIRES(module:PIL)
        >>> import os
        >>> import minigrad as mg
        >>> from PIL import Image
        >>> for name in ('dog', 'cat'):
        ...     os.makedirs(f'pets/{name}')
        ...     Image.new('L', (4, 3)).save(f'pets/{name}/1.png')
        >>> pets = mg.vision.datasets.DatasetFolder('pets', transform=mg.vision.ToTensor())
        >>> image, label = pets[1]
        >>> pets.classes, image.shape, label
        (['cat', 'dog'], [3, 3, 4], 1)
    """

    def _scan(self, folder: str, is_valid_file: Callable[[str], bool] | None) -> None:
        names = filter(_is_shown, os.listdir(folder))
        self.classes = sorted(name for name in names if os.path.isdir(os.path.join(folder, name)))
        self.class_to_idx = {name: i for i, name in enumerate(self.classes)}
        self.samples = [
            (path, i)
            for i, name in enumerate(self.classes)
            for path in self._files(os.path.join(folder, name), is_valid_file)
        ]
        self.targets = [i for _, i in self.samples]
        advice = "Put each class in a folder of its own, or use ImageFolder if there are none."
        self._require_samples(f"in the folders inside {folder}", advice)
        if empty := [
            self.classes[i] for i in sorted({*range(len(self.classes))} - {*self.targets})
        ]:
            advice = "Each still counts as a class: move it away, or give other extensions."
            where = f"in the folders {empty} inside {folder}"
            caller.warn(f"{self._none_found(where)} {advice}")

    def __getitem__(self, index: int) -> tuple[Any, int]:
        path, target = self.samples[index]
        return self._load(path), target


class ImageFolder(_Folder):
    """All the images in a folder, at any depth, with no labels. A sample is a list of one image.

    Args:
        root: The folder.
        loader: As in :api:`~minigrad.vision.datasets.DatasetFolder`.
        extensions: How the files' names end, if not as those of the common image formats.
        transform: A function that each image goes through when it is read.
        is_valid_file: Says, given a path, whether to take the file.

    Attributes:
        samples (list[str]): The files' paths.

    Examples:
        >>> # doctest: +REQUIRES(module:PIL)
        >>> import os
        >>> import minigrad as mg
        >>> from PIL import Image
        >>> os.mkdir('photos')
        >>> Image.new('RGB', (4, 3)).save('photos/1.jpg')
        >>> [image.size for (image,) in mg.vision.datasets.ImageFolder('photos')]
        [(4, 3)]
    """

    def _scan(self, folder: str, is_valid_file: Callable[[str], bool] | None) -> None:
        self.samples = self._files(folder, is_valid_file)
        self._require_samples(f"in {folder}", "Check the path and the extensions.")

    def __getitem__(self, index: int) -> list[Any]:
        return [self._load(self.samples[index])]

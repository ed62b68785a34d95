"""A place is the name of a device, with the methods of Paddle's place objects."""

import operator
from typing import Any, Self

from minigrad._base import as_paddle


class Place(str):
    """What ``x.place`` gives. It is the string 'cpu', 'gpu' or 'sim', with two methods more.

    After :api:`minigrad.install_as` it prints as in Paddle, ``Place(gpu:0)``, since courses cut
    the card's number out of that text.

    Examples:
        >>> import minigrad as mg
        >>> place = mg.ones([2]).place
        >>> place, place.is_cpu_place()
        ('cpu', True)
    """

    __slots__ = ()

    def is_cpu_place(self) -> bool:
        """Tell whether this is 'cpu'."""
        return self == "cpu"

    def is_gpu_place(self) -> bool:
        """Tell whether this is 'gpu', or 'sim', which stands in for it."""
        return self != "cpu"

    def __str__(self) -> str:
        name = str.__str__(self)
        if not as_paddle.is_on():
            return name
        return "Place(cpu)" if name == "cpu" else f"Place({name}:0)"

    def __reduce__(self) -> tuple[Any, ...]:
        return place_named, (str.__str__(self),)


class CPUPlace(Place):
    """Paddle's way to write 'cpu'.

    Examples:
        >>> import minigrad as mg
        >>> mg.to_tensor([1.0], place=mg.CPUPlace()).place
        'cpu'
    """

    __slots__ = ()

    def __new__(cls) -> Self:
        return super().__new__(cls, "cpu")


class CUDAPlace(Place):
    """Paddle's way to write 'gpu'. The card is looked for when the place is first used.

    Args:
        device_id (int, optional): Only 0. Choose a card with ``CUDA_VISIBLE_DEVICES``. Default: 0.

    Examples:
        >>> import minigrad as mg
        >>> mg.CUDAPlace(0)
        'gpu'
    """

    __slots__ = ()

    def __new__(cls, device_id: int = 0) -> Self:
        if operator.index(device_id) != 0:
            raise ValueError(f"there is no card {device_id}: {ONE_CARD}")
        return super().__new__(cls, "gpu")


ONE_CARD = "minigrad uses one GPU, number 0. Choose which with the variable CUDA_VISIBLE_DEVICES"
_PLACES = {"cpu": CPUPlace(), "gpu": CUDAPlace(), "sim": Place("sim")}


def place_named(name: str) -> Place:
    """Give the place of a device."""
    return _PLACES[name]

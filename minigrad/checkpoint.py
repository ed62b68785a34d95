"""Save and load nested values as one safetensors file. Loading never runs code from the file.

The tensors are stored under dotted names, so any safetensors reader can open them. The rest is
JSON in the metadata, where each container is tagged with its kind, as in ``{"tuple": [1, 2]}``.
"""

from __future__ import annotations

import io
import json
import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from minigrad import device
from minigrad._base import dtypes
from minigrad._base.tensor_file import DTYPES, deserialize, serialize
from minigrad._base.variable import wrap
from minigrad.autograd.observer import graph_break
from minigrad.tensor import Tensor
from minigrad_kernels.arrays import Array, to_device

if TYPE_CHECKING:
    from pathlib import Path

VERSION = 1
MAX_BYTES = 4 * 2**30
MAX_HEADER_BYTES = 64 * 2**20  # the names, the structure and the plain values
MAX_VALUES = 2_000_000
MAX_DEPTH = 64

_WIDER = {"f": "float32", "i": "int32", "u": "int64"}


def save(obj: Any, path: str | os.PathLike[str] | io.BytesIO) -> None:
    """Write a checkpoint. If that fails or is killed, the old file stays whole. See :chapter:`8`.

    The file is in the safetensors format, so PyTorch and Paddle can read a flat state dict from it.
    It may hold 4 GiB of tensors, and two million values nested 64 deep that take 64 MiB as text.

    Args:
        obj: Tensors, ndarrays, numbers, strings, booleans and None, in dicts, lists and tuples. For
            a layer or an optimizer, give its ``state_dict()``.
        path: The file, or a ``BytesIO`` to write to. Missing folders are made.

    Raises:
        TypeError: Something in ``obj`` cannot be saved. The message says where it is.
        ValueError: ``obj`` is beyond a limit.
        OSError: The file cannot be written.

    Examples:
        >>> import minigrad as mg
        >>> net = mg.nn.Linear(2, 3)
        >>> mg.save({'model': net.state_dict(), 'epoch': 7}, 'run.safetensors')
        >>> checkpoint = mg.load('run.safetensors')
        >>> checkpoint['epoch'], list(checkpoint['model'])
        (7, ['weight', 'bias'])
    """
    from minigrad._files import replace_file

    graph_break("save()")
    file, packer = _file(path, "save(obj, path)"), _Packer()
    text = json.dumps({"version": VERSION, "structure": packer.pack(obj, "", 0)})
    data = b""
    if len(text) + sum(map(len, packer.arrays)) <= MAX_HEADER_BYTES:
        data = serialize(packer.arrays, {"minigrad": text})
    if not 0 < int.from_bytes(data[:8], "little") <= MAX_HEADER_BYTES:
        raise ValueError(
            f"the names and plain values take over {MAX_HEADER_BYTES >> 20} MiB. "
            "Put long lists of numbers into one ndarray."
        )
    if not isinstance(file, io.BytesIO):
        file.parent.mkdir(parents=True, exist_ok=True)
        replace_file(file, data)
    else:
        file.write(data)


class _Packer:
    """Turns an object into JSON, and collects its arrays on the way."""

    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}
        self.values = self.bytes = 0

    def pack(self, value: Any, name: str, depth: int) -> Any:
        self.values += 1
        if depth > MAX_DEPTH or self.values > MAX_VALUES:
            raise ValueError(
                f"a checkpoint holds at most {MAX_VALUES:,} values, nested {MAX_DEPTH} deep. Put "
                "long lists of numbers into one ndarray, and look for a list that holds itself."
            )
        if isinstance(value, np.generic) and value.dtype.kind in "biuf":
            value = value.item()
        if value is None or isinstance(value, (bool, int, float, str)):
            return value
        if isinstance(value, (Tensor, np.ndarray)):
            return {"tensor" if isinstance(value, Tensor) else "array": self._store(value, name)}
        prefix, depth = f"{name}." if depth else "", depth + 1
        if isinstance(value, Mapping):
            pairs = [
                [self.pack(key, name, depth), self.pack(item, f"{prefix}{key}", depth)]
                for key, item in value.items()
            ]
            return {"dict": pairs}
        if isinstance(value, (list, tuple)):
            items = [self.pack(item, f"{prefix}{i}", depth) for i, item in enumerate(value)]
            return {"list" if isinstance(value, list) else "tuple": items}
        advice = "its state_dict()" if hasattr(value, "state_dict") else "tensors and plain values"
        raise TypeError(f"cannot save the {type(value).__name__}{_at(name)}; save {advice} instead")

    def _store(self, value: Tensor | np.ndarray[Any, Any], name: str) -> str:
        dtype = value.dtype.newbyteorder("<")
        if dtype not in DTYPES.values() or isinstance(value, np.ma.MaskedArray):
            raise TypeError(
                f"cannot save the {type(value).__name__} of {value.dtype}{_at(name)}; "
                "save a plain array of real numbers, or its tolist(), instead"
            )
        self.bytes += value.size * dtype.itemsize
        if self.bytes > MAX_BYTES:
            raise ValueError(f"the tensors take over {MAX_BYTES >> 30} GiB; save them in parts")
        name = name.encode("utf-8", "replace").decode("utf-8")
        while name in self.arrays or name == "__metadata__":  # {"a.b": x} beside {"a": {"b": y}}
            name += f"#{len(self.arrays)}"
        # safetensors copies memory as it lies, which would scramble a transposed view.
        self.arrays[name] = np.asarray(value, dtype, order="C")
        return name


def load(path: str | os.PathLike[str] | io.BytesIO, *, return_numpy: bool = False) -> Any:
    """Read what :api:`minigrad.save` wrote, or a plain safetensors file from PyTorch or Paddle.

    Tensors come back on the current device, with ``stop_gradient=True``. A numpy scalar comes
    back as a Python number, and any kind of dict, list or tuple as the plain kind.

    Args:
        path: The file, within the limits of ``save``. Or a ``BytesIO``, from which each call reads
            the next checkpoint.
        return_numpy: Give each tensor as an ndarray.

    Returns:
        What was saved. A plain file gives a dict of tensors, in which a narrow dtype that minigrad
        lacks, such as float16 or bfloat16, is widened.

    Raises:
        ValueError: The file is cut short, of another format, or from a newer minigrad.
        OSError: The file cannot be read.

    Examples:
        >>> import minigrad as mg
        >>> mg.save(mg.nn.Linear(2, 3).state_dict(), 'model.safetensors')
        >>> net = mg.nn.Linear(2, 3)
        >>> net.set_state_dict(mg.load('model.safetensors'))
        ([], [])
    """
    graph_break("load()")
    data, end = _read(_file(path, "load(path)"))
    tensor = _widened if return_numpy else _to_tensor
    try:
        arrays = {name: _to_array(name, **entry) for name, entry in deserialize(data)}
        text = (json.loads(data[8:end]).get("__metadata__") or {}).get("minigrad")
        if text is None:
            return {name: tensor(arrays[name]) for name in sorted(arrays)}
        saved = json.loads(text)
        if saved["version"] == VERSION:
            return _unpack(saved["structure"], arrays, tensor, 0)
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise ValueError(
            f"{path} is damaged, cut short or not readable here ({error!s:.200}). "
            "Copy or save it again."
        ) from None
    raise ValueError(
        f"{path} has checkpoint format {saved['version']!r:.20}, but this minigrad reads format "
        f"{VERSION}. Load it with the newer minigrad that saved it."
    )


def _read(file: Path | io.BytesIO) -> tuple[bytes, int]:
    """Read what starts as a safetensors file does, and find where its header ends."""
    if not isinstance(file, io.BytesIO):
        with open(file, "rb") as stream:
            end = _header_end(stream, str(file), file.stat().st_size)
            return stream.read(), end
    start, size = file.tell(), file.getbuffer().nbytes
    if 0 < size <= start:
        raise ValueError("the BytesIO is at its end; call its seek(0) before load")
    end = _header_end(file, "the BytesIO", size - start)
    head = file.read(end)
    try:  # another checkpoint may follow, so read only as far as this one's last tensor
        entries = [entry for name, entry in json.loads(head[8:]).items() if name != "__metadata__"]
        return head + file.read(max([each["data_offsets"][1] for each in entries], default=0)), end
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError):
        return head, end  # deserialize says what is wrong with it


def _header_end(stream: BinaryIO, name: str, size: int) -> int:
    """Look at the first bytes, and leave the stream where it was."""
    start = stream.read(9)
    stream.seek(-len(start), os.SEEK_CUR)
    header = int.from_bytes(start[:8], "little")
    if start[8:] != b"{" or header >= 2**32:
        pickled = start[:2] in (b"PK", b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")
        raise ValueError(
            f"{name} is a pickle or a zip archive, as torch.save and paddle.save write. "
            "Loading one can run any code, so convert it to safetensors where it was made."
            if pickled
            else f"{name} is {'no safetensors file' if start else 'empty'}. "
            "Give a file that minigrad.save wrote."
        )
    if header > MAX_HEADER_BYTES or size - 8 - header > MAX_BYTES:
        raise ValueError(
            f"{name} is over the limit of {MAX_BYTES >> 30} GiB of tensors and "
            f"{MAX_HEADER_BYTES >> 20} MiB of header; save it in parts"
        )
    return 8 + header


def _to_array(name: str, dtype: str, shape: list[int], data: bytes) -> Array:
    if dtype == "BF16":  # the upper half of a float32
        return (np.frombuffer(data, "<u2").astype(np.uint32) << 16).view(np.float32).reshape(shape)
    if dtype not in DTYPES:
        raise ValueError(f"{name!r} has the dtype {dtype}, which numpy lacks")
    return np.frombuffer(data, DTYPES[dtype]).reshape(shape).copy()


def _widened(array: Array) -> Array:
    dtype = array.dtype if array.dtype in dtypes.SUPPORTED else _WIDER[array.dtype.kind]
    return array.astype(dtypes.to_dtype(dtype), casting="safe", copy=False)


def _to_tensor(array: Array) -> Tensor:
    return wrap(to_device(_widened(array), device.get_device()))


def _unpack(
    value: Any, arrays: dict[str, Array], tensor: Callable[[Array], Any], depth: int
) -> Any:
    """Undo ``_Packer.pack``. Each array is taken once, so a small file stays small in memory."""
    if depth > MAX_DEPTH:
        raise ValueError(f"it is nested over {MAX_DEPTH} deep")
    depth += 1
    match value:
        case None | int() | float() | str():
            return value
        case {"tensor": name}:
            return tensor(arrays.pop(name))
        case {"array": name}:
            return arrays.pop(name)
        case {"list": [*items]}:
            return [_unpack(item, arrays, tensor, depth) for item in items]
        case {"tuple": [*items]}:
            return tuple(_unpack(item, arrays, tensor, depth) for item in items)
        case {"dict": [*pairs]}:
            return {
                _unpack(k, arrays, tensor, depth): _unpack(v, arrays, tensor, depth)
                for k, v in pairs
            }
    raise ValueError("its structure has a part of an unknown kind")


def _file(path: Any, usage: str) -> Path | io.BytesIO:
    if isinstance(path, io.BytesIO):
        return path
    if not isinstance(path, (str, os.PathLike)):
        raise TypeError(f"the path in {usage} must be a file name, not {type(path).__name__}")
    from pathlib import Path  # only now, since it is slow to import

    file = Path(path)
    if file.exists() and not file.is_file():
        raise OSError(f"{file} is a folder or a device; name a file, such as run.safetensors")
    return file


def _at(name: str) -> str:
    return f" at {name!r}" if name else ""

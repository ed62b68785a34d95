"""The safetensors format: its own package does the work, or this file where there is none.

A file is eight bytes that give the header's length, the header in JSON, and then the tensors'
bytes with no gaps. The package is written in Rust, and has no build for a browser.
"""

import json
from typing import Any

from minigrad_kernels.arrays import Array

# The format's names for numpy's dtypes, in the order in which it stores them: the widest first.
DTYPES = {
    **{"U64": "<u8", "I64": "<i8", "F64": "<f8", "F32": "<f4", "U32": "<u4", "I32": "<i4"},
    **{"F16": "<f2", "U16": "<u2", "I16": "<i2", "I8": "<i1", "U8": "<u1", "BOOL": "?"},
}


def serialize(arrays: dict[str, Array], metadata: dict[str, str]) -> bytes:
    """Give the bytes of a file. The arrays are in C order, and have dtypes from DTYPES."""
    try:
        import safetensors.numpy
    except ImportError:
        return _serialize(arrays, metadata)
    return safetensors.numpy.save(arrays, metadata)


def deserialize(data: bytes) -> list[tuple[str, dict[str, Any]]]:
    """Give each tensor's name, with its ``dtype``, ``shape`` and ``data``, or raise ValueError."""
    try:
        import safetensors
    except ImportError:
        return _deserialize(data)
    try:
        return list(safetensors.deserialize(data))  # type: ignore[no-untyped-call, unused-ignore]
    except safetensors.SafetensorError as error:
        raise ValueError(str(error)) from None


def _serialize(arrays: dict[str, Array], metadata: dict[str, str]) -> bytes:
    header: dict[str, Any] = {"__metadata__": metadata}
    parts, end = [], 0
    for kind, dtype in DTYPES.items():
        for name in sorted(name for name, array in arrays.items() if array.dtype == dtype):
            parts.append(arrays[name].tobytes())
            start, end = end, end + len(parts[-1])
            header[name] = {
                "dtype": kind,
                "shape": arrays[name].shape,
                "data_offsets": [start, end],
            }
    text = json.dumps(header, ensure_ascii=False, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    return b"".join([len(text).to_bytes(8, "little"), text, *parts])


def _deserialize(data: bytes) -> list[tuple[str, dict[str, Any]]]:
    start = 8 + int.from_bytes(data[:8], "little")
    header, body = json.loads(data[8:start].decode()), memoryview(data)[start:]
    metadata = header.pop("__metadata__", None) or {}
    if not isinstance(metadata, dict) or not all(type(each) is str for each in metadata.values()):
        raise ValueError("its metadata is not text")
    entries, end = [], 0
    for name, entry in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
        dtype, shape, (first, last) = entry["dtype"], entry["shape"], entry["data_offsets"]
        if not all(type(number) is int and number >= 0 for number in [*shape, first, last]):
            raise ValueError(f"{name!r} has a shape or an offset that is no whole number")
        # Whoever makes an array of the bytes finds out if there are too few or too many.
        if first != end or last < first:
            raise ValueError(f"{name!r} does not lie where the header says")
        entries.append((name, {"dtype": dtype, "shape": shape, "data": body[first:last]}))
        end = last
    if start + end != len(data):
        raise ValueError(f"it has {len(data):,} bytes, but its header describes {start + end:,}")
    return entries

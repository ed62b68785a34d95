"""Keep a reader's edits and answers on disk, since a browser keeps them for one port alone.

Each is a file of its own, so two servers can share the folder. Of two versions, the later wins.
"""

import contextlib
import hashlib
import json
import threading
from pathlib import Path
from typing import Any

from minigrad._files import replace_file

FORMAT = 1

Entry = dict[str, Any]  # its name, its code or None once it is reset, its time, and any verdict

_lock = threading.Lock()


def work_dir() -> Path:
    """Not in the cache, which may be deleted at any time."""
    from platformdirs import user_data_path

    return user_data_path("minigrad", appauthor=False) / "book-work"


def save(folder: Path, entry: Any) -> None:
    """Keep an entry, unless a later one has its name. Raise ValueError if it is no entry."""
    if not _is_entry(entry):
        raise ValueError("saved work is an object with a name, a code and a time")
    file = folder / f"{hashlib.sha256(ascii(entry['name']).encode()).hexdigest()[:32]}.json"
    with _lock:
        if (kept := _read(file)) is None or kept["time"] < entry["time"]:
            folder.mkdir(parents=True, exist_ok=True)
            replace_file(file, json.dumps(entry | {"format": FORMAT}).encode())


def load(folder: Path) -> list[Entry]:
    """Read every entry. A damaged file costs only itself."""
    return [entry for file in sorted(folder.glob("*.json")) if (entry := _read(file))]


def _read(file: Path) -> Entry | None:
    with contextlib.suppress(OSError, ValueError, RecursionError):
        entry: Entry = json.loads(file.read_bytes())
        return entry if _is_entry(entry) else None
    return None


def _is_entry(entry: Any) -> bool:
    match entry:
        case {"name": str(), "code": str() | None, "time": int()}:
            return True
    return False

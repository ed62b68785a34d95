"""Where builds and pictures are kept between runs, and under what names."""

import hashlib
import os
from pathlib import Path


def cache_dir() -> Path:
    """Where builds and pictures are kept. All of it can be deleted at any time."""
    if chosen := os.environ.get("MINIGRAD_CACHE"):
        return Path(chosen).resolve()
    from platformdirs import user_cache_path  # the browser has none

    return user_cache_path("minigrad", appauthor=False)


def figure_cache() -> Path:
    """Where pictures are kept, for all languages and all builds."""
    return cache_dir() / "figures"


def short_digest(*parts: object) -> str:
    """A name for a file or folder that changes whenever one of the parts does."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]

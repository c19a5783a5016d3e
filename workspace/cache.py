"""Results that can be recomputed, in a folder that may be deleted at any time."""

from pathlib import Path
from typing import Any

from flask import Flask
from flask_caching import Cache
from flask_caching.backends import FileSystemCache


class DisposableCache(FileSystemCache):
    def set(self, *arguments: Any, **options: Any) -> bool:
        Path(self._path).mkdir(0o700, exist_ok=True)  # cachelib makes it only once
        return super().set(*arguments, **options)


def open_cache(server: Flask, folder: Path) -> Cache:
    config = {
        "CACHE_TYPE": f"{__name__}.{DisposableCache.__name__}",
        "CACHE_DIR": str(folder),
        "CACHE_DEFAULT_TIMEOUT": 0,
        "CACHE_THRESHOLD": 5000,
    }
    return Cache(server, config=config)

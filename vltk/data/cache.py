"""A directory for the files that an adapter derives from a data set."""

import atexit
import os
import shutil
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from vltk.files import cache_folder


def get_writable_cache_directory(name: str) -> Path:
    """Return the cache's subdirectory `name`, or a temporary one if the cache is read-only."""
    directory = cache_folder(name)
    with suppress(OSError):
        directory.mkdir(parents=True, exist_ok=True)
        if os.access(directory, os.W_OK):
            return directory
    return _create_temporary_directory(name)


@cache
def _create_temporary_directory(name: str) -> Path:
    directory = Path(tempfile.mkdtemp(prefix=f"vltk-{name}-"))
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    return directory

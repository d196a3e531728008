"""What the generated data sets share: they are written once, to the cache, as JSON Lines."""

from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from vltk.data.adapters.jsonl import JsonLines
from vltk.files import cache_folder


class Generated(JsonLines):
    def recognises(self, root: Path) -> bool:
        return False

    def written_once(self, name: str, write: Callable[[Path], None]) -> Path:
        """The samples file in the cache's folder `name`, which `write` makes if it is absent."""
        samples = cache_folder(name) / "samples.jsonl"
        samples.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(samples.with_suffix(".lock")):
            if not samples.exists():
                write(samples)
        return samples

"""The hidden `.FILE.inputs` beside an output file: what each of its rows was computed from."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vltk.data.images import ImageError, image_digest
from vltk.data.seeding import seed_from
from vltk.sample import Sample

# An id, and how many earlier inputs have it: two splits of a samples file may share ids.
RowKey = tuple[str, int]


class ManifestEntry(NamedTuple):
    sample_id: str
    occurrence: int
    image_hash: str | None
    request_hash: int
    config_hash: int

    def format_line(self) -> str:
        """Put the line break first, so that a truncated entry cannot corrupt the next one."""
        return "\n" + json.dumps(self._asdict())


def get_manifest_path(output_path: Path) -> Path:
    return output_path.with_name(f".{output_path.name}.inputs")


def is_manifest(path: Path) -> bool:
    """Return whether `path` starts as a manifest does. Those of version 0.1.0 hold lists."""
    with path.open("rb") as file:
        start = file.read(14)
    return b'\n{"sample_id":'.startswith(start) or start.startswith(b'\n["')


def read_manifest_entries(output_path: Path) -> dict[RowKey, ManifestEntry]:
    """Return the latest entry for each row, in the order of writing."""
    entries: dict[RowKey, ManifestEntry] = {}
    with suppress(FileNotFoundError):
        for line in get_manifest_path(output_path).read_text("ascii", "replace").splitlines():
            with suppress(ValueError, TypeError):
                entry = ManifestEntry(**json.loads(line))
                entries.pop((entry.sample_id, entry.occurrence), None)
                entries[entry.sample_id, entry.occurrence] = entry
    return entries


def hash_request(sample: Sample) -> int:
    """Hash a model's inputs other than the image."""
    words = None
    if sample.words is not None:
        words = [(word.text, word.outline(), word.page) for word in sample.words]
    return seed_from(sample.question, sorted(sample.asked_fields or ()), words)


def hash_image(sample: Sample) -> str | None:
    """Return the digest of the sample's image, or None if it cannot be read."""
    with suppress(ImageError):
        return image_digest(sample.image)
    return None

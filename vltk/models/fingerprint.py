"""One content hash for a saved model."""

import hashlib
from pathlib import Path

from vltk.models.model_files import list_model_files, require_readable_files


def compute_model_fingerprint(model_directory: Path) -> str:
    """Return a SHA-256 digest of the relative path and content of every file of a saved model.

    Documentation and system files are excluded, so a hub snapshot has its source's fingerprint.
    """
    require_readable_files(model_directory)
    digest = hashlib.sha256()
    for relative_path, path in list_model_files(model_directory).items():
        digest.update(relative_path.encode(errors="surrogateescape") + b"\0")
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()

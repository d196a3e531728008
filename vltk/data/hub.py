"""Downloading a data set from the Hugging Face hub."""

from fnmatch import fnmatch
from pathlib import Path

from vltk.errors import VltkError

_ADDRESS_FORMAT = "hf://datasets/OWNER/NAME[@REVISION][/PATH]"


def is_hub_address(root: object) -> bool:
    return isinstance(root, str) and root.startswith("hf://")


def download_dataset(address: str, config_name: str | None = None) -> Path:
    """Download the files of one configuration, and return the local path that `address` names.

    Only files are downloaded: a loading script is never run.
    """
    import huggingface_hub

    from vltk.data.data_files import read_card_patterns
    from vltk.data.hub_errors import wrap_hub_errors

    with wrap_hub_errors(f"'{address}' does not match {_ADDRESS_FORMAT}"):
        uri = huggingface_hub.parse_hf_uri(address)
    if uri.type != "dataset" or ".." in uri.path_in_repo.split("/"):
        raise VltkError(f"'{address}' does not match {_ADDRESS_FORMAT}.")

    def download_files(patterns: list[str] | None) -> Path:
        snapshot = huggingface_hub.snapshot_download(
            uri.id, repo_type="dataset", revision=uri.revision, allow_patterns=patterns
        )
        return Path(snapshot).absolute()

    with wrap_hub_errors(f"'{address}' could not be downloaded"):
        if path := uri.path_in_repo.rstrip("/"):
            return download_files([path, f"{path}/*"]) / path
        card_patterns = read_card_patterns(download_files(["README.md"]), config_name)
        if card_patterns is not None:
            # `allow_patterns` uses fnmatch, whose "*" also matches "/", and which has no "**/".
            patterns = [
                item.replace("**/", "*") for group in card_patterns.values() for item in group
            ]
        elif config_name is not None:
            patterns = [f"{config_name}/*"]
        else:
            return download_files(None)
        snapshot = download_files(patterns)
        if _has_embedded_images(snapshot, patterns):
            return snapshot
        return download_files(None)  # the table may name images anywhere in the repository


def _has_embedded_images(snapshot: Path, patterns: list[str]) -> bool:
    """Return whether a Parquet or Arrow file among `patterns` stores image bytes."""
    from vltk.data.arrow_files import is_arrow_file, read_first_row

    for path in filter(is_arrow_file, snapshot.rglob("*")):
        if any(fnmatch(path.relative_to(snapshot).as_posix(), pattern) for pattern in patterns):
            for value in read_first_row(path).values():
                if isinstance(value.get("bytes") if isinstance(value, dict) else value, bytes):
                    return True
    return False

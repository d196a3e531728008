"""From the address of an image in a Label Studio task to the local file. Nothing is downloaded."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path, PurePosixPath
from urllib.parse import parse_qs, unquote

from vltk.data.adapters.base import is_file
from vltk.data.images import find_images, has_image_suffix
from vltk.errors import VltkError, name_some

_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")
_UPLOAD_PATH = re.compile(r"(^|/)upload/")


class ImageResolver:
    def __init__(self, export_directory: Path, image_directory: Path | None) -> None:
        self.export_directory = export_directory
        self.image_directory = image_directory or export_directory

    def resolve_image(self, task_data: Mapping[str, object], location: str) -> Path:
        """Return the local file of the first image address in `task_data`, which may not exist."""
        for address in map(str, task_data.values()):
            url_path, _, query = address.partition("?")
            path = parse_qs(query).get("d", [unquote(url_path)])[0]  # "d" is local storage's path
            if has_image_suffix(path):
                return self._resolve_path(path, location)
        raise VltkError(f"{location}: nothing in its 'data' names an image file.")

    def get_sample_id(self, image: Path) -> str:
        for directory in (self.image_directory, self.export_directory):
            if image.is_relative_to(directory):
                return image.relative_to(directory).as_posix()
        return image.as_posix()

    def _resolve_path(self, address: str, location: str) -> Path:
        path = PurePosixPath(address.replace("\\", "/"))
        for directory in (self.image_directory, self.export_directory):
            if is_file(directory / path):
                return directory / path
        is_upload = bool(_UPLOAD_PATH.search(str(path)))
        names = [path.name, _UPLOAD_PREFIX.sub("", path.name)] if is_upload else [path.name]
        for name in names:
            matches = self._images_by_name.get(_sanitize_name(name), [])
            if not is_upload:
                matches = self._filter_by_directory(matches, path, is_url="://" in address)
            if len(matches) > 1:
                sample_ids = name_some([self.get_sample_id(match) for match in matches])
                raise VltkError(
                    f"{location}: '{address}' could be {sample_ids}. Rename the others."
                )
            if matches:
                return matches[0]
        if is_upload or "://" in address:
            return self.image_directory / names[-1]
        return self.image_directory / path

    def _filter_by_directory(
        self, images: list[Path], path: PurePosixPath, is_url: bool
    ) -> list[Path]:
        """Keep the images whose relative path ends `path` or ends with it, the longest first."""
        images = [image for image in images if _fold_case(image.name) == _fold_case(path.name)]
        matches_by_length = defaultdict(list)
        for image in images:
            parts = image.relative_to(self.image_directory).parts
            length = min(len(parts), len(path.parts))
            if parts[-length:-1] == path.parts[-length:-1]:
                matches_by_length[length].append(image)
        if matches_by_length:
            return matches_by_length[max(matches_by_length)]
        if not is_url:
            return []
        # A bucket's directories need not exist locally, but 2023/march is not 2024/march.
        return [
            image for image in images if len(image.relative_to(self.image_directory).parts) <= 2
        ]

    @cached_property
    def _images_by_name(self) -> dict[str, list[Path]]:
        index = defaultdict(list)
        for image in find_images(self.image_directory):
            index[_sanitize_name(image.name)].append(image)
        return index


def _sanitize_name(name: str) -> str:
    """Return `name` as an upload stores it, with underscores for spaces and no punctuation."""
    return re.sub(r"[^-\w.]", "", _fold_case(name).strip().replace(" ", "_"))


def _fold_case(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()

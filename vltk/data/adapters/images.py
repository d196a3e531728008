"""A folder of images with no labels, for the tasks that OCR can label."""

from collections.abc import Iterator
from pathlib import Path

from vltk.data.adapters.base import Adapter
from vltk.data.images import find_images
from vltk.errors import VltkError
from vltk.sample import SPLITS, Sample


class Images(Adapter):
    layout = "a folder of images; folders named train, val and test in it are those splits"

    def read(self, root: Path) -> Iterator[Sample]:
        if not (images := find_images(root)):
            raise VltkError(f"{root} holds no images. Expected {self.layout}.")
        for image in images:
            name = image.relative_to(root)
            split = next((split for split in SPLITS if name.parts[0].lower() == split), None)
            yield Sample(id=name.as_posix(), image=image, split=split)

"""Split COCO's val2017 photos for captioning: python benchmarks/coco_split.py COCO OUTPUT.jsonl

The split of a photo depends only on the SHA-256 hash of its file name, so every copy of val2017
gives it the same split. The limits select 500 validation and 500 test photos of the 4,556 that the
bundled captioner's data had.
"""

import hashlib
import sys
from pathlib import Path

from vltk.data.dataset import open_dataset
from vltk.files import json_line, write_text

VALIDATION_HASH_LIMIT = "1c80"
TEST_HASH_LIMIT = "37c0"


def get_split(file_name: str) -> str:
    digest = hashlib.sha256(file_name.encode()).hexdigest()
    if digest < VALIDATION_HASH_LIMIT:
        return "val"
    if digest < TEST_HASH_LIMIT:
        return "test"
    return "train"


if __name__ == "__main__":
    coco_directory, output_path = map(Path, sys.argv[1:])
    rows = [
        {
            "id": sample.image.name,
            "image": str(sample.image),
            "split": get_split(sample.image.name),
            "captions": sample.captions,
        }
        for sample in open_dataset(coco_directory, "coco").samples
    ]
    write_text(output_path, "".join(map(json_line, rows)))

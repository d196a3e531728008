import json

import pytest


@pytest.fixture(scope="session")
def coco_captions(shared_data):
    """Up-Down's candidates for 500 COCO images, and their references."""

    def read(name, field):
        lines = (shared_data / "scoring" / name).read_text(encoding="utf-8").splitlines()
        return {row["id"]: row[field] for row in map(json.loads, lines)}

    candidates = read("coco-updown.jsonl", "caption")
    references = read("coco-references.jsonl", "captions")
    return [candidates[image] for image in references], list(references.values())

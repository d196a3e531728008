"""Total-Text's curved words, with labels as rows, as the official text, or as MATLAB files."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from vltk.data.adapters.base import Adapter, find_near
from vltk.data.adapters.scene_text import is_dont_care, orient_words, polygon_and_text, read_matlab
from vltk.errors import VltkError
from vltk.files import read_lines, read_text
from vltk.sample import Sample, Split, Word, parse

_SPLITS: tuple[Split, ...] = ("train", "test")
_RECORD = re.compile(
    r"x:\s*\[\[([^\]]*)\]\],\s*y:\s*\[\[([^\]]*)\]\],\s*ornt:\s*\[([^\]]*)\],"
    r"\s*transcriptions:\s*\[(.*?)\]\s*(?=x:\s*\[\[|\Z)",
    re.DOTALL,
)
_QUOTED = re.compile(r"""u?(['"])(.*?)\1(?=\s|,|$)""", re.DOTALL)


class TotalText(Adapter):
    layout = "train_images/ with train_gts/, or Images/Train/ with poly_gt_ files; likewise test"
    protocol = "deteval"

    def recognises(self, root: Path) -> bool:
        return root.is_dir() and any(_labels(root, split) for split in _SPLITS)

    def read(self, root: Path) -> Iterator[Sample]:
        from vltk.data.images import find_images

        if not self.recognises(root):
            raise VltkError(f"{root} has no Total-Text labels. Expected {self.layout}.")
        for split in _SPLITS:
            folders = find_near(root, f"{split}_images", f"Images/{split.title()}") or [root]
            images = {image.stem: image for image in find_images(folders[0])}
            for stem, file in _labels(root, split).items():
                image = images.get(stem, folders[0] / f"{stem}.jpg")
                words = read_labels(file)
                orient_words(words, image)
                yield Sample(id=image.name, image=image, split=split, words=words)


def _labels(root: Path, split: Split) -> dict[str, Path]:
    """By their image's stem. Of a text and a MATLAB file, the text is the newer."""
    files = find_near(root, f"{split}_gts/img*.txt") or find_near(
        root, *(f"{above}{split.title()}/poly_gt_img*" for above in ("*/", "*/*/"))
    )
    by_suffix = sorted(files, key=lambda file: file.suffix)
    labels = {file.name.removeprefix("poly_gt_").partition(".")[0]: file for file in by_suffix}
    return dict(sorted(labels.items()))


def read_labels(path: Path) -> list[Word]:
    if path.suffix == ".mat":
        with read_matlab(path, "polygt") as variables:
            return [
                _word(path, xs.ravel().tolist(), ys.ravel().tolist(), "".join(text), "".join(kind))
                for _, xs, _, ys, text, kind in variables["polygt"]
            ]
    if not path.name.startswith("poly_gt_"):
        return [polygon_and_text(place, line) for place, line in read_lines(path)]
    content = read_text(path).strip()
    records = _RECORD.findall(content)
    if len(records) != len(re.findall(r"x:\s*\[\[", content)) or (content and not records):
        raise VltkError(f"{path}: expected records of x, y, ornt and transcriptions.")
    return [
        _word(path, xs.split(), ys.split(), _unquoted(text), _unquoted(kind))
        for xs, ys, kind, text in records
    ]


def _unquoted(text: str) -> str:
    """Python 2's list of strings, read without running it."""
    joined = " ".join(each for _, each in _QUOTED.findall(text))
    return joined.encode("latin-1", "backslashreplace").decode("unicode_escape", "replace")


def _word(path: Path, xs: Sequence[object], ys: Sequence[object], text: str, kind: str) -> Word:
    if len(xs) != len(ys):
        raise VltkError(f"{path}: '{text}' has {len(xs)} x values and {len(ys)} y values.")
    row = {"text": text, "polygon": list(zip(xs, ys, strict=True))}
    return parse(Word, row | {"ignore": kind == "#" or is_dont_care(text)}, str(path))

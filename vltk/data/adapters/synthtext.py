"""SynthText's 860,000 rendered scenes, as a stream."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from vltk.data.adapters.base import Adapter, Stream, find_near
from vltk.data.adapters.scene_text import read_matlab
from vltk.errors import VltkError
from vltk.sample import Sample, Word

_MOST_VAL, _VAL_SHARE = 1000, 0.1


class SynthText(Adapter):
    layout = "gt.mat, beside the numbered folders of images"

    def recognises(self, root: Path) -> bool:
        return bool(find_near(root, "gt.mat"))

    def read(self, root: Path) -> Iterator[Sample]:
        if not (files := find_near(root, "gt.mat")):
            raise VltkError(f"{root} has no SynthText labels. Expected {self.layout}.")
        self.notes.append("The data is synthetic: SynthText's rendered words.")
        self.stream = scenes = _Scenes(files[0])
        # The file lists the scenes of one background together, so its end is the least like train.
        count = max(1, min(_MOST_VAL, round(_VAL_SHARE * len(scenes.names))))
        held = range(len(scenes.names) - count, len(scenes.names))
        scenes.order = np.random.RandomState(0).permutation(held.start)
        yield from (scenes.at(row).model_copy(update={"split": "val"}) for row in held)


class _Scenes(Stream):
    def __init__(self, file: Path) -> None:
        with read_matlab(file, "imnames", "wordBB", "txt") as content:
            self.names = [str(name[0]) for name in content["imnames"][0]]
            self.texts = [" ".join(lines) for lines in content["txt"][0]]  # several words a line
            # (2, 4, words), or (2, 4) for one word
            self.quads = [quads.reshape(2, 4, -1).T for quads in content["wordBB"][0]]
        if not 0 < len(self.names) == len(self.texts) == len(self.quads):
            raise VltkError(f"{file}: imnames, wordBB and txt must each list every image.")
        self.folder, self.identity = file.parent, f"synthtext {file.stat().st_size}"
        self.order = np.arange(len(self.names))

    def __len__(self) -> int:
        return len(self.order)

    def __getitem__(self, index: int) -> Sample:
        return self.at(int(self.order[index]))

    def at(self, row: int) -> Sample:
        name, texts, quads = self.names[row], self.texts[row].split(), self.quads[row]
        sample = Sample(id=name, image=self.folder / name)
        if len(texts) == len(quads) and np.isfinite(quads).all():  # or else it has no labels
            pairs = zip(texts, quads.astype(float).round(1).tolist(), strict=True)
            sample.words = [Word(text=text, polygon=quad) for text, quad in pairs]
        return sample

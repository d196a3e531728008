"""Mistakes in a detector's labels that would otherwise show only as a score of 0, hours later."""

from collections import defaultdict
from collections.abc import Sequence

from vltk.data.images import ImageError, count_pages, image_size
from vltk.data.positions import CONVENTION, position_fault
from vltk.errors import VltkError, name_some
from vltk.sample import Sample

_MOST_FAULTY = 0.2  # of the words; real labels have a few of each


def size_of_one_page(sample: Sample) -> tuple[int, int]:
    if (pages := count_pages(sample.image)) > 1:
        raise ImageError(f"{sample.id} has {pages} pages, and a detector takes one. Split it.")
    return image_size(sample.image)


def check_positions(samples: Sequence[Sample]) -> None:
    faults, count = defaultdict(list), 0
    for sample in samples:
        words = [word for word in sample.words or () if word.outline() and not word.ignore]
        count += len(words)
        size = size_of_one_page(sample) if any(w.outline() for w in sample.words or ()) else (0, 0)
        for fault in filter(None, (position_fault(word, size) for word in words)):
            faults[fault].append(sample.id)
    if not count:
        raise VltkError("The training samples have no words to find: all are absent or ignored.")
    if (faulty := sum(map(len, faults.values()))) > _MOST_FAULTY * count:
        fault, ids = max(faults.items(), key=lambda each: len(each[1]))
        raise VltkError(
            f"{faulty} of {count} training words have no usable position. Most {fault}, as in "
            f"{name_some(list(dict.fromkeys(ids)))}. {CONVENTION}"
        )

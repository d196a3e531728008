"""From a data set as it is given to splits that are readable and share no test image."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from vltk.console import progress, say
from vltk.data.images import ImageError, check_image, image_digest
from vltk.data.pages import SINGLE_PAGE_TASKS, require_single_page
from vltk.data.seeding import seed_from
from vltk.errors import VltkError, name_some
from vltk.sample import Sample

MOST_UNREADABLE = 0.02
MOST_HELD_OUT = 1000


class Inspected(NamedTuple):
    sample: Sample
    digest: str | None  # None where the image is missing or unreadable


@dataclass(frozen=True)
class TrainingSplits:
    train: list[list[Inspected]]  # for each data set of a mixture; all readable
    val: list[Inspected]
    skipped: int  # training samples whose image is missing or unreadable
    leaked: int  # training and validation samples whose image stands in test


def inspect_images(
    samples: Sequence[Sample], split: str, task: str | None = None
) -> list[Inspected]:
    """Decode every image once, so that a bad one is named now and not hours into a run."""

    def inspect(image: object) -> str | ImageError:
        try:
            check_image(image)
            if task is not None and task in SINGLE_PAGE_TASKS:
                require_single_page(image, task)
            return image_digest(image)
        except ImageError as error:
            return error

    once = cache(inspect)  # many questions share an image

    inspected, problems = [], []
    with ThreadPoolExecutor() as pool, progress(f"checking {split}", len(samples)) as advance:
        outcomes = pool.map(
            lambda each: once(each) if isinstance(each, Path) else inspect(each),
            (s.image for s in samples),
        )
        for sample, outcome in zip(samples, outcomes, strict=True):
            inspected.append(Inspected(sample, outcome if isinstance(outcome, str) else None))
            if isinstance(outcome, ImageError):
                problems.append(
                    str(outcome) if isinstance(sample.image, Path) else f"{sample.id}: {outcome}"
                )
            advance(1)
    if len(problems) > MOST_UNREADABLE * len(samples):
        raise VltkError(
            f"{len(problems)} of the {len(samples)} images in {split} are missing or unreadable, "
            f"and at most {MOST_UNREADABLE:.0%} may be. Mend the paths, or remove these rows:\n  "
            + "\n  ".join(problems[:5])
        )
    fate = "Skipped" if split == "train" else "Counted as wrong"
    for problem in problems:
        say(f"{fate} in {split}: {problem}")
    return inspected


def make_splits(
    train: list[list[Inspected]], val: list[Inspected], test_digests: set[str], val_share: float
) -> TrainingSplits:
    """Drop what stands in test. If there is no `val`, take a share of the first training set."""
    everything = [item for part in train for item in part]
    skipped = sum(item.digest is None for item in everything)
    leaked = [item.sample.id for item in everything + val if item.digest in test_digests]
    if leaked:
        say(f"Dropped {len(leaked)} samples whose images also stand in test: {name_some(leaked)}.")
    val = [item for item in val if item.digest not in test_digests]
    train = _without(train, {None, *test_digests})
    if not val:
        held = _choose_held_out(train[0], val_share)
        val = [item for item in train[0] if item.digest in held]
        train = _without(train, held)
        say(f"There is no val split, so {len(val)} samples were taken from train.")
    elif shared := {i.digest for i in val} & {i.digest for part in train for i in part}:
        say(f"{len(shared)} images stand in both train and val, which flatters the val scores.")
    return TrainingSplits(train, val, skipped, len(leaked))


def take_share(train: list[Inspected], share: float | None) -> list[Inspected]:
    """That share of the images. A smaller share is always part of a larger one."""
    if share is None:
        return train
    digests = sorted({item.digest for item in train}, key=lambda each: seed_from(each, "share"))
    kept = set(digests[: math.ceil(share * len(digests))])
    return [item for item in train if item.digest in kept]


def _without(train: list[list[Inspected]], digests: set[str | None]) -> list[list[Inspected]]:
    kept = [[item for item in part if item.digest not in digests] for part in train]
    if any(part and not left for part, left in zip(train, kept, strict=True)):
        raise VltkError("No training samples are left: all their images also stand in test or val.")
    return kept


def _choose_held_out(train: list[Inspected], share: float) -> set[str | None]:
    """Choose by content alone: equal images stay together, and every seed gets the same split."""
    digests = sorted({item.digest for item in train}, key=seed_from)
    # Two at least, since a corpus metric such as CIDEr is always zero on one image.
    size = max(2, min(MOST_HELD_OUT, round(share * len(digests))))
    if size >= len(digests):
        raise VltkError(
            f"Train has {len(digests)} different images: too few to take a val split from. "
            "Add images, or mark some with the split 'val'."
        )
    return set(digests[:size])

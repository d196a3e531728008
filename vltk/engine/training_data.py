"""All of a recipe's data, read and checked before any training."""

import hashlib
import math
from dataclasses import dataclass, replace

from vltk.console import say
from vltk.data.dataset import Dataset, open_dataset, with_words
from vltk.data.ocr.reader import Reader, read_words
from vltk.data.splits import Inspected, inspect_images, make_splits, take_share
from vltk.engine.recipe import DataConfig, Recipe
from vltk.engine.scoring import require_labels
from vltk.engine.streams import Streamed
from vltk.errors import VltkError, name_some
from vltk.registry import MODELS, TASKS
from vltk.sample import SPLITS, Sample

_MOST_LISTED = 20_000  # samples of a stream that are held in memory, for a model that needs a list


@dataclass
class Source:
    task: str
    samples: list[Sample]  # none of a stream
    weight: float | None
    streamed: Streamed | None = None
    unusable_count: int = 0  # among the validated samples of a stream


@dataclass(frozen=True)
class TrainingData:
    sources: list[Source]
    held_out: dict[str, list[Sample]]  # val and test, of the first data set
    unreadable: list[Sample]  # those of them that can only count as wrong
    protocol: str
    counts: dict[str, int]
    notes: list[str]
    fingerprint: str
    summary: str  # such as "detection on totaltext"

    @property
    def train(self) -> list[Sample]:
        return [sample for source in self.sources for sample in source.samples]

    def previews(self, count: int) -> list[Sample]:
        """The usable ones among the first samples of each stream."""
        streams = [source.streamed for source in self.sources if source.streamed]
        return [s for each in streams for n in range(min(count, each.length)) if (s := each.get(n))]


def load_training_data(recipe: Recipe) -> TrainingData:
    tasks = [config.task or recipe.task for config in recipe.data]
    datasets = [
        open_dataset(
            config.root,
            config.name,
            config.images,
            config.options,
            TASKS.get(task),
            ocr=(config.ocr, config.language),
            allow_generic_format=True,
        )
        for config, task in zip(recipe.data, tasks, strict=True)
    ]
    inspected = list(map(_inspect, datasets, recipe.data, tasks, strict=True))
    test_digests = {item.digest for each in inspected for item in each["test"] if item.digest}
    first, *others = inspected
    splits = make_splits(
        [first["train"], *(other["train"] for other in others)],
        first["val"],
        test_digests,
        recipe.data[0].val_share,
    )
    held_out = {"val": splits.val, "test": first["test"]}
    trains = [take_share(part, c.share) for part, c in zip(splits.train, recipe.data, strict=True)]
    unseen = test_digests | {item.digest for item in splits.val if item.digest}
    sources = [
        _source(recipe.model.name, unseen, *each)
        for each in zip(datasets, recipe.data, tasks, trains, strict=True)
    ]
    size = sum(each.streamed.length if each.streamed else len(each.samples) for each in sources)
    say(
        f"{' + '.join(dataset.name for dataset in datasets)}: {size} train, "
        f"{len(splits.val)} val and {len(first['test'])} test samples."
    )
    digest = hashlib.sha256("".join(d.stream.identity for d in datasets if d.stream).encode())
    for part in (*trains, *held_out.values()):
        rows = (sample.model_dump_json(exclude={"image"}) + str(image) for sample, image in part)
        digest.update(ascii(sorted(rows)).encode())
    metric = recipe.train.metric
    if metric not in TASKS.get(recipe.task)().metrics_for([item.sample for item in splits.val]):
        raise VltkError(
            f"train.metric: the val samples cannot be scored by {metric}. Set it to null."
        )
    protocol = TASKS.get(recipe.task)().choose_protocol(
        recipe.data[0].protocol,
        datasets[0].protocol,
        [item.sample for part in held_out.values() for item in part],
    )
    return TrainingData(
        sources=sources,
        held_out={name: [item.sample for item in part] for name, part in held_out.items()},
        unreadable=[s for part in held_out.values() for s, image in part if image is None],
        protocol=protocol,
        counts={
            "train_unreadable": splits.skipped + sum(source.unusable_count for source in sources),
            "dropped_as_in_test": splits.leaked,
        },
        notes=[note for dataset in datasets for note in dataset.notes],
        fingerprint=digest.hexdigest(),
        summary=" and ".join(f"{t} on {d.name}" for t, d in zip(tasks, datasets, strict=True)),
    )


def read_absent_words(data: TrainingData, recipe: Recipe, model_reads: bool) -> None:
    """Fill in, by OCR, the words that the model or the task needs.

    Test is read when it is scored, unless its words are the labels; a stream, as it is drawn.
    """
    unreadable = set(map(id, data.unreadable))
    for source, config in zip(data.sources, recipe.data, strict=True):
        rules = TASKS.get(source.task)()
        if not model_reads and not rules.self_labelled:
            continue
        samples = list(source.samples)
        if source is data.sources[0]:
            samples += data.held_out["val"] + data.held_out["test"] * rules.self_labelled
        samples = [sample for sample in samples if id(sample) not in unreadable]
        # Given words need no OCR support for `config.language`.
        all_samples = samples + data.held_out["test"]
        if source.streamed or any(sample.words is None for sample in all_samples):
            read_words(samples, Reader(config.ocr, config.language))
        if source.streamed:
            source.streamed = replace(source.streamed, with_ocr=True)
        elif blank := sum(not rules.is_labelled(sample) for sample in source.samples):
            say(f"Left out {blank} train images in which OCR found no text.")
            source.samples = list(filter(rules.is_labelled, source.samples))
    if not any(map(TASKS.get(recipe.task)().is_labelled, data.held_out["val"])):
        raise VltkError("OCR found no text in the val images. Add images, or raise data.val_share.")


def _source(
    model: str,
    held_out: set[str],
    dataset: Dataset,
    config: DataConfig,
    task: str,
    train: list[Inspected],
) -> Source:
    if dataset.stream is None:
        return Source(task, [item.sample for item in train], config.weight)
    length = math.ceil((config.share or 1) * len(dataset.stream))
    streamed = Streamed(dataset.stream, length, config, task, held_out)
    unusable_count = streamed.validate_samples()
    streamed.first_usable(0)
    if MODELS.get(model).takes_streams:
        return Source(task, [], config.weight, streamed, unusable_count)
    if length > _MOST_LISTED:
        share = math.floor(1e4 * _MOST_LISTED / len(dataset.stream)) / 1e4
        raise VltkError(
            f"'{model}' holds its samples in memory, {_MOST_LISTED:,} at most from {dataset.name}. "
            f"Take a part with data.share={share}."
        )
    samples = list(filter(None, map(streamed.get, range(length))))
    return Source(task, samples, config.weight, unusable_count=unusable_count)


def _inspect(dataset: Dataset, config: DataConfig, task: str) -> dict[str, list[Inspected]]:
    rules, given = TASKS.get(task)(), dataset.splits()
    splits = {name: given.get(name, []) for name in SPLITS}
    splits["train"] = given.get("all", splits["train"])
    splits = {name: with_words(samples, config.words) for name, samples in splits.items()}
    if dataset.stream is None:
        if not splits["train"]:
            held = ", ".join(given)
            raise VltkError(f"The train split of {dataset.source} is empty: it has {held}.")
        require_labels(rules, splits["train"], f"the train split of {dataset.source}")
    for name in SPLITS[:2]:
        if bare := [sample.id for sample in splits[name] if not rules.is_labelled(sample)]:
            say(f"Left out {len(bare)} {name} samples with no {rules.needs}: {name_some(bare)}.")
            splits[name] = [sample for sample in splits[name] if rules.is_labelled(sample)]
    return {name: inspect_images(splits[name], name, task) for name in SPLITS}

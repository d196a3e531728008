"""`vltk check`: every problem of a data set at once, before any training."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from vltk.console import progress, say
from vltk.data.dataset import Dataset, DataSource, open_dataset
from vltk.data.images import ImageError, check_image, image_digest, image_size, load_image
from vltk.data.layout import granularity_of, lay_out, lay_out_loosely
from vltk.data.ocr.reader import Reader, read_words
from vltk.data.positions import CONVENTION, position_fault
from vltk.data.seeding import seed_from
from vltk.drawing.samples import SHOWN, draw_samples, outlined
from vltk.engine.scoring import ColumnNames, DataOptions, merge_data_options
from vltk.errors import Problems, VltkError, name_some
from vltk.files import PathLike, WriteError, atomic, cache_folder
from vltk.models.fields.aligner import align, kind_of
from vltk.output_safety import require_new_path
from vltk.registry import TASKS
from vltk.sample import Sample
from vltk.tasks.base import Task

_LIKELY_TASKS = ("vqa", "caption", "kie", "detection", "masked-chars")


def check(
    data: DataSource,
    *,
    dataset: str | None = None,
    task: str | None = None,
    images: PathLike | None = None,
    columns: ColumnNames | None = None,
    data_options: DataOptions | None = None,
    draw: PathLike | None = None,
) -> dict[str, Any]:
    """The layout, the splits' sizes, `problems`, and the path of a `sheet` of drawn samples."""
    if draw and Path(draw).suffix.lower() not in (".png", ".jpg"):
        raise VltkError(f"{draw} must end in .png or .jpg.")
    if draw:
        require_new_path(draw)
    kind, problems = TASKS.get(task) if task else None, Problems(collect=True)
    options = merge_data_options(data_options, columns)
    source = open_dataset(data, dataset, images, options, kind, problems)
    task = task or _likely_task(source.samples)
    rules, splits = TASKS.get(task)(), source.splits()
    digests = _check_samples(source, rules, problems)
    result: dict[str, Any] = {"dataset": source.name, "task": task}
    result |= {name: len(samples) for name, samples in splits.items()}
    if source.stream is not None:
        result["train_stream_unchecked"] = len(source.stream)
    result["shared_images"] = _check_sharing(source, digests, problems)
    usable = [sample for sample in source.samples if id(sample) in digests]
    if task == "kie":
        train = [s for s in usable if s.split in (None, "train") and rules.is_labelled(s)]
        result |= _coverage(source, train, problems)
    if usable:
        default_path = cache_folder("check") / f"{seed_from(source.source):x}.png"
        sheet_path = Path(draw).expanduser() if draw else default_path
        try:
            _write_sheet(usable, rules.target, sheet_path)
            result["sheet"] = str(sheet_path)
        except WriteError as error:
            if draw:
                problems.found.append(str(error))
            else:
                say(f"{error} Use --draw FILE to save the sheet of samples elsewhere.")
        except ImageError as error:  # `check_image` does not render a PDF's pages
            problems.found.append(str(error))
    return result | {"problems": problems.found}


def _write_sheet(samples: Sequence[Sample], target: str, path: Path) -> None:
    selected = sorted(samples, key=lambda sample: seed_from(sample.id))[:SHOWN]
    images = [(sample, outlined(sample, load_image(sample.image))) for sample in selected]
    image_grid = draw_samples(images, target)
    with atomic(path) as temp_path:
        image_grid.save(temp_path, "PNG" if path.suffix.lower() == ".png" else "JPEG")


def _likely_task(samples: Sequence[Sample]) -> str:
    """The one that most samples are labelled for."""
    tasks = {name: TASKS.get(name)() for name in _LIKELY_TASKS}
    return max(
        tasks,
        key=lambda name: sum(
            getattr(sample, tasks[name].target) is not None and tasks[name].is_labelled(sample)
            for sample in samples
        ),
    )


def _check_samples(source: Dataset, rules: Task, problems: Problems) -> dict[int, str]:
    """The digest of each readable image, by its sample's identity."""

    def inspect(sample: Sample) -> tuple[str | None, list[str]]:
        faults = []
        if sample.split != "test" and not rules.is_labelled(sample):
            faults.append(f"it has no {rules.needs}.")
        try:
            check_image(sample.image)
            return image_digest(sample.image), [*faults, *_word_faults(sample)]
        except ImageError as error:
            return None, [*faults, str(error)]

    digests = {}
    with ThreadPoolExecutor() as pool, progress("checking", len(source.samples)) as advance:
        for sample, (digest, faults) in zip(
            source.samples, pool.map(inspect, source.samples), strict=True
        ):
            problems.found += [f"{source.place_of(sample)}: {fault}" for fault in faults]
            if digest:
                digests[id(sample)] = digest
            advance(1)
    return digests


def _word_faults(sample: Sample) -> Iterator[str]:
    words = [w for w in sample.words or () if w.outline() and not w.ignore and (w.page or 1) == 1]
    size, faulty = image_size(sample.image) if words else (0, 0), defaultdict(list)
    for word in words:
        if fault := position_fault(word, size):
            faulty[fault].append(f"'{word.text:.20}'")
    for fault, texts in faulty.items():
        yield f"it has words that {fault}: {name_some(texts)}. {CONVENTION}"


def _check_sharing(source: Dataset, digests: Mapping[int, str], problems: Problems) -> int:
    holders: dict[str, dict[str, Sample]] = defaultdict(dict)
    for split, samples in source.splits().items():
        for sample in (sample for sample in samples if id(sample) in digests):
            holders[digests[id(sample)]].setdefault(split, sample)
    shared = [each for each in holders.values() if len(each) > 1]
    for (_, first), *others in map(dict.items, shared):
        elsewhere = " and ".join(f"{split}, as {sample.id}" for split, sample in others)
        problems.found.append(f"{source.place_of(first)}: its image also stands in {elsewhere}.")
    return len(shared)


def _coverage(source: Dataset, train: list[Sample], problems: Problems) -> dict[str, float]:
    """For each field, the share of its values that the aligner finds on their pages."""
    train = [sample.model_copy() for sample in train]
    read_words(train, Reader())
    granularity = granularity_of([word for sample in train for word in sample.words or ()])
    samples, layouts = [], []
    values: dict[str, list[str]] = defaultdict(list)
    for sample in train:
        with problems.caught(source.place_of(sample)):
            words = sample.words or []
            has_places = all(word.outline() for word in words)
            layouts.append(lay_out(words, granularity) if has_places else lay_out_loosely(words))
            samples.append(sample)
            for name, texts in sample.field_values().items():
                values[name] += texts
    kinds = {name: kind_of(texts) for name, texts in values.items() if texts}
    placed = Counter[str]()
    for sample, placements in zip(samples, align(samples, layouts, kinds), strict=True):
        placed.update(each.name for each in placements if each.spans)
        problems.found += [
            f"{source.place_of(sample)}: its {each.name}, '{each.typed:.60}', is not on its page."
            for each in placements
            if not each.spans
        ]
    return {f"aligned/{name}": 100 * placed[name] / len(values[name]) for name in kinds}

"""Whatever a user hands to `predict`, as samples."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from PIL import Image

from vltk.console import say
from vltk.data import records
from vltk.data.adapters.base import Adapter
from vltk.data.adapters.columns import TableOptions
from vltk.data.adapters.jsonl import SUFFIXES, JsonLines
from vltk.data.adapters.table import Table
from vltk.data.dataset import is_hf_source, read_hf_samples
from vltk.data.images import find_images
from vltk.errors import Problems, VltkError, name_some, suggest
from vltk.files import PathLike
from vltk.output_safety import is_drawing, is_inside_directory
from vltk.sample import Sample, Unusable, id_of, parse

_LISTS = (*SUFFIXES, *records.SUFFIXES)


def is_single(source: object) -> bool:
    """Whether `source` is one image, as against a list, a folder or a samples file."""
    if is_hf_source(source):
        return False
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        return not path.is_dir() and path.suffix.lower() not in _LISTS
    if isinstance(source, bytearray) or hasattr(source, "read"):
        return True  # a file object iterates over lines, and a bytearray over numbers
    if (axes := getattr(source, "ndim", None)) is not None:
        return bool(axes != 4)  # four axes are a stack of images
    return isinstance(source, Image.Image | Sample | dict | bytes) or not isinstance(
        source, Iterable
    )


def as_samples(
    inputs: Any,
    data_options: Mapping[str, object] | None = None,
    output_directory: Path | None = None,
) -> list[Sample]:
    """Expand `inputs`. Tables are read with `data_options`; `output_directory` is not searched."""
    sources = inputs
    if isinstance(inputs, str | os.PathLike) or is_hf_source(inputs) or is_single(inputs):
        sources = [inputs]
    groups = [
        (source, list(_expand(source, data_options or {}, output_directory))) for source in sources
    ]
    # Two directories may each hold an a.jpg. Then, and only then, an id names its directory too.
    source_counts = Counter(name for _, group in groups for name in {s.id for s in group})
    samples: list[Sample] = []
    for source, group in groups:
        has_path_prefix = isinstance(source, str | os.PathLike) and not is_single(source)
        for sample in group:
            name = sample.id or str(len(samples))
            if source_counts[name] > 1 and has_path_prefix:
                name = f"{Path(source).as_posix()}/{name}"
            samples.append(sample if name == sample.id else sample.model_copy(update={"id": name}))
    return samples


def list_input_paths(sources: Sequence[str | None], samples: Sequence[Sample]) -> list[PathLike]:
    """Return the paths among `sources`, and those of the images that `samples` name."""
    images = [sample.image for sample in samples if isinstance(sample.image, Path)]
    return [*filter(None, sources), *images]


def _parse_table_options(data_options: Mapping[str, object]) -> TableOptions:
    valid_keys = TableOptions.model_fields
    for key in data_options:
        if key not in valid_keys:
            raise VltkError(f"Unknown data option '{key}'. {suggest(key, valid_keys)}")
    return parse(TableOptions, data_options, prefix="data.options.")


def _expand(
    source: Any, data_options: Mapping[str, object], output_directory: Path | None
) -> Iterator[Sample]:
    if is_hf_source(source):
        yield from read_hf_samples(source, data_options)
    elif isinstance(source, Sample | dict):
        yield source if isinstance(source, Sample) else parse(Sample, source, "A sample")
    elif is_single(source):
        yield Sample(id=_get_file_object_id(source), image=source)
    elif not isinstance(source, str | os.PathLike):
        raise VltkError("A list of inputs cannot hold lists. Give one image, path or Sample each.")
    elif (path := Path(source).expanduser()).is_dir():
        if not (images := _find_input_images(path, output_directory)):
            raise VltkError(f"{source} holds no images.")
        yield from (Sample(id=id_of(image.relative_to(path)), image=image) for image in images)
    else:
        yield from _read_list(path, _parse_table_options(data_options))


def _get_file_object_id(source: Any) -> str:
    name = getattr(source, "name", None) if hasattr(source, "read") else None
    return id_of(Path(name)) if isinstance(name, str) else ""


def _find_input_images(directory: Path, output_directory: Path | None) -> list[Path]:
    """Return the images below `directory`, without drawings and without `output_directory`."""
    images = find_images(directory)
    if output_directory and not is_inside_directory(directory, output_directory):
        parents = {image.parent for image in images}
        excluded = {parent for parent in parents if is_inside_directory(parent, output_directory)}
        skipped = [image for image in images if image.parent in excluded and not is_drawing(image)]
        if skipped:
            names = name_some([str(image) for image in skipped])
            say(f"The output directory {output_directory} is not an input. Skipped: {names}.")
        images = [image for image in images if image.parent not in excluded]
    originals = [image for image in images if not is_drawing(image)]
    if images and not originals:
        raise VltkError(f"{directory} holds only vltk's drawings. To read them, name each file.")
    return originals


def _read_list(path: Path, table_options: TableOptions) -> list[Sample]:
    """A samples file or a table, with an Unusable for each row that cannot be read."""
    if not path.exists():
        raise VltkError(f"{path} does not exist.")
    adapter: Adapter = JsonLines() if path.suffix.lower() in SUFFIXES else Table()
    if isinstance(adapter, Table):
        adapter.options = table_options
    adapter.problems = Problems(collect=True)
    faults = adapter.problems.found
    samples: list[Sample] = []
    for sample in chain(adapter.read(path), [None]):
        for fault in faults:
            place = fault.partition(": ")[0].replace(str(path), path.name)
            samples.append(Unusable(id=place, fault=fault))
        faults.clear()
        samples += [sample] if sample else []
    if not samples:
        raise VltkError(f"{path} has no rows.")
    if isinstance(samples[0], Unusable) and all(isinstance(each, Unusable) for each in samples):
        raise VltkError(samples[0].fault)
    return samples

"""What a dataset adapter provides, and the path helpers that adapters share."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import ClassVar

from pydantic import BaseModel, ConfigDict

from vltk.errors import Problems
from vltk.files import write_json
from vltk.sample import Prediction, Sample, Split


class AdapterOptions(BaseModel):
    """The keys of `data.options` in a recipe."""

    model_config = ConfigDict(extra="forbid")


class Stream(ABC):
    """Training samples that are made or read only when they are asked for, by their number.

    Workers receive it by pickling. Neighbours share a batch, so their order should be arbitrary.
    """

    identity: str  # changes with the content

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, index: int) -> Sample: ...


class Adapter(ABC):
    """Reads one on-disk format. It knows no model."""

    layout: ClassVar[str] = ""  # the files it expects, for messages
    protocol: ClassVar[str | None] = None  # the benchmark's scoring rule, if not the task's default
    server_tasks: ClassVar[tuple[str, ...]] = ()  # what the benchmark's server scores
    takes_images: ClassVar[bool] = False  # the user may name the images' folder
    Options: ClassVar[type[AdapterOptions]] = AdapterOptions

    def __init__(self) -> None:
        self.options = self.Options()
        self.stream: Stream | None = None  # `read` sets it where train is too large for a list
        self.images: Path | None = None  # the images' folder, where the user has named one
        self.data_files: dict[Path, Split | None] = {}  # a Hugging Face data set's, with splits
        self.target: str | None = None  # the task's, for a format that could mean several
        self.problems = Problems()  # reading a row within its `caught()` lets `check` go on
        self.places: dict[tuple[Split | None, str], str] = {}  # each sample's file and line
        self.notes: list[str] = []  # caveats, which are announced and kept with a run's result

    def recognises(self, root: Path) -> bool:
        """Whether `root` has this layout. Adapters that never say so must be asked for by name."""
        return False

    def default_root(self) -> Path | None:
        """Where the data is when the user gives no path."""
        return None

    @abstractmethod
    def read(self, root: Path) -> Iterable[Sample]:
        """Every sample, with its `split` where the format has one. Images are not decoded."""

    def write_submission(
        self, path: Path, task: str, rows: Sequence[tuple[Sample, Prediction]]
    ) -> None:
        """The server's file. By default, a list of `submission_row`s. A Failure is sent empty."""
        written = []
        for sample, made in rows:
            text = getattr(made, "answer", None) or getattr(made, "caption", "")
            written.append(self.submission_row(sample, text))
        write_json(path, written)

    def submission_row(self, sample: Sample, text: str) -> dict[str, object]:
        raise NotImplementedError


def find_near(root: Path, *patterns: str) -> list[Path]:
    """Matches in `root`, or else one folder down, where unpacking an archive leaves them."""
    if root.is_file():
        return [root] if any(root.match(pattern) for pattern in patterns) else []
    for prefix in ("", "*/"):
        found = [path for pattern in patterns for path in sorted(root.glob(prefix + pattern))]
        if found := [path for path in found if not path.name.startswith(".")]:
            return found
    return []


def find_image_folder(root: Path, names: Iterable[str], examples: Iterable[str]) -> Path:
    """The folder, among the usual `names` near `root`, that holds any of the example files."""
    bases = [root.parent, root.parent.parent] if root.is_file() else [root]
    folders = [
        folder
        for base in bases
        for name in names
        for pattern in (name, f"*/{name}")
        for folder in sorted(base.glob(pattern))
    ]
    files = list(examples)
    holders = (f for f in [*folders, *bases] if any(is_file(f / file) for file in files))
    return next(holders, bases[0])  # scoring needs no images; training names the missing ones


def is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113  (Path's raises on a name that is too long)


def as_number(name: str) -> int | str:
    """An id as its annotations had it: samples keep every id as text."""
    return int(name) if name.isdecimal() and str(int(name)) == name else name

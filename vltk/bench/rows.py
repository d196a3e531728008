"""The rows of the papers' tables, and the results that are on record for them."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from pydantic import Field

from vltk.engine.recipe_files import read_yaml
from vltk.errors import VltkError, suggest
from vltk.files import shipped_folder
from vltk.models.config import Settings
from vltk.sample import parse

_GPU_RATE = 100e3  # GFLOP/s: about a third of an A100's bf16 peak


class Stage(Settings):
    recipe: str
    data: str | None  # its name for --data; null where it is generated
    changes: dict[str, Any] = Field({})
    takes: Literal["init", "backbone"] | None = None  # what it keeps of the stage before
    examples: float = 0  # trained on, in all
    gflop: float = 0  # for each


class Row(Settings):
    name: str
    benchmark: str
    setting: str
    chain: list[Stage]
    metric: str
    split: str = "test"
    samples: int | None = None  # in that split, where its size is confirmed
    scale: Literal["paper", "small", "synthetic"] = "paper"
    figure: float | None = None  # only a confirmed one
    source: str = ""  # the figure's, or why there is none
    tolerance: float = 1.0
    unavailable: str | None = None  # why it cannot be run
    result: str | None = None  # in benchmarks/results
    note: str = ""

    @property
    def gpu_hours(self) -> float:
        return sum(stage.examples * stage.gflop for stage in self.chain) / _GPU_RATE / 3600

    def verdict(self, scores: Sequence[Mapping[str, Any]], changed: Sequence[str] = ()) -> str:
        """From each seed's scores on the row's split. `changed` names keys that the user set."""
        if self.scale != "paper":
            return f"none: {self.scale} scale is not the paper's setting"
        if changed:
            return f"none: the row's {', '.join(changed)} changed"
        if self.figure is None:
            return "none: there is no confirmed figure"
        if not all(self.metric in each for each in scores):
            return f"none: the {self.split} split has no labels. Use `vltk submit`"
        if self.samples and (found := scores[0]["samples"]) != self.samples:
            return f"none: the {self.split} split has {found} samples, not {self.samples}"
        gap = fmean(each[self.metric] for each in scores) - self.figure
        word = "reproduced" if abs(gap) <= self.tolerance else "above" if gap > 0 else "below"
        return f"{word}: {gap:+.2f}, with a tolerance of {self.tolerance:g}"


@cache
def all_rows() -> dict[str, Row]:
    files: list[Path] = sorted(shipped_folder("benchmarks").glob("rows/*.yaml"))
    rows = (parse(Row, row, str(file)) for file in files for row in read_yaml(file)["rows"])
    return {row.name: row for row in rows}


def find_row(name: str) -> Row:
    if name not in all_rows():
        hint = suggest(name, all_rows(), otherwise="`vltk bench leaderboard` lists them.")
        raise VltkError(f"There is no row '{name}'. {hint}")
    return all_rows()[name]

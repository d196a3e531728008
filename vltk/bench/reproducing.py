"""`vltk bench run`: a row's stages, one after another, for each seed."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from vltk.bench.generated import without_downloads, write_samples
from vltk.bench.leaderboard import RESULT, entry_for
from vltk.bench.rows import Row, Stage, find_row
from vltk.console import is_main_process, say
from vltk.data.seeding import seed_from
from vltk.engine.recipe import INCIDENTAL_KEYS
from vltk.engine.recipe_files import flatten
from vltk.engine.resolving import resolve_given
from vltk.engine.run import Run
from vltk.engine.training import train
from vltk.engine.training_data import load_training_data
from vltk.errors import VltkError
from vltk.files import PathLike
from vltk.output_safety import write_json_with_backup

_TINY_TRAINING = {"max_steps": 1, "batch_size": 2, "accumulate": 1, "precision": "fp32"}


def reproduce(
    row: str,
    data: Mapping[str, PathLike] = {},
    *,
    seeds: Sequence[int] = (0,),
    out: PathLike = "runs/bench",
    overrides: Mapping[str, Any] = {},
    tiny: bool = False,
) -> dict[str, Any]:
    """The row's entry, with its verdict. `data` has a path for each data set that it names.

    The same call resumes. Rows in one `out` share their equal stages. `tiny` only tries the chain.
    """
    chosen, folder = find_row(row), Path(out).expanduser().absolute()
    if chosen.unavailable and not tiny:
        raise VltkError(f"{row} cannot be run: {chosen.unavailable}.")
    folder = folder / "tiny" if tiny else folder
    given = flatten(overrides)
    settings = [
        flatten(stage.changes)
        | (_tiny(stage, folder) if tiny else _data(stage, chosen, data))
        | given
        for stage in chosen.chain
    ]
    for stage, keys in zip(chosen.chain[1:], settings[1:], strict=True):
        say(f"Checking the data of {stage.recipe} first.")  # and not days into the chain
        load_training_data(resolve_given(stage.recipe, keys))
    records = [
        as_record(_run_chain(chosen, settings, seed, folder)) for seed in dict.fromkeys(seeds)
    ]
    changed = sorted(given.keys() - INCIDENTAL_KEYS)
    result = {"seeds": records, "changed": changed, "tiny": tiny}
    if is_main_process():
        write_json_with_backup(folder / row / RESULT, result)
    return entry_for(chosen, result)


def _run_chain(row: Row, settings: Sequence[Mapping[str, Any]], seed: int, folder: Path) -> Run:
    before: list[Run] = []
    for stage, keys in zip(row.chain, settings, strict=True):
        own = {**keys, "train.seed": seed}
        shaping = {key: value for key, value in own.items() if key not in INCIDENTAL_KEYS}
        origin = stage.takes, [run.folder.name for run in before], sorted(map(str, shaping.items()))
        own |= {f"model.{stage.takes}": str(before[-1].folder)} if stage.takes else {}
        name = f"{stage.recipe}-seed{seed}-{seed_from(origin) % 16**6:06x}"
        before.append(train(stage.recipe, own | {"output": folder / "stages" / name}))
    return before[-1]


def _data(stage: Stage, row: Row, data: Mapping[str, PathLike]) -> dict[str, Any]:
    if stage.data and stage.data not in data:
        needed = " ".join(dict.fromkeys(f"--data {s.data}=PATH" for s in row.chain if s.data))
        raise VltkError(f"Say where the data is: {needed}")
    return {"data.root": str(Path(data[stage.data]).expanduser().resolve())} if stage.data else {}


def _tiny(stage: Stage, folder: Path) -> dict[str, Any]:
    samples = folder / "data" / "samples.jsonl"
    if not samples.exists():
        write_samples(samples.parent, {"train": 6, "val": 2, "test": 2})
    settings = without_downloads(stage.recipe.partition("-")[0], folder, tiny=True)
    words = "none" if stage.changes.get("data.words") == "none" else "given"
    settings |= {"data.root": str(samples), "data.name": "jsonl", "data.words": words}
    settings |= {"data.options": None, "stages": None}
    return settings | {f"train.{key}": value for key, value in _TINY_TRAINING.items()}


def as_record(run: Run) -> dict[str, Any]:
    """A finished run's scores and setting, without paths, which mean nothing on another machine."""
    recipe = run.recipe
    del recipe["output"]
    for data in recipe["data"] if isinstance(recipe["data"], list) else [recipe["data"]]:
        for key in {"root", "images"} & data.keys():
            del data[key]
    for key in ("init", "backbone"):
        recipe["model"][key] = recipe["model"][key] and "RUN"
    return {"metrics": run.metrics, "recipe": recipe, **run.info}

"""A run's folder: choosing it without harming another run, and reading its results."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout
from pydantic import ValidationError

from vltk.console import say
from vltk.engine.recipe import INCIDENTAL_KEYS, Recipe
from vltk.engine.recipe_files import flatten, read_yaml, to_yaml
from vltk.engine.scoring import Scores
from vltk.errors import VltkError, name_some
from vltk.files import DRAFTS, PathLike, read_json, remove, write_json, write_text

if TYPE_CHECKING:
    from vltk.engine.predictor import Predictor


class Run:
    """What `vltk.train` returns. `Run(folder)` opens an earlier one."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)

    @property
    def is_finished(self) -> bool:
        return (self.folder / "metrics.json").exists()  # the last file that a run writes

    @property
    def metrics(self) -> dict[str, Scores]:
        """{"val": {...}, "test": {...}}. Test is empty where it has no labelled sample."""
        return dict(read_json(self.folder / "metrics.json"))

    @property
    def info(self) -> dict[str, Any]:
        """The data's fingerprint and, once finished, the hardware, precision, time and commit."""
        return dict(read_json(self.folder / "run.json"))

    @property
    def recipe(self) -> dict[str, Any]:
        return read_yaml(self.folder / "recipe.yaml")

    @cached_property
    def model(self) -> Predictor:
        from vltk.engine.predictor import load

        return load(self.folder / "model")

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    def objection_to(self, recipe: Recipe, fingerprint: str | None = None) -> str | None:
        """Why this folder cannot take a run of `recipe` on data with this fingerprint."""
        if self.folder.is_file():
            return "is a file"
        if not (self.folder / "run.json").exists():
            return "holds other files" if any(self.folder.glob("[!.]*")) else None
        if (self.folder / "recipe.yaml").exists():
            old, new = flatten(_with_new_defaults(self.recipe, recipe)), flatten(recipe.to_dict())
            changed = [
                f"{key} was {old.get(key)}"
                for key in old | new
                if key not in INCIDENTAL_KEYS and old.get(key) != new.get(key)
            ]
            if changed:
                return f"holds a run of another recipe ({name_some(changed)})"
        if fingerprint not in (None, self.info.get("data_fingerprint")):
            return "holds a run on this data as it was before it changed"
        return None

    @contextmanager
    def claimed(self, recipe: Recipe, fingerprint: str) -> Iterator[None]:
        """Hold the folder against other runs, and say in it whose it is."""
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.folder / ".lock").acquire(timeout=0)
        except Timeout:
            raise VltkError(f"Another process is training in {self.folder}.") from None
        with lock:
            refuse_if(self, self.objection_to(recipe, fingerprint))  # one may have come and gone
            for draft in (*self.folder.glob(DRAFTS), *self.folder.glob(f"checkpoints/{DRAFTS}")):
                remove(draft)  # what a kill left
            if not self.is_finished:
                write_json(self.folder / "run.json", {"data_fingerprint": fingerprint})
                write_text(self.folder / "recipe.yaml", to_yaml(recipe.to_dict()))
            yield


def choose_run(recipe: Recipe, name: str, fingerprint: str | None) -> Run:
    """The recipe's `output`. Without one: its own earlier run in runs/, or a new folder there."""
    if recipe.output is not None:
        run = Run(recipe.output)
        refuse_if(run, run.objection_to(recipe, fingerprint))
        return run
    runs = Path("runs").resolve()
    earlier = map(Run, sorted(file.parent for file in runs.glob("*/run.json")))
    own = [run for run in earlier if run.folder.name.startswith(name)]
    own = [run for run in own if not run.objection_to(recipe)]
    for run in own:
        if not run.objection_to(recipe, fingerprint):
            return run
    if own:
        say(f"The data has changed since the run in {own[-1].folder}, so a new run starts.")
    numbered = (Run(runs / (f"{name}-{n}" if n > 1 else name)) for n in count(1))
    return next(run for run in numbered if not run.objection_to(recipe, fingerprint))


def _with_new_defaults(saved: dict[str, Any], like: Recipe) -> dict[str, Any]:
    """A key that vltk has gained since the run began is no change of recipe."""
    with suppress(ValidationError, KeyError):
        data = saved["data"] if isinstance(saved["data"], list) else [saved["data"]]
        model = type(like.model).model_validate(saved["model"])
        return Recipe.model_validate(saved | {"model": model, "data": data}).to_dict()
    return saved


def refuse_if(run: Run, objection: str | None) -> None:
    if objection:
        raise VltkError(f"{run.folder} {objection}. Choose another folder with output=PATH.")

"""A run's `checkpoints/`: all that resuming needs, and the best model so far."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch

from vltk.console import say
from vltk.errors import VltkError, first_line
from vltk.files import atomic, remove
from vltk.models.base import Model
from vltk.models.saving import save_model

FORMAT_VERSION = 1
Optimizers = Mapping[str, torch.optim.Optimizer]


@dataclass
class Progress:
    """No random state is here: each step derives its own from the seed."""

    step: int = 0
    epoch: int = 0
    position: int = 0  # batches done in this epoch
    seconds: float = 0.0
    best_step: int = 0
    best_score: float | None = None
    best_bytes: int = 0  # the size of the best model's files
    fruitless: int = 0  # validations since the best
    owes_validation: bool = False
    done: bool = False
    log: list[dict[str, Any]] = field(default_factory=list)
    unlogged: list[dict[str, float]] = field(default_factory=list)  # steps since the last row


class Checkpoints:
    """The last two are kept, each with the best model as it then was."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.last, self.previous = folder / "last.pt", folder / "previous.pt"
        self._good: tuple[Path, int] | None = None  # the newest whole file, and its best step

    def best(self, step: int) -> Path:
        return self.folder / f"best-{step:09}"

    def save_best(self, model: Model, tasks: Sequence[str], progress: Progress) -> None:
        remove(self.best(progress.best_step))
        save_model(model, tasks, self.best(progress.best_step))
        progress.best_bytes = _size(self.best(progress.best_step))

    def save(self, model: Model, optimizers: Optimizers, progress: Progress) -> None:
        state = {
            "format_version": FORMAT_VERSION,
            "model": model.state_dict(),
            "optimizers": {name: optimizer.state_dict() for name, optimizer in optimizers.items()},
            "progress": asdict(progress),
        }
        good, earlier_best = self._good or (self.last, progress.best_step)
        # First, so that the disk never holds more than two.
        self.tidy(good, self.best(earlier_best), self.best(progress.best_step))
        with atomic(self.last) as draft:
            with draft.open("wb") as file:
                torch.save(state, file)
            if good.exists():
                good.replace(self.previous)
        self._good = self.last, progress.best_step

    def tidy(self, *kept: Path) -> None:
        for path in (*self.folder.glob("best-*"), *self.folder.glob("*.pt")):
            if path not in kept:
                remove(path)

    def restore(self, model: Model, optimizers: Optimizers) -> Progress:
        faults = []
        for file in filter(Path.exists, (self.last, self.previous)):
            try:
                progress = _load(file, model, optimizers)
            except VltkError:
                raise
            except Exception as error:  # a damaged file can raise anything
                faults.append(f"{file} is damaged ({first_line(error):.80})")
                continue
            for fault in faults:
                say(f"{fault}, so the one before it is used.")
            self._good = file, progress.best_step
            if _size(self.best(progress.best_step)) < progress.best_bytes:
                say(f"{self.best(progress.best_step)} is damaged. The best model is chosen anew.")
                progress.best_score, progress.owes_validation = None, True
            return progress
        if faults:
            raise VltkError(f"{faults[0]}, and no other is whole. Remove {self.folder} to restart.")
        return Progress()


def _load(file: Path, model: Model, optimizers: Optimizers) -> Progress:
    state = torch.load(file, map_location="cpu", weights_only=True)
    if state["format_version"] > FORMAT_VERSION:
        raise VltkError(f"{file} was written by a newer vltk. Upgrade vltk.")
    model.load_state_dict(state["model"])
    for name, optimizer in optimizers.items():
        optimizer.load_state_dict(state["optimizers"][name])
    return Progress(**state["progress"])


def _size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())

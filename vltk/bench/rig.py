"""A recipe's model, data and optimisers, with no run around them."""

import time
from collections.abc import Mapping
from typing import Any

from vltk.engine.assembly import create_model, fit_to_data, start_accelerator
from vltk.engine.batches import Batches, Step
from vltk.engine.optimisation import Updater
from vltk.engine.resolving import resolve_given
from vltk.engine.training_data import load_training_data
from vltk.files import PathLike
from vltk.models.precision import choose_precision


class Rig:
    def __init__(self, recipe: PathLike | Mapping[str, Any], overrides: Mapping[str, Any]) -> None:
        self.recipe = resolve_given(recipe, overrides)
        config, self.data = self.recipe.train, load_training_data(self.recipe)
        accelerator = start_accelerator(config)
        self.model = create_model(self.recipe, self.recipe.model.init)
        fit_to_data(self.model, self.recipe, self.data, accelerator)
        self.batches = Batches(self.data.sources, self.model.processor, config.batch_size, 0)
        precision = choose_precision(config.precision, accelerator.device)
        self.updater = Updater(self.model, config, accelerator, precision)
        self.steps = self.batches.load(0, 0, (0, 1, config.accumulate), workers=0, pin=False)

    def take(self, step: Step) -> float:
        """One update's seconds. It ends by reading the loss, which waits for the device."""
        started = time.perf_counter()
        self.updater.update(step, 0, 1)
        return time.perf_counter() - started

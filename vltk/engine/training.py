"""`vltk train`: check everything, train, then score test once with the model that val chose."""

import os
import time
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from accelerate import Accelerator
from accelerate.utils import gather_object

from vltk.console import is_main_process, say
from vltk.engine.assembly import create_model, fit_to_data, start_accelerator
from vltk.engine.batches import Batches
from vltk.engine.evaluator import predict_split, words_used
from vltk.engine.hardware import (
    describe_setting,
)
from vltk.engine.optimisation import Updater
from vltk.engine.recipe import Recipe
from vltk.engine.recipe_files import find_recipe, flatten
from vltk.engine.resolving import resolve_given, resolve_stage
from vltk.engine.results import SplitResults
from vltk.engine.run import Run, choose_run
from vltk.engine.scoring import Scores, score_samples
from vltk.engine.trainer import Trainer
from vltk.engine.training_data import TrainingData, load_training_data
from vltk.errors import VltkError
from vltk.files import PathLike, remove, write_json
from vltk.models.base import Model
from vltk.models.locate import FORMAT_VERSION, read_manifest
from vltk.models.precision import autocast, choose_precision
from vltk.models.saving import load_model, save_model
from vltk.registry import TASKS
from vltk.report.page import write_report
from vltk.report.tables import move_metric_first
from vltk.sample import Prediction, Sample


def train(recipe: PathLike | Mapping[str, Any], overrides: Mapping[str, Any] | None = None) -> Run:
    """Run a recipe: a YAML file, a shipped name or a dict. An unfinished run of it is resumed."""
    started = time.monotonic()
    name = "run" if isinstance(recipe, Mapping) else find_recipe(recipe).stem
    return _run(resolve_given(recipe, overrides or {}), name, started)


def _run(recipe: Recipe, name: str, started: float, is_stage: bool = False) -> Run:
    choose_run(recipe, name, fingerprint=None)  # refuse before the slow checks
    stages = range(len(recipe.stages or ()))
    for number in stages:
        resolve_stage(recipe, number, recipe.model.init)
    accelerator = start_accelerator(recipe.train)
    with accelerator.local_main_process_first():  # the others then find its caches
        data = load_training_data(recipe)
    if is_stage:  # test is scored once, at the end
        data.held_out["test"].clear()
    run = choose_run(recipe, name, data.fingerprint)
    recipe.output = run.folder
    if run.is_finished:
        say(f"The run in {run.folder} is already finished.")
        return run
    init = recipe.model.init
    for number in stages:
        say(f"Stage {number + 1} of {len(stages)} before the main run. stages=null skips them.")
        accelerator.wait_for_everyone()  # all have chosen the folder before it changes
        with run.claimed(recipe, data.fingerprint) if is_main_process() else nullcontext():
            stage = resolve_stage(recipe, number, init)
            init = str(_run(stage, name, time.monotonic(), is_stage=True).folder)
    _Training(recipe, data, accelerator, run, init).carry_out(started)
    return run


class _Training:
    def __init__(
        self,
        recipe: Recipe,
        data: TrainingData,
        accelerator: Accelerator,
        run: Run,
        init: str | None,
    ) -> None:
        self.init = init
        self.recipe, self.data, self.accelerator, self.run = recipe, data, accelerator, run
        self.rules = TASKS.get(recipe.task)()
        self.precision = choose_precision(recipe.train.precision, accelerator.device)

    def carry_out(self, started: float) -> None:
        recipe, accelerator, folder = self.recipe, self.accelerator, self.run.folder
        model = create_model(recipe, self.init)
        self.words = {  # noted first: afterwards OCR's words look like given ones
            split: words_used(model, recipe.task, samples, recipe.data[0].words)
            for split, samples in self.data.held_out.items()
        }
        fit_to_data(model, recipe, self.data, accelerator)
        batches = Batches(
            self.data.sources, model.processor, recipe.train.batch_size, recipe.train.seed
        )
        accelerator.wait_for_everyone()  # all have chosen the folder before it changes
        claim = self.run.claimed(recipe, self.data.fingerprint)
        with claim if accelerator.is_main_process else nullcontext():
            say(f"Training in {folder}, on {accelerator.device.type} in {self.precision}.")
            with autocast(accelerator.device, self.precision):
                self._precompute(model, self.data.train)
            self._precompute(model, self.data.held_out["val"])  # in fp32, as prediction is
            accelerator.project_configuration.set_directories(str(folder))
            settings = {key: str(value) for key, value in flatten(recipe.to_dict()).items()}
            accelerator.init_trackers("vltk", settings)
            updater = Updater(model, recipe.train, accelerator, self.precision)
            trainer = Trainer(updater, batches, lambda: self._evaluate(model, "val")[1], folder)
            try:
                trainer.fit(started)
                self._finish(trainer, model)
            finally:
                for tracker in accelerator.trackers:
                    tracker.finish()
        accelerator.wait_for_everyone()

    def _share(self, samples: list[Sample]) -> list[Sample]:
        return samples[self.accelerator.process_index :: self.accelerator.num_processes]

    def _precompute(self, model: Model, samples: list[Sample]) -> None:
        unreadable = set(map(id, self.data.unreadable))
        samples = [sample for sample in samples if id(sample) not in unreadable]
        model.eval()
        if self.accelerator.num_processes > 1:  # each fills a share, then finds the others'
            model.precompute(self._share(samples))
            self.accelerator.wait_for_everyone()
        model.precompute(samples)

    def _evaluate(self, model: Model, split: str) -> tuple[list[Prediction], Scores]:
        samples = self.data.held_out[split]
        mine = predict_split(model, self.recipe.task, self._share(samples), split)
        order = {sample.id: index for index, sample in enumerate(samples)}
        predictions = sorted(gather_object(mine), key=lambda prediction: order[prediction.id])
        unreadable = {sample.id for sample in self.data.unreadable}  # those were named at the start
        failures = [each for each in predictions if each.error and each.id not in unreadable]
        if split == "val" and len(failures) == len(samples):
            raise VltkError(f"No val sample could be predicted. {failures[0].error}")
        for failed in failures:
            say(f"{failed.id}: {failed.error}")
        if not any(map(self.rules.is_labelled, samples)):
            return predictions, {}
        scores = score_samples(self.rules, predictions, samples, self.data.protocol)
        return predictions, scores | self.words[split] | model.provenance | self.data.counts

    def _load_best_model(self, best_directory: Path, training_model: Model) -> Model:
        """Return the best model as it will be saved, so that its scores are the saved model's."""
        best_model = load_model(best_directory)
        if read_manifest(best_directory).format_version == FORMAT_VERSION:
            return best_model.to(self.accelerator.device)
        # A resumed run of an older format, whose statistics cannot be saved: use the new ones.
        training_model.load_state_dict(best_model.state_dict())
        return training_model.eval()

    def _finish(self, trainer: Trainer, training_model: Model) -> None:
        accelerator, folder, state = self.accelerator, self.run.folder, trainer.state
        accelerator.wait_for_everyone()
        model = self._load_best_model(trainer.checkpoints.best(state.best_step), training_model)
        self._precompute(model, self.data.held_out["val"] + self.data.held_out["test"])
        model.calibrate(self.data.held_out["val"])
        results = {split: self._evaluate(model, split) for split in ("val", "test")}
        if not accelerator.is_main_process:
            return
        remove(folder / "model")
        save_model(model, trainer.batches.tasks, folder / "model")
        kept = {
            split: SplitResults(self.recipe.task, self.data.held_out[split], *result)
            for split, result in results.items()
        }
        for split, each in kept.items():
            each.write(folder, split, self.data.fingerprint)
        info = self.run.info | {
            "steps": state.step,
            "best_step": state.best_step,
            "seconds": round(trainer.elapsed()),
            **describe_setting(accelerator.device, self.precision, accelerator.num_processes),
            "notes": self.data.notes,
        }
        write_json(folder / "run.json", info)
        metrics = {
            split: move_metric_first(scores, self.recipe.train.metric)
            for split, (_, scores) in results.items()
        }
        write_report(folder, metrics, kept["val"].examples(model))
        write_json(folder / "metrics.json", metrics)
        del model  # its weights may be mapped from the files that go now
        trainer.checkpoints.tidy(trainer.checkpoints.last)
        shown = "test" if self.data.held_out["test"] else "val"
        self._show_examples(results[shown][0], shown)

    def _show_examples(self, predictions: list[Prediction], split: str) -> None:
        for sample, prediction in zip(self.data.held_out[split][:4], predictions, strict=False):
            if prediction.error is None:
                name = sample.image if isinstance(sample.image, os.PathLike) else sample.id
                say(f"{name}\n  {self.rules.describe(prediction)}")

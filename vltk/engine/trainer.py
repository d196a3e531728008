"""The training loop, for every model."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from accelerate import Accelerator

from vltk.console import progress, say
from vltk.data.seeding import seed_from
from vltk.engine.batches import Batches, Step
from vltk.engine.checkpoints import Checkpoints
from vltk.engine.interruptions import Interrupted, Interruptions
from vltk.engine.optimisation import Updater
from vltk.engine.recipe import TrainConfig
from vltk.engine.scoring import Scores
from vltk.files import json_line, write_text


class Trainer:
    def __init__(
        self, updater: Updater, batches: Batches, validate: Callable[[], Scores], folder: Path
    ) -> None:
        self.updater, self.batches, self.validate = updater, batches, validate
        self.config: TrainConfig = updater.config
        self.accelerator: Accelerator = updater.accelerator
        self.log_file = folder / "log.jsonl"
        self.checkpoints = Checkpoints(folder / "checkpoints")
        self.state = self.checkpoints.restore(updater.model, updater.optimizers)
        by_epochs = self.config.epochs and self.config.epochs * len(batches.plan(0))
        self.total = min(filter(None, (by_epochs, self.config.max_steps)))

    def fit(self, started: float) -> None:
        """Train until done. `started` is when this attempt at the run began, by time.monotonic."""
        config, state, accelerator = self.config, self.state, self.accelerator
        self._clock_zero = started - state.seconds
        if state.step:
            say(f"Resuming at step {state.step} of {self.total}.")
        if accelerator.is_main_process:  # rows after the checkpoint will be logged again
            write_text(self.log_file, "".join(map(json_line, state.log)))
        on_gpu = accelerator.device.type == "cuda"
        share = (accelerator.process_index, accelerator.num_processes, config.accumulate)
        workers = 4 * on_gpu if config.workers is None else config.workers
        steps = self.batches.load(state.epoch, state.position, share, workers, pin=on_gpu)
        self._saved_step = state.step
        bar = progress("training", self.total, state.step)
        with bar as advance, closing(steps), Interruptions() as signals:
            self._validate_if_owed(signals)
            while not state.done:
                with self._saving_on_failure():
                    if number := self._agreed(signals.received):
                        raise Interrupted(number)
                    step = next(steps)
                advance(1, f"loss {self._take(step):.3f}")
                self._validate_if_owed(signals)
        if signals.received:
            raise Interrupted(signals.received)

    def elapsed(self) -> float:
        """Seconds spent on the run, over all attempts."""
        return time.monotonic() - self._clock_zero

    def _take(self, step: Step) -> float:
        config, state = self.config, self.state
        torch.manual_seed(seed_from(config.seed, state.step, self.accelerator.process_index))
        values = self.updater.update(step, state.step, self.total)
        state.unlogged.append(values)
        state.step += 1
        state.position = state.position + 1 if step.epoch == state.epoch else 1
        state.epoch = step.epoch
        state.done = state.step == self.total

        due = state.step % config.eval_every == 0 if config.eval_every else step.ends_epoch
        if due or state.done or state.step % config.log_every == 0:
            names = dict.fromkeys(name for row in state.unlogged for name in row)
            self._log({n: fmean(row[n] for row in state.unlogged if n in row) for n in names})
            state.unlogged.clear()
        state.owes_validation = state.done or (due and state.step >= config.eval_after * self.total)
        if not state.owes_validation and (due or state.step % config.checkpoint_every == 0):
            self._save()
        return values["loss"]

    def _validate_if_owed(self, signals: Interruptions) -> None:
        if self.state.owes_validation:
            with self._saving_on_failure():
                self.updater.align_buffers()
                with signals.allowed():
                    scores = self.validate()
            self._judge(scores)
            self.state.owes_validation = False
            self._save()

    def _agreed(self, signal: int) -> int:
        """The signal that any process has received, so that all stop after the same step."""
        if self.accelerator.num_processes == 1:
            return signal
        mine = torch.tensor([signal], device=self.accelerator.device)
        return int(self.accelerator.gather(mine).max())

    @contextmanager
    def _saving_on_failure(self) -> Iterator[None]:
        """Around work between steps, where the weights are whole."""
        try:
            yield
        except BaseException:
            if self.state.step > self._saved_step:
                say(f"Saving step {self.state.step} before stopping.")
                self._save()
            raise

    def _save(self) -> None:
        self.state.seconds, self._saved_step = self.elapsed(), self.state.step
        if self.accelerator.is_main_process:
            self.checkpoints.save(self.updater.model, self.updater.optimizers, self.state)

    def _judge(self, scores: Scores) -> None:
        config, state = self.config, self.state
        self._log({f"val/{key}": value for key, value in scores.items() if type(value) is float})
        score = float(scores[str(config.metric)])
        state.fruitless += 1
        if not score:
            say(
                f"Validation's {config.metric} is 0 at step {state.step}. If that lasts, look at "
                "the labels, and at what `vltk predict` draws with this run."
            )
        if state.best_score is None or score > state.best_score:
            state.best_score, state.best_step, state.fruitless = score, state.step, 0
            if self.accelerator.is_main_process:
                self.checkpoints.save_best(self.updater.model, self.batches.tasks, state)
        verdict = f"best {state.best_score:.2f}" if state.fruitless else "the best so far"
        say(
            f"epoch {state.epoch + 1}, step {state.step}/{self.total}: "
            f"val {config.metric} {score:.2f} ({verdict})"
        )
        if config.patience and state.fruitless >= config.patience and not state.done:
            say(f"Stopping early: {state.fruitless} validations brought no gain.")
            state.done = True

    def _log(self, values: Mapping[str, Any]) -> None:
        state = self.state
        row = {"step": state.step, "epoch": state.epoch + 1, "seconds": round(self.elapsed(), 1)}
        state.log.append(row | dict(values))
        self.accelerator.log(dict(values), step=state.step)
        if self.accelerator.is_main_process:
            with self.log_file.open("a", encoding="utf-8") as file:
                file.write(json_line(state.log[-1]))

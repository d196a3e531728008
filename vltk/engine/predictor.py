"""A saved model, ready for raw images."""

import hashlib
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import torch
from PIL import Image

from vltk import __version__
from vltk.data.lexicon import Lexicon
from vltk.data.ocr.reader import Reader
from vltk.engine.decoding import BATCH_SIZE, decode_samples
from vltk.engine.hardware import choose_device, tune_process
from vltk.engine.inputs import as_samples, is_single
from vltk.engine.reading import get_ocr_fingerprint
from vltk.errors import VltkError, suggest
from vltk.files import PathLike
from vltk.models.base import Model
from vltk.models.fields.field_types import infer_field_type
from vltk.models.fingerprint import compute_model_fingerprint
from vltk.models.locate import locate, read_manifest
from vltk.models.products import use_quick_products
from vltk.models.saving import load_model
from vltk.registry import MODELS, TASKS
from vltk.sample import Failure, Prediction, Sample


class Predictor:
    """What `vltk.load` returns. The torch module is `module`, and is loaded on first use."""

    def __init__(
        self,
        model: PathLike,
        device: str = "auto",
        lexicon: Lexicon | None = None,
        zoom: float | None = None,
        **ocr: str | None,
    ) -> None:
        self.lexicon, self.zoom = lexicon, zoom
        self._ocr = {key: value for key, value in ocr.items() if value}
        self.name, self.folder, self._tag = locate(model)
        self._architecture = self.name.partition(".")[0]
        self.device = choose_device(device)
        self.tasks = read_manifest(self.folder).tasks if self.folder else list(self._tag.tasks)

    @cached_property
    def module(self) -> Model:
        tune_process()
        if self.folder:
            model = load_model(self.folder)
        else:
            kind = MODELS.get(self._architecture)
            config = kind.Config.model_validate({"name": self._architecture, **self._tag.settings})
            model = kind.untrained(config).eval()
            use_quick_products(model)
        model.ocr = model.ocr.model_copy(update=self._ocr)
        model.lexicon = self.lexicon
        if self.zoom is not None:
            model.magnify(self.zoom)
        return model.to(self.device)

    def predict(
        self,
        inputs: Any,
        *,
        question: str | None = None,
        fields: Sequence[str] | None = None,
        task: str | None = None,
        batch_size: int = BATCH_SIZE,
        data_options: Mapping[str, object] | None = None,
    ) -> Any:
        """One prediction for a path, file object, image or Sample; a list for a list or directory.

        A single bad input raises VltkError. In a list it gives a Failure, whose `error` says why.
        """
        samples, task = self.plan(as_samples(inputs, data_options), question, fields, task)
        if fields:
            self.fields(fields)
        predictions = list(self.stream(samples, task, batch_size))
        if not is_single(inputs):
            return predictions
        if isinstance(predictions[0], Failure):
            raise VltkError(predictions[0].error)
        return predictions[0]

    def draw(self, image: Any, prediction: Prediction, task: str | None = None) -> Image.Image:
        """The task's picture of a prediction over its image."""
        fitting = (name for name in self.tasks if type(prediction) is TASKS.get(name).prediction)
        return TASKS.get(self.choose_task(task or next(fitting, None)))().draw(image, prediction)

    def fields(self, asked: Sequence[str] | None = None) -> dict[str, str]:
        """The kind ("text", "date" or "amount") of the fields asked for, or of all it knows."""
        known = self.module.field_kinds
        names = [asked] if isinstance(asked, str) else asked or list(known)
        for name in names:
            if known and name not in known:
                raise VltkError(f"{self.name} has no field '{name}'. {suggest(name, known)}")
        return {name: known.get(name) or infer_field_type(name) for name in names}

    def plan(
        self,
        samples: list[Sample],
        question: object,
        fields: Sequence[str] | None,
        task: str | None,
    ) -> tuple[list[Sample], str]:
        """The samples and the task that `predict`'s arguments mean. No weights are loaded."""
        asked: dict[str, object] = {}
        if isinstance(question, list) and len(question) == 1:
            question = question[0]
        if not isinstance(question, str | None):
            raise VltkError(
                "Give one question, as text. For several, give each its own row of a samples file, "
                "or its own vltk.Sample(image=..., question=...)."
            )
        if question is not None and fields:
            raise VltkError("Ask a question or ask for fields, not both at once.")
        if question is not None:
            asked["question"], task = question, task or "vqa"
        if fields:
            asked["asked_fields"] = [fields] if isinstance(fields, str) else list(fields)
            task = task or "kie"
        if asked:
            samples = [sample.model_copy(update=asked) for sample in samples]
        task = self.choose_task(task, samples)
        if task == "vqa" and samples and not any((s.question or "").strip() for s in samples):
            raise VltkError(
                "There is no question. Add --question (question= in Python), or give a .jsonl "
                "file whose rows have one."
            )
        return samples, task

    def compute_fingerprint(self) -> tuple[object, ...]:
        """Return a value that differs wherever predictions may, and is the same after a move."""
        model = self.module
        if self.folder:  # its files hold the weights, or pin their hub revision
            weights = compute_model_fingerprint(self.folder)
        else:
            weights = f"{self.name} {_hash_weights(model)}"
        ocr = None
        if model.reads_words:
            with suppress(VltkError):  # an absent engine is no error while all words are given
                ocr = get_ocr_fingerprint(Reader(model.ocr.engine, model.ocr.language))
        lexicon = list(self.lexicon or ())
        return __version__, weights, ocr, self.zoom, lexicon

    def stream(
        self, samples: Sequence[Sample], task: str, batch_size: int = BATCH_SIZE
    ) -> Iterator[Prediction]:
        """Predictions as they are made, so that memory does not grow with their number."""
        if samples:
            yield from decode_samples(self.module, task, samples, batch_size)

    def choose_task(self, asked: str | None, samples: Sequence[Sample] = ()) -> str:
        """The task asked for, or the one that the samples imply, if the model can do it."""
        if asked:
            TASKS.get(asked)
        task = asked or self._implied_task(samples)
        if task in self.tasks:
            if self.lexicon and task != "spotting":
                raise VltkError(f"A lexicon serves spotting, and the task is {task}.")
            return task
        if self.folder and not self.tasks:
            raise VltkError(
                f"{self.name} holds only a backbone, and would give noise. "
                f"Instead, {self._training_for(asked or 'detection')}"
            )
        if self.folder:
            raise VltkError(
                f"{self.name} was trained for {', '.join(self.tasks)}, not for {task}. Choose "
                f"--task {self.tasks[0]}, or {self._training_for(task)}"
            )
        recipe = MODELS.entries()[self._architecture].recipe
        command = f"vltk train {recipe or 'RECIPE'} data.root=PATH"
        command += f" model.name={self.name}" * (not recipe or self.name != self._architecture)
        if not self.tasks:
            raise VltkError(
                f"'{self.name}' has never been trained, and would give noise. Train it first: "
                + command
            )
        raise VltkError(
            f"Give '{self.name}' a --question or a --field. It has never been trained for {task}, "
            f"and would give noise. For that, train it first: {command} task={task}"
        )

    def task_labelled_in(self, samples: Sequence[Sample]) -> str | None:
        """Of its own tasks, the one that a data set's questions or fields point to."""
        return task if (task := self._implied_task(samples)) in self.tasks else None

    def _training_for(self, task: str) -> str:
        assert self.folder is not None
        name = read_manifest(self.folder).model["name"]
        if task not in MODELS.get(name).tasks:
            return f"use a model that `vltk train` has trained for {task}."
        entry = MODELS.entries()[name]
        if self.tasks and (upgrade := entry.upgrades.get((self.tasks[0], task))):
            return f"train it first: vltk train {upgrade} data.root=PATH model.init={self.name}"
        command = f"vltk train {entry.recipe or 'RECIPE'} data.root=PATH task={task}"
        return f"train it first: {command} model.backbone={self.name}"

    def _implied_task(self, samples: Sequence[Sample]) -> str:
        if any(sample.question for sample in samples):
            return "vqa"
        with_fields = any(sample.fields or sample.asked_fields for sample in samples)
        if with_fields and "kie" in self.tasks:
            return "kie"
        unprompted = [task for task in self.tasks if task != "vqa"]
        if not self.folder or not self.tasks:  # it knows no fields of its own
            return "caption" if samples or not self.tasks else self.tasks[0]
        return (unprompted or self.tasks)[0]

    def __fspath__(self) -> str:
        return str(self.folder or self.name)

    def __repr__(self) -> str:
        return f"Predictor({self.name!r}, tasks={self.tasks}, device='{self.device}')"


def _hash_weights(model: Model) -> str:
    """Hash the loaded parameters: an untrained tag's come from the hub, and have no directory."""
    digest = hashlib.sha256()
    for parameter in model.parameters():
        digest.update(parameter.detach().cpu().reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()


def load(
    model: PathLike,
    device: str | None = None,
    *,
    ocr: str | None = None,
    language: str | None = None,
    lexicon: PathLike | Iterable[str] | None = None,
    zoom: float | None = None,
) -> Predictor:
    """Load a registered name, a run or model folder, or a hub id.

    `ocr` and `language` replace the OCR settings that the model was trained with. A spotter
    takes the nearest entry of `lexicon`, which is a file or a list, for each word that it reads.
    A detector enlarges each image by a further `zoom`.
    """
    if zoom is not None and not 0 < zoom < math.inf:
        raise VltkError(f"The zoom must be a number above 0, not {zoom}.")
    if isinstance(model, Predictor) and not (device or ocr or language or lexicon or zoom):
        return model
    expected = None if lexicon is None else Lexicon(lexicon)
    predictor = Predictor(model, device or "auto", expected, zoom, engine=ocr, language=language)
    # A name may need a download, which waits until a task is accepted. A folder may be moved.
    if predictor.name.partition(".")[0] not in MODELS.entries():
        _ = predictor.module
    return predictor


def predict(model: PathLike, inputs: Any, *, device: str | None = None, **options: Any) -> Any:
    """`load(model).predict(inputs, ...)` in one call."""
    return load(model, device).predict(inputs, **options)

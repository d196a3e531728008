"""What `vltk bench speed` times, and the inputs for it, which are made when first needed."""

import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from PIL import Image, ImageDraw, ImageFont

from vltk.bench.generated import write_samples
from vltk.files import json_line, read_json_lines, write_json, write_text

_RECIPES = {
    "sat": "sat-flickr8k-cpu",
    "vibertgrid": "vibertgrid-sroie-cpu",
    "prestu": "prestu-sroie-cpu",
    "oclip": "oclip-totaltext-cpu",
}
_STEPS = {"train.max_steps": 10, "train.eval_every": 10, "train.batch_size": 4}
_ANSWERS: dict[str, Callable[[dict[str, Any]], dict[str, Any]]] = {
    "caption": lambda row: {"caption": row["captions"][0]},
    "vqa": lambda row: {"answer": row["words"][0]["text"]},
    "kie": lambda row: {"fields": row["fields"]},
    "detection": lambda row: {"words": row["words"]},
    "spotting": lambda row: {"words": row["words"]},
    "splitocr": lambda row: {"text": row["captions"][0]},
    "masked-chars": lambda row: {"words": [{"masked": "a", "character": "b"}]},
}


class Case(NamedTuple):
    command: Sequence[object] = ()
    call: str = ""  # the same in Python, timed without `before`
    before: str = ""


class Workshop:
    def __init__(self, folder: Path, runs: Mapping[str, str]) -> None:
        self.folder = folder
        self.runs = {name: str(Path(run).expanduser().absolute()) for name, run in runs.items()}
        self.scenes, self.rows, self.run = cache(self._scenes), cache(self._rows), cache(self._run)

    def _scenes(self, test: int) -> str:
        sizes: dict[Any, int] = {"train": 24, "val": 4, "test": test}
        return str(write_samples(self.folder / f"scenes-{test}", sizes, side=448))

    def _rows(self, count: int, task: str | None = None) -> str:
        """References, or a task's predictions for them. They share a few images."""
        scenes = Path(self.scenes(200))
        rows = islice(cycle(row for _, row in read_json_lines(scenes)), count)
        own = _ANSWERS[task] if task else lambda row: row | {"split": None}
        file = scenes.with_name(f"{task or 'references'}-{count}.jsonl")
        write_text(file, "".join(json_line(own(row) | {"id": n}) for n, row in enumerate(rows)))
        return str(file)

    def _run(self, model: str) -> str:
        """A run of a few steps."""
        run = str(self.folder / model)
        command = [sys.executable, "-m", "vltk", *self.training(model), f"output={run}"]
        subprocess.run(command, check=True, capture_output=True)
        return run

    def model(self, name: str) -> str:
        return self.runs.get(name) or (name if name in ("sat", "prestu") else self.run(name))

    def training(self, model: str) -> list[str]:
        settings = _STEPS | {"data.root": self.scenes(2), "data.name": "jsonl"}
        return ["train", _RECIPES[model], *(f"{key}={value}" for key, value in settings.items())]

    def test_rows(self, count: int, asking: bool) -> str:
        file, keys = Path(self.scenes(count)), ("image", "words", *["question"] * asking)
        tests = (row for _, row in read_json_lines(file) if row["split"] == "test")
        rows = (json_line({key: row[key] for key in keys}) for row in tests)
        write_text(file.with_name("inputs.jsonl"), "".join(rows))
        return str(file.with_name("inputs.jsonl"))

    def document(self, name: str, megapixels: int, pages: int = 1) -> str:
        """Scanned pages of 30 lines."""
        rng, scans = Random(name), []
        for _ in range(pages):
            page = Image.new("L", (900, 1200), "white")
            for line in range(30):
                text = (
                    f"Item {rng.randrange(10**6)} of order {rng.randrange(999)}, {rng.random():.2f}"
                )
                ImageDraw.Draw(page).text((60, 40 + 37 * line), text, 0, ImageFont.load_default(24))
            scans.append(page)
        factor = (megapixels / 1.08) ** 0.5
        first, *rest = (each.resize((int(900 * factor), int(1200 * factor))) for each in scans)
        more = {"save_all": True, "append_images": rest, "resolution": 200} if rest else {}
        first.save(self.folder / name, None, **more)
        return str(self.folder / name)

    def wordy(self, words: int) -> str:
        places = [(60 * (at % 15), 20 * (at // 15)) for at in range(words)]
        listed = [{"text": f"{x + y}.50", "box": [x, y, x + 50, y + 14]} for x, y in places]
        Image.new("L", (900, places[-1][1] + 20), "white").save(self.folder / f"{words}.png")
        row = {"image": f"{words}.png", "words": listed, "fields": {"total": "60.50"}}
        write_text(self.folder / f"{words}.jsonl", json_line(row))
        return str(self.folder / f"{words}.jsonl")


def all_cases(shop: Workshop) -> dict[str, Callable[[], Case]]:
    cases: dict[str, Callable[[], Case]] = {
        "--help": lambda: Case(["--help"]),
        "list": lambda: Case(["list"], "vltk.list()"),
        "init": lambda: Case(["init", "quickstart"], "vltk.init('quickstart')"),
    }
    for model in _RECIPES:
        cases[f"train {model}, 10 steps"] = partial(_train, shop, model)
        cases[f"load {model}"] = partial(_load, shop, model)
        for count in (1, 50):
            cases[f"predict {model}, images: {count}"] = partial(_predict, shop, model, count)
        cases[f"eval {model}, 50"] = partial(_evaluate, shop, model)
    cases["predict oclip, images: 500"] = partial(_predict, shop, "oclip", 500)
    for size in (12, 120):
        for model in ("sat", "oclip"):
            cases[f"predict {model}, {size} megapixels"] = partial(_photo, shop, model, size)
        cases[f"ocr, {size} megapixels"] = partial(_ocr, shop, f"{size}.jpg", size, 1)
    for pages in (2, 20):
        cases[f"ocr, scanned PDF of {pages} pages"] = partial(_ocr, shop, f"{pages}.pdf", 3, pages)
    for words in (300, 3000):
        cases[f"predict vibertgrid, page of {words} words"] = partial(_wordy, shop, words)
    for count in (1000, 10_000):
        for task in _ANSWERS:
            cases[f"score {task}, {count:,}"] = partial(_score, shop, task, count)
        cases[f"check and align, {count:,}"] = partial(_check, shop, count)
        cases[f"submit, {count:,}"] = partial(_submit, shop, count)
    cases["open a data set, 100,000"] = partial(_open, shop, 100_000)
    cases["compare"] = partial(_compare, shop)
    for model in _RECIPES:
        for part in ("10 batches", "10 updates", "checkpoint"):
            cases[f"{part} of {model}"] = partial(_part_of_training, shop, model, part)
    return cases | {f"export {model}": partial(_export, shop, model) for model in _RECIPES}


def _verb(name: str, *given: str, **named: object) -> Case:
    options = [part for key, value in named.items() for part in (f"--{key}", value)]
    call = f"vltk.{name}(*{given!r}, **{named!r})"
    return Case([name, *given, *options], call, f"vltk.{name}")


def _train(shop: Workshop, model: str) -> Case:
    command = shop.training(model)
    return Case(command, f"vltk.train({_as_arguments(command)})", "vltk.train")


def _as_arguments(command: list[str]) -> str:
    return f"{command[1]!r}, {dict(each.split('=', 1) for each in command[2:])!r}"


def _load(shop: Workshop, model: str) -> Case:
    return Case(call=f"vltk.load({shop.model(model)!r}).module")


def _predicting(shop: Workshop, model: str, source: str) -> Case:
    loading = f"model = vltk.load({shop.model(model)!r}); model.module"
    return Case(["predict", shop.model(model), source], f"model.predict({source!r})", loading)


def _predict(shop: Workshop, model: str, count: int) -> Case:
    return _predicting(shop, model, shop.test_rows(count, asking=model == "prestu"))


def _photo(shop: Workshop, model: str, megapixels: int) -> Case:
    return _predicting(shop, model, shop.document(f"{megapixels}.jpg", megapixels))


def _wordy(shop: Workshop, words: int) -> Case:
    return _predicting(shop, "vibertgrid", shop.wordy(words))


def _evaluate(shop: Workshop, model: str) -> Case:
    data, loading = shop.scenes(50), _predicting(shop, model, "").before
    return Case(
        ["eval", shop.model(model), "--data", data], f"vltk.evaluate(model, {data!r})", loading
    )


def _export(shop: Workshop, model: str) -> Case:
    source = shop.run(model) if model == "prestu" else shop.model(model)  # untrained, it has no ViT
    return _verb("export", source, out="a.onnx")


def _ocr(shop: Workshop, name: str, megapixels: int, pages: int) -> Case:
    return _verb("ocr", shop.document(name, megapixels, pages))


def _score(shop: Workshop, task: str, count: int) -> Case:
    return _verb("score", task, shop.rows(count, task), shop.rows(count))


def _check(shop: Workshop, count: int) -> Case:
    return _verb("check", shop.rows(count), task="kie")


def _submit(shop: Workshop, count: int) -> Case:
    rows = [{"question_id": n, "question": "What?", "file_path": "a.jpg"} for n in range(count)]
    write_json(shop.folder / f"stvqa-{count}" / "test_task_3.json", {"data": rows})
    return _verb(
        "submit", shop.rows(count, "vqa"), str(shop.folder / f"stvqa-{count}"), out="a.json"
    )


def _open(shop: Workshop, count: int) -> Case:
    opening = "from vltk.data.dataset import open_dataset"
    return Case(call=f"open_dataset({shop.rows(count)!r})", before=opening)


def _compare(shop: Workshop) -> Case:
    runs = [shop.run("oclip")] * 2
    return Case(["compare", *runs], f"vltk.compare({runs!r})", "vltk.compare")


def _part_of_training(shop: Workshop, model: str, part: str) -> Case:
    """Batches include detection's targets. Caches are full, as after a first epoch."""
    before = f"""
from pathlib import Path
from vltk.bench.rig import Rig
from vltk.engine.checkpoints import Checkpoints, Progress
rig = Rig({_as_arguments(shop.training(model))})
rig.model.eval().precompute(rig.data.train)
steps = [next(rig.steps) for _ in range(10)]
rig.take(steps[0])
"""
    calls = {
        "10 batches": "[next(rig.steps) for _ in range(10)]",
        "10 updates": "list(map(rig.take, steps))",
        "checkpoint": "Checkpoints(Path()).save(rig.model, rig.updater.optimizers, Progress())",
    }
    return Case(call=calls[part], before=before)

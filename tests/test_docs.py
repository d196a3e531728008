"""The manual's commands and Python, run on generated files with tiny models."""

import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import typer
from PIL import Image

import vltk
from tests.helpers import CHECKOUT, cli, read_rows, write_rows
from vltk.bench.generated import without_downloads, write_samples
from vltk.cli import app
from vltk.engine.resolving import resolve_given
from vltk.registry import Tag

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
# These need a real benchmark, a hub, a GPU or a browser, so only their options are checked.
# Other tests run each such verb.
PARSED_ONLY = re.compile(
    r"\b[A-Z]{4,}\b|^(demo|submit|convert|bench (speed|gpu))|mmocr|\.zip|original\.csv"
)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("vltk ")]


@pytest.fixture
def workplace(monkeypatch):
    """What the manual takes its reader to have."""
    here = Path.cwd()
    monkeypatch.setenv("HOME", str(here))
    samples = write_samples(here / "totaltext", {"train": 6, "val": 2, "test": 2})
    rows = [row | {"image": str(samples.parent / row["image"])} for row in read_rows(samples)]
    for row in rows:
        row["fields"] = {"total": row["fields"]["first"], "date": row["fields"]["last"]}
    for name in ("flickr8k", "sroie", "funsd", "data"):
        Path(name).mkdir()
    Path("data/totaltext").symlink_to(samples.parent)
    for name in ("samples", "flickr8k/all", "sroie/all", "funsd/all"):
        write_rows(f"{name}.jsonl", [row | {"question": None} for row in rows])
    write_rows("questions.jsonl", rows)
    for name in ("receipts", "new-receipts", "scans"):
        shutil.copytree("totaltext/train", name)
    shutil.copytree("flickr8k", "photos")
    for name in "photo.jpg sign.jpg receipt.jpg a.jpg b.jpg b.png photos/a.jpg".split():  # noqa: SIM905
        Image.open(rows[0]["image"]).save(name)
    for name in ("a.pdf", "receipt.pdf", "report.pdf"):
        Image.open(rows[0]["image"]).save(name, resolution=200)
    values = [f"{Path(r['image']).name},{r['fields']['total']}" for r in rows[:6]]
    Path("values.csv").write_text("\n".join(["file,total", *values]))
    Path("labels.csv").write_text("file,caption\nphoto.jpg,some words\n")
    Path("streets.txt").write_text("HIGH\n")

    def shrunk(recipe, overrides):
        tiny = {"train": {"max_steps": 1, "batch_size": 2, "eval_after": 1}, "stages": None}
        if "model.init" not in overrides:
            name = resolve_given(recipe, {"model.backbone": None}).model.name
            name = overrides.get("model.name", name).partition(".")[0]
            tiny |= without_downloads(name, here, tiny=True)
        if overrides.get("model.init") == "runs/detector":
            tiny |= {"model.crop_size": 64, "model.frozen_stride": 0}
        return resolve_given(recipe, {**overrides, **tiny})

    monkeypatch.setattr("vltk.engine.training.resolve_given", shrunk)
    mixture = [{"root": "questions.jsonl", "task": task} for task in ("vqa", "kie")]
    for name, tag, recipe, data in [
        ("sat", "coco", "sat-flickr8k-cpu", {"root": "samples.jsonl"}),
        ("prestu", "flan-base", "prestu-own-cpu", mixture),
    ]:
        run, entry = vltk.train(recipe, {"data": data}), vltk.MODELS.entries()[name]
        tags = {**entry.tags, tag: Tag(run.folder / "model")}
        monkeypatch.setitem(vltk.MODELS.entries(), name, replace(entry, tags=tags))


def test_the_documented_commands_and_python_run(workplace, capsys):
    failed = []
    for page in PAGES:
        for command in commands(page):
            if PARSED_ONLY.search(" ".join(c for c in command if " " not in c)):
                verb, rest = typer.main.get_command(app), command
                while hasattr(verb, "commands"):
                    verb, rest = verb.commands[rest[0]], rest[1:]
                verb.make_context("vltk", rest)
            else:
                code, _, said = cli(capsys, *command)
                failed += [f"{page.name}: vltk {shlex.join(command)}\n{said}"] * (code != 0)
        for block in blocks(page, "python"):
            if not re.search(r"\.register\(|, references", block):  # those are fragments
                exec(block, {"vltk": vltk})
    assert not failed, "\n".join(failed)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]

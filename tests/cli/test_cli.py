import json
import os
import shutil
import sys
from pathlib import Path

import pytest
import yaml
from filelock import FileLock
from PIL import Image

import vltk
from tests.helpers import cli, python, read_rows, tiny_recipe, write_rows
from vltk.models.sat.model import ShowAttendTell


def test_the_light_verbs_never_import_torch(trained, scenes):
    verbs = [["--help"], ["train", "--help"], ["list"]]
    verbs.append(["score", "caption", str(trained.folder / "predictions-test.jsonl"), str(scenes)])
    program = f"""
import sys
from vltk.cli import app
for arguments in {verbs}:
    app(arguments, standalone_mode=False)
assert not {{"torch", "transformers", "datasets", "evaluate"}} & set(sys.modules)
"""
    printed = python("-c", program)
    assert all(word in printed for word in ("sat.flickr8k", "karpathy", "quickstart", "cider"))


def test_train_prints_only_its_results(scenes, capsys):
    Path("recipe.yaml").write_text(yaml.safe_dump(tiny_recipe(scenes)))
    code, table, _ = cli(capsys, "train", "recipe.yaml", "train.max_steps=3")
    metrics = json.loads(Path("run/metrics.json").read_text())
    assert code == 0
    assert table.split()[:5] == [
        "val",
        "test",
        "cider",
        *(f"{m['cider']:.2f}" for m in metrics.values()),
    ]
    assert cli(capsys, "train", "recipe.yaml", "train.max_steps=3")[:2] == (0, table)
    code, printed, _ = cli(capsys, "eval", "run", "--data", scenes, "--json")
    assert (code, json.loads(printed)["bleu1"]) == (0, metrics["test"]["bleu1"])


def test_score_gives_the_official_values(shared_data, capsys):
    files = (shared_data / "scoring" / f"coco-{name}.jsonl" for name in ("updown", "references"))
    scores = json.loads(cli(capsys, "score", "caption", *files, "--json")[1])
    assert (scores["cider"], scores["bleu4"]) == pytest.approx((110.722098, 29.264309), abs=1e-4)
    assert scores["protocol"] == "coco"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train quickstrat", "Did you mean 'quickstart'"),
        ("train sat-flickr8k-cpu", "add data.root=PATH"),
        ("train sat-flickr8k-cpu data.root=nowhere", "nowhere does not exist"),
        ("train sat-flickr8k-cpu data.root=.", "has no captions file"),
        ("train quickstart train.device=tpu", "no device 'tpu'"),
        ("predict sat.flikr8k a.jpg", "Did you mean 'sat.flickr8k'"),
        ("predict sat.flickr8k .", "holds no images"),
        ("predict sat.flickr8k a.jpg --resume", "needs --out"),
        ("predict sat.flickr8k a.jsonl --out a.jsonl", "is also an input"),
        ("eval sat.flickr8k --data .", "no layout"),
        ("score caption a.jsonl b.jsonl", "a.jsonl cannot be read"),
        ("list modles", "Did you mean 'models'"),
    ],
)
def test_a_mistake_gets_one_line_and_exit_code_2(capsys, arguments, message):
    code, printed, said = cli(capsys, *arguments.split())
    assert (code, printed, said.count("\n")) == (2, "", 1)
    assert message in said
    assert not list(Path().iterdir())


def test_a_bad_input_costs_only_its_row(trained, scenes, capsys):
    shutil.copytree(scenes.parent / "val", "photos")
    Path("photos/0002.png").write_text("not an image")
    code, printed, _ = cli(capsys, "predict", trained.folder, "photos")
    rows = [json.loads(line) for line in printed.splitlines()]
    assert code == 1
    assert [row["id"] for row in rows] == [f"{n:04}.png" for n in range(7)]
    assert [list(row) for row in rows[1:3]] == [["id", "caption", "score"], ["id", "error"]]
    assert cli(capsys, "predict", trained.folder, "photos/0002.png")[0] == 2


def test_resume_neither_loses_nor_doubles_a_row(trained, scenes, capsys):
    command = ("predict", trained.folder, scenes.parent / "val", "--out", "out.jsonl")
    assert cli(capsys, *command)[:2] == (0, "")
    whole, ids = Path("out.jsonl").read_bytes(), [row["id"] for row in read_rows("out.jsonl")]
    for cut in (0, 3, len(whole) // 2, len(whole)):
        Path("out.jsonl").write_bytes(whole[:cut])
        assert cli(capsys, *command, "--resume")[0] == 0
        assert [row["id"] for row in read_rows("out.jsonl")] == ids
    Path("out.jsonl").write_text("my notes")
    assert cli(capsys, *command, "--resume")[0] == 2
    assert cli(capsys, *command)[0] == 0
    assert Path("out.jsonl.1.bak").read_text() == "my notes"


def test_a_broken_row_or_an_unforeseen_error_costs_one_row(trained, scenes, capsys, monkeypatch):
    images = sorted((scenes.parent / "val").iterdir())
    rows = [json.dumps({"id": n, "image": str(image)}) for n, image in enumerate(images[:3])]
    Path("in.jsonl").write_text("\n".join([rows[0], "{broken", *rows[1:], rows[0]]))
    decode = ShowAttendTell.decode
    spoiled = trained.model.module.processor.pixels(images[1])[0]

    def failing(model, batch, task):
        if any(pixels.equal(spoiled) for pixels in batch["pixels"]):
            raise IndexError("unforeseen")
        return decode(model, batch, task)

    monkeypatch.setattr(ShowAttendTell, "decode", failing)
    code, printed, _ = cli(capsys, "predict", trained.folder, "in.jsonl")
    rows = {row["id"]: row.get("error", "") for row in map(json.loads, printed.splitlines())}
    assert code == 1 and list(rows) == ["0", "in.jsonl, line 2", "1", "2", "in.jsonl, line 5"]
    assert (rows["0"], rows["1"], rows["2"]) == ("", "IndexError: unforeseen", "")
    assert "broken JSON" in rows["in.jsonl, line 2"]


def test_a_table_is_an_input_and_its_columns_can_be_mapped_for_scores(trained, scenes, capsys):
    rows = [f"{scenes.parent / r['image']},{r['captions'][0]},x" for r in read_rows(scenes)[:3]]
    Path("t.csv").write_text("\n".join(["file,Beschreibung,Notiz", *rows]))
    assert cli(capsys, "predict", trained.folder, "t.csv", "--out", "p.jsonl")[0] == 0
    mapped = ["--column", "captions=Beschreibung", "--json"]
    scored = json.loads(cli(capsys, "score", "caption", "p.jsonl", "t.csv", *mapped)[1])
    evaluated = json.loads(cli(capsys, "eval", trained.folder, "--data", "t.csv", *mapped)[1])
    assert scored["samples"] == 3 and scored["rouge_l"] == evaluated["rouge_l"]


def test_resume_refuses_another_model_and_a_second_writer(trained, scenes, capsys):
    rest = (scenes.parent / "val", "--out", "out.jsonl", "--resume")
    assert cli(capsys, "predict", trained.folder, *rest)[0] == 0
    shutil.copytree(trained.folder / "model", "moved")
    assert cli(capsys, "predict", "moved", *rest)[0] == 0
    other = vltk.train(tiny_recipe(scenes), {"train.max_steps": 1})
    assert "another model" in cli(capsys, "predict", other.folder, *rest)[2]
    with FileLock(".out.jsonl.lock"):
        assert "Another process" in cli(capsys, "predict", "moved", *rest)[2]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_utf8_gets_its_row(trained, scenes, capsys):
    Path("old").mkdir()
    shutil.copy(scenes.parent / "val/0000.png", os.fsdecode(b"old/caf\xe9.png"))
    for out in ("o.jsonl", "o.csv"):
        for _ in range(2):
            command = ("predict", trained.folder, "old", "--out", out, "--resume", "--draw", "d")
            assert cli(capsys, *command)[0] == 0
    assert [row["id"] for row in read_rows("o.jsonl")] == ["caf\\xe9.png"]


def test_drawings_stay_in_their_folder(trained, scenes, capsys):
    image = str(scenes.parent / "val/0000.png")
    ids = ["../up", "a/b", "a_b", "x" * 500, "plain.jpg"]
    write_rows("samples.jsonl", [{"id": name, "image": image} for name in ids])
    assert cli(capsys, "predict", trained.folder, "samples.jsonl", "--draw", "drawn")[0] == 0
    assert [path.parent.name for path in Path().rglob("*.png")] == ["drawn"] * 5
    assert Image.open("drawn/plain.jpg.png").width > 1000


def test_resume_does_not_take_another_file_of_the_same_name_for_done(trained, scenes, capsys):
    for month, source in (("jan", "0000.png"), ("feb", "0001.png")):
        Path(month).mkdir()
        Path(month, "scan.png").write_bytes((scenes.parent / "test" / source).read_bytes())
    resume = ["--out", "year.jsonl", "--resume"]
    assert cli(capsys, "predict", trained.folder, "jan", *resume)[0] == 0
    code, _, said = cli(capsys, "predict", trained.folder, "feb", *resume)
    assert code == 2
    assert "other files named scan.png" in said

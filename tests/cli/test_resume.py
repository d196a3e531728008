"""`--resume` retries failures, keeps corrections, and never mixes the rows of two models."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from PIL import Image
from safetensors.torch import load_file, save_file

import vltk
from tests.helpers import cli, fail_on_call, read_rows, write_rows
from vltk.data.ocr.rapid import RapidOcr
from vltk.engine import outputs
from vltk.models.sat.model import ShowAttendTell
from vltk.registry import Tag

NAMES = ["1.png", "2.png", "3.png", "4.png"]


def write_image(name):
    Image.new("RGB", (40, 30), (60 * int(name[0]), 0, 0)).save(f"photos/{name}")


def read_output(path):
    if path.endswith(".jsonl"):
        return read_rows(path)
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return [row | {"id": row["sample_id"]} for row in csv.DictReader(file)]


def change_weights(path):
    weights = load_file(path)
    name = next(name for name, tensor in weights.items() if tensor.is_floating_point())
    changed = {key: tensor.clone() for key, tensor in weights.items()} | {name: weights[name] + 1}
    Path(path).unlink()
    save_file(changed, path, metadata={"format": "pt"})


@pytest.fixture(autouse=True)
def photos():
    Path("photos").mkdir()
    for name in NAMES:
        write_image(name)


@pytest.fixture
def resume(trained, capsys):
    def run_resume(out, source="photos", model=trained.folder):
        return cli(capsys, "predict", model, source, "--out", out, "--resume", "--batch-size", "1")

    return run_resume


@pytest.fixture
def untrained_prestu(signs, monkeypatch):
    shutil.copytree(signs.parent / "mt5", "t5")
    tag = Tag(None, "", {"text_model": str(Path("t5").absolute())}, ("vqa", "kie"))
    monkeypatch.setitem(vltk.MODELS.entries()["prestu"].tags, "flan-base", tag)
    write_rows("words.jsonl", [{"id": "a", "words": [{"text": "9.50"}]}])
    return ["predict", "prestu", "words.jsonl", "--field", "total", "--out", "o.csv", "--resume"]


@pytest.mark.parametrize("out", ["o.jsonl", "o.csv"])
def test_resume_retries_failed_rows_in_input_order(resume, out):
    assert resume(f"expected-{out}")[0] == 0
    for name in ("1.png", "3.png"):
        Path("photos", name).write_text("corrupt")
    Path("photos/4.png").unlink()
    assert [resume(out)[0], resume(out)[0]] == [1, 1]
    for name in NAMES:
        write_image(name)
    assert resume(out)[0] == 0
    assert Path(out).read_bytes() == Path(f"expected-{out}").read_bytes()


@pytest.mark.parametrize("out", ["o.jsonl", "o.csv"])
def test_retry_leaves_every_row_on_disk_at_each_step(resume, out, monkeypatch):
    for name in NAMES[:3]:
        Path("photos", name).write_text("corrupt")
    resume(out)
    for name in NAMES:
        write_image(name)
    decode, failure_counts = ShowAttendTell.decode, []

    def inspect_then_decode(*arguments):
        rows = read_output(out)
        assert [row["id"] for row in rows] == NAMES
        failure_counts.append(sum(bool(row.get("error")) for row in rows))
        return decode(*arguments)

    monkeypatch.setattr(outputs, "_REWRITE_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(ShowAttendTell, "decode", inspect_then_decode)
    assert resume(out)[0] == 0
    assert failure_counts == [3, 2, 1]


def test_interrupt_keeps_retried_rows(resume, monkeypatch):
    for name in NAMES[:2]:
        Path("photos", name).write_text("corrupt")
    resume("o.jsonl")
    for name in NAMES:
        write_image(name)
    fail_on_call(monkeypatch, ShowAttendTell, "decode", 2)
    assert resume("o.jsonl")[0] == 130
    assert ["error" in row for row in read_rows("o.jsonl")] == [False, True, False, False]


def test_resume_keeps_csv_corrections_and_added_columns(resume):
    for name in ("2.png", "3.png"):
        Path("photos", name).write_text("corrupt")
    Path("photos/4.png").unlink()
    resume("o.csv")
    rows = read_output("o.csv")
    rows[0] |= {"caption": 'a "café",\nat night', "Checked by": "Ada"}
    rows[1] |= {"caption": "typed for a failed row"}
    rows[2] |= {"Checked by": "rescan this"}
    columns = ["sample_id", "caption", "Checked by", "file", "score", "error"]
    with Path("o.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows(reversed(rows))
    for name in ("3.png", "4.png"):
        write_image(name)
    assert resume("o.csv")[0] == 0
    retried, typed, corrected, appended = read_output("o.csv")
    assert (corrected, typed) == (rows[0], rows[1] | {"Checked by": ""})
    assert retried["caption"] and (retried["error"], retried["Checked by"]) == ("", "rescan this")
    assert (appended["id"], appended["file"]) == ("4.png", "photos/4.png")


@pytest.mark.parametrize("out", ["o.jsonl", "o.csv"])
def test_resume_repairs_last_row_truncated_at_any_byte(resume, out):
    ids = ["1", "1é,2"]
    write_rows("s.jsonl", [{"id": name, "image": "photos/1.png"} for name in ids])
    resume(out, "s.jsonl")
    expected = Path(out).read_bytes()
    for size in range(len(expected) - 14, len(expected)):
        Path(out).write_bytes(expected[:size])
        assert resume(out, "s.jsonl")[0] == 0
        assert Path(out).read_bytes() == expected


def test_resume_detects_id_truncated_to_another_id(resume):
    write_rows("s.jsonl", [{"id": name, "image": "photos/1.png"} for name in ("1", "12")])
    resume("o.csv", "s.jsonl")
    expected = Path("o.csv").read_bytes()
    Path("o.csv").write_bytes(expected.removesuffix(b"2\r\n"))
    resume("o.csv", "s.jsonl")
    assert Path("o.csv").read_bytes() == expected


def test_resume_keeps_csv_row_without_id(resume):
    Path("photos/4.png").unlink()
    resume("o.csv")
    edited = Path("o.csv").read_bytes() + b"Total,,=SUM(C2:C4),,"
    Path("o.csv").write_bytes(edited)
    write_image("4.png")
    assert resume("o.csv")[0] == 0
    assert Path("o.csv").read_bytes().startswith(edited + b"\r\nphotos/4.png,")


@pytest.mark.parametrize("line_break", ["\r\n", "\r"])
def test_resume_keeps_corrected_last_line_without_line_break(resume, line_break):
    resume("o.jsonl")
    rows = read_rows("o.jsonl")[:2]
    rows[1]["caption"] = "corrected"
    Path("o.jsonl").write_text(line_break.join(map(json.dumps, rows)), "utf-8-sig", newline="")
    assert resume("o.jsonl")[0] == 0
    assert read_rows("o.jsonl")[:2] == rows and len(read_rows("o.jsonl")) == 4


def test_resume_drops_failure_of_corrected_line(resume):
    first_line = '{"image": "photos/1.png"}\n'
    Path("s.jsonl").write_text(first_line + '{"image": "photos/2.png"\n')
    assert resume("o.jsonl", "s.jsonl")[0] == 1
    Path("s.jsonl").write_text(first_line + '{"image": "photos/2.png"}\n')
    assert resume("o.jsonl", "s.jsonl")[0] == 0
    assert [row["id"] for row in read_rows("o.jsonl")] == ["photos/1.png", "photos/2.png"]


def test_resume_distinguishes_equal_ids_of_two_splits(resume):
    splits = {"train": "photos/1.png", "test": "photos/4.png"}
    write_rows("s.jsonl", [{"id": "0", "split": key, "image": splits[key]} for key in splits])
    resume("o.jsonl", "s.jsonl")
    expected = read_rows("o.jsonl")
    write_rows("o.jsonl", expected[:1])
    assert resume("o.jsonl", "s.jsonl")[0] == 0
    assert read_rows("o.jsonl") == expected


def test_resume_refuses_change_of_any_model_file(trained, resume):
    original = trained.folder / "model"
    resume("o.jsonl")
    expected = Path("o.jsonl").read_bytes()
    paths = [path for path in original.rglob("*") if path.suffix in (".json", ".safetensors")]
    assert len(paths) >= 4
    for index, path in enumerate(paths):
        model = Path(shutil.copytree(original, f"model-{index}"))
        changed_path = model / path.relative_to(original)
        if path.suffix == ".json":
            changed_path.write_bytes(path.read_bytes() + b" ")
        else:
            change_weights(changed_path)
        exit_code, _, stderr = resume("o.jsonl", model=model)
        assert exit_code == 2 and "another model" in stderr
    assert Path("o.jsonl").read_bytes() == expected


def test_resume_refuses_other_weights_of_untrained_tag(untrained_prestu, capsys):
    assert [cli(capsys, *untrained_prestu)[0] for _ in range(2)] == [0, 0]
    change_weights("t5/model.safetensors")
    assert "another model" in cli(capsys, *untrained_prestu)[2]


def test_resume_refuses_other_words(untrained_prestu, capsys):
    cli(capsys, *untrained_prestu)
    write_rows("words.jsonl", [{"id": "a", "words": [{"text": "8.50"}]}])
    assert "other fields or words" in cli(capsys, *untrained_prestu)[2]


def test_resume_refuses_other_ocr_version(untrained_prestu, capsys, monkeypatch):
    ocr_command = ["ocr", "photos/1.png", "--out", "o.jsonl", "--resume"]
    assert [cli(capsys, *command)[0] for command in (untrained_prestu, ocr_command)] == [0, 0]
    monkeypatch.setattr(RapidOcr, "version", classmethod(lambda _: "newer"))
    for command in (untrained_prestu, ocr_command):
        assert "another model" in cli(capsys, *command)[2]


def test_untrained_csv_has_value_columns(untrained_prestu, capsys):
    assert cli(capsys, *untrained_prestu, "--field", "date", "--field", "company")[0] == 0
    (row,) = read_output("o.csv")
    assert {"date_value", "total_value"} <= row.keys() and "company_value" not in row
    assert row["total_value"] == ("9.5" if row["total"] == "9.50" else "")


@pytest.mark.parametrize("manifest", [None, '\n["1.png", "0a", 1, 2]'])
def test_resume_does_not_trust_rows_of_unknown_model(resume, manifest):
    write_rows("o.jsonl", [{"id": "1.png", "caption": "earlier"}])
    table = "\ufefffile,caption,score,error,sample_id\r\nphotos/1.png,earlier,1,,1.png\r\n".encode()
    Path("o.csv").write_bytes(table)
    if manifest:
        Path(".o.jsonl.inputs").write_text(manifest)
        Path(".o.csv.inputs").write_text(manifest)
    assert resume("o.jsonl")[0] == 0
    assert [row["id"] for row in read_rows("o.jsonl") if row["caption"] != "earlier"] == NAMES
    assert read_rows("o.jsonl.1.bak") == [{"id": "1.png", "caption": "earlier"}]
    exit_code, _, stderr = resume("o.csv")
    assert exit_code == 2 and "no record of the model" in stderr
    assert Path("o.csv").read_bytes() == table

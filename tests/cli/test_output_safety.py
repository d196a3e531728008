"""No command replaces an input, or a file that it did not write for the same input."""

import json
import os
import shutil
from pathlib import Path

import pytest
from PIL import Image

import vltk
from tests.helpers import cli, snapshot, write_rows
from vltk.output_safety import write_json_with_backup


def write_image(path, colour="red"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (40, 30), colour).save(path, "PNG")


def list_names(directory):
    return sorted(path.name for path in Path(directory).iterdir())


@pytest.fixture
def predict(trained, capsys):
    def run_predict(*arguments):
        exit_code, stdout, stderr = cli(capsys, "predict", trained.folder, *arguments)
        return exit_code, [json.loads(line) for line in stdout.splitlines()], stderr

    return run_predict


def test_draw_keeps_images_named_by_samples_file(predict):
    write_image("a.png")
    write_image("b.png", "blue")
    write_rows("s.jsonl", [{"id": "a", "image": "b.png"}, {"id": "b", "image": "a.png"}])
    originals = snapshot(".")
    for _ in range(2):
        exit_code, _, stderr = predict("s.jsonl", "--draw", ".")
        assert exit_code == 0 and "a.png is another file" in stderr
        assert originals.items() <= snapshot(".").items()
        assert len(list(Path().glob("?-*.png"))) == 2


@pytest.mark.parametrize("make_link", [os.symlink, os.link, shutil.copy])
def test_draw_keeps_link_or_foreign_file_at_its_path(predict, make_link):
    write_image("photos/a.png")
    Path("drawn").mkdir()
    make_link(Path("photos/a.png").absolute(), "drawn/a.png.png")
    originals = snapshot(".")
    assert predict("photos", "--draw", "drawn")[0] == 0
    assert originals.items() <= snapshot(".").items()
    assert len(list_names("drawn")) == 2


def test_draw_does_not_create_missing_input(predict):
    write_image("photo.png")
    write_rows("s.jsonl", [{"id": "Lost", "image": "photo.png"}, {"id": "b", "image": "lost.png"}])
    _, rows, _ = predict("s.jsonl", "--draw", ".", "--batch-size", "1")
    assert "does not exist" in rows[1]["error"]
    assert not Path("Lost.png").exists()


def test_draw_keeps_drawing_of_other_input_and_replaces_its_own(predict):
    write_image("january/scan.png")
    write_image("february/scan.png", "blue")
    predict("january", "--draw", "drawn")
    first_drawings = snapshot("drawn")
    for directory in ("february", "january", "february"):
        assert predict(directory, "--draw", "drawn")[0] == 0
        assert first_drawings.items() < snapshot("drawn").items()
        assert len(list_names("drawn")) == 2


def test_draw_keeps_drawing_that_was_edited(predict):
    from PIL.PngImagePlugin import PngInfo

    write_image("a.png")
    predict("a.png", "--draw", "drawn")
    with Image.open("drawn/a.png.png") as drawing:
        metadata = PngInfo()
        for key, value in drawing.text.items():
            metadata.add_text(key, value)
        drawing.putpixel((0, 0), (1, 2, 3))
        drawing.save("drawn/a.png.png", pnginfo=metadata)
    edited = snapshot("drawn")
    predict("a.png", "--draw", "drawn")
    assert edited.items() < snapshot("drawn").items()


@pytest.mark.parametrize("output_directory", ["photos/pics", "photos", ".", "link"])
def test_drawings_are_not_inputs_of_later_commands(predict, output_directory):
    write_image("photos/a.png")
    Path("photos/pics").mkdir()
    Path("link").symlink_to("photos/pics")
    for options in (["--draw", output_directory], ["--draw", output_directory], []):
        assert [row["id"] for row in predict("photos", *options)[1]] == ["a.png"]


def test_draw_directory_is_skipped_with_notice(predict):
    write_image("photos/a.png")
    write_image("photos/pics/old.png")
    _, rows, stderr = predict("photos", "--draw", "photos/pics")
    assert [row["id"] for row in rows] == ["a.png"]
    assert "old.png" in stderr


def test_draw_accepts_long_id_of_wide_characters(predict):
    write_image("a.png")
    write_rows("s.jsonl", [{"id": "\U00020000" * 80, "image": "a.png"}])
    assert predict("s.jsonl", "--draw", "drawn")[0] == 0
    assert len(list_names("drawn")) == 1


@pytest.mark.parametrize("make_link", [os.symlink, os.link])
@pytest.mark.parametrize("target", ["s.jsonl", "scan"])
@pytest.mark.parametrize("command", ["predict", "ocr"])
def test_out_refuses_link_to_input(trained, capsys, command, target, make_link):
    write_image("scan")
    write_rows("s.jsonl", [{"image": "scan"}])
    make_link(target, "out.jsonl")
    originals = snapshot(".")
    model = [trained.folder] if command == "predict" else []
    exit_code, _, stderr = cli(capsys, command, *model, "s.jsonl", "--out", "out.jsonl")
    assert exit_code == 2 and "is also an input" in stderr
    assert snapshot(".") == originals


def test_out_refuses_model_file(trained, capsys):
    write_image("a.png")
    shutil.copytree(trained.folder / "model", "model")
    originals = snapshot(".")
    exit_code, _, stderr = cli(capsys, "predict", "model", "a.png", "--out", "model/config.json")
    assert exit_code == 2 and "inside the model directory" in stderr
    assert snapshot(".") == originals


@pytest.mark.parametrize("sidecar", [".out.jsonl.inputs", ".out.jsonl.lock"])
def test_out_refuses_foreign_sidecar(predict, sidecar):
    write_image("a.png")
    Path(sidecar).write_text("my notes")
    exit_code, _, stderr = predict("a.png", "--out", "out.jsonl")
    assert exit_code == 2 and sidecar in stderr
    assert Path(sidecar).read_text() == "my notes"


def test_init_refuses_dangling_link():
    Path("recipe.yaml").symlink_to("unmounted/recipe.yaml")
    with pytest.raises(vltk.VltkError, match="exists already"):
        vltk.init("quickstart", "recipe.yaml")


def test_json_result_keeps_each_different_predecessor():
    for seeds in [(0,), (0,), (1,), (2,)]:
        write_json_with_backup(Path("result.json"), {"seeds": seeds})
    contents = {path.name: json.loads(path.read_text())["seeds"] for path in Path().iterdir()}
    assert contents == {"result.json": [2], "result.json.1.bak": [0], "result.json.2.bak": [1]}

"""The forms of input that `predict` and `ocr` take."""

import gc
import io
import json
from pathlib import Path

import pytest
from PIL import Image

import vltk
from tests.data.ocr.pages import pdf_page, pdf_text, write_pdf
from tests.helpers import cli
from tests.questions import tiny_recipe
from vltk.data.images import find_images


def write_image(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (40, 30), "red").save(path)


def test_file_object_gives_one_prediction(trained):
    write_image("a.png")
    expected = trained.model.predict("a.png")
    buffer = io.BytesIO()
    Image.open("a.png").save(buffer, "PNG")  # leaves the position at the end
    with Path("a.png").open("rb") as file:
        assert trained.model.predict(file) == expected
        assert trained.model.draw(file, expected).width > 40
        sources = [file, buffer, bytearray(buffer.getvalue()), vltk.Sample(image=buffer)]
        predictions = [*map(trained.model.predict, sources), *trained.model.predict(sources)]
    assert [prediction.caption for prediction in predictions] == [expected.caption] * 8


def test_text_mode_file_object_is_refused():
    write_image("a.png")
    with Path("a.png").open(encoding="utf-8") as file, pytest.raises(vltk.VltkError, match='"rb"'):
        vltk.ocr(file)


def test_pdf_file_object_is_read_and_its_copy_is_deleted():
    write_pdf("a.pdf", pdf_page(pdf_text("Dear Ada", 20, 100)))
    sample = vltk.ocr(io.BytesIO(Path("a.pdf").read_bytes()))
    assert (sample.id, [word.text for word in sample.words]) == ("0", ["Dear", "Ada"])
    temp_path = Path(str(sample.image))
    assert temp_path.read_bytes() == Path("a.pdf").read_bytes()
    del sample
    gc.collect()
    assert not temp_path.exists()


@pytest.mark.parametrize("name", ["a.pdf", "a.tiff"])
def test_captioner_refuses_several_pages(trained, name):
    page = Image.new("RGB", (40, 30), "red")
    page.save(name)
    assert trained.model.predict(name).error is None
    page.save(name, save_all=True, append_images=[page])
    for source in (name, Path(name).read_bytes()):
        with pytest.raises(vltk.VltkError, match="has 2 pages"):
            trained.model.predict(source)


def test_linked_directories_are_read_once_and_cycles_end():
    for path in ("photos/real/a.png", "archive/2024/b.png", "archive/other.png", "outside.png"):
        write_image(path)
    links = {
        "photos/linked": "archive/2024",
        "photos/alias": "photos/real",
        "photos/real/root": "photos",
        "photos/parent": ".",
        "archive/2024/back": "photos",
        "archive/2024/up": "archive",
        "photos/loop": "photos/loop",
    }
    for link, target in links.items():
        Path(link).symlink_to(Path(target).absolute())
    assert find_images(Path("photos")) == [Path("photos/linked/b.png"), Path("photos/real/a.png")]


@pytest.mark.parametrize("command", ["predict", "ocr"])
def test_data_option_reaches_table(trained, capsys, command):
    write_image("żółty.png")
    Path("files.csv").write_text("file,note\nżółty.png,x\n", "cp1250")
    arguments = [command, *([trained.folder] if command == "predict" else []), "files.csv"]
    exit_code, stdout, _ = cli(capsys, *arguments, "--data-option", "encoding=cp1250")
    assert (exit_code, json.loads(stdout)["id"]) == (0, "żółty.png")
    assert "Did you mean 'encoding'" in cli(capsys, *arguments, "--data-option", "encodng=x")[2]


def test_question_needs_words_on_a_file_of_several_pages(signs):
    model = vltk.train(tiny_recipe(signs), {"train.max_steps": 1}).model
    page = Image.new("RGB", (40, 30), "red")
    page.save("a.tiff", save_all=True, append_images=[page])
    samples = [
        vltk.Sample(image="a.tiff", words=words) for words in ([], [{"text": "TEA", "page": 2}])
    ]
    without_words, with_words = model.predict(samples, question="what?")
    assert "has 2 pages" in without_words.error and with_words.error is None


def test_hugging_face_dataset_gives_a_prediction_for_each_row(trained, capsys):
    import datasets

    images = [Image.new("RGB", (40, 30), colour) for colour in ("red", "blue")]
    dataset = datasets.Dataset.from_dict({"image": images, "caption": ["red", "blue"]})
    dataset.to_parquet("rows.parquet")
    expected = [prediction.score for prediction in trained.model.predict(images)]
    for source in (dataset, datasets.DatasetDict({"test": dataset}), "rows.parquet"):
        assert [prediction.score for prediction in trained.model.predict(source)] == expected
    assert cli(capsys, "predict", trained.folder, "rows.parquet", "--out", "o.csv")[0] == 0
    assert len(Path("o.csv").read_text("utf-8").splitlines()) == 3

import io
import json
import shutil
import threading
from pathlib import Path

import datasets
import pyarrow
import pytest
import torch
import yaml
from huggingface_hub import constants
from PIL import Image
from pyarrow import parquet

import vltk
from tests import helpers
from tests.data.mock_dataset_hub import REPO_ID, MockDatasetHub
from vltk.data.dataset import open_dataset, read_hf_samples
from vltk.data.hf_objects import cache_hf_dataset
from vltk.engine.optimisation import Updater

ADDRESS = f"hf://datasets/{REPO_ID}"


def encode_image(shade):
    buffer = io.BytesIO()
    Image.new("RGB", (40, 20), (shade, 0, 0)).save(buffer, "PNG")
    return {"bytes": buffer.getvalue(), "path": None}


def write_parquet(path, rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    parquet.write_table(pyarrow.Table.from_pylist(rows), path)


def write_captions(path, *captions):
    rows = [{"image": encode_image(sum(text.encode()) % 256), "caption": text} for text in captions]
    write_parquet(path, rows)


def write_card(directory, configs):
    Path(directory, "README.md").write_text(f"---\n{yaml.safe_dump({'configs': configs})}---\n")


def write_two_configurations(directory):
    configs = []
    for language in ("en", "de"):
        write_captions(f"{directory}/{language}/a.parquet", f"{language} a")
        write_captions(f"{directory}/{language}/b.parquet", f"{language} b")
        data_files = [
            {"split": "train", "path": f"{language}/a*"},
            {"split": "validation", "path": f"{language}/b*"},
        ]
        configs.append({"config_name": language, "data_files": data_files})
    write_card(directory, configs)


def read_captions(root, **options):
    return [
        (sample.split, *sample.captions) for sample in open_dataset(root, options=options).samples
    ]


@pytest.fixture
def hub(monkeypatch, tmp_path):
    server = MockDatasetHub()
    server.revisions["main"] = tmp_path / "main"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / ".cache" / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    yield server
    server.shutdown()
    server.server_close()


def test_hub_downloads_only_selected_configuration(hub):
    write_two_configurations("main")
    with pytest.raises(vltk.VltkError, match=r"several configurations: en, de.*config=NAME"):
        open_dataset(ADDRESS)
    assert read_captions(ADDRESS, config="de") == [("train", "de a"), ("val", "de b")]
    assert sorted(hub.downloaded) == ["README.md", "de/a.parquet", "de/b.parquet"]


def test_hub_cache_is_read_offline(hub, monkeypatch):
    write_two_configurations("main")
    expected = read_captions(ADDRESS, config="en")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert read_captions(ADDRESS, config="en") == expected


def test_hub_reads_parquet_conversion_revision(hub, tmp_path):
    write_captions("main/data/train-00000-of-00001.parquet", "wrong revision")
    hub.revisions["refs/convert/parquet"] = tmp_path / "converted"
    write_captions("converted/default/train/0000.parquet", "one")
    write_captions("converted/default/train/0001.parquet", "two")
    write_captions("converted/default/test/0000.parquet", "three")
    write_captions("converted/other/test/0000.parquet", "four")
    address = f"{ADDRESS}@refs/convert/parquet"
    assert read_captions(address, config="other") == [("test", "four")]
    assert hub.downloaded == ["other/test/0000.parquet"]
    assert read_captions(f"{address}/other") == [("test", "four")]
    assert read_captions(address) == [("train", "one"), ("train", "two"), ("test", "three")]


def test_hub_downloads_images_that_a_table_names(hub):
    Path("main/images").mkdir(parents=True)
    Path("main/images/a.png").write_bytes(encode_image(1)["bytes"])
    Path("main/labels.csv").write_text("file,caption\nimages/a.png,a square\n")
    write_card("main", [{"config_name": "default", "data_files": "labels.csv"}])
    (sample,) = open_dataset(ADDRESS).samples
    assert (sample.captions, sample.image.read_bytes()) == (["a square"], encode_image(1)["bytes"])


def test_hub_loading_script_is_not_run(hub, tmp_path):
    write_captions("main/data/train-00000-of-00001.parquet", "one")
    Path("main/name.py").write_text(f"open({str(tmp_path / 'marker')!r}, 'w')")
    assert read_captions(ADDRESS) == [("train", "one")]
    assert not Path("marker").exists()


@pytest.mark.parametrize(
    ("attribute", "message"),
    [("is_gated", "Access is restricted"), ("truncates_downloads", "RemoteProtocolError")],
)
def test_hub_failure_names_its_cause_and_can_be_retried(hub, monkeypatch, attribute, message):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    write_captions("main/data/train-00000-of-00001.parquet", "one")
    setattr(hub, attribute, True)
    with pytest.raises(vltk.VltkError, match=f"could not be downloaded.*{message}"):
        open_dataset(ADDRESS)
    setattr(hub, attribute, False)
    assert read_captions(ADDRESS) == [("train", "one")]


def test_hub_unknown_revision_is_named(hub):
    with pytest.raises(vltk.VltkError, match=r"@v9.*Revision Not Found"):
        open_dataset(f"{ADDRESS}@v9")


def test_card_pattern_outside_directory_is_refused():
    write_captions("outside.parquet", "one")
    Path("set").mkdir()
    write_card("set", [{"config_name": "default", "data_files": "../outside.parquet"}])
    with pytest.raises(vltk.VltkError, match="outside the data set"):
        open_dataset("set")


def test_directory_name_may_contain_glob_characters():
    write_two_configurations("set [v2]")
    assert read_captions("set [v2]", config="en") == [("train", "en a"), ("val", "en b")]


def test_nonstandard_split_is_reported_and_selectable(capsys):
    for split in ("train", "test", "testdev", "test_2016"):
        write_captions(f"set/data/{split}-00000-of-00001.parquet", split)
    Path("set/predictions.jsonl").write_text('{"id": "1", "caption": "a"}\n')
    assert read_captions("set") == [("train", "train"), ("test", "test")]
    assert "not read: test_2016, testdev" in capsys.readouterr().err
    assert read_captions("set", test_split="test_2016")[-1] == ("test", "test_2016")
    with pytest.raises(vltk.VltkError, match="Did you mean 'testdev'"):
        read_captions("set", val_split="testdv")


def test_prediction_inputs_can_be_limited_to_one_split():
    write_two_configurations("set")
    assert len(read_hf_samples("set", {"config": "en"})) == 2
    (sample,) = read_hf_samples("set", {"config": "en", "split": "validation"})
    assert sample.captions == ["en b"]
    with pytest.raises(vltk.VltkError, match="no split 'test'"):
        read_hf_samples("set", {"config": "en", "split": "test"})


def test_year_in_file_name_is_not_a_shard_number():
    for name in ("test-0", "test-1", "test_2016"):
        write_captions(f"set/{name}.parquet", name)
    assert read_captions("set") == [("test", "test-0"), ("test", "test-1")]


def test_parquet_split_does_not_hide_csv_split():
    write_captions("set/test.parquet", "one")
    Path("set/a.png").write_bytes(encode_image(1)["bytes"])
    Path("set/train.csv").write_text("file,caption\na.png,two\n")
    assert sorted(read_captions("set")) == [("test", "one"), ("train", "two")]


def test_named_adapter_ignores_unrelated_configurations():
    write_two_configurations("set")
    Path("set/samples.jsonl").write_text('{"id": "1", "captions": ["one"]}\n')
    assert [sample.id for sample in open_dataset("set", "jsonl").samples] == ["1"]


def test_saved_dataset_excludes_map_cache_files():
    rows = [{"image": encode_image(shade), "caption": f"shade {shade}"} for shade in (1, 2)]
    datasets.DatasetDict(train=datasets.Dataset.from_list(rows)).save_to_disk("set")
    datasets.load_from_disk("set").map(lambda row: {"caption": "mapped"})
    assert any(Path("set/train").glob("cache-*.arrow"))
    assert read_captions("set") == [("train", "shade 1"), ("train", "shade 2")]


def test_class_labels_are_read_by_name():
    label = datasets.ClassLabel(names=["invoice", "receipt"])
    features = datasets.Features(image=datasets.Image(), kind=label, tags=datasets.List(label))
    rows = [
        {"image": encode_image(1), "kind": 1, "tags": [0, 1]},
        {"image": encode_image(2), "kind": -1, "tags": [0]},
    ]
    datasets.Dataset.from_list(rows, features).to_parquet("labels.parquet")
    assert [sample.field_values() for sample in open_dataset("labels.parquet").samples] == [
        {"kind": ["receipt"], "tags": ["invoice", "receipt"]},
        {"kind": [], "tags": ["invoice"]},
    ]


def test_embedded_images_are_read_without_writable_cache(monkeypatch):
    write_captions("labels.parquet", "one")
    monkeypatch.setenv("VLTK_CACHE", "labels.parquet/cache")
    assert vltk.load_image(open_dataset("labels.parquet").samples[0].image).size == (40, 20)


@pytest.mark.parametrize("dataset", [None, "table"])
@pytest.mark.parametrize("is_transposed", [False, True])
def test_vqav2_answer_objects_are_scored_by_their_text(dataset, is_transposed):
    texts = ["tea"] * 8 + ["coffee"] * 2
    answers = [{"answer": text, "answer_id": index} for index, text in enumerate(texts)]
    if is_transposed:
        answers = {"answer": texts, "answer_id": list(range(10))}
    row = {"question": "What?", "multiple_choice_answer": "tea", "answers": answers}
    rows = [row | {"question_id": index, "image": encode_image(1)} for index in (7, 8)]
    write_parquet("set/data/validation-00000-of-00001.parquet", rows)
    predictions = [{"id": "7", "answer": "tea"}, {"id": "8", "answer": "coffee"}]
    scores = vltk.score("vqa", predictions, "set", dataset=dataset)
    assert scores["vqa_accuracy"] == pytest.approx((100 + 60) / 2)  # two of ten answers give 60
    assert scores["protocol"] == ("textvqa" if dataset else "vqav2")


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"question_id": 3, "image_id": "f0", "image_classes": ["Drink"]}, {"question_id": 3}),
        ({"question_id": "VizWiz_test_00000003"}, {"image": "VizWiz_test_00000003.jpg"}),
    ],
)
def test_unlabelled_question_split_has_submission_but_no_score(columns, expected):
    row = {"question": "What?", "image": encode_image(1), "answers": [""] * 10}
    write_parquet("set/data/test-00000-of-00001.parquet", [row | columns])
    predictions = [{"id": str(columns["question_id"]), "answer": "tea"}]
    with pytest.raises(vltk.VltkError, match="No sample in the test split"):
        vltk.score("vqa", predictions, "set")
    submission = vltk.submit(predictions, "set", "submission.json")
    assert json.loads(submission.read_text()) == [expected | {"answer": "tea"}]


@pytest.mark.parametrize(
    "rows",
    [
        [
            {
                "caption_str": ["one", "two"],
                "reference_strs": ["one", "two"],
                "question": "Describe.",
            }
        ],
        [{"caption_str": "one"}, {"caption_str": "two"}],
        [{"reference_strs": ["one", "two"]}] * 2,
    ],
)
def test_textcaps_rows_give_one_sample_per_image(rows):
    rows = [row | {"image_id": "0f", "image": encode_image(1)} for row in rows]
    write_parquet("set/data/val-00000-of-00001.parquet", rows)
    (sample,) = open_dataset("set").samples
    assert (sample.id, sample.captions, sample.question) == ("0f", ["one", "two"], None)


@pytest.mark.parametrize("dataset", [None, "cord"])
def test_cord_ground_truth_gives_labelled_words(dataset):
    quad = {"x1": 1, "y1": 2, "x2": 9, "y2": 2, "x3": 9, "y3": 8, "x4": 1, "y4": 8}
    line = {"category": "menu.nm", "words": [{"text": "TEA", "quad": quad}]}
    ground_truth = json.dumps({"gt_parse": {}, "meta": {"image_id": 4}, "valid_line": [line]})
    path = "set/data/validation-00000-of-00001-b4aaeceff1d90ecb.parquet"
    write_parquet(path, [{"image": encode_image(1), "ground_truth": ground_truth}])
    (sample,) = open_dataset("set", dataset).samples
    assert (sample.id, sample.split, sample.fields) == ("4", "val", {"menu.nm": "TEA"})
    assert sample.words[0].polygon == [(1, 2), (9, 2), (9, 8), (1, 8)]


def test_named_adapter_wins_except_in_recipe(scenes):
    with pytest.raises(vltk.VltkError, match="has no CORD"):
        vltk.check(scenes, dataset="cord")
    run = vltk.train(helpers.tiny_recipe(scenes), {"data.name": "flickr8k", "train.max_steps": 1})
    assert run.metrics["test"]["samples"] == 9


def create_dataset_dict(samples_file):
    splits = {}
    for name, samples in open_dataset(samples_file).splits().items():
        rows = [
            {
                "id": sample.id,
                "image": Image.open(sample.image).convert("RGB"),
                "captions": sample.captions,
            }
            for sample in samples
        ]
        splits["validation" if name == "val" else name] = datasets.Dataset.from_list(rows)
    return datasets.DatasetDict(splits)


def test_dataset_object_gives_same_results_as_samples_file(scenes, trained):
    data = create_dataset_dict(scenes)
    expected = vltk.evaluate(trained.model, scenes)
    assert vltk.evaluate(trained.model, data) == expected
    predictions = vltk.load(trained.model).predict(data["test"])
    assert [prediction.id for prediction in predictions] == list(data["test"]["id"])
    assert vltk.score("caption", predictions, data)["cider"] == expected["cider"]
    references = data["test"].remove_columns("image")
    assert vltk.score("caption", predictions, references)["cider"] == expected["cider"]
    report = vltk.check(data)
    assert (report["train"], report["val"], report["test"]) == (60, 7, 9)


def test_training_on_dataset_object_resumes_exactly(scenes, monkeypatch):
    recipe = helpers.tiny_recipe(scenes)
    overrides = {"train.max_steps": 4, "train.checkpoint_every": 1}
    expected = vltk.train(
        recipe | {"data": {"root": create_dataset_dict(scenes)}}, overrides | {"output": "plain"}
    )
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        helpers.fail_on_call(patch, Updater, "update", 3)
        vltk.train(recipe, overrides | {"data.root": create_dataset_dict(scenes)})
    data = create_dataset_dict(scenes)
    shutil.rmtree(cache_hf_dataset(data))
    resumed = vltk.train(recipe, overrides | {"data.root": data})
    torch.testing.assert_close(
        helpers.last_weights(resumed), helpers.last_weights(expected), atol=0, rtol=0
    )
    data["train"] = data["train"].select(range(50))
    with pytest.raises(vltk.VltkError, match=r"data\.root"):
        vltk.train(recipe, overrides | {"data.root": data})


def test_dataset_object_selection_and_relative_paths_are_kept():
    for shade in range(3):
        Path(f"{shade}.png").write_bytes(encode_image(shade)["bytes"])
    data = datasets.Dataset.from_list([{"image": f"{n}.png", "caption": str(n)} for n in range(3)])
    samples = open_dataset(data.select([2, 0])).samples
    assert [(sample.id, sample.image) for sample in samples] == [
        (name, Path(name).absolute()) for name in ("2.png", "0.png")
    ]


def test_dataset_object_with_transform_is_refused():
    data = datasets.Dataset.from_list([{"image": encode_image(1), "caption": "one"}])
    with pytest.raises(vltk.VltkError, match="Use `map`"):
        open_dataset(data.with_transform(lambda batch: batch))

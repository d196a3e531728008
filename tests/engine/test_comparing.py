import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import vltk
from tests.helpers import cli, copy_scenes, read_rows, tiny_recipe, write_rows
from vltk.engine.comparing import tallies_file, write_tallies
from vltk.metrics.tallies import Tally


@pytest.mark.parametrize("fixture", ["trained", "extractor", "spotter"])
def test_tallies_give_the_runs_own_scores_and_no_gain_on_itself(fixture, request):
    run = request.getfixturevalue(fixture)
    rows = vltk.compare([run, run])
    assert [row["score"] for row in rows] == pytest.approx(
        [run.metrics["test"][row["metric"]] for row in rows]
    )
    assert all(row["gain_interval"] == [0, 0] for row in rows[1::2])


def written(name, values, images):
    samples = [
        vltk.Sample(id=f"{at:04}", image=f"{image}.jpg", answers=["a"])
        for at, image in enumerate(images)
    ]
    setting = dict.fromkeys(("task", "protocol", "words", "data"), "same")
    tallies = {"anls": Tally.mean(values)}
    write_tallies(tallies_file(Path(name), "test"), tallies, samples, "answers", **setting)
    Path(name, "metrics.json").touch()
    return name


@pytest.mark.parametrize("repeats", [1, 3])  # questions that repeat an image add no evidence
def test_intervals_are_those_of_the_normal_approximation_for_pairs(repeats):
    rng = np.random.default_rng(0)
    first = rng.random(400)
    second = first + rng.normal(0.01, 0.05, 400)
    images = np.repeat(range(400), repeats)
    base, other = vltk.compare(
        [written("a", first[images], images), written("b", second[images], images)]
    )
    for interval, values in [
        (base["score_interval"], first),
        (other["gain_interval"], second - first),
    ]:
        margin = 100 * 1.96 * values.std() / 20
        expected = [100 * values.mean() - margin, 100 * values.mean() + margin]
        assert interval == pytest.approx(expected, abs=0.12 * margin)


def test_runs_on_other_data_or_under_another_protocol_are_refused(trained, scenes, capsys):
    samples = copy_scenes(scenes)
    rows = read_rows(samples)
    write_rows(samples, rows[1:])
    fewer = vltk.train(tiny_recipe(samples, "fewer"))
    write_rows(samples, rows[:-1])
    other = vltk.train(tiny_recipe(samples, "other"))
    assert "training data" in cli(capsys, "compare", trained.folder, fewer.folder)[2]
    code, printed, _ = cli(capsys, "compare", trained.folder, fewer.folder, "--any-training")
    assert code == 0 and printed.count("cider") == 2
    with pytest.raises(vltk.VltkError, match="samples that they were scored on"):
        vltk.compare([trained, other], any_training=True)
    file = tallies_file(Path(shutil.copytree(trained.folder, "copy")), "test")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"protocol": "another"}))
    with pytest.raises(vltk.VltkError, match="protocol"):
        vltk.compare([trained, "copy"])

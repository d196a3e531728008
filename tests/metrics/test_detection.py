import zipfile
from random import Random

import numpy as np
import pytest
from PIL import Image

import vltk
from tests.metrics.scores import score_detection, score_spotting
from tests.polygons import compute_overlap_matrix
from vltk.metrics.detection import Text
from vltk.metrics.polygons import build_shapes
from vltk.sample import corners_of


def span(left, right, text="", ignore=False):
    return Text(corners_of((left, 0, right, 10)), text, ignore)


def test_icdar_scores_equal_the_official_ones_also_through_our_own_zip(shared_data):
    results, true = (shared_data / f"scoring/icdar2015-{name}.zip" for name in ("pixellink", "gt"))
    official = {"hmean": 82.270192, "precision": 82.893451, "recall": 81.656235}
    scores = vltk.score("detection", results, true)
    assert {key: scores[key] for key in official} == pytest.approx(official, abs=1e-6)
    assert vltk.score("detection", vltk.submit(results, true, "ours.zip"), true) == scores
    assert len(zipfile.ZipFile("ours.zip").namelist()) == 500


def test_overlaps_equal_an_even_odd_count_of_points():
    rng, (xs, ys) = Random(0), np.mgrid[0:10:0.02, 0:10:0.02] + 0.0101

    def inside(points):
        edges = zip(points, points[1:] + points[:1], strict=True)
        crossings = (
            ((ay > ys) != (by > ys)) & (xs < ax + (ys - ay) * (bx - ax) / (by - ay or 1))
            for (ax, ay), (bx, by) in edges
        )
        return sum(crossings) % 2 == 1

    for _ in range(20):
        a, b = (
            [(rng.uniform(0, 10), rng.uniform(0, 10)) for _ in range(rng.randint(1, 5))]
            for _ in "ab"
        )
        areas = [compute_overlap_matrix([a], [b], "intersection_areas").item()]
        areas += [shape.area for shape in build_shapes([a, b])]
        counted = [mask.mean() * 100 for mask in (inside(a) & inside(b), inside(a), inside(b))]
        assert areas == pytest.approx(counted, abs=0.05)


@pytest.mark.parametrize(
    ("found", "true", "protocol", "precision", "recall"),
    [
        ([span(0, 5)], [span(0, 10)], "iou", 0, 0),  # exactly a half
        ([span(0, 9), span(0, 10)], [span(0, 10)], "iou", 50, 100),
        ([span(0, 9), span(20, 23)], [span(0, 9), span(20, 90, ignore=True)], "iou", 100, 100),
        ([], [], "iou", 100, 100),
        ([span(0, 9)], [], "iou", 0, 100),
        ([span(0, 8)], [span(0, 10)], "deteval", 100, 100),
        ([span(0, 7)], [span(0, 10)], "deteval", 0, 0),
        ([span(0, 5), span(5, 10)], [span(0, 10)], "deteval", 80, 80),
        ([span(0, 5), span(5, 10), span(50, 60)], [span(0, 10)], "deteval", 160 / 3, 80),
        ([span(0, 10)], [span(0, 4), span(5, 9), span(50, 60)], "deteval", 80, 160 / 3),
        ([span(0, 7), span(9, 30)], [span(0, 10)], "deteval", 50, 100),  # one part: full credit
    ],
)
def test_detection_rules(found, true, protocol, precision, recall):
    scores = score_detection([found], [true], protocol)
    assert (scores["precision"], scores["recall"]) == pytest.approx((precision, recall))


@pytest.mark.parametrize(
    ("read", "true", "end_to_end", "word_spotting"),
    [
        ("exit", "EXIT", 2, 2),
        ("exit", "(exit)", 2, 2),
        ("exit", "exit!!", 1, 2),
        ("joe", "Joe's", 1, 2),
        ("(exit)", "exit", 1, 1),
        ("no", "B52", 1, 2),  # don't-care
        ("any", "", 2, 2),
    ],
)
def test_spotting_rules(read, true, end_to_end, word_spotting):
    sides = [[span(0, 9, read), span(20, 30, "tea")]], [[span(0, 9, true), span(20, 30, "tea")]]
    scores = [score_spotting(*sides, protocol)["hmean"] for protocol in ("iou", "word-spotting")]
    assert scores == [50 * end_to_end, 50 * word_spotting]


def test_a_misread_word_uses_up_its_place():
    found = [span(0, 9, "tee"), span(0, 9, "tea")]
    assert score_spotting([found], [[span(0, 9, "tea")]])["hmean"] == 0


def test_boxes_are_scored_and_drawn_and_spotting_needs_texts():
    rows = [{"id": "a", "words": [{"box": [10, 10, 50, 30]}]}]
    assert vltk.score("detection", rows, rows)["hmean"] == 100
    with pytest.raises(vltk.VltkError, match="as detection"):
        vltk.score("spotting", rows, rows)
    drawn = vltk.TASKS.get("detection")().draw(
        Image.new("RGB", (100, 50)), vltk.Detections(**rows[0])
    )
    assert drawn.getbbox() == pytest.approx((160, 160, 800, 480), abs=2)

import tracemalloc

import pytest

import vltk
from vltk.metrics import polygons
from vltk.metrics.detection import Text, tally_detection, tally_spotting
from vltk.sample import corners_of


def build_page(word_count, offset):
    origins = [(30 * (index % 100) + offset, 20 * (index // 100)) for index in range(word_count)]
    return [Text(corners_of((x, y, x + 20, y + 10)), "word") for x, y in origins]


@pytest.mark.parametrize(
    ("tally", "protocol"),
    [(tally_detection, "iou"), (tally_detection, "deteval"), (tally_spotting, "word-spotting")],
)
def test_matching_memory_is_below_one_byte_per_pair(tally, protocol):
    word_count = 3000
    predicted, expected = build_page(word_count, offset=1), build_page(word_count, offset=0)
    tracemalloc.start()
    try:
        counts = tally([predicted], [expected], protocol)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert counts == [(word_count,) * 4]
    assert peak_bytes < word_count**2 / 2


@pytest.mark.parametrize("protocol", ["iou", "deteval"])
def test_matching_is_independent_of_chunk_size(monkeypatch, protocol):
    expected = build_page(40, offset=0)
    predicted = [*build_page(20, offset=2), Text(corners_of((600, 0, 650, 10)))]
    counts = tally_detection([predicted], [expected], protocol)
    monkeypatch.setattr(polygons, "_MAX_PAIRS_PER_CHUNK", 50)
    assert tally_detection([predicted], [expected], protocol) == counts


@pytest.mark.parametrize(("page", "hmean"), [(2, 100), (1, 0), (None, 0)])
def test_detection_matches_only_within_a_page(page, hmean):
    word = {"box": [0, 0, 20, 10]}
    scores = vltk.score("detection", [[word | {"page": page}]], [[word | {"page": 2}]])
    assert scores["hmean"] == hmean

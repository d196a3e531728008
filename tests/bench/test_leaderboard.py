import json

import pytest

import vltk
from tests import helpers
from tests.helpers import cli
from vltk.bench.rows import Row, all_rows
from vltk.engine.optimisation import Updater


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return tmp_path_factory.mktemp("bench")


@pytest.mark.parametrize("name", all_rows())
def test_every_rows_chain_runs_at_a_tiny_size_and_gets_no_verdict(name, runs):
    entry = vltk.reproduce(name, out=runs, tiny=True)
    assert entry["ours"] is not None and entry["scale"] == "tiny"
    assert entry["status"].startswith("verdict none")


def test_a_row_shows_a_result_or_its_cost_and_a_small_one_no_figure(capsys):
    for entry in json.loads(cli(capsys, "bench", "leaderboard", "--json")[1])["rows"]:
        if entry["scale"] == "paper":
            assert entry["source"] and (
                "GPU hours" in entry["status"] or "public" in entry["status"]
            )
        else:
            assert entry["paper"] is None and entry["ours"] and entry["commit"]
    page = cli(capsys, "bench", "leaderboard", "flickr8k", "--markdown")[1]
    assert "| SMALL SCALE: soft attention, SigLIP | test bleu4 |  | 31.6 |" in page


@pytest.mark.parametrize(
    ("changes", "scores", "verdict"),
    [
        ({}, [49, 52], "reproduced: +0.50"),
        ({}, [48], "below: -2.00"),
        ({}, [52], "above: +2.00"),
        ({"figure": None}, [50], "none: there is no confirmed"),
        ({"scale": "small"}, [50], "none: small"),
        ({"samples": 10}, [50], "none: the test split has 9"),
        ({"metric": "other"}, [50], "none: the test split has no labels"),
    ],
)
def test_verdicts(changes, scores, verdict):
    keys = {"name": "", "benchmark": "", "setting": "", "chain": [], "metric": "f1", "figure": 50}
    row = Row(**keys | changes)
    assert row.verdict([{"f1": each, "samples": 9} for each in scores]).startswith(verdict)


def test_a_chain_checks_its_data_first_resumes_and_shares_its_stages(monkeypatch, capsys):
    code, _, said = cli(capsys, "bench", "run", "oclip-totaltext")
    assert code == 2 and "--data synthtext=PATH --data totaltext=PATH" in said
    with pytest.raises(vltk.VltkError, match="absent does not exist"):
        vltk.reproduce("oclip-totaltext", {"synthtext": ".", "totaltext": "absent"})

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        helpers.fail_on_call(patch, Updater, "update", 2)
        vltk.reproduce("oclip-totaltext", seeds=[0, 1], tiny=True)
    # Seed 0's second stage, both of seed 1's, and one for the other row.
    helpers.fail_on_call(monkeypatch, Updater, "update", 5)
    assert len(vltk.reproduce("oclip-totaltext", seeds=[0, 1], tiny=True)["ours_by_seed"]) == 2
    vltk.reproduce("oclip-ctw1500", tiny=True)
    shown = {each["row"]: each["ours"] for each in vltk.leaderboard("runs/bench/tiny")}
    assert shown["oclip-ctw1500"] is not None
    assert not any(e["ours"] is not None for e in vltk.leaderboard("runs/bench") if e["paper"])

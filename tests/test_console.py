from types import SimpleNamespace

from vltk import console


def test_time_estimate_excludes_loading_and_counts_whole_batches(monkeypatch, capsys):
    clock = SimpleNamespace(seconds=0)
    monkeypatch.setattr(console, "time", SimpleNamespace(monotonic=lambda: clock.seconds))
    with console.progress("predicting", 35, batch_size=10) as advance:
        clock.seconds += 500  # loading
        for batch_size in (10, 10, 10, 5):
            clock.seconds += 6 * batch_size
            for _ in range(batch_size):
                advance(1)
    assert capsys.readouterr().err.splitlines() == [
        "predicting 10/35",
        "predicting 20/35, 0:01:30 left",
        "predicting 30/35, 0:00:30 left",
        "predicting 35/35, 0:00:00 left",
    ]

import json

from tests.helpers import cli


def test_a_verb_and_its_twin_are_measured(capsys):
    code, printed, _ = cli(capsys, "bench", "speed", "list", "--json")
    (row,) = json.loads(printed)["rows"]
    assert code == 0 and row.keys() == {"case", "command_s", "python_s", "peak_mb"}
    assert "No case matches" in cli(capsys, "bench", "speed", "nothing")[2]

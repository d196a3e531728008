import json
from typing import Annotated, Any

from typer import Argument, Option

import vltk
from vltk.cli import options
from vltk.report.tables import as_text


def command(
    runs: Annotated[list[str], Argument(metavar="RUN...", help="The first is the baseline.")],
    split: Annotated[str | None, Option(help="By default test, or else val.")] = None,
    any_training: Annotated[
        bool, Option("--any-training", help="Allow other training data, or other words.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Set runs side by side, with paired bootstrap intervals."""
    rows = vltk.compare(runs, split=split, any_training=any_training)
    table = [["metric", "run", rows[0]["split"], "95 %", "gain", "95 %"]]
    table += [
        [r["metric"], r["run"], *_cells(r, "score", ""), *_cells(r, "gain", "+")] for r in rows
    ]
    print(json.dumps({"rows": rows}) if as_json else as_text(table))


def _cells(row: dict[str, Any], name: str, sign: str) -> list[str]:
    if name not in row:
        return ["", ""]
    value, low, high = (f"{each:{sign}.2f}" for each in (row[name], *row[f"{name}_interval"]))
    return [value, f"{low} to {high}"]

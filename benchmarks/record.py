"""Keep a finished run's result in results/."""

from pathlib import Path
from typing import Annotated

import typer

import vltk
from vltk.bench.reproducing import as_record
from vltk.files import read_json, write_json


def record(
    folder: Path,
    name: str,
    note: Annotated[list[str] | None, typer.Option(help="A caveat. Repeatable.")] = None,
    scores: Annotated[list[str] | None, typer.Option(help="LABEL=FILE. Repeatable.")] = None,
) -> None:
    result = as_record(vltk.Run(folder))
    if not result["commit"] or result["commit"].endswith("dirty"):
        raise SystemExit("A result must come from a commit. Train from a clean checkout.")
    result["notes"] += note or []
    for label, file in (each.split("=") for each in scores or ()):
        result["metrics"][label] = read_json(Path(file))
    write_json(Path(__file__).parent / "results" / f"{name}.json", result)


if __name__ == "__main__":
    typer.run(record)

"""What several verbs share."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any

from typer import Argument, Exit, Option

from vltk.console import say
from vltk.errors import VltkError
from vltk.report.tables import as_text, format_value

ModelName = Annotated[
    str, Argument(metavar="MODEL", help="A name, a run or model folder, or a hub id.")
]
Inputs = Annotated[
    list[str], Argument(metavar="INPUT...", help="Images, PDFs, folders or samples files.")
]
Overrides = Annotated[
    list[str] | None,
    Argument(metavar="[KEY=VALUE]...", help="A recipe's keys, such as train.epochs=2."),
]
Resume = Annotated[bool, Option("--resume", help="Skip what --out already holds.")]
TaskName = Annotated[str | None, Option(help="By default, what the model was trained for.")]
DatasetName = Annotated[str | None, Option(help="The data's format, if it is not recognised.")]
Images = Annotated[
    str | None, Option(help="The folder of a table's or an export's files, if not beside it.")
]
Column = Annotated[list[str] | None, Option(help="ROLE=NAME, for a table. Repeatable.")]
DataOption = Annotated[
    list[str] | None,
    Option("--data-option", help="KEY=VALUE of data.options, such as encoding=cp1250. Repeatable."),
]
OcrEngine = Annotated[str | None, Option(help="The OCR engine. By default, the model's.")]
Language = Annotated[str | None, Option(help="Of the text, for OCR. By default, the model's.")]
Lexicon = Annotated[str | None, Option(help="Spotting: a file of expected words, one to a line.")]
Zoom = Annotated[float | None, Option(help="Detection: above 1 finds smaller text.")]
Protocol = Annotated[str | None, Option(help="The scoring rule. By default, the data set's.")]
Device = Annotated[str, Option(help="auto, cpu, cuda or mps.")]
BatchSize = Annotated[int, Option(min=1, help="Images at a time.")]
Meteor = Annotated[bool, Option("--meteor", help="Add METEOR, which needs its extra and Java.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object instead of a table.")]


def pairs(given: list[str] | None, form: str) -> list[tuple[str, str]]:
    if wrong := [each for each in given or () if "=" not in each]:
        raise VltkError(f"'{wrong[0]}' should read: {form}.")
    return [(name, value) for name, _, value in (each.partition("=") for each in given or ())]


def as_columns(given: list[str] | None) -> dict[str, list[str]]:
    columns = defaultdict(list)
    for role, name in pairs(given, "--column ROLE=NAME, such as captions=Text"):
        columns[role].append(name)
    return columns


def parse_data_options(arguments: list[str] | None) -> dict[str, str]:
    return dict(pairs(arguments, "--data-option KEY=VALUE, such as encoding=cp1250"))


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt as stop:
        say("Interrupted. The same command resumes the run.")
        raise Exit(getattr(stop, "exit_code", 130)) from None


def print_scores(scores: Mapping[str, Any], as_json: bool) -> None:
    rows = [[key, format_value(value)] for key, value in scores.items()]
    print(json.dumps(scores) if as_json else as_text(rows))

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, NoReturn

from typer import Argument, Exit, Option, Typer

import vltk
from vltk.cli import options
from vltk.console import is_main_process, say
from vltk.errors import VltkError
from vltk.report.tables import as_text, format_value

app = Typer(no_args_is_help=True, help="The papers' tables, and vltk's speed.")
Tiny = Annotated[bool, Option("--tiny", help="Only try it, on tiny models and generated data.")]
Runs = Annotated[Path, Option(help="The folder of `vltk bench run`.")]
_RUNS = Path("runs/bench")


@app.command()
def leaderboard(
    matching: Annotated[str, Argument(help="Only rows whose name holds this.")] = "",
    runs: Runs = _RUNS,
    markdown: Annotated[bool, Option("--markdown", help="Print Markdown.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Print each paper's figures beside ours."""
    from vltk.bench.leaderboard import as_page

    if not (entries := [each for each in vltk.leaderboard(runs) if matching in each["row"]]):
        raise VltkError(f"No row's name holds '{matching}'.")
    print(json.dumps({"rows": entries}) if as_json else as_page(entries, markdown).rstrip())


@app.command()
def run(
    row: Annotated[str, Argument(help="A name from `vltk bench leaderboard`.")],
    overrides: options.Overrides = None,
    data: Annotated[list[str] | None, Option(help="NAME=PATH, for each data set.")] = None,
    seed: Annotated[list[int] | None, Option(help="Repeatable. By default, 0.")] = None,
    runs: Runs = _RUNS,
    tiny: Tiny = False,
    as_json: options.AsJson = False,
) -> None:
    """Run a row's stages, and give a verdict. The same command resumes."""
    from vltk.bench.rows import find_row
    from vltk.engine.recipe_files import parse_overrides

    find_row(row)  # before the seconds that torch takes to import
    changes, paths = parse_overrides(overrides or []), dict(options.pairs(data, "--data NAME=PATH"))
    with options.resumable():
        entry = vltk.reproduce(
            row, paths, seeds=seed or [0], out=runs, overrides=changes, tiny=tiny
        )
    if is_main_process():
        options.print_scores({k: v for k, v in entry.items() if as_json or v}, as_json)


@app.command()
def speed(
    only: Annotated[list[str] | None, Argument(help="Only cases whose name holds this.")] = None,
    use: Annotated[list[str] | None, Option(help="MODEL=RUN: predict with this run.")] = None,
    python: Annotated[bool, Option(help="Time each verb's Python twin too.")] = True,
    as_json: options.AsJson = False,
) -> None:
    """Time every verb and its Python twin, with peak memory. It downloads the default models."""
    from vltk.bench.speed import bench_speed

    runs = dict(options.pairs(use, "--use MODEL=RUN"))
    _print_rows(bench_speed(only or (), use=runs, python=python), as_json)


@app.command()
def gpu(
    overrides: options.Overrides = None,
    model: Annotated[list[str] | None, Option(help="Only this. Repeatable.")] = None,
    batch_size: Annotated[list[int] | None, Option(min=1, help="By default 2, 8 and 32.")] = None,
    device: options.Device = "cuda",
    tiny: Tiny = False,
    as_json: options.AsJson = False,
) -> None:
    """Test and time each model's training at the paper's size, with memory by batch size."""
    from vltk.bench.gpu import bench_gpu
    from vltk.engine.recipe_files import parse_overrides

    changes, sizes = parse_overrides(overrides or []), batch_size or (2, 8, 32)
    rows = bench_gpu(model or (), device=device, batch_sizes=sizes, tiny=tiny, overrides=changes)
    _print_rows(rows, as_json)


def _print_rows(made: Iterable[dict[str, Any]], as_json: bool) -> NoReturn:
    rows = []
    for row in made:
        say(", ".join(f"{key} {format_value(value)}" for key, value in row.items()))
        rows.append(row)
    keys = list(dict.fromkeys(key for row in rows for key in row))
    table = [keys, *([format_value(row.get(key, "")) for key in keys] for row in rows)]
    print(json.dumps({"rows": rows}) if as_json else as_text(table))
    raise Exit(int(any("fault" in row for row in rows)))

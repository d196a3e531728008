"""The `vltk` command. Each verb imports what it needs only when it runs."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

import vltk
from vltk.cli import (
    bench,
    catalogue,
    check,
    compare,
    demo,
    evaluate,
    exchange,
    ocr,
    predict,
    score,
    submit,
    train,
)
from vltk.console import printable
from vltk.errors import VltkError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.command("train")(train.command)
app.command("predict")(predict.command)
app.command("eval")(evaluate.command)
app.command("score")(score.command)
app.command("compare")(compare.command)
app.command("check")(check.command)
app.command("submit")(submit.command)
app.command("ocr")(ocr.command)
app.command("export")(exchange.export_command)
app.command("convert")(exchange.convert_command)
app.command("push")(exchange.push_command)
app.command("demo")(demo.command)
app.add_typer(bench.app, name="bench")
app.command("list")(catalogue.list_command)
app.command("init")(catalogue.init_command)


def _show_version(asked: bool) -> None:
    if asked:
        print(vltk.__version__)
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Train and use models that read and describe images. Start with: vltk train quickstart"""


def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # it would print each of its objects as a leak
        gc.freeze()


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Imports and data sets make millions of lasting objects, which each collection would walk.
    gc.set_threshold(200_000, 10, 10)
    atexit.register(_skip_last_collection)
    try:
        app(prog_name="vltk")
    except (VltkError, OSError) as error:
        print(printable(f"error: {error}"), file=sys.stderr)
        sys.exit(2)

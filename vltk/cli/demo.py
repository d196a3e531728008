from typing import Annotated

from typer import Option

import vltk
from vltk.cli import options


def command(
    model: options.ModelName,
    port: Annotated[int | None, Option(help="By default, the first free one from 7860.")] = None,
    device: options.Device = "auto",
) -> None:
    """Try a model in a browser, on this machine alone."""
    vltk.demo(vltk.load(model, device), port=port)

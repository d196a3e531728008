from typing import Annotated

from typer import Argument, Option

import vltk
from vltk.cli import options


def export_command(
    model: options.ModelName,
    out: Annotated[str, Option(help="The file to write.")],
    format: Annotated[str, Option(help="onnx, or mmocr for MMOCR's CLIPResNet.")] = "onnx",
) -> None:
    """Write a model's one-pass network as ONNX, or its backbone for MMOCR."""
    vltk.export(model, out, format=format)


def convert_command(
    checkpoint: Annotated[str, Argument(help="oCLIP's official checkpoint, or one of MMOCR's.")],
    out: Annotated[str, Option(help="The model folder to write.")],
    alphabet: Annotated[str | None, Option(help="Its characters in order, if not ASCII.")] = None,
) -> None:
    """Make a vltk model from another toolkit's weights."""
    vltk.convert(checkpoint, out, alphabet=alphabet)


def push_command(
    model: options.ModelName,
    hub_id: Annotated[str, Argument(metavar="OWNER/NAME")],
    public: Annotated[bool, Option("--public", help="Without this, it is private.")] = False,
) -> None:
    """Upload a model to the Hugging Face hub, with a card."""
    print(vltk.push(model, hub_id, public=public))

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import vltk
from vltk.console import say
from vltk.report.tables import as_text


def list_command(
    kind: Annotated[str | None, Argument(help="models, datasets, tasks or recipes.")] = None,
) -> None:
    """List the models, data sets, tasks and recipes."""
    from vltk.engine.catalogue import KINDS

    if kind:
        print(as_text(list(vltk.list(kind).items())))
        return
    for each in KINDS:
        print(f"{each}\n{as_text([('', *row) for row in vltk.list(each).items()])}\n")


def init_command(
    recipe: Annotated[str, Argument(help="A name from `vltk list recipes`.")],
    out: Annotated[Path | None, Option(help="Write this new file instead of printing.")] = None,
) -> None:
    """Print an editable copy of a recipe, with every other key as a comment."""
    text = vltk.init(recipe, out)
    if out is None:
        print(text, end="")
    say(f"Edit {out}, then: vltk train {out}" if out else "To save this, add --out recipe.yaml.")

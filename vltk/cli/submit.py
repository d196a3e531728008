from typing import Annotated

from typer import Argument, Option

import vltk
from vltk.cli import options


def command(
    predictions: Annotated[str, Argument(help="A file of predictions, or a model.")],
    data: Annotated[str, Argument(help="The benchmark's folder.")],
    out: Annotated[str, Option(help="The .json or .zip file to write.")],
    dataset: options.DatasetName = None,
    data_option: options.DataOption = None,
    split: Annotated[str | None, Option(help="By default, the predictions' own, or test.")] = None,
    task: Annotated[str | None, Option(help="Where the server scores several.")] = None,
    device: options.Device = "auto",
) -> None:
    """Write the file that a benchmark's server takes, checked against the annotations' ids."""
    vltk.submit(
        predictions,
        data,
        out,
        dataset=dataset,
        data_options=options.parse_data_options(data_option),
        split=split,
        task=task,
        device=device,
    )

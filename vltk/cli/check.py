from typing import Annotated

from typer import Argument, Exit, Option

import vltk
from vltk.cli import options
from vltk.console import printable


def command(
    data: Annotated[str, Argument(metavar="PATH", help="A data set's folder or file.")],
    dataset: options.DatasetName = None,
    task: Annotated[
        str | None, Option(help="By default, what most samples are labelled for.")
    ] = None,
    images: options.Images = None,
    column: options.Column = None,
    data_option: options.DataOption = None,
    draw: Annotated[str | None, Option(help="Save the sheet of samples as this .png file.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """List a data set's problems and sizes, and draw some of its samples."""
    result = vltk.check(
        data,
        dataset=dataset,
        task=task,
        images=images,
        columns=options.as_columns(column),
        data_options=options.parse_data_options(data_option),
        draw=draw,
    )
    problems = result["problems"]
    for problem in () if as_json else problems:
        print(printable(problem))
    options.print_scores(result if as_json else result | {"problems": len(problems)}, as_json)
    raise Exit(1 if problems else 0)

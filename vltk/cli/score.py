from typing import Annotated

from typer import Argument, Option

import vltk
from vltk.cli import options


def command(
    task: Annotated[str, Argument(help="A name from `vltk list tasks`.")],
    predictions: Annotated[str, Argument(help="A file that `vltk predict --out` wrote.")],
    references: Annotated[str, Argument(help="A data set's folder, or a samples file.")],
    dataset: options.DatasetName = None,
    images: options.Images = None,
    column: options.Column = None,
    data_option: options.DataOption = None,
    split: Annotated[str | None, Option(help="By default, the predictions' own split.")] = None,
    protocol: options.Protocol = None,
    lexicon: options.Lexicon = None,
    meteor: options.Meteor = False,
    as_json: options.AsJson = False,
) -> None:
    """Score a file of predictions, with no model."""
    scores = vltk.score(
        task,
        predictions,
        references,
        dataset=dataset,
        images=images,
        columns=options.as_columns(column),
        data_options=options.parse_data_options(data_option),
        split=split,
        protocol=protocol,
        lexicon=lexicon,
        meteor=meteor,
    )
    options.print_scores(scores, as_json)

from typing import Annotated

from typer import Option

import vltk
from vltk.cli import options


def command(
    model: options.ModelName,
    data: Annotated[str | None, Option(help="A data set's folder, or a samples file.")] = None,
    dataset: options.DatasetName = None,
    images: options.Images = None,
    column: options.Column = None,
    data_option: options.DataOption = None,
    split: Annotated[str | None, Option(help="By default test, or else val, or else all.")] = None,
    task: options.TaskName = None,
    words: Annotated[str, Option(help="Text in the image: given, ocr or none.")] = "given",
    ocr: options.OcrEngine = None,
    language: options.Language = None,
    lexicon: options.Lexicon = None,
    zoom: options.Zoom = None,
    protocol: options.Protocol = None,
    meteor: options.Meteor = False,
    device: options.Device = "auto",
    batch_size: options.BatchSize = 32,
    as_json: options.AsJson = False,
) -> None:
    """Score a model on a labelled data set."""
    scores = vltk.evaluate(
        vltk.load(model, device, ocr=ocr, language=language, lexicon=lexicon, zoom=zoom),
        data,
        dataset=dataset,
        images=images,
        columns=options.as_columns(column),
        data_options=options.parse_data_options(data_option),
        split=split,
        task=task,
        words=words,
        protocol=protocol,
        batch_size=batch_size,
        meteor=meteor,
    )
    options.print_scores(scores, as_json)

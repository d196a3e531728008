from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import vltk
from vltk.cli import options
from vltk.console import say


def command(
    model: options.ModelName,
    inputs: options.Inputs,
    question: Annotated[list[str] | None, Option(help="Ask this of every image.")] = None,
    field: Annotated[list[str] | None, Option(help="A field to extract. Repeatable.")] = None,
    task: options.TaskName = None,
    out: Annotated[Path | None, Option(help="Write the rows to this .jsonl or .csv file.")] = None,
    resume: options.Resume = False,
    draw: Annotated[Path | None, Option(help="Save a picture of each result here.")] = None,
    ocr: options.OcrEngine = None,
    language: options.Language = None,
    lexicon: options.Lexicon = None,
    zoom: options.Zoom = None,
    device: options.Device = "auto",
    batch_size: options.BatchSize = 32,
    data_option: options.DataOption = None,
) -> None:
    """Print a JSON line for each image, in order. A bad one costs only its own row."""
    from vltk.engine.drawing_directory import DrawingDirectory
    from vltk.engine.inputs import as_samples, list_input_paths
    from vltk.engine.outputs import check_output_options, open_output
    from vltk.engine.row_formats import JsonLinesFormat, RowFormat
    from vltk.engine.spreadsheet import CsvFormat
    from vltk.output_safety import InputPaths

    out = out.expanduser() if out else None
    draw = draw.expanduser() if draw else None
    check_output_options(out, resume, JsonLinesFormat.suffixes + CsvFormat.suffixes, inputs)
    predictor = vltk.load(model, device, ocr=ocr, language=language, lexicon=lexicon, zoom=zoom)
    samples = as_samples(inputs, options.parse_data_options(data_option), output_directory=draw)
    samples, task = predictor.plan(samples, question or None, field, task)
    field_types = predictor.fields(field)  # loads the weights: if that fails, no file is touched
    input_paths = InputPaths(list_input_paths([*inputs, lexicon], samples), predictor.folder)
    row_format: RowFormat = JsonLinesFormat()
    if out and out.suffix.lower() in CsvFormat.suffixes:
        task_definition = vltk.TASKS.get(task)()
        row_format = CsvFormat(out, task_definition, task_definition.columns(field_types))
    drawings = DrawingDirectory(draw, input_paths) if draw else None
    with (
        open_output(
            out,
            row_format,
            samples,
            resume=resume,
            inputs=input_paths,
            get_config=lambda: (predictor.compute_fingerprint(), task),
        ) as output,
        output.open_writer("predicting", batch_size) as write_row,
    ):
        predictions = predictor.stream(output.pending_samples, task, batch_size)
        for sample, prediction in zip(output.pending_samples, predictions, strict=True):
            if drawings and sample.image and not prediction.error:
                draw_image = partial(predictor.draw, sample.image, prediction, task)
                drawings.save_drawing(sample, draw_image)
            if prediction.note:
                say(f"{sample.id}: {prediction.note}")
            write_row(prediction.to_dict())
    exit_code = output.report_failures()
    if not exit_code and drawings and drawings.failure_count:
        exit_code = 1
    raise Exit(exit_code)

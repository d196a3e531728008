from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from vltk.cli import options
from vltk.registry import DEFAULT_LANGUAGE, DEFAULT_OCR


def command(
    inputs: options.Inputs,
    engine: Annotated[str, Option(help="Its name, or a spotter's run.")] = DEFAULT_OCR,
    language: Annotated[
        str, Option(help="The text's language, such as en, de or zh.")
    ] = DEFAULT_LANGUAGE,
    lines: Annotated[bool, Option("--lines", help="Give whole lines instead of words.")] = False,
    out: Annotated[Path | None, Option(help="Write the rows to this .jsonl file.")] = None,
    resume: options.Resume = False,
    data_option: options.DataOption = None,
) -> None:
    """Print each input as a sample with its words, in order. A bad one costs only its own row."""
    from vltk.data.ocr.reader import Reader
    from vltk.engine.inputs import as_samples, list_input_paths
    from vltk.engine.outputs import check_output_options, open_output
    from vltk.engine.reading import as_row, get_ocr_fingerprint, read_sample
    from vltk.engine.row_formats import JsonLinesFormat
    from vltk.output_safety import InputPaths

    out = out.expanduser() if out else None
    check_output_options(out, resume, JsonLinesFormat.suffixes, inputs)
    reader = Reader(engine, language)
    samples = as_samples(inputs, options.parse_data_options(data_option))
    with (
        open_output(
            out,
            JsonLinesFormat(),
            samples,
            resume=resume,
            inputs=InputPaths(list_input_paths(inputs, samples)),
            get_config=lambda: (get_ocr_fingerprint(reader), lines),
        ) as output,
        output.open_writer("reading") as write_row,
    ):
        for sample in output.pending_samples:
            write_row(as_row(sample, read_sample(reader, sample, lines)))
    raise Exit(output.report_failures())

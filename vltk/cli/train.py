import json
from typing import Annotated

from typer import Argument

import vltk
from vltk.cli.options import AsJson, Overrides, resumable
from vltk.console import is_main_process, say
from vltk.report.tables import as_text, move_metric_first, side_by_side


def command(
    recipe: Annotated[str, Argument(help="A YAML file, or a name from `vltk list recipes`.")],
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Train a model and print its scores. The same command resumes an unfinished run."""
    from vltk.engine.recipe_files import find_recipe, parse_overrides

    changes = parse_overrides(overrides or [])
    find_recipe(recipe)  # before the seconds that torch takes to import
    with resumable():
        run = vltk.train(recipe, changes)
    if is_main_process():
        if not run.metrics["test"]:
            say("There is no test score, since the data has no labelled test split.")
        metric = run.recipe["train"]["metric"]
        metrics = {split: move_metric_first(row, metric) for split, row in run.metrics.items()}
        print(json.dumps(metrics) if as_json else as_text(side_by_side(metrics)))
        say(f"Validation chose the model by {metric}.")
        say(f"The model, its predictions and report.html are in {run.folder}")

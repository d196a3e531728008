"""Does a model look at the image? Its score on generated scenes, each with the next one's image."""

import json
from pathlib import Path

import typer

import vltk
from vltk.data.dataset import open_dataset


def shuffled(run: Path) -> None:
    scenes = open_dataset(None, "scenes").select("test")[1]
    others = scenes[1:] + scenes[:1]
    mixed = [a.model_copy(update={"image": b.image}) for a, b in zip(scenes, others, strict=True)]
    print(json.dumps(vltk.evaluate(run, mixed)))


if __name__ == "__main__":
    typer.run(shuffled)

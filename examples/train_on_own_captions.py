"""Write a samples file, train on it, then predict, draw and score. Nothing is downloaded."""

import json
from pathlib import Path

from PIL import Image

import vltk

folder = Path("swatches")
folder.mkdir(exist_ok=True)
with (folder / "samples.jsonl").open("w", encoding="utf-8") as file:
    for index in range(90):
        channel, level = index % 3, 165 + index
        colour = tuple(level if each == channel else 30 for each in range(3))
        Image.new("RGB", (64, 64), colour).save(folder / f"{index}.png")
        row = {
            "image": f"{index}.png",
            "captions": [f"a plain {('red', 'green', 'blue')[channel]} swatch"],
            "split": "test" if index % 10 == 0 else "train",
        }
        print(json.dumps(row), file=file)

run = vltk.train("quickstart", overrides={"data.root": folder, "train.max_steps": 60})
prediction = run.model.predict(folder / "0.png")
print(prediction.caption)
run.model.draw(folder / "0.png", prediction).save("attention.png")
print(vltk.evaluate(run.model, folder, split="test"))

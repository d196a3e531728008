"""Scenes of one or two coloured shapes, with captions that only a look at the image can give."""

from pathlib import Path
from random import Random

from PIL import Image, ImageDraw

from vltk.data.seeding import seed_from
from vltk.data.synthetic.base import Generated
from vltk.files import json_line, write_text

SIDE = 64
_SIZES = {"train": 2000, "val": 100, "test": 200}
_COLOURS = {
    "red": (220, 40, 40),
    "green": (40, 160, 60),
    "blue": (40, 80, 220),
    "yellow": (235, 205, 30),
    "purple": (150, 50, 190),
    "black": (25, 25, 25),
}
_CORNERS = {"circle": 32, "square": 4, "triangle": 3}


class Shapes(Generated):
    def default_root(self) -> Path:
        self.notes.append("The data is synthetic: generated scenes of shapes.")
        # A new number for new scenes.
        return self.written_once("shapes-1", lambda samples: write_scenes(samples, _SIZES))


def write_scenes(samples: Path, sizes: dict[str, int]) -> None:
    """Write a samples file, and a folder of images for each split beside it."""
    rows = []
    for split, size in sizes.items():
        (samples.parent / split).mkdir(parents=True, exist_ok=True)
        for index in range(size):
            name = f"{split}/{index:04}.png"
            image, captions = draw_scene(Random(seed_from(name)))
            image.save(samples.parent / name)
            rows.append(json_line({"image": name, "split": split, "captions": captions}))
    write_text(samples, "".join(rows))


def draw_scene(rng: Random) -> tuple[Image.Image, list[str]]:
    image = Image.new("RGB", (SIDE, SIDE), tuple(rng.randint(200, 255) for _ in "RGB"))

    def place(x: float, y: float) -> str:
        colour, shape = rng.choice(list(_COLOURS)), rng.choice(list(_CORNERS))
        circle = (x * SIDE + rng.uniform(-3, 3), y * SIDE + rng.uniform(-3, 3), rng.uniform(10, 13))
        ImageDraw.Draw(image).regular_polygon(circle, _CORNERS[shape], fill=_COLOURS[colour])
        return f"a {colour} {shape}"

    across = rng.uniform(0.3, 0.7)
    arrangement = rng.choice(["alone", "row", "row", "column", "column"])
    if arrangement == "alone":
        shape = place(across, rng.uniform(0.3, 0.7))
        return image, [f"{shape} on its own", f"{shape} and nothing else"]
    if arrangement == "row":
        left, right = place(0.25, across), place(0.75, across)
        return image, [f"{left} to the left of {right}", f"{right} to the right of {left}"]
    top, bottom = place(across, 0.25), place(across, 0.75)
    return image, [f"{top} above {bottom}", f"{bottom} below {top}"]

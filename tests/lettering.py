"""Small scenes of words, and a tiny oCLIP for them."""

from vltk.data.synthetic.lettering import Canvas
from vltk.data.synthetic.scenes import write_scenes

CANVAS = Canvas(96, 64, fewest=1, most=2, longest=3)
MODEL = {
    "name": "oclip",
    "encoder": "cnn_pico",
    "pretrained": False,
    "frozen_stride": 0,
    "resolution": [96, 64],
    "width": 32,
    "heads": 2,
    "text_width": 16,
    "text_layers": 1,
    "decoder_layers": 2,
    "neck_size": 32,
    "reader_size": 96,
    "short_side": None,
    "crop_size": 96,
    "crops": 1,
    "zoom_range": [0.9, 1.1],
    "zooms": [1.0],
    "rotation": 0,
    "recolour": 0,
}


def write_words(folder):
    write_scenes(folder / "samples.jsonl", {"train": 24, "val": 7, "test": 9}, CANVAS)
    return folder / "samples.jsonl"


def tiny_recipe(root, output="run", task="spotting"):
    return {
        "task": task,
        "model": dict(MODEL),
        "data": {"root": str(root)},
        "train": {
            "max_steps": 2,
            "batch_size": 6,
            "eval_after": 1,
            "precision": "fp32",
            "device": "cpu",
        },
        "output": str(output),
    }

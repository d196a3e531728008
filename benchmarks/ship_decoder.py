"""Bundle a captioner: python benchmarks/ship_decoder.py RUN NAME ENCODER_REVISION

The frozen encoder is left out, and named by its revision on the Hugging Face hub.
"""

import shutil
import sys
from pathlib import Path

from safetensors.torch import load_file, save_file

import vltk
from vltk.files import read_json, write_json
from vltk.models.model_files import copy_file_mode

if __name__ == "__main__":
    run, model_name, revision = sys.argv[1:]
    source, target = Path(run) / "model", Path(vltk.__file__).parent / "weights" / model_name
    encoder = read_json(source / "backbone" / "encoder.json") | {"hub_revision": revision}
    write_json(target / "backbone" / "encoder.json", encoder)
    for name in ("config.json", "vocabulary.json"):
        shutil.copy(source / name, target)
    weights = load_file(source / "model.safetensors")
    save_file({key: value.half() for key, value in weights.items()}, target / "model.safetensors")
    copy_file_mode(target / "config.json", target)

"""Data and text models for benchmarks, made on the spot so that nothing is downloaded."""

import string
from pathlib import Path
from typing import Any

from vltk.data.synthetic.lettering import Canvas
from vltk.data.synthetic.scenes import make_scene
from vltk.files import json_line, write_text
from vltk.sample import Split

_T5_BASE = {"d_model": 768, "d_ff": 2048, "num_heads": 12, "num_layers": 12, "vocab_size": 32128}
_TINY_BERT = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 64}
_TINY: dict[str, dict[str, Any]] = {
    "sat": {
        "encoder": "test_resnet",
        "encoder_stage": None,
        "image_size": 64,
        **dict.fromkeys(("embedding_size", "hidden_size", "attention_size"), 16),
        "max_length": 8,
        "min_word_count": 1,
    },
    "vibertgrid": {
        "encoder": "test_resnet",
        "short_sides": [64],
        "test_short_side": 64,
        "fpn_size": 8,
        "head_size": 16,
    },
    "prestu": {
        "text_model": "byt5-pico",
        "encoder": "vit_pico_conv16",
        "resolution": 32,
        "max_output_tokens": 4,
    },
    "oclip": {
        "encoder": "cnn_pico",
        "frozen_stride": 0,
        "resolution": [64, 64],
        **dict.fromkeys(("width", "text_width", "neck_size", "reader_size"), 16),
        **dict.fromkeys(("text_layers", "decoder_layers"), 1),
        "short_side": 64,
        "crop_size": 64,
        "zoom_range": [0.9, 1.1],
        "min_height": 0,
        "zooms": [1.0],
    },
}


def write_samples(folder: Path, sizes: dict[Split, int], side: int = 224) -> Path:
    """Scenes of words, with labels for every task."""
    rows, canvas = [], Canvas(side, side, fewest=3, most=8, longest=7)
    for split, size in sizes.items():
        (folder / split).mkdir(parents=True, exist_ok=True)
        for scene in (make_scene(split, index, canvas) for index in range(size)):
            name, words = scene.id.replace(".png", ".jpg"), scene.words or []
            scene.image.save(folder / name, quality=90)
            scene.fields = {"first": words[0].text, "last": words[-1].text}
            scene.answers = 10 * (scene.answers or [])
            row = scene.model_dump(exclude={"id", "image"}, exclude_defaults=True)
            rows.append(json_line({"image": name} | row))
    write_text(folder / "samples.jsonl", "".join(rows))
    return folder / "samples.jsonl"


def without_downloads(model: str, folder: Path, tiny: bool) -> dict[str, Any]:
    """Overrides that give a model random weights: at a tiny size, or else its recipe's."""
    settings = {"pretrained": False} | (_TINY[model] if tiny else {})
    if model == "vibertgrid":
        settings["text_encoder"] = _write_bert(folder / "bert", tiny)
    elif model == "prestu" and not tiny:
        settings["text_model"] = _write_t5(folder / "t5")
    elif model == "oclip":
        settings["tokenizer"] = _write_bert(folder / "tokenizer", tiny=True)
    return {f"model.{key}": value for key, value in settings.items()}


def _write_bert(folder: Path, tiny: bool) -> str:
    from transformers import BertConfig, BertModel, BertTokenizer

    from vltk.models.pretrained import quiet

    if not folder.exists():
        characters = string.ascii_lowercase + string.digits + string.punctuation
        tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters]
        tokens += [f"##{character}" for character in characters]
        sizes: dict[str, Any] = _TINY_BERT | {"num_hidden_layers": 1, "vocab_size": len(tokens)}
        with quiet():
            BertTokenizer({token: at for at, token in enumerate(tokens)}).save_pretrained(folder)
            BertModel(BertConfig(**sizes if tiny else {})).save_pretrained(folder)
    return str(folder)


def _write_t5(folder: Path) -> str:
    from transformers import ByT5Tokenizer, T5Config

    sizes: dict[str, Any] = _T5_BASE | {"feed_forward_proj": "gated-gelu"}
    T5Config(**sizes).save_pretrained(folder)
    ByT5Tokenizer(extra_ids=0).save_pretrained(folder)
    return str(folder)

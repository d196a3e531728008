"""Generated receipts, and a ViBERTgrid small enough to learn them in seconds."""

import string
from random import Random

import torch
from PIL import Image, ImageDraw, ImageFont
from transformers import BertConfig, BertModel, BertTokenizer

from tests.helpers import write_rows
from vltk import Sample, Word

FONT = ImageFont.load_default(20)
NAMES = ["ACME", "NOVA", "DELTA", "LOTUS", "ORION", "MAPLE"]
TRADES = ["MART", "CAFE", "BOOKS"]
ITEMS = ["TEA", "MILK", "BREAD", "SOAP", "RICE", "PEN"]


def lines_as_words(rows, page=None):
    """Rows of text as boxed lines. A "|" starts a second column."""
    words = []
    for number, row in enumerate(rows):
        for column, text in enumerate(row.split("|")):
            left, top = 20 + 240 * column, 20 + 32 * number
            if text:
                box = (left, top, left + FONT.getlength(text), top + 24)
                words.append(Word(text=text, box=box, page=page))
    return words


def draw(words):
    height = max(word.box[3] for word in words) + 20
    image = Image.new("RGB", (400, int(height)), "white")
    for word in words:
        ImageDraw.Draw(image).text(word.box[:2], word.text, "black", FONT)
    return image


def make_receipt(rng):
    shop, items = f"{rng.choice(NAMES)} {rng.choice(TRADES)}", rng.sample(ITEMS, rng.randint(2, 4))
    prices = [rng.randint(100, 1500) / 100 for _ in items]
    total, date = f"{sum(prices):.2f}", f"{rng.randint(13, 28)}/{rng.randint(1, 12):02}/2021"
    tip = f"{rng.randint(10, 90) / 100:.2f}" if rng.random() < 0.5 else None
    rows = [shop, f"DATE:{date}"]
    rows += [f"{item}|{price:.2f}" for item, price in zip(items, prices, strict=True)]
    rows += [f"TOTAL|{total}", f"CASH|{rng.choice([total, '70.00'])}"]
    rows += [f"TIP|{tip}"] * bool(tip) + ["THANK YOU"]
    return rows, {"shop": shop, "date": date, "total": total, "tip": tip, "item": items}


def receipt_sample(seed):
    rows, fields = make_receipt(Random(seed))
    words = lines_as_words(rows)
    return Sample(id=str(seed), image=draw(words), words=words, fields=fields)


def write_receipts(folder):
    rows = []
    for index, split in enumerate(["train"] * 60 + ["val"] * 8 + ["test"] * 9):
        sample, name = receipt_sample(index), f"{index:03}.png"
        sample.image.save(folder / name)
        row = sample.model_dump(include={"words", "fields"}, exclude_defaults=True)
        rows.append(row | {"image": name, "split": split})
    write_tiny_bert(folder / "bert")
    return write_rows(folder / "samples.jsonl", rows)


def write_tiny_bert(folder):
    known = [word.lower() for word in (*NAMES, *TRADES, *ITEMS, "date", "total", "cash", "tip")]
    characters = string.ascii_lowercase + string.digits + ".,:/"
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *known, *characters]
    tokens += [f"##{character}" for character in characters]
    BertTokenizer({token: index for index, token in enumerate(tokens)}).save_pretrained(folder)
    sizes = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 64}
    torch.manual_seed(0)
    BertModel(BertConfig(vocab_size=len(tokens), num_hidden_layers=1, **sizes)).save_pretrained(
        folder
    )


def tiny_recipe(samples, output="run"):
    return {
        "task": "kie",
        "model": {
            "name": "vibertgrid",
            "text_encoder": str(samples.parent / "bert"),
            "encoder": "test_resnet",
            "pretrained": False,
            "short_sides": [64, 96],
            "test_short_side": 96,
            "fpn_size": 8,
            "head_size": 48,
            "word_dropout": 0.0,
        },
        "data": {"root": str(samples)},
        "train": {
            "max_steps": 6,
            "batch_size": 2,
            "precision": "fp32",
            "device": "cpu",
            "optimizers": {"head": {"lr": 0.01}, "text": {"lr": 0.004}},
        },
        "output": str(output),
    }

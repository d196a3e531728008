"""Small scenes with questions, and an mT5 that is tiny but has a real SentencePiece model."""

import sentencepiece
import torch
from transformers import MT5Config, MT5ForConditionalGeneration, T5Tokenizer

from tests.helpers import read_rows, write_rows
from tests.receipts import ITEMS, NAMES, TRADES
from vltk.data.synthetic.lettering import Canvas
from vltk.data.synthetic.scenes import write_scenes

SIZES = {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_heads": 4, "num_layers": 2}


def write_signs(folder):
    samples = folder / "samples.jsonl"
    write_scenes(samples, {"train": 40, "val": 6, "test": 9}, Canvas(112, 80, 2, 3, 4))
    write_tiny_mt5(folder / "mt5")
    return write_rows(samples, [r | {"answers": r["answers"] * 10} for r in read_rows(samples)])


def write_tiny_mt5(folder):
    """As in the real one, the sentinels are ordinary pieces, and the output layer is its own."""
    folder.mkdir()
    words = [*NAMES, *TRADES, *ITEMS, "DATE TOTAL CASH TIP THANK YOU 0123456789 .,:/? JQWXZFG"]
    words += [word.lower() for word in words] + ["which word is at the top what answer in en"]
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(words * 5),
        model_prefix=str(folder / "spiece"),
        vocab_size=200,
        hard_vocab_limit=False,
        user_defined_symbols=["▁<extra_id_0>", "▁<extra_id_1>"],
        character_coverage=1.0,
        minloglevel=2,
        num_threads=1,
        **{"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1},
    )
    tokenizer = T5Tokenizer.from_pretrained(folder, extra_ids=0)
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    network = MT5ForConditionalGeneration(MT5Config(vocab_size=len(tokenizer), **SIZES))
    network.lm_head.weight = torch.nn.Parameter(0.1 * torch.randn_like(network.shared.weight))
    network.save_pretrained(folder)


def tiny_recipe(samples, output="run"):
    return {
        "task": "vqa",
        "model": {
            "name": "prestu.mt5-base",
            "text_model": str(samples.parent / "mt5"),
            "encoder": "test_vit",
            "pretrained": False,
            "resolution": 32,
            "max_output_tokens": 12,
        },
        "data": {"root": str(samples)},
        "train": {"max_steps": 4, "batch_size": 4, "precision": "fp32", "device": "cpu"},
        "output": str(output),
    }

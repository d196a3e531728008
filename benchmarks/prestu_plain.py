"""PreSTU as plain loops over timm and transformers, in fp32: the yardstick, as it has no code."""

import json
from itertools import cycle, groupby
from pathlib import Path
from random import Random

import timm
import torch
import typer
from peer_sized import timed
from PIL import Image
from transformers import AutoTokenizer, T5ForConditionalGeneration

from vltk.models.prestu.config import PreSTUConfig
from vltk.models.prestu.prompts import STYLES

app = typer.Typer(add_completion=False)
CONFIG = PreSTUConfig(name="prestu")


class Plain(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.vit = timm.create_model(CONFIG.encoder, pretrained=True, num_classes=0)
        self.t5 = T5ForConditionalGeneration.from_pretrained(CONFIG.text_model)
        self.projection = torch.nn.Linear(self.vit.num_features, self.t5.config.d_model)
        self.tokenizer = AutoTokenizer.from_pretrained(CONFIG.text_model)
        self.transform = timm.data.create_transform(224, crop_pct=1, crop_mode="squash")
        torch.nn.init.zeros_(self.projection.weight)  # see `predict` in peer_sized.py
        torch.nn.init.zeros_(self.projection.bias)

    def encoder_inputs(self, rows: list[dict]) -> dict[str, torch.Tensor]:
        pixels = [self.transform(Image.open(row["image"]).convert("RGB")) for row in rows]
        patches = self.projection(self.vit.forward_features(torch.stack(pixels))[:, 1:])
        text = self.tokenizer(list(map(prompt, rows)), padding=True, return_tensors="pt")
        present = torch.ones(patches.shape[:2], dtype=torch.long)
        return {
            "inputs_embeds": torch.cat([patches, self.t5.shared(text.input_ids)], 1),
            "attention_mask": torch.cat([present, text.attention_mask], 1),
        }


def prompt(row: dict) -> str:
    lines = groupby(row["words"], lambda word: word["segment"])
    words = ", ".join(" ".join(word["text"] for word in line) for _, line in lines)
    return STYLES["instructions"].templates["vqa"].format(question=row["question"], words=words)


def training_rows(data: Path) -> list[dict]:
    rows = map(json.loads, data.read_text("utf-8").splitlines())
    return [row for row in rows if row["split"] == "train"]


@app.command()
def predict(data: Path, samples: int, count: int = 1, beam_size: int = 1):
    model, rows, written = Plain().eval(), training_rows(data)[:samples], []

    @torch.inference_mode()
    def work() -> None:
        written.clear()
        for row in rows:
            inputs = model.encoder_inputs([row])
            tokens = model.t5.generate(**inputs, num_beams=beam_size, max_new_tokens=16)
            written.append(model.tokenizer.decode(tokens[0], skip_special_tokens=True))

    print(json.dumps(timed(work, count) | {"characters": sum(map(len, written))}))


@app.command()
def step(data: Path, count: int = 10):
    model, rows = Plain().train(), training_rows(data)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4)
    drawn = cycle(Random(0).sample(rows, len(rows)))

    def work() -> None:
        batch = [next(drawn) for _ in range(8)]
        answers = [row["answers"][0] for row in batch]
        labels = model.tokenizer(answers, padding=True, return_tensors="pt").input_ids
        labels[labels == model.tokenizer.pad_token_id] = -100
        model.t5(**model.encoder_inputs(batch), labels=labels).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 5.0)
        optimizer.step()
        optimizer.zero_grad()

    print(json.dumps(timed(work, count)))


if __name__ == "__main__":
    app()

"""A BERT-like encoder over overlapping windows, so that a page may be of any length."""

import inspect
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import MODEL_MAPPING

from vltk.errors import VltkError
from vltk.models.base import Part
from vltk.models.pretrained import fetching, load_config, load_strictly, load_tokenizer, quiet


class TextEncoder(Part):
    ends: Tensor  # [CLS] and [SEP]

    def __init__(self, name: str, window: int, dropout: float) -> None:
        super().__init__()
        source = str(Path(name).expanduser()) if name.startswith("~") else name
        with fetching("text encoder", name):
            # Units are given one by one, and RoBERTa marks a word's start by its space.
            self.tokenizer: Any = load_tokenizer(source, add_prefix_space=True)
            config = load_config(source)
        kind: Any = MODEL_MAPPING.get(type(config), None)
        ends = [self.tokenizer.cls_token_id, self.tokenizer.sep_token_id]
        if None in ends or "inputs_embeds" not in inspect.signature(kind.forward).parameters:
            raise VltkError(f"model.text_encoder: '{name}' is not a BERT-like encoder.")
        self.register_buffer("ends", torch.tensor(ends), persistent=False)
        for key in ("hidden_dropout_prob", "dropout"):
            if hasattr(config, key):
                setattr(config, key, dropout)
        for key in ("attention_probs_dropout_prob", "attention_dropout"):
            if hasattr(config, key):
                setattr(config, key, 0.0)  # on a CPU it rules out the fused attention kernel
        self.network: Any = load_strictly(kind, source, config)
        self.input_size: int = self.network.get_input_embeddings().embedding_dim
        self.size: int = config.hidden_size
        # RoBERTa's positions start after its padding id.
        skipped = getattr(getattr(self.network, "embeddings", None), "padding_idx", -1) + 1
        self.window = min(window, config.max_position_embeddings - skipped - 2)

    def forward(
        self, pieces: Tensor, windows: Tensor, central: Tensor, extra: Tensor | None
    ) -> Tensor:
        """Each piece's state (P, D). `extra` (P, E) adds to its input embedding."""
        embed = self.network.get_input_embeddings()
        # In one look-up, as each has a gradient the size of the whole table.
        embedded = embed(torch.cat([pieces, self.ends]))
        inputs = embedded[:-2] if extra is None else embedded[:-2] + extra
        first, last = (end.expand(windows.shape[0], 1, -1) for end in embedded[-2:].split(1))
        output = self.network(inputs_embeds=torch.cat([first, inputs[windows], last], 1))
        states: Tensor = output.last_hidden_state[:, 1:-1].flatten(0, 1)[central]
        return states.float()

    def save(self, folder: Path) -> None:
        with quiet():
            self.network.save_pretrained(folder)
            self.tokenizer.save_pretrained(folder)


def group_means(rows: Tensor, groups: Tensor, count: int) -> Tensor:
    """The mean of the rows in each of `count` groups, and zeros for an empty one."""
    counted = F.pad(rows, (0, 1), value=1.0)
    places = groups[:, None].expand_as(counted)
    sums = counted.new_zeros(count, counted.shape[1]).scatter_add(0, places, counted)
    return sums[:, :-1] / sums[:, -1:].clamp(min=1)


def cut_windows(length: int, window: int, overlap: float) -> tuple[Tensor, Tensor]:
    """The pieces in each window, and where among all of those each piece is most central."""
    starts, size = plan_windows(length, window, overlap)
    firsts, places = torch.tensor(starts), torch.arange(length)
    chosen = torch.bucketize(places - (size - 1) / 2, (firsts[:-1] + firsts[1:]) / 2)
    return firsts[:, None] + torch.arange(size), chosen * size + places - firsts[chosen]


def plan_windows(length: int, window: int, overlap: float) -> tuple[list[int], int]:
    """The starts and size of the fewest and shortest equal windows, so that none needs padding."""
    if length <= window:
        return [0], length
    shared = int(window * overlap)
    count = -(-(length - shared) // (window - shared))
    size = -(-(length - shared) // count) + shared
    return [index * (length - size) // (count - 1) for index in range(count)], size

"""Pre-training's inputs: a whole image, and its words with one character of each masked."""

import math
from collections.abc import Sequence
from random import Random
from typing import Any

import numpy as np
import torch
from PIL import Image

from vltk.data.images import load_image
from vltk.data.seeding import seed_from
from vltk.models.oclip.alphabet import BLANK_ID, END_ID, MASK_ID, SPECIALS, Alphabet
from vltk.models.oclip.config import OclipConfig
from vltk.models.oclip.crops import recoloured
from vltk.models.processor import Batch, Item
from vltk.sample import Sample
from vltk.tasks.masked_chars import MASK, masked, words_of

_SUBWORD_LENGTH = 256
_ROUNDING = 32  # of the number of sequences, since each new shape costs a CPU a compilation


class WordInputs:
    def __init__(self, config: OclipConfig, alphabet: Alphabet, tokenizer: Any) -> None:
        """With a `tokenizer`, an image's words make one sequence of its sub-words."""
        self.config, self.alphabet, self.tokenizer = config, alphabet, tokenizer

    @property
    def sizes(self) -> tuple[int, int, int]:
        if self.tokenizer is None:
            return len(self.alphabet), self.config.word_length, len(self.alphabet)
        longest = max(
            _SUBWORD_LENGTH, 4 * self.config.word_length
        )  # a character is 4 bytes at most
        return SPECIALS + len(self.tokenizer), longest, len(self.alphabet)

    def inputs(self, sample: Sample) -> Item:
        return self._item(sample, [word.text for word in sample.words or ()])

    def example(self, sample: Sample, rng: Random) -> Item:
        words = words_of(sample)
        labelled = Random(seed_from("labelled words", sample.id)).sample(words, len(words))
        labelled = labelled[: math.ceil(self.config.word_share * len(words))]
        drawn = rng.sample(labelled, min(len(labelled), self.config.max_words))
        pairs = [masked(word, rng.randrange(len(word))) for word in drawn]
        item = self._item(sample, [text for text, _ in pairs])
        item["pixels"] = recoloured(item["pixels"], rng, self.config.recolour)
        return item | {"hidden": self.alphabet.encode("".join(hidden for _, hidden in pairs))}

    def _item(self, sample: Sample, texts: list[str]) -> Item:
        # Squeezed rather than cropped, so that no labelled word is cut off.
        image = load_image(sample.image, at_least=max(self.config.resolution) // 2)
        pixels = np.asarray(image.resize(self.config.resolution, Image.Resampling.BICUBIC))
        sequences: list[list[int]] = []
        for ids in map(self._encode, texts):
            if self.tokenizer and sequences and len(sequences[-1]) + len(ids) <= self.sizes[1]:
                sequences[-1] += ids
            else:
                sequences.append(ids)
        return {"pixels": pixels, "texts": texts, "sequences": sequences}

    def _encode(self, text: str) -> list[int]:
        """Of a long word, the part around its mask."""
        room = self.config.word_length - 1
        start = max(0, min(text.find(MASK) - room // 2, len(text) - room))
        text = text[start : start + room]
        if self.tokenizer is None:
            return [*self.alphabet.encode(text), END_ID]
        ids = []
        for part in text.split(MASK):
            ids += [
                SPECIALS + each for each in self.tokenizer.encode(part, add_special_tokens=False)
            ]
            ids.append(MASK_ID)
        return [*ids[:-1], END_ID]

    def collate(self, items: Sequence[Item]) -> Batch:
        sequences = [sequence for item in items for sequence in item["sequences"]]
        rows = math.ceil(max(1, len(sequences)) / _ROUNDING) * _ROUNDING
        tokens = np.full((rows, max(map(len, sequences), default=1)), BLANK_ID)
        for row, sequence in zip(tokens, sequences, strict=False):
            row[: len(sequence)] = sequence
        counts = torch.tensor([len(item["texts"]) for item in items])
        is_word = torch.arange(max(1, int(counts.max()))) < counts[:, None]
        return {
            "pixels": torch.from_numpy(np.stack([item["pixels"] for item in items])).permute(
                0, 3, 1, 2
            ),
            "tokens": torch.from_numpy(tokens),
            "ends": torch.from_numpy(np.flatnonzero(tokens == END_ID)),
            "is_word": is_word,
            "slots": is_word.flatten().nonzero().flatten(),
            "texts": [item["texts"] for item in items],
            "hidden": torch.tensor(
                [n for item in items for n in item.get("hidden", ())], dtype=torch.long
            ),
        }

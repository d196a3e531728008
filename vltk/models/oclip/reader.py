"""The spotter's second half: it reads each word's straightened pixels and features, by CTC."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from vltk.models.base import Term
from vltk.models.oclip.alphabet import BLANK_ID
from vltk.models.oclip.detectors import convolution
from vltk.models.oclip.strips import COLUMN, HEIGHT
from vltk.models.transfer import send

_DILATIONS = (1, 2, 3)
_GAP = max(_DILATIONS)  # columns between words
_ROUNDING = 128  # of the columns in all, since each new shape costs a CPU a compilation


class Reader(nn.Module):
    """All words stand in one long strip, so none is padded. Its gaps are zeroed at each layer."""

    def __init__(self, neck_size: int, size: int, characters: int) -> None:
        super().__init__()
        low = size // 3 // 8 * 8 or 8
        self.stem = nn.ModuleList(
            [convolution(3, low // 2, (2, 2)), convolution(low // 2, low, (2, 2))]
        )
        self.features = nn.Conv2d(neck_size, low, 1, bias=False)
        self.rows = nn.ModuleList(
            [convolution(low, size // 2, (2, 1)), convolution(size // 2, size // 2, (2, 1))]
        )
        self.context = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(size, size, (1, 3), padding=(0, each), dilation=(1, each), bias=False),
                nn.BatchNorm2d(size),
                nn.ReLU(inplace=True),
            )
            for each in _DILATIONS
        )
        self.classifier = nn.Linear(size, characters)

    def forward(
        self, pixels: Tensor, fused: Tensor, grids: Sequence[Sequence[Tensor]]
    ) -> list[Tensor]:
        """Log-probabilities (columns, characters) for each grid of each image, in order."""
        strips, features, lengths = [], [], []
        for image, maps, own in zip(pixels, self.features(fused), grids, strict=True):
            if own:
                spaced = torch.cat([F.pad(each, (0, 0, 0, COLUMN * _GAP)) for each in own], 1)
                grid = send(
                    2 * spaced[None] / spaced.new_tensor(image.shape[:0:-1]) - 1, maps.device
                )
                strips.append(_sampled(image / 64 - 2, grid))
                coarse = grid.unflatten(2, (-1, COLUMN)).unflatten(1, (-1, COLUMN)).mean((2, 4))
                features.append(_sampled(maps, coarse))
                lengths += [each.shape[1] // COLUMN for each in own]
        if not lengths:
            return []
        parts = [part for length in lengths for part in (length, _GAP)]
        spare = -sum(parts) % _ROUNDING
        is_word = torch.tensor([1, 0] * len(lengths) + [0]).repeat_interleave(
            torch.tensor([*parts, spare])
        )
        is_word = send(is_word.bool(), pixels.device)

        def apart(hidden: Tensor) -> Tensor:
            mask = is_word.repeat_interleave(hidden.shape[-1] // len(is_word))
            return (hidden * mask).contiguous(memory_format=torch.channels_last)

        hidden = F.pad(torch.cat(strips, 3), (0, COLUMN * spare))  # (1, 3, HEIGHT, pixels)
        for layer in self.stem:
            hidden = layer(apart(hidden))
        hidden = hidden + F.pad(torch.cat(features, 3), (0, spare)).to(hidden.dtype)
        for layer in self.rows:
            hidden = layer(apart(hidden))
        assert hidden.shape[2] == HEIGHT // 16
        hidden = hidden.flatten(1, 2)[:, :, None]  # (1, size, 1, columns)
        for layer in self.context:
            hidden = hidden + layer(apart(hidden))
        logits = self.classifier(hidden[0, :, 0].T).float().log_softmax(1)
        return list(logits.split([*parts, spare])[:-1:2])


def _sampled(image: Tensor, grid: Tensor) -> Tensor:
    return F.grid_sample(image[None].float(), grid, padding_mode="border", align_corners=False)


def reading_loss(words: Sequence[Tensor], texts: Sequence[list[int]]) -> Term:
    """For each character. A text that is too long for its strip adds nothing."""
    if not words:
        return Term(torch.zeros(()), 0)
    ids = [each for text in texts for each in text]
    targets = send(torch.tensor(ids, dtype=torch.long), words[0].device)
    columns, lengths = (torch.tensor(list(map(len, each))) for each in (words, texts))
    total = F.ctc_loss(pad_sequence(list(words)), targets, columns, lengths, BLANK_ID, "sum", True)
    return Term(total, len(ids))


def best_path(word: Tensor) -> tuple[list[int], float]:
    """The likeliest id of each column, without repeats and blanks; and that text's probability."""
    ids = [each for each in word.argmax(1).unique_consecutive().tolist() if each != BLANK_ID]
    return ids, float((-reading_loss([word], [ids]).sum).exp().clamp(max=1))

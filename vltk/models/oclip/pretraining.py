"""oCLIP's network above the CNN: attention pool, character-aware encoder, visual-textual decoder.

Shapes: B images, M cells, N words, S sequences of L tokens, D the shared width.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vltk.models.oclip.config import OclipConfig

_POOL_HEAD_SIZE = 64


class Attention(nn.Module):
    def __init__(self, size: int, heads: int, outputs: int, output_std: float) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value = (_linear(size, size, size**-0.5) for _ in range(3))
        self.output = _linear(size, outputs, output_std)

    def forward(
        self, queries: Tensor, keys: Tensor, values: Tensor, causal: bool = False
    ) -> tuple[Tensor, Tensor]:
        """The outputs, and the weights (B, heads, queries, keys). Training has none on a GPU."""
        q, k, v = (
            each.unflatten(2, (self.heads, -1)).transpose(1, 2)
            for each in (self.query(queries), self.key(keys), self.value(values))
        )
        if self.training and not q.is_cpu:
            read = F.scaled_dot_product_attention(q, k, v, is_causal=causal)
            return self.output(read.transpose(1, 2).flatten(2)), q[..., :0].detach()
        scores = (q * q.shape[-1] ** -0.5) @ k.mT
        if causal:
            scores = scores + scores.new_full(scores.shape[-2:], -math.inf).triu(1)
        weights = scores.softmax(-1)
        return self.output((weights @ v).transpose(1, 2).flatten(2)), weights


class Layer(nn.Module):
    """Attention, then an MLP. With no memory it attends, causally, to its own input."""

    def __init__(self, size: int, config: OclipConfig, depth: int) -> None:
        super().__init__()
        self.official_norm, output_std = config.official_norm, (2 * depth * size) ** -0.5
        self.attention = Attention(size, config.heads, size, output_std)
        self.attention_norm, self.mlp_norm = nn.LayerNorm(size), nn.LayerNorm(size)
        self.widen = _linear(size, 4 * size, (2 * size) ** -0.5)
        self.narrow = _linear(4 * size, size, output_std)

    def forward(self, hidden: Tensor, *memory: Tensor) -> tuple[Tensor, Tensor]:
        if memory and self.official_norm:
            read, weights = self.attention(hidden, *memory)
            read = self.attention_norm(read)
        else:
            normed = self.attention_norm(hidden)
            read, weights = self.attention(normed, *(memory or (normed, normed)), causal=not memory)
        hidden = hidden + read
        wide = self.widen(self.mlp_norm(hidden))
        return hidden + self.narrow(F.silu(1.702 * wide) / 1.702), weights  # CLIP's quick GELU


class Positions(nn.Module):
    """A learned table over a grid, which is resampled for a grid of another size."""

    def __init__(self, grid: tuple[int, int], size: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.randn(*grid, size) / size**0.5)

    def resize(self, grid: tuple[int, int]) -> None:
        self.table = nn.Parameter(self(grid).detach().unflatten(0, grid).contiguous())

    def forward(self, grid: tuple[int, int]) -> Tensor:
        table: Tensor = self.table
        if table.shape[:2] != grid:
            table = F.interpolate(table.permute(2, 0, 1)[None], grid, mode="bicubic")[0].permute(
                1, 2, 0
            )
        return table.flatten(0, 1)


class AttentionPool(nn.Module):
    def __init__(self, config: OclipConfig, channels: int, grid: tuple[int, int]) -> None:
        super().__init__()
        heads = math.gcd(channels, max(1, channels // _POOL_HEAD_SIZE))
        self.attention = Attention(channels, heads, config.width, channels**-0.5)
        self.positions = Positions(grid, channels)
        self.mean_position = nn.Parameter(torch.randn(channels) / channels**0.5)
        self.residual = nn.Linear(channels, config.width) if config.pool_residual else None

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """(B, 1 + M, D), the whole image's vector first; and that vector's attention (B, M)."""
        cells = features.flatten(2).mT
        positions = torch.cat([self.mean_position[None], self.positions(features.shape[2:])])
        tokens = torch.cat([cells.mean(1, keepdim=True), cells], 1) + positions
        pooled, weights = self.attention(tokens, tokens, tokens)
        if self.residual is not None:
            pooled = pooled + self.residual(tokens)
        return pooled, weights[:, :, 0, 1:].mean(1)


class TextEncoder(nn.Module):
    """Character-aware where each sequence is one word. A word's vector is the state at its end."""

    def __init__(self, config: OclipConfig, tokens: int, length: int) -> None:
        super().__init__()
        size, depth = config.text_width, config.text_layers
        self.embedding = nn.Embedding(tokens, size)
        nn.init.normal_(self.embedding.weight, std=0.02)
        self.positions = nn.Parameter(0.01 * torch.randn(length, size))
        self.layers = nn.ModuleList(Layer(size, config, depth) for _ in range(depth))
        self.norm, self.projection = nn.LayerNorm(size), nn.Linear(size, config.width, bias=False)
        nn.init.normal_(self.projection.weight, std=size**-0.5)

    def forward(self, tokens: Tensor, ends: Tensor) -> Tensor:
        hidden = self.embedding(tokens) + self.positions[: tokens.shape[1]]  # (S, L, size)
        for layer in self.layers:
            hidden, _ = layer(hidden)
        vectors: Tensor = self.projection(self.norm(hidden.flatten(0, 1)[ends]))
        return vectors  # (N, D)


class Decoder(nn.Module):
    """It has no self-attention, so a word learns nothing from the others."""

    def __init__(self, config: OclipConfig, characters: int, grid: tuple[int, int]) -> None:
        super().__init__()
        size, depth = config.width, config.decoder_layers
        self.positions = Positions(grid, size)
        self.layers = nn.ModuleList(Layer(size, config, depth) for _ in range(depth))
        self.norm, self.classifier = nn.LayerNorm(size), _linear(size, characters, size**-0.5)

    def forward(
        self, words: Tensor, memory: Tensor, grid: tuple[int, int]
    ) -> tuple[Tensor, Tensor]:
        keys = memory + self.positions(grid)
        for layer in self.layers:
            words, weights = layer(words, keys, memory)
        return self.classifier(self.norm(words)), weights.mean(1)


class Outputs(NamedTuple):
    images: Tensor  # (B, D), of length 1
    texts: Tensor  # (B, D), of length 1; zero for an image with no words
    logits: Tensor | None  # (N, characters)
    image_attention: Tensor  # (B, M)
    word_attention: Tensor | None  # (N, M), in the last layer


class Pretrainer(nn.Module):
    def __init__(
        self, config: OclipConfig, channels: int, grid: tuple[int, int], sizes: tuple[int, int, int]
    ) -> None:
        """`sizes` counts the text encoder's tokens, its positions, and the alphabet."""
        super().__init__()
        self.pool = AttentionPool(config, channels, grid)
        self.text = TextEncoder(config, *sizes[:2])
        self.decoder = Decoder(config, sizes[2], grid) if config.decoder else None
        self.log_scale = nn.Parameter(torch.tensor(math.log(1 / 0.07)))

    def forward(
        self, features: Tensor, tokens: Tensor, ends: Tensor, slots: Tensor, most_words: int
    ) -> Outputs:
        """For each of the N words, `ends` is its place in `tokens`, and `slots` in (B, most)."""
        pooled, image_attention = self.pool(features)
        vectors = self.text(tokens, ends)
        words = vectors.new_zeros(len(features) * most_words, vectors.shape[1])
        words = words.index_copy(0, slots, vectors).unflatten(0, (-1, most_words))
        logits = word_attention = None
        if self.decoder is not None:
            made = self.decoder(words, pooled[:, 1:], features.shape[2:])
            logits, word_attention = (each.flatten(0, 1)[slots].float() for each in made)
        images, texts = (F.normalize(each.float()) for each in (pooled[:, 0], words.sum(1)))
        return Outputs(images, texts, logits, image_attention, word_attention)


def _linear(inputs: int, outputs: int, std: float) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.normal_(layer.weight, std=std)
    nn.init.zeros_(layer.bias)
    return layer

"""The attending LSTM of Show-Attend-Tell.

Shapes: B images, K captions or beams for each, L locations, D feature channels, T words,
E embedding, H hidden, A attention, V vocabulary.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vltk.models.products import linear
from vltk.models.sat.config import SatConfig


class Annotations(NamedTuple):
    vectors: Tensor  # (B, L, D), the paper's a_i
    keys: Tensor  # (B, L, A), their share of the attention MLP, which no word changes


class State(NamedTuple):
    hidden: Tensor  # (B, K, H)
    cell: Tensor  # (B, K, H)


class Draws(NamedTuple):
    """Hard attention's randomness, drawn with the data so that it follows each sample."""

    uniform: Tensor  # (B, T) in [0, 1): picks the location for each word
    sampled: Tensor  # (B,) false where the coin chose the expected context


class Unrolled(NamedTuple):
    logits: Tensor  # (B, T, V)
    log_alpha: Tensor  # (B, T, L)
    weights: Tensor  # (B, T, L), what made the context: alpha, or one sampled location


class Attention(nn.Module):
    """e_ti = w . tanh(p_i + W_h h_t-1), and a softmax over the locations i."""

    def __init__(self, config: SatConfig, feature_size: int) -> None:
        super().__init__()
        size = config.attention_size
        self.keys = nn.Sequential(nn.Linear(feature_size, size))
        if config.attention_layers == 2:
            self.keys.extend([nn.Linear(size, size), nn.Tanh()])
        self.query = nn.Linear(config.hidden_size, size, bias=False)
        self.energy = nn.Linear(size, 1, bias=False)  # a bias would cancel in the softmax

    def forward(self, keys: Tensor, hidden: Tensor) -> Tensor:
        mixed = (keys[:, None] + self.query(hidden)[:, :, None]).tanh_()  # (B, K, L, A)
        energy: Tensor = self.energy(mixed).squeeze(-1)
        return energy.float().log_softmax(-1)  # (B, K, L)


class Decoder(nn.Module):
    def __init__(self, config: SatConfig, feature_size: int, vocabulary_size: int) -> None:
        super().__init__()
        embedding, hidden = config.embedding_size, config.hidden_size
        self.norm = (
            nn.LayerNorm(feature_size, elementwise_affine=False)
            if config.feature_norm
            else nn.Identity()
        )
        self.feature_dropout = config.feature_dropout
        self.dropout = nn.Dropout(config.dropout)
        self.initial = nn.Sequential()
        if config.init_layers == 2:
            self.initial.extend([nn.Linear(feature_size, feature_size), nn.ReLU(), self.dropout])
        self.initial.extend([nn.Linear(feature_size, 2 * hidden), nn.Tanh()])
        self.attention = Attention(config, feature_size)
        self.gate = nn.Linear(hidden, 1) if config.gate and config.attention == "soft" else None
        # The LSTM's affine map is split so that the words' share is one product for all steps.
        self.lstm_word = nn.Linear(embedding, 4 * hidden)
        self.lstm_recurrent = nn.Linear(hidden + feature_size, 4 * hidden, bias=False)
        self.deep_output = nn.Linear(hidden + feature_size, embedding)  # L_h beside L_z
        self.embedding = nn.Parameter(torch.empty(0, embedding))
        self.output_weight = None if config.tie_embeddings else nn.Parameter(self.embedding.data)
        self.output_bias = nn.Parameter(torch.empty(0))
        self.grow_vocabulary(vocabulary_size)

    def grow_vocabulary(self, size: int) -> None:
        """Add rows for new words, keeping what is known of the old ones."""

        def grown(rows: Tensor, std: float) -> nn.Parameter:
            new = rows.new_empty(size - len(rows), *rows.shape[1:]).normal_(std=std)
            return nn.Parameter(torch.cat([rows.detach(), new]))

        std = self.embedding.shape[1] ** -0.5
        self.embedding = grown(self.embedding, std)
        self.output_bias = grown(self.output_bias, 0.0)
        if self.output_weight is not None:
            self.output_weight = grown(self.output_weight, std)

    def start(self, features: Tensor) -> tuple[Annotations, State]:
        vectors = self.norm(features)
        if self.training and self.feature_dropout:
            vectors = vectors * F.dropout(torch.ones_like(vectors[:, :1]), self.feature_dropout)
        keys = self.attention.keys(vectors)
        vectors = vectors.to(keys.dtype)  # once, or autocast would convert them for every word
        hidden, cell = self.initial(vectors.mean(1, keepdim=True)).float().chunk(2, -1)
        return Annotations(vectors, keys), State(hidden, cell)

    def embed(self, words: Tensor) -> Tensor:
        return F.embedding(words, self.embedding)

    def advance(
        self, annotations: Annotations, state: State, word_gates: Tensor, weights: Tensor
    ) -> tuple[State, Tensor]:
        """One LSTM step on the context that `weights` (B, K, L) select."""
        if self.gate is not None:
            weights = weights * self.gate(state.hidden).sigmoid()
        context = weights @ annotations.vectors  # (B, K, D)
        recurrent = torch.cat([state.hidden.to(context.dtype), context], -1)
        i, f, o, g = (word_gates + self.lstm_recurrent(recurrent)).float().chunk(4, -1)
        cell = f.sigmoid() * state.cell + i.sigmoid() * g.tanh()
        return State(o.sigmoid() * cell.tanh(), cell), context

    def logits(self, previous: Tensor, hidden: Tensor, context: Tensor) -> Tensor:
        """The deep output layer, L_o tanh(E y_t-1 + L_h h_t + L_z z_t)."""
        mixed = previous + self.deep_output(torch.cat([self.dropout(hidden), context], -1))
        weight = self.embedding if self.output_weight is None else self.output_weight
        return linear(self.dropout(mixed.tanh()), weight, self.output_bias).float()

    def forward(self, features: Tensor, words: Tensor, draws: Draws | None = None) -> Unrolled:
        """Predict each of `words` (B, T) from the ones before it."""
        annotations, state = self.start(features)
        previous = F.pad(self.embed(words[:, :-1]), (0, 0, 1, 0))  # zeros before the first word
        steps = []
        for t, word_gates in enumerate(self.lstm_word(previous).split(1, dim=1)):
            log_alpha = self.attention(annotations.keys, state.hidden)
            weights = log_alpha.exp()
            if draws is not None:
                location = sample_location(weights, draws.uniform[:, t, None, None])
                weights = torch.where(draws.sampled[:, None, None], location, weights)
            state, context = self.advance(annotations, state, word_gates, weights)
            steps.append((state.hidden, context, log_alpha, weights))
        hidden, context, log_alpha, weights = (torch.cat(s, 1) for s in zip(*steps, strict=True))
        return Unrolled(self.logits(previous, hidden, context), log_alpha, weights)


def sample_location(alpha: Tensor, uniform: Tensor) -> Tensor:
    """A one-hot draw from `alpha`, by inverting its cumulative distribution."""
    index = (alpha.cumsum(-1)[..., :-1] <= uniform).sum(-1, keepdim=True)
    return torch.zeros_like(alpha).scatter_(-1, index, 1.0)

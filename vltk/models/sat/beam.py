"""Beam search over many images at once. An image's beams share its annotations."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from vltk.models.sat.decoder import Annotations, Decoder, State
from vltk.models.sat.vocabulary import END, UNKNOWN


class Hypothesis(NamedTuple):
    words: list[int]  # without END
    alpha: Tensor  # (words, L)
    mean_log_prob: float


def beam_search(
    decoder: Decoder, features: Tensor, width: int, max_length: int, length_penalty: float = 0.0
) -> list[Hypothesis]:
    """For each image, the ended caption with the best log-probability / tokens ** length_penalty.

    Where no beam ends within `max_length` words, the best open one stands in.
    """
    annotations, state = decoder.start(features)
    count, locations, _ = features.shape
    images = list(range(count))  # those still searching
    best: dict[int, Hypothesis] = {}
    best_rank = features.new_full((count,), -math.inf)
    scores = features.new_zeros(count, 1)  # (B, K)
    words = features.new_zeros(count, 1, 0, dtype=torch.long)  # (B, K, t)
    alphas = features.new_zeros(count, 1, 0, locations)  # (B, K, t, L)
    previous = features.new_zeros(count, 1, decoder.embedding.shape[1])

    def record(row: int, beam: int, length: int) -> None:
        best[images[row]] = Hypothesis(
            words[row, beam, :length].tolist(),
            alphas[row, beam, :length].cpu(),
            float(scores[row, beam]) / words.shape[2],
        )

    for length in range(max_length + 1):
        alpha = decoder.attention(annotations.keys, state.hidden).exp()
        state, context = decoder.advance(annotations, state, decoder.lstm_word(previous), alpha)
        log_probs = decoder.logits(previous, state.hidden, context).log_softmax(-1)
        log_probs[..., UNKNOWN] = -math.inf
        if length == 0:
            log_probs[..., END] = -math.inf
        candidates = (scores[..., None] + log_probs).flatten(1)
        scores, chosen = candidates.topk(min(width, candidates.shape[1]))
        parent, word = chosen // log_probs.shape[2], chosen % log_probs.shape[2]
        origin = torch.arange(len(images), device=features.device)[:, None], parent
        words = torch.cat([words[origin], word[..., None]], 2)
        alphas = torch.cat([alphas[origin], alpha[origin][:, :, None]], 2)

        ended = word == END
        rank, beam = (scores.masked_fill(~ended, -math.inf) / (length + 1) ** length_penalty).max(1)
        for row in (rank > best_rank).nonzero().flatten().tolist():
            record(row, int(beam[row]), length)
        best_rank = best_rank.maximum(rank)
        if length == max_length:
            break
        scores = scores.masked_fill(ended, -math.inf)

        # Log-probabilities only fall, so this bounds whatever an open beam may yet become.
        hopeful = ~(scores.amax(1) / (max_length + 1) ** length_penalty <= best_rank)
        state = State(state.hidden[origin][hopeful], state.cell[origin][hopeful])
        if not hopeful.all():
            images = [image for image, keep in zip(images, hopeful.tolist(), strict=True) if keep]
            annotations = Annotations(*(part[hopeful] for part in annotations))
            scores, words, alphas, best_rank = (
                part[hopeful] for part in (scores, words, alphas, best_rank)
            )
        if not images:
            break
        previous = decoder.embed(words[..., -1])

    for row, image in enumerate(images):
        if image not in best:
            record(row, 0, max_length)
    return [best[image] for image in range(count)]

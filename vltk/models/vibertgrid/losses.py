"""The word and pixel classifiers' losses on one page, with their random and hard sampling.

Labels are on the host, and logits on the device.
"""

from collections.abc import Sequence

import torch
from torch import Generator, Tensor
from torch.nn import functional as F

from vltk.models.fields.aligner import UNKNOWN
from vltk.models.transfer import send, take
from vltk.models.vibertgrid.config import ViBERTgridConfig
from vltk.models.vibertgrid.network import FUSED_STRIDE, Outputs

BACKGROUND, FIELD_WORD, OTHER_WORD = 0, 1, 2


def word_losses(
    config: ViBERTgridConfig, outputs: Outputs, labels: Tensor, generator: Generator
) -> dict[str, Tensor]:
    """The loss of each sampled decision. `labels` is (N, C + 1), as `make_labels` gives."""
    fields, in_any = labels[:, :-1], in_any_field(labels)
    chosen = sample_at_random(in_any, (1, 0), config.random_words, generator)
    taught = fields if config.second_on_all_words else fields.where(in_any[:, None] == 1, UNKNOWN)
    starts = labels[:, -1] != UNKNOWN
    return {
        "word_any": _binary(take(outputs.in_any, chosen), in_any[chosen]),
        "word_field": hardest(outputs.in_each, taught, config.hard_words),
        "word_begins": _binary(take(outputs.begins, starts), labels[starts, -1]),
    }


def edge_losses(edges: Tensor, labels: Tensor, single: Sequence[bool]) -> Tensor:
    """For each single value in a document: how ill its first and last unit stand out from the rest.

    Where it stands twice, either place will do.
    """
    found = [edges.new_zeros(0)]
    for column in (column for column, is_single in enumerate(single) if is_single):
        if len(inside := (labels[:, column] == 1).nonzero().flatten()):
            is_first = labels[inside, -1] == 1
            is_first[0] = True  # even if another field's value runs through it
            known = take(edges[:, column], labels[:, column] != UNKNOWN).logsumexp(0)
            for side, right in enumerate((inside[is_first], inside[is_first.roll(-1)])):
                found.append(known[side] - take(edges[:, column, side], right).logsumexp(0, True))
    return torch.cat(found)


def pixel_losses(
    config: ViBERTgridConfig, logits: Tensor, owners: Tensor, labels: Tensor, generator: Generator
) -> dict[str, Tensor]:
    """`logits` is at a quarter of the size of `owners` (H, W), in which unit n is n + 1."""
    kinds = labels.new_tensor([OTHER_WORD, FIELD_WORD, UNKNOWN])[in_any_field(labels)]
    classes = F.pad(kinds, (1, 0), value=BACKGROUND)[owners.flatten()]

    def logits_at(pixels: Tensor) -> Tensor:
        rows, columns = pixels // owners.shape[1], pixels % owners.shape[1]
        cells = rows // FUSED_STRIDE * logits.shape[1] + columns // FUSED_STRIDE
        return take(logits.flatten(0, 1), cells)

    wanted = (BACKGROUND, FIELD_WORD, OTHER_WORD)
    chosen = sample_at_random(classes, wanted, config.random_pixels, generator)
    inside = (classes == FIELD_WORD).nonzero().flatten()
    fields = labels[owners.flatten()[inside] - 1, :-1]
    kinds = send(classes[chosen], logits.device)
    return {
        "pixel_kind": F.cross_entropy(logits_at(chosen)[:, :3], kinds, reduction="none"),
        "pixel_field": hardest(logits_at(inside)[:, 3:], fields, config.hard_pixels),
    }


def in_any_field(labels: Tensor) -> Tensor:
    """1 where a unit is in some field, 0 where it is known to be in none, and else UNKNOWN."""
    fields = labels[:, :-1]
    return torch.where((fields == 1).any(1), 1, fields.amin(1))


def sample_at_random(
    classes: Tensor, wanted: Sequence[int], counts: Sequence[int], generator: Generator
) -> Tensor:
    """The indices of up to `counts` members of each wanted class, by label."""
    picks = []
    for each, count in zip(wanted, counts, strict=True):
        members = (classes == each).nonzero().flatten()
        order = torch.randperm(len(members), generator=generator)[:count]
        picks.append(members[order])
    return torch.cat(picks)


def hardest(logits: Tensor, labels: Tensor, counts: Sequence[int]) -> Tensor:
    """The greatest losses among the positives, then among the negatives."""
    losses = _binary(logits, labels.clamp(min=0))
    groups = (take(losses.flatten(), labels.flatten() == each) for each in (1, 0))
    return torch.cat([g.topk(min(n, len(g))).values for g, n in zip(groups, counts, strict=True)])


def _binary(logits: Tensor, labels: Tensor) -> Tensor:
    wanted = send(labels.to(logits.dtype), logits.device)
    return F.binary_cross_entropy_with_logits(logits, wanted, reduction="none")

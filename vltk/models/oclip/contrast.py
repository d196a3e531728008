"""The batch contrastive loss, over the batch of all processes."""

import torch
from torch import Tensor, distributed
from torch.nn import functional as F

from vltk.models.base import Term

_MOST_SCALE = 100
_LEFT_OUT = -1e4  # a score that no softmax notices


def contrastive_loss(
    images: Tensor, texts: Tensor, log_scale: Tensor, counts: Tensor, largest_share: int
) -> Term:
    """From this process's pairs (B, D), of which `counts` (B,) marks those that take part.

    Each process differentiates the whole batch's loss with respect to its own pairs, so the
    gradients add up to the whole one. The scale travels inside the image vectors for that reason.
    """
    scaled = images * log_scale.exp().clamp(max=_MOST_SCALE)
    mine = torch.stack([scaled, texts, counts[:, None].expand_as(texts).float()], 1)
    rows = torch.cat([mine, *_of_other_processes(mine.detach(), largest_share)])
    takes_part = rows[:, 2, 0].detach().bool()
    with torch.autocast(rows.device.type, enabled=False):
        scores = rows[:, 0] @ rows[:, 1].T
    scores = scores.masked_fill(~(takes_part & takes_part[:, None]), _LEFT_OUT)
    losses = -(scores.log_softmax(0) + scores.log_softmax(1)).diagonal() * takes_part / 2
    others = losses[len(mine) :].sum()
    return Term(losses[: len(mine)].sum() + others - others.detach(), counts.sum())


def _of_other_processes(mine: Tensor, largest_share: int) -> list[Tensor]:
    """Padded to one size, so that no process need ask how many the others have."""
    if not distributed.is_available() or not distributed.is_initialized():
        return []
    padded = F.pad(mine, (0, 0, 0, 0, 0, largest_share - len(mine)))
    gathered = [torch.empty_like(padded) for _ in range(distributed.get_world_size())]
    distributed.all_gather(gathered, padded)
    del gathered[distributed.get_rank()]
    return gathered

"""Queries as tensors, with little padding and few distinct shapes."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from vltk.models.prestu.processor import Query
from vltk.models.transfer import send

_UNLEARNED = -100  # the label that cross-entropy leaves out
_MOST_DECODED = 8192  # input tokens at a time, which bounds the memory of attention


def rounded(length: int) -> int:
    """Up to one of a few lengths, as a CPU compiles a kernel for each new shape."""
    step = max(4, 1 << max(0, length.bit_length() - 4))
    return -(-length // step) * step


def padded(rows: Sequence[Sequence[int]], filler: int, device: torch.device) -> Tensor:
    length = rounded(max(map(len, rows)))
    return send(torch.tensor([[*row, *[filler] * (length - len(row))] for row in rows]), device)


def grouped(
    owned: list[tuple[int, Query]], patches: int, most_padding: float
) -> Iterator[list[tuple[int, Query]]]:
    def lengths(query: Query) -> tuple[int, int]:
        return max((len(t.tokens) for t in query.targets), default=0), patches + len(query.tokens)

    group: list[tuple[int, Query]] = []
    for member in sorted(owned, key=lambda member: sum(lengths(member[1])) + lengths(member[1])[0]):
        written, read = zip(*(lengths(query) for _, query in (*group, member)), strict=True)
        padding = len(read) * (max(written) + max(read)) - sum(written) - sum(read)
        is_large = not torch.is_grad_enabled() and len(read) * max(read) > _MOST_DECODED
        if group and (padding > most_padding or is_large):
            yield group
            group = []
        group.append(member)
    yield group


def teacher_forced(
    queries: Sequence[Query], pad: int, device: torch.device
) -> tuple[Tensor, Tensor]:
    """The decoder's inputs and labels, (B, R, T), with a row for each target."""
    rows = max(1, *(len(query.targets) for query in queries))
    tokens, labels = [], []
    for query in queries:
        for opening, target in (*query.targets, *[([], [])] * (rows - len(query.targets))):
            tokens.append([pad, *opening, *target[:-1]])
            labels.append([_UNLEARNED] * len(opening) + (target or [_UNLEARNED]))
    shape = len(queries), rows, -1
    return (
        padded(tokens, pad, device).view(shape),
        padded(labels, _UNLEARNED, device).view(shape),
    )

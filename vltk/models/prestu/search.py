"""Beam search over a batch, for several outputs of each input. A width of one is greedy."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor

from vltk.models.prestu.t5 import T5, Memory


class Guide(Protocol):
    """Limits what may be written. A state is whatever the guide needs to remember."""

    def start(self) -> Any: ...

    def choices(self, state: Any) -> dict[int, Any]:
        """Each token that may come next, with the state after it."""


class Request(NamedTuple):
    opening: Sequence[int] = ()  # the decoder is given these tokens first
    guide: Guide | None = None


class Hypothesis(NamedTuple):
    tokens: tuple[int, ...] = ()  # without the opening and the end
    log_prob: float = 0.0  # with the end
    state: Any = None
    is_cut: bool = False  # it reached the longest length

    def rank(self, length_penalty: float) -> float:
        return float(self.log_prob / (len(self.tokens) + 1) ** length_penalty)


class _Option(NamedTuple):
    log_prob: float
    parent: Hypothesis
    row: int
    token: int
    state: Any


@dataclass(frozen=True)
class Beam:
    width: int
    longest: int  # tokens
    length_penalty: float
    margin: float = 8.0  # a hypothesis that is this many nats behind is given up


@dataclass
class _Search:
    """One request's hypotheses. Each open one has a row of the decoder."""

    request: Request
    beam: Beam
    open: list[Hypothesis]
    ended: list[Hypothesis] = field(default_factory=list)

    def advance(self, options: list[_Option], end: int) -> list[_Option]:
        """Take the best options, and return those that stay open."""
        beam = self.beam
        taken: list[_Option] = []
        options.sort(key=lambda option: -option.log_prob)
        least = max([options[0].log_prob, *(each.log_prob for each in self.ended)]) - beam.margin
        for place, option in enumerate(options):
            if option.log_prob < least or len(taken) == beam.width:
                break
            if option.token != end and len(option.parent.tokens) < beam.longest:
                taken.append(option)
            elif place < beam.width:
                whole = Hypothesis(option.parent.tokens, option.log_prob, option.state)
                self.ended.append(
                    whole if option.token == end else option.parent._replace(is_cut=True)
                )
        self.open = [Hypothesis((*o.parent.tokens, o.token), o.log_prob, o.state) for o in taken]
        if self.open and len(self.ended) >= beam.width:
            last = self.ranked()[beam.width - 1].rank(beam.length_penalty)
            if beam.width == 1 or self.open[0].rank(beam.length_penalty) <= last:
                self.open = []
        return taken[: len(self.open)]

    def ranked(self) -> list[Hypothesis]:
        return sorted(self.ended, key=lambda h: (h.is_cut, -h.rank(self.beam.length_penalty)))


def generate(
    t5: T5, memory: Memory, requests: Sequence[Sequence[Request]], beam: Beam
) -> list[list[list[Hypothesis]]]:
    """For each request of each input, the hypotheses that ended, the best first."""
    spelling, device = t5.spelling, memory.padding.device
    everything = [
        [_Search(r, beam, [Hypothesis(state=r.guide and r.guide.start())]) for r in each]
        for each in requests
    ]
    active = everything
    tokens = torch.full((len(active), max(map(len, requests))), spelling.pad, device=device)
    for step in count():
        states = t5.decode(tokens[..., None], memory)[:, :, 0]
        in_use = [sum(len(search.open) for search in searches) for searches in active]
        is_used = torch.arange(tokens.shape[1]) < torch.tensor(in_use)[:, None]
        logits = t5.logits(states[is_used.to(device)]).index_fill_(1, t5.unwritten, -torch.inf)
        rows = _rows(logits.log_softmax(-1), beam.width + 1)  # one more, as one may be the end
        moves = [_step(searches, rows, step, spelling.end) for searches in active]
        alive = [at for at, each in enumerate(moves) if each]
        if not alive:
            break
        if len(alive) <= 0.75 * len(active):  # not at every end: it copies the whole memory
            memory.keep(torch.tensor(alive, device=device))
            active, moves = [active[at] for at in alive], [moves[at] for at in alive]
        most = max(map(len, moves))
        padded = [each + [(0, spelling.pad)] * (most - len(each)) for each in moves]
        parents, tokens = torch.tensor(padded, device=device).unbind(-1)
        if max(most, states.shape[1]) > 1:
            memory.follow(parents)
    return [[search.ranked() for search in searches] for searches in everything]


_Row = tuple[Tensor, list[int], list[float]]  # all log-probabilities, and the likeliest few


def _rows(log_probs: Tensor, few: int) -> Iterator[_Row]:
    top = log_probs.topk(few)
    return zip(log_probs, top.indices.tolist(), top.values.tolist(), strict=True)


def _step(
    searches: list[_Search], rows: Iterator[_Row], step: int, end: int
) -> list[tuple[int, int]]:
    """Advance one input's searches. Returns each new row's parent row and token."""
    moves, numbers = [], count()
    for search in (search for search in searches if search.open):
        opening, guide = search.request
        if step < len(opening):
            next(rows)
            moves.append((next(numbers), opening[step]))
            continue
        options = []
        for parent in search.open:
            row, (log_probs, tokens, chances) = next(numbers), next(rows)
            after = guide.choices(parent.state) if guide else {}
            if guide:
                tokens, chances = list(after), log_probs[list(after)].tolist()
            options += [
                _Option(parent.log_prob + chance, parent, row, token, after.get(token))
                for token, chance in zip(tokens, chances, strict=True)
            ]
        moves += [(option.row, option.token) for option in search.advance(options, end)]
    return moves

"""Gradient checkpointing and compilation, applied to each of a model's repeated blocks."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any

import torch
from torch.utils.checkpoint import checkpoint

from vltk.engine.recipe import TrainConfig
from vltk.models.base import Model, batch_norms


def wrap_blocks(model: Model, config: TrainConfig, around: AbstractContextManager[Any]) -> None:
    """`around` is what the forward pass runs in, which a recomputation needs too."""
    norms: list[Any] = batch_norms(model)

    @contextmanager
    def recomputing() -> Iterator[None]:
        """The running statistics have already seen this batch."""
        momenta = [norm.momentum for norm in norms]
        try:
            for norm in norms:
                norm.momentum = 0.0
            with around:
                yield
        finally:
            for norm, momentum in zip(norms, momenta, strict=True):
                norm.momentum = momentum

    def wrapped(plain: Callable[..., Any]) -> Callable[..., Any]:
        # Block by block, equal blocks share one compilation, and what differs between batches
        # stays outside.
        trained = torch.compile(plain) if config.compile else plain
        if config.gradient_checkpointing:
            contexts = lambda: (nullcontext(), recomputing())  # noqa: E731
            trained = partial(checkpoint, trained, use_reentrant=False, context_fn=contexts)
        return lambda *given, **named: (trained if model.training else plain)(*given, **named)

    if config.compile or config.gradient_checkpointing:
        for owner, method in model.blocks():
            setattr(owner, method, wrapped(getattr(owner, method)))

"""One update of the weights, the same for any accumulation or number of processes."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import broadcast
from torch import Tensor, nn

from vltk.console import say
from vltk.engine.batch_norm import SharedStatistics
from vltk.engine.batches import Step
from vltk.engine.blocks import wrap_blocks
from vltk.engine.decoding import to_device
from vltk.engine.recipe import TrainConfig
from vltk.errors import VltkError, name_some
from vltk.models.base import Model, Term, batch_norms
from vltk.models.config import OptimizerConfig
from vltk.models.precision import autocast
from vltk.models.transfer import send


class _LossModule(nn.Module):
    """The module that DDP wraps. It takes the loss computation as a closure over its batch.

    DDP copies every tensor that it finds in its arguments to the GPU, including the indices and
    boxes that a model reads on the host.
    """

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model

    def forward(self, compute_loss: Callable[[], dict[str, Term]]) -> dict[str, Term]:
        return compute_loss()


class Updater:
    def __init__(
        self, model: Model, config: TrainConfig, accelerator: Accelerator, precision: str
    ) -> None:
        self.model, self.config = model, config
        self.accelerator, self.precision = accelerator, precision
        self.statistics = self._share_statistics()
        wrap_blocks(model, config, self.statistics or nullcontext())
        self.wrapped = accelerator.prepare_model(_LossModule(model), device_placement=False)
        trainable = {
            name: [parameter for parameter in parameters if parameter.requires_grad]
            for name, parameters in model.optimizers().items()
        }
        self.parameters = [parameter for group in trainable.values() for parameter in group]
        self.optimizers = {
            name: _build_optimizer(config.optimizers[name], parameters)
            for name, parameters in trainable.items()
            if parameters
        }

    def update(self, step: Step, number: int, total: int) -> dict[str, float]:
        """Take step `number` of `total`, counted from 0, and return what should be logged."""
        self.model.train()
        terms, weights = self._backward(step)
        norm = nn.utils.get_total_norm([p.grad for p in self.parameters if p.grad is not None])
        if self.config.clip_norm:
            nn.utils.clip_grads_with_norm_(self.parameters, self.config.clip_norm, norm)
        factor = schedule_factor(self.config, number, total, step.epoch)
        rates = {name: factor * self.config.optimizers[name].lr for name in self.optimizers}
        for name, optimizer in self.optimizers.items():
            for group in optimizer.param_groups:
                group["lr"] = rates[name]
            optimizer.step()
            optimizer.zero_grad()
        # The step's one wait for the device. Weights that a bad loss has spoiled are never saved.
        *values, size = torch.stack([*terms.values(), self._on_device(norm)]).tolist()
        means = dict(zip(terms, values, strict=True))
        checked = {f"the loss term '{name}'": mean for name, mean in means.items()}
        for name, value in (checked | {"the gradient's norm": size}).items():
            if not math.isfinite(value):
                raise VltkError(self._explain(name, value, step, number, rates))
        self.model.after_step(means)
        loss = sum(weights[name] * mean for name, mean in means.items())
        logged_rates = {f"lr/{name}": rate for name, rate in rates.items()}
        return {"loss": loss, **means, "gradient_norm": size, **logged_rates}

    def align_buffers(self) -> None:
        """Give every process the first one's running statistics, which are the ones saved."""
        if self.accelerator.num_processes > 1:
            broadcast([each for norm in batch_norms(self.model) for each in norm.buffers()])

    def _share_statistics(self) -> SharedStatistics | None:
        learning = [norm for norm in batch_norms(self.model.train()) if norm.training]
        shared = [norm for norm in self.model.norms_across_samples() if norm.training]
        if shared and self.config.accumulate > 1:
            say("With train.accumulate, batch normalisation sees one piece of a batch at a time.")
        elif self.accelerator.num_processes > 1:
            if len(learning) > len(shared):
                say("Some batch normalisation here sees only what its own process is given.")
            return SharedStatistics(shared) if shared else None
        return None

    def _backward(self, step: Step) -> tuple[dict[str, Tensor], dict[str, float]]:
        """Leave the global batch's gradient in the parameters. Return each term's mean and weight.

        Every process must join every exchange, so one with no share runs a filler at weight 0.
        """
        device, presence = self.model.device, 0.0 if step.is_filler else 1.0
        largest_share = math.ceil(self.config.batch_size / self.accelerator.num_processes)
        about = {"is_filler": step.is_filler, "largest_share": largest_share}
        pieces = [to_device(piece, device) | about for piece in step.pieces]
        counts = None
        if self.statistics:
            self.statistics.presence = presence
        if self.config.accumulate > 1:
            with autocast(device, self.precision):
                found = [self.model.loss_counts(piece, step.task) for piece in pieces]
            counts = self._add_up(found, presence)
        sums = []
        for piece in pieces:
            is_last = piece is pieces[-1]
            with nullcontext() if is_last else self.accelerator.no_sync(self.wrapped):
                with autocast(device, self.precision), self.statistics or nullcontext():
                    terms = self.wrapped(partial(self.model, piece, step.task))
                counts = counts or self._add_up([{n: t.count for n, t in terms.items()}], presence)
                loss = sum(t.weight * _mean(t.sum, counts[n]) for n, t in terms.items() if t.weight)
                # Processes average their gradients, where their shares should add up.
                self.accelerator.backward(loss * presence * self.accelerator.num_processes)
            sums.append({name: term.sum.detach() for name, term in terms.items()})
        assert counts is not None
        means = {name: _mean(s, counts[name]) for name, s in self._add_up(sums, presence).items()}
        return means, {name: term.weight for name, term in terms.items()}

    def _add_up(
        self, pieces: Sequence[Mapping[str, Tensor | float]], presence: float
    ) -> dict[str, Tensor]:
        """Sum each name over the pieces and the processes."""
        names = list(pieces[0])
        rows = [torch.stack([self._on_device(piece[name]) for name in names]) for piece in pieces]
        totals = self.accelerator.reduce(presence * torch.stack(rows).sum(0), "sum")
        return dict(zip(names, totals, strict=True))

    def _on_device(self, value: Tensor | float) -> Tensor:
        return send(torch.as_tensor(value).detach().float(), self.model.device)

    def _explain(
        self, name: str, value: float, step: Step, number: int, rates: Mapping[str, float]
    ) -> str:
        mend = (
            "No weight had changed yet, so look at these samples and at the starting weights."
            if number == 0
            else "Lower train.lr or train.clip_norm, or look at these samples."
        )
        used = ", ".join(f"{part} {rate:.3g}" for part, rate in rates.items())
        return (
            f"Training stopped at step {number + 1}: {name} is not finite ({value}), on the "
            f"samples {name_some(step.ids)}, in {self.precision}, at the learning rate {used}. "
            + mend
        )


def _mean(total: Tensor, count: Tensor) -> Tensor:
    return total / (count + (count == 0))


def schedule_factor(config: TrainConfig, number: int, total: int, epoch: int = 0) -> float:
    warmup = round(config.warmup * total)
    if number < warmup:
        return (number + 1) / warmup
    if config.schedule == "step":
        return 0.1 ** (epoch // config.decay_every)
    done = (number - warmup) / max(1, total - warmup)
    factors = {"constant": 1.0, "linear": 1 - done, "cosine": (1 + math.cos(math.pi * done)) / 2}
    return factors[config.schedule]


def _build_optimizer(
    config: OptimizerConfig, parameters: list[nn.Parameter]
) -> torch.optim.Optimizer:
    groups: list[dict[str, Any]] = [
        {"params": [p for p in parameters if p.ndim > 1], "weight_decay": config.weight_decay},
        {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0.0},
    ]
    if config.name == "sgd":
        sgd = torch.optim.SGD(groups, config.lr, config.momentum, fused=True)
        # The fused kernel cannot start the momentum of a parameter that was unused at first.
        for parameter in parameters if config.momentum else ():
            sgd.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
        return sgd
    if config.name == "adafactor":
        return torch.optim.Adafactor(groups, config.lr)
    if config.name == "muon":  # its rate is on AdamW's scale, and vectors fall back on AdamW
        from vltk.engine.muon import Muon

        return Muon(groups, config.lr, 0, config.momentum, nesterov=True, normalize_spatial=False)
    if config.name == "rmsprop":
        # Graves's centred form. Torch adds eps outside the square root, where he adds it inside.
        return torch.optim.RMSprop(
            groups, config.lr, config.square_decay, config.eps, 0, config.momentum, centered=True
        )
    kind = torch.optim.AdamW if config.name == "adamw" else torch.optim.Adam
    return kind(groups, config.lr, (config.momentum, config.square_decay), config.eps, fused=True)

"""Batch normalisation over the shares of all processes. Torch's own works only on GPUs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, distributed, nn
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode


class SharedStatistics(TorchFunctionMode):
    """Within it, these modules normalise by the global batch, even timm's subclasses."""

    def __init__(self, norms: Iterable[nn.Module]) -> None:
        super().__init__()
        self.norms = list(norms)
        self.presence = 1.0  # 0 while this process runs a filler
        # Its own group, since gradients are exchanged meanwhile, at moments that may differ.
        self.group = distributed.new_group()

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        options = dict(kwargs or {})
        is_training = func is F.batch_norm and options.pop("training")
        if is_training and any(args[1] is norm.running_mean for norm in self.norms):
            return self._normalise(*args, **options)
        return func(*args, **kwargs or {})

    def _normalise(
        self,
        x: Tensor,
        running_mean: Tensor,
        running_var: Tensor,
        weight: Tensor | None,
        bias: Tensor | None,
        momentum: float,
        eps: float,
    ) -> Tensor:
        others, shape = [0, *range(2, x.ndim)], (-1, *[1] * (x.ndim - 2))
        # In double precision, as the variance comes from a difference of squares.
        var, mean = (each.double() for each in torch.var_mean(x.float(), others, correction=0))
        count = self.presence * x.numel() / len(mean)
        mine = count * torch.stack([torch.ones_like(mean), mean, var + mean**2])
        total, sums, squares = _Sum.apply(mine, self.group)
        total = total.clamp(min=2)  # where every process runs a filler
        mean, var = sums / total, squares / total - (sums / total) ** 2
        with torch.no_grad():
            running_mean.lerp_(mean.float(), momentum)
            running_var.lerp_((var * total / (total - 1)).float(), momentum)
        scale = (var + eps).rsqrt().float() * (1 if weight is None else weight)
        shift = (0 if bias is None else bias) - mean.float() * scale
        return torch.addcmul(shift.view(shape), x, scale.view(shape)).to(x.dtype)


class _Sum(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, mine: Tensor, group: Any) -> Tensor:
        context.group, total = group, mine.contiguous().clone()
        distributed.all_reduce(total, group=group)
        return total

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _Sum.apply(gradient, context.group), None

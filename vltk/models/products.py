"""fp32 linear layers through oneDNN, on AMD processors.

Torch gives them to MKL, which leaves AMD's AVX-512 unused. On Intel's, MKL is the faster.
"""

import re
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vltk.models.cpu import cpu_name

_SMALLEST = 1 << 19  # multiplications; below this, the call costs more than it saves
_GAINS = (
    torch.backends.mkldnn.is_available()
    and torch.backends.cpu.get_cpu_capability() == "AVX512"
    and bool(re.search(r"AMD\b", cpu_name()))  # Windows calls Intel's "AMD64" too
)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """The same as `F.linear`."""
    is_fp32 = x.is_cpu and x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    is_eager = not torch.compiler.is_compiling()  # an export or a compiler needs the plain one
    if not (_GAINS and is_fp32 and is_eager and x.numel() * len(weight) >= _SMALLEST):
        return F.linear(x, weight, bias)
    product = _Linear.apply if torch.is_grad_enabled() else _product
    rows: Tensor = product(x.reshape(-1, x.shape[-1]), weight, bias)
    return rows.view(*x.shape[:-1], -1)


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


def use_quick_products(model: nn.Module) -> None:
    """In place, so that a library's networks keep their names, their weights and their format."""
    for module in model.modules():
        if type(module) is nn.Linear:
            module.__class__ = Linear


def _product(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    result: Tensor = torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")
    return result


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(rows, weight)
        return _product(rows, weight, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (rows, weight), needs = context.saved_tensors, context.needs_input_grad
        return (
            _product(gradient, weight.T) if needs[0] else None,
            _product(gradient.T, rows.contiguous().T) if needs[1] else None,
            gradient.sum(0) if needs[2] else None,
        )

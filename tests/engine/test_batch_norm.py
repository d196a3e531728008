import copy
from contextlib import nullcontext

import timm
import torch
from torch import distributed

from vltk.engine.batch_norm import SharedStatistics
from vltk.models.base import batch_norms


def test_shared_statistics_give_torchs_gradients_and_running_values():
    torch.manual_seed(0)
    network, pixels = timm.create_model("test_efficientnet"), torch.randn(3, 3, 64, 64)

    def outcome(dtype, shared):
        own = copy.deepcopy(network).to(dtype)
        with SharedStatistics(batch_norms(own)) if shared else nullcontext():
            own(pixels.to(dtype))[:, 0].sum().backward()
        return [each.float() for each in (*own.buffers(), *(p.grad for p in own.parameters()))]

    distributed.init_process_group("gloo", store=distributed.HashStore(), rank=0, world_size=1)
    try:
        ours = outcome(torch.float32, shared=True)
    finally:
        distributed.destroy_process_group()
    torch.testing.assert_close(ours, outcome(torch.float64, shared=False), atol=1e-4, rtol=1e-3)

import pytest
import torch
from timm.optim.muon import Muon as Reference

from vltk.engine.muon import Muon


def update(kind):
    torch.manual_seed(0)
    weight = torch.nn.Parameter(torch.zeros(24, 40))
    weight.grad = torch.randn_like(weight)
    kind([weight]).step()
    return weight.detach()


@pytest.mark.parametrize("native", [True, False])
def test_the_update_is_timms_and_uses_bf16_only_where_that_is_native(monkeypatch, native):
    expected, addmm, used = update(Reference), torch.addmm, set()
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    monkeypatch.setattr(torch, "addmm", lambda x, *a, **k: used.add(x.dtype) or addmm(x, *a, **k))
    gap = (update(Muon) - expected).norm() / expected.norm()
    assert used == {torch.bfloat16 if native else torch.float32}
    assert gap <= (0 if native else 0.05)

import pytest
import torch
from torch.nn import functional as F

from vltk.models.products import linear


@pytest.mark.parametrize("shape", [(1, 1024), (3, 50, 1024), (0, 1024)])
@pytest.mark.parametrize("strided", [False, True])
@pytest.mark.parametrize("biased", [False, True])
def test_the_quick_product_and_its_gradients_are_the_plain_ones(
    shape, strided, biased, monkeypatch
):
    monkeypatch.setattr("vltk.models.products._GAINS", torch.backends.mkldnn.is_available())
    torch.manual_seed(0)
    x = (
        torch.randn(shape[::-1]).permute(*reversed(range(len(shape))))
        if strided
        else torch.randn(shape)
    )
    given = [each.requires_grad_() for each in (x, torch.randn(600, 1024), torch.randn(600))]
    given = given[: 2 + biased]

    def outcome(product):
        y = product(*given)
        # A sum's gradient has no strides, and the in-place step follows many a layer.
        losses = y.sum(), product(*given).mul_(0.01).tanh_().sum()
        return y, [torch.autograd.grad(loss, given) for loss in losses]

    torch.testing.assert_close(outcome(linear), outcome(F.linear), atol=2e-4, rtol=1e-4)
    with torch.inference_mode():
        torch.testing.assert_close(linear(*given), F.linear(*given), atol=2e-4, rtol=1e-4)

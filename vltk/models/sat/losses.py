"""The objectives of soft and hard attention, each summed over captions."""

from torch import Tensor

from vltk.models.sat.decoder import Unrolled


def word_losses(logits: Tensor, words: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
    """Each word's negative log-likelihood (B, T), and the same with smoothed labels."""
    log_probs = logits.log_softmax(-1)
    nll = -log_probs.gather(-1, words[..., None]).squeeze(-1)
    return nll, (1 - smoothing) * nll - smoothing * log_probs.mean(-1) if smoothing else nll


def coverage_penalty(unrolled: Unrolled) -> Tensor:
    """The doubly stochastic penalty: over a caption, each location should be seen once."""
    return (1 - unrolled.log_alpha.exp().sum(1)).square().sum()


def reinforce_loss(unrolled: Unrolled, nll: Tensor, baseline: Tensor, sampled: Tensor) -> Tensor:
    """A surrogate whose gradient is REINFORCE's for the captions that sampled their locations.

    A location answers only for its own word and the later ones. That leaves the mean gradient
    of the paper's whole-caption reward unchanged, with less variance.
    """
    excess_to_go = (nll.detach() - baseline).flip(1).cumsum(1).flip(1)  # (B, T)
    log_chosen = (unrolled.weights.detach() * unrolled.log_alpha).sum(-1)
    return (excess_to_go * log_chosen * sampled[:, None]).sum()


def attention_entropy(unrolled: Unrolled) -> Tensor:
    return -(unrolled.log_alpha.exp() * unrolled.log_alpha).sum()

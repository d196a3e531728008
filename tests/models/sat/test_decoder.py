import itertools

import pytest
import torch
from torch import nn

from vltk.models.sat import losses
from vltk.models.sat.beam import beam_search
from vltk.models.sat.config import SatConfig
from vltk.models.sat.decoder import Decoder, Draws
from vltk.models.sat.vocabulary import END, UNKNOWN, join_words, split_words

LOCATIONS, CHANNELS, WORDS = 3, 6, 5


def make_decoder(seed=0, **keys):
    torch.manual_seed(seed)
    sizes = {"embedding_size": 4, "hidden_size": 5, "attention_size": 7}
    decoder = Decoder(SatConfig(name="sat", **sizes, **keys), CHANNELS, WORDS).eval()
    for parameter in decoder.parameters():  # large, so that images and histories matter
        nn.init.normal_(parameter, std=0.9)
    return decoder


def log_prob(decoder, features, words):
    words = torch.tensor([words])
    return float(
        decoder(features[None], words).logits.log_softmax(-1).gather(2, words[..., None]).sum()
    )


@torch.no_grad()
def test_soft_decoder_follows_the_papers_formulas():
    decoder = make_decoder(feature_norm=False, tie_embeddings=False)
    a, words = torch.randn(LOCATIONS, CHANNELS), [3, 2, 4, END]
    unrolled = decoder(a[None], torch.tensor([words]))

    lstm = nn.LSTMCell(4 + CHANNELS, 5)
    order = torch.arange(20).view(4, 5)[[0, 1, 3, 2]].flatten()  # torch's gates are i, f, g, o
    from_h, from_z = decoder.lstm_recurrent.weight.split([5, CHANNELS], 1)
    lstm.weight_ih.copy_(torch.cat([decoder.lstm_word.weight, from_z], 1)[order])
    lstm.weight_hh.copy_(from_h[order])
    lstm.bias_ih.copy_(decoder.lstm_word.bias[order])
    lstm.bias_hh.zero_()
    h, c = decoder.initial[0](a.mean(0)).tanh().chunk(2)
    previous, attention, seen = torch.zeros(4), decoder.attention, torch.zeros(LOCATIONS)
    for t, word in enumerate(words):
        energy = [attention.energy((attention.keys(a_i) + attention.query(h)).tanh()) for a_i in a]
        alpha = torch.cat(energy).softmax(0)
        z = decoder.gate(h).sigmoid() * sum(w * a_i for w, a_i in zip(alpha, a, strict=True))
        h, c = lstm(torch.cat([previous, z]), (h, c))
        deep = (previous + decoder.deep_output(torch.cat([h, z]))).tanh()
        expected = decoder.output_weight @ deep + decoder.output_bias
        torch.testing.assert_close(unrolled.logits[0, t], expected)
        previous, seen = decoder.embedding[word], seen + alpha
    torch.testing.assert_close(losses.coverage_penalty(unrolled), ((1 - seen) ** 2).sum())


@pytest.mark.parametrize("length_penalty", [0.0, 0.7, 1.5])
@pytest.mark.parametrize("seed", range(3))
@torch.no_grad()
def test_a_wide_beam_equals_exhaustive_search(seed, length_penalty):
    decoder, features = make_decoder(seed), torch.randn(4, LOCATIONS, CHANNELS)
    captions = [[*words] for n in (1, 2, 3) for words in itertools.product((2, 3, 4), repeat=n)]
    for image, found in zip(
        features, beam_search(decoder, features, 200, 3, length_penalty), strict=True
    ):
        scores = {tuple(c): log_prob(decoder, image, [*c, END]) for c in captions}
        best = max(scores, key=lambda c: scores[c] / (len(c) + 1) ** length_penalty)
        assert found.words == list(best)
        assert found.mean_log_prob == pytest.approx(scores[best] / (len(best) + 1), abs=1e-5)
        forced = decoder(image[None], torch.tensor([found.words]))
        torch.testing.assert_close(found.alpha, forced.log_alpha[0].exp())


@pytest.mark.parametrize("width", [1, 2, 3])
@torch.no_grad()
def test_searching_a_batch_equals_searching_each_image(width):
    decoder, features = make_decoder(4), torch.randn(20, LOCATIONS, CHANNELS)
    together = [found.words for found in beam_search(decoder, features, width, 8, 0.7)]
    assert together == [beam_search(decoder, f[None], width, 8, 0.7)[0].words for f in features]
    assert len(set(map(len, together))) > 1


@torch.no_grad()
def test_beam_search_copes_when_no_beam_ends_and_never_says_unknown():
    decoder = make_decoder()
    decoder.output_bias[END], decoder.output_bias[UNKNOWN] = -100, 100
    for found in beam_search(decoder, torch.randn(3, LOCATIONS, CHANNELS), 2, 6):
        assert len(found.words) == len(found.alpha) == 6
        assert not {END, UNKNOWN} & set(found.words)


@pytest.mark.parametrize("baseline", [0.0, 2.0])
def test_hard_attentions_mean_sampled_gradient_equals_the_enumerated_one(baseline, monkeypatch):
    decoder = make_decoder(1, attention="hard")
    features, words = torch.randn(1, LOCATIONS, CHANNELS), torch.tensor([[3, 2, END]])

    def unroll(count):
        draws = Draws(torch.rand(count, 3), torch.ones(count, dtype=torch.bool))
        repeated = words.expand(count, -1)
        unrolled = decoder(features.expand(count, -1, -1), repeated, draws)
        return unrolled, losses.word_losses(unrolled.logits, repeated, 0.0)[0], draws.sampled

    def gradient(loss):
        return torch.cat([g.flatten() for g in torch.autograd.grad(loss, [*decoder.parameters()])])

    def sampled_gradient(count):
        unrolled, nll, sampled = unroll(count)
        surrogate = losses.reinforce_loss(unrolled, nll, torch.tensor(baseline), sampled)
        return gradient((nll.sum() + surrogate) / count)

    estimates = torch.stack([sampled_gradient(10_000) for _ in range(64)])

    # The objective itself: every sequence of locations, weighed by its probability.
    paths = torch.tensor(list(itertools.product(range(LOCATIONS), repeat=3)))
    forced = iter(nn.functional.one_hot(paths.T[..., None]).float())
    monkeypatch.setattr("vltk.models.sat.decoder.sample_location", lambda *_: next(forced))
    unrolled, nll, _ = unroll(len(paths))
    probability = unrolled.log_alpha.gather(2, paths[..., None]).sum((1, 2)).exp()
    exact = gradient((probability * nll.sum(1)).sum())

    assert probability.sum().item() == pytest.approx(1, abs=1e-5)
    is_attention = torch.cat(
        [torch.full((p.numel(),), "attention" in name) for name, p in decoder.named_parameters()]
    )
    for part in (is_attention, ~is_attention):
        error = (estimates.mean(0) - exact)[part].norm()
        standard_error = (estimates.std(0) / 8)[part].norm()
        assert error < 2.5 * standard_error < 0.1 * exact[part].norm()


def test_a_caption_whose_coin_chose_the_expectation_is_not_sampled():
    decoder = make_decoder(attention="hard")
    features, words = torch.randn(2, LOCATIONS, CHANNELS), torch.tensor([[3, END], [2, END]])
    draws = Draws(torch.rand(2, 2), torch.tensor([False, False]))
    unrolled = decoder(features, words, draws)
    torch.testing.assert_close(unrolled.logits, decoder(features, words).logits)
    assert losses.reinforce_loss(unrolled, torch.ones(2, 2), torch.zeros(()), draws.sampled) == 0


def test_words_are_joined_as_people_write_them():
    assert join_words(split_words("The man's dog (a pug) can't swim.")) == (
        "the man's dog a pug can't swim"
    )

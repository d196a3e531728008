import itertools
from random import Random

import pytest
import torch
from transformers import T5Config, T5ForConditionalGeneration

from tests.questions import SIZES
from tests.receipts import lines_as_words
from vltk.data.layout import lay_out
from vltk.models.prestu.copying import CopyGuide, PageTokens
from vltk.models.prestu.search import Beam, Request, generate
from vltk.models.prestu.t5 import PICO, T5


@pytest.fixture(params=["mt5", "t5", "bytes"])
def t5(request, signs, tmp_path):
    torch.manual_seed(0)
    if request.param == "bytes":
        return T5(PICO, False, 0).eval()
    mt5 = T5(str(signs.parent / "mt5"), True, 0).eval()
    if request.param == "mt5":
        return mt5
    config = T5Config(vocab_size=len(mt5.spelling.tokenizer), **SIZES)  # ReLU, tied and scaled
    T5ForConditionalGeneration(config).save_pretrained(tmp_path)
    mt5.spelling.tokenizer.save_pretrained(tmp_path)
    return T5(str(tmp_path), True, 0).eval()


def encoded(t5, tokens):
    return t5.encode(t5.embed(tokens), tokens != 0)


def plain_log_prob(t5, source, written, opening=()):
    """By transformers' own forward pass, among the tokens that may be written."""
    decoder = torch.tensor([[0, *opening, *written[:-1]]])
    logits = t5.network(source[source != 0][None], decoder_input_ids=decoder).logits[0]
    logits[:, [t for t, p in enumerate(t5.spelling.pieces) if p is None and t != 1]] = -torch.inf
    return float(logits[len(opening) :].log_softmax(-1)[range(len(written)), written].sum())


def test_the_passes_give_transformers_logits_and_gradients(t5):
    source, rows = torch.randint(5, 60, (2, 9)), torch.randint(5, 60, (2, 3, 6))
    source[0, 5:] = 0
    ours = t5.logits(t5.decode(rows, encoded(t5, source)))
    repeated = source.repeat_interleave(3, 0)
    theirs = t5.network(
        repeated, repeated != 0, decoder_input_ids=rows.flatten(0, 1), use_cache=False
    ).logits
    torch.testing.assert_close(ours.flatten(0, 1), theirs, atol=1e-4, rtol=1e-4)
    weights = list(t5.parameters())
    gradients = [torch.autograd.grad(each.square().mean(), weights) for each in (ours, theirs)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


def test_it_saves_and_loads_whole(t5):
    t5.save("saved")
    again, tokens = T5("saved", True, 0).eval(), torch.randint(5, 60, (1, 1, 5))
    first, second = (m.logits(m.decode(tokens, encoded(m, tokens[0]))) for m in (t5, again))
    assert torch.equal(first, second)
    assert again.spelling.pieces == t5.spelling.pieces


def test_no_character_is_lost(t5):
    rng, spelling = Random(0), t5.spelling
    parts = [*"abT9.{}~<½™ﬁñＡ北й😀▁ ", "</s>", "<pad>", "<unk>", "<extra_id_0>", "<0x41>"]
    for _ in range(300):
        text = " ".join("".join(rng.choices(parts, k=8)).split())
        tokens = spelling.encode(text)
        assert spelling.decode(tokens) == text
        assert all(spelling.pieces[token] for token in tokens)


def test_plain_text_is_cut_as_its_own_tokenizer_cuts_it(signs):
    spelling, text = T5(str(signs.parent / "mt5"), True, 0).spelling, "what is the TOTAL? 12.50"
    assert [*spelling.encode(text), 1] == spelling.tokenizer(text).input_ids


@torch.no_grad()
def test_sentinels_are_never_written_however_likely(signs):
    t5 = T5(str(signs.parent / "mt5"), True, 0).eval()
    unwanted = [
        0,
        2,
        *t5.spelling.tokenizer.convert_tokens_to_ids(["▁<extra_id_0>", "▁<extra_id_1>"]),
    ]
    assert len(set(unwanted)) == 4
    favour = torch.zeros(len(t5.spelling.pieces)).index_fill_(0, torch.tensor(unwanted), 50)
    t5.network.lm_head.register_forward_hook(lambda _, __, logits: logits + favour)
    ((ranked,),) = generate(
        t5, encoded(t5, torch.tensor([[9, 8, 1]])), [[Request()]], Beam(3, 6, 1)
    )
    assert ranked and not set(unwanted) & {token for each in ranked for token in each.tokens}


@torch.no_grad()
@pytest.mark.parametrize("width", [1, 3])
def test_a_batch_gives_what_each_input_gives_alone_with_its_true_score(t5, width):
    t5.network.lm_head.register_forward_hook(
        lambda _, __, logits: logits + (torch.arange(logits.shape[-1]) == 1) * 2
    )
    t5.network.config.use_cache = False
    sources = torch.randint(5, 60, (6, 8)) * (torch.arange(8) < torch.arange(3, 9)[:, None])
    requests = [[Request(), Request([7, 8])][: 1 + at % 2] for at in range(6)]
    together = generate(t5, encoded(t5, sources), requests, Beam(width, 5, 0.6))
    for source, asked, found in zip(sources, requests, together, strict=True):
        for request, (best, *_) in zip(asked, found, strict=True):
            alone = generate(t5, encoded(t5, source[None]), [[request]], Beam(width, 5, 0.6))[0][0][
                0
            ]
            assert alone.tokens == best.tokens
            written = [*best.tokens, *[1] * (not best.is_cut)]
            true = plain_log_prob(t5, source, written, request.opening)
            assert best.log_prob == pytest.approx(true, abs=1e-3)


@torch.no_grad()
def test_a_wide_guided_search_finds_the_likeliest_stretch_of_the_page(t5):
    t5.network.config.use_cache = False
    layout = lay_out(lines_as_words(["TOTAL:9.00 北 TEA TEA"]))
    page, source = PageTokens.of(layout, t5.spelling), torch.tensor([9, 30, 12, 1])
    spans = [range(*ends) for ends in itertools.combinations(range(len(layout.units) + 1), 2)]
    best = max(spans, key=lambda span: plain_log_prob(t5, source, [*page.spell(span), 1]))
    request = Request(guide=CopyGuide(page, t5.spelling))
    ((ranked,),) = generate(t5, encoded(t5, source[None]), [[request]], Beam(30, 60, 0, margin=1e9))
    assert layout.text(ranked[0].state.values[0]) == layout.text(best)
    assert {layout.text(each.state.values[0]) for each in ranked} == set(map(layout.text, spans))


def test_the_guide_follows_a_column_and_a_list(t5):
    layout = lay_out(lines_as_words(["MAIN ST|9.00", "LEEDS|9.00"]))
    page = PageTokens.of(layout, t5.spelling)
    guide, values = CopyGuide(page, t5.spelling, repeated=True), ((0, 1, 3), (4,), (2,))
    state = guide.start()
    assert t5.spelling.end not in guide.choices(state)
    for value, after in zip(values, [t5.spelling.separator] * 2 + [t5.spelling.end], strict=True):
        for token in (*page.spell(value), after):
            state = guide.choices(state)[token]
    assert state.values == values

"""Each shortcut against the paper's plain form."""

import pytest
import torch
from torch.nn import functional as F

from vltk.models.fields.aligner import UNKNOWN
from vltk.models.vibertgrid import losses
from vltk.models.vibertgrid.config import ViBERTgridConfig
from vltk.models.vibertgrid.network import EarlyFusion, Outputs, Pyramid
from vltk.models.vibertgrid.processor import paint
from vltk.models.vibertgrid.text import TextEncoder, cut_windows, group_means, plan_windows

BOXES = torch.tensor([[0.0, 0, 16, 8], [8, 16, 32, 32], [25, 1, 27, 3]])
ALL = 10_000


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_projecting_before_painting_equals_a_convolution_over_the_grid():
    fusion, features = EarlyFusion(5, 7), torch.randn(1, 5, 4, 4)
    torch.nn.init.normal_(fusion.image.weight)
    vectors, grid = torch.randn(3, 7, requires_grad=True), torch.zeros(1, 7, 4, 4)
    grid[0, :, :1, :2] = vectors[0, :, None, None]
    grid[0, :, 2:, 1:] = vectors[1, :, None, None]
    grid[0, :, 0, 3] = vectors[2]  # smaller than a cell
    weight = torch.cat([fusion.image.weight, fusion.words.weight[..., None, None]], 1)
    plain = F.conv2d(torch.cat([features, grid], 1), weight, fusion.image.bias)
    quick = fusion(features, vectors, paint(BOXES, (32, 32), 8))
    torch.testing.assert_close(quick, plain)
    torch.testing.assert_close(
        *(torch.autograd.grad(x.square().sum(), vectors) for x in (quick, plain))
    )


def test_fusing_each_level_equals_fusing_their_concatenation():
    pyramid = Pyramid([2, 3, 4, 5], 6)
    stages = [torch.randn(1, 2 + level, 16 >> level, 8 >> level) for level in range(4)]
    maps = [lateral(stage) for lateral, stage in zip(pyramid.laterals, stages, strict=True)]
    for level in (2, 1, 0):
        maps[level] = maps[level] + F.interpolate(maps[level + 1], scale_factor=2)
    enlarged = [F.interpolate(s(m), (16, 8)) for s, m in zip(pyramid.smoothing, maps, strict=True)]
    weight = torch.cat([layer.weight for layer in pyramid.fuse], 1)
    torch.testing.assert_close(pyramid(stages), F.conv2d(torch.cat(enlarged, 1), weight))


def test_classifying_sampled_pixels_equals_classifying_the_enlarged_map():
    config = ViBERTgridConfig(name="x", random_pixels=(ALL,) * 3, hard_pixels=(5, 7))
    trunk, classifier = torch.randn(1, 6, 8, 8), torch.nn.Conv2d(6, 5, 1)
    labels, owners = (
        torch.tensor([[1, 0, 1], [0, 0, 0], [0, UNKNOWN, 0]]),
        paint(BOXES, (32, 32), 1),
    )
    logits = classifier(trunk)[0].permute(1, 2, 0)
    quick = losses.pixel_losses(config, logits, owners, labels, torch.Generator())
    full = classifier(F.interpolate(trunk, scale_factor=4))
    kinds = F.cross_entropy(full[:, :3], torch.tensor([0, 1, 2, -100])[owners][None])
    torch.testing.assert_close(quick["pixel_kind"].mean(), kinds)
    positives, negatives = F.softplus(-full[0, 3, :8, :16]), F.softplus(full[0, 4, :8, :16])
    worst = [each.flatten().sort(descending=True).values for each in (positives, negatives)]
    torch.testing.assert_close(quick["pixel_field"], torch.cat([worst[0][:5], worst[1][:7]]))


@pytest.mark.parametrize("on_all", [False, True])
def test_word_sampling_follows_the_labels_and_skips_the_unknown(on_all):
    labels = torch.tensor(
        [[1, UNKNOWN, 1]] * 9 + [[0, 0, UNKNOWN]] * 9 + [[0, UNKNOWN, UNKNOWN]] * 9
    )
    config = ViBERTgridConfig(name="x", random_words=(4, ALL), second_on_all_words=on_all)
    logits = torch.randn(27, 4, requires_grad=True)
    outputs = Outputs(logits[:, 0], logits[:, 1:3], logits[:, 3], edges=None, fused=None)
    parts = losses.word_losses(config, outputs, labels, torch.Generator())
    (gradient,) = torch.autograd.grad(torch.cat(list(parts.values())).sum(), logits)
    taught = (gradient != 0).view(3, 9, 4).sum(1).tolist()
    assert taught == [[4, 9, 0, 9], [9, 9 * on_all, 9 * on_all, 0], [0, 9 * on_all, 0, 0]]


def test_either_place_of_a_value_satisfies_the_pointers():
    labels = torch.tensor([[1, 1], [1, 0], [0, UNKNOWN], [1, 1], [UNKNOWN, UNKNOWN]])
    edges = torch.randn(5, 1, 2)
    first, last = edges[:4, 0].softmax(0).T
    expected = -torch.stack([first[0] + first[3], last[1] + last[3]]).log()
    torch.testing.assert_close(losses.edge_losses(edges, labels, [True]), expected)


@pytest.mark.parametrize("overlap", [0, 0.25, 0.9])
def test_windows_cover_every_piece(overlap):
    for length in range(1, 200):
        starts, size = plan_windows(length, 20, overlap)
        assert size <= 20
        windows, central = cut_windows(length, 20, overlap)
        nearest = (torch.arange(length)[:, None] - windows.float().mean(1)).abs().argmin(1)
        assert windows.flatten()[central].tolist() == list(range(length))
        assert (central // size).equal(nearest)
        assert {i for start in starts for i in range(start, start + size)} == set(range(length))


def test_a_word_vector_is_the_mean_of_its_pieces_in_their_window(receipts):
    encoder = TextEncoder(str(receipts.parent / "bert"), 8, 0.0).eval()
    pieces, (cls, sep) = torch.arange(10, 22), encoder.ends
    first, last = (
        encoder.network(torch.tensor([[cls, *part, sep]])).last_hidden_state[0, 1:-1]
        for part in (pieces[:8], pieces[4:])
    )
    expected = torch.cat([first[:6], last[2:]]).view(4, 3, -1).mean(1)
    states = encoder(pieces, *cut_windows(12, 8, 0.5), None)
    torch.testing.assert_close(group_means(states, torch.arange(12) // 3, 4), expected)

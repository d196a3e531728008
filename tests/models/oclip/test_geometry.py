from collections import deque
from random import Random

import numpy as np
import pytest
import shapely
import torch
from PIL import Image, ImageDraw

from tests.polygons import compute_iou_matrix
from vltk.models.oclip.config import OclipConfig
from vltk.models.oclip.crops import choose_view, cut, moved
from vltk.models.oclip.detectors import with_hard_negatives
from vltk.models.oclip.outlines import Thresholds, _grown, expand, outlines
from vltk.models.oclip.shapes import signed_distances
from vltk.models.oclip.strips import centre_line, strip_grid
from vltk.models.oclip.targets import Targets, draw_targets


def arc(degrees, radius=60, height=20, centre=(96, 120)):
    angles = np.radians(np.linspace(-degrees / 2, degrees / 2, 9))
    rays = np.column_stack([np.sin(angles), -np.cos(angles)])
    return np.vstack([(radius + height / 2) * rays, (radius - height / 2) * rays[::-1]]) + centre


def box(left, top, right, bottom):
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], float)


def targets_of(polygons, **settings):
    config = OclipConfig(name="oclip", **settings)
    maps = draw_targets([(polygon, False) for polygon in polygons], config)
    return Targets(*torch.from_numpy(maps)), config


def test_distances_and_kernels_are_shapelys():
    shape = shapely.Polygon(polygon := arc(140))
    x, y = np.meshgrid(np.arange(192) + 0.5, np.arange(192) + 0.5)
    apart = shapely.distance(shape.exterior, shapely.points(x, y))
    expected = np.where(shapely.contains_xy(shape, x, y), apart, -apart)
    assert signed_distances(polygon, range(192), range(192)) == pytest.approx(expected, abs=1e-3)

    kernel = targets_of([polygon], map_stride=1)[0].kernel(0.4)
    shrunk = shape.buffer(-shape.area * (1 - 0.4**2) / shape.length)
    assert (shapely.contains_xy(shrunk, x, y) != (kernel > 0.5).numpy()).sum() <= 2


@pytest.mark.parametrize("detector", ["dbnet", "psenet"])
@pytest.mark.parametrize("stride", [1, 2])
def test_perfect_maps_give_back_words_that_touch_or_curve(detector, stride):
    true = [arc(140), box(10, 150, 150, 170), box(150, 150, 180, 170)]
    targets, config = targets_of(true, detector=detector, map_stride=stride)
    maps = [targets.kernel(config.shrink), targets.unit * (1 - config.shrink**2)]
    if detector == "psenet":
        maps = [targets.kernel(ratio) for ratio in (1, 0.75, 0.5)]
    found = outlines(torch.stack(maps).numpy(), (192 / stride,) * 2, config, Thresholds(cell=0.5))
    overlaps = compute_iou_matrix(true, [192 * each.polygon for each in found])
    assert len(found) == 3
    assert overlaps.max(1).min() > 0.85
    assert all(shapely.LinearRing(each.polygon).is_ccw for each in found)  # clockwise, with y down


def test_only_the_gap_between_two_words_weighs_more():
    weight = targets_of([box(10, 10, 70, 34), box(76, 10, 136, 34)], map_stride=1)[0].weight
    assert (weight[22, 73], weight[22, 40], weight[22, 6], weight[100, 100]) == (4, 1, 1, 1)


def test_expansion_reaches_each_cell_from_a_nearest_kernel():
    rng = np.random.default_rng(0)
    mask, labels = rng.random((30, 40)) < 0.7, np.zeros((30, 40), np.int32)
    seeds = [tuple(each) for each in rng.permutation(np.argwhere(mask))[:5]]
    steps = np.full((5, 30, 40), np.inf)
    for number, seed in enumerate(seeds):
        labels[seed], steps[number][seed], queue = number + 1, 0, deque([seed])
        while queue:
            y, x = here = queue.popleft()
            for near in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
                is_inside = 0 <= near[0] < 30 and 0 <= near[1] < 40
                if is_inside and mask[near] and steps[number][near] == np.inf:
                    steps[number][near] = steps[number][here] + 1
                    queue.append(near)
    grown, fewest = expand(labels, mask), steps.min(0)
    assert ((grown > 0) == np.isfinite(fewest)).all()
    assert (np.take_along_axis(steps, grown[None] - 1, 0)[0] == fewest)[grown > 0].all()


def test_mining_keeps_the_three_worst_negatives_for_each_positive_of_a_crop():
    errors = torch.rand(2, 10, 10, generator=torch.Generator().manual_seed(0))
    positive, cared = torch.zeros(2, 10, 10, dtype=bool), torch.ones(2, 10, 10, dtype=bool)
    positive[0, 0, :4], cared[:, 9] = True, False
    for crop, kept in enumerate(with_hard_negatives(errors, positive, cared)):
        worst = errors[crop][cared[crop] & ~positive[crop]].sort(descending=True).values
        chosen = errors[crop][kept & ~positive[crop]].sort(descending=True).values
        assert chosen.tolist() == worst[: (12, 3)[crop]].tolist()
        assert kept[positive[crop]].all()


@pytest.mark.parametrize(("zoom", "reduction"), [(1.0, 1), (0.3, 1), (0.3, 2), (3.0, 1)])
def test_a_crops_pixels_and_polygons_move_together(zoom, reduction):
    image, side = Image.new("RGB", (800, 600)), 2 * round(15 / zoom)
    ImageDraw.Draw(image).rectangle((400, 300, 399 + side, 299 + side), "white")
    word, config = box(400, 300, 400 + side, 300 + side), OclipConfig(name="oclip", rotation=90)
    checked = 0
    for seed in range(8):
        view = choose_view(Random(seed), image.size, [word], zoom, config, may_flip=True)
        if (placed := moved(word, view)).min() > 0 and placed.max() < 192:
            lit = np.argwhere(cut(image.reduce(reduction), image.size, view, 192)[..., 0] > 127)
            assert lit.mean(0)[::-1] + 0.5 == pytest.approx(placed.mean(0), abs=0.35)
            checked += 1
    assert checked


@pytest.mark.parametrize("degrees", [60, 110, 160])
@pytest.mark.parametrize("order", [1, -1])
def test_a_curved_word_is_unbent_from_left_to_right(degrees, order):
    line, height = centre_line(np.roll(arc(degrees), 5, 0)[::order])
    assert height == pytest.approx(20, abs=2.5)
    assert np.linalg.norm(line - (96, 120), axis=1) == pytest.approx(60, abs=3)
    across, down = (line[[0, -1]] - (96, 120)).T
    assert np.degrees(np.arctan2(across, -down)) == pytest.approx(
        [-degrees / 2, degrees / 2], abs=6
    )
    radii = np.linalg.norm(strip_grid(line, height) - (96, 120), axis=2)
    assert radii[0].min() > 67 and radii[-1].max() < 53  # its first row is the text's top


def test_any_polygon_gives_finite_targets_and_strips():
    rng = np.random.default_rng(0)
    for corners in rng.integers(1, 9, 200):
        polygon = rng.integers(-1, 4, (corners, 2)) * rng.choice([0.01, 30, 1e4])
        assert torch.stack(targets_of([polygon], crop_size=32)[0]).isfinite().all()
        assert np.isfinite(strip_grid(*centre_line(polygon))).all()


@pytest.mark.parametrize("shape", ["polygon", "rectangle"])
def test_rounding_does_not_choose_an_outlines_first_corner(shape):
    slanted = np.array([(17, 3), (31, 17), (22, 26), (8, 12)]) + 0.5  # its edges are at 45°
    firsts = [_grown(slanted, 2.3 + 1e-6 * step, shape)[0] for step in range(200)]
    assert np.ptp(firsts, axis=0).max() < 0.01

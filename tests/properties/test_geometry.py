"""Random shapes and pages, against plain arithmetic and under turns and shifts."""

import cmath
import math
from random import Random

import numpy as np
import pytest
from PIL import Image

from tests.polygons import compute_iou_matrix, compute_overlap_matrix
from vltk import Word
from vltk.data.images import image_size, load_image, to_viewer
from vltk.data.layout import lay_out, lay_out_loosely, reading_order, upright_bounds
from vltk.data.ocr import geometry
from vltk.metrics.polygons import build_shapes
from vltk.sample import corners_of


def moved(points, angle, shift=0j, scale=1):
    points = (complex(*point) * cmath.rect(scale, angle) + shift for point in points)
    return [(point.real, point.imag) for point in points]


def random_quad(rng, angle, width=80, height=20):
    shift = complex(rng.uniform(0, 500), rng.uniform(0, 500))
    return np.array(moved(corners_of((0, 0, width, height)), angle, shift))


def apart(first, second, period=math.tau):
    return abs(math.remainder(first - second, period))


def test_a_quad_gives_back_its_size_and_angle():
    rng = Random(0)
    for _ in range(200):
        angle, height = rng.uniform(-math.pi, math.pi), rng.uniform(5, 40)
        width, quarters = height * rng.uniform(1.6, 9), rng.randint(-4, 4)
        quad = random_quad(rng, angle, width, height)
        assert (geometry.widths(quad), geometry.heights(quad)) == pytest.approx((width, height))
        turned = geometry.turned(quad, quarters)
        assert apart(geometry.angles(turned), angle + quarters * math.pi / 2) < 1e-9
        assert np.allclose(geometry.from_unit_square(geometry.rectangle(0, 0, 1, 1), quad), quad)
        found = geometry.text_angle(turned)
        assert apart(found, angle, math.pi) < 1e-3 and abs(found) <= math.pi / 2 + 1e-6


def test_an_enclosing_quad_touches_its_points_on_every_side():
    rng = Random(0)
    for _ in range(100):
        angle = rng.uniform(-math.pi, math.pi)
        quads = [random_quad(rng, angle) for _ in range(rng.randint(1, 4))]
        xs, ys = zip(*moved(np.concatenate(quads), -angle), strict=True)
        expected = moved(corners_of((min(xs), min(ys), max(xs), max(ys))), angle)
        assert np.allclose(geometry.enclosing(quads, angle), expected)
        assert np.allclose(geometry.quad_of([Word(polygon=q.tolist()) for q in quads]), expected)


def test_the_main_angle_is_that_of_the_most_text():
    rng = Random(0)
    for _ in range(100):
        angle = rng.uniform(-math.pi, math.pi)
        quads = [random_quad(rng, angle + rng.uniform(-0.02, 0.02)) for _ in range(7)]
        quads = np.array(quads + [random_quad(rng, rng.uniform(-4, 4)) for _ in range(3)])
        assert apart(geometry.main_angle(quads), angle) <= 0.02
        quads[::2] = geometry.turned(quads[::2], 2)
        assert apart(geometry.main_angle(quads, math.pi), angle, math.pi) <= 0.02


def random_page(rng):
    """Words in reading order."""
    words = []
    for row in range(rng.randint(1, 6)):
        left = rng.uniform(0, 50)
        for _ in range(rng.randint(1, 5)):
            text = "".join(rng.choices("abÉ茶12.,:-", k=rng.randint(4, 8)))
            top, right = 30 * row + rng.uniform(-2, 2), left + 10 * len(text)
            words.append(Word(text=text, box=(left, top, right, top + 20)))
            left = right + rng.choice([8, 100])
    return words


def test_a_shuffled_turned_page_is_read_in_order_and_shown_where_it_stands():
    rng = Random(0)
    for _ in range(60):
        words, angle = random_page(rng), rng.uniform(-math.pi, math.pi)
        scale, shuffled = rng.uniform(0.2, 5), rng.sample(words, len(words))
        assert [shuffled[at] for at in reading_order(shuffled)] == words
        turned = [Word(text=w.text, polygon=moved(w.outline(), angle, 9j, scale)) for w in shuffled]
        layout = lay_out(turned, rng.choice(["words", "lines"]))
        assert layout.text(range(len(layout.units))) == " ".join(word.text for word in words)
        assert apart(layout.angles[1], angle) < 2e-3
        for unit in layout.units:
            corners, shown = np.array(turned[unit.word].polygon), np.reshape(unit.shown, (2, 2))
            assert (shown > corners.min(0) - 1).all() and (shown < corners.max(0) + 1).all()
        for unit in lay_out(turned).units:
            bounds = np.reshape(upright_bounds(unit.shown, layout.angles[1]), (2, 2))
            box = np.reshape(unit.box, (2, 2))
            assert (box > bounds[0] - 1e-6).all() and (box < bounds[1] + 1e-6).all()


def test_no_character_is_lost_whatever_the_boxes():
    rng = Random(0)
    for _ in range(200):
        words = [
            Word(
                text="".join(rng.choices("a1. \n\u0301茶_", k=rng.randint(0, 5))),
                polygon=[(rng.randint(0, 3), rng.randint(0, 3)) for _ in range(rng.randint(1, 5))],
                segment=rng.choice([None, 0, "a"]),
                page=rng.choice([None, 1, 3]),
            )
            for _ in range(rng.randint(0, 8))
        ]
        for layout in (
            lay_out(words, "lines"),
            lay_out_loosely([Word(text=w.text) for w in words]),
        ):
            for index, word in enumerate(words):
                own = [unit.text for unit in layout.units if unit.word == index]
                assert "".join(own) == "".join(word.text.split())
        assert sorted(reading_order(words)) == [n for n, w in enumerate(words) if w.text.strip()]


def test_overlaps_of_boxes_survive_a_turn_and_any_order_of_corners():
    rng = Random(0)

    def cells(box):
        return {(x, y) for x in range(box[0], box[2]) for y in range(box[1], box[3])}

    for _ in range(100):
        starts = [(rng.randrange(9), rng.randrange(9)) for _ in range(4)]
        boxes = [(x, y, x + rng.randint(1, 6), y + rng.randint(1, 6)) for x, y in starts]
        angle = rng.uniform(0, math.tau)
        shapes = [
            np.roll(moved(corners_of(box), angle), rng.randrange(4), 0)[:: rng.choice([1, -1])]
            for box in boxes
        ]
        areas = list(map(cells, boxes))
        expected = [[len(a & b) / len(a | b) for b in areas] for a in areas]
        assert np.allclose(compute_iou_matrix(shapes, shapes), expected)


def test_overlaps_of_any_scribbles_are_shares():
    rng = Random(0)
    for _ in range(100):
        shapes = [
            [(rng.randrange(5), rng.randrange(5)) for _ in range(rng.randrange(8))]
            for _ in range(4)
        ]
        iou = compute_iou_matrix(shapes, shapes)
        own_fraction = compute_overlap_matrix(shapes, shapes, "own_fraction")
        assert np.allclose(own_fraction, compute_overlap_matrix(shapes, shapes, "other_fraction").T)
        assert np.allclose(iou.diagonal(), [shape.area > 0 for shape in build_shapes(shapes)])
        assert (iou >= 0).all() and (own_fraction < 1 + 1e-9).all()


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "avif"])
def test_sizes_and_points_agree_with_the_loaded_image(suffix):
    rng = Random(0)
    for orientation in range(10):
        size = rng.randint(24, 30), rng.randint(33, 40)
        x, y = (rng.randint(2, 8) for _ in size)
        image, exif = Image.new("L", size), Image.Exif()
        image.paste(255, (x - 2, y - 2, x + 2, y + 2))
        exif[0x0112] = orientation if suffix != "avif" else min(8, max(1, orientation))
        image.save(name := f"a.{suffix}", exif=exif)
        loaded = load_image(name)
        assert image_size(name) == loaded.size
        centre = np.argwhere(np.asarray(loaded)[..., 0] > 128).mean(0)[::-1] + 0.5
        assert to_viewer(name)(x, y) == pytest.approx(tuple(centre), abs=0.5)

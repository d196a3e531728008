import numpy as np
import pytest
from PIL import Image

from vltk.drawing.boxes import Mark, draw_boxes
from vltk.sample import corners_of


@pytest.mark.parametrize("row_count", [1, 90])
def test_titles_cover_neither_page_nor_each_other(row_count):
    page = Image.new("RGB", (500, 1600), "yellow")
    boxes = [(x, 17 * row, x + 90, 17 * row + 15) for row in range(row_count) for x in (10, 400)]

    def draw_page(title, boxes):
        return np.asarray(draw_boxes([(page, [Mark(corners_of(box), title, 0) for box in boxes])]))

    def count_title_pixels(pixels):
        return (pixels[:, 500:] != 255).any(axis=2).sum()

    titled = draw_page("total 0.97", boxes)
    assert np.array_equal(titled[:1600, :500], draw_page("", boxes))
    pixels_per_title = count_title_pixels(draw_page("total 0.97", boxes[:1]))
    assert count_title_pixels(titled) == len(boxes) * pixels_per_title > 0

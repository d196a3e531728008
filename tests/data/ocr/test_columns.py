import textwrap

import pytest

from tests.data.ocr.pages import pdf_page, pdf_text, write_pdf
from vltk.data.images import load_image
from vltk.data.ocr.layout import join_lines
from vltk.data.ocr.reader import Reader

PARAGRAPHS = [
    "The museum opens at nine and stays open until the last guided tour has left the upper floor.",
    "Visitors may leave their coats and bags in the hall, where lockers are free for the whole day "
    "and a guard is always present.",
    "Photographs are welcome in every room, provided that no flash or tripod is used near the art.",
]
TITLE = "A title that is long enough to cross all of the gutters between the columns on the page"


def place_lines(lines, x, y=170):
    return "".join(pdf_text(text, x, y - 11 * index, size=8) for index, text in enumerate(lines))


def read_lines(content, as_image=False, rotation=0):
    source = write_pdf("a.pdf", pdf_page(content, size=(540, 200), keys=f"/Rotate {rotation}"))
    return [
        line.text for line in join_lines(Reader().read(load_image(source) if as_image else source))
    ]


@pytest.mark.parametrize("column_count", [2, 3])
@pytest.mark.parametrize("baseline_offset", [0, 5])
@pytest.mark.parametrize("rotation", [0, 90])
def test_prose_is_read_by_column(column_count, baseline_offset, rotation):
    columns = [textwrap.wrap(text, 30) for text in PARAGRAPHS[:column_count]]
    content = place_lines([TITLE], 20, 183) + place_lines([TITLE], 20, 110)
    for index, lines in reversed(list(enumerate(columns))):
        content += place_lines(lines, 20 + 165 * index, 170 - baseline_offset * (index % 2))
    expected = [TITLE, *(line for lines in columns for line in lines), TITLE]
    assert read_lines(content, rotation=rotation) == expected


def test_headings_and_paragraphs_stay_in_their_column():
    first, second, third = (textwrap.wrap(text, 30) for text in PARAGRAPHS)
    left, right = ["1 Hours", *first, "", "2 Lockers", *second], [*third, "", *first, "", *third]
    actual = read_lines(place_lines(left, 20) + place_lines(right, 200))
    assert actual == [line for line in left + right if line]


def test_scanned_prose_is_read_by_column():
    left, right = (textwrap.wrap(text, 30) for text in PARAGRAPHS[:2])
    actual = read_lines(place_lines(left, 20) + place_lines(right, 200), as_image=True)
    assert [line[:3] for line in actual] == [line[:3] for line in left + right]


@pytest.mark.parametrize(
    "rows",
    [
        [("Printer paper, five reams", "100.00"), ("black ink for the printer", "28.30")] * 2,
        [("Name of the account holder", "Robin Example and Partners")] * 4,
        [("paper for the upper floor", "delivered by the night van", "12.00")] * 4,
    ],
)
def test_table_is_read_by_row(rows):
    columns = zip(*rows, strict=True)
    content = "".join(place_lines(cells, 20 + 165 * index) for index, cells in enumerate(columns))
    assert read_lines(content) == [cell for row in rows for cell in row]

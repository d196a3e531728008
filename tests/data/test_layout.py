import cmath
import math
from random import Random

import pytest

from tests.receipts import lines_as_words
from vltk import VltkError, Word
from vltk.data.layout import lay_out

ROWS = ["ACME MART", "DATE:25/12/2018 8:13", "TOTAL|RM1,009.00"]
TEXT = "ACME MART DATE:25/12/2018 8:13 TOTAL RM1,009.00"


def whole_text(layout):
    return layout.text(range(len(layout.units)))


@pytest.mark.parametrize("degrees", [0, 20, 90, 180, -75])
def test_any_order_and_rotation_gives_the_same_upright_page(degrees):
    turn, words = cmath.rect(1, math.radians(degrees)), []
    for word in Random(0).sample(lines_as_words(ROWS), 4):
        left, top, right, bottom = word.box
        corners = [
            complex(left, top),
            complex(right, top),
            complex(right, bottom),
            complex(left, bottom),
        ]
        words.append(
            Word(text=word.text, polygon=[((c * turn).real, (c * turn).imag) for c in corners])
        )
    layout, plain = lay_out(words), lay_out(lines_as_words(ROWS))
    assert whole_text(layout) == TEXT
    assert [unit.text for unit in layout.units][2:5] == ["DATE", ":", "25/12/2018"]
    for unit, expected in zip(layout.units, plain.units, strict=True):
        assert unit.box == pytest.approx(expected.box)
        assert unit.text in words[unit.word].text


def test_words_and_lines_give_a_model_of_lines_the_same_page():
    words = [Word(text="WWW", box=(0, 0, 60, 10)), Word(text="iii", box=(62, 0, 70, 10))]
    from_words, from_line = (
        lay_out(words, "lines"),
        lay_out([Word(text="WWW iii", box=(0, 0, 70, 10))]),
    )
    assert [unit.box for unit in from_words.units] == [unit.box for unit in from_line.units]
    assert [unit.shown for unit in from_words.units] == [word.box for word in words]
    assert [unit.box for unit in lay_out(words, "words").units] == [word.box for word in words]


def test_pages_follow_each_other():
    layout = lay_out(lines_as_words(["SECOND"], page=2) + lines_as_words(["FIRST"], page=1))
    assert whole_text(layout) == "FIRST SECOND"
    assert len(layout.runs("row")) == 2


def test_a_word_needs_a_box():
    with pytest.raises(VltkError, match="'a' has no 'box'"):
        lay_out([Word(text="a")])


def test_only_a_word_without_a_score_counts_as_sure():
    words = [Word(text="a", box=(0, 0, 9, 9), score=0.0), Word(text="b", box=(10, 0, 19, 9))]
    assert [unit.score for unit in lay_out(words).units] == [0.0, 1.0]

"""A value planted in a random page is found where it stands."""

import datetime
from itertools import combinations
from random import Random

import pytest

from vltk import Sample, Word
from vltk.data.layout import lay_out
from vltk.models.fields.aligner import UNKNOWN, align, make_labels
from vltk.models.fields.search import Search


def letters(rng, alphabet="kmnpqrvwxz"):
    return "".join(rng.choices(alphabet, k=rng.randint(3, 7)))


def page_with(rng, planted, filler=letters):
    """Shuffled words. The planted ones carry the key `planted`."""
    rows = [[(filler(rng), False) for _ in range(rng.randint(1, 4))] for _ in range(6)]
    row = rng.choice(rows)
    at = rng.randint(0, len(row))
    row[at:at] = [(text, True) for text in planted.split()]
    words = []
    for number, row in enumerate(rows):
        left = 0
        for text, is_planted in row:
            box = (left, 30 * number, left + 10 * len(text), 30 * number + 20)
            words.append(Word(text=text, box=box, planted=is_planted))
            left = box[2] + 8
    return rng.sample(words, len(words))


def place(words, typed, kind):
    layout = lay_out(words)
    (placements,) = align([Sample(words=words, fields={"x": typed})], [layout], {"x": kind})
    return layout, placements


def taught(words, typed, kind):
    """The words that are taught as the value."""
    layout, placements = place(words, typed, kind)
    labels = make_labels(placements, len(layout.units), ["x"])[:, 0]
    return {unit.word for unit, label in zip(layout.units, labels, strict=True) if label == 1}


def planted_in(words):
    return {index for index, word in enumerate(words) if word.planted}


@pytest.mark.parametrize("misread", [False, True])
def test_text_is_found_without_case_and_spaces(misread):
    rng = Random(0)
    for _ in range(100):
        typed = " ".join(letters(rng, "abcdéfghß") for _ in range(rng.randint(2, 4)))
        shown = list(rng.choice([typed.upper(), typed.title(), typed.replace(" ", "")]))
        if misread:
            shown[rng.choice([n for n, c in enumerate(shown) if c != " "])] = "y"
        words = page_with(rng, "".join(shown))
        assert taught(words, typed, "text") == planted_in(words), (typed, shown)


def test_an_amount_is_found_in_any_spelling_and_never_with_another_digit():
    rng = Random(0)
    for _ in range(100):
        cents = rng.randrange(100, 10 ** rng.randint(3, 7))

        def spelled(cents):
            text = rng.choice(["{:.2f}", "{:,.2f}"]).format(cents / 100)
            text = rng.choice([text, text.translate(str.maketrans(".,", ",."))])
            return rng.choice(["", "RM", "$", "total:"]) + text

        def rival(rng, cents=cents):
            return f"{letters(rng)}:{spelled(cents + 10 ** rng.randrange(8))}"

        typed = rng.choice([f"{cents / 100:.2f}", f"{cents / 100:.15g}"])
        words = page_with(rng, spelled(cents), rival)
        assert taught(words, typed, "amount") == planted_in(words)
        assert not taught([word for word in words if not word.planted], typed, "amount")


def test_a_date_is_found_in_any_spelling():
    rng = Random(0)
    forms = ["%d/%m/%Y", "%m-%d-%y", "%d %b %Y", "%B %d, %Y", "%d.%m.%y", "%Y%m%d", "on:%d-%b-%y"]
    for _ in range(100):
        day = datetime.date(2000, 1, 1) + datetime.timedelta(rng.randrange(12_000))
        words = page_with(rng, day.strftime(rng.choice(forms)))
        assert taught(words, day.isoformat(), "date") == planted_in(words)


def test_exact_matches_are_those_of_trying_every_span():
    rng = Random(0)
    for _ in range(40):
        layout = lay_out(page_with(rng, "", lambda rng: "".join(rng.choices("aAß1.", k=2))))
        texts = [unit.text.casefold() for unit in layout.units]
        value = "".join(rng.choices(["a", "ss", "1", "."], k=rng.randint(1, 3)))
        spans = combinations(range(len(texts) + 1), 2)
        expected = [tuple(range(a, b)) for a, b in spans if "".join(texts[a:b]) == value]
        assert Search(layout).exact(value.upper()) == expected


def test_any_values_get_places_of_their_own_or_mask_the_page():
    rng = Random(0)

    def noise(rng):
        return "".join(rng.choices([*"ab1-./", "12", "2018", "ß"], k=rng.randint(1, 5)))

    for _ in range(100):
        words = page_with(rng, "", noise)[: rng.randint(0, 12)]
        typed = [rng.choice([noise(rng), *(word.text for word in words)]) for _ in range(3)]
        layout, placements = place(words, typed, rng.choice(["text", "date", "amount"]))
        used = [index for each in placements for span in each.spans for index in span]
        labels = make_labels(placements, len(layout.units), ["x"])[:, 0]
        assert len(used) == len(set(used))
        assert set(used) == {index for index, label in enumerate(labels) if label == 1}
        assert all(each.spans for each in placements) or set(labels) <= {1, UNKNOWN}

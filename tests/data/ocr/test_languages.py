import unicodedata

import pytest
from babel import Locale

import vltk
from tests.receipts import tiny_recipe
from vltk.data.ocr import rapid_models
from vltk.data.ocr.reader import Reader
from vltk.errors import VltkError

CLDR_CODES = {"zh-tw": "zh_Hant", "sr-latn": "sr_Latn", "tl": "fil"}


@pytest.fixture(scope="module")
def alphabet():
    session = rapid_models.open_session(rapid_models.recogniser_file("en"), 1)
    return set(session.get_modelmeta().custom_metadata_map["character"].splitlines())


def get_cldr_letters(language):
    """Collect letters from CLDR's names, since babel has no exemplar character sets."""
    locale = Locale.parse(CLDR_CODES.get(language, language))
    tables = [locale.months["format"]["wide"], locale.days["format"]["wide"], locale.territories]
    text = unicodedata.normalize(
        "NFC", "".join(name for table in tables for name in table.values())
    )
    return {letter for letter in text if unicodedata.category(letter) in ("Ll", "Lu", "Lo")}


@pytest.mark.parametrize("language", rapid_models.BUNDLED)
def test_bundled_recognizer_has_letters_of_language(alphabet, language):
    assert get_cldr_letters(language) - alphabet == set()


@pytest.mark.parametrize(("language", "letter"), [("vi", "ổ"), ("cy", "ẃ")])
def test_language_with_missing_letters_is_refused(alphabet, language, letter):
    assert letter not in alphabet
    with pytest.raises(VltkError, match=f"no language '{language}'"):
        Reader(language=language)


def test_training_on_given_words_needs_no_ocr_support_for_the_language(receipts):
    run = vltk.train(tiny_recipe(receipts), {"data.language": "vi", "train.max_steps": 1})
    assert run.metrics["test"]["missing"] == 0
    with pytest.raises(VltkError, match="no language 'vi'"):
        run.model.predict(receipts.parent / "000.png")

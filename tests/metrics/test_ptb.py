import pytest

from vltk.metrics.ptb import tokenize

# Each expectation is what pycocoevalcap 1.2 gives, with ~ for a no-break space.
OFFICIAL = [
    ("A man's dog can't swim.", "a man 's dog ca n't swim"),
    ("He won't, he cannot, he's gonna", "he wo n't he can not he 's gon na"),
    ("$5.99, 50% off, #1", "$ 5.99 50 % off # 1"),
    ("Coca-Cola 1,000 10:30 p.m. U.S. Mr. 24/7", "coca-cola 1,000 10:30 p.m. u.s. mr. 24/7"),
    ("AT&T at&t www.example.com !!", "at&t at & t www.example.com !!"),
    ("(a) [b] {c}", "-lrb- a -rrb- -lsb- b -rsb- -lcb- c -rcb-"),
    ("a 3 1/2 inch disk", "a 3~1/2 inch disk"),
    ("call (555) 123-4567", "call -lrb-555-rrb-~123-4567"),
    ("Wait... what? No -- yes; fine: ok!", "wait what no yes fine ok"),
    ("the dogs' \"big\" 'red' bowls", "the dogs big red bowls"),
    ("\u201cStop\u201d \u2014 it\u2019s the \u2018end\u2019\u2026", "stop it 's the end"),
    ("rock'n'roll at five o'clock in the '90s", "rock 'n' roll at five o'clock in the '90s"),
    ("No. 5 says no.", "no. 5 says no"),
    ("Plan B. The end", "plan b the end"),
    ("John F. Kennedy in Washington D.C.", "john f. kennedy in washington d.c."),
    ("a car wash. Seattle, Wash.", "a car wash seattle wash."),
    ("a dog., a cat.a bird", "a dog. a cat.a bird"),
    ("3.5mm and 3.5-inch", "3.5 mm and 3.5-inch"),
    ("£5 or €6 or ½", "# 5 or $ 6 or 1/2"),
    ("fish &amp; chips", "fish & chips"),
    ("mail a@b.com or http://a.com/b?c=d.", "mail a@b.com or http://a.com/b?c=d"),
    ("a <unk> dog :)", "a <unk> dog :-rrb-"),
    ("Café Zürich, São Paulo", "café zürich são paulo"),
    ("cafe\u0301 Привет 東京 हिन्दी مرحبا", "cafe\u0301 привет 東京 हिन्दी مرحبا"),
    ("a dog \U0001f436 ❤\ufe0f", "a dog ❤"),
    ("a ||| b", "a | | | b"),
]


@pytest.mark.parametrize(("text", "tokens"), OFFICIAL)
def test_tokens_are_the_official_ones(text, tokens):
    assert tokenize(text) == [token.replace("~", "\xa0") for token in tokens.split()]


@pytest.mark.parametrize("text", ["", " ", "\n", "...", "\xad", "\x00"])
def test_text_without_words_has_no_tokens(text):
    assert tokenize(text) == []


def test_every_line_break_is_a_space():
    assert tokenize("one\ntwo\r\nthree\u2028four\tfive") == ["one", "two", "three", "four", "five"]
    assert tokenize("3\n1/2") == tokenize("3 1/2")


@pytest.mark.parametrize("word", ["ភាសាខ្មែរ", "မြန်မာ", "𠮷野家"])
def test_words_that_the_official_tokeniser_damages_stay_whole(word):
    assert tokenize(f"({word})") == ["-lrb-", word, "-rrb-"]


def test_a_last_initial_is_read_as_if_a_similar_caption_followed():
    assert tokenize("A sign with a B.")[-1] == "b"
    assert tokenize("a sign with a b.")[-1] == "b."


def test_changing_a_result_does_not_change_the_next():
    tokenize("dog").append("cat")
    assert tokenize("dog") == ["dog"]


def test_a_very_long_word_stays_whole():
    assert tokenize("a" * 200_000 + ".") == ["a" * 200_000]


@pytest.mark.parametrize("unit", ["a,", "a.1", "<a ", "a'", "1 ", "www.%", "a@.", "%", "<!a"])
def test_long_repetitive_text_finishes(unit):
    assert tokenize(unit * 2_000)

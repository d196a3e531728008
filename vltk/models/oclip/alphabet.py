"""The characters that a model knows, and their ids."""

from collections.abc import Iterable

from vltk.tasks.masked_chars import MASK

BLANK_ID, MASK_ID, END_ID, UNKNOWN_ID = range(4)  # the blank also pads
SPECIALS = 4
ASCII = "".join(map(chr, range(33, 127)))


class Alphabet:
    def __init__(self, characters: str) -> None:
        self.characters = characters
        self._ids = {each: at for at, each in enumerate(characters, SPECIALS)} | {MASK: MASK_ID}

    def __len__(self) -> int:
        return SPECIALS + len(self.characters)

    def extended(self, texts: Iterable[str]) -> Alphabet:
        """New characters come last, so that the others keep their weights."""
        new = {character for text in texts for character in text} - self._ids.keys()
        return Alphabet(self.characters + "".join(sorted(new)))

    def encode(self, text: str) -> list[int]:
        return [self._ids.get(character, UNKNOWN_ID) for character in text]

    def decode(self, ids: Iterable[int]) -> str:
        return "".join(self.characters[each - SPECIALS] for each in ids if each >= SPECIALS)

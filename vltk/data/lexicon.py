"""The words that a spotter may expect."""

import os
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from vltk.errors import VltkError
from vltk.files import PathLike, read_text

_MOST_APART = 0.4  # edits for each character of the longer text
_MAX_SCORING_DISTANCE = 1  # edits, as in AdelaiDet's evaluator


class Lexicon:
    def __init__(self, source: PathLike | Iterable[str]) -> None:
        """From a text file with an entry on each line, or from the entries."""
        if isinstance(source, str | os.PathLike):
            source = read_text(Path(source).expanduser()).splitlines()
        entries = (unicodedata.normalize("NFC", str(line).strip()) for line in source)
        self._entries = {entry.casefold(): entry for entry in entries if entry}
        self._keys = list(self._entries)
        self._upper_entries = [entry.upper() for entry in self]
        if not self._keys:
            raise VltkError("The lexicon is empty. Give it a word on each line.")

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries.values())

    def __len__(self) -> int:
        return len(self._keys)

    def nearest(self, text: str) -> str | None:
        """Letter case aside. None for text that is far from every entry."""
        found = process.extractOne(
            text.casefold(),
            self._keys,
            scorer=Levenshtein.normalized_distance,
            score_cutoff=_MOST_APART,
        )
        return None if found is None else self._entries[found[0]]

    def find_scoring_entry(self, text: str) -> str | None:
        """Return the nearest entry in upper case, the first on a tie, or None beyond one edit."""
        match = process.extractOne(
            text.upper(),
            self._upper_entries,
            scorer=Levenshtein.distance,
            score_cutoff=_MAX_SCORING_DISTANCE,
        )
        return None if match is None else match[0]

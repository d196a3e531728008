"""Text to tokens and back without loss: what a tokenizer lacks is spelled in UTF-8 bytes."""

import re
from collections.abc import Iterable
from typing import Any

_SPACE = "\u2581"  # SentencePiece's mark for the start of a word
_BYTE_PIECE = re.compile(r"<0x([0-9A-F]{2})>")
_SENTINEL = re.compile(rf"{_SPACE}?<extra_id_\d+>")  # mT5's are ordinary pieces


class Spelling:
    """Wraps a SentencePiece tokenizer of T5 or mT5, or ByT5's.

    It skips the tokenizer's own normalisation, which would turn "½" into "1/2", and never reads
    "</s>" in a user's text as a command.
    """

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        self.pad, self.end = int(tokenizer.pad_token_id), int(tokenizer.eos_token_id)
        self.unknown = int(tokenizer.unk_token_id)
        self.is_bytewise = not tokenizer.is_fast
        self.pieces: list[bytes | None] = [None] * len(tokenizer)  # None is never written
        self._bytes: dict[int, int] = {}
        special = set(tokenizer.all_special_ids)
        for piece, token in tokenizer.get_vocab().items():
            if token in special or _SENTINEL.fullmatch(piece):
                continue
            if self.is_bytewise or (written := _BYTE_PIECE.fullmatch(piece)):
                byte = ord(piece) if self.is_bytewise else int(written[1], 16)  # type: ignore[index]
                self.pieces[token], self._bytes[byte] = bytes([byte]), token
            else:
                self.pieces[token] = piece.replace(_SPACE, " ").encode()
        self.first_added = len(self.pieces)
        for byte in sorted(set(range(256)) - self._bytes.keys()):
            self._bytes[byte] = len(self.pieces)
            self.pieces.append(bytes([byte]))
        self.separator = self._bytes[ord("\n")]  # between the values of a repeated field

    def encode(self, text: str) -> list[int]:
        """Each word with a space before it."""
        return [token for word in text.split() for token in self.encode_word(word)]

    def encode_word(self, word: str, spaced: bool = True) -> list[int]:
        if self.is_bytewise or _SPACE in word:
            return self._spell(" " * spaced + word)
        tokens: list[int] = []
        word = word.encode(errors="replace").decode()  # a lone surrogate is no character
        for part in self.tokenizer.backend_tokenizer.model.tokenize(_SPACE * spaced + word):
            text = part.value.replace(_SPACE, " ")
            tokens += [part.id] if self.pieces[part.id] == text.encode() else self._spell(text)
        return tokens

    def decode(self, tokens: Iterable[int]) -> str:
        return (
            b"".join(self.pieces[token] or b"" for token in tokens).decode(errors="replace").strip()
        )

    def _spell(self, text: str) -> list[int]:
        return [self._bytes[byte] for byte in text.encode(errors="replace")]

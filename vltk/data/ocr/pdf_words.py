"""Group a PDF page's characters into words and lines."""

import unicodedata
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import shapely

from vltk.data.ocr.geometry import Floats, angles, enclosing, heights, widths
from vltk.data.ocr.superscripts import TO_SUPERSCRIPT
from vltk.data.pdf_text import PageText, Pixels
from vltk.sample import Word

# Gaps, in line heights.
_MIN_SPACE_GAP, _MAX_CHARACTER_GAP, _MAX_WORD_GAP = 0.1, 0.5, 1.2
_MIN_TEXT_HEIGHT = 4  # pixels; about 1.5 points
_MAX_OVERPRINT_OFFSET = 0.25  # line heights
_MAX_OVERPRINT_ADVANCE = 0.45  # character widths
_MIN_SUPERSCRIPT_RISE, _MAX_SUPERSCRIPT_HEIGHT, _MAX_SUPERSCRIPT_GAP = 0.1, 0.9, 0.3  # line heights
_SOFT_HYPHEN = "\u00ad"
_ZERO_WIDTH = (_SOFT_HYPHEN, "\u200b", "\u2060", "\ufeff")
_COMBINING_ACCENTS = {
    **{accent: unicodedata.normalize("NFKD", accent)[1] for accent in "¨¯´¸˘˙˚˛˜˝"},  # noqa: RUF001
    **{"`": "\u0300", "^": "\u0302", "\u02c6": "\u0302", "~": "\u0303", "\u02c7": "\u030c"},
    **{"\u02c9": "\u0304", "\u02ca": "\u0301", "\u02cb": "\u0300"},
    **{chr(code): chr(code) for code in range(0x300, 0x370)},
}
_DOTLESS = {"\u0131": "i", "\u0237": "j"}
_REPLACEMENTS = {
    ord(_SOFT_HYPHEN): "-",  # only visible ones remain
    **{code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)},
}


@dataclass(frozen=True)
class PdfWord:
    """A word of the text layer."""

    indices: list[int]  # into the page's characters
    characters: list[str]  # one for each index, with its accents
    is_raised: list[bool]  # one for each index
    quad: Floats

    @property
    def text(self) -> str:
        text = "".join(
            character.translate(TO_SUPERSCRIPT) if is_raised else character
            for character, is_raised in zip(self.characters, self.is_raised, strict=True)
        )
        return unicodedata.normalize("NFC", text.translate(_REPLACEMENTS))

    def to_word(self) -> Word:
        return Word(text=self.text, polygon=self.quad.tolist(), score=1.0)


PdfLine = list[PdfWord]


def build_lines(page: PageText) -> tuple[list[PdfLine], list[PdfLine]]:
    """Return the visible lines of `page`, and the invisible lines that lie within its bounds."""
    quads = _compute_character_quads(page)
    centers = quads.mean(1)
    is_legible = ((centers >= 0) & (centers <= page.pixels.shape[1::-1])).all(1)
    is_legible &= heights(quads) >= _MIN_TEXT_HEIGHT
    is_visible = np.array(
        list(map(_is_visible, page.characters, page.glyphs, strict=True)), dtype=bool
    )
    for index, character in enumerate(page.characters):
        if is_visible[index]:
            if character in ".," and 0 < index < len(is_visible) - 1:
                # A decimal separator may show below a bar that covers its digits.
                is_number = (page.characters[index - 1] + page.characters[index + 1]).isdigit()
                is_visible[index] = not is_number or is_visible[index - 1] or is_visible[index + 1]
            continue
        if character in _ZERO_WIDTH:
            is_legible[index] = False
        elif index and unicodedata.category(character) in ("Cf", "Mn", "Mc"):
            is_visible[index] = is_visible[index - 1]  # may have no glyph of its own
    visible = _group_characters(page, quads, np.flatnonzero(is_legible & is_visible))
    invisible = _group_characters(page, quads, np.flatnonzero(is_legible & ~is_visible))
    return visible, invisible


def get_line_quad(line: PdfLine) -> Floats:
    return enclosing([word.quad for word in line], float(angles(line[0].quad)))


def _is_visible(character: str, glyph: Pixels | None) -> bool:
    if glyph is None:
        return False
    # The top and the bottom of a letter may both show around a narrow redaction bar.
    is_solid = character.isascii() and character.isalnum()
    return not is_solid or 2 * int(np.count_nonzero(glyph.max(1))) > len(glyph)


def _group_characters(page: PageText, quads: Floats, indices: np.ndarray) -> list[PdfLine]:
    if not len(indices):
        return []
    indices = np.delete(indices, _find_overprints(page, quads, indices))
    characters = _attach_accents(page, quads, indices)
    indices = np.array(list(characters))
    previous, current = quads[indices[:-1]], quads[indices[1:]]
    spaces = [page.leading_spaces[index] for index in indices[1:]]
    has_space = np.array([bool(space) for space in spaces], dtype=bool)
    has_line_break = np.array([space.lstrip("\r") == "\n" for space in spaces], dtype=bool)
    # pdfium infers white space wrongly around overprints and accents, so there the gap decides.
    starts_word = np.where(
        (np.diff(indices) > 1) | has_line_break,
        ~_is_adjacent(previous, current, _MIN_SPACE_GAP),
        has_space | ~_is_adjacent(previous, current, _MAX_CHARACTER_GAP),
    )
    # pdfium may also infer white space between an integer and its superscript cents.
    is_digit = np.array([character.isdecimal() for character in characters.values()])
    is_superscript = (
        is_digit[:-1] & is_digit[1:] & _is_raised(page, quads, indices[1:], indices[:-1])
    )
    starts_word &= ~(is_superscript & _is_adjacent(previous, current, _MAX_SUPERSCRIPT_GAP))
    groups = np.split(indices, np.flatnonzero(starts_word) + 1)
    sizes = heights(quads)
    tallest = np.repeat([group[sizes[group].argmax()] for group in groups], list(map(len, groups)))
    is_raised = np.zeros(len(quads), dtype=bool)
    is_raised[indices] = _is_raised(page, quads, indices, tallest)
    words = [
        PdfWord(
            indices=group.tolist(),
            characters=[characters[index] for index in group.tolist()],
            is_raised=is_raised[group].tolist(),
            quad=enclosing(quads[group], float(angles(quads[group[0]]))),
        )
        for group in groups
    ]
    word_quads = np.array([word.quad for word in words])
    starts_line = ~_is_adjacent(word_quads[:-1], word_quads[1:], _MAX_WORD_GAP)
    numbered = zip([0, *starts_line.cumsum()], words, strict=True)
    return [[word for _, word in line] for _, line in groupby(numbered, lambda pair: pair[0])]


def _is_raised(page: PageText, quads: Floats, indices: np.ndarray, bases: np.ndarray) -> np.ndarray:
    """Test whether each of `indices` is smaller than its character in `bases`, and raised."""
    size = heights(quads[bases])
    _, rise = _project(page.origins[bases] - page.origins[indices], angles(quads[bases]))
    is_smaller = heights(quads[indices]) < _MAX_SUPERSCRIPT_HEIGHT * size
    return np.asarray(is_smaller & (rise > _MIN_SUPERSCRIPT_RISE * size))


def _find_overprints(page: PageText, quads: Floats, indices: np.ndarray) -> list[int]:
    """Return the positions in `indices` of characters that repeat another, for bold or a shadow."""
    origins, sizes = page.origins[indices], heights(quads[indices])
    points = shapely.points(origins)
    first, second = shapely.STRtree(points).query(points, "dwithin", _MAX_OVERPRINT_OFFSET * sizes)
    characters = np.array(page.characters)[indices]
    offsets = np.linalg.norm(origins[first] - origins[second], axis=1)
    is_repeat = (first < second) & (characters[first] == characters[second])
    is_repeat &= np.abs(sizes[first] - sizes[second]) < 0.2 * sizes[first]
    is_repeat &= (second - first > 1) | (offsets > 0)  # the letters of an "ff" ligature coincide
    is_close = offsets < _MAX_OVERPRINT_ADVANCE * widths(quads[indices[first]])
    pairs = {
        (int(first[index]), int(second[index])): is_close[index]
        for index in np.flatnonzero(is_repeat)
    }
    # A narrow letter may be offset by its whole width, as in "ll". Its neighbors decide.
    return [
        copy
        for (original, copy), close in pairs.items()
        if close
        or (copy - original > 1 and any((original + s, copy + s) in pairs for s in (-1, 1)))
    ]


def _attach_accents(page: PageText, quads: Floats, indices: np.ndarray) -> dict[int, str]:
    """Map `indices` to characters, merging each separate accent into the letter that it is on."""
    characters = {index: page.characters[index] for index in indices.tolist()}
    accents = [index for index, value in characters.items() if value in _COMBINING_ACCENTS]
    if not accents:
        return characters
    letters = np.array(
        [
            i
            for i, value in characters.items()
            if value.isalpha() and value not in _COMBINING_ACCENTS
        ]
    )
    if not len(letters):
        return characters
    tree = shapely.STRtree(shapely.polygons(quads[letters]))
    for accent in accents:
        center = page.glyph_boxes[accent].mean(0)
        candidates = letters[tree.query(shapely.Point(center), "dwithin", heights(quads[accent]))]
        if not len(candidates):
            continue
        along, _ = _project(center - quads[candidates].mean(1), angles(quads[candidates]))
        _, shift = _project(
            page.origins[accent] - page.origins[candidates], angles(quads[candidates])
        )
        is_base = np.abs(along) < 0.45 * widths(quads[candidates])
        is_base &= np.abs(shift) < 0.45 * heights(quads[candidates])
        if is_base.any():
            base = int(candidates[is_base][np.abs(along[is_base]).argmin()])
            letter = _DOTLESS.get(characters[base], characters[base])
            characters[base] = letter + _COMBINING_ACCENTS[characters.pop(accent)]
    return characters


def _compute_character_quads(page: PageText) -> Floats:
    """Recover each character's rotated rectangle from its axis-aligned box."""
    angle = np.arctan2(page.directions[:, 1], page.directions[:, 0])
    along = np.column_stack([np.cos(angle), np.sin(angle)])
    down = along[:, ::-1] * (-1, 1)
    centers, spans = page.boxes.mean(1), page.boxes[:, 1] - page.boxes[:, 0]
    # spans = width * |along| + height * |down|, which alone is singular at 45 degrees.
    width = 2 * np.abs(((centers - page.origins) * along).sum(1))
    height = ((spans - width[:, None] * np.abs(along)) * np.abs(down)).sum(1)
    width = ((spans - height[:, None] * np.abs(down)) * np.abs(along)).sum(1)
    along, down = along * width.clip(0.1)[:, None] / 2, down * height.clip(0.1)[:, None] / 2
    corners = [-along - down, along - down, along + down, down - along]
    return np.asarray(centers[:, None] + np.stack(corners, 1))


def _project(vectors: Floats, angle: Floats) -> tuple[Floats, Floats]:
    """Return the components of `vectors` along and across a baseline at `angle`."""
    x, y = vectors.T
    return x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)


def _is_adjacent(previous: Floats, current: Floats, max_gap: float) -> np.ndarray:
    """Test pairs of quads for one direction, one baseline and a gap under `max_gap` heights."""
    angle = angles(previous)
    along, across = _project(current.mean(1) - previous.mean(1), angle)
    size = np.maximum(heights(previous), heights(current))
    gap = np.abs(along) - (widths(previous) + widths(current)) / 2  # negative in right-to-left text
    # Text on a curve changes direction at one size. A watermark differs in both.
    has_same_size = np.minimum(heights(previous), heights(current)) > 0.8 * size
    is_parallel = np.cos(angles(current) - angle) > np.where(has_same_size, 0.9, 0.999)
    return np.asarray(is_parallel & (np.abs(across) < size / 2) & (gap < max_gap * size))

"""Keep a PDF's invisible text only where the page shows the same text, as in a searchable scan."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from statistics import fmean

import cv2
import numpy as np
import shapely
from rapidfuzz.distance import Indel

from vltk.data.ocr.base import Engine, Line
from vltk.data.ocr.geometry import (
    Floats,
    crop_quad,
    from_unit_square,
    heights,
    pad_quad,
    rectangle,
    widths,
)
from vltk.data.ocr.glyph_shapes import Pixels, find_mismatches
from vltk.data.ocr.pdf_words import PdfLine, get_line_quad
from vltk.data.ocr.superscripts import mark_superscripts
from vltk.sample import Word

_MIN_CONTRAST = 40  # gray levels between the means of ink and paper
_SEARCH_MARGIN = 4  # line heights; a text layer is often narrower than the printed line
_MAX_INK_GAP = 0.8  # line heights
_MIN_OCR_SCORE, _CONFIDENT_OCR_SCORE = 0.5, 0.95
_DASHES = "-\u2010\u2011\u2012\u2013\u2014\u2212"
_NUMERIC_TOKEN = re.compile(r"[0-9()-]|[.,](?=[0-9])|(?<=[0-9])CR")


def match_invisible_lines(
    lines: list[PdfLine], background: Pixels, is_scan: bool, get_engine: Callable[[], Engine]
) -> tuple[list[Line], list[Floats]]:
    """Compare invisible `lines` with the `background` pixels at their positions.

    Args:
        lines: Words that do not change the rendered page.
        background: The page without its visible text.
        is_scan: Whether most of the page's text is invisible. Its lines are then trusted more.
        get_engine: Called only if the glyph shapes do not confirm a line.

    Returns:
        The lines that the page shows, and the quads of the ink that they account for.
    """
    layer = shapely.STRtree([shapely.Polygon(get_line_quad(line)) for line in lines])
    candidates = [_match_line(line, layer, background, is_scan, get_engine) for line in lines]
    matches = [match for match in candidates if match]
    return _remove_repeated_words([words for words, _ in matches]), [quad for _, quad in matches]


def _remove_repeated_words(lines: list[Line]) -> list[Line]:
    """Keep the first of equal words at one position, which adjacent lines may both have read."""
    seen: dict[str, list[shapely.Polygon]] = defaultdict(list)
    result: list[Line] = []
    for line in lines:
        result.append([])
        for word in line:
            if not shapely.contains(seen[word.text], get_center(word)).any():
                seen[word.text].append(shapely.Polygon(word.polygon))
                result[-1].append(word)
    return result


def _match_line(
    line: PdfLine,
    layer: shapely.STRtree,
    background: Pixels,
    is_scan: bool,
    get_engine: Callable[[], Engine],
) -> tuple[Line, Floats] | None:
    """Return the words that are shown at `line` and the quad of their ink, or None."""
    line = [word for word in line if _has_ink(background, word.quad)]
    if not line:
        return None
    glyphs, quad = _segment_glyphs(background, get_line_quad(line))
    if not glyphs:
        return None
    words = [word.to_word() for word in line]
    for word, pdf_word in zip(words, line, strict=True):
        pixels = crop_quad(background, pad_quad(pdf_word.quad, 0, 0.1 * heights(quad)), 1.0)
        word.text = mark_superscripts(word.text, pixels)
    text = "".join(word.text for word in words)
    numeric_tokens = _find_numeric_tokens(text)
    if len(glyphs) == len(text):
        mismatches = find_mismatches(glyphs, text)
        if numeric_tokens:  # two touching letters can offset an omitted sign in the glyph count
            is_match = not any(mismatches) and all(
                map(_matches_punctuation, glyphs, text, strict=True)
            )
        else:
            is_match = sum(mismatches) <= len(text) / 4
    else:  # letters touch or break up in a scan
        is_match = is_scan and not numeric_tokens and 0.6 < len(glyphs) / len(text) < 1.4
    is_latin = all("LATIN" in unicodedata.name(value, "") for value in text if value.isalpha())
    if (is_match and is_latin) or (is_scan and not is_latin):  # the engine may lack the script
        return words, quad

    # The printed line may extend over a neighboring line of the layer.
    own_area = shapely.Polygon(get_line_quad(line))
    reading = [
        word
        for word in get_engine().read_line(background, quad)
        if own_area.contains(center := get_center(word)) or not len(layer.query(center, "within"))
    ]
    reading_text = "".join(word.text for word in reading)
    scores = [1.0 if word.score is None else word.score for word in reading]
    if not scores or fmean(scores) < _MIN_OCR_SCORE:
        return None
    similarity = Indel.normalized_similarity(text.lower(), reading_text.lower())
    has_same_numbers = numeric_tokens == _find_numeric_tokens(reading_text)
    if similarity > (0.6 if is_scan else 0.9) and has_same_numbers:
        return words, quad
    if not is_scan:
        return None  # region detection finds the text that is shown here
    return (reading if min(scores) >= _CONFIDENT_OCR_SCORE or similarity < 0.3 else words), quad


def _find_numeric_tokens(text: str) -> list[str]:
    """Return the digits, signs and decimal marks of `text`, or [] if it has no digit."""
    text = re.sub(f"[{_DASHES}]+", "-", unicodedata.normalize("NFKC", text))
    return _NUMERIC_TOKEN.findall(text) if re.search("[0-9]", text) else []


def _matches_punctuation(glyph: Pixels, character: str) -> bool:
    """Test the aspect ratio of dashes, periods and commas, which `find_mismatches` conflates."""
    height, width = glyph.shape
    if (width > 1.6 * height) != (character in _DASHES):
        return False
    if character in ".,":
        return bool(height > 1.4 * width) == (character == ",")
    return character not in "[]{}"  # may be misrecognized parentheses


def get_center(word: Word) -> shapely.Point:
    return shapely.Point(np.array(word.polygon).mean(0))


def _crop_gray(pixels: Pixels, quad: Floats) -> Pixels:
    return np.asarray(cv2.cvtColor(crop_quad(pixels, quad, 1.0), cv2.COLOR_RGB2GRAY))


def _has_ink(background: Pixels, quad: Floats) -> bool:
    return int(np.ptp(_crop_gray(background, quad))) >= _MIN_CONTRAST


def _segment_glyphs(background: Pixels, quad: Floats) -> tuple[list[Pixels], Floats]:
    """Return the glyph images of the printed line at `quad`, left to right, and their quad."""
    height = float(heights(quad))
    margin_x, margin_y = round(_SEARCH_MARGIN * height), round(0.35 * height)
    window = pad_quad(quad, margin_x, margin_y)
    gray = _crop_gray(background, window)
    core = np.s_[margin_y:-margin_y, margin_x:-margin_x]
    threshold, _ = cv2.threshold(gray[core], 0, 255, cv2.THRESH_OTSU)
    is_ink = gray <= threshold
    if is_ink[core].mean() > 0.5:  # light text on a dark background
        is_ink, gray = ~is_ink, 255 - gray
    contrast = np.asarray(cv2.subtract(255 - gray, np.full_like(gray, 255 - np.median(gray[core]))))

    left, top, width, size = cv2.connectedComponentsWithStats(is_ink.view(np.uint8))[2][1:, :4].T
    is_glyph = np.abs(top + size / 2 - len(gray) / 2) < height / 2
    is_glyph &= (size < len(gray) - 1) & (width < 6 * height)  # not a table's ruling
    boxes: list[list[int]] = []
    for box in sorted(np.column_stack([left, top, left + width, top + size])[is_glyph].tolist()):
        if boxes and (box[0] + box[2]) / 2 < boxes[-1][2]:  # the dot of an "i", or an accent
            last = boxes.pop()
            box = [last[0], min(last[1], box[1]), max(last[2], box[2]), max(last[3], box[3])]
        boxes.append(box)
    inside = [
        i for i, box in enumerate(boxes) if box[2] > margin_x and box[0] < margin_x + widths(quad)
    ]
    if not inside:
        return [], quad
    first, last_index = inside[0], inside[-1]
    max_gap = _MAX_INK_GAP * height
    while first > 0 and boxes[first][0] - boxes[first - 1][2] < max_gap:
        first -= 1
    while last_index + 1 < len(boxes) and boxes[last_index + 1][0] - boxes[last_index][2] < max_gap:
        last_index += 1
    corners = np.array(boxes[first : last_index + 1])
    glyphs = [np.ascontiguousarray(contrast[y0:y1, x0:x1]) for x0, y0, x1, y1 in corners]
    bounds = rectangle(*corners[:, :2].min(0), *corners[:, 2:].max(0))
    ink_quad = from_unit_square(bounds / gray.shape[::-1], window)
    ink_height = float(heights(ink_quad))
    return glyphs, pad_quad(
        ink_quad, 0.3 * height, max(0.2 * ink_height, (height - ink_height) / 2)
    )

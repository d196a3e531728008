"""Extract a PDF page's characters, and measure which of them change the rendered page."""

import ctypes
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray
from pypdfium2 import raw

from vltk.data import pdf

Floats = NDArray[np.float64]
Pixels = NDArray[np.uint8]

_LINE_END_HYPHEN = 2  # pdfium's character code for it
_MIN_CONTRAST = 12  # of 255, in any channel
_MIN_VISIBLE_FRACTION = 0.5  # of a glyph's width, and of its height
_MIN_OVERLAP = 0.2  # of the smaller of two glyph boxes
_MAX_RENDER_PASSES = 12


class Font(NamedTuple):
    name: bytes  # several fonts may share one
    address: int  # identifies the font within one page


@dataclass(frozen=True)
class PageText:
    """A page's characters, without white space. Coordinates are pixels of the rendered page."""

    characters: list[str]  # U+FFFD where the font has no Unicode mapping
    leading_spaces: list[str]  # the white space before each character, perhaps inferred by pdfium
    fonts: list[Font]
    boxes: Floats  # (characters, 2, 2): top left and bottom right of the advance and line height
    glyph_boxes: Floats  # (characters, 2, 2): the same corners of the glyph's outline
    origins: Floats  # (characters, 2): the start of the character on its baseline
    directions: Floats  # (characters, 2): along the baseline
    glyphs: list[Pixels | None]  # contrast with `background` in the glyph box; None if invisible
    pixels: Pixels  # the rendered page
    background: Pixels  # the page rendered without these characters


class _Character(NamedTuple):
    value: str
    leading_space: str
    object_address: int
    geometry: tuple[float, ...]  # from `_get_geometry`


def read_page_text(path: Path, number: int) -> PageText:
    """Read page `number` of the PDF at `path`, counted from 1."""
    with pdf.open_page(path, number) as page:
        pixels = pdf.render_pixels(page)
        text_objects = {_get_address(item): item for item in _iterate_text_objects(page)}
        fonts = {address: _get_font(item) for address, item in text_objects.items()}
        characters = _read_characters(page)
        addresses = [character.object_address for character in characters]
        passes = _assign_render_passes(addresses, _to_pixels(page, characters)[1])
        passes |= _assign_duplicate_objects(text_objects, passes)

        def activate_pass(active_pass: int | None) -> None:
            for address, item in text_objects.items():
                if address in passes:
                    raw.FPDFPageObj_SetIsActive(item, passes[address] == active_pass)

        if any(passes.values()):
            for pass_index in set(passes.values()):
                activate_pass(pass_index)
                characters = _restore_characters(characters, _read_characters(page))
        boxes, glyph_boxes, origins, directions = _to_pixels(page, characters)
        character_passes = [passes[character.object_address] for character in characters]
        glyphs, background = _render_glyphs(
            page, pixels, activate_pass, character_passes, glyph_boxes
        )
    return PageText(
        characters=[character.value for character in characters],
        leading_spaces=[character.leading_space for character in characters],
        fonts=[fonts.get(character.object_address, Font(b"", 0)) for character in characters],
        boxes=boxes,
        glyph_boxes=glyph_boxes,
        origins=origins,
        directions=directions,
        glyphs=glyphs,
        pixels=pixels,
        background=background,
    )


def _read_characters(page: Any) -> list[_Character]:
    """Read the characters of the active text objects of `page`, without white space."""
    characters: list[_Character] = []
    leading_space = "\n"
    with closing(page.get_textpage()) as text_page:
        handle = text_page.raw
        for index in range(raw.FPDFText_CountChars(handle)):
            value = _get_character(handle, index)
            if value.isspace():
                leading_space += value
            elif characters and "\ud800" <= characters[-1].value < "\udc00" <= value <= "\udfff":
                # pdfium splits a code point above U+FFFF into its UTF-16 surrogates.
                pair = (characters[-1].value + value).encode("utf-16", "surrogatepass")
                characters[-1] = characters[-1]._replace(value=pair.decode("utf-16"))
            else:
                address = _get_address(raw.FPDFText_GetTextObject(handle, index))
                geometry = _get_geometry(handle, index)
                characters.append(_Character(value, leading_space, address, geometry))
                leading_space = ""
    return [
        character._replace(value="\ufffd") if "\ud800" <= character.value <= "\udfff" else character
        for character in characters
    ]


def _restore_characters(characters: list[_Character], subset: list[_Character]) -> list[_Character]:
    """Complete `characters` from `subset`, which was read from objects that do not overlap.

    pdfium omits a character that coincides with an equal one, even a covered one. It reads
    "415.00" on top of "980.00" as "415".
    """
    counts = Counter(character.object_address for character in characters)
    by_object = defaultdict(list)
    for character in subset:
        by_object[character.object_address].append(character)
    incomplete = {address for address, items in by_object.items() if len(items) > counts[address]}
    restored = []
    for character in characters:
        if character.object_address in incomplete:
            restored += by_object.pop(character.object_address, [])
        else:
            restored.append(character)
    return restored


def _to_pixels(page: Any, characters: list[_Character]) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the boxes, glyph boxes, origins and directions of `characters`, as in `PageText`."""
    geometry = np.array([character.geometry for character in characters]).reshape(-1, 6, 2)
    # Three corners determine the transform, for any page rotation and crop box.
    start, right, below = (_to_page_point(page, x, y) for x, y in [(0, 0), (1, 0), (0, 1)])
    matrix = np.linalg.inv([right - start, below - start]) * pdf.to_pixel_size(page.get_size())
    points = (geometry[:, :5] - start) @ matrix
    boxes, glyph_boxes = np.sort(points[:, :2], axis=1), np.sort(points[:, 2:4], axis=1)
    return boxes, glyph_boxes, points[:, 4], geometry[:, 5] @ matrix


def _get_character(handle: Any, index: int) -> str:
    code = raw.FPDFText_GetUnicode(handle, index)
    if code == _LINE_END_HYPHEN and raw.FPDFText_IsHyphen(handle, index):
        return "-"
    if code > sys.maxunicode or raw.FPDFText_HasUnicodeMapError(handle, index):
        return "\ufffd"
    return chr(code)


def _get_geometry(handle: Any, index: int) -> tuple[float, ...]:
    """Return two corners of the loose box and of the glyph box, the origin and the direction."""
    loose, matrix = raw.FS_RECTF(), raw.FS_MATRIX()
    x, y, left, right, bottom, top = (ctypes.c_double() for _ in range(6))
    raw.FPDFText_GetLooseCharBox(handle, index, loose)
    raw.FPDFText_GetCharBox(handle, index, left, right, bottom, top)
    raw.FPDFText_GetCharOrigin(handle, index, x, y)
    raw.FPDFText_GetMatrix(handle, index, matrix)
    return (
        *(loose.left, loose.bottom, loose.right, loose.top),
        *(left.value, bottom.value, right.value, top.value),
        *(x.value, y.value, matrix.a, matrix.b),
    )


def _to_page_point(page: Any, device_x: int, device_y: int) -> Floats:
    x, y = ctypes.c_double(), ctypes.c_double()
    raw.FPDF_DeviceToPage(page, 0, 0, 1, 1, 0, device_x, device_y, x, y)
    return np.array([x.value, y.value])


def _get_address(pointer: Any) -> int:
    return ctypes.addressof(pointer.contents) if pointer else 0


def _get_font(text_object: Any) -> Font:
    font = raw.FPDFTextObj_GetFont(text_object)
    buffer = ctypes.create_string_buffer(256)
    raw.FPDFFont_GetBaseFontName(font, buffer, len(buffer))
    return Font(buffer.value, _get_address(font))


def _iterate_text_objects(page: Any) -> Iterator[Any]:
    stack = [raw.FPDFPage_GetObject(page, i) for i in range(raw.FPDFPage_CountObjects(page))]
    while stack:
        item = stack.pop()
        object_type = raw.FPDFPageObj_GetType(item)
        if object_type == raw.FPDF_PAGEOBJ_TEXT:
            yield item
        elif object_type == raw.FPDF_PAGEOBJ_FORM:
            child_count = raw.FPDFFormObj_CountObjects(item)
            stack.extend(raw.FPDFFormObj_GetObject(item, i) for i in range(child_count))


def _render_glyphs(
    page: Any,
    pixels: Pixels,
    activate_pass: Callable[[int | None], None],
    passes: list[int],
    boxes: Floats,
) -> tuple[list[Pixels | None], Pixels]:
    """Return each character's visible glyph, and the page without the characters.

    A glyph is visible if rendering its text object changes the pixels in its box. That one test
    covers opaque shapes, clipping, optional content, transparency and the background color.
    Overlapping objects are rendered in separate passes, so neither gets the other's pixels.
    """
    glyphs: list[Pixels | None] = [None] * len(passes)
    if not passes:
        return glyphs, pixels

    def render_pass(pass_index: int | None) -> Pixels:
        activate_pass(pass_index)
        return pdf.render_pixels(page)

    background = render_pass(None)
    pass_count = max(passes) + 1
    corners = np.stack([np.floor(boxes[:, 0]), np.ceil(boxes[:, 1])], axis=1)
    windows = corners.clip(0, pixels.shape[1::-1]).astype(int).reshape(-1, 4).tolist()
    min_sizes = (_MIN_VISIBLE_FRACTION * (boxes[:, 1] - boxes[:, 0]) - 1).tolist()
    for pass_index in range(pass_count):
        contrast = _get_contrast(pixels if pass_count == 1 else render_pass(pass_index), background)
        for index, character_pass in enumerate(passes):
            if character_pass == pass_index:
                left, top, right, bottom = windows[index]
                glyphs[index] = _crop_glyph(contrast[top:bottom, left:right], *min_sizes[index])

    # Glyphs that the text layer omits or misplaces stay in the background, for OCR.
    unlisted = _get_contrast(pixels, background)
    for left, top, right, bottom in windows:
        unlisted[max(top - 3, 0) : bottom + 3, max(left - 3, 0) : right + 3] = 0
    cv2.copyTo(pixels, unlisted, background)
    return glyphs, background


def _get_contrast(pixels: Pixels, background: Pixels) -> Pixels:
    red, green, blue = cv2.split(cv2.absdiff(pixels, background))
    contrast = cv2.max(cv2.max(red, green), blue)
    return np.asarray(cv2.threshold(contrast, _MIN_CONTRAST, 0, cv2.THRESH_TOZERO)[1])


def _crop_glyph(contrast: Pixels, min_width: float, min_height: float) -> Pixels | None:
    if not contrast.size:
        return None
    left, top, width, height = cv2.boundingRect(contrast)
    if width < max(min_width, 1) or height < min_height:
        return None
    return contrast[top : top + height, left : left + width].copy()


def _assign_render_passes(addresses: list[int], boxes: Floats) -> dict[int, int]:
    """Map each text object's address to a pass, by greedy coloring of the overlap graph."""
    rectangles = shapely.box(*boxes.reshape(-1, 4).T)
    first, second = shapely.STRtree(rectangles).query(rectangles)
    owners = np.array(addresses, dtype=np.uint64)
    is_distinct = owners[first] != owners[second]
    first, second = first[is_distinct], second[is_distinct]
    start = np.maximum(boxes[first, 0], boxes[second, 0])
    end = np.minimum(boxes[first, 1], boxes[second, 1])
    areas = (boxes[:, 1] - boxes[:, 0]).prod(1)
    overlaps = (end - start).prod(1) > _MIN_OVERLAP * np.minimum(areas[first], areas[second])
    neighbors = defaultdict(set)
    for index, other_index in zip(first[overlaps], second[overlaps], strict=True):
        neighbors[addresses[index]].add(addresses[other_index])
    passes: dict[int, int] = {}
    for address in dict.fromkeys(addresses):
        used = {passes[neighbor] for neighbor in neighbors[address] if neighbor in passes}
        passes[address] = min(set(range(_MAX_RENDER_PASSES)) - used, default=0)
    return passes


def _assign_duplicate_objects(
    text_objects: dict[int, Any], passes: dict[int, int]
) -> dict[int, int]:
    """Map each repeated text object, which pdfium lists once, to the pass of its original."""
    listed = [address for address in text_objects if address in passes]
    unlisted = [address for address in text_objects if address not in passes]
    if not listed or not unlisted:
        return {}
    bounds = np.array([_get_bounds(text_objects[address]) for address in listed])
    tree = shapely.STRtree(shapely.box(*bounds.T))
    duplicates = {}
    for address in unlisted:
        box = _get_bounds(text_objects[address])
        candidates = tree.query(shapely.box(*box))
        distances = np.abs(bounds[candidates] - box).max(1)
        if len(candidates) and distances.min() < min(box[2] - box[0], box[3] - box[1]):
            duplicates[address] = passes[listed[candidates[distances.argmin()]]]
    return duplicates


def _get_bounds(page_object: Any) -> list[float]:
    sides = [ctypes.c_float() for _ in range(4)]
    raw.FPDFPageObj_GetBounds(page_object, *sides)
    return [side.value for side in sides]

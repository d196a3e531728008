"""Merge a PDF page's visible annotations and form fields into its content."""

import ctypes
import re
import textwrap
from collections.abc import Iterator
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

_DEFAULT_FONT_SIZE = 12.0
_MEAN_CHARACTER_WIDTH = 0.5  # of Helvetica, in font sizes


def flatten_annotations(page: Any) -> None:
    """Flatten `page` in memory, so that its text includes typed notes, stamps and field values."""
    for annotation in _iterate_annotations(page):
        is_free_text = raw.FPDFAnnot_GetSubtype(annotation) == raw.FPDF_ANNOT_FREETEXT
        if is_free_text and not raw.FPDFAnnot_HasKey(annotation, b"AP"):
            _set_text_appearance(annotation)
    # Rendering generates the missing appearance streams of shapes and highlights.
    page.render(scale=16 / max(page.get_size())).close()
    for annotation in _iterate_annotations(page):
        # FPDFPage_Flatten ignores the NoView flag.
        flags = raw.FPDFAnnot_GetFlags(annotation)
        if flags & raw.FPDF_ANNOT_FLAG_NOVIEW:
            raw.FPDFAnnot_SetFlags(annotation, flags | raw.FPDF_ANNOT_FLAG_HIDDEN)
    # It also replaces page boxes that are inherited from the page tree with US Letter.
    bounds = page.get_bbox()
    page.set_mediabox(*bounds)
    page.set_cropbox(*bounds)
    if raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY) == raw.FLATTEN_FAIL:
        raise pdfium.PdfiumError("Its annotations cannot be flattened.")


def _iterate_annotations(page: Any) -> Iterator[Any]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        if annotation := raw.FPDFPage_GetAnnot(page, index):
            try:
                yield annotation
            finally:
                raw.FPDFPage_CloseAnnot(annotation)


def _set_text_appearance(annotation: Any) -> None:
    """Typeset a FreeText annotation that has no appearance stream, as most viewers do."""
    bounds = raw.FS_RECTF()
    raw.FPDFAnnot_GetRect(annotation, bounds)
    match = re.search(r"(\d*\.?\d+)\s+Tf", _get_string(annotation, b"DA"))
    font_size = (float(match[1]) if match else 0.0) or _DEFAULT_FONT_SIZE
    line_length = int(abs(bounds.right - bounds.left) / font_size / _MEAN_CHARACTER_WIDTH)
    left, top = min(bounds.left, bounds.right), max(bounds.top, bounds.bottom)
    # pdfium substitutes Helvetica with WinAnsiEncoding for an undefined font name.
    operators = [f"BT /Helvetica {font_size:f} Tf {font_size:f} TL {left + 1:f} {top:f} Td"]
    for paragraph in _get_string(annotation, b"Contents").splitlines():
        for line in textwrap.wrap(paragraph, max(line_length, 1), break_long_words=False):
            operators.append(f"<{line.encode('cp1252', 'replace').hex()}> '")
    content = " ".join([*operators, "ET\0"]).encode("utf-16-le")
    pointer = ctypes.cast(ctypes.create_string_buffer(content), raw.FPDF_WIDESTRING)
    raw.FPDFAnnot_SetAP(annotation, raw.FPDF_ANNOT_APPEARANCEMODE_NORMAL, pointer)


def _get_string(annotation: Any, key: bytes) -> str:
    size = raw.FPDFAnnot_GetStringValue(annotation, key, None, 0)
    buffer = ctypes.create_string_buffer(size)
    pointer = ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR))
    raw.FPDFAnnot_GetStringValue(annotation, key, pointer, size)
    return buffer.raw[:-2].decode("utf-16-le", "replace")

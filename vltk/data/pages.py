"""The check that keeps a task from silently seeing only the first page of a document."""

import os
from typing import Any

from vltk.data.images import ImageError, count_pages

# Their result describes one image. The other tasks can use the words of every page.
SINGLE_PAGE_TASKS = ("caption", "detection", "spotting", "masked-chars", "splitocr", "ocr")


def require_single_page(source: Any, task: str) -> None:
    """Raise ImageError if `source` is a PDF or TIFF file of several pages."""
    if not isinstance(source, str | os.PathLike | bytes):
        return
    try:
        page_count = count_pages(source)
    except ImageError:
        return  # reported when the image is loaded, if the model needs its pixels
    if page_count > 1:
        name = "The image" if isinstance(source, bytes) else source
        raise ImageError(
            f"{name} has {page_count} pages, and for the task '{task}' this model reads only one. "
            "Split it into one file for each page."
        )

"""The one image loader: any image comes out upright, as a viewer shows it, in 8-bit RGB."""

import hashlib
import io
import os
import stat
import struct
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps, ImageSequence, UnidentifiedImageError

from vltk.console import say
from vltk.errors import VltkError, first_line
from vltk.in_memory_files import read_in_memory_file

MAX_PAGES = 2_000
MAX_PIXELS = 175_000_000  # of one page; just under the size at which Pillow refuses a file

# Naming the formats keeps Pillow from handing a file to an outside program, as it does with EPS.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "JPEG2000", "AVIF", "HEIF")
_SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".mpo", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif"),
    *(".ppm", ".pgm", ".jp2", ".avif", ".heic", ".heif", ".pdf"),
)
# What Pillow's decoders and its EXIF reader let through from a damaged file.
_DAMAGE = (LookupError, TypeError, AttributeError, ArithmeticError, RuntimeError, struct.error)


class ImageError(VltkError):
    """One image cannot be used. The others may be fine."""


def load_image(source: Any, page: int = 1, at_least: int | None = None) -> Image.Image:
    """Load a path, a file object, bytes, a PIL image, or an array of height x width [x channels].

    PDF and TIFF files have pages, counted from 1. A PDF's are rendered at 200 dpi.
    With `at_least`, a JPEG is decoded at a fraction of its size, down to sides of twice that.
    """
    source = read_in_memory_file(source)
    if path := pdf_path(source):
        from vltk.data import pdf

        with explained(source):
            _check_page(page, pdf.count_pages(path))
            _check_size(page, pdf.page_size(path, page))
            return pdf.render(path, page)
    with _opened(source) as image:
        if page != 1:
            _check_page(page, _count_frames(image, source))
            image.seek(page - 1)
        _check_size(page, image.size)
        if at_least and image is not source:
            image.draft(None, (2 * at_least, 2 * at_least))
        return _to_rgb(ImageOps.exif_transpose(image))


def image_size(source: Any) -> tuple[int, int]:
    """The width and height that `load_image` gives the first page, without decoding a JPEG."""
    if pdf_path(source):
        return load_image(source).size
    with _opened(source) as image:
        orientation, size = _as_stored(image)
        return size[::-1] if orientation in (5, 6, 7, 8) else size


def to_viewer(source: Any) -> Callable[[float, float], tuple[float, float]]:
    """From a point of an image's stored pixels to where a viewer shows it."""
    orientation, width, height = 1, 0, 0
    with suppress(ImageError), _opened(source) as image:  # a bad image is named when it is used
        orientation, (width, height) = _as_stored(image)

    def turned(x: float, y: float) -> tuple[float, float]:
        x = width - x if orientation in (2, 3, 7, 8) else x
        y = height - y if orientation in (3, 4, 6, 7) else y
        return (y, x) if orientation in (5, 6, 7, 8) else (x, y)

    return turned


def count_pages(source: Any) -> int:
    """The number of pages. It raises ImageError at once if they are too many or too large."""
    if path := pdf_path(source):
        from vltk.data import pdf

        with explained(source):
            _check_page(1, pages := pdf.count_pages(path))
            for page, size in enumerate(pdf.page_sizes(path), 1):
                _check_size(page, size)
            return pages
    with _opened(source) as image:
        _check_page(1, pages := _count_frames(image, source))
        return pages


def check_image(source: Any) -> None:
    """Raise ImageError unless every page decodes. A PDF's pages are found, but not rendered."""
    pages = count_pages(source)
    if pdf_path(source):
        return
    with _opened(source) as image:
        if image is not source:
            image.draft(None, (1, 1))  # a JPEG is still read to its end, at an eighth of the size
        image.load()
        for frame in range(1, pages):
            image.seek(frame)
            image.load()


def image_digest(source: Any) -> str:
    """A name for the image's content, whatever its file is called."""
    if isinstance(source, str | os.PathLike):
        with explained(source), _regular_file(source).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:32]
    if isinstance(source, bytes):
        return hashlib.sha256(source).hexdigest()[:32]
    image = load_image(source)
    return hashlib.sha256(repr(image.size).encode() + image.tobytes()).hexdigest()[:32]


def pdf_path(source: Any) -> Path | None:
    """The path, if `source` is a file that is named as a PDF or starts as one."""
    if not isinstance(source, str | os.PathLike):
        return None
    with explained(source), (path := _regular_file(source)).open("rb") as file:
        return path if path.suffix.lower() == ".pdf" or file.read(5) == b"%PDF-" else None


def has_image_suffix(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES)


def find_images(directory: Path) -> list[Path]:
    """Return the images in `directory` and below it, sorted, without hidden files.

    Symbolic links to directories are followed. Each directory is read once, under its own name
    where it has one, and a link to a directory that contains the link is a cycle.
    """
    if not directory.is_dir():
        return []
    images = []
    visited_directories = set(directory.resolve().parents)
    pending_directories = deque([directory])
    while pending_directories:
        current_directory = pending_directories.popleft()
        real_directory = current_directory.resolve()
        if real_directory in visited_directories:
            continue
        visited_directories.add(real_directory)
        try:
            paths = sorted(current_directory.iterdir())
        except OSError as error:
            say(f"Skipped {current_directory}, which cannot be read: {error.strerror}.")
            continue
        for path in paths:
            if path.name.startswith("."):
                continue
            if not path.is_dir():
                if has_image_suffix(path.name):
                    images.append(path)
            elif not path.is_symlink():
                pending_directories.appendleft(path)
            elif path.resolve() not in real_directory.parents:
                pending_directories.append(path)
    return sorted(images)


@contextmanager
def explained(name: object) -> Iterator[None]:
    """Turn the faults of a file into an ImageError that names it."""
    try:
        yield
    except FileNotFoundError:
        raise ImageError(f"{name} does not exist.") from None
    except UnidentifiedImageError:
        raise ImageError(f"{name} is not an image of a known kind. Use JPEG, PNG or PDF.") from None
    except (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError) as error:
        raise ImageError(f"{name} cannot be read: {first_line(error)}") from None


@contextmanager
def _opened(source: Any) -> Iterator[Image.Image]:
    if source is None:
        raise ImageError("The sample has no 'image'.")
    if isinstance(source, str | os.PathLike | bytes):
        _load_plugins()
        formats = [name for name in _FORMATS if name in Image.OPEN]
        with explained("The image" if isinstance(source, bytes) else source):
            file = io.BytesIO(source) if isinstance(source, bytes) else _regular_file(source)
            try:
                with Image.open(file, formats=formats) as image:
                    yield image
            except _DAMAGE as error:
                raise ValueError(f"it is damaged ({first_line(error)}).") from None
    else:
        with explained("The image"):
            yield source if isinstance(source, Image.Image) else _from_array(np.asarray(source))


def _as_stored(image: Image.Image) -> tuple[int, tuple[int, int]]:
    """The EXIF orientation, and the size before it is applied."""
    tags = image.getexif()
    orientation = tags.get(ExifTags.Base.Orientation, 1)
    if image.format == "TIFF" and orientation in (5, 6, 7, 8):  # Pillow has turned its size already
        return orientation, (tags[ExifTags.Base.ImageWidth], tags[ExifTags.Base.ImageLength])
    return orientation, image.size


def _regular_file(source: str | os.PathLike[str]) -> Path:
    """Opening a pipe would wait for ever, and a device may never end."""
    path = Path(os.path.expanduser(source))  # noqa: PTH111 - Path's raises on a name like "~1.jpg"
    if not stat.S_ISREG(mode := path.stat().st_mode):
        raise ValueError(f"it is {'a folder' if stat.S_ISDIR(mode) else 'a pipe or a device'}.")
    return path


@cache
def _load_plugins() -> None:
    from pillow_heif import register_heif_opener

    Image.init()
    register_heif_opener()


def _count_frames(image: Image.Image, source: Any) -> int:
    """Only a TIFF file's frames are pages. Those of a GIF or a phone's JPEG repeat one scene."""
    if image is source or image.format != "TIFF":
        return 1
    sizes = [frame.size for frame in islice(ImageSequence.Iterator(image), MAX_PAGES + 1)]
    for page, size in enumerate(sizes, 1):
        _check_size(page, size)
    return len(sizes)


def _check_page(page: int, pages: int) -> None:
    if pages > MAX_PAGES:
        raise ValueError(f"it has more than {MAX_PAGES:,} pages. Split it.")
    if not 1 <= page <= pages:
        raise ValueError(f"it has no page {page}. Its page count is {pages}.")


def _check_size(page: int, size: tuple[int, int]) -> None:
    if size[0] * size[1] > MAX_PIXELS:
        raise ValueError(
            f"page {page} is {size[0]} x {size[1]} pixels, and the limit is {MAX_PIXELS:,} in all. "
            "Scale it down."
        )


def _from_array(array: np.ndarray[Any, Any]) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if not array.size or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))):
        raise ValueError(f"its shape is {array.shape}, not height x width [x 3 or 4 channels].")
    if array.dtype == np.uint16:
        array = array >> 8
    elif array.dtype.kind in "fb" and array.min() >= 0 and array.max() <= 1:
        array = (array * 255.0).round()
    elif array.dtype.kind not in "iu" or array.min() < 0 or array.max() > 255:
        raise ValueError("its pixels must be uint8, uint16, or floats from 0 to 1.")
    return Image.fromarray(array.astype(np.uint8))


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion would clip these to white
        pixels = np.asarray(image)
        deep = image.mode.startswith("I;16") or (image.mode == "I" and pixels.max() > 255)
        image = _from_array(pixels.astype(np.uint16) if deep else pixels)
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        with suppress(ImageCms.PyCMSError):  # a viewer passes over a broken profile too
            screen = ImageCms.createProfile("sRGB")
            shown = ImageCms.profileToProfile(image, io.BytesIO(profile), screen, outputMode="RGB")
            image = shown or image
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")

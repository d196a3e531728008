"""Images and PDFs as they are written, or damaged: the right pixels or a VltkError."""

import hashlib
import os
import struct
from contextlib import suppress
from pathlib import Path
from random import Random

import numpy as np
import pytest
from PIL import Image

from tests.damaging import ROUNDS, damaged
from tests.data.ocr.pages import pdf_page, pdf_text, write_pdf
from vltk.data import images
from vltk.data.dataset import open_dataset


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "suffix", ["jpg", "png", "webp", "tif", "bmp", "gif", "ppm", "jp2", "avif", "heic", "pdf"]
)
def test_a_damaged_image_gives_pixels_or_an_error(suffix, monkeypatch):
    monkeypatch.setattr(images, "MAX_PIXELS", 1_000_000)  # a damaged size would only be slow
    rng, file, exif = Random(0), Path(f"a.{suffix}"), Image.Exif()
    exif[0x0112], exif[0x010F], exif[0x011A] = 6, "maker", 72.0
    image = Image.frombytes("RGB", (8, 6), rng.randbytes(144))
    images._load_plugins()
    if suffix == "pdf":
        write_pdf(file, pdf_page(pdf_text("a", 9, 9), (36, 36), image))
    else:
        pages = {"save_all": True, "append_images": [image]} if suffix == "tif" else {}
        image.save(file, exif=exif.tobytes(), **pages)
    whole = file.read_bytes()
    for _ in range(40 * ROUNDS):
        file.write_bytes(damaged(rng, whole))
        for read in (images.load_image, images.check_image, images.image_size, images.to_viewer):
            with suppress(images.ImageError):
                read(file)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no pipes")
def test_only_a_regular_file_is_an_image():
    os.mkfifo("pipe.jpg")
    for read in (images.load_image, images.check_image, images.image_size, images.image_digest):
        for name, cause in {"pipe.jpg": "pipe", os.devnull: "device", ".": "folder"}.items():
            with pytest.raises(images.ImageError, match=cause):
                read(name)
    assert images.to_viewer("pipe.jpg")(1, 2) == (1, 2)


@pytest.mark.parametrize(
    ("stored", "written"),
    [
        ("A B.JPG", "a b.jpg"),
        ("Cafe\u0301.PNG", "Caf\u00e9.PNG"),
        ("Caf\u00e9.TIFF", "Cafe\u0301.tiff"),
        ("~scan1.png", "~scan1.png"),
    ],
)
def test_names_as_cameras_and_macs_write_them(stored, written):
    Image.new("RGB", (4, 3)).save(stored)
    Path("t.csv").write_text(f"file,x\n{written},1\n", "utf-8")
    (sample,) = open_dataset("t.csv").samples
    assert images.load_image(sample.image).size == images.load_image(stored).size == (4, 3)
    assert images.find_images(Path()) == [Path(stored)]


@pytest.mark.parametrize("suffix", ["png", "tif", "ppm"])
def test_sixteen_bit_colour(suffix):
    import cv2

    pixels = np.random.default_rng(0).integers(0, 256, (3, 4, 3), np.uint16)
    cv2.imwrite(f"a.{suffix}", pixels[..., ::-1] * 257)
    assert np.array_equal(images.load_image(f"a.{suffix}"), pixels)


def grey_press():
    """An ICC profile of a press that prints middle grey wherever there is no black ink."""
    ramp, matrix = bytes(range(256)), struct.pack(">9i", *(65536 * (n % 4 == 0) for n in range(9)))
    colours = bytes([128, 128, 128, 0, 128, 128]) * 8
    table = b"mft1" + bytes([0, 0, 0, 0, 4, 3, 2, 0]) + matrix + ramp * 4 + colours + ramp * 3
    header = struct.pack(">I4xI12s12x92s", 144 + len(table), 0x02100000, b"prtrCMYKLab ", b"acsp")
    return header + struct.pack(">I4sII", 1, b"A2B0", 144, len(table)) + table


@pytest.mark.parametrize("suffix", ["jpg", "tif"])
def test_cmyk_follows_its_profile_unless_that_is_broken(suffix):
    for profile, colour in ((grey_press(), (119, 119, 119)), (b"broken", (0, 255, 255))):
        Image.new("CMYK", (8, 8), (255, 0, 0, 0)).save(f"a.{suffix}", icc_profile=profile)
        assert images.load_image(f"a.{suffix}").getpixel((1, 1)) == pytest.approx(colour, abs=3)


def rc4(key, content):
    state, j = list(range(256)), 0
    for i in range(256):
        j = (j + state[i] + key[i % len(key)]) % 256
        state[i], state[j] = state[j], state[i]
    made, j = bytearray(), 0
    for i, byte in enumerate(content, 1):
        j = (j + state[i]) % 256
        state[i], state[j] = state[j], state[i]
        made.append(byte ^ state[(state[i] + state[j]) % 256])
    return bytes(made)


def test_a_pdf_with_only_an_owner_password_is_read():
    padding = bytes.fromhex("28bf4e5e4e758a4164004e56fffa01082e2e00b6d0683e802f0ca9fe6453697a")
    owner = rc4(hashlib.md5((b"owner" + padding)[:32]).digest()[:5], padding)
    key = hashlib.md5(padding + owner + struct.pack("<i", -64) + b"\0").digest()[:5]
    user = rc4(key, padding)
    lock = f"<< /Filter /Standard /V 1 /R 2 /P -64 /O <{owner.hex()}> /U <{user.hex()}> >>"
    content = rc4(hashlib.md5(key + b"\4\0\0\0\0").digest()[:10], b"1 0 0 rg 0 0 216 144 re f")
    page = pdf_page(content.decode("latin-1"))
    write_pdf("a.pdf", page, objects=[lock], trailer="/Encrypt 3 0 R /ID [<00> <00>]")
    assert images.load_image("a.pdf").getpixel((9, 9)) == (255, 0, 0)

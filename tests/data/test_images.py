from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from vltk.data.images import ImageError, check_image, count_pages, load_image

PIXELS = np.random.default_rng(0).integers(0, 256, (6, 9, 3), dtype=np.uint8)
# What a viewer does to the stored pixels for each EXIF orientation.
VIEWED = {
    0: PIXELS,
    1: PIXELS,
    2: PIXELS[:, ::-1],
    3: PIXELS[::-1, ::-1],
    4: PIXELS[::-1],
    5: PIXELS.transpose(1, 0, 2),
    6: np.rot90(PIXELS, -1),
    7: np.rot90(PIXELS, -1)[::-1],
    8: np.rot90(PIXELS),
}


@pytest.mark.parametrize("suffix", ["png", "webp", "tiff"])
@pytest.mark.parametrize("orientation", VIEWED)
def test_exif_rotation_is_applied_once(orientation, suffix):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(PIXELS).save(f"a.{suffix}", exif=exif, lossless=True)
    loaded = load_image(f"a.{suffix}")
    for image in (loaded, load_image(loaded), load_image(Image.open(f"a.{suffix}"))):
        assert np.array_equal(image, VIEWED[orientation])


@pytest.mark.parametrize(
    ("image", "name", "expected"),
    [
        (Image.new("L", (4, 4), 90), "a.png", (90, 90, 90)),
        (Image.new("I;16", (4, 4), 90 * 257), "a.png", (90, 90, 90)),
        (Image.new("F", (4, 4), 0.2), "a.tif", (51, 51, 51)),
        (Image.new("CMYK", (4, 4), (255, 0, 0, 0)), "a.tif", (0, 255, 255)),
        (Image.new("RGBA", (4, 4), (0, 0, 0, 0)), "a.png", (255, 255, 255)),
        (Image.new("RGB", (4, 4), (9, 8, 7)).quantize(), "a.gif", (9, 8, 7)),
    ],
)
def test_every_mode_comes_out_as_a_viewer_shows_it(image, name, expected):
    image.save(name)
    assert load_image(name).getpixel((1, 1)) == expected


def test_arrays():
    for array in (PIXELS, PIXELS / 255, PIXELS.astype(np.int64), PIXELS.astype(np.uint16) * 257):
        assert np.array_equal(load_image(array), PIXELS)
    for array in (PIXELS.transpose(2, 0, 1), PIXELS - 0.5, np.zeros((0, 4))):
        with pytest.raises(ImageError, match=r"shape|pixels"):
            load_image(array)


@pytest.mark.parametrize("read", [load_image, check_image])
def test_a_cut_off_file_is_named(read):
    Image.fromarray(np.tile(PIXELS, (40, 40, 1))).save("a.jpg")
    Path("a.jpg").write_bytes(Path("a.jpg").read_bytes()[:-3000])
    with pytest.raises(ImageError, match=r"a\.jpg cannot be read"):
        read("a.jpg")


def save_frames(name):
    frames = [Image.new("L", (4, 5), shade) for shade in (10, 20, 30)]
    frames[0].save(name, save_all=True, append_images=frames[1:])


def test_a_tiff_has_pages():
    save_frames("a.tif")
    check_image("a.tif")
    assert count_pages("a.tif") == 3
    assert [load_image("a.tif", page).getpixel((0, 0))[0] for page in (1, 2, 3)] == [10, 20, 30]
    with pytest.raises(ImageError, match="no page 4"):
        load_image("a.tif", 4)


def test_an_animation_or_an_array_is_one_page():
    save_frames("a.gif")
    for source in ("a.gif", PIXELS):
        assert count_pages(source) == 1
        with pytest.raises(ImageError, match="no page 2"):
            load_image(source, 2)


@pytest.mark.filterwarnings("ignore:.*(EXIF|Truncated)")
@pytest.mark.parametrize("kept", [0.4, 0.5, 0.7, 0.9])
def test_damage_after_a_tiffs_first_page_is_found(kept):
    save_frames("a.tif")
    content = Path("a.tif").read_bytes()
    Path("a.tif").write_bytes(content[: int(len(content) * kept)])
    with pytest.raises(ImageError, match=r"a\.tif cannot be read"):
        check_image("a.tif")


@pytest.mark.parametrize(("limit", "cause"), [("MAX_PAGES", "2 pages"), ("MAX_PIXELS", "4 x 5")])
def test_limits(monkeypatch, limit, cause):
    save_frames("a.tif")
    monkeypatch.setattr(f"vltk.data.images.{limit}", 2)
    with pytest.raises(ImageError, match=cause):
        count_pages("a.tif")

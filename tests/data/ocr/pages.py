"""Pages whose words, and the places of those words, are known because we put them there."""

import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

LINES = ["Corner Bakery", "12 Market Street", "Total 45.90"]


def draw_page(lines=LINES, size=(320, 160), start=(24, 20), font_size=26):
    """An image, and a (text, centre of its ink) pair for each word."""
    image = Image.new("RGB", size, "white")
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(font_size)
    words = []
    for row, line in enumerate(lines):
        x, y = start[0], start[1] + row * font_size * 1.6
        for text in line.split():
            draw.text((x, y), text, "black", font)
            words.append((text, np.reshape(draw.textbbox((x, y), text, font), (2, 2)).mean(0)))
            x += font.getlength(text + "  ")
    return image, words


def rotate(image, words, degrees):
    """The page turned anticlockwise, and where its words went."""
    turned = image.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white")
    before, after = complex(*image.size) / 2, complex(*turned.size) / 2
    turn = np.exp(-1j * np.radians(degrees))
    moved = [(text, (complex(*centre) - before) * turn + after) for text, centre in words]
    return turned, [(text, (centre.real, centre.imag)) for text, centre in moved]


def assert_found(found, drawn, degrees=0, within=6):
    """The words are the drawn ones, in order, in their places, and point the right way."""
    assert [word.text for word in found] == [text for text, _ in drawn]
    for word, (_, centre) in zip(found, drawn, strict=True):
        corners = np.array([complex(*point) for point in word.polygon])
        assert abs(corners.mean() - complex(*centre)) < within
        assert word.box[0] < centre[0] < word.box[2] and word.box[1] < centre[1] < word.box[3]
        upright = (corners - corners[0]) * np.exp(1j * np.radians(degrees))
        assert abs(np.angle(upright[1], deg=True)) < 4
        assert abs(np.angle(upright[3], deg=True) - 90) < 4


def pdf_text(text, x, y, size=12, degrees=0, invisible=False):
    """Operators that set `text` in Courier, whose letters are 0.6 of its size wide."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    matrix = " ".join(f"{value:.5f}" for value in (cos, sin, -sin, cos, x, y))
    return f"BT /F {size} Tf {3 * invisible} Tr {matrix} Tm ({text}) Tj ET\n"


def pdf_page(content="", size=(216, 144), picture=None, keys="", font_keys=""):
    """A page of `size` points. A picture fills it, under the content."""
    return content, size, picture, keys, font_keys


def write_pdf(path, *pages, objects=(), catalog="", trailer=""):
    """Write a PDF by hand. `objects` are numbered from 3."""
    parts = [None, None, *objects]

    def add(part):
        parts.append(part)
        return f"{len(parts)} 0 R"

    kids = []
    for content, (width, height), picture, keys, font_keys in pages:
        resources = (
            f"/Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Courier {font_keys} >> >>"
        )
        if picture:
            resources += f" /XObject << /P {add(_jpeg(picture))} >>"
            content = f"q {width} 0 0 {height} 0 0 cm /P Do Q\n{content}"
        page = f"/Type /Page /Parent 2 0 R /MediaBox [0 0 {width} {height}] {keys}"
        kids.append(
            add(f"<< {page} /Resources << {resources} >> /Contents {add(stream(content))} >>")
        )
    parts[0] = f"<< /Type /Catalog /Pages 2 0 R {catalog} >>"
    parts[1] = f"<< /Type /Pages /Kids [{' '.join(kids)}] /Count {len(kids)} >>"

    body, table = "%PDF-1.7\n", f"xref\n0 {len(parts) + 1}\n0000000000 65535 f \n"
    for number, part in enumerate(parts, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{part}\nendobj\n"
    end = f"trailer\n<< /Size {len(parts) + 1} /Root 1 0 R {trailer} >>\nstartxref\n{len(body)}\n"
    Path(path).write_bytes(f"{body}{table}{end}%%EOF\n".encode("latin-1"))
    return Path(path)


def stream(content, keys=""):
    return f"<< /Length {len(content)} {keys} >>\nstream\n{content}\nendstream"


def _jpeg(image):
    image.save(file := io.BytesIO(), "JPEG", quality=95)
    keys = f"/Subtype /Image /Width {image.width} /Height {image.height} /BitsPerComponent 8"
    return stream(
        file.getvalue().decode("latin-1"), f"{keys} /ColorSpace /DeviceRGB /Filter /DCTDecode"
    )

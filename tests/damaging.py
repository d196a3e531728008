"""What the readers' property tests share."""

import io
import os
import zipfile

ROUNDS = int(os.environ.get("VLTK_TEST_ROUNDS", "1"))  # more, for a longer search


def zipped(parts, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", method) as archive:
        for name, text in parts.items():
            archive.writestr(zipfile.ZipInfo(name), text, method)
    return content.getvalue()


def damaged(rng, content):
    content = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(content) + 1)
        match rng.randrange(6):
            case 0:
                del content[at:]
            case 1:
                del content[at : at + rng.randint(1, 8)]
            case 2:
                content[at:at] = rng.choice([b",", b"\n", b'"', b"\0", b"nan", b"e999", b"\\"])
            case _:
                content[at : at + 1] = rng.randbytes(1)
    return bytes(content)

from pathlib import Path

import pytest

from vltk.files import read_text

LOOKS_LIKE_WINDOWS = (
    '{"data":[{"question_id":1,"question":"Suë Vöbö-Boçmölö","fil'
    'e_path":"coco-text/a.jpg","answers":["tea"]}]}\n'
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", [LOOKS_LIKE_WINDOWS, "", "charset=windows-1252 café"])
def test_accents_survive_each_encoding(encoding, text):
    Path("file").write_bytes(text.encode(encoding))
    assert read_text(Path("file")) == text

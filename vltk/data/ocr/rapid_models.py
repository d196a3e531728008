"""Which of rapidocr's ONNX files reads which language, and where it is."""

import logging
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

from vltk.console import say
from vltk.errors import VltkError
from vltk.files import atomic, cache_folder

# The recognizer in rapidocr's wheel has the letters of these languages. rapidocr also lists
# Vietnamese and Welsh, but its alphabet lacks some of their CLDR exemplar characters.
BUNDLED = (
    *("af", "az", "bs", "ca", "cs", "da", "de", "en", "es", "et", "eu", "fi", "fr", "ga"),
    *("gl", "hr", "hu", "id", "is", "it", "ja", "ku", "la", "lb", "lt", "lv", "mi", "ms", "mt"),
    *("nl", "no", "oc", "pl", "pt", "qu", "rm", "ro", "sk", "sl", "sq", "sr-latn", "sv", "sw"),
    *("tl", "tr", "uz", "zh", "zh-tw"),
)
# Other scripts have a PP-OCRv5 recogniser each, under rapidocr's name for it.
DOWNLOADED = {
    **dict.fromkeys(("be", "ru", "uk"), "eslav"),
    **dict.fromkeys(("bg", "mk", "sr"), "cyrillic"),
    **dict.fromkeys(("hi", "mr", "ne"), "devanagari"),
    **{"el": "el", "ko": "korean", "ta": "ta", "te": "te", "th": "th"},
}
LANGUAGES = frozenset([*BUNDLED, *DOWNLOADED])


def detector_file() -> Path:
    return _bundled("PP-OCRv6_det_small.onnx")


def recogniser_file(language: str) -> Path:
    if language in BUNDLED:
        return _bundled("PP-OCRv6_rec_small.onnx")
    path = cache_folder("rapidocr") / f"{DOWNLOADED[language]}_PP-OCRv5_rec_mobile.onnx"
    if not path.is_file():
        _download(path)
    return path


def open_session(path: Path, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3  # errors only
    options.enable_mem_pattern = False  # it plans for one input size, and ours all differ
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])


def _bundled(name: str) -> Path:
    return Path(str(files("rapidocr") / "models" / name))


def _download(path: Path) -> None:
    from rapidocr.inference_engine.base import InferSession
    from rapidocr.utils.download_file import DownloadFile, DownloadFileException, DownloadFileInput

    catalogue: Any = InferSession.model_info
    listed = catalogue["onnxruntime"]["PP-OCRv5"]["rec"][path.stem]
    url = listed["model_dir"]
    silent = logging.Logger(__name__, logging.CRITICAL)
    say(f"Downloading {url}")
    with atomic(path) as draft:
        with suppress(DownloadFileException, OSError):  # the check below reports it
            DownloadFile.run(DownloadFileInput(url, draft, silent))
        if not (draft.is_file() and DownloadFile.check_file_sha256(draft, listed["SHA256"])):
            raise VltkError(f"{url} could not be downloaded. Fetch it, and save it as {path}.")

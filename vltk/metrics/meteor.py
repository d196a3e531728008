"""The official METEOR 1.5 (Denkowski and Lavie 2014), run from the jar in `pycocoevalcap`."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO

from vltk.errors import VltkError

# Far more than a healthy run needs on a busy machine; only a stuck one should meet the limit.
_STARTUP_SECONDS = 300.0
_SECONDS_PER_REFERENCE = 0.05

_SEPARATOR = "|||"


def official_meteor(
    candidates: Sequence[Sequence[str]], references: Sequence[Sequence[Sequence[str]]]
) -> float:
    """The corpus METEOR of tokenised captions, from 0 to 1."""
    command = _java_command()
    seconds = _STARTUP_SECONDS + _SECONDS_PER_REFERENCE * sum(map(len, references))
    # Java's complaints go to a file, since a pipe that nobody reads would fill and block it.
    with tempfile.TemporaryFile() as complaints:
        java = _start(command, complaints)
        # Killing Java closes its pipes, which frees a read or write that waits on it.
        watchdog = threading.Timer(seconds, _kill, [java])
        deadline = time.monotonic() + seconds
        try:
            watchdog.start()
            return _ask_for_score(java, candidates, references)
        except (OSError, ValueError) as error:
            if time.monotonic() >= deadline:
                raise VltkError(
                    f"METEOR gave no score in {seconds:.0f} s and was stopped."
                ) from error
            complaints.seek(0)
            reason = complaints.readline().decode(errors="replace").strip() or str(error)
            raise VltkError(
                f"METEOR failed: {reason}. It needs a working Java and 2 GB of free memory."
            ) from error
        finally:
            watchdog.cancel()
            _stop(java)


def _java_command() -> list[str]:
    package = find_spec("pycocoevalcap")
    folders = (package and package.submodule_search_locations) or []
    jars = (Path(folder, "meteor", "meteor-1.5.jar") for folder in folders)
    jar = next((jar for jar in jars if jar.is_file()), None)
    if jar is None:
        raise VltkError(
            'METEOR needs the meteor extra. Run `pip install ".[meteor]"` in your clone of vltk.'
        )
    java = shutil.which("java")
    if java is None:
        raise VltkError(
            "METEOR needs Java, and `java` is not on the PATH. Install a Java runtime, "
            "such as with `apt install default-jre-headless`."
        )
    # Left to the locale, Java may garble accents or write numbers with a decimal comma.
    settings = ["-Xmx2G", "-Dfile.encoding=UTF-8", "-Duser.language=en", "-Duser.country=US"]
    return [java, *settings, "-jar", str(jar), "-", "-", "-stdio", "-l", "en", "-norm"]


def _start(command: list[str], complaints: IO[bytes]) -> subprocess.Popen[str]:
    try:
        return subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=complaints,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )
    except OSError as error:
        raise VltkError(f"METEOR could not start Java: {error}") from error


def _kill(java: subprocess.Popen[str]) -> None:
    if sys.platform == "win32":
        java.kill()
    else:
        # The whole group, because `java` may be a launcher script with the real one as its child.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(java.pid, signal.SIGKILL)


def _stop(java: subprocess.Popen[str]) -> None:
    # Leaving the block closes the pipes and waits. Text still unsent makes the closing fail.
    with suppress(OSError), java:
        _kill(java)
    java.wait()


def _ask_for_score(
    java: subprocess.Popen[str],
    candidates: Sequence[Sequence[str]],
    references: Sequence[Sequence[Sequence[str]]],
) -> float:
    statistics = []
    for candidate, its_references in zip(candidates, references, strict=True):
        _send(java, "SCORE", [_as_field(caption) for caption in (*its_references, candidate)])
        statistics.append(" ".join(map(str, _receive_numbers(java))))
    _send(java, "EVAL", statistics)
    for _ in statistics:
        _receive_numbers(java)  # Each image's own score comes before the corpus's.
    return _receive_numbers(java)[0]


def _as_field(tokens: Sequence[str]) -> str:
    return " ".join(tokens).replace(_SEPARATOR, "").replace("\n", " ").replace("\r", " ")


def _send(java: subprocess.Popen[str], request: str, fields: Sequence[str]) -> None:
    assert java.stdin is not None
    print(request, *fields, sep=f" {_SEPARATOR} ", file=java.stdin, flush=True)


def _receive_numbers(java: subprocess.Popen[str]) -> list[float]:
    assert java.stdout is not None
    line = java.stdout.readline().strip()
    try:
        first, *others = map(float, line.split())
    except ValueError:
        raise ValueError(f"Java said '{line}'" if line else "Java gave no answer") from None
    return [first, *others]

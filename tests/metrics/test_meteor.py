import os
import shutil
import sys
from importlib.util import find_spec
from types import SimpleNamespace

import pytest

from vltk.errors import VltkError
from vltk.metrics import evaluate_modules, meteor
from vltk.metrics.captions import score_captions

# Answers like the jar, with the number of fields as an image's score and their sum as the total.
FIELD_COUNTER = """
for line in sys.stdin:
    request, *fields = line.split("|||")
    if request.strip() == "SCORE":
        print(len(fields), flush=True)
    else:
        print(*map(float, fields), sum(map(float, fields)), sep="\\n", flush=True)
"""


@pytest.fixture
def install_java(tmp_path, monkeypatch):
    """Stand in for the extra, and give a function that makes a Python script the only `java`."""
    if sys.platform == "win32":
        pytest.skip("the stand-in for Java is a shell script")
    (tmp_path / "meteor").mkdir()
    (tmp_path / "meteor" / "meteor-1.5.jar").touch()
    package = SimpleNamespace(submodule_search_locations=[tmp_path])
    monkeypatch.setattr(meteor, "find_spec", lambda name: package)
    monkeypatch.setenv("PATH", str(tmp_path))

    def install(code):
        (tmp_path / "jvm.py").write_text(f"import sys, time\n{code}")
        launcher = tmp_path / "java"
        launcher.write_text(
            f'#!/bin/sh\necho $$ > "{tmp_path}/pid"\n'
            f'"{sys.executable}" "{tmp_path}/jvm.py"\nexit $?\n'
        )
        launcher.chmod(0o755)

    yield install
    if (tmp_path / "pid").exists():
        with pytest.raises(ProcessLookupError):
            os.kill(int((tmp_path / "pid").read_text()), 0)


@pytest.mark.skipif(find_spec("pycocoevalcap") is None, reason="the meteor extra is not installed")
@pytest.mark.skipif(shutil.which("java") is None, reason="Java is not installed")
def test_official_figure_on_coco(coco_captions):
    scores = score_captions(*coco_captions, meteor=True)
    assert list(scores)[-1] == "meteor"
    assert scores["meteor"] == pytest.approx(25.410561, abs=1e-6)


def test_without_the_extra_the_error_gives_the_mend(monkeypatch):
    monkeypatch.setattr(meteor, "find_spec", lambda name: None)
    with pytest.raises(VltkError, match=r'pip install "\.\[meteor\]"'):
        score_captions(["a"], [["a"]], meteor=True)


def test_without_java_the_error_gives_the_mend(install_java):
    with pytest.raises(VltkError, match="Install a Java runtime"):
        score_captions(["a"], [["a"]], meteor=True)


def test_separators_and_line_breaks_stay_inside_their_field(install_java):
    install_java(FIELD_COUNTER)
    candidates = [["a", "|||", "b\nc"], []]
    references = [[["a|||||||b"], ["c\rd"]], [["e"]]]
    assert meteor.official_meteor(candidates, references) == 5


def test_the_evaluate_module_gives_meteor_alone(install_java):
    install_java(FIELD_COUNTER)
    module = evaluate_modules.load("meteor")
    assert module.compute(predictions=["a"], references=[["a"]]) == {"meteor": 200}


def test_a_flood_of_warnings_does_not_block_java(install_java):
    install_java('sys.stderr.write("warning\\n" * 100_000)' + FIELD_COUNTER)
    assert meteor.official_meteor([["a"]], [[["a"]]]) == 2


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ('sys.exit("Out of memory")', "Out of memory"),
        ('print("Bad heap size", flush=True); time.sleep(60)', "Bad heap size"),
        ("input()", "no answer"),
    ],
)
def test_a_failure_is_reported(install_java, code, message):
    install_java(code)
    with pytest.raises(VltkError, match=message):
        meteor.official_meteor([["a"]], [[["a"]]])


@pytest.mark.parametrize("words", [1, 200_000], ids=["while reading", "while writing"])
def test_a_stuck_java_is_stopped(install_java, monkeypatch, words):
    install_java("time.sleep(600)")
    monkeypatch.setattr(meteor, "_STARTUP_SECONDS", 0.3)
    with pytest.raises(VltkError, match="was stopped"):
        meteor.official_meteor([["a"] * words], [[["a"]]])

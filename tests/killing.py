"""Training in a process of its own, which starts at once because it is forked with torch loaded."""

import multiprocessing
import os
import resource
import sys
import time
from pathlib import Path

import yaml

_IMPORTS = ["vltk.cli", "vltk.engine.training", "vltk.models.encoders.from_timm"]
_IMPORTS += [f"vltk.models.{name}.model" for name in ("sat", "vibertgrid", "prestu", "oclip")]


def start(recipe, largest_file=None):
    Path("recipe.yaml").write_text(yaml.safe_dump(recipe))
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_IMPORTS)
    process = context.Process(target=_train, args=(Path.cwd(), largest_file))
    process.start()
    return process


def _train(folder, largest_file):
    from vltk.cli import main

    os.chdir(folder)
    os.setpgid(0, 0)
    sys.stderr = Path("said.txt").open("w", buffering=1)  # noqa: SIM115
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    sys.argv = ["vltk", "train", "recipe.yaml"]
    main()


def wait_for_new(process, pattern):
    """Until a file that matches is written."""

    def found():
        try:
            return {(path, path.stat().st_mtime_ns) for path in Path().glob(pattern)}
        except FileNotFoundError:
            return set()

    before = found()
    while not found() - before:
        assert process.is_alive(), Path("said.txt").read_text()
        time.sleep(0.0005)


def finish(process, signal=None):
    """Its exit code. The signal goes to its workers too, as from a terminal or a scheduler."""
    if signal:
        os.killpg(process.pid, signal)
    process.join(200)
    return process.exitcode

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import torch
from safetensors.torch import load_file

from vltk.cli import main

CHECKOUT = Path(__file__).parents[1]
TWO_PROCESSES = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
TWO_PROCESSES += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]


def tiny_recipe(root, output="run"):
    return {
        "task": "caption",
        "model": {
            "name": "sat",
            "encoder": "test_resnet",
            "pretrained": False,
            "image_size": 64,
            "embedding_size": 16,
            "hidden_size": 16,
            "attention_size": 8,
            "max_length": 10,
        },
        "data": {"root": str(root)},
        "train": {"max_steps": 12, "batch_size": 16, "precision": "fp32", "device": "cpu"},
        "output": output and str(output),
    }


def read_rows(path):
    return [json.loads(line) for line in Path(path).read_text("utf-8").splitlines()]


def write_rows(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
    return Path(path)


def copy_scenes(scenes, folder="data"):
    return Path(shutil.copytree(scenes.parent, folder)).absolute() / scenes.name


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}


def last_weights(run):
    return torch.load(Path(run) / "checkpoints" / "last.pt")["model"]


def saved_weights(run):
    files = sorted((Path(run) / "model").rglob("*.safetensors"))
    return [load_file(file) for file in files]


def cli(capsys, *arguments):
    """Run the command line in this process: (exit code, stdout, stderr)."""
    capsys.readouterr()
    before, sys.argv = sys.argv, ["vltk", *map(str, arguments)]
    try:
        main()
    except SystemExit as exit_:
        return (exit_.code, *capsys.readouterr())
    finally:
        sys.argv = before
    raise AssertionError("the command line always exits")


def python(*arguments, path=CHECKOUT, **environment):
    """Run Python in a new process, with `path` importable, and return its stdout."""
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": str(path)} | environment,
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def fail_on_call(monkeypatch, owner, name, number):
    original, calls = getattr(owner, name), []

    def failing(*arguments):
        calls.append(None)
        if len(calls) == number:
            raise KeyboardInterrupt
        return original(*arguments)

    monkeypatch.setattr(owner, name, failing)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])

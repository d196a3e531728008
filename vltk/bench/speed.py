"""`vltk bench speed`: every verb and its Python twin, each in a process of its own."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from vltk.bench.cases import Case, Workshop, all_cases
from vltk.errors import VltkError

# A small process in between, since a child's peak memory starts at its parent's.
_WATCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
code = subprocess.call(sys.argv[1:])
print("\\n.", time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(code)
"""
_TIMER = """
import time, vltk
{before}
started = time.perf_counter()
{call}
print("\\n", time.perf_counter() - started)
"""


def bench_speed(
    only: Sequence[str] = (), *, use: Mapping[str, str] = {}, python: bool = True
) -> Iterator[dict[str, Any]]:
    """A row for each case whose name holds one of `only`. `use` names a run for a model."""
    if os.name != "posix":
        raise VltkError("Measuring a process's memory needs Linux or macOS.")
    with TemporaryDirectory() as folder:
        cases = all_cases(Workshop(Path(folder), use))
        if not (chosen := [n for n in cases if not only or any(part in n for part in only)]):
            raise VltkError(f"No case matches. They are: {'; '.join(cases)}.")
        for name in chosen:
            try:
                yield {"case": name} | _measure(cases[name](), python)
            except (VltkError, subprocess.CalledProcessError) as error:
                yield {"case": name, "fault": str(error)}


def _measure(case: Case, python: bool) -> dict[str, Any]:
    row: dict[str, Any] = {}
    if case.command:
        seconds, megabytes, _ = _run(["-m", "vltk", *map(str, case.command)])
        row |= {"command_s": seconds, "peak_mb": megabytes}
    if case.call and (python or not case.command):
        _, megabytes, printed = _run(["-c", _TIMER.format(before=case.before, call=case.call)])
        row = {"peak_mb": megabytes} | row | {"python_s": float(printed.split()[-2])}
    return row


def _run(arguments: list[str]) -> tuple[float, int, str]:
    """Seconds, peak megabytes and stdout. Its folder and its cache start empty."""
    with TemporaryDirectory() as folder:
        done = subprocess.run(
            [sys.executable, "-c", _WATCHER, sys.executable, *arguments],
            cwd=folder,
            env=os.environ | {"VLTK_CACHE": str(Path(folder, "cache"))},
            capture_output=True,
            encoding="utf-8",
        )
    if done.returncode:
        raise VltkError(done.stderr.strip().rpartition("\n")[2])
    printed, seconds, peak = done.stdout.rsplit(maxsplit=2)
    return float(seconds), int(peak) >> (20 if sys.platform == "darwin" else 10), printed

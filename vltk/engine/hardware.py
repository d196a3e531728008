"""Choosing a device and a precision, and describing what a result was measured on."""

import ctypes
import os
import platform
import subprocess
from contextlib import suppress
from pathlib import Path

import torch

import vltk
from vltk.errors import VltkError
from vltk.models.cpu import cpu_name

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from malloc.h


def choose_device(name: str) -> torch.device:
    counts = {"cuda": torch.cuda.device_count(), "mps": int(torch.mps.is_available()), "cpu": 1}
    present = [kind for kind, count in counts.items() if count]
    kind, _, index = (present[0] if name == "auto" else name).partition(":")
    if kind not in present or (index and not (index.isdecimal() and int(index) < counts[kind])):
        raise VltkError(f"There is no device '{name}' here. Use auto or {' or '.join(present)}.")
    return torch.device(kind, int(index)) if index else torch.device(kind)


def tune_process() -> None:
    # oneDNN compiles a kernel for each shape. Text of many lengths overflows its usual 1,024.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "16384")
    # glibc returns each large tensor to the system, and the next step pages it in again.
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, -1)


def describe_setting(device: torch.device, precision: str, processes: int) -> dict[str, object]:
    return {
        "processor": torch.cuda.get_device_name(device) if device.type == "cuda" else cpu_name(),
        "device": device.type,
        "processes": processes,
        "threads": torch.get_num_threads(),
        "precision": precision,
        "torch": str(torch.__version__),
        "vltk": vltk.__version__,
        "commit": _commit(),
    }


def _commit() -> str | None:
    """Known only where vltk runs from its own checkout."""
    checkout = Path(vltk.__file__).parents[1]
    if (checkout / ".git").exists():
        command = ["git", "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]
        with suppress(OSError, subprocess.CalledProcessError):
            return subprocess.check_output(command, cwd=checkout, text=True).strip()
    return None

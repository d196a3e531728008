"""Choosing between fp32 and bf16."""

import torch


def choose_precision(asked: str, device: torch.device) -> str:
    """Emulated bf16 is many times slower than fp32, so `auto` wants the instructions."""
    if asked != "auto":
        return asked
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return "bf16" if native else "fp32"


def autocast(device: torch.device, precision: str) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=precision == "bf16")

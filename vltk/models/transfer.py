"""From the host to a device, without waiting for the work that the device has queued."""

import torch
from torch import Tensor


def send(tensor: Tensor, device: torch.device) -> Tensor:
    if device.type == "cuda" and tensor.is_cpu:
        return tensor.pin_memory().to(device, non_blocking=True)  # only pinned copies are queued
    return tensor.to(device, non_blocking=tensor.is_cpu and device.type != "mps")


def take(rows: Tensor, which: Tensor) -> Tensor:
    """`rows[which]`, for indices or a mask on the host. A mask on a device would need a wait."""
    indices = which.nonzero().flatten() if which.dtype == torch.bool else which
    return rows.index_select(0, send(indices, rows.device))

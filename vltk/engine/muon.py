"""timm's Muon, which has no setting for its bf16. Emulating that makes a step many times slower."""

from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import patch

import torch
from timm.optim import muon

from vltk.models.precision import choose_precision


class Muon(muon.Muon):
    def step(self, closure: Callable[[], float] | None = None) -> Any:
        device = next(each.device for group in self.param_groups for each in group["params"])
        dtype = torch.bfloat16 if choose_precision("auto", device) == "bf16" else torch.float32
        orthogonalise = partial(muon.zeropower_via_newtonschulz, dtype=dtype)
        with patch.object(muon, "zeropower_via_newtonschulz", orthogonalise):
            return super().step(closure)  # type: ignore[no-untyped-call]

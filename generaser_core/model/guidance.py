"""MC-CFG (Eq. 1-3), and the choice between kinds of guidance."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from .branches import Branch

Mode = Literal["auto", "ld_cfg", "mc_cfg", "single"]
DELTA = 1e-8


@dataclass(frozen=True)
class Guidance:
    """The scales are the paper's omega_m and omega_txt, and only MC-CFG reads them."""

    mode: Mode = "auto"
    mask_scale: float = 1.5
    text_scale: float = 1.5

    def resolve(self, has_fusion: bool) -> Mode:
        """`auto` is what the checkpoint was trained for."""
        if self.mode != "auto":
            return self.mode
        return "ld_cfg" if has_fusion else "mc_cfg"


def extrapolate(start: Tensor, towards: Tensor, scale: float) -> Tensor:
    """Eq. 1 and Eq. 3."""
    return start + scale * (towards - start)


def limit_norm(extrapolated: Tensor, full: Tensor) -> Tensor:
    """Eq. 2, with the norms taken per sample."""
    dims = tuple(range(1, full.ndim))
    full_norm, norm = (
        torch.linalg.vector_norm(v, dim=dims, keepdim=True) for v in (full, extrapolated)
    )
    alpha: Tensor = (full_norm / (norm + DELTA)).clamp(0, 1)
    return alpha * extrapolated


def mc_cfg(velocity: Callable[[Branch], Tensor], mask_scale: float, text_scale: float) -> Tensor:
    """Eq. 1-3. A branch whose weight comes to zero is never asked for."""
    if text_scale == 0:
        return velocity(Branch.TEXT)
    guided = full = velocity(Branch.FULL)
    if mask_scale != 1:
        guided = limit_norm(extrapolate(velocity(Branch.MASK), full, mask_scale), full)
    if text_scale != 1:
        guided = extrapolate(velocity(Branch.TEXT), guided, text_scale)
    return guided

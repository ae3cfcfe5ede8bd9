"""LD-CFG (Eq. 5-6): the learnt fusion of the three branches after a block."""

from typing import Any

from torch import Tensor, nn


class Fusion(nn.Module):
    """f_m and f_txt of one block. They start at zero, where the result is the full branch."""

    def __init__(self, dim: int, linear: type[nn.Linear] = nn.Linear, **placement: Any) -> None:
        super().__init__()
        self.mask = linear(dim, dim, bias=False, **placement)
        self.text = linear(dim, dim, bias=False, **placement)
        for weight in self.parameters():
            nn.init.zeros_(weight)

    def forward(self, text: Tensor, mask: Tensor, full: Tensor) -> Tensor:
        """All three are the block's outputs; docs/method.md says why that holds for Eq. 6 too."""
        halfway = full + self.mask(full - mask)  # Eq. 5
        fused: Tensor = halfway + self.text(halfway - text)  # Eq. 6
        return fused


def add_fusion(dit: Any) -> None:
    """As a part of the DiT, the maps are saved, loaded and moved between devices with it."""
    linear = type(dit.head.head)  # The host's own layer, which casts and offloads as the rest do.
    dit.fusion = nn.ModuleList(Fusion(dit.dim, linear, dtype=dit.dtype) for _ in dit.blocks)

"""The 1.3B layout, for experts that were warm-started from ROSE."""

from typing import Any

import torch.nn.functional as F
from torch import Tensor

from .wan import Wan21, fold_frames


class Wan21Rose(Wan21):
    def encode(self, video: Tensor, mask: Tensor, vae: Any) -> tuple[Tensor, Tensor, Tensor]:
        """m is resized as ROSE's mask is: from the middle of each cell, not from its area."""
        reference, _, masked = super().encode(video, mask, vae)
        folded = F.interpolate(fold_frames(mask.float()), reference.shape[2:], mode="trilinear")
        return reference, folded, masked

"""MC-MoE (section 3.1): one DiT under three conditions."""

from enum import IntEnum
from typing import NamedTuple

import torch
from torch import Tensor


class Branch(IntEnum):
    """In the order of Eq. 4 and 8."""

    TEXT = 0
    MASK = 1
    FULL = 2


class Conditions(NamedTuple):
    """What the DiT is told beside x_t and t."""

    reference: Tensor
    mask: Tensor
    masked: Tensor
    text: Tensor
    empty_text: Tensor

    def seen_by(self, branch: Branch) -> "Conditions":
        """The text branch sees no mask or masked video, and the mask branch no text."""
        if branch is Branch.TEXT:
            zero = torch.zeros_like
            return self._replace(mask=zero(self.mask), masked=zero(self.masked))
        if branch is Branch.MASK:
            return self._replace(text=self.empty_text)
        return self


def batch_conditions(items: list[Conditions]) -> Conditions:
    return Conditions(*(torch.cat(field) for field in zip(*items, strict=True)))


def draw_branch(uniform: float, mask_dropout: float, text_dropout: float) -> Branch:
    """Stage I's conditional dropout. One draw decides, so both are never dropped together."""
    if uniform < mask_dropout:
        return Branch.TEXT
    return Branch.MASK if uniform < mask_dropout + text_dropout else Branch.FULL

"""Each expert's range of noise levels, and the draws that a sample's index decides."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from einops import rearrange
from numpy.random import Generator
from torch import Tensor

from ..model.checkpoint import Role
from .data import Example, batch_examples


@dataclass(frozen=True)
class NoiseRange:
    role: Role
    boundary: float
    shift: float

    def sigmas(self, places: Tensor) -> Tensor:
        """From 0, the range's low end, to 1, as dense as the sampler's shifted steps are."""
        split = self.boundary / (self.shift - (self.shift - 1) * self.boundary)
        low, high = (split, 1.0) if self.role == "locator" else (0.0, split)
        time = low + (high - low) * places
        return self.shift * time / (1 + (self.shift - 1) * time)


class Noised(NamedTuple):
    batch: Example
    noise: Tensor
    sigma: Tensor

    @property
    def x(self) -> Tensor:
        return torch.lerp(self.batch.clean, self.noise, rearrange(self.sigma, "b -> b 1 1 1 1"))


def add_noise(examples: list[Example], rngs: Sequence[Generator], levels: NoiseRange) -> Noised:
    """Each example has a generator of its own, so its draws do not depend on its company."""
    batch = batch_examples(examples)
    sigma = levels.sigmas(torch.tensor([rng.random() for rng in rngs]))
    noise = [rng.standard_normal(batch.clean.shape[1:], dtype=np.float32) for rng in rngs]
    return Noised(batch, torch.from_numpy(np.stack(noise)), sigma)

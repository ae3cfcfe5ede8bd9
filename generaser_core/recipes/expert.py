"""What all of GenEraser's own experts share: MC-MoE's three branches, and their guidance."""

from abc import abstractmethod
from typing import Any

import torch
from torch import Tensor

from ..errors import GenEraserError
from ..model.branches import Conditions
from ..model.checkpoint import ExpertConfig
from ..model.denoiser import TIMESTEPS, Denoiser
from ..model.fusion import add_fusion
from ..model.guidance import Guidance, Mode
from ..model.patch import Step
from .base import Recipe


class ExpertRecipe(Recipe):
    reads_prompt = True
    # Branches take turns inside a block, but all three hidden states are alive at once.
    memory_factor = 1.5

    def __init__(self, config: ExpertConfig) -> None:
        self.config, self.family, self.role = config, config.family, config.role

    @property
    def wan_arguments(self) -> dict[str, Any]:
        return self.layout | dict(self.config.transformer)

    @abstractmethod
    def embed_text(self, prompt: str, clip: Any) -> tuple[Tensor, Tensor]:
        """The prompt and the empty text, at one length."""

    def dit_input(self, x: Tensor, sigma: Tensor, conditions: Conditions) -> Tensor:
        return torch.cat([x, conditions.reference, conditions.mask, conditions.masked], dim=1)

    def velocity(self, output: Tensor, x: Tensor, sigma: Tensor, conditions: Conditions) -> Tensor:
        return output

    def resolve(self, guidance: Guidance) -> Mode:
        if guidance.mode == "ld_cfg" and not self.config.fusion:
            raise GenEraserError(
                f"ld_cfg needs fusion weights, and this {self.role} has none: it has only been "
                "through stage I. Set guidance to auto or mc_cfg, or load a stage II checkpoint."
            )
        return guidance.resolve(self.config.fusion)

    def predict(self, step: Step) -> Tensor:
        denoiser = Denoiser(step.dit, getattr(step.network, "fusion", None), self, step.options)
        sigma = step.timestep / TIMESTEPS
        return denoiser.velocity(step.x, sigma, Conditions(**step.inputs), step.guidance)

    def adapt(self, dit: Any) -> None:
        if self.config.fusion:
            add_fusion(dit)

    def check_partner(self, other: Recipe) -> None:
        super().check_partner(other)
        if isinstance(other, ExpertRecipe) and other.config.vocabulary != self.config.vocabulary:
            raise GenEraserError(
                "The Locator and the Preserver do not read the same words. Use two experts from "
                "one training run."
            )

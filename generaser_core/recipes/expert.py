"""What all of GenEraser's own experts share: MC-MoE's three branches, and their guidance."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ..errors import GenEraserError
from ..model.branches import Branch, Conditions
from ..model.checkpoint import ExpertConfig
from ..model.denoiser import TIMESTEPS, Denoiser
from ..model.fusion import add_fusion
from ..model.guidance import Guidance, Mode, mc_cfg
from ..model.step import Inputs, Step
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

    def clues(self, conditions: Conditions) -> Tensor:
        return conditions.mask[:, :0]

    def derive(self, inputs: Inputs) -> Inputs:
        return {"clues": self.clues(_conditions(inputs))}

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
        return self._branch_velocity(step, Branch.FULL)

    def guide(self, step: Step, unguided: Callable[[], Tensor]) -> Tensor:
        x, sigma, given = step.x, step.timestep / TIMESTEPS, _conditions(step.inputs)

        def of_branch(branch: Branch) -> Tensor:
            return unguided() if branch is Branch.FULL else self._branch_velocity(step, branch)

        match self.resolve(step.guidance):
            case "ld_cfg":
                output = self._denoiser(step).fused_output(x, sigma, given)
                return self.velocity(output, x, sigma, given)
            case "mc_cfg":
                # Without a prompt the mask branch is the full one, and Eq. 1 changes nothing.
                unprompted = torch.equal(given.text, given.empty_text)
                mask_scale = 1 if unprompted else step.guidance.mask_scale
                return mc_cfg(of_branch, mask_scale, step.guidance.text_scale)
            case _:
                return unguided()

    def _branch_velocity(self, step: Step, branch: Branch) -> Tensor:
        sigma, given = step.timestep / TIMESTEPS, _conditions(step.inputs)
        return self._denoiser(step).branch_velocity(step.x, sigma, given, branch)

    def _denoiser(self, step: Step) -> Denoiser:
        fusion = getattr(step.network, "fusion", None)
        return Denoiser(step.dit, fusion, self, step.options, step.inputs["clues"])

    def adapt(self, dit: Any) -> None:
        if self.config.fusion:
            add_fusion(dit)

    def upgraded(self, name: str, tensor: Tensor) -> Tensor:
        """A stored weight, or an optimiser's moment of it, in the family's present layout."""
        return tensor

    def check_partner(self, other: Recipe) -> None:
        super().check_partner(other)
        if isinstance(other, ExpertRecipe) and other.config.vocabulary != self.config.vocabulary:
            raise GenEraserError(
                "The Locator and the Preserver do not read the same words. Use two experts from "
                "one training run."
            )


def _conditions(inputs: Inputs) -> Conditions:
    return Conditions(*(inputs[name] for name in Conditions._fields))

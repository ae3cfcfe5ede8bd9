"""The stages of an erase. The nodes and the command line both call these."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import comfy.sample
import torch
from einops import rearrange
from torch import Tensor

from .errors import GenEraserError
from .model.branches import Conditions
from .model.experts import BOUNDARY, experts_of, switch_experts
from .model.guidance import Guidance
from .model.patch import Conditioning, has_fusion, to_conditioning, with_guidance
from .recipes.loading import NANO, load_folder, recipe_of
from .shot.images import Image
from .shot.plan import Plan, plan_shot
from .shot.shot import Shot


class Conditioned(NamedTuple):
    conditioning: Conditioning
    latent: Tensor


@dataclass(frozen=True)
class Sampling:
    """With `steps` at 0 the model's recipe decides."""

    seed: int = 0
    steps: int = 0
    sampler: str = "euler"
    scheduler: str = "simple"
    guidance: Guidance = field(default_factory=Guidance)


def pair_experts(locator: Any, preserver: Any, boundary: float = BOUNDARY) -> Any:
    first, second = recipe_of(locator).config, recipe_of(preserver).config
    if (first.role, second.role) != ("locator", "preserver"):
        raise GenEraserError(
            f"The locator input holds a {first.role} and the preserver input a {second.role}. Each "
            "was trained on its own noise levels only: connect each to the input of its name."
        )
    if (first.family, first.vocabulary) != (second.family, second.vocabulary):
        raise GenEraserError(
            f"The Locator ({first.family}) and the Preserver ({second.family}) do not read the "
            "same latents and text. Use two experts from one training run."
        )
    return switch_experts(locator, preserver, boundary)


def load_by_name(name: str) -> tuple[Any, Any]:
    """The MODEL and VAE of nano, or of a folder that `generaser train` wrote."""
    folder = NANO if name == "nano" else Path(name)
    if not folder.is_dir():
        raise GenEraserError(f"There is no model {name}. Use nano, or a training run's folder.")
    model = pair_experts(*load_folder(folder))
    return model, recipe_of(model).own_vae()


def make_plan(model: Any, shot: Shot) -> Plan:
    return plan_shot(shot.masks, recipe_of(model).canvas)


def condition(
    model: Any, vae: Any, clip: Any, shot: Shot, prompt: str, plan: Plan
) -> Iterator[Conditioned]:
    """MC-MoE's inputs and an empty latent, for each window of the plan."""
    recipe = recipe_of(model)
    recipe.check_vae(vae)
    plan.check_fits(len(shot.frames), shot.size)
    plan.check_grid(recipe.canvas)
    text = recipe.embed_text(prompt, clip)
    for window in plan.windows:
        conditions = Conditions(*recipe.encode(shot, window, vae), *text)
        latent = torch.zeros_like(conditions.reference)
        yield Conditioned(to_conditioning(conditions, recipe.config.family), latent)


def step_count(model: Any, sampling: Sampling) -> int:
    return sampling.steps or recipe_of(model).steps


def sample(
    model: Any, window: Conditioned, sampling: Sampling, on_step: Callable[..., None] | None = None
) -> Tensor:
    """The host's own sampling, so the stock KSampler at cfg 1 gives the same latent."""
    for expert in experts_of(model):
        role = recipe_of(expert).config.role
        if sampling.guidance.mode == "ld_cfg" and not has_fusion(expert):
            raise GenEraserError(
                f"ld_cfg needs fusion weights, and this {role} has none: it has only been through "
                "stage I. Set guidance to auto or mc_cfg, or load a stage II checkpoint."
            )
    latent: Tensor = comfy.sample.sample(
        with_guidance(model, sampling.guidance),
        comfy.sample.prepare_noise(window.latent, sampling.seed),
        steps=step_count(model, sampling),
        cfg=1.0,
        sampler_name=sampling.sampler,
        scheduler=sampling.scheduler,
        positive=window.conditioning,
        negative=window.conditioning,
        latent_image=window.latent,
        callback=on_step,
        disable_pbar=True,
        seed=sampling.seed,
    )
    return latent


@torch.inference_mode()
def repaint(
    model: Any, vae: Any, shot: Shot, prompt: str, plan: Plan, sampling: Sampling, clip: Any = None
) -> Iterator[list[Image]]:
    """The model's own result for each window, ready for `finish.composite`."""
    for window in condition(model, vae, clip, shot, prompt, plan):
        decoded = vae.decode(sample(model, window, sampling))
        yield list(rearrange(decoded, "b t h w c -> (b t) h w c").float().contiguous().numpy())

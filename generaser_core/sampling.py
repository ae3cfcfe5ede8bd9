"""The sample stage: one window through the host's sampler."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import comfy.sample
from torch import Tensor

from .model.experts import experts_of
from .model.guidance import Guidance
from .model.patch import Conditioning, with_guidance
from .recipes.base import Recipe
from .recipes.loading import recipe_of
from .recipes.quality import Quality

AUTO = "auto"
log = logging.getLogger(__name__)


class Conditioned(NamedTuple):
    conditioning: Conditioning
    latent: Tensor


@dataclass(frozen=True)
class Sampling:
    """With `steps` at 0, and wherever a field is `auto`, the model's recipe decides."""

    seed: int = 0
    steps: int = 0
    sampler: str = AUTO
    scheduler: str = AUTO
    guidance: Guidance = field(default_factory=Guidance)
    quality: Quality = "standard"


def step_count(model: Any, sampling: Sampling) -> int:
    recipe = recipe_of(model)
    return sampling.steps or recipe.shortcuts(sampling.quality).steps or recipe.steps


def sample(
    model: Any, window: Conditioned, sampling: Sampling, on_step: Callable[..., None] | None = None
) -> Tensor:
    """The host's own sampling, so the stock KSampler at cfg 1 gives the same latent."""
    _check_guidance(model, sampling.guidance)
    recipe, steps = recipe_of(model), step_count(model, sampling)
    noise = comfy.sample.prepare_noise(window.latent, sampling.seed)
    own_schedule = sampling.scheduler == AUTO
    sigmas = (
        recipe.sigmas(model.get_model_object("model_sampling"), steps) if own_schedule else None
    )
    if sigmas is not None:
        # The host scales the noise by the first sigma, and the authors' pipelines do not.
        noise /= sigmas[0]
    latent: Tensor = comfy.sample.sample(
        with_guidance(model, sampling.guidance),
        noise,
        steps=steps,
        cfg=1.0,
        sampler_name=recipe.sampler if sampling.sampler == AUTO else sampling.sampler,
        scheduler=recipe.scheduler if own_schedule else sampling.scheduler,
        sigmas=sigmas,
        positive=window.conditioning,
        negative=window.conditioning,
        latent_image=window.latent,
        callback=on_step,
        disable_pbar=True,
        seed=sampling.seed,
    )
    return latent


def recipes_of(model: Any) -> list[Recipe]:
    return [recipe_of(expert) for expert in experts_of(model)]


def _check_guidance(model: Any, guidance: Guidance) -> None:
    modes = [recipe.resolve(guidance) for recipe in recipes_of(model)]
    if "mc_cfg" not in modes and guidance != Guidance(guidance.mode):
        log.warning("mask_scale and text_scale have no effect: this run does not use MC-CFG.")

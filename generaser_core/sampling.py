"""The sample stage: one window through the host's sampler."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import comfy.sample
from torch import Tensor

from .model.experts import experts_of
from .model.guidance import Guidance
from .model.patch import Conditioning, for_run, part_of
from .model.run import Run
from .recipes.base import Recipe
from .recipes.loading import recipe_of
from .recipes.quality import Quality, Shortcuts

AUTO = "auto"
WHOLE = slice(None)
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


def shortcuts_of(model: Any, sampling: Sampling) -> Shortcuts:
    return recipe_of(model).shortcuts(sampling.quality)


def step_count(model: Any, sampling: Sampling) -> int:
    return sampling.steps or shortcuts_of(model, sampling).steps or recipe_of(model).steps


def sample(
    model: Any,
    window: Conditioned,
    sampling: Sampling,
    on_step: Callable[..., None] | None = None,
    items: slice = WHOLE,
) -> Tensor:
    """The host's own sampling: without shortcuts, the stock KSampler gives the same latent.

    `items` are a part of the window's batch, which get the noise that they would in the whole.
    """
    recipe, steps = recipe_of(model), step_count(model, sampling)
    shortcuts, guidance = shortcuts_of(model, sampling), sampling.guidance
    if guidance.mode == "auto" and not shortcuts.guided:
        guidance = replace(guidance, mode="single")
    _check_guidance(model, guidance)
    sampler = shortcuts.sampler or recipe.sampler
    scheduler = shortcuts.scheduler or recipe.scheduler
    noise = comfy.sample.prepare_noise(window.latent, sampling.seed)[items]
    conditioning = window.conditioning if items == WHOLE else part_of(window.conditioning, items)
    own_schedule = sampling.scheduler == AUTO
    sigmas = (
        recipe.sigmas(model.get_model_object("model_sampling"), steps) if own_schedule else None
    )
    if sigmas is not None:
        # The host scales the noise by the first sigma, and the authors' pipelines do not.
        noise /= sigmas[0]
    latent: Tensor = comfy.sample.sample(
        for_run(model, Run(guidance, shortcuts.refresh, shortcuts.focus_below)),
        noise,
        steps=steps,
        cfg=1.0,
        sampler_name=sampler if sampling.sampler == AUTO else sampling.sampler,
        scheduler=scheduler if own_schedule else sampling.scheduler,
        sigmas=sigmas,
        positive=conditioning,
        negative=conditioning,
        latent_image=window.latent[items],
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

"""The stages of an erase. The nodes and the command line both call these."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import comfy.sample
import torch
from einops import rearrange
from torch import Tensor

from .errors import GenEraserError
from .model.experts import BOUNDARY, experts_of, switch_experts
from .model.guidance import Guidance
from .model.patch import Conditioning, to_conditioning, with_guidance
from .recipes.base import Recipe
from .recipes.catalogue import load_named
from .recipes.loading import recipe_of
from .shot.images import Image
from .shot.plan import Plan, plan_shot
from .shot.shot import Shot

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


def pair_experts(locator: Any, preserver: Any, boundary: float = BOUNDARY) -> Any:
    """Each keeps its own inputs and guidance. Size, window and sigmas are the Locator's."""
    first, second = recipe_of(locator), recipe_of(preserver)
    for socket, recipe in (("locator", first), ("preserver", second)):
        if recipe.role not in (socket, None):
            raise GenEraserError(
                f"The {socket} input holds a {recipe.role}, which was trained on its own noise "
                "levels only. Connect it to the input of its name."
            )
    first.check_partner(second)
    return switch_experts(locator, preserver, boundary)


def load_by_name(name: str) -> tuple[Any, Any]:
    """The MODEL and VAE of one that `generaser models` lists, or of a training run's folder."""
    experts, vae = load_named(name)
    return (pair_experts(*experts) if len(experts) > 1 else experts[0]), vae


def make_plan(model: Any, shot: Shot) -> Plan:
    return plan_shot(shot.masks, recipe_of(model).canvas)


def condition(
    model: Any, vae: Any, clip: Any, shot: Shot, prompt: str, plan: Plan
) -> Iterator[Conditioned]:
    """What each expert reads and an empty latent, for each window of the plan."""
    recipes = {recipe.family: recipe for recipe in _recipes(model)}
    recipe_of(model).check_vae(vae)
    plan.check_fits(len(shot.frames), shot.size)
    plan.check_grid(recipe_of(model).canvas)
    if prompt.strip() and (deaf := [name for name, r in recipes.items() if not r.reads_prompt]):
        log.warning("The prompt has no effect on %s: only the mask does.", " or ".join(deaf))
    streams = (recipe.inputs(shot, plan.windows, vae, clip, prompt) for recipe in recipes.values())
    for inputs in zip(*streams, strict=True):
        conditioning = to_conditioning(dict(zip(recipes, inputs, strict=True)))
        yield Conditioned(conditioning, torch.zeros_like(inputs[0]["reference"]))


def step_count(model: Any, sampling: Sampling) -> int:
    return sampling.steps or recipe_of(model).steps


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


@torch.inference_mode()
def repaint(
    model: Any, vae: Any, shot: Shot, prompt: str, plan: Plan, sampling: Sampling, clip: Any = None
) -> Iterator[list[Image]]:
    """The model's own result for each window, ready for `finish.composite`."""
    for window in condition(model, vae, clip, shot, prompt, plan):
        decoded = vae.decode(sample(model, window, sampling))
        yield list(rearrange(decoded, "b t h w c -> (b t) h w c").float().contiguous().numpy())


def _recipes(model: Any) -> list[Recipe]:
    return [recipe_of(expert) for expert in experts_of(model)]


def _check_guidance(model: Any, guidance: Guidance) -> None:
    modes = [recipe.resolve(guidance) for recipe in _recipes(model)]
    if "mc_cfg" not in modes and guidance != Guidance(guidance.mode):
        log.warning("mask_scale and text_scale have no effect: this run does not use MC-CFG.")

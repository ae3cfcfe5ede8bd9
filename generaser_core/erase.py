"""The stages of an erase. The nodes and the command line both call these."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from einops import rearrange

from .errors import GenEraserError
from .finish.composite import composite
from .model.experts import BOUNDARY, switch_experts
from .model.patch import to_conditioning
from .recipes.catalogue import load_named
from .recipes.loading import recipe_of
from .sampling import Conditioned, Sampling, recipes_of, sample
from .shot.images import Image
from .shot.plan import Plan, plan_shot
from .shot.shot import Shot

log = logging.getLogger(__name__)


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
    recipes = {recipe.family: recipe for recipe in recipes_of(model)}
    recipe_of(model).check_vae(vae)
    plan.check_fits(len(shot.frames), shot.size)
    plan.check_grid(recipe_of(model).canvas)
    if prompt.strip() and (deaf := [name for name, r in recipes.items() if not r.reads_prompt]):
        log.warning("The prompt has no effect on %s: only the mask does.", " or ".join(deaf))
    streams = (recipe.inputs(shot, plan.windows, vae, clip, prompt) for recipe in recipes.values())
    for inputs in zip(*streams, strict=True):
        conditioning = to_conditioning(dict(zip(recipes, inputs, strict=True)))
        yield Conditioned(conditioning, torch.zeros_like(inputs[0]["reference"]))


@torch.inference_mode()
def repaint(
    model: Any, vae: Any, shot: Shot, prompt: str, plan: Plan, sampling: Sampling, clip: Any = None
) -> Iterator[list[Image]]:
    """The model's own result for each window, ready for `finish.composite`."""
    for window in condition(model, vae, clip, shot, prompt, plan):
        decoded = vae.decode(sample(model, window, sampling))
        yield list(rearrange(decoded, "b t h w c -> (b t) h w c").float().contiguous().numpy())


def erase_frames(
    model: Any,
    vae: Any,
    frames: Sequence[Image],
    masks: Sequence[Image],
    prompt: str,
    sampling: Sampling,
    clip: Any = None,
) -> list[Image]:
    """The whole job, on frames in memory."""
    shot = Shot(frames, masks)
    plan = make_plan(model, shot)
    results = list(repaint(model, vae, shot, prompt, plan, sampling, clip))
    return [done.frame for done in composite(shot, results, plan)]

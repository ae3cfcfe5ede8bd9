"""One `reference` LD-CFG step against one pass of the stock Wan of the same size."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from counting import SDPA, count, meta
from true_size import Sizes, bare_model, randomised, stand_in

from generaser_core.model.branches import Conditions
from generaser_core.model.guidance import Guidance
from generaser_core.model.step import Step
from generaser_core.recipes.loading import recipe_of
from generaser_core.recipes.removers.base import TEXT_TOKENS

Grid = tuple[int, int, int]
Work = Callable[[], Any]


def counted_ratio(name: str, sizes: Sizes, grid: Grid) -> float:
    step, stock = _step_and_stock_pass(name, sizes, grid, "meta")
    return count(step) / count(stock)


@torch.inference_mode()
def timed_ratio(name: str, sizes: Sizes, grid: Grid, rounds: int) -> float:
    """In CPU time. The two take turns, and each is given its best round."""
    both = _step_and_stock_pass(name, sizes, grid, "cpu")
    step, stock = zip(*([_seconds(work) for work in both] for _ in range(rounds)), strict=True)
    return float(min(step) / min(stock))


def _step_and_stock_pass(name: str, sizes: Sizes, grid: Grid, device: str) -> tuple[Work, Work]:
    ours = randomised(stand_in(name, sizes, device))
    recipe, network = recipe_of(ours), ours.model.diffusion_model
    channels = recipe.latent_format.latent_channels
    arguments = sizes | {"in_dim": channels, "out_dim": channels}
    stock = randomised(bare_model(recipe, arguments, device, torch.float32)).model.diffusion_model
    new = meta if device == "meta" else torch.rand
    x, timestep, text = new(1, channels, *grid), new(1), new(1, TEXT_TOKENS, network.text_dim)
    inputs = Conditions(x, new(1, 4, *grid), x, text, text)._asdict()
    step = Step(x, timestep, inputs | recipe.derive(inputs), Guidance(), network, network, SDPA)
    return (
        partial(recipe.guide, step, partial(recipe.predict, step)),
        partial(stock, x, timestep, text, transformer_options=dict(SDPA)),
    )


def _seconds(work: Work) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start

"""FLOPs of the large models at their true size, counted by torch on the meta device.

A pass costs a quadratic in its tokens, and a VAE one in its area for each latent frame. So a few
counts give the cost at every size.
"""

import math
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from comfy.ldm.modules.diffusionmodules.model import pytorch_attention
from comfy.ldm.wan.vae import AttentionBlock, WanVAE
from comfy.patcher_extension import WrappersMP
from comfy.sd import VAE
from torch import Tensor
from torch.utils.flop_counter import FlopCounterMode
from true_size import TIME_HALVINGS, randomised, shapes_only_vae, stand_in, true_sizes

from generaser_core.model.denoiser import with_fast_attention
from generaser_core.model.focus import TOKENS
from generaser_core.model.guidance import Guidance
from generaser_core.model.patch import to_conditioning
from generaser_core.model.step import Inputs, Step
from generaser_core.recipes.loading import recipe_of
from generaser_core.recipes.removers.base import IMAGE_WIDTH, TEXT_TOKENS
from generaser_core.sampling import Conditioned, Sampling, sample
from generaser_core.shot.plan import Window

SDPA = with_fast_attention({}, torch.device("cpu"))
NARROW = {"dim": 12, "ffn_dim": 12, "num_heads": 1, "num_layers": 2}
# Pixels along a side of a latent cell and of a token, with Wan 2.1's VAE.
CELL, TOKEN = 8, 16
Curve = Callable[[float], float]


def count(work: Callable[[], Any]) -> int:
    """Matrix products, convolutions and attention, with a multiply and an add as two."""
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        work()
    return int(counter.get_total_flops())


def quadratic(cost: Callable[[int], float]) -> Curve:
    sizes = [100, 1000, 10000]
    return np.polynomial.Polynomial.fit(sizes, [cost(size) for size in sizes], 2)


def meta(*shape: int) -> Tensor:
    return torch.empty(shape, device="meta")


def meta_step(model: Any, x: Tensor, inputs: Inputs) -> Step:
    network = model.model.diffusion_model
    return Step(x, meta(1), inputs, Guidance(), network, network, SDPA)


def latent_frames(window: Window) -> int:
    return window.padded_length // 4 + 1


def token_count(window: Window) -> int:
    return latent_frames(window) * math.prod(window.size) // TOKEN**2


class Prices:
    """What one remover's work costs. A narrow copy runs for real, to show what work it does."""

    def __init__(self, name: str) -> None:
        self._narrow = randomised(stand_in(name, NARROW, "cpu"))
        self.recipe = recipe_of(self._narrow)
        self._inputs, self._encodes = _narrow_inputs(self.recipe)
        self.one_pass = quadratic(
            partial(self._count_pass, stand_in(name, true_sizes(name), "meta"))
        )
        self._passes: dict[str, Counter[bool]] = {}

    def vae(self, window: Window) -> float:
        """Every encode and the decode, each in one tile."""
        size = latent_frames(window), math.prod(window.size) // CELL**2
        return self._encodes * vae_flops("encode", *size) + vae_flops("decode", *size)

    def dit(self, window: Window, sampling: Sampling, focused_tokens: int = 0) -> float:
        passes, whole = self.passes(sampling), self.one_pass(token_count(window))
        return passes[False] * whole + passes[True] * self.one_pass(focused_tokens)

    def passes(self, sampling: Sampling) -> Counter[bool]:
        """How many passes the real sampler makes, by whether they are on chosen tokens only."""
        key = repr((sampling, self.recipe.shortcuts(sampling.quality)))
        if key not in self._passes:
            tally = self._passes[key] = Counter()

            def record(executor: Any, *args: Any, **kwargs: Any) -> Any:
                tally[TOKENS in kwargs] += 1
                return executor(*args, **kwargs)

            model = self._narrow.clone()
            model.add_wrapper(WrappersMP.DIFFUSION_MODEL, record)
            conditioning = to_conditioning({self.recipe.family: self._inputs})
            with torch.inference_mode():
                sample(model, Conditioned(conditioning, 0 * self._inputs["reference"]), sampling)
        return self._passes[key]

    def _count_pass(self, model: Any, tokens: int) -> int:
        inputs = {
            name: meta(*x.shape[:2], 1, 2, 2 * tokens) if x.ndim == 5 else meta(*x.shape)
            for name, x in self._inputs.items()
        }
        inputs["object"] = self._inputs["object"]
        step = meta_step(model, inputs["reference"], inputs)
        return count(partial(recipe_of(model).predict, step))


def vae_flops(direction: str, frames: int, cells: int) -> float:
    """Of Wan 2.1's, for so many latent frames of so many cells."""
    two, three = (_vae_curve(direction, length)(cells) for length in (2, 3))
    return two + (frames - 2) * (three - two)


def count_vae(direction: str, frames: int, cells: int) -> int:
    if direction == "encode":
        x = meta(1, 3, 4 * frames - 3, CELL, CELL * cells)
    else:
        x = meta(1, 16, frames, 1, cells)
    return count(partial(getattr(_vae_network(), direction), x))


@cache
def _vae_network() -> Any:
    network = shapes_only_vae("wan2.1").first_stage_model.float()
    for layer in network.modules():
        if isinstance(layer, AttentionBlock):
            # The host's choice for a CPU asks the device how much memory is free.
            layer.optimized_attention = pytorch_attention
    return network


@cache
def _vae_curve(direction: str, frames: int) -> Curve:
    return quadratic(partial(count_vae, direction, frames))


@torch.inference_mode()
def _narrow_inputs(recipe: Any) -> tuple[Inputs, int]:
    """For one small frame, and how many encodes they took."""
    weights = WanVAE(dim=4, z_dim=16, **TIME_HALVINGS).state_dict()
    vae, encodes = VAE(sd={key: torch.zeros_like(w) for key, w in weights.items()}), []
    vae.first_stage_model.encoder.register_forward_hook(lambda *_: encodes.append(1))
    frame = torch.zeros(1, TOKEN, TOKEN, 3)
    inputs = recipe.encode(frame, frame[..., 0] == 0, vae)
    texts = {name: torch.zeros(1, TEXT_TOKENS, 4096) for name in recipe.prompts}
    return inputs | texts | {"object": torch.zeros(1, IMAGE_WIDTH)}, len(encodes)

"""nano: a GenEraser small enough to train and run on a CPU, in pixel space.

So small a DiT learns where an effect is long before it learns to paint what is behind. So its
masked video is pooled over time into a clean plate and an echo, and it predicts a gated residual
towards that plate. Time thus reaches it through those two, and each frame is one item of the batch.
"""

from collections.abc import Sequence
from typing import Any, ClassVar

import comfy.latent_formats
import comfy.sd
import comfy.supported_models
import numpy as np
import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor

from ..finish.plate_views import Plates
from ..model.branches import Conditions
from ..model.patch import Inputs
from ..shot.images import Image, Mask
from ..shot.plan import Canvas, Window
from ..shot.reel import Reel
from ..text.bipartite import WITH, split_prompt
from ..text.words import embed_words, meanings
from .base import Reader, Scouting
from .expert import ExpertRecipe
from .nano_clues import CLUES, TRAITS, clues, traits
from .nano_echo import echoes
from .quality import Shortcuts

PATCH = 8
# The channels of a nano that version 0.1.0 trained.
FIRST_INPUTS, FIRST_OUTPUTS = 14, 6
# The usual size of what nano changes, in its -1..1 pixels.
CHANGE = 0.25
# Sampling steepens and raises the gate. Half a shadow looks worse than none or all of it, and where
# the gate opens on plain background, finishing puts real pixels back.
DECISIVENESS, BOLDNESS = 1.5, 1.5
# Effects that may brighten the picture, so that a bright view is no cleaner than a dark one.
NOT_SHADOWS = {"reflection", "mirror", "light", "smoke", "deformation"}


class Pixels(comfy.latent_formats.LatentFormat):
    latent_channels = 3
    latent_dimensions = 3
    spacial_downscale_ratio = 1
    latent_rgb_factors = np.eye(3).tolist()


class PixelWan(comfy.supported_models.WAN21_T2V):
    latent_format = Pixels
    # Half precision is too coarse for the faint differences that it works from.
    supported_inference_dtypes = (torch.float32,)


def pixel_vae() -> Any:
    """The host's pass-through VAE, set to make each frame a clip of its own."""
    vae = comfy.sd.VAE(sd={"pixel_space_vae": torch.tensor(1.0)}, dtype=torch.float32)
    vae.latent_dim, vae.not_video = 3, True
    return vae


def pixel_latent(frames: Sequence[Image]) -> Tensor:
    """What pixel_vae encodes these frames to."""
    return rearrange(torch.from_numpy(np.stack(frames)) * 2 - 1, "t h w c -> t c 1 h w")


def pooled_latent(
    frames: Sequence[Image], masks: Sequence[Mask], plates: Sequence[Image]
) -> Tensor:
    """nano's x_m: each frame's plate, and its echo on the same scale."""
    echo = torch.from_numpy(np.stack(echoes(frames, masks, plates))) * 2
    return torch.cat([pixel_latent(plates), rearrange(echo, "t h w c -> t c 1 h w")], dim=1)


def mask_latent(masks: Sequence[Mask]) -> Tensor:
    return rearrange(torch.from_numpy(np.stack(masks)).float(), "t h w -> t 1 1 h w")


class Nano(ExpertRecipe):
    canvas = Canvas(area=144 * 88, grid=8, frames=33, overlap=4)
    scouting = Scouting(share=1, steps=2)
    steps = 40
    standard = Shortcuts(steps=2, guided=False)
    draft = Shortcuts(steps=1, guided=False)
    host_config = PixelWan
    layout: ClassVar[dict[str, Any]] = {
        "in_dim": 7 + CLUES,
        "out_dim": 7 + TRAITS,
        "patch_size": (1, PATCH, PATCH),
    }
    vae_name = "the VAE output of the GenEraser Nano Loader"

    def embed_text(self, prompt: str, clip: Any) -> tuple[Tensor, Tensor]:
        text = embed_words(prompt, self.config.vocabulary)
        return text, torch.zeros_like(text)

    def reader(self, reel: Reel, vae: Any, clip: Any, prompt: str) -> Reader:
        """Told of no effect, it looks for a shadow: left to guess, it dims bright scenery."""
        if WITH not in prompt and not self._names(prompt, NOT_SHADOWS):
            prompt = f"shadow {prompt}"
        text, unshade = self.embed_text(prompt, clip), not self._names(prompt, NOT_SHADOWS)
        plates = Plates(reel)

        def read(window: Window) -> Inputs:
            frames, masks = reel.crop(window)
            pooled = pooled_latent(frames, masks, plates.of(window, frames, masks, unshade))
            video = pixel_latent(frames), mask_latent(masks), pooled
            return Conditions(*video, *text)._asdict()

        return read

    def _names(self, prompt: str, words: set[str]) -> bool:
        vocabulary = self.config.vocabulary
        named = meanings(split_prompt(prompt)[0], vocabulary)
        return any(vocabulary[index].split()[0] in words for index in named)

    def upgraded(self, name: str, tensor: Tensor) -> Tensor:
        """Channels that a nano was trained without get zeros, which leave its result as it was."""
        if name.endswith("patch_embedding.weight") and tensor.shape[1:2] == (FIRST_INPUTS,):
            return F.pad(tensor, (0, 0) * 3 + (0, self.layout["in_dim"] - FIRST_INPUTS))
        if "head.head." in name and tensor.shape[:1] == (PATCH**2 * FIRST_OUTPUTS,):
            rows = rearrange(tensor, "(pixel c) ... -> ... pixel c", c=FIRST_OUTPUTS)
            rows = F.pad(rows, (0, self.layout["out_dim"] - FIRST_OUTPUTS))
            return rearrange(rows, "... pixel c -> (pixel c) ...").contiguous()
        return tensor

    def dit_input(self, x: Tensor, sigma: Tensor, conditions: Conditions) -> Tensor:
        """[x_t, x_ref, m] at like sizes. The clues add x_m, as its difference from x_ref."""
        reference, mask = conditions.reference, conditions.mask
        sigma = rearrange(sigma, "b -> b 1 1 1 1")
        # Wiener scaling: x_t's evidence of a change, which fades to nothing in pure noise.
        signal = (1 - sigma) * CHANGE
        evidence = (x - (1 - sigma) * _base(conditions)) * signal / (signal**2 + sigma**2)
        return torch.cat([evidence, reference / 2, 2 * mask], dim=1)

    def clues(self, conditions: Conditions) -> Tensor:
        return clues(conditions.reference, conditions.mask, _plate(conditions), _echo(conditions))

    def velocity(self, output: Tensor, x: Tensor, sigma: Tensor, conditions: Conditions) -> Tensor:
        gate, change = _predict(output, conditions)
        clean = _base(conditions) + torch.sigmoid(DECISIVENESS * gate + BOLDNESS) * change
        return (x - clean) / rearrange(sigma, "b -> b 1 1 1 1").clamp(min=1e-6)

    def loss(self, output: Tensor, clean: Tensor, affected: Tensor, seen: Conditions) -> Tensor:
        """The error in x0, and in the gate against the pixels that the object really affects."""
        gate, change = _predict(output, seen)
        predicted = _base(seen) + torch.sigmoid(gate) * change
        # The gate matters most where opening it, or not, changes the picture.
        stake = torch.maximum((_plate(seen) - seen.reference).abs(), (clean - seen.reference).abs())
        weight = 0.3 + 2 * (stake.mean(dim=1, keepdim=True) / CHANGE).clamp(max=1) * (1 - seen.mask)
        missed = F.binary_cross_entropy_with_logits(gate, affected, weight, reduction="none")
        error = F.smooth_l1_loss(predicted, clean, beta=0.2, reduction="none")
        losses = (missed + 12 * error * (1 - 0.6 * seen.mask)).flatten(1).mean(dim=1)
        # The logarithm, as in PSNR, keeps scenes where little can be known from drowning the rest.
        return (losses + 0.03).log().mean()


def _plate(conditions: Conditions) -> Tensor:
    """The text branch's x_m is all zero, and stands for no plate at all."""
    given = conditions.masked.flatten(1).any(dim=1)
    given = rearrange(given, "b -> b 1 1 1 1")
    return torch.where(given, conditions.masked[:, :3], conditions.reference)


def _echo(conditions: Conditions) -> Tensor:
    return conditions.masked[:, 3:]


def _base(conditions: Conditions) -> Tensor:
    """The prediction with the gate shut: the reference, and the plate under the mask."""
    return torch.lerp(conditions.reference, conditions.masked[:, :3], conditions.mask)


def _predict(output: Tensor, conditions: Conditions) -> tuple[Tensor, Tensor]:
    """The gate's logit, and the change behind it: move to the plate, undo the echo, and relight.

    A token is too narrow to tell its 64 pixels apart, so it also says what each trait counts for.
    """
    gate, distrust, gain, colour, smooth = output.split([1, 1, 1, 3, 1 + TRAITS], dim=1)
    undoing, weights = _between_tokens(smooth).split([1, TRAITS], dim=1)
    base, plate, echo = _base(conditions), _plate(conditions), _echo(conditions)
    votes = weights * traits(base, plate, echo)
    gate = gate + votes[:, :-1].sum(dim=1, keepdim=True)
    distrust = distrust + votes[:, -1:]
    relighting = CHANGE * (gain * (base + 1) + colour / 2) - undoing * echo[:, :3]
    return 3 * gate - 2, (1 - distrust) * (plate - base) + relighting


def _between_tokens(maps: Tensor) -> Tensor:
    """Each token's mean, interpolated, so that no patch shows its edges."""
    means = F.avg_pool2d(maps[:, :, 0], PATCH)
    return F.interpolate(means, maps.shape[-2:], mode="bilinear")[:, :, None]

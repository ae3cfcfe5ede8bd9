"""The paper's models: GenEraser on Wan2.1 1.3B and on Wan2.2 5B."""

from typing import Any, ClassVar

import comfy.supported_models
import numpy as np
import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor

from ..errors import GenEraserError
from ..shot.plan import Canvas, Window
from ..shot.shot import Shot
from .base import Recipe

FRAMES_PER_LATENT = 4
GREY = 0.5


def fold_mask(mask: Tensor, downscale: int) -> Tensor:
    """m: from 4n+1 frames to [1, 4, n+1, h, w], each frame a channel, so a fast object survives."""
    small = F.avg_pool2d(mask, downscale)
    # The VAE gives frame 0 a latent frame to itself.
    small = torch.cat([small[:1].expand(FRAMES_PER_LATENT - 1, -1, -1), small])
    return rearrange(small, "(t c) h w -> 1 c t h w", c=FRAMES_PER_LATENT)


def pad_frames(frames: Tensor) -> Tensor:
    """Repeats the last frame up to 4n+1; the VAE would silently cut down to that."""
    missing = (1 - len(frames)) % FRAMES_PER_LATENT
    return torch.cat([frames, *[frames[-1:]] * missing])


class WanRecipe(Recipe):
    steps = 40

    def embed_text(self, prompt: str, clip: Any) -> tuple[Tensor, Tensor]:
        if clip is None:
            raise GenEraserError(
                f"This {self.config.family} model reads text through umt5. Connect a CLIP: "
                "Load CLIP with umt5_xxl and the type wan."
            )
        texts = [clip.encode_from_tokens(clip.tokenize(text)) for text in (prompt, "")]
        if texts[0].shape[-1] != self.config.transformer.text_dim:
            raise GenEraserError(
                "Wrong text encoder. Use Load CLIP with umt5_xxl and the type wan."
            )
        length = max(text.shape[1] for text in texts)
        text, empty = (F.pad(text, (0, 0, 0, length - text.shape[1])) for text in texts)
        return text, empty

    def encode(self, shot: Shot, window: Window, vae: Any) -> tuple[Tensor, Tensor, Tensor]:
        video, mask = (pad_frames(torch.from_numpy(np.stack(part))) for part in shot.crop(window))
        latent_format = self.host_config.latent_format()
        reference, masked = (
            latent_format.process_in(vae.encode(pixels).float())
            for pixels in (video, video.masked_fill(mask[..., None], GREY))
        )
        return reference, fold_mask(mask.float(), latent_format.spacial_downscale_ratio), masked


class Wan21(WanRecipe):
    canvas = Canvas(area=832 * 480, grid=16, frames=81, overlap=8)
    host_config = comfy.supported_models.WAN21_T2V
    layout: ClassVar[dict[str, Any]] = {"in_dim": 52, "out_dim": 16, "patch_size": (1, 2, 2)}
    vae_name = "Load VAE with wan_2.1_vae.safetensors"


class Wan22(WanRecipe):
    canvas = Canvas(area=832 * 480, grid=32, frames=81, overlap=8)
    host_config = comfy.supported_models.WAN22_T2V
    layout: ClassVar[dict[str, Any]] = {"in_dim": 148, "out_dim": 48, "patch_size": (1, 2, 2)}
    vae_name = "Load VAE with wan2.2_vae.safetensors"

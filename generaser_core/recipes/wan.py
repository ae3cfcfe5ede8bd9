"""The paper's models: GenEraser on Wan2.1 1.3B and on Wan2.2 5B."""

from collections.abc import Sequence
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

import comfy.supported_models
import numpy as np
import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor

from ..errors import GenEraserError
from ..model.branches import Conditions
from ..model.checkpoint import ExpertConfig
from ..model.patch import Inputs
from ..shot.plan import Canvas, Window
from ..shot.reel import Reel
from .base import Reader
from .expert import ExpertRecipe
from .files import WAN22_VAE, WAN_VAE, ModelFile

FRAMES_PER_LATENT = 4
GREY = 0.5


def fold_frames(maps: Tensor) -> Tensor:
    """From 4n+1 frames to [1, 4, n+1, h, w], each frame a channel, so a fast object survives."""
    # The VAE gives frame 0 a latent frame to itself.
    maps = torch.cat([maps[:1].expand(FRAMES_PER_LATENT - 1, -1, -1), maps])
    return rearrange(maps, "(t c) h w -> 1 c t h w", c=FRAMES_PER_LATENT)


def fold_mask(mask: Tensor, downscale: int) -> Tensor:
    """m: how much of each latent cell the object covers."""
    return fold_frames(F.avg_pool2d(mask, downscale))


def window_tensors(reel: Reel, window: Window) -> tuple[Tensor, Tensor]:
    """Video [t, h, w, 3] and mask [t, h, w], padded: the VAE would silently cut down to 4n+1."""
    missing = window.padded_length - len(window.frames)
    video, mask = (torch.from_numpy(np.stack(p + p[-1:] * missing)) for p in reel.crop(window))
    return video, mask


def blank(video: Tensor, mask: Tensor) -> Tensor:
    return video.masked_fill(mask[..., None], GREY)


def embed_umt5(clip: Any, texts: Sequence[str], width: int, length: int = 0) -> list[Tensor]:
    """Padded with zeros to `length` tokens, or else to the longest."""
    embedded = [clip.encode_from_tokens(clip.tokenize(text)) for text in texts]
    if embedded[0].shape[-1] != width:
        raise GenEraserError("Wrong text encoder. Use Load CLIP with umt5_xxl and the type wan.")
    length = length or max(text.shape[1] for text in embedded)
    return [F.pad(text, (0, 0, 0, length - text.shape[1])) for text in embedded]


class WanRecipe(ExpertRecipe):
    vae_file: ClassVar[ModelFile]
    steps = 40

    def __init__(self, config: ExpertConfig) -> None:
        super().__init__(config)
        self._embedded: WeakKeyDictionary[Any, dict[str, tuple[Tensor, Tensor]]] = (
            WeakKeyDictionary()
        )

    def embed_text(self, prompt: str, clip: Any) -> tuple[Tensor, Tensor]:
        if clip is None:
            raise GenEraserError(
                f"This {self.family} model reads text through umt5. Connect a CLIP: "
                "Load CLIP with umt5_xxl and the type wan."
            )
        # umt5 would push the DiT off the device for each window, so the last text is kept.
        if prompt not in self._embedded.get(clip, {}):
            text, empty = embed_umt5(clip, (prompt, ""), self.config.transformer.text_dim)
            self._embedded[clip] = {prompt: (text, empty)}
        return self._embedded[clip][prompt]

    def reader(self, reel: Reel, vae: Any, clip: Any, prompt: str) -> Reader:
        text = self.embed_text(prompt, clip)

        def read(window: Window) -> Inputs:
            return Conditions(*self.encode(*window_tensors(reel, window), vae), *text)._asdict()

        return read

    def encode(self, video: Tensor, mask: Tensor, vae: Any) -> tuple[Tensor, Tensor, Tensor]:
        """x_ref, m and x_m, from 4n+1 frames [t, h, w, 3] and their mask [t, h, w]."""
        folded = fold_mask(mask.float(), self.latent_format.spacial_downscale_ratio)
        return self.to_latent(video, vae), folded, self.to_latent(blank(video, mask), vae)


class Wan21(WanRecipe):
    canvas = Canvas(area=832 * 480, grid=16, frames=81, overlap=8)
    host_config = comfy.supported_models.WAN21_T2V
    layout: ClassVar[dict[str, Any]] = {"in_dim": 52, "out_dim": 16, "patch_size": (1, 2, 2)}
    vae_file, vae_name = WAN_VAE, f"Load VAE with {WAN_VAE.name}"


class Wan22(WanRecipe):
    canvas = Canvas(area=832 * 480, grid=32, frames=81, overlap=8)
    host_config = comfy.supported_models.WAN22_T2V
    layout: ClassVar[dict[str, Any]] = {"in_dim": 148, "out_dim": 48, "patch_size": (1, 2, 2)}
    vae_file, vae_name = WAN22_VAE, f"Load VAE with {WAN22_VAE.name}"

"""MiniMax-Remover: Wan2.1 1.3B without text or cross-attention, distilled to a few steps."""

from dataclasses import replace
from typing import Any, ClassVar

import comfy.supported_models
import torch
from torch import Tensor, nn

from ...model.step import Inputs, Step
from ...shot.plan import Canvas
from ..files import ModelFile
from ..quality import DRAFT
from ..wan import blank
from .base import even_sigmas
from .fine_tune import FineTune

# Where diffusers 0.33, which the authors pin, starts UniPC.
FIRST_TIME = 0.999


class NoAttention(nn.Module):
    """Adds nothing, where a Wan block adds what it reads in the text."""

    def forward(self, *args: Any, **kwargs: Any) -> int:
        return 0


class MiniMax(FineTune):
    name = "minimax"
    family = "MiniMax-Remover"
    summary = "Fast, at 480p. Fills the mask only: it was not trained to remove effects."
    licence, commercial = "CC BY-NC 4.0", False
    files: ClassVar = {
        "weights": ModelFile(
            "diffusion_models",
            "zibojia/minimax-remover",
            "transformer/diffusion_pytorch_model.safetensors",
            saved_as="minimax_remover.safetensors",
        )
    }
    renames: ClassVar = {
        r"^condition_embedder\.time_embedder\.linear_1": "time_embedding.0",
        r"^condition_embedder\.time_embedder\.linear_2": "time_embedding.2",
        r"^condition_embedder\.time_proj": "time_projection.1",
        r"^proj_out": "head.head",
        r"^scale_shift_table": "head.modulation",
        r"scale_shift_table": "modulation",
        r"attn1\.to_out\.0": "self_attn.o",
        r"attn1\.(to_)?": "self_attn.",
        r"ffn\.net\.(\d)(\.proj)?": r"ffn.\1",
    }
    host_config = comfy.supported_models.WAN21_T2V
    layout: ClassVar = {"in_dim": 48, "cross_attn_norm": False}
    canvas = Canvas(area=832 * 480, grid=16, frames=81, overlap=8)
    scouting = None
    dilation = 6
    steps = 12
    shift = 3.0
    # This lands much nearer the authors' UniPC than the host's own UniPC does.
    sampler = "dpmpp_2m"
    # It was distilled to work in as few as six steps. Then much of its cost is the VAE's, which
    # only fewer pixels lower.
    draft = replace(DRAFT, steps=6, pixels=0.5)

    def adapt(self, dit: Any) -> None:
        dit.text_embedding = nn.Identity()
        for block in dit.blocks:
            block.cross_attn = NoAttention()

    def encode(self, video: Tensor, mask: Tensor, vae: Any) -> Inputs:
        return {
            "reference": self.to_latent(blank(video, mask), vae),
            "mask_video": self.mask_to_latent(mask, vae),
            "mask": self.mask_on_grid(mask),
        }

    def sigmas(self, model_sampling: Any, steps: int) -> Tensor:
        return even_sigmas(model_sampling, steps, FIRST_TIME)

    def predict(self, step: Step) -> Tensor:
        x = torch.cat([step.x, step.inputs["reference"], step.inputs["mask_video"]], dim=1)
        # The authors' scheduler keeps its timesteps as integers.
        return step._replace(timestep=step.timestep.floor()).run(x, None)

"""ROSE: a fine-tune of Wan2.1-Fun-1.3B-InP that sees the whole video, object included."""

from typing import Any, ClassVar

import comfy.supported_models
import torch
import torch.nn.functional as F
from torch import Tensor

from ...model.step import Inputs, Step
from ...shot.plan import Canvas
from ..files import UMT5, ModelFile
from ..wan import fold_frames
from .base import blank_image_features
from .fine_tune import FineTune


class Rose(FineTune):
    name = "rose"
    family = "ROSE"
    summary = "Trained on rendered pairs with shadows, reflections, light and mirrors, at 480p."
    files: ClassVar = {
        "weights": ModelFile(
            "diffusion_models",
            "Kunbyte/ROSE",
            "diffusion_pytorch_model.safetensors",
            saved_as="rose.safetensors",
        )
    }
    parts: ClassVar = {"clip": UMT5}
    # The authors' negative is empty too, so their CFG of 6 changes nothing: one pass is enough.
    prompts: ClassVar = {"text": ""}
    host_config = comfy.supported_models.WAN21_I2V
    layout: ClassVar = {"model_type": "i2v", "in_dim": 36}
    canvas = Canvas(area=720 * 480, grid=16, frames=49, overlap=8, frame_step=16)
    steps = 50
    scheduler = "normal"

    def encode(self, video: Tensor, mask: Tensor, vae: Any) -> Inputs:
        reference = self.to_latent(video, vae)
        keep = F.interpolate(fold_frames(~mask).float(), reference.shape[2:], mode="trilinear")
        return {"reference": reference, "keep": keep, "mask": self.mask_on_grid(mask)}

    def predict(self, step: Step) -> Tensor:
        x = torch.cat([step.x, step.inputs["keep"], step.inputs["reference"]], dim=1)
        # With no image features at all, the host would send the text through both attentions.
        # The authors give 257 blank ones, and attention over equal tokens is attention over one.
        return step.run(x, step.inputs["text"], clip_fea=blank_image_features(x, 1))

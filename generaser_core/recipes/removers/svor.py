"""SVOR: two LoRAs on Wan2.1-VACE-1.3B, which is told of the video through its VACE context."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import comfy.supported_models
import torch
from einops import rearrange
from torch import Tensor

from ...errors import GenEraserError
from ...model.guidance import extrapolate
from ...model.step import Inputs, Step
from ...shot.plan import Canvas
from ..files import UMT5, ModelFile, repackaged
from ..wan import GREY, blank, fold_frames
from .add_on import AddOn, add_lora

CFG = 6.0
# The authors paint the object over in 8 bits, which lands half a level above VACE's own grey.
PAINT = 128 / 255
PROMPT = "Remove the target and fill the content appropriately"
# Wan's standard negative prompt, which is written with full-width commas.
NEGATIVE = (
    "色调艳丽 过曝 静态 细节模糊不清 字幕 风格 作品 画作 画面 静止 整体发灰 最差质量 低质量 "
    "JPEG压缩残留 丑陋的 残缺的 多余的手指 画得不好的手部 画得不好的脸部 畸形的 毁容的 "
    "形态畸形的肢体 手指融合 静止不动的画面 杂乱的背景 三条腿 背景人很多 倒着走"
).replace(" ", "\N{FULLWIDTH COMMA}")


def pack_mask(mask: Tensor) -> Tensor:
    """A channel for each pixel of a latent cell: 1 if any of the cell's frames has the object."""
    merged = fold_frames(mask).any(dim=1).float()
    return rearrange(merged, "b t (h y) (w x) -> b (y x) t h w", y=8, x=8)


class Svor(AddOn):
    name = "svor"
    family = "SVOR"
    summary = "The default for a GPU. Removes shadows and reflections, at 720p."
    files: ClassVar = {
        stage: ModelFile("loras", "HigherHu/SVOR", f"remove_model_{stage}.safetensors")
        for stage in ("stage1", "stage2")
    }
    parts: ClassVar = {
        "base": repackaged(
            "diffusion_models",
            "wan2.1_vace_1.3B_fp16.safetensors",
            "Wan2.1-VACE-1.3B/diffusion_pytorch_model.safetensors",
        ),
        "clip": UMT5,
    }
    prompts: ClassVar = {"text": PROMPT, "negative": NEGATIVE}
    host_config = comfy.supported_models.WAN21_Vace
    canvas = Canvas(area=1280 * 720, grid=16, frames=81, overlap=8)
    dilation = 6
    steps = 20
    scheduler = "normal"

    @classmethod
    def load(cls, base: Any, clip: Any, stage1: Path, stage2: Path) -> Any:
        if stage1.samefile(stage2):
            raise GenEraserError(
                f"Both stages are {stage1.name}. SVOR needs {cls.files['stage1'].name} and "
                f"{cls.files['stage2'].name}, once each."
            )
        model = cls.clone_base(base)
        for path in (stage1, stage2):
            add_lora(model, cls.read(path), lambda name: "lora_unet__" + name.replace(".", "_"), {})
        return cls().attach(model, clip)

    def encode(self, video: Tensor, mask: Tensor, vae: Any) -> Inputs:
        # Unlike in stock VACE, the object is hidden from the reactive half as well.
        reactive = torch.where(mask[..., None], PAINT, GREY).expand_as(video)
        return {
            "reference": self.to_latent(blank(video, mask), vae),
            "reactive": self.to_latent(reactive, vae),
            "mask": pack_mask(mask),
        }

    def predict(self, step: Step) -> Tensor:
        return _run(step, "text")

    def guide(self, step: Step, unguided: Callable[[], Tensor]) -> Tensor:
        positive = unguided()
        if step.guidance.mode == "single":
            return positive
        return extrapolate(_run(step.as_negative(), "negative"), positive, CFG)


def _run(step: Step, text: str) -> Tensor:
    context = torch.cat([step.inputs[name] for name in ("reference", "reactive", "mask")], 1)
    # The host takes a list of contexts, along the second axis.
    vace = {"vace_context": context[:, None], "vace_strength": [1.0]}
    # A copy, because the host's EasyCache writes its answer into the tensor that it is given.
    return step.run(step.x.clone(), step.inputs[text], **vace).float()

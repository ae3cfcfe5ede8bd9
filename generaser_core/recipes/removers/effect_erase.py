"""EffectErase: a LoRA on Wan2.1-Fun-1.3B-InP, with a picture of the object inside its prompt."""

from collections import OrderedDict
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import comfy.model_management
import comfy.supported_models
import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor, nn

from ...errors import GenEraserError
from ...model.denoiser import Block, Options, wrap_blocks
from ...model.step import Inputs, Step
from ...shot.box import Box
from ...shot.images import Image, Mask
from ...shot.plan import Canvas, Window
from ...shot.reel import Reel, crop_frame
from ..base import Reader
from ..files import UMT5, ModelFile, repackaged
from ..weights import Shapes, Weights, shapes_of
from .add_on import AddOn, add_lora
from .base import IMAGE_TOKENS, IMAGE_WIDTH, blank_image_features, even_sigmas

PROMPT = "Remove the specified object and all related effects, then restore a clean background."
OBJECT_POSITION = 4
EMBEDDING, CONNECTOR = "remove_condition_adapter.proj.", "task_fg_tokenizer."
# For inserting objects, and for a loss in training. Removal reads neither.
UNUSED = "insert_condition_adapter.", "CrossAttHeadProb."
RENAMES = {
    rf"^.*\.(?={'|'.join((EMBEDDING, CONNECTOR, *UNUSED))})": "",
    r"^(pipe\.dit|diffusion_model)\.": "",
    r"\.lora_A(\.\w+)?\.weight$": ".lora_down.weight",
    r"\.lora_B(\.\w+)?\.weight$": ".lora_up.weight",
}


class Connector(nn.Module):
    """From CLIP's class token to an embedded text token. The layers' names are the file's."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.mlp1, self.mlp2 = _mlp(IMAGE_WIDTH, dim), _mlp(dim, dim)
        self.layer_norm = nn.LayerNorm(dim)

    def forward(self, token: Tensor) -> Any:
        hidden = self.mlp1(token)
        return self.layer_norm(hidden + self.mlp2(hidden))


def _mlp(width: int, dim: int) -> nn.Module:
    layers = nn.LayerNorm(width), nn.Linear(width, dim), nn.GELU(), nn.Linear(dim, dim)
    return nn.Sequential(OrderedDict(zip(("layernorm", "fc1", "gelu", "fc2"), layers, strict=True)))


def portrait(reel: Reel, window: Window, side: int) -> Tensor:
    """The object as it first appears in the window, centred on a black square: [1, 3, h, w]."""
    frame, mask = _first_sight(reel, window)
    box = Box.around(mask)
    cut_out = torch.from_numpy(frame[box.slices] * mask[box.slices][..., None])
    cut_out = rearrange(cut_out, "h w c -> 1 c h w")
    across, down = (max(box.size) - length for length in box.size)
    square = F.pad(cut_out, (across - across // 2, across // 2, down - down // 2, down // 2))
    return F.interpolate(square, (side, side), mode="bilinear")


def _first_sight(reel: Reel, window: Window) -> tuple[Image, Mask]:
    shot = reel.shot
    for index, box in zip(window.frames, window.boxes, strict=True):
        if shot.masks[index].within(box).any():
            return crop_frame(shot, index, reel.pictures[index], box, box.size)
    # Only its effects reach into this window.
    index = min(shot.present, key=lambda index: abs(index - window.frames.start))
    box = shot.masks[index].box
    return crop_frame(shot, index, shot.footage.cursor()(index), box, box.size)


class EffectErase(AddOn):
    name = "effecterase"
    family = "EffectErase"
    summary = "Trained on filmed and rendered pairs with many kinds of effect, at 480p."
    licence, commercial = "CC BY-NC 4.0", False
    files: ClassVar = {"weights": ModelFile("loras", "FudanCVL/EffectErase", "EffectErase.ckpt")}
    parts: ClassVar = {
        "base": repackaged(
            "diffusion_models",
            "wan2.1_fun_inp_1.3B_bf16.safetensors",
            "Wan2.1-Fun-1.3B-InP/diffusion_pytorch_model.safetensors",
        ),
        "clip": UMT5,
        "clip_vision": repackaged("clip_vision", "clip_vision_h.safetensors"),
    }
    prompts: ClassVar = {"text": PROMPT}
    host_config = comfy.supported_models.WAN21_I2V
    canvas = Canvas(area=832 * 480, grid=16, frames=81, overlap=8)
    steps = 50

    def __init__(self, clip_vision: Any, connector: Connector) -> None:
        self.clip_vision, self.connector = clip_vision, connector

    @classmethod
    def load(cls, base: Any, clip: Any, clip_vision: Any, weights: Path) -> Any:
        if clip_vision.config.get("hidden_size") != IMAGE_WIDTH:
            raise GenEraserError(
                f"Wrong image encoder. Use Load CLIP Vision with {cls.parts['clip_vision'].name}."
            )
        model, file = cls.clone_base(base), cls.read(weights).renamed(RENAMES)
        dim = model.model.diffusion_model.dim
        with torch.device("meta"):
            connector = Connector(dim)
        modules: Shapes = {EMBEDDING + "weight": (dim, 48, 1, 2, 2), EMBEDDING + "bias": (dim,)}
        modules |= shapes_of(connector.state_dict(prefix=CONNECTOR))
        modules |= {
            k: shape for k, shape in shapes_of(file.weights).items() if k.startswith(UNUSED)
        }
        add_lora(model, file, lambda name: name, modules)
        _replace_patch_embedding(model, _under(EMBEDDING, file.weights))
        connector.load_state_dict(_under(CONNECTOR, file.weights), assign=True)
        return cls(clip_vision, connector.requires_grad_(False)).attach(model, clip)

    def reader(self, reel: Reel, vae: Any, clip: Any, prompt: str) -> Reader:
        shared = super().reader(reel, vae, clip, prompt)

        def read(window: Window) -> Inputs:
            picture = portrait(reel, window, self.clip_vision.image_size)
            return shared(window) | {"object": _class_token(self.clip_vision, picture)}

        return read

    def encode(self, video: Tensor, mask: Tensor, vae: Any) -> Inputs:
        return {
            "reference": self.to_latent(video, vae),
            "mask_video": self.mask_to_latent(mask, vae),
            "mask": self.mask_on_grid(mask),
        }

    def sigmas(self, model_sampling: Any, steps: int) -> Tensor:
        return even_sigmas(model_sampling, steps)

    def predict(self, step: Step) -> Tensor:
        x = torch.cat([step.x, step.inputs["reference"], step.inputs["mask_video"]], dim=1)
        # One token through four small layers: not worth a place on the GPU.
        token = self.connector(step.inputs["object"].cpu().float()).to(x)
        wrappers = [partial(_show_object, token)] * len(step.network.blocks)
        step = step._replace(options=step.options | wrap_blocks(step.options, wrappers))
        return step.run(x, step.inputs["text"], clip_fea=blank_image_features(x, IMAGE_TOKENS))


def _show_object(token: Tensor, block: Block, args: Options) -> Options:
    """The authors give no image, yet their blocks still take the first 257 tokens for one.

    So the text's own first 257 go through the image attention. Blank image features make the host
    split at the same place, and are dropped here.
    """
    text = args["txt"][:, IMAGE_TOKENS:].clone()
    text[:, OBJECT_POSITION] = token
    return block(args | {"txt": text})


def _class_token(vision: Any, picture: Tensor) -> Tensor:
    """After the last block and before the norm. encode_image would round the picture to 8 bits."""
    comfy.model_management.load_models_gpu([vision.patcher])
    mean, std = (torch.tensor(v)[:, None, None] for v in (vision.image_mean, vision.image_std))
    hidden: Tensor = vision.model(pixel_values=((picture - mean) / std).to(vision.load_device))[0]
    return hidden[:, 0].cpu()


def _replace_patch_embedding(model: Any, layer: Weights) -> None:
    """As a weight patch, which the host undoes for the base's other users: 0 * old + new."""
    patches = {
        f"diffusion_model.patch_embedding.{key}": ("diff", (tensor, {"pad_weight": True}))
        for key, tensor in layer.items()
    }
    model.add_patches(patches, strength_model=0.0)


def _under(prefix: str, weights: Weights) -> Weights:
    return {k.removeprefix(prefix): v.float() for k, v in weights.items() if k.startswith(prefix)}

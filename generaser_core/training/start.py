"""From a published Wan to GenEraser's layout, such that step 0 computes what that model does."""

from pathlib import Path

import comfy.model_detection
import torch
import torch.nn.functional as F
from comfy.ldm.wan.model import MLPProj
from torch import Tensor

from ..model.checkpoint import Transformer
from ..recipes.expert import ExpertRecipe
from ..recipes.lora import base_layout
from ..recipes.network import weight_shapes
from ..recipes.removers.base import IMAGE_WIDTH
from ..recipes.wan_rose import Wan21Rose
from ..recipes.weights import WeightFile, Weights, reading

BASES = {
    "wan2.1": "a Wan2.1 text-to-video model",
    "wan2.1-rose": "ROSE",
    "wan2.2": "Wan2.2 TI2V 5B",
}
EMBEDDING, BIAS = "patch_embedding.weight", "patch_embedding.bias"


def read_base(path: Path, family: str) -> WeightFile:
    wanted = f"{BASES[family]}, whole and unquantised, which the family {family} starts from"
    return WeightFile.read(path, wanted).renamed({r"^model\.diffusion_model\.": ""})


def base_sizes(base: WeightFile) -> Transformer:
    """As the host reads them off the weights."""
    if "head.modulation" not in base.weights:
        raise base.mix_up("it lacks the head of that network")
    with reading(base.path):
        found = comfy.model_detection.detect_unet_config(base.weights, "")
        return Transformer(**{key: found[key] for key in Transformer.model_fields if key in found})


def starting_weights(base: WeightFile, recipe: ExpertRecipe) -> Weights:
    """For stage I. The input channels that the base does not have start at zero."""
    base.check({k: v for k, v in weight_shapes(recipe, base_layout(recipe)).items() if _is_dit(k)})
    weights = dict(base.weights)
    if isinstance(recipe, Wan21Rose):
        weights = _without_image_attention(weights, recipe.config.transformer)
        weights |= _rose_embedding(weights[EMBEDDING].float(), weights[BIAS].float())
    added = recipe.layout["in_dim"] - weights[EMBEDDING].shape[1]
    return weights | {EMBEDDING: F.pad(weights[EMBEDDING], (0, 0, 0, 0, 0, 0, 0, added))}


def _is_dit(key: str) -> bool:
    return not key.startswith("fusion.")


def _rose_embedding(weight: Tensor, bias: Tensor) -> Weights:
    """ROSE reads [x_t, 1 - m, x_ref], and GenEraser [x_t, x_ref, m]. The bias takes the 1."""
    noise, keep, reference = weight.split([16, 4, 16], dim=1)
    reordered = torch.cat([noise, reference, -keep], dim=1)
    return {EMBEDDING: reordered, BIAS: bias + keep.flatten(1).sum(dim=1)}


@torch.no_grad()
def _without_image_attention(weights: Weights, sizes: Transformer) -> Weights:
    """ROSE's image is all zeros. Attention over equal tokens gives a constant, which is a bias."""

    def linear(name: str, x: Tensor) -> Tensor:
        return F.linear(x, weights[f"{name}.weight"].float(), weights[f"{name}.bias"].float())

    embed = MLPProj(IMAGE_WIDTH, sizes.dim, operation_settings={"operations": torch.nn})
    embed.load_state_dict({key: weights[f"img_emb.{key}"] for key in embed.state_dict()})
    token = embed(torch.zeros(IMAGE_WIDTH))
    kept = {key: weight for key, weight in weights.items() if "img" not in key}
    for attention in (f"blocks.{block}.cross_attn" for block in range(sizes.num_layers)):
        kept[f"{attention}.o.bias"] = linear(f"{attention}.o", linear(f"{attention}.v_img", token))
    return kept

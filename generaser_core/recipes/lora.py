"""An expert in LoRA form, as patches to a stock MODEL, which may be quantised or shared."""

from typing import Any

import comfy.lora
import comfy.ops
import torch
from comfy.ldm.wan.model import WanModel
from torch import nn

from ..errors import GenEraserError
from ..model.fusion import Fusion
from ..model.patch import predictor_of
from .expert import ExpertRecipe
from .network import clone_with_shift
from .wan_rose import Wan21Rose
from .weights import Shapes, Weights

DOWN, UP = ".lora_down.weight", ".lora_up.weight"
FUSION = "fusion."


def adapted_layers(whole: Shapes) -> list[str]:
    """Every linear layer of the blocks."""
    matrices = (key for key in whole if key.startswith("blocks.") and len(whole[key]) == 2)
    return [key.removesuffix(".weight") for key in matrices]


def lora_shapes(recipe: ExpertRecipe, whole: Shapes) -> Shapes:
    """The LoRA, and beside it the tensors that a base lacks or has in another form."""
    assert recipe.config.lora
    shapes = {key: whole[key] for key in whole if key.startswith(("patch_embedding.", FUSION))}
    if isinstance(recipe, Wan21Rose):
        # These hold what ROSE's image attention adds: see training/start.py.
        shapes |= {key: whole[key] for key in whole if key.endswith("cross_attn.o.bias")}
    rank = recipe.config.lora.rank
    for layer in adapted_layers(whole):
        rows, columns = whole[f"{layer}.weight"]
        shapes |= {layer + DOWN: (rank, columns), layer + UP: (rows, rank)}
    return shapes


def base_layout(recipe: ExpertRecipe) -> dict[str, Any]:
    """The WanModel arguments of the published model that the family starts from."""
    if isinstance(recipe, Wan21Rose):
        return recipe.wan_arguments | {"model_type": "i2v", "in_dim": 36}
    return recipe.wan_arguments | {"model_type": "t2v", "in_dim": recipe.layout["out_dim"]}


def add_expert(base: Any, recipe: ExpertRecipe, weights: Weights, name: str) -> Any:
    """`weights` must fit `lora_shapes`. The host undoes all of it for the base's other users."""
    lora = recipe.config.lora
    assert lora
    if base is None or predictor_of(base) or not _fits(base, recipe):
        raise GenEraserError(
            f"{name} is a LoRA, and needs the model that it was trained on. In ComfyUI, connect "
            f"Load Diffusion Model with {lora.base} to the GenEraser Loader's base."
        )
    model = clone_with_shift(base, recipe.shift)
    layers = [key.removesuffix(DOWN) for key in weights if key.endswith(DOWN)]
    targets = {layer: f"diffusion_model.{layer}.weight" for layer in layers}
    patches = comfy.lora.load_lora(weights, targets, log_missing=False)
    model.add_patches(patches, lora.alpha / lora.rank)
    _replace(model, {k: v for k, v in weights.items() if not _is_added(k)})
    if isinstance(recipe, Wan21Rose):
        _silence_image_attention(model)
    if recipe.config.fusion:
        model.add_object_patch("diffusion_model.fusion", _fusion(recipe, weights))
    return model


def _fits(base: Any, recipe: ExpertRecipe) -> bool:
    dit, wanted = base.model.diffusion_model, base_layout(recipe)
    plain = type(dit) is WanModel
    return plain and all(getattr(dit, key) == value for key, value in wanted.items())


def _is_added(key: str) -> bool:
    return key.endswith((DOWN, UP)) or key.startswith(FUSION)


def _replace(model: Any, weights: Weights) -> None:
    """As weight patches: 0 * old + new, widened where the new one is wider."""
    patches = {
        f"diffusion_model.{key}": ("diff", (tensor, {"pad_weight": True}))
        for key, tensor in weights.items()
    }
    model.add_patches(patches, strength_model=0.0)


def _silence_image_attention(model: Any) -> None:
    """Given no image, the host would send the text through it."""
    dit = model.model.diffusion_model
    zeros = {"weight": torch.zeros(1).expand(dit.dim, dit.dim), "bias": torch.zeros(dit.dim)}
    for block in range(dit.num_layers):
        _replace(model, {f"blocks.{block}.cross_attn.v_img.{k}": v for k, v in zeros.items()})


def _fusion(recipe: ExpertRecipe, weights: Weights) -> nn.ModuleList:
    """In layers that cast their weights to the input's type and device, whatever the base's are."""
    sizes, linear = recipe.config.transformer, comfy.ops.manual_cast.Linear
    maps = nn.ModuleList(Fusion(sizes.dim, linear, device="meta") for _ in range(sizes.num_layers))
    own = {k.removeprefix(FUSION): v for k, v in weights.items() if k.startswith(FUSION)}
    maps.load_state_dict(own, assign=True)
    return maps.requires_grad_(False)

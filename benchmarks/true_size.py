"""The large models in the host's own classes, without their weights: random, or shapes only."""

from typing import Any

import comfy.sd
import torch
from comfy.ldm.wan import vae, vae2_2
from comfy.model_patcher import ModelPatcher

from generaser_core.model.checkpoint import ExpertConfig, Transformer
from generaser_core.model.patch import add_hooks
from generaser_core.recipes.base import Recipe
from generaser_core.recipes.catalogue import BY_NAME
from generaser_core.recipes.loading import FAMILIES
from generaser_core.recipes.removers.effect_erase import Connector, EffectErase

Sizes = dict[str, int]
WAN_1_3B: Sizes = {"dim": 1536, "ffn_dim": 8960, "num_heads": 12, "num_layers": 30}
WAN_5B: Sizes = {"dim": 3072, "ffn_dim": 14336, "num_heads": 24, "num_layers": 30}
NAMES = [*BY_NAME, "wan2.1", "wan2.2"]
TIME_HALVINGS = {"temperal_downsample": [False, True, True]}


def true_sizes(name: str) -> Sizes:
    return WAN_5B if name == "wan2.2" else WAN_1_3B


def stand_in(name: str, sizes: Sizes, device: str, dtype: torch.dtype = torch.float32) -> Any:
    """A MODEL with its recipe. On the meta device it has no weights."""
    recipe, arguments = _recipe(name, sizes)
    model = bare_model(recipe, arguments | sizes, device, dtype)
    with torch.device(device):
        recipe.adapt(model.model.diffusion_model)
    add_hooks(model, recipe)
    return model


def bare_model(recipe: Recipe, arguments: dict[str, Any], device: str, dtype: torch.dtype) -> Any:
    config = recipe.host_config(recipe.host_config.unet_config | arguments)
    config.sampling_settings["shift"] = recipe.shift
    config.set_inference_dtype(dtype, None)
    place = torch.device(device)
    return ModelPatcher(config.get_model({}, device=place), place, place)


def randomised(model: Any) -> Any:
    """The host leaves weights uninitialised, and junk in them would change the timing."""
    for weight in model.model.parameters():
        torch.nn.init.normal_(weight, std=0.02)
    return model


def shapes_only_vae(name: str) -> Any:
    """In bfloat16, as the host runs it on a recent GPU."""
    with torch.device("meta"):
        if name == "wan2.2":
            network = vae2_2.WanVAE(dim=160, z_dim=48, **TIME_HALVINGS)
        else:
            network = vae.WanVAE(dim=96, z_dim=16, **TIME_HALVINGS)
    zeros = {key: torch.zeros(()).expand(w.shape) for key, w in network.state_dict().items()}
    host_vae = comfy.sd.VAE(sd=zeros, dtype=torch.bfloat16)
    host_vae.first_stage_model.to("meta")
    return host_vae


def _recipe(name: str, sizes: Sizes) -> tuple[Recipe, dict[str, Any]]:
    """With the WanModel arguments that its files or its base would bring."""
    if name in FAMILIES:
        transformer = Transformer(**sizes)
        config = ExpertConfig(family=name, role="locator", transformer=transformer, fusion=True)
        return FAMILIES[name](config), FAMILIES[name].layout
    if name == "effecterase":
        return EffectErase(None, Connector(sizes["dim"])), {"model_type": "i2v", "in_dim": 48}
    if name == "svor":
        return BY_NAME[name](), {"vace_layers": sizes["num_layers"] // 2, "vace_in_dim": 96}
    return BY_NAME[name](), BY_NAME[name].layout

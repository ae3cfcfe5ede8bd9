"""A host MODEL, from a whole set of WanModel weights or from another MODEL."""

import copy
from typing import Any

import comfy.model_management as memory
import comfy.model_patcher
import comfy.utils
import torch
from comfy.ldm.wan.model import WanModel

from .base import Recipe
from .weights import Shapes, Weights, shapes_of


def weight_shapes(recipe: Recipe, arguments: dict[str, Any]) -> Shapes:
    """What `build_model` needs for these WanModel arguments."""
    with torch.device("meta"):
        skeleton = WanModel(**arguments, operations=torch.nn)
        recipe.adapt(skeleton)
    return shapes_of(skeleton.state_dict())


def build_model(
    recipe: Recipe, arguments: dict[str, Any], weights: Weights, disable_dynamic: bool
) -> Any:
    """Check the weights first: the host only logs a stray or missing one, and runs without it."""
    device = memory.get_torch_device()
    config = recipe.host_config(recipe.host_config.unet_config | arguments)
    config.sampling_settings["shift"] = recipe.shift
    _choose_precision(config, weights, device)
    network = config.get_model(weights)
    recipe.adapt(network.diffusion_model)
    memory.archive_model_dtypes(network.diffusion_model)
    patchers = comfy.model_patcher
    patcher = patchers.ModelPatcher if disable_dynamic else patchers.CoreModelPatcher
    model = patcher(network, load_device=device, offload_device=memory.unet_offload_device())
    network.load_model_weights(weights, assign=model.is_dynamic())
    return model


def clone_with_shift(base: Any, shift: float) -> Any:
    model, model_sampling = base.clone(), copy.deepcopy(base.get_model_object("model_sampling"))
    model_sampling.set_parameters(shift=shift)
    model.add_object_patch("model_sampling", model_sampling)
    return model


def _choose_precision(config: Any, weights: Weights, device: torch.device) -> None:
    """As the host does for any Wan."""
    supported = list(config.supported_inference_dtypes)
    dtype = memory.unet_dtype(
        model_params=comfy.utils.calculate_parameters(weights),
        supported_dtypes=supported,
        weight_dtype=comfy.utils.weight_dtype(weights),
    )
    config.set_inference_dtype(dtype, memory.unet_manual_cast(dtype, device, supported))

"""From a checkpoint file to a host MODEL that carries its recipe."""

from pathlib import Path
from typing import Any, get_args

import comfy.model_management as memory
import comfy.model_patcher
import comfy.utils
import torch
from comfy.ldm.wan.model import WanModel
from torch import Tensor

from ..errors import GenEraserError
from ..model.checkpoint import Role, read_checkpoint
from ..model.fusion import add_fusion
from ..model.patch import add_hooks
from .base import Recipe
from .nano import Nano
from .wan import Wan21, Wan22

FAMILIES: dict[str, type[Recipe]] = {"nano": Nano, "wan2.1": Wan21, "wan2.2": Wan22}
NANO = Path(__file__).resolve().parents[1] / "assets" / "nano"
RECIPE = "generaser_recipe"


def recipe_of(model: Any) -> Recipe:
    recipe: Recipe | None = model.get_attachment(RECIPE)
    if recipe is None:
        raise GenEraserError(
            "This MODEL is not a GenEraser model. Load it with the GenEraser Loader or the "
            "GenEraser Nano Loader: the stock loaders drop its fusion maps and its settings."
        )
    return recipe


def load_expert(path: Path, disable_dynamic: bool = False) -> Any:
    config, weights = read_checkpoint(path)
    if config.family not in FAMILIES:
        raise GenEraserError(
            f"{path.name} is a {config.family} model, and this version of GenEraser knows "
            f"{', '.join(FAMILIES)}. Update the pack."
        )
    recipe = FAMILIES[config.family](config)
    _check_weights(path.name, recipe, weights)

    device = memory.get_torch_device()
    network = _host_config(recipe, weights, device).get_model(weights)
    if config.fusion:
        add_fusion(network.diffusion_model)
        memory.archive_model_dtypes(network.diffusion_model.fusion)
    patchers = comfy.model_patcher
    patcher = patchers.ModelPatcher if disable_dynamic else patchers.CoreModelPatcher
    model = patcher(network, load_device=device, offload_device=memory.unet_offload_device())
    network.load_model_weights(weights, assign=model.is_dynamic())
    # The host reloads through this where a node needs a MODEL without dynamic VRAM.
    model.cached_patcher_init = (load_expert, (path,))
    model.set_attachments(RECIPE, recipe)
    add_hooks(model, recipe, config.family)
    return model


def load_folder(folder: Path) -> list[Any]:
    """The Locator and the Preserver that `generaser train` leaves there."""
    return [load_expert(folder / f"{role}.safetensors") for role in get_args(Role)]


def _host_config(recipe: Recipe, weights: dict[str, Tensor], device: torch.device) -> Any:
    """The host chooses the precision, as it does for any Wan."""
    config = recipe.host_config(recipe.host_config.unet_config | recipe.wan_arguments)
    config.sampling_settings["shift"] = recipe.shift
    supported = list(config.supported_inference_dtypes)
    dtype = memory.unet_dtype(
        model_params=comfy.utils.calculate_parameters(weights),
        supported_dtypes=supported,
        weight_dtype=comfy.utils.weight_dtype(weights),
    )
    config.set_inference_dtype(dtype, memory.unet_manual_cast(dtype, device, supported))
    return config


def _check_weights(name: str, recipe: Recipe, weights: dict[str, Tensor]) -> None:
    """The host would only log a stray or missing tensor, and run with unset weights."""
    sizes = recipe.config.transformer
    if sizes.num_layers > len(weights) or sizes.dim % (2 * sizes.num_heads):
        raise GenEraserError(f"{name} describes an impossible network. Copy or export it again.")
    with torch.device("meta"):
        skeleton = WanModel(**recipe.wan_arguments, operations=torch.nn)
        if recipe.config.fusion:
            add_fusion(skeleton)
    needed = {key: tensor.shape for key, tensor in skeleton.state_dict().items()}
    found = {key: tensor.shape for key, tensor in weights.items()}
    if wrong := sorted({key for key, _ in needed.items() ^ found.items()}):
        raise GenEraserError(
            f"{name} does not match its own configuration: {len(wrong)} tensors are missing, "
            f"stray or of the wrong shape, such as {wrong[0]}. Copy or export it again."
        )

"""From a GenEraser checkpoint to a host MODEL that carries its recipe."""

from pathlib import Path
from typing import Any, get_args

from ..errors import GenEraserError
from ..model.checkpoint import Role, read_checkpoint
from ..model.patch import add_hooks, predictor_of
from .base import Recipe
from .expert import ExpertRecipe
from .lora import add_expert, lora_shapes
from .nano import Nano
from .network import build_model, weight_shapes
from .wan import Wan21, Wan22
from .wan_rose import Wan21Rose
from .weights import Shapes, find_faults

FAMILIES: dict[str, type[ExpertRecipe]] = {
    "nano": Nano,
    "wan2.1": Wan21,
    "wan2.1-rose": Wan21Rose,
    "wan2.2": Wan22,
}
NANO = Path(__file__).resolve().parents[1] / "assets" / "nano"


def recipe_of(model: Any) -> Recipe:
    recipe: Recipe | None = predictor_of(model)
    if recipe is None:
        raise GenEraserError(
            "This MODEL is not a GenEraser model. Load it with the GenEraser Loader, the "
            "GenEraser Nano Loader or its remover's own loader: a stock loader cannot know how "
            "it reads a video."
        )
    return recipe


def load_expert(path: Path, base: Any = None, disable_dynamic: bool = False) -> Any:
    """`base` is the stock MODEL that a checkpoint in LoRA form was trained on."""
    config, weights = read_checkpoint(path)
    if config.family not in FAMILIES:
        raise GenEraserError(
            f"{path.name} is a {config.family} model, and this version of GenEraser knows "
            f"{', '.join(FAMILIES)}. Update the pack."
        )
    sizes = config.transformer
    if sizes.num_layers > len(weights) or sizes.dim % (2 * sizes.num_heads):
        raise GenEraserError(
            f"{path.name} describes an impossible network. Copy or export it again."
        )
    recipe = FAMILIES[config.family](config)
    weights = {name: recipe.upgraded(name, weight) for name, weight in weights.items()}
    if faults := find_faults(weights, checkpoint_shapes(recipe)):
        raise GenEraserError(
            f"{path.name} does not match its own configuration: {faults}. Copy or export it again."
        )
    if config.lora:
        model = add_expert(base, recipe, weights, path.name)
    elif base is not None:
        raise GenEraserError(f"{path.name} is a whole model, not a LoRA. Disconnect base.")
    else:
        model = build_model(recipe, recipe.wan_arguments, weights, disable_dynamic)
        # The host reloads through this where a node needs a MODEL without dynamic VRAM.
        model.cached_patcher_init = (load_expert, (path,))
    add_hooks(model, recipe)
    return model


def checkpoint_shapes(recipe: ExpertRecipe) -> Shapes:
    """The tensors that a checkpoint of this configuration holds."""
    whole = weight_shapes(recipe, recipe.wan_arguments)
    return lora_shapes(recipe, whole) if recipe.config.lora else whole


def load_folder(folder: Path, base: Any = None) -> list[Any]:
    """The Locator and the Preserver that `generaser train` leaves there."""
    return [load_expert(folder / f"{role}.safetensors", base) for role in get_args(Role)]

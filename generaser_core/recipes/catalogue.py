"""Every model that has a name: what it needs, whether it is installed, and how to load it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import comfy.clip_vision
import comfy.sd
import comfy.utils
import folder_paths
import torch

from ..errors import GenEraserError
from ..model.checkpoint import read_header
from .files import UMT5, ModelFile
from .loading import NANO, load_folder, recipe_of
from .nano import pixel_vae
from .removers import REMOVERS
from .wan import WanRecipe
from .weights import reading

BY_NAME = {remover.name: remover for remover in REMOVERS}


def describe_models() -> str:
    """The text of `generaser models`."""
    entries = ["nano: installed\n  Comes with the pack and runs on a CPU.\n  Licence: Apache-2.0"]
    for name, remover in BY_NAME.items():
        files = remover.all_files().values()
        state = "installed" if all(file.find() for file in files) else "not installed"
        head = f"{name}: {state}", f"  {remover.summary}", f"  Licence: {remover.terms()}"
        entries.append("\n".join([*head, *map(_describe_file, files)]))
    return "\n\n".join([*entries, f"Folders are under {folder_paths.models_dir}"])


class Named(NamedTuple):
    """One MODEL, or a Locator and a Preserver, with what else they need."""

    experts: list[Any]
    vae: Any
    clip: Any = None


@torch.inference_mode()
def load_named(name: str) -> Named:
    """Does what the model's workflow does with the stock loaders."""
    if remover := BY_NAME.get(name):
        inputs = _load_files(remover.family, remover.all_files())
        vae = inputs.pop("vae")
        return Named([remover.load(**inputs)], vae)
    folder = NANO if name == "nano" else Path(name)
    if not (folder / "preserver.safetensors").is_file():
        raise GenEraserError(
            f"There is no model {name}. Use nano, {', '.join(BY_NAME)} or the folder of a "
            "finished training run."
        )
    experts = load_folder(folder, _load_base(folder))
    recipe = recipe_of(experts[0])
    if not isinstance(recipe, WanRecipe):
        return Named(experts, pixel_vae())
    return Named(experts, **_load_files(recipe.family, {"vae": recipe.vae_file, "clip": UMT5}))


def _describe_file(file: ModelFile) -> str:
    if path := file.find():
        return f"  found    {path}\n           {file.url}"
    return f"  missing  {file.folder}/{file.name}\n           {file.url}"


def _load_files(family: str, files: dict[str, ModelFile]) -> dict[str, Any]:
    """Each part as its stock loader gives it, and any other file as its path."""
    paths = {key: path for key, file in files.items() if (path := file.find())}
    if missing := [_describe_file(file) for key, file in files.items() if key not in paths]:
        advice = f"Download these, and save them by these names under {folder_paths.models_dir}:"
        raise GenEraserError("\n".join([f"{family} is not installed. {advice}", *missing]))
    return {key: _load_part(key, p) if key in PART_LOADERS else p for key, p in paths.items()}


def _load_base(folder: Path) -> Any:
    """What a run in LoRA form was trained on; None for any other."""
    if not (lora := read_header(folder / "preserver.safetensors")[0].lora):
        return None
    if not (path := ModelFile("diffusion_models", "", lora.base).find()):
        raise GenEraserError(
            f"{folder} is a LoRA, and needs the model that it was trained on. Put {lora.base} in "
            f"{Path(folder_paths.models_dir, 'diffusion_models')}."
        )
    return _load_part("base", path)


def _load_part(key: str, path: Path) -> Any:
    with reading(path):
        if (part := PART_LOADERS[key](str(path))) is None:
            raise ValueError(f"not a {key} that ComfyUI knows")
    return part


def _load_vae(path: str) -> Any:
    vae = comfy.sd.VAE(sd=comfy.utils.load_torch_file(path))
    vae.throw_exception_if_invalid()
    return vae


PART_LOADERS: dict[str, Callable[[str], Any]] = {
    "base": comfy.sd.load_diffusion_model,
    "clip": lambda path: comfy.sd.load_clip([path], clip_type=comfy.sd.CLIPType.WAN),
    "clip_vision": comfy.clip_vision.load,
    "vae": _load_vae,
}

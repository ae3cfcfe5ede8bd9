"""Every model that has a name: what it needs, whether it is installed, and how to load it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import comfy.clip_vision
import comfy.sd
import comfy.utils
import folder_paths
import torch

from ..errors import GenEraserError
from .files import ModelFile
from .loading import NANO, load_folder, recipe_of
from .removers import REMOVERS
from .removers.base import Remover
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


def load_named(name: str) -> tuple[list[Any], Any]:
    """One MODEL, or a Locator and a Preserver, and their VAE."""
    if name in BY_NAME:
        return _load_remover(BY_NAME[name])
    folder = NANO if name == "nano" else Path(name)
    if not (folder / "preserver.safetensors").is_file():
        raise GenEraserError(
            f"There is no model {name}. Use nano, {', '.join(BY_NAME)} or the folder of a "
            "finished training run."
        )
    experts = load_folder(folder)
    return experts, recipe_of(experts[0]).own_vae()


def _describe_file(file: ModelFile) -> str:
    if path := file.find():
        return f"  found    {path}\n           {file.url}"
    return f"  missing  {file.folder}/{file.name}\n           {file.url}"


@torch.inference_mode()
def _load_remover(remover: type[Remover]) -> tuple[list[Any], Any]:
    """Does what the remover's workflow does with the stock loaders."""
    files = remover.all_files()
    paths = {key: path for key, file in files.items() if (path := file.find())}
    if missing := [_describe_file(file) for key, file in files.items() if key not in paths]:
        advice = f"Download these, and save them by these names under {folder_paths.models_dir}:"
        raise GenEraserError("\n".join([f"{remover.family} is not installed. {advice}", *missing]))
    inputs = {key: _load_part(key, p) if key in PART_LOADERS else p for key, p in paths.items()}
    vae = inputs.pop("vae")
    return [remover.load(**inputs)], vae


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

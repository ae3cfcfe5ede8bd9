"""Makes ComfyUI importable for programs that run outside its server."""

import logging
import os
import sys
from pathlib import Path

import torch

from .errors import GenEraserError

PACK = Path(__file__).resolve().parents[1]


def find_host() -> Path:
    """The ComfyUI that COMFYUI_PATH names, that holds the pack, or that the scripts set up."""
    named = os.environ.get("COMFYUI_PATH")
    places = [Path(named)] if named else [PACK.parent.parent, PACK / ".host" / "ComfyUI"]
    for place in places:
        if (place / "comfy" / "model_management.py").is_file():
            return place.resolve()
    raise GenEraserError(
        f"No ComfyUI found in {' or '.join(map(str, places))}. "
        "Set COMFYUI_PATH to the folder that holds ComfyUI's main.py."
    )


def start_host() -> None:
    """Call before importing anything from `comfy`, which picks its device on import."""
    host = find_host()
    sys.path.insert(0, str(host))
    # A handler keeps the host's start-up notes about GPU kernels off a CPU user's terminal.
    quiet = logging.NullHandler()
    logging.getLogger().addHandler(quiet)
    from comfy.cli_args import args

    args.cpu = not torch.accelerator.is_available()
    import comfy.ops  # noqa: F401

    logging.getLogger().removeHandler(quiet)
    if (extra := host / "extra_model_paths.yaml").is_file():
        from utils.extra_config import load_extra_path_config

        load_extra_path_config(str(extra))

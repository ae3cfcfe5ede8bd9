"""Removers that are patches to a base MODEL, which may be quantised or carry LoRAs already."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import comfy.lora

from ...errors import GenEraserError
from ...model.patch import predictor_of
from ..network import clone_with_shift
from ..weights import Shapes, WeightFile
from .base import Remover

LORA_PARTS = ".lora_down.weight", ".lora_up.weight", ".alpha"


class AddOn(Remover):
    @classmethod
    def read(cls, path: Path) -> WeightFile:
        return WeightFile.read(path, f"{cls.family} for the connected base, which must be a 1.3B")

    @classmethod
    def clone_base(cls, base: Any) -> Any:
        """A clone to patch, with the remover's own shift."""
        if predictor_of(base) or type(base.model.model_config) is not cls.host_config:
            raise GenEraserError(
                f"Wrong base for {cls.family}. Connect Load Diffusion Model with "
                f"{cls.parts['base'].name}, or a quantised copy of it."
            )
        return clone_with_shift(base, cls.shift)


def add_lora(model: Any, file: WeightFile, key_of: Callable[[str], str], others: Shapes) -> None:
    """At full strength. The host would skip a key that fits nothing, and sample without it.

    `key_of` gives the file's name for a layer, and `others` are the tensors beside the LoRA.
    """
    needed, targets = dict(others), {}
    for name, layer in model.model.diffusion_model.named_modules():
        down, up, alpha = (key_of(name) + end for end in LORA_PARTS)
        # A quantised layer may not be an nn.Linear, and may pack its weight into another shape.
        if hasattr(layer, "in_features") and (down in file.weights or up in file.weights):
            rank = file.weights[down].shape[:1] if down in file.weights else ()
            needed |= {down: (*rank, layer.in_features), up: (layer.out_features, *rank)}
            needed |= {alpha: ()} if alpha in file.weights else {}
            targets[key_of(name)] = f"diffusion_model.{name}.weight"
    file.check(needed)
    if not targets:
        raise file.mix_up("it holds no LoRA")
    model.add_patches(comfy.lora.load_lora(file.weights, targets, log_missing=False))

"""Reading a published file of weights, and accounting for every tensor in it."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import comfy.utils
from torch import Tensor

from ..errors import GenEraserError

Weights = dict[str, Tensor]
Shapes = dict[str, tuple[int, ...]]

# What a file probably is, by the first of these that occurs in one of its keys.
TELLTALES = {
    "remove_condition_adapter": "EffectErase's checkpoint",
    "lora_unet__": "a VideoX-Fun LoRA, such as SVOR's",
    "lora": "a LoRA",
    "vace_blocks.": "a Wan VACE model, such as SVOR's base",
    "img_emb.": "ROSE or another Wan inpainting model",
    ".attn2.": "a model with text, in diffusers' layout",
    ".attn1.": "MiniMax-Remover",
    "decoder.": "a VAE",
    "encoder.": "a text or image encoder",
    ".cross_attn.": "a plain Wan model or a GenEraser checkpoint",
}


def shapes_of(weights: Mapping[str, Tensor]) -> Shapes:
    return {key: tuple(tensor.shape) for key, tensor in weights.items()}


def find_faults(weights: Weights, needed: Shapes) -> str:
    """How `weights` differ from what is needed, in words. Empty if they do not."""
    found = shapes_of(weights)
    kinds = {
        "matching nothing": found.keys() - needed.keys(),
        "missing": needed.keys() - found.keys(),
        "of the wrong shape": {key for key in found.keys() & needed if found[key] != needed[key]},
    }
    faults = [f"{len(keys)} {kind}, such as {min(keys)}" for kind, keys in kinds.items() if keys]
    return f"of its tensors, {'; '.join(faults)}" if faults else ""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """The host's loaders fail in many ways on a wrong file, and most do not name it."""
    try:
        yield
    except Exception as error:
        reason = str(error).partition("\n")[0]
        raise GenEraserError(
            f"{path} cannot be loaded. It may be cut short, be another kind of model, or hold more "
            f"than weights: download it again. ({type(error).__name__}: {reason})"
        ) from error


@dataclass(frozen=True)
class WeightFile:
    """`wanted` says what the file should be, and `likeness` what its keys suggest that it is."""

    path: Path
    wanted: str
    likeness: str
    weights: Weights

    @classmethod
    def read(cls, path: Path, wanted: str) -> "WeightFile":
        with reading(path):
            # The host unpickles tensors and plain containers, and nothing else.
            weights = comfy.utils.load_torch_file(str(path))
            if not all(isinstance(value, Tensor) for value in weights.values()):
                raise TypeError("not a flat set of tensors")
            keys = " ".join(weights)
        likeness = next((kind for sign, kind in TELLTALES.items() if sign in keys), "another model")
        return cls(path, wanted, likeness, weights)

    def renamed(self, rules: Mapping[str, str]) -> "WeightFile":
        """Each rule is a regular expression and its replacement, applied in turn to every key."""
        weights = {}
        for key, tensor in self.weights.items():
            for pattern, replacement in rules.items():
                key = re.sub(pattern, replacement, key)
            if key in weights:
                raise self.mix_up(f"it holds {key} twice")
            weights[key] = tensor
        return replace(self, weights=weights)

    def check(self, needed: Shapes) -> None:
        if faults := find_faults(self.weights, needed):
            raise self.mix_up(faults)

    def mix_up(self, fault: str) -> GenEraserError:
        return GenEraserError(
            f"{self.path} is not {self.wanted}: {fault}. It looks like {self.likeness}. "
            "`generaser models` and docs/models.md list the right files."
        )

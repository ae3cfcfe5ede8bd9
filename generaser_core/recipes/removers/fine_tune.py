"""Removers that are a whole DiT in one file."""

from pathlib import Path
from typing import Any, ClassVar

from ..network import build_model, weight_shapes
from ..weights import WeightFile
from .base import Remover

HEAD_WIDTH = 128


class FineTune(Remover):
    # From the file's names for the weights to the host's: see WeightFile.renamed.
    renames: ClassVar[dict[str, str]] = {}

    @classmethod
    def load(cls, weights: Path, clip: Any = None) -> Any:
        recipe = cls()
        return recipe.attach(recipe.load_network(weights), clip)

    def load_network(self, path: Path, disable_dynamic: bool = False) -> Any:
        file = WeightFile.read(path, self.family).renamed(self.renames)
        arguments = self.layout | _sizes(file)
        file.check(weight_shapes(self, arguments))
        model = build_model(self, arguments, file.weights, disable_dynamic)
        # The host reloads through this where a node needs a MODEL without dynamic VRAM.
        model.cached_patcher_init = (self.load_network, (path,))
        return model


def _sizes(file: WeightFile) -> dict[str, int]:
    """Read off the weights, as the host does, so that the authors' config.json is not needed."""
    layers = sum(key.startswith("blocks.") and key.endswith("ffn.0.weight") for key in file.weights)
    ffn = file.weights.get("blocks.0.ffn.0.weight")
    if ffn is None or ffn.ndim != 2 or not ffn.numel() or ffn.shape[1] % HEAD_WIDTH:
        raise file.mix_up("it lacks the blocks of that network")
    ffn_dim, dim = ffn.shape
    return {"dim": dim, "ffn_dim": ffn_dim, "num_heads": dim // HEAD_WIDTH, "num_layers": layers}

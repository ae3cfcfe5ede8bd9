"""The checkpoint format: one expert in safetensors, with its configuration in the metadata."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, PositiveInt, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from ..errors import GenEraserError

FORMAT = 1
FORMAT_KEY = "generaser.format"
CONFIG_KEY = "generaser.config"
Role = Literal["locator", "preserver"]


class Strict(BaseModel):
    """A misspelt key is an error, not a silent default."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Transformer(Strict):
    """The WanModel arguments that the family leaves open."""

    dim: PositiveInt
    ffn_dim: PositiveInt
    num_heads: PositiveInt
    num_layers: PositiveInt
    text_dim: PositiveInt = 4096
    freq_dim: PositiveInt = 256


class ExpertConfig(Strict):
    family: str
    role: Role
    transformer: Transformer
    fusion: bool = False
    vocabulary: tuple[str, ...] = ()


def save_checkpoint(path: Path, config: ExpertConfig, weights: dict[str, Tensor]) -> None:
    """Writes under a temporary name first, so that a crash never leaves half a checkpoint."""
    partial = path.with_name(path.name + ".partial")
    metadata = {FORMAT_KEY: str(FORMAT), CONFIG_KEY: config.model_dump_json()}
    save_file({key: value.contiguous() for key, value in weights.items()}, partial, metadata)
    partial.replace(path)


def read_checkpoint(path: Path) -> tuple[ExpertConfig, dict[str, Tensor]]:
    try:
        with safe_open(path, framework="pt") as file:
            config = _read_config(path.name, file.metadata() or {})
            return config, {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
    except (SafetensorError, OSError) as error:
        raise GenEraserError(
            f"{path.name} is not a GenEraser checkpoint: it cannot be read as safetensors "
            f"({error}). Choose a file written by `generaser train`, or copy it again if it was "
            "cut short."
        ) from error


def _read_config(name: str, metadata: dict[str, str]) -> ExpertConfig:
    if FORMAT_KEY not in metadata:
        raise GenEraserError(
            f"{name} is not a GenEraser checkpoint: it has no GenEraser metadata, so it may be a "
            "stock Wan model, a LoRA or a VAE. Choose a file written by `generaser train`, or "
            "use nano."
        )
    if metadata[FORMAT_KEY] != str(FORMAT):
        raise GenEraserError(
            f"{name} has checkpoint format {metadata[FORMAT_KEY]}, and this version of GenEraser "
            f"reads format {FORMAT}. Update the pack."
        )
    try:
        return ExpertConfig.model_validate_json(metadata.get(CONFIG_KEY, ""))
    except ValidationError as error:
        raise GenEraserError(
            f"{name} has a damaged configuration. Copy the file again. {error}"
        ) from error

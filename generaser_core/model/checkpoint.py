"""The checkpoint format: one expert in safetensors, with its configuration in the metadata."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, PositiveInt, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from ..errors import GenEraserError

WHOLE_FORMAT, LORA_FORMAT = "1", "2"
FORMAT_KEY = "generaser.format"
CONFIG_KEY = "generaser.config"
STEP_KEY = "generaser.step"
Role = Literal["locator", "preserver"]


class Strict(BaseModel):
    """A misspelt key is an error, not a silent default."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Transformer(Strict):
    """The WanModel arguments that the family leaves open."""

    dim: PositiveInt
    ffn_dim: PositiveInt
    num_heads: PositiveInt
    num_layers: PositiveInt
    text_dim: PositiveInt = 4096
    freq_dim: PositiveInt = 256


class LoraSize(Strict):
    rank: PositiveInt
    alpha: PositiveInt


class Lora(LoraSize):
    """`base` is the name of the file that it was trained on."""

    base: str


class ExpertConfig(Strict):
    family: str
    role: Role
    transformer: Transformer
    fusion: bool = False
    vocabulary: tuple[str, ...] = ()
    lora: Lora | None = None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary name to write to, so that a crash never leaves half a file at `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".partial")
    try:
        partial.touch()
        usual = partial.stat().st_mode
        yield partial
        partial.chmod(usual)  # safetensors makes files that only their owner can read.
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except (SafetensorError, RuntimeError) as error:
        raise GenEraserError(f"{path} cannot be written. Is the disk full? ({error})") from error
    finally:
        partial.unlink(missing_ok=True)


def save_checkpoint(
    path: Path, config: ExpertConfig, weights: dict[str, Tensor], step: int = 0
) -> None:
    metadata = {
        FORMAT_KEY: LORA_FORMAT if config.lora else WHOLE_FORMAT,
        CONFIG_KEY: config.model_dump_json(exclude_none=True),
        STEP_KEY: str(step),
    }
    with replacing(path) as partial:
        save_file({key: value.contiguous() for key, value in weights.items()}, partial, metadata)


def read_checkpoint(path: Path) -> tuple[ExpertConfig, dict[str, Tensor]]:
    with _open(path) as file:
        config = _read_config(path.name, file.metadata() or {})
        return config, {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118


def read_header(path: Path) -> tuple[ExpertConfig, int]:
    """Its configuration, and the step that its stage had come to (0 if the file does not say)."""
    with _open(path) as file:
        metadata = file.metadata() or {}
    return _read_config(path.name, metadata), int(metadata.get(STEP_KEY, 0))


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    try:
        with safe_open(path, framework="pt") as file:
            yield file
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
    if metadata[FORMAT_KEY] not in (WHOLE_FORMAT, LORA_FORMAT):
        raise GenEraserError(
            f"{name} has checkpoint format {metadata[FORMAT_KEY]}, and this version of GenEraser "
            f"reads formats {WHOLE_FORMAT} and {LORA_FORMAT}. Update the pack."
        )
    try:
        return ExpertConfig.model_validate_json(metadata.get(CONFIG_KEY, ""))
    except ValidationError as error:
        raise GenEraserError(
            f"{name} has a damaged configuration. Copy the file again. {error}"
        ) from error

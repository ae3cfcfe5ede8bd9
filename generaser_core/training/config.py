"""A training run's TOML file. docs/training.md explains each key."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from ..errors import GenEraserError
from ..model.checkpoint import LoraSize, Strict


def _as_typed(path: object) -> object:
    if path == "":
        raise ValueError("the path is empty")
    if any(character < " " for character in str(path)):
        raise ValueError("in double quotes a backslash starts an escape: write the path with /")
    return Path(path).expanduser() if isinstance(path, str) else path


Share = Annotated[float, Field(ge=0, le=1)]
Place = Annotated[Path, BeforeValidator(_as_typed)]


class Schedule(Strict):
    """`batch` counts the samples of a step over all processes, and `micro_batch` of one pass."""

    steps: PositiveInt
    batch: PositiveInt
    micro_batch: PositiveInt | None = None
    learning_rate: PositiveFloat


class RunConfig(Strict):
    output: Place
    seed: NonNegativeInt = 0
    boundary: Annotated[float, Field(gt=0, lt=1)] = 0.875
    mask_dropout: Share = 0.2
    text_dropout: Share = 0.1
    save_every: PositiveInt = 200
    sample_every: NonNegativeInt = 1000
    gradient_checkpointing: bool = False

    @model_validator(mode="after")
    def _dropouts_fit(self) -> Self:
        if self.mask_dropout + self.text_dropout > 1:
            raise ValueError("mask_dropout and text_dropout add up to more than 1")
        return self


class Network(Strict):
    dim: PositiveInt
    ffn_dim: PositiveInt
    num_heads: PositiveInt
    num_layers: PositiveInt

    @model_validator(mode="after")
    def _heads_fit(self) -> Self:
        if self.dim % (2 * self.num_heads):
            raise ValueError("dim must be a multiple of twice num_heads")
        return self


class Stage(Schedule):
    imperfect: Share = 0
    sunlit: Share = 0
    hard: Share = 0


class NanoConfig(RunConfig):
    family: Literal["nano"] = "nano"
    precision: Literal["float32"] = "float32"
    photos: Place
    network: Network
    base: Stage
    locator: Stage
    preserver: Stage
    fusion: Stage


class Models(Strict):
    base: Place
    vae: Place
    text_encoder: Place


class DataSet(Strict):
    root: Place
    masks: Place | None = None


class Clips(Strict):
    cache: Place
    width: PositiveInt = 832
    height: PositiveInt = 480
    frames: PositiveInt = 81
    versions: PositiveInt = 2


class WanStage(Schedule):
    data: Annotated[dict[str, PositiveInt], Field(min_length=1)]


class WanConfig(RunConfig):
    family: Literal["wan2.1", "wan2.1-rose", "wan2.2"]
    precision: Literal["float32", "bf16"] = "bf16"
    gradient_checkpointing: bool = True
    models: Models
    data: dict[str, DataSet]
    clips: Clips
    lora: LoraSize | None = None
    locator: WanStage
    preserver: WanStage
    fusion: WanStage

    @model_validator(mode="after")
    def _data_sets_are_known(self) -> Self:
        for stage in (self.locator, self.preserver, self.fusion):
            if unknown := stage.data.keys() - self.data.keys():
                raise ValueError(f"a stage trains on {min(unknown)}, which is not under [data]")
        return self


TrainingConfig = NanoConfig | WanConfig


def read_config(path: Path) -> TrainingConfig:
    invalid = f"{path} is not a valid training config"
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        kind = NanoConfig if table.get("family", "nano") == "nano" else WanConfig
        return kind.model_validate(table)
    except UnicodeDecodeError as error:
        raise GenEraserError(f"{invalid}: it is not UTF-8. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise GenEraserError(f"{invalid}: {error}") from error
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, e['loc'])) or 'file'}: {e['msg']}" for e in error.errors())
        raise GenEraserError("\n  ".join([f"{invalid}:", *faults])) from error

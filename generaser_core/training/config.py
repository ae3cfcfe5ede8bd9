"""A training run's TOML file."""

import tomllib
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, PositiveFloat, PositiveInt, ValidationError, model_validator

from ..errors import GenEraserError
from ..model.checkpoint import Strict

Share = Annotated[float, Field(ge=0, le=1)]


class Network(Strict):
    dim: PositiveInt
    ffn_dim: PositiveInt
    num_heads: PositiveInt
    num_layers: PositiveInt


class Stage(Strict):
    steps: PositiveInt
    batch: PositiveInt
    learning_rate: PositiveFloat
    imperfect: Share = 0
    sunlit: Share = 0
    hard: Share = 0


class TrainingConfig(Strict):
    """docs/training.md explains each key."""

    output: Path
    photos: Path
    seed: Annotated[int, Field(ge=0)] = 0
    boundary: Annotated[float, Field(gt=0, lt=1)] = 0.875
    mask_dropout: Share = 0.2
    text_dropout: Share = 0.1
    save_every: PositiveInt = 200
    network: Network
    base: Stage
    locator: Stage
    preserver: Stage
    fusion: Stage

    @model_validator(mode="after")
    def _dropouts_fit(self) -> Self:
        if self.mask_dropout + self.text_dropout > 1:
            raise ValueError("mask_dropout and text_dropout add up to more than 1")
        return self


def read_config(path: Path) -> TrainingConfig:
    try:
        return TrainingConfig.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, ValidationError) as error:
        raise GenEraserError(f"{path} is not a valid training config: {error}") from error

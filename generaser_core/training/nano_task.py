"""nano: from nothing, on scenes that are drawn as it trains."""

import zlib
from typing import Any

from torch import Tensor, nn
from torch.optim import Optimizer

from ..model.checkpoint import ExpertConfig, Transformer
from ..recipes.expert import ExpertRecipe
from ..recipes.nano import Nano, pixel_vae
from .config import NanoConfig, Stage
from .data import Example, SyntheticPairs
from .jobs import Job
from .optimiser import make_optimisers
from .scenes.backdrop import load_photos
from .scenes.scene import VOCABULARY
from .task import Task


class NanoTask(Task):
    shown = 8

    def __init__(self, config: NanoConfig) -> None:
        self.config, self.photos = config, load_photos(config.photos)

    def recipe(self, job: Job) -> Nano:
        sizes = Transformer(**dict(self.config.network), text_dim=2 * len(VOCABULARY), freq_dim=32)
        return Nano(
            ExpertConfig(
                family="nano",
                role=job.role,
                transformer=sizes,
                fusion=job.fusion,
                vocabulary=VOCABULARY,
            )
        )

    def base_weights(self, recipe: ExpertRecipe) -> None:
        return None

    def examples(self, job: Job) -> SyntheticPairs:
        assert isinstance(job.schedule, Stage)
        return SyntheticPairs(self.recipe(job), self.photos, job.schedule, job.seed)

    def data_digest(self, job: Job) -> str:
        return str([zlib.crc32(photo.tobytes()) for photo in self.photos])

    def loss(self, recipe: Nano, output: Tensor, batch: Example, noise: Tensor) -> Tensor:
        return recipe.loss(output, batch.clean, batch.affected, batch.conditions)

    def optimisers(self, dit: nn.Module, learning_rate: float) -> list[Optimizer]:
        return make_optimisers(dit, learning_rate)

    def vae(self) -> Any:
        return pixel_vae()

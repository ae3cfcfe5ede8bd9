"""The paper's layouts: from a pretrained Wan, on data sets of triplets."""

from typing import Any

import torch
import torch.nn.functional as F
from accelerate import Accelerator
from torch import Tensor, nn
from torch.optim import Optimizer

from ..errors import GenEraserError
from ..model.checkpoint import ExpertConfig, Lora, Role
from ..recipes.expert import ExpertRecipe
from ..recipes.loading import FAMILIES
from ..recipes.wan import FRAMES_PER_LATENT, WanRecipe
from ..recipes.weights import Weights
from .cache import Cache, digest, find_model
from .config import WanConfig, WanStage
from .data import Example
from .jobs import Job
from .mixture import Mixture
from .start import base_sizes, read_base, starting_weights
from .task import Task


class WanTask(Task):
    shown = 1

    def __init__(self, config: WanConfig, accelerator: Accelerator) -> None:
        """Checks the base and the clips' size, and then fills the cache, which may take hours."""
        self.config = config
        self.base = find_model("diffusion_models", config.models.base)
        base = read_base(self.base, config.family)
        self.sizes = base_sizes(base)
        recipe, clips = self._recipe("locator", fusion=False), config.clips
        starting_weights(base, recipe)
        grid = recipe.canvas.grid
        if clips.width % grid or clips.height % grid or clips.frames % FRAMES_PER_LATENT != 1:
            raise GenEraserError(
                f"In [clips], {config.family} needs a width and a height that are multiples of "
                f"{grid}, and 4n+1 frames."
            )
        self.cache = Cache(config, recipe, accelerator)
        self.data_sets = self.cache.fill()

    def recipe(self, job: Job) -> WanRecipe:
        return self._recipe(job.role, job.fusion)

    def _recipe(self, role: Role, fusion: bool) -> WanRecipe:
        family, size = self.config.family, self.config.lora
        lora = Lora(base=self.base.name, **dict(size)) if size else None
        recipe = FAMILIES[family](
            ExpertConfig(family=family, role=role, transformer=self.sizes, fusion=fusion, lora=lora)
        )
        assert isinstance(recipe, WanRecipe)
        return recipe

    def base_weights(self, recipe: ExpertRecipe) -> Weights:
        return starting_weights(read_base(self.base, self.config.family), recipe)

    def examples(self, job: Job) -> Mixture:
        assert isinstance(job.schedule, WanStage)
        shares = job.schedule.data
        return Mixture([(self.data_sets[n], shares[n]) for n in sorted(shares)], job.seed)

    def data_digest(self, job: Job) -> str:
        return digest([[entry.key for entry in entries] for entries in self.examples(job).sets])

    def loss(self, recipe: Any, output: Tensor, batch: Example, noise: Tensor) -> Tensor:
        """Flow matching."""
        return F.mse_loss(output, noise - batch.clean)

    def optimisers(self, dit: nn.Module, learning_rate: float) -> list[Optimizer]:
        trained = [weight for weight in dit.parameters() if weight.requires_grad]
        return [torch.optim.AdamW(trained, learning_rate, weight_decay=0.01, fused=True)]

    def vae(self) -> Any:
        return self.cache.vae

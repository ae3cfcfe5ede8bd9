"""A model, with its VAE and prompt, at work on one shot: the condition and sample stages."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .finish.checks import check_finite
from .finish.outlook import Painted
from .model.patch import to_conditioning
from .recipes.loading import recipe_of
from .recipes.vae import decode
from .sampling import Conditioned, Sampling, recipes_of, sample
from .shot.plan import Window
from .shot.reel import Reel
from .shot.shot import Shot

# Called after each step, with the window and then as the host calls a sampler's callback.
OnStep = Callable[[Window, int, Tensor, Tensor, int], None]
# nano's frames are the items of a batch. Each more at a time would take about 15 MB.
BATCH = 4
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Eraser:
    """What does the erasing. Making one checks that its parts belong together."""

    model: Any
    vae: Any
    prompt: str = ""
    clip: Any = None

    def __post_init__(self) -> None:
        recipe_of(self.model).check_vae(self.vae)
        deaf = {recipe.family for recipe in recipes_of(self.model) if not recipe.reads_prompt}
        if self.prompt.strip() and deaf:
            log.warning(
                "The prompt has no effect on %s: only the mask does.", " or ".join(sorted(deaf))
            )


class Painter:
    """Windows must come in the order of their first frames."""

    def __init__(self, eraser: Eraser, shot: Shot) -> None:
        self.eraser, self.recipe, self.reel = eraser, recipe_of(eraser.model), Reel(shot)
        recipes = {recipe.family: recipe for recipe in recipes_of(eraser.model)}
        self._readers = {
            family: recipe.reader(self.reel, eraser.vae, eraser.clip, eraser.prompt)
            for family, recipe in recipes.items()
        }

    def condition(self, window: Window) -> Conditioned:
        """What each expert reads, and an empty latent."""
        self.reel.include(window.frames)
        inputs = {family: read(window) for family, read in self._readers.items()}
        reference = next(iter(inputs.values()))["reference"]
        return Conditioned(to_conditioning(inputs), torch.zeros_like(reference))

    @torch.inference_mode()
    def paint(self, window: Window, sampling: Sampling, on_step: OnStep | None = None) -> Painted:
        callback = partial(on_step, window) if on_step else None
        conditioned = self.condition(window)
        parts = (slice(first, first + BATCH) for first in range(0, len(conditioned.latent), BATCH))
        latent = torch.cat(
            [sample(self.eraser.model, conditioned, sampling, callback, p) for p in parts]
        )
        painted = Painted(window, list(decode(self.eraser.vae, latent).cpu().contiguous().numpy()))
        check_finite(painted)
        return painted

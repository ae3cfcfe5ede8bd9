"""What the public removers share: Wan 2.1's VAE, a fixed text, and no training for our guidance."""

import logging
from abc import abstractmethod
from typing import Any, ClassVar

import cv2
import numpy as np
import torch
from torch import Tensor

from ...errors import GenEraserError
from ...model.guidance import Guidance, Mode
from ...model.patch import Inputs, add_hooks
from ...shot.plan import Window
from ...shot.reel import Reel
from ..base import Reader, Recipe
from ..files import WAN_VAE, ModelFile
from ..wan import Wan21, embed_umt5, fold_mask, window_tensors

# Wan attends to the padding too, so the length of a text is part of its meaning.
TEXT_TOKENS = 512
# What CLIP makes of an image. An inpainting Wan gives that many tokens an attention of their own.
IMAGE_TOKENS, IMAGE_WIDTH = 257, 1280
log = logging.getLogger(__name__)


class Remover(Recipe):
    """One published model. `name` is for the command line, and `family` is as its authors write it.

    `load` takes a path for each of `files`, and a loaded object for each of `parts`, which stock
    loaders provide: "base" (a MODEL), "clip" and "clip_vision".
    """

    name: ClassVar[str]
    summary: ClassVar[str]
    licence: ClassVar[str] = "Apache-2.0"
    commercial: ClassVar[bool] = True
    files: ClassVar[dict[str, ModelFile]]
    parts: ClassVar[dict[str, ModelFile]] = {}
    # The fixed texts, by their names among the inputs.
    prompts: ClassVar[dict[str, str]] = {}
    dilation: ClassVar[int] = 0
    reads_prompt = False
    vae_name = Wan21.vae_name
    texts: Inputs

    @classmethod
    @abstractmethod
    def load(cls, *args: Any, **kwargs: Any) -> Any:
        """A MODEL that carries its recipe."""

    @abstractmethod
    def encode(self, video: Tensor, mask: Tensor, vae: Any) -> Inputs:
        """From a window's video [t, h, w, 3] and its dilated mask [t, h, w]."""

    @classmethod
    def all_files(cls) -> dict[str, ModelFile]:
        return cls.files | cls.parts | {"vae": WAN_VAE}

    @classmethod
    def terms(cls) -> str:
        return cls.licence + ("" if cls.commercial else ", for non-commercial use only")

    def attach(self, model: Any, clip: Any = None) -> Any:
        """The last step of `load`. The texts never change, so umt5 is not needed again."""
        self.texts = {}
        if self.prompts:
            width = model.model.diffusion_model.text_dim
            embedded = embed_umt5(clip, list(self.prompts.values()), width, TEXT_TOKENS)
            self.texts = dict(zip(self.prompts, embedded, strict=True))
        if not self.commercial:
            log.warning("%s is licensed under %s.", self.family, self.terms())
        add_hooks(model, self)
        return model

    def reader(self, reel: Reel, vae: Any, clip: Any, prompt: str) -> Reader:
        def read(window: Window) -> Inputs:
            video, mask = window_tensors(reel, window)
            return self.encode(video, dilate(mask, self.dilation), vae) | self.texts

        return read

    def resolve(self, guidance: Guidance) -> Mode:
        if guidance.mode not in ("auto", "single"):
            raise GenEraserError(
                f"{self.family} was not trained for {guidance.mode}. Set guidance to auto, which "
                "gives each model what its authors use."
            )
        return guidance.mode

    def mask_to_latent(self, mask: Tensor, vae: Any) -> Tensor:
        """The mask as a video, white on black."""
        return self.to_latent(mask[..., None].float().expand(-1, -1, -1, 3), vae)

    def mask_on_grid(self, mask: Tensor) -> Tensor:
        """For the "mask" input of a model that reads its mask in another form."""
        return fold_mask(mask.float(), self.latent_format.spacial_downscale_ratio)


def dilate(mask: Tensor, times: int) -> Tensor:
    """Each frame, by a 3x3 cross: a point grows into a diamond."""
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    grown = [cv2.dilate(frame, cross, iterations=times) for frame in mask.numpy().view(np.uint8)]
    return torch.from_numpy(np.stack(grown)).bool()


def blank_image_features(x: Tensor, tokens: int) -> Tensor:
    return x.new_zeros(len(x), tokens, IMAGE_WIDTH)


def even_sigmas(model_sampling: Any, steps: int, first: float = 1.0) -> Tensor:
    """Evenly spaced before the shift. The host's `simple` rounds these to thousandths."""
    times = torch.linspace(first, 0, steps + 1, dtype=torch.float64) * model_sampling.multiplier
    sigmas: Tensor = model_sampling.sigma(times).float()
    return sigmas

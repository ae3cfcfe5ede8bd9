"""What a model family must say about itself."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import torch
from torch import Tensor

from ..errors import GenEraserError
from ..model.branches import Conditions
from ..model.checkpoint import ExpertConfig
from ..shot.plan import Canvas, Window
from ..shot.shot import Shot


class Recipe(ABC):
    """How footage and text become a DiT's inputs, and the schedule that suits it."""

    canvas: ClassVar[Canvas]
    steps: ClassVar[int]
    shift: ClassVar[float] = 5.0
    # The host's model config class, and the WanModel arguments that the family fixes.
    host_config: ClassVar[Any]
    layout: ClassVar[dict[str, Any]]
    vae_name: ClassVar[str]

    def __init__(self, config: ExpertConfig) -> None:
        self.config = config

    @property
    def wan_arguments(self) -> dict[str, Any]:
        return self.layout | dict(self.config.transformer)

    @abstractmethod
    def embed_text(self, prompt: str, clip: Any) -> tuple[Tensor, Tensor]:
        """The prompt and the empty text, at one length."""

    @abstractmethod
    def encode(self, shot: Shot, window: Window, vae: Any) -> tuple[Tensor, Tensor, Tensor]:
        """x_ref, m and x_m."""

    def dit_input(self, x: Tensor, sigma: Tensor, conditions: Conditions) -> Tensor:
        return torch.cat([x, conditions.reference, conditions.mask, conditions.masked], dim=1)

    def velocity(self, output: Tensor, x: Tensor, sigma: Tensor, conditions: Conditions) -> Tensor:
        return output

    def own_vae(self) -> Any:
        """The VAE, for a family that needs no file for it."""
        raise GenEraserError(
            f"A {self.config.family} model needs a VAE and a text encoder. Run it in ComfyUI, "
            f"with {self.vae_name}."
        )

    def check_vae(self, vae: Any) -> None:
        latent = self.host_config.latent_format
        needed = (latent.latent_channels, latent.spacial_downscale_ratio, latent.latent_dimensions)
        found = (vae.latent_channels, vae.spacial_compression_encode(), vae.latent_dim)
        if found != needed:
            shape = "{} channels at 1/{} size in {} dimensions"
            raise GenEraserError(
                f"Wrong VAE: this {self.config.family} model needs latents of "
                f"{shape.format(*needed)}, and the VAE makes {shape.format(*found)}. "
                f"Connect {self.vae_name}."
            )

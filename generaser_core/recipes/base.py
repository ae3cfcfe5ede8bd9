"""What a model family must say about itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

from torch import Tensor

from ..errors import GenEraserError
from ..model.checkpoint import Role
from ..model.guidance import Guidance, Mode
from ..model.step import Inputs, Step
from ..shot.plan import Canvas, Window
from ..shot.reel import Reel
from .quality import DRAFT, Quality, Shortcuts
from .vae import encode

Reader = Callable[[Window], Inputs]


class Scouting(NamedTuple):
    """A quick pass: unguided `steps` on every `stride`th frame, at a `share` of the native area."""

    stride: int = 4
    share: float = 0.25
    steps: int = 4


class Recipe(ABC):
    """How footage and text become a DiT's inputs, and the guidance and schedule that suit it."""

    family: str
    # None for a model that was trained on every noise level, and so can be either expert.
    role: Role | None = None
    reads_prompt: ClassVar[bool]
    canvas: ClassVar[Canvas]
    # None for a model that changes nothing outside the mask.
    scouting: ClassVar[Scouting | None] = Scouting()
    steps: ClassVar[int]
    shift: ClassVar[float] = 5.0
    sampler: ClassVar[str] = "euler"
    scheduler: ClassVar[str] = "simple"
    memory_factor: ClassVar[float] = 1.0
    # The host's model config class, and the WanModel arguments that the family fixes.
    host_config: ClassVar[Any]
    layout: ClassVar[dict[str, Any]]
    vae_name: ClassVar[str]
    # Only what has been measured on the family's trained weights belongs in `standard`.
    standard: ClassVar[Shortcuts] = Shortcuts()
    draft: ClassVar[Shortcuts] = DRAFT

    @abstractmethod
    def reader(self, reel: Reel, vae: Any, clip: Any, prompt: str) -> Reader:
        """Makes what `predict` reads, for each window whose frames the reel holds."""

    @abstractmethod
    def resolve(self, guidance: Guidance) -> Mode:
        """The guidance that will run, or an error if the model was not trained for it."""

    @abstractmethod
    def predict(self, step: Step) -> Tensor:
        """The velocity from one pass, without guidance."""

    def derive(self, inputs: Inputs) -> Inputs:
        """More inputs, which a sampling run works out once for all of its steps."""
        return {}

    def guide(self, step: Step, unguided: Callable[[], Tensor]) -> Tensor:
        """The guided velocity. `unguided` gives `predict`, and each call may cost a pass."""
        return unguided()

    def shortcuts(self, quality: Quality) -> Shortcuts:
        return {"draft": self.draft, "standard": self.standard, "reference": Shortcuts()}[quality]

    def sigmas(self, model_sampling: Any, steps: int) -> Tensor | None:
        """The family's own schedule, where the host's `scheduler` does not give it."""
        return None

    def adapt(self, dit: Any) -> None:  # noqa: B027
        """Gives a new WanModel the layers that the family's weights are for."""

    @property
    def latent_format(self) -> Any:
        return self.host_config.latent_format

    def to_latent(self, video: Tensor, vae: Any) -> Tensor:
        """From [t, h, w, 3] in 0..1 to the model's normalised space."""
        latent: Tensor = self.latent_format().process_in(encode(vae, video).float())
        return latent

    def check_partner(self, other: "Recipe") -> None:
        if self.latent_format is not other.latent_format:
            raise GenEraserError(
                f"The Locator ({self.family}) and the Preserver ({other.family}) do not share a "
                "latent space, so one cannot finish what the other began. Use two models with the "
                "same VAE."
            )

    def check_vae(self, vae: Any) -> None:
        latent = self.latent_format
        needed = (latent.latent_channels, latent.spacial_downscale_ratio, latent.latent_dimensions)
        found = (vae.latent_channels, vae.spacial_compression_encode(), vae.latent_dim)
        if found != needed:
            shape = "{} channels at 1/{} size in {} dimensions"
            raise GenEraserError(
                f"Wrong VAE: this {self.family} model needs latents of "
                f"{shape.format(*needed)}, and the VAE makes {shape.format(*found)}. "
                f"Connect {self.vae_name}."
            )
